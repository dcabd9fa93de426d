import datetime

import pytest

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import ClinicalEvent, Goal
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Task, Voice
from teqa_gui.ui.trends.goals_panel import EventDialog, GoalDialog
from tests.domain.trends import add_guided_visit, patch_repeatability_limits
from tests.factories import make_sawtooth
from tests.ui.seeded_window import PATIENT, open_seeded_clinic
from tests.ui.window_driver import (
    click_button,
    click_row,
    click_widget,
    select_combo_item,
    type_into,
    wait_until,
)


@pytest.fixture(autouse=True)
def _fixed_repeatability_limits(monkeypatch):
    patch_repeatability_limits(monkeypatch, version=catalogue()["severity"].version, severity=10)


def wait_for_chart(tab, key="passage/severity"):
    """Return the chart of the trend `key` once it has been created."""
    return wait_until(lambda: next((item for item in tab.charts if item.trend.key == key), None))


def test_chart_shows_change_and_tracks_goal_edits(window_driver):
    clinic, _ = open_seeded_clinic(window_driver, 0.205, 0.705)
    window_driver.select_tab("Progress")
    tab = window_driver.window.trends_tab
    assert wait_for_chart(tab).change_label.text() == "50 better than baseline"
    for target, expected in (("20", "Goal 20/100: "), ("40", "Goal 40/100: reached")):
        click_button(tab, "Goal…")
        dialog = window_driver.wait_for_dialog(GoalDialog)
        select_combo_item(dialog.trend_combo, "Overall severity · Rainbow Passage")
        type_into(dialog.target_edit, "120")
        click_widget(dialog.confirm_button)
        window_driver.wait_until_idle()
        assert dialog.error_label.text() == "Give the target as a number from 0 to 100."
        type_into(dialog.target_edit, target)
        click_widget(dialog.confirm_button)
        window_driver.wait_until_idle()
        assert expected in wait_for_chart(tab).summary_label.text()
    assert [goal.target for goal in clinic.list_children(Goal, PATIENT.id)] == [40]
    click_row(tab.goals_panel.record_list, 0)
    click_button(tab, "Delete")
    window_driver.wait_until_idle()
    assert wait_for_chart(tab).trend.goal is None
    click_button(window_driver.context.notification_bar, "Undo")
    window_driver.wait_until_idle()
    assert wait_for_chart(tab).trend.goal == 40


def test_added_event_and_microphone_change_are_listed(window_driver):
    clinic, _ = open_seeded_clinic(window_driver, 0.2)
    add_guided_visit(clinic, PATIENT, 60, 0.2, voice=Voice.LARYNGEAL, microphone="Desk <b>")
    window_driver.trigger_menu_action("Patient", "Add an event…")
    dialog = window_driver.wait_for_dialog(EventDialog)
    select_combo_item(dialog.kind_combo, "Radiotherapy")
    for field, day in ((dialog.start_field, "9"), (dialog.end_field, "2")):
        type_into(field.day_edit, day)
        select_combo_item(field.month_combo, "March")
        type_into(field.year_edit, "2026")
    click_widget(dialog.confirm_button)
    window_driver.wait_until_idle()
    assert dialog.error_label.text() == "It cannot end before it began."
    type_into(dialog.end_field.day_edit, "20")
    click_widget(dialog.confirm_button)
    window_driver.wait_until_idle()
    assert [event.end_date for event in clinic.list_children(ClinicalEvent, PATIENT.id)] == [
        datetime.date(2026, 3, 20)
    ]
    tab = window_driver.window.trends_tab
    assert [
        tab.goals_panel.record_list.item(row).text()
        for row in range(tab.goals_panel.record_list.count())
    ] == [
        "1. Radiotherapy\n9 Mar 2026 – 20 Mar 2026",
        "2. Microphone changed: Desk <b>\n29 Apr 2026",
    ]
    assert (
        wait_for_chart(tab, "passage/cpps_speech").change_label.text()
        == "New baseline: microphone changed"
    )


def test_comparison_matches_levels_and_preserves_position(
    audio_loopback, window_driver, monkeypatch
):
    clinic, _ = open_seeded_clinic(
        window_driver, 0.2, tasks=[Task.PASSAGE], recording=make_sawtooth(60)
    )
    quiet = Recording(make_sawtooth(30).samples / 16, 16_000)
    add_guided_visit(
        clinic, PATIENT, 9, 0.7, voice=Voice.LARYNGEAL, tasks=[Task.PASSAGE], recording=quiet
    )
    window_driver.wait_until_idle()
    audio, played = window_driver.context.audio_controller, []
    play = audio.start_playback
    monkeypatch.setattr(audio, "start_playback", lambda clip: (played.append(clip), play(clip)))
    window_driver.trigger_menu_action("Patient", "Compare two visits")
    window_driver.wait_until_idle()
    view = window_driver.window.trends_tab.comparison_view
    first_row = [view.table_layout.itemAtPosition(1, index).widget().text() for index in range(4)]
    assert first_row == ["Overall severity", "80/100", "30/100", "50 better than A"]
    click_widget(view.pane_a.play_button)
    wait_until(lambda: audio.playback.position > 0.2)
    click_widget(view.pane_b.play_button)
    assert (view.pane_a.play_button.text(), view.pane_b.play_button.text()) == ("Play A", "Stop")
    assert played[0].duration == 60 and played[1].duration < 29.9
    assert played[0].samples.std() == pytest.approx(played[1].samples.std(), rel=0.01)
    window_driver.context.session.close_clinic()
    assert audio.playback is None and view.pane_a.audio is None
