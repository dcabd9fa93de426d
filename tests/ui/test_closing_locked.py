import pytest

from tests.ui.idle_helpers import raise_save_error
from tests.ui.window_driver import type_into

pytestmark = pytest.mark.usefixtures("quick_clinic")


def test_notes_typed_just_before_a_lock_survive_a_restart(window_driver):
    window_driver.add_patient("Bo")
    window_driver.select_tab("Report")
    type_into(window_driver.window.report_tab.notes_edit, "Keep this")
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.restart_application()
    window_driver.unlock_clinic()
    window_driver.open_patient("Bo")
    assert window_driver.state.visit.notes == "Keep this"


def test_closing_while_locked_asks_about_a_failed_edit(window_driver, monkeypatch):
    window_driver.add_patient("Bo")
    monkeypatch.setattr(window_driver.context.session.clinic, "save_records", raise_save_error)
    window_driver.write_notes("Keep this")
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.window.close()
    assert window_driver.wait_for_dialog().windowTitle() == "Some changes are not saved"
    assert window_driver.window.isVisible()


def test_closing_asks_about_a_dialog_that_a_lock_has_hidden(window_driver):
    window_driver.add_patient("Bo")
    window_driver.trigger_menu_action("Patient", "New patient…")
    window_driver.fill_in_patient("Half typed")
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.wait_until_idle()
    window_driver.window.close()
    assert window_driver.wait_for_dialog().windowTitle() == "Something is unfinished"
