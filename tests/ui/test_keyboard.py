import datetime

import pytest
import soundfile

from teqa_gui.domain.entities import ClinicalEvent, FieldAnswer, Goal, Patient, Rating, SignedReport
from teqa_gui.domain.signed_reports import find_last_signed
from teqa_gui.domain.study_entities import StudyParticipant
from teqa_gui.measures.values import Task
from teqa_gui.storage.snapshots import find_snapshots
from tests.learning.model_factories import make_hoarse_takes
from tests.ui.keyboard_driver import KeyboardDriver
from tests.ui.seeded_window import PATIENT, open_seeded_clinic
from tests.ui.test_guided_visit import VOWEL
from tests.ui.test_studies import add_rated_takes
from tests.ui.window_driver import PASSPHRASE, extract_pdf_text, wait_until


@pytest.fixture
def keyboard(quick_clinic, window_driver):
    return KeyboardDriver(window_driver)


def test_first_visit_by_keyboard(keyboard, window_driver, sentence_file, tmp_path):
    keyboard.press_keys("Ctrl+N")
    keyboard.submit_fields("Ana", PASSPHRASE, PASSPHRASE)
    keyboard.press_keys("Space", "Return")
    keyboard.submit_fields("Bo Berg", "H-7")
    keyboard.press_keys("Ctrl+O")
    keyboard.submit_fields(sentence_file)
    keyboard.tab_to("Voice type", max_presses=14)
    keyboard.press_keys("T")
    keyboard.press_keys("Ctrl+2", "Right")
    assert window_driver.window.ratings_tab.form_view.form.id == "cape_vr"
    keyboard.press_keys("Left")
    keyboard.tab_to("Overall severity", max_presses=1)
    keyboard.submit_fields(62)
    keyboard.press_keys("Ctrl+4")
    keyboard.tab_to("Notes on this visit", max_presses=6)
    keyboard.submit_fields("Valve changed")
    keyboard.press_keys("Ctrl+Shift+S")
    keyboard.press_keys("Ctrl+A")
    keyboard.submit_fields(tmp_path / "visit.pdf")
    window_driver.wait_until_idle()
    text = extract_pdf_text((tmp_path / "visit.pdf").read_bytes())
    for expected in ("Bo Berg", "H-7", "tracheoesophageal", "Rated by Ana", "Valve changed"):
        assert expected in text
    assert window_driver.state.visit_aggregate.ratings[0].answers["severity"].score == 62


def test_follow_up_is_recorded_and_compared(audio_loopback, keyboard, window_driver):
    clinic, _ = open_seeded_clinic(window_driver, 0.3, 0.6)
    clinic.save_records(Patient("Zoe", "H-205"))
    audio_controller, trends_tab = (
        window_driver.context.audio_controller,
        window_driver.window.trends_tab,
    )
    keyboard.trigger_menu_action("Patient", "Visit without a patient")
    keyboard.press_keys("Ctrl+F")
    keyboard.submit_fields("H-205")
    assert window_driver.state.patient.name == "Zoe"
    keyboard.press_keys("Backspace", "Return")
    keyboard.press_keys("Down")
    assert window_driver.state.patient == PATIENT
    wait_until(lambda: audio_controller.microphone)
    keyboard.press_keys("Ctrl+G")
    keyboard.activate_button("Skip", max_presses=1)
    keyboard.tab_to("Start", max_presses=2, key="Shift+Backtab")
    keyboard.press_keys("Space")
    wait_until(lambda: audio_controller.capture.duration)
    player = audio_loopback.play_recording(VOWEL)
    wait_until(lambda: player.poll() is not None)
    keyboard.press_keys("Space")
    assert (window_driver.state.patient, window_driver.state.take.task) == (PATIENT, Task.VOWEL)

    keyboard.trigger_menu_action("Patient", "Set a therapy goal…")
    keyboard.submit_fields("", 20)
    keyboard.trigger_menu_action("Patient", "Add an event…")
    keyboard.submit_fields("R")
    assert [record.target for record in clinic.list_children(Goal, PATIENT.id)] == [20]
    assert [record.kind.name for record in clinic.list_children(ClinicalEvent, PATIENT.id)] == [
        "RADIOTHERAPY"
    ]
    chart_count = len(trends_tab.charts)
    keyboard.tab_to("Measures and ratings to chart", max_presses=2)
    keyboard.press_keys("Down", "Down", "Space")
    assert len(trends_tab.charts) == chart_count + 1
    keyboard.tab_to("Goals and events", max_presses=3)
    keyboard.press_keys("Return")
    keyboard.submit_fields("", 25)
    assert [record.target for record in clinic.list_children(Goal, PATIENT.id)] == [25]
    keyboard.trigger_menu_action("Patient", "Compare two visits")
    keyboard.activate_button("Play A", max_presses=3)
    assert audio_controller.playback


