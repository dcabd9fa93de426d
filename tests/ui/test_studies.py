import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from teqa_gui.domain.entities import Patient, Take, Visit
from teqa_gui.domain.study_entities import StudyParticipant
from teqa_gui.measures import analysis
from teqa_gui.measures.catalogue import catalogue, get_custom_measures
from teqa_gui.measures.custom_models.training_config import TrainingMethod
from teqa_gui.measures.values import Task, Voice
from teqa_gui.storage import key_slots
from teqa_gui.storage.repository import ClinicRepository
from teqa_gui.ui.studies.new_study_dialog import NewStudyDialog
from teqa_gui.ui.studies.study_page import ListenerDialog
from teqa_gui.ui.studies.training_dialog import TrainModelDialog
from tests.learning.model_factories import (
    make_hoarse_takes,
    make_hoarse_vowel,
    patch_fitting_in_process,
    train_vowel_model,
)
from tests.ui.idle_helpers import get_visible_text, simulate_idle, submit_dialog
from tests.ui.window_driver import (
    click_button,
    click_widget,
    extract_pdf_text,
    select_combo_item,
    type_into,
    wait_until,
)


@pytest.fixture(autouse=True)
def fast_analysis(monkeypatch):
    """Use cheap key derivation, and compute only CPPS and the custom measures."""

    def select_measures(request):
        return [catalogue()["cpps"], *get_custom_measures()]

    monkeypatch.setattr(key_slots, "_ARGON2_MEMORY_KIB", 64)
    monkeypatch.setattr(analysis, "select_measures", select_measures)
    monkeypatch.setattr("teqa_gui.domain.analysis_requests.select_measures", select_measures)
    patch_fitting_in_process(monkeypatch)


def add_rated_takes(clinic, takes):
    """Add one patient per rated take, and return the true ratings by take id."""
    ratings = {}
    for index, rated in enumerate(takes):
        patient = Patient(f"Zebedee {index:02}", sex=("Female", "Male")[index % 2])
        clinic.save_records(patient, visit := Visit(patient.id))
        ratings[
            clinic.add_take(Take(visit.id, Task.VOWEL, Voice.TE), rated.load_recording()).id
        ] = rated.rating
    return ratings


def open_studies_window(window_driver, new_clinic=True):
    window_driver.trigger_menu_action("Clinic", "Studies…")
    if new_clinic:
        window_driver.create_clinic()
    window = wait_until(lambda: window_driver.window.studies_launcher.window)
    window_driver.wait_until_idle()
    return window


def create_study(window_driver, window, scale, directory=None):
    click_button(window, "New study…")
    dialog = window_driver.wait_for_dialog(NewStudyDialog)
    select_combo_item(dialog.scale_combo, scale)
    select_combo_item(dialog.task_combo, Task.VOWEL.label)
    select_combo_item(dialog.voice_combo, Voice.TE.label)
    if directory:
        select_combo_item(dialog.source_combo, "A folder…")
        window_driver.enter_file_name(directory)
    window_driver.wait_until_idle()
    submit_dialog(window_driver, dialog, name_edit="Spring panel")
    return window.study_list.selected_record


def start_listening_test(window_driver, window, **details):
    click_button(window, "New listener…")
    submit_dialog(window_driver, window_driver.wait_for_dialog(ListenerDialog), **details)
    return play_first_trial(window)


def play_first_trial(window):
    test_window = wait_until(lambda: window.test_window)
    wait_until(test_window.play_button.isEnabled)
    click_widget(test_window.play_button)
    return test_window


def rate_trial(test_window, score):
    index = test_window.test.listener.next_trial_index
    wait_until(test_window.rating_input.isEnabled)
    QTest.keyClicks(test_window.rating_input, str(score))
    click_widget(test_window.next_button)
    wait_until(lambda: test_window.test.listener.next_trial_index != index)


def select_studies_tab(window_driver, window, title):
    tab_bar = window.tabs.tabBar()
    index = next(index for index in range(tab_bar.count()) if tab_bar.tabText(index) == title)
    click_widget(tab_bar, tab_bar.tabRect(index).center())
    window_driver.wait_until_idle()


def trigger_file_action(window, text):
    next(
        action for action in window.study_page.file_menu.actions() if action.text() == text
    ).trigger()


def dump_audit_log(clinic):
    return repr(clinic.list_audit_entries(None))


