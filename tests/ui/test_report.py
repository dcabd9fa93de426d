from copy import replace

from PIL import Image
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QScrollArea

from teqa_gui.domain.entities import AuditAction, SignedReport
from teqa_gui.measures.values import Task
from teqa_gui.ui.report.actions import SignDialog
from teqa_gui.ui.report.letterhead import LetterheadDialog
from tests.ui.seeded_window import PATIENT, open_seeded_clinic
from tests.ui.window_driver import (
    click_button,
    click_widget,
    extract_pdf_text,
    select_combo_item,
    type_into,
    wait_until,
)


def test_all_preview_pages_are_printed(window_driver, tmp_path):
    window_driver.select_tab("Report")
    tab = window_driver.window.report_tab
    assert "nothing to report" in tab.status_label.text()
    type_into(tab.notes_edit, "A long note. " * 1500)
    click_button(tab, "Print…")
    dialog = window_driver.wait_for_dialog(QPrintDialog)
    dialog.printer().setOutputFileName(str(tmp_path / "printed.pdf"))
    dialog.done(QPrintDialog.DialogCode.Accepted)
    window_driver.wait_until_idle()
    wait_until(lambda: tab.page_widgets)
    assert len(PdfReader(tmp_path / "printed.pdf").pages) == len(tab.page_widgets) > 1


def test_changing_report_kind_resets_scroll_position(window_driver):
    open_seeded_clinic(window_driver, 0.3, tasks=[Task.PASSAGE])
    window_driver.select_tab("Report")
    tab = window_driver.window.report_tab
    scroll_bar = tab.findChild(QScrollArea).verticalScrollBar()
    wait_until(lambda: tab.page_widgets and scroll_bar.maximum())
    QTest.keyClick(scroll_bar, Qt.Key.Key_End)
    assert scroll_bar.value() > 0
    select_combo_item(tab.kind_combo, "Progress")
    window_driver.wait_until_idle()
    assert scroll_bar.maximum() > 0 == scroll_bar.value()


def test_estimates_are_displayed_only_on_request(window_driver, sentence_file):
    window_driver.open_file(sentence_file)
    window_driver.select_tab("Score sheet")
    tab = window_driver.window.ratings_tab
    scale = tab.form_view.rows["severity"].scale
    assert (scale.score, scale.estimate) == (None, None)
    click_widget(tab.estimates_checkbox)
    estimate = window_driver.context.analysis_service.assessment.results["severity"].value
    assert estimate is not None
    assert (scale.score, scale.estimate) == (None, estimate)


def test_issued_report_is_unchanged_by_reanalysis(window_driver, tmp_path):
    clinic, [visit] = open_seeded_clinic(window_driver, 0.3, tasks=[Task.PASSAGE])
    tab = window_driver.window.report_tab
    window_driver.save_report(tmp_path / "first.pdf")
    window_driver.save_report(tmp_path / "same.pdf")
    [issued] = clinic.list_children(SignedReport, visit.id)
    assert (issued.signer, issued.pdf) == ("", (tmp_path / "first.pdf").read_bytes())

    [analysis] = clinic.load_visit_aggregate(visit.id).analyses.values()
    results = dict(analysis.assessment.results)
    results["severity"] = replace(results["severity"], value=13.0)
    clinic.save_records(replace(analysis, assessment=replace(analysis.assessment, results=results)))
    assert "13 /100" in window_driver.save_report(tmp_path / "new.pdf")
    assert tab.version_combo.count() == 3
    tab.version_combo.setFocus()
    QTest.keyClick(tab.version_combo, Qt.Key.Key_End)
    window_driver.save_report(tmp_path / "again.pdf")
    assert (tmp_path / "again.pdf").read_bytes() == issued.pdf
    assert len(clinic.list_children(SignedReport, visit.id)) == 2


