import re

import pytest
from PySide6.QtWidgets import QDialog

from tests.ui.idle_helpers import submit_dialog
from tests.ui.memory_scan import find_references, find_widgets
from tests.ui.test_locking import lock_clinic, submit_new_passphrase
from tests.ui.window_driver import click_widget

pytestmark = pytest.mark.usefixtures("quick_clinic")
# Reversed, so that the test itself holds no reference to the name.
REVERSED_NAME = "dliugnoyX"


def get_name():
    return REVERSED_NAME[::-1]


def assert_lock_drops_secrets(window_driver, command=None):
    reversed_key = window_driver.context.session.clinic._database.key[::-1]

    def contains_name(value):
        return bool(
            re.search("(?i)xyon[g]uild" if type(value) is str else b"(?i)xyon[g]uild", value)
        )

    def is_key(value):
        return len(value) == len(reversed_key) and value[::-1] == reversed_key

    if not command:  # once, to show that the scans can find the secrets
        assert find_references(contains_name) and find_references(is_key)
        assert find_widgets(contains_name)
    lock_clinic(window_driver)
    assert find_references(lambda value: is_key(value) or contains_name(value)) == [], command
    assert find_widgets(contains_name) == [], command


def test_lock_drops_the_key_and_names_from_every_tab_and_dialog(window_driver, sentence_file):
    window_driver.add_patient(get_name())
    window_driver.open_file(sentence_file)
    window_driver.write_notes(f"{get_name()} is hoarse")
    for index in range(window_driver.window.tabs.count()):
        window_driver.window.tabs.setCurrentIndex(index)
        window_driver.wait_until_idle()
    window_driver.context.notification_bar.show_error(f"{get_name()}.wav could not be read.")
    assert_lock_drops_secrets(window_driver)
    for menu, command in (
        ("Patient", "Patient details…"),
        ("Patient", "Delete this patient…"),
        ("Patient", "Move this visit to another patient…"),
        ("Patient", "Add an earlier visit…"),
        ("Patient", "Change this visit's date…"),
        ("Take", "Take details…"),
        ("Clinic", "Audit trail…"),
        ("Clinic", "Studies…"),
        ("File", "Sign the report…"),
        ("File", "Export records…"),
    ):
        window_driver.unlock_clinic()
        for dialog in window_driver.window.findChildren(QDialog):
            dialog.reject()
        window_driver.trigger_menu_action(menu, command)
        window_driver.wait_until_idle()
        assert_lock_drops_secrets(window_driver, command)


def test_sealed_input_survives_an_unlock_with_the_recovery_key(window_driver):
    window_driver.trigger_menu_action("Patient", "New patient…")
    recovery_key = window_driver.create_clinic()
    dialog = window_driver.fill_in_patient("Half typed")
    lock_clinic(window_driver)
    assert dialog.name_edit.text() == ""
    window_driver.trigger_menu_action("Clinic", "Unlock…")
    click_widget(window_driver.wait_for_dialog().reset_button)
    submit_new_passphrase(
        window_driver, window_driver.wait_for_dialog(), "a new passphrase", key_edit=recovery_key
    )
    submit_dialog(window_driver, dialog)
    assert window_driver.state.patient.name == "Half typed"