def test_listening_study_trains_a_model_that_appears_in_the_report(
    audio_loopback, window_driver, tmp_path, monkeypatch
):
    audio_controller = window_driver.context.audio_controller
    play = audio_controller.start_playback
    monkeypatch.setattr(
        audio_controller,
        "start_playback",
        lambda recording: play(recording.slice_interval(0, 0.02)),
    )
    window = open_studies_window(window_driver)
    true_ratings = add_rated_takes(window_driver.context.session.clinic, make_hoarse_takes())
    study = create_study(window_driver, window, "Pleasantness, 1 to 9 (Androutsos)")
    for bias in (-0.6, 0, 0.6):
        test_window = start_listening_test(window_driver, window, age_edit="54")
        while (index := test_window.test.listener.next_trial_index) is not None:
            take_id = study.samples[
                test_window.test.listener.trials[index].stimulus.sample_index
            ].audio_id
            rate_trial(test_window, round(8.5 - true_ratings[take_id] / 14 + bias))
        click_button(test_window, "Close")
        window_driver.wait_until_idle()
        window_driver.unlock_clinic()

    select_studies_tab(window_driver, window, "Results")
    wait_until(lambda: window.results_page.pdf)
    click_button(window, "Compare TEQA's measures")
    window_driver.wait_until_idle()
    click_button(window, "Save as PDF…")
    window_driver.enter_file_name(tmp_path / "results.pdf")
    text = extract_pdf_text((tmp_path / "results.pdf").read_bytes())
    for expected in ("3 listeners", "24 speakers", "ICC(2,k) 0.9", "F(23, 46)", "CPPS", "Female"):
        assert expected in text
    assert "Zebedee" not in text and "study results" in dump_audit_log(
        window_driver.context.session.clinic
    )

    select_studies_tab(window_driver, window, "Fit a model")
    click_button(window, "Fit a model…")
    dialog = window_driver.wait_for_dialog(TrainModelDialog)
    select_combo_item(dialog.method_combo, TrainingMethod.KNN_STEPWISE.label)
    submit_dialog(window_driver, dialog, name_edit="Panel liking")
    assert "can be switched on" in get_visible_text()
    click_button(window, "Switch on")
    window_driver.wait_until_idle()
    window.close()

    window_driver.restart_application()
    assert not get_custom_measures()
    window_driver.unlock_clinic()
    window_driver.open_patient("Zebedee 00")
    wait_until(lambda: window_driver.state.visit_aggregate.analyses)
    assert "Panel liking (own model) 4" in window_driver.save_report(tmp_path / "visit.pdf")


def test_listening_test_hides_records_and_lock_preserves_responses(audio_loopback, window_driver):
    window = open_studies_window(window_driver)
    clinic = window_driver.context.session.clinic
    add_rated_takes(clinic, make_hoarse_takes(4))
    window_driver.open_patient("Zebedee 01")
    study = create_study(window_driver, window, "Severity, on a line (Ali)")
    test_window = start_listening_test(window_driver, window)
    assert not test_window.rating_input.isEnabled() and not test_window.next_button.isEnabled()
    for key in (Qt.Key.Key_F, Qt.Key.Key_N, Qt.Key.Key_O, Qt.Key.Key_P, Qt.Key.Key_4):
        QTest.keyClick(test_window, key, Qt.KeyboardModifier.ControlModifier)
    assert [item for item in QApplication.topLevelWidgets() if item.isVisible()] == [test_window]
    assert "Zebedee" not in get_visible_text() and "Spring" not in get_visible_text()
    wait_until(test_window.rating_input.isEnabled)
    QTest.keyClick(test_window.rating_input, Qt.Key.Key_P)
    rate_trial(test_window, 42)
    wait_until(test_window.rating_input.isEnabled)
    window_driver.wait_until_idle()
    simulate_idle(window_driver, 600)
    window_driver.wait_until_idle()
    assert (
        window_driver.window.lock_controller.is_locked
        and not window.test_window
        and not window.isVisible()
    )
    assert window_driver.window.isVisible() and "Zebedee" not in get_visible_text()

    window_driver.unlock_clinic()
    (listener,) = clinic.list_children(StudyParticipant, study.id)
    assert (listener.trials[0].score, listener.trials[0].play_count, listener.response_count) == (
        42,
        2,
        1,
    )
    clinic.erase_record(
        clinic.get_record(Take, study.samples[listener.trials[1].stimulus.sample_index].audio_id)
    )
    click_button(window, "Carry on")
    test_window = play_first_trial(window)
    assert test_window.trial_label.text() == "Recording 3 of 6"
    test_window.close()
    assert window_driver.window.lock_controller.is_locked and "Zebedee" not in get_visible_text()