def test_changing_signed_report_requires_amendment(window_driver, tmp_path):
    clinic, [visit] = open_seeded_clinic(window_driver, 0.3, tasks=[Task.PASSAGE])
    window_driver.select_tab("Report")
    tab = window_driver.window.report_tab
    click_button(tab, "Sign…")
    click_widget(window_driver.wait_for_dialog(SignDialog).confirm_button)
    window_driver.wait_until_idle()
    assert "Signed by Ana on" in window_driver.save_report(tmp_path / "signed.pdf")
    [signed] = clinic.list_children(SignedReport, visit.id)
    assert signed.pdf == (tmp_path / "signed.pdf").read_bytes()

    type_into(tab.notes_edit, "An afterthought")
    click_button(tab, "Save as PDF…")
    dialog = window_driver.wait_for_dialog(SignDialog)
    click_widget(dialog.confirm_button)
    window_driver.wait_until_idle()
    assert "Say why" in dialog.error_label.text()
    type_into(dialog.reason_edit, "Note <added> & checked")
    click_widget(dialog.confirm_button)
    window_driver.enter_file_name(tmp_path / "amended.pdf")
    original, amendment = clinic.list_children(SignedReport, visit.id)
    assert original == signed and amendment.amends == signed.id
    assert amendment.pdf == (tmp_path / "amended.pdf").read_bytes()
    for expected in ("An afterthought", "· amended", "It amends", "Note <added> & checked"):
        assert expected in extract_pdf_text(amendment.pdf)
    select_combo_item(tab.version_combo, tab.version_combo.itemText(2))
    window_driver.wait_until_idle()
    assert "since been amended" in tab.version_label.text() and tab.page_widgets


def test_save_copy_and_print_are_audited(window_driver, tmp_path, monkeypatch):
    clinic, _ = open_seeded_clinic(window_driver, 0.3, tasks=[Task.PASSAGE])
    entries = []
    monkeypatch.setattr(clinic, "append_audit_entry", lambda *entry: entries.append(entry))
    window_driver.save_report(tmp_path / "visit.pdf")
    tab = window_driver.window.report_tab
    click_button(tab, "Copy note")
    window_driver.wait_until_idle()
    assert f"{PATIENT.name}, Record no. H-204" in QGuiApplication.clipboard().text()
    select_combo_item(tab.kind_combo, "Progress")
    click_button(tab, "Print…")
    dialog = window_driver.wait_for_dialog(QPrintDialog)
    dialog.printer().setOutputFileName(str(tmp_path / "printed.pdf"))
    dialog.done(QPrintDialog.DialogCode.Accepted)
    window_driver.wait_until_idle()
    assert entries == [
        (AuditAction.EXPORTED, "visit report", PATIENT.id),
        (AuditAction.EXPORTED, "visit note, to the clipboard", PATIENT.id),
        (AuditAction.PRINTED, "progress report", PATIENT.id),
    ]


def test_letterhead_is_printed_and_invalid_logo_is_rejected(window_driver, tmp_path):
    open_seeded_clinic(window_driver, 0.3, tasks=[Task.PHONATION])
    Image.new("RGBA", (3000, 2000), "teal").save(tmp_path / "logo.png")
    (tmp_path / "words.png").write_text("no picture")
    window_driver.trigger_menu_action("Clinic", "Letterhead…")
    dialog = window_driver.wait_for_dialog(LetterheadDialog)
    type_into(dialog.name_edit, "Klinika Głosu <R&D>")
    type_into(dialog.details_edit, "王芳 Road")
    for name in ("words.png", "logo.png"):
        click_widget(dialog.browse_button)
        window_driver.enter_file_name(tmp_path / name)
    assert "could not be read as a picture" in dialog.error_label.text()
    click_widget(dialog.confirm_button)
    window_driver.wait_until_idle()
    assert window_driver.save_report(tmp_path / "r.pdf").startswith("Klinika Głosu <R&D> 王芳 Road")
    assert (240, 160) in [item.image.size for item in PdfReader(tmp_path / "r.pdf").pages[0].images]
