import threading
from datetime import date

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit

from teqa_gui.domain.entities import AuditAction
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.import_export import archive_export
from teqa_gui.services.session_state import ClinicState
from teqa_gui.ui.common.progress_dialog import ProgressDialog
from teqa_gui.ui.import_export.export_dialog import ExportDialog
from teqa_gui.ui.import_export.import_preview_dialog import ImportPreviewDialog
from tests.reports.edge_case_clinic import read_csv_rows
from tests.services.test_recording_import import write_audio
from tests.ui.window_driver import (
    TIMEOUT_SECONDS,
    click_button,
    click_widget,
    select_combo_item,
    type_into,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("quick_clinic")


@pytest.fixture
def output_directory(window_driver, tmp_path):
    window_driver.add_patient("Νίκος <b>", "H-204")
    window_driver.write_notes("=First")
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def export_barrier(monkeypatch):
    """Block an export at its first report: it sets `reached`, then waits for `resume`."""
    reached, resume, render_report = (
        threading.Event(),
        threading.Event(),
        archive_export.render_visit_report,
    )

    def render_blocking(*args, **kwargs):
        reached.set()
        resume.wait(TIMEOUT_SECONDS)
        return render_report(*args, **kwargs)

    monkeypatch.setattr(archive_export, "render_visit_report", render_blocking)
    yield reached, resume
    resume.set()


def select_directory(window_driver, directory):
    dialog = window_driver.wait_for_dialog(QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(directory))
    dialog.accept()


def start_export(window_driver, directory, scope="Whole records", patients="Νίκος <b> · No. H-204"):
    window_driver.trigger_menu_action("File", "Export records…")
    dialog = window_driver.wait_for_dialog(ExportDialog)
    assert "not encrypted" in dialog.explanation_label.text()
    select_combo_item(dialog.patient_combo, patients)
    select_combo_item(dialog.scope_combo, scope)
    click_widget(dialog.confirm_button)
    select_directory(window_driver, directory)


def wait_for_result(window_driver):
    window_driver.wait_until_idle()
    return window_driver.wait_for_dialog(ProgressDialog)


def test_export_is_audited_and_import_confirms_overwrites(window_driver, output_directory):
    start_export(window_driver, output_directory)
    dialog = wait_for_result(window_driver)
    assert dialog.explanation_label.text().startswith("Exported 1 patient to")
    click_widget(dialog.confirm_button)
    [directory] = output_directory.iterdir()
    assert read_csv_rows(directory / "visits.csv")[0]["notes"] == "'=First"
    entries = window_driver.state.repository.list_audit_entries(window_driver.state.patient.id)
    assert [entry.description for entry in entries if entry.action is AuditAction.EXPORTED] == [
        "whole records"
    ]

    window_driver.write_notes("Second")
    window_driver.trigger_menu_action("File", "Import an export…")
    select_directory(window_driver, directory)
    dialog = wait_for_result(window_driver)
    assert "the visit's notes" in dialog.details_view.toPlainText()
    assert window_driver.state.visit.notes == "Second"
    click_widget(dialog.action_button)
    click_button(dialog, "Replace")
    assert "Replaced 1 record" in wait_for_result(window_driver).explanation_label.text()
    assert window_driver.state.visit.notes == "=First"
    assert window_driver.window.report_tab.notes_edit.toPlainText() == "=First"


def test_deidentified_export_omits_names(window_driver, output_directory):
    start_export(
        window_driver, output_directory, "Results and ratings, without names", "The whole clinic"
    )
    wait_for_result(window_driver)
    assert "name" not in next(output_directory.glob("*/results.csv")).read_text("utf-8-sig").split(
        ","
    )
    assert window_driver.state.repository.list_audit_entries()[0].description.endswith(
        "names, of every patient"
    )


def test_export_does_not_block_saving_and_can_be_cancelled(
    window_driver, output_directory, export_barrier
):
    start_export(window_driver, output_directory)
    wait_until(export_barrier[0].is_set)
    window_driver.window.tabs.setCurrentWidget(window_driver.window.report_tab)
    type_into(window_driver.window.report_tab.notes_edit, "Meanwhile")
    wait_until(lambda: window_driver.state.visit.notes == "Meanwhile")
    click_widget(window_driver.wait_for_dialog(ProgressDialog).cancel_button)
    export_barrier[1].set()
    assert (
        wait_for_result(window_driver).explanation_label.text()
        == "Cancelled. Nothing was exported."
    )
    assert not list(output_directory.iterdir())


def test_export_resumes_after_unlock(window_driver, output_directory, export_barrier):
    start_export(window_driver, output_directory)
    wait_until(export_barrier[0].is_set)
    dialog = window_driver.wait_for_dialog(ProgressDialog)
    window_driver.trigger_menu_action("Clinic", "Lock")
    wait_until(lambda: window_driver.state.clinic_state is ClinicState.LOCKED)
    export_barrier[1].set()
    assert not dialog.isVisible()
    window_driver.unlock_clinic()
    assert wait_for_result(window_driver).explanation_label.text().endswith("”.")
    assert list(output_directory.glob("TEQA export*/patient-0001/visit-001/report.pdf"))


def test_quitting_cancels_an_export_paused_by_a_lock(
    window_driver, output_directory, export_barrier
):
    start_export(window_driver, output_directory)
    wait_until(export_barrier[0].is_set)
    window_driver.trigger_menu_action("Clinic", "Lock")
    wait_until(lambda: window_driver.state.clinic_state is ClinicState.LOCKED)
    export_barrier[1].set()
    window_driver.restart_application()
    assert not list(output_directory.iterdir())


def test_recording_import_applies_corrections_from_the_preview(window_driver, output_directory):
    for index, name in enumerate(["01-02-2024", "13.02.21", "2019-03-25", "unwanted"]):
        write_audio(output_directory / f"{name}.wav", 1 + index / 10)
    (output_directory / "z.mp3").write_text("Not sound")
    window_driver.trigger_menu_action("File", "Import old recordings…")
    select_directory(window_driver, output_directory)
    preview = window_driver.wait_for_dialog(ImportPreviewDialog)
    click_widget(preview.confirm_button)
    assert preview.error_label.text().startswith("01-02-2024.wav has no clear date")
    select_combo_item(preview.order_combo, "2 January: month first")
    click_widget(preview.confirm_button)
    assert preview.error_label.text().startswith("13.02.21.wav has no clear date")
    type_into(preview.date_field.day_edit, "13")
    select_combo_item(preview.date_field.month_combo, "February")
    type_into(preview.date_field.year_edit, "2021")
    select_combo_item(preview.task_combo, Task.VOWEL.label)
    preview.table.topLevelItem(3).setCheckState(0, Qt.CheckState.Unchecked)
    preview.table.selectAll()
    select_combo_item(preview.voice_combo, Voice.TE.label)
    click_widget(preview.confirm_button)

    dialog = wait_for_result(window_driver)
    assert dialog.explanation_label.text().startswith("Added 3 takes")
    assert dialog.details_view.toPlainText().startswith("z.mp3: The file is not audio")
    assert [
        (entry.visit.date, take.task, take.voice)
        for entry in window_driver.state.history
        for take in entry.takes
    ] == [
        (date(2019, 3, 25), Task.SPEECH, Voice.TE),
        (date(2021, 2, 13), Task.VOWEL, Voice.TE),
        (date(2024, 1, 2), Task.SPEECH, Voice.TE),
    ]