def test_directory_study_imports_ratings_and_exports_files(window_driver, tmp_path):
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    for rating in (10, 50):
        recording = make_hoarse_vowel(rating)
        soundfile.write(
            tmp_path / "in" / f"Zebedee {rating}.wav", recording.samples, recording.rate
        )
    window_driver.context.session.open_clinic(clinic := ClinicRepository.create_in_memory())
    window = open_studies_window(window_driver, new_clinic=False)
    create_study(window_driver, window, "Roughness (CAPE-V)", tmp_path / "in")
    table = tmp_path / "panel.csv"
    for rating, message in (
        (250, "Line 3: a rating of 250"),
        (25, "Imported 2 ratings from 1 listener"),
    ):
        table.write_text(f"listener,sample,rating\nAnn,Zebedee 10.wav,7\nAnn,S002,{rating}\n")
        trigger_file_action(window, "Import ratings…")
        window_driver.enter_file_name(table)
        assert message in window.notification_bar.text
    trigger_file_action(window, "Export the ratings…")
    window_driver.enter_file_name(tmp_path / "ratings.csv")
    assert "Ann,S001,7.0,1,clean" in (tmp_path / "ratings.csv").read_text()
    trigger_file_action(window, "Export the recordings…")
    click_widget(window_driver.wait_for_dialog().confirm_button)
    window_driver.enter_file_name(tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["S001.wav", "S002.wav"]
    assert all(
        subject in dump_audit_log(clinic) for subject in ("study ratings", "study recordings")
    )
    click_button(window, "Delete study")
    window_driver.wait_until_idle()
    assert not window.study_list.records
    click_button(window, "Undo")
    window_driver.wait_until_idle()
    assert window.study_page.listener_list.records[0].name == "Ann"


def test_model_files_round_trip_and_only_an_accurate_model_can_be_enabled(window_driver, tmp_path):
    window = open_studies_window(window_driver)
    select_studies_tab(window_driver, window, "Fit a model")
    click_button(window, "Fit a model…")
    dialog = window_driver.wait_for_dialog(TrainModelDialog)
    submit_dialog(window_driver, dialog)
    assert "at least 10 speakers, not 0" in dialog.error_label.text()
    click_widget(dialog.cancel_button)
    path, valid_model = tmp_path / "sent.teqa-model", train_vowel_model()
    for data in (b"{}", train_vowel_model(shuffled=True).to_bytes(), valid_model.to_bytes()):
        path.write_bytes(data)
        click_button(window, "Open a model file…")
        window_driver.enter_file_name(path)
        toggle_button = window.models_page.toggle_button
        assert (toggle_button.isVisible() and toggle_button.isEnabled()) == (
            data == valid_model.to_bytes()
        )
    click_button(window, "Save as a file…")
    window_driver.enter_file_name(tmp_path / "saved.teqa-model")
    assert (tmp_path / "saved.teqa-model").read_bytes() == valid_model.to_bytes()
    for step, is_enabled in (
        (lambda: click_button(window, "Switch on"), True),
        (lambda: window_driver.trigger_menu_action("Clinic", "Lock"), False),
        (window_driver.unlock_clinic, True),
        (lambda: click_button(window, "Switch off"), False),
    ):
        step()
        window_driver.wait_until_idle()
        assert (valid_model.id in catalogue()) == is_enabled


def test_model_is_trained_from_a_ratings_table(window_driver, tmp_path):
    lines = ["file,speaker,Harshness"]
    for index, take in enumerate(make_hoarse_takes(12)):
        recording = take.load_recording()
        soundfile.write(tmp_path / f"{index}.wav", recording.samples, recording.rate)
        lines.append(f"{index}.wav,{take.speaker},{take.rating}")
    (tmp_path / "table.csv").write_text("\n".join([*lines, "lost.wav,Nobody,50"]))
    window_driver.context.session.open_clinic(ClinicRepository.create_in_memory())
    window = open_studies_window(window_driver, new_clinic=False)
    select_studies_tab(window_driver, window, "Fit a model")
    click_button(window, "Fit a model…")
    dialog = window_driver.wait_for_dialog(TrainModelDialog)
    select_combo_item(dialog.source_combo, "A ratings table")
    select_combo_item(dialog.task_combo, Task.VOWEL.label)
    select_combo_item(dialog.method_combo, TrainingMethod.KNN_PCA.label)
    click_widget(dialog.file_button)
    window_driver.enter_file_name(tmp_path / "table.csv")
    type_into(dialog.column_edit, "harshness")
    submit_dialog(window_driver, dialog)
    model = window.models_page.model_list.selected_record
    assert (model.name, model.validation.take_count) == ("Harshness", 12)
    assert "1 take left out" in window.notification_bar.text