def test_phone_recording_is_imported_restored_and_moved(
    keyboard, window_driver, sentence, tmp_path
):
    clinic, _ = open_seeded_clinic(window_driver, 0.5, microphone="Her own phone")
    clinic.save_records(Patient("Zoe"))
    soundfile.write(mp3_path := tmp_path / "sent.mp3", sentence.samples, sentence.rate)
    keyboard.trigger_menu_action("Patient", "Add an earlier visit…")
    keyboard.submit_fields(9, "May", 2026)
    keyboard.press_keys("Ctrl+O")
    keyboard.submit_fields(mp3_path)
    keyboard.press_keys("Ctrl+I")
    keyboard.tab_to("Microphone", max_presses=3)
    keyboard.press_keys("Down", "Return")
    take = window_driver.state.take
    assert (window_driver.state.visit.date, take.microphone) == (
        datetime.date(2026, 5, 9),
        "Her own phone",
    )

    keyboard.trigger_menu_action("Take", "Delete this take")
    assert window_driver.state.take is None
    keyboard.press_keys("F6", "Space")
    assert window_driver.state.take == take
    keyboard.trigger_menu_action("Take", "Delete this take")
    keyboard.trigger_menu_action("Patient", "Bin…")
    keyboard.tab_to("Put back", max_presses=1)
    keyboard.press_keys("Return", "Escape")
    keyboard.trigger_menu_action("Take", "Move this take to another patient…")
    keyboard.submit_fields("Zoe")
    assert (window_driver.state.patient.name, window_driver.state.take.id) == ("Zoe", take.id)


def test_enter_on_cancel_button_rejects_the_dialog(keyboard, window_driver):
    clinic, _ = open_seeded_clinic(window_driver, 0.5)
    keyboard.trigger_menu_action("Patient", "Delete this patient…")
    keyboard.tab_to("Cancel", max_presses=1)
    keyboard.press_keys("Return")
    assert clinic.list_patients() == [PATIENT]
    assert keyboard.get_focus_widget().window() is window_driver.window


def test_report_is_signed_and_printed_without_revealing_other_ratings(
    keyboard, window_driver, tmp_path
):
    clinic, [visit] = open_seeded_clinic(window_driver, 0.5)
    clinic.save_records(Rating(visit.id, "cape_v_style", "Zoe", {"severity": FieldAnswer(87)}))
    window_driver.wait_until_idle()
    for tab in ("Ctrl+3", "Ctrl+4"):
        keyboard.press_keys(tab)
        assert keyboard.get_focus_widget().property("text") != "Show them"
    keyboard.activate_button("Sign…", max_presses=6)
    keyboard.press_keys("Return")
    assert find_last_signed(clinic.list_children(SignedReport, visit.id)).signer == "Ana"
    keyboard.press_keys("Ctrl+P", "Alt+F", "Ctrl+A")
    keyboard.submit_fields(pdf_path := tmp_path / "printed.pdf")
    assert pdf_path.read_bytes().startswith(b"%PDF")
    assert window_driver.context.notification_bar.text.endswith("sent to the printer.")


def test_records_are_backed_up_exported_locked_and_erased(keyboard, window_driver, tmp_path):
    window_driver.add_patient("Bo")
    (drive := tmp_path / "drive").mkdir()
    keyboard.trigger_menu_action("Clinic", "Backups…")
    keyboard.activate_button("Choose a folder…", max_presses=1)
    keyboard.submit_fields(drive)
    keyboard.press_keys("Escape")
    keyboard.trigger_menu_action("File", "Export records…")
    keyboard.press_keys("Return")
    keyboard.submit_fields(tmp_path)
    keyboard.press_keys("Return")
    assert list(tmp_path.glob("TEQA export*/patients.csv"))
    keyboard.press_keys("Ctrl+L")
    assert window_driver.window.lock_controller.is_locked
    keyboard.press_keys("Ctrl+U")
    keyboard.submit_fields(PASSPHRASE)
    backups = find_snapshots(drive)
    keyboard.trigger_menu_action("Patient", "Erase this patient for good…")
    keyboard.submit_fields(PASSPHRASE)
    assert not window_driver.context.session.clinic.list_patients()
    assert backups and find_snapshots(drive) == backups


def test_study_is_created_and_rated(audio_loopback, keyboard, window_driver):
    window_driver.add_patient("Bo")
    add_rated_takes(window_driver.context.session.clinic, make_hoarse_takes()[:2])
    keyboard.trigger_menu_action("Clinic", "Studies…")
    keyboard.activate_button("New study…", max_presses=1)
    keyboard.type_fields("Panel", "P", "H")
    window_driver.wait_until_idle()
    keyboard.press_keys("Return")
    keyboard.activate_button("New listener…", max_presses=8)
    keyboard.submit_fields(54)
    test_window = window_driver.window.studies_launcher.window.test_window
    keyboard.press_keys("P")
    wait_until(test_window.rating_input.isEnabled)
    keyboard.submit_fields(7)
    keyboard.activate_button("Stop for now", max_presses=4)
    keyboard.press_keys("Ctrl+U")
    keyboard.submit_fields(PASSPHRASE)
    clinic = window_driver.context.session.clinic
    [listener] = clinic.list_children(StudyParticipant, clinic.list_studies()[0].id)
    assert (listener.age, listener.trials[0].score) == ("54", 7)
