from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from teqa_gui.domain.entities import FieldAnswer, Rating, SignedReport
from teqa_gui.services.reporting import render_visit_report
from tests.factories import FORM_ID
from tests.ui.seeded_window import open_seeded_clinic
from tests.ui.window_driver import click_button, click_widget, type_into, wait_until


def list_stored_scores(clinic, visit):
    """Return (form id, rater, scores by field id) for each nonempty rating of `visit`."""
    return [
        (
            rating.form_id,
            rating.rater,
            {name: answer.score for name, answer in rating.answers.items()},
        )
        for rating in clinic.list_ratings(visit.id)
        if rating.answers
    ]


def test_grades_and_valid_totals_are_stored(window_driver):
    clinic, [visit] = open_seeded_clinic(window_driver, 0.5)
    window_driver.select_tab("Score sheet")
    tab = window_driver.window.ratings_tab
    click_button(tab, "GRBAS")
    window_driver.wait_until_idle()
    for field_id, grade in (
        ("grade", 1),
        ("grade", 2),
        ("strain", 0),
        ("asthenia", 3),
        ("asthenia", 3),
    ):
        click_widget(tab.form_view.rows[field_id].score_input.buttons[grade])
    assert not tab.estimates_checkbox.isVisible()
    click_button(tab, "Patient questionnaires")
    window_driver.wait_until_idle()
    for total_id, text in (("vhi_10", "45"), ("v_rqol", "72,5"), ("secel", "0")):
        QTest.keyClicks(tab.form_view.rows[total_id].score_input.line_edit, text)
    window_driver.wait_until_idle()
    assert "from 0 to 40" in tab.form_view.rows["vhi_10"].score_input.message_label.text()
    assert list_stored_scores(clinic, visit) == [
        ("grbas", "Ana", {"grade": 2, "strain": 0}),
        ("questionnaires", "Ana", {"v_rqol": 72.5, "secel": 0}),
    ]


def test_colleague_rating_is_hidden_until_clinician_has_rated(window_driver, tmp_path):
    clinic, [visit] = open_seeded_clinic(window_driver, 0.5)
    colleague_rating = Rating(visit.id, FORM_ID, "Zoe", {"severity": FieldAnswer(87)})
    clinic.save_records(
        colleague_rating, Rating(visit.id, "questionnaires", "Zoe", {"vhi_10": FieldAnswer(31)})
    )
    window = window_driver.window

    def get_visibility():
        window_driver.select_tab("Progress")
        charted = any(
            window.trends_tab.trend_selector.item(row).text() == "CAPE-V-style rating"
            for row in range(window.trends_tab.trend_selector.count())
        )
        report = window_driver.save_report(tmp_path / f"{len(list(tmp_path.glob('*.pdf')))}.pdf")
        click_button(window.report_tab, "Copy note")
        window_driver.wait_until_idle()
        note = QGuiApplication.clipboard().text()
        assert "31/40" in report and "31/40" in note
        return [charted, "87/100" in report, "87/100" in note]

    assert get_visibility() == [False] * 3
    assert window.report_tab.hidden_banner.isVisible()
    window_driver.select_tab("Score sheet")
    scale = window.ratings_tab.form_view.rows["severity"].scale
    assert (scale.score, window.ratings_tab.colleagues_label.text()) == (None, "")
    QTest.keyClicks(scale, "40")
    assert get_visibility() == [True] * 3
    assert list_stored_scores(clinic, visit)[::2] == [
        (FORM_ID, "Zoe", {"severity": 87}),
        (FORM_ID, "Ana", {"severity": 40}),
    ]
    assert window.ratings_tab.colleagues_label.text() == ""


def test_colleague_signed_report_is_hidden_until_ratings_are_revealed(window_driver):
    clinic, [visit] = open_seeded_clinic(window_driver, 0.5)
    window_driver.select_tab("Report")
    tab = window_driver.window.report_tab
    pdf = render_visit_report(clinic, visit.id)
    clinic.save_records(
        Rating(visit.id, FORM_ID, "Zoe <b>", {"severity": FieldAnswer(87)}),
        SignedReport(visit.id, "visit", "Zoe <b>", pdf),
    )
    wait_until(lambda: "colleagues' ratings" in tab.status_label.text() and not tab.page_widgets)
    window_driver.select_tab("Score sheet")
    click_widget(window_driver.window.ratings_tab.colleagues_checkbox)
    assert (
        window_driver.window.ratings_tab.colleagues_label.text()
        == "Zoe <b>: Overall severity 87/100"
    )
    window_driver.select_tab("Report")
    wait_until(lambda: tab.page_widgets)
    assert not tab.hidden_banner.isVisible()


def test_merging_unsaved_visit_merges_ratings(window_driver):
    session, tab = window_driver.context.session, window_driver.window.ratings_tab
    window_driver.select_tab("Score sheet")
    rows = tab.form_view.rows
    QTest.keyClicks(rows["severity"].scale, "55")
    QTest.keyClicks(rows["roughness"].scale, "20")
    window_driver.select_tab("Report")
    type_into(window_driver.window.report_tab.notes_edit, "Filed later")
    window_driver.wait_until_idle()
    unsaved = session.unsaved_visit
    clinic, [visit] = open_seeded_clinic(window_driver, 0.5)
    window_driver.select_tab("Score sheet")
    QTest.keyClicks(rows["severity"].scale, "30")
    QTest.keyClicks(rows["strain"].scale, "10")
    window_driver.wait_until_idle()
    clinic.copy_visit(
        unsaved.repository, unsaved.visit.id, window_driver.state.patient, target_visit=visit
    )
    window_driver.wait_until_idle()
    assert [rows[key].scale.score for key in ("severity", "roughness", "strain")] == [55, 20, 10]
    assert window_driver.window.report_tab.notes_edit.toPlainText() == "Filed later"
    rows["roughness"].scale.enter_score(None)
    window_driver.wait_until_idle()
    assert list_stored_scores(clinic, visit) == [(FORM_ID, "Ana", {"severity": 55, "strain": 10})]
