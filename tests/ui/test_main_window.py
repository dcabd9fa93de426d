from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest


def test_menus_group_related_actions(window_driver):
    def list_first_actions(menu_name):
        sections = groupby(window_driver.context.menus[menu_name].actions(), QAction.isSeparator)
        return [next(actions).text() for is_separator, actions in sections if not is_separator]

    assert list_first_actions("File") == [
        "Open a recording…",
        "Save the report as PDF…",
        "Export records…",
        "Quit",
    ]
    assert list_first_actions("Patient") == [
        "New patient…",
        "Patient details…",
        "Add an earlier visit…",
        "Delete this visit",
    ]


def test_tab_key_visits_the_results_in_order(window_driver, sentence_file):
    window_driver.open_file(sentence_file)
    results = window_driver.window.recording_tab.results_panel
    results.voice_combo.setFocus()
    for expected in (*results.result_rows.values(), results.expand_button):
        QTest.keyClick(window_driver.window.focusWidget(), Qt.Key.Key_Tab)
        assert window_driver.window.focusWidget() is expected


def test_new_take_scrolls_the_quality_banner_into_view(window_driver, sentence_file):
    window_driver.open_file(sentence_file)
    results = window_driver.window.recording_tab.results_panel
    results.expand_button.click()
    window_driver.wait_until_idle()
    results.scroll_area.verticalScrollBar().setValue(10_000)
    assert results.quality_banner.visibleRegion().isEmpty()
    window_driver.open_file(sentence_file)
    assert not results.quality_banner.visibleRegion().isEmpty()
