from collections import Counter
from copy import replace

import numpy as np
import pytest
import soundfile

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.csv_writer import encode_csv
from teqa_gui.domain.entities import FieldAnswer, Patient, Rating, Take, Visit
from teqa_gui.domain.forms import load_forms
from teqa_gui.domain.study_entities import CONDITION_LABELS, Stimulus, Study, StudySample
from teqa_gui.errors import RecordNotFoundError, TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures import analysis, catalogue
from teqa_gui.measures.values import Task, Voice
from teqa_gui.reports.paper import PaperSize
from teqa_gui.services.studies import results
from teqa_gui.services.studies.csv_io import (
    import_external_scores,
    iter_rating_rows,
    read_listeners,
)
from teqa_gui.services.studies.design import (
    build_trial_list,
    create_listener,
    create_study,
    iter_clinic_candidates,
    list_directory_candidates,
)
from teqa_gui.services.studies.results import (
    collect_responses,
    compute_study_results,
    render_results_pdf,
)
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.services.studies.training_sets import iter_form_rated_takes, iter_study_rated_takes
from tests.learning.model_factories import make_hoarse_vowel
from tests.ui.window_driver import extract_pdf_text


def make_study(speaker_count, samples_per_speaker, **kwargs):
    samples = (
        StudySample("", speaker + 1, source_file_name=f"Quill {speaker}/take {n}.wav")
        for speaker in range(speaker_count)
        for n in range(samples_per_speaker)
    )
    return Study("Panel", samples=tuple(samples), **kwargs)


def simulate_listeners(
    study, count, score=lambda stimulus, list_index: 10.0 * stimulus.sample_index + list_index**2
):
    listeners = []
    for list_index in range(count):
        listener = create_listener(study, listeners)
        trials = (
            replace(trial, is_completed=True, score=score(trial.stimulus, list_index))
            for trial in listener.trials
        )
        listeners.append(replace(listener, trials=tuple(trials)))
    return listeners


def add_patient(clinic, name, recording, task=Task.VOWEL):
    patient = Patient(name, sex="Female")
    visit = Visit(patient.id)
    clinic.save_records(patient, visit)
    return patient, clinic.add_take(Take(visit.id, task, Voice.TE), recording)


def create_clinic_study(clinic, task=Task.VOWEL, **kwargs):
    candidates = list(iter_clinic_candidates(clinic, task, Voice.TE))
    return create_study(clinic, Study("Panel", task=task, voice=Voice.TE, **kwargs), candidates)


def test_trial_lists_follow_algorithm_1_and_five_cover_every_stimulus():
    study = make_study(4, 25, includes_degradations=True)
    lists = [
        [trial.stimulus for trial in build_trial_list(study, list_index) if not trial.is_repeat]
        for list_index in range(10)
    ]
    for stimuli in lists:
        assert sorted(stimulus.sample_index for stimulus in stimuli) == list(range(100))
        cells = Counter(
            (study.samples[stimulus.sample_index].speaker, stimulus.condition)
            for stimulus in stimuli
        )
        assert len(cells) == 20 and set(cells.values()) == {5}
    assert Counter(stimulus for stimuli in lists[:5] for stimulus in stimuli) == Counter(
        study.stimuli
    )
    assert len({tuple(stimulus.sample_index for stimulus in stimuli) for stimuli in lists}) == 10
    assert set(lists[0]) != set(lists[5])


@pytest.mark.parametrize(("size", "repeats"), [(2, 1), (7, 3), (100, 10)])
def test_repeats_are_a_quarter_of_the_list_after_the_first_presentation(size, repeats):
    for list_index in range(20):
        trials = build_trial_list(make_study(size, 1), list_index)
        stimuli = [trial.stimulus for trial in trials]
        gaps = [
            index - stimuli.index(trial.stimulus)
            for index, trial in enumerate(trials)
            if trial.is_repeat
        ]
        assert len(gaps) == repeats and min(gaps) > max(1, size // 4)


def test_level_matching_equalizes_stimuli_without_clipping(clinic):
    voice = make_hoarse_vowel(20)
    clicked = voice.samples / 50
    clicked[len(clicked) // 2] = 0.3
    for name, samples in {"A": voice.samples, "B": voice.samples / 8, "C": clicked}.items():
        add_patient(clinic, name, Recording(samples, voice.rate))
    loader = StimulusLoader(clinic, create_clinic_study(clinic, includes_degradations=True))
    stimuli = [Stimulus(index, condition) for index in range(3) for condition in ("clean", "pink")]
    reference = loader.find_level_reference(stimuli, JobContext())
    signals = [loader.load_level_matched(stimulus, reference).samples for stimulus in stimuli]
    levels = 20 * np.log10([signal.std() for signal in signals])
    assert np.ptp(levels) < 1 and max(np.abs(signal).max() for signal in signals) == pytest.approx(
        0.9
    )
    assert np.array_equal(
        loader.load_stimulus(stimuli[1]).samples, loader.load_stimulus(stimuli[1]).samples
    )


@pytest.mark.parametrize("remove", ["soft_delete_record", "erase_record"])
def test_deleted_or_erased_patients_sample_is_unavailable(clinic, remove):
    patient, take = add_patient(clinic, "Quillfeather", make_hoarse_vowel(20))
    add_patient(clinic, "Other", make_hoarse_vowel(60))
    study = create_clinic_study(clinic)
    assert "Quill" not in repr(study) and not study.audio_ids
    getattr(clinic, remove)(patient)
    index = [sample.audio_id for sample in study.samples].index(take.id)
    loader = StimulusLoader(clinic, study)
    with pytest.raises(RecordNotFoundError):
        loader.load_stimulus(Stimulus(index))
    assert (
        loader.find_level_reference(study.stimuli, JobContext())
        and patient.id not in loader.get_patient_ids()
    )


def test_study_from_directory_is_stored_atomically(clinic, tmp_path):
    (tmp_path / "Ann").mkdir()
    voice = make_hoarse_vowel(20)
    for name in ("Ann/1.wav", "Ann/2.wav", "bob.wav"):
        soundfile.write(tmp_path / name, voice.samples, voice.rate)
    (tmp_path / "broken.wav").write_text("not sound")
    candidates = list_directory_candidates(tmp_path)
    with pytest.raises(TeqaError, match=r"broken\.wav"):
        create_study(clinic, Study("Panel"), candidates)
    assert not clinic.list_studies()
    study = create_study(
        clinic, Study("Panel"), [replace(candidates[0], gender="F"), *candidates[1:3]]
    )
    assert [(sample.speaker, sample.gender) for sample in study.samples] == [
        (1, "female"),
        (1, "female"),
        (2, ""),
    ]
    assert clinic.list_studies() == [study]
    assert StimulusLoader(clinic, study).load_original(2).duration == voice.duration


@pytest.mark.parametrize("degraded", [False, True])
def test_rating_export_round_trips_without_file_names(tmp_path, degraded):
    study = make_study(3, 2, includes_degradations=degraded)
    first, second = simulate_listeners(
        study, 2, lambda stimulus, list_index: stimulus.sample_index * 7.5 or None
    )
    listeners = [replace(first, age="61", language="=Ελληνικά"), second]
    (path := tmp_path / "ratings.csv").write_bytes(encode_csv(iter_rating_rows(study, listeners)))
    assert b"Quill" not in path.read_bytes()
    imported = read_listeners(path, study)
    assert [replace(listener, id="") for listener in imported] == [
        replace(listener, id="", trial_list_index=None) for listener in listeners
    ]
    with pytest.raises(TeqaError, match="already in this study"):
        read_listeners(path, study, listeners)


def test_sex_column_is_read_as_gender(tmp_path):
    (path := tmp_path / "ratings.csv").write_text("listener,sample,rating,Sex\nAda,S001,3,Female\n")
    assert read_listeners(path, make_study(2, 1))[0].gender == "Female"


def test_samples_are_resolved_by_normalized_code_or_file_name(tmp_path):
    rows = "Title\nListener;Sample;Rating;Age\nAnn;s001.wav;7,5;31,0\n"
    rows += " ANN ;quill 1\\TAKE 0.wav;n/a;31\n"
    (path := tmp_path / "ratings.csv").write_text(rows)
    (ann,) = read_listeners(path, make_study(2, 2))
    assert [(trial.stimulus.sample_index, trial.score) for trial in ann.trials] == [
        (0, 7.5),
        (2, None),
    ]
    assert ann.age == "31"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("A,S001,101,,", {}, "Line 2: a rating of 101 is off"),
        ("A,S001,4.5,,", {"scale": "manikin"}, "whole numbers"),
        ("A,S009,4,,", {}, "no sample is called “S009”"),
        ("A,take 0.wav,4,,", {}, "more than one sample"),
        (",S001,4,,", {}, "names no listener"),
        ("A,S001,4,,\nA,S001,5,,", {}, "Line 3: it repeats"),
        ("A,S001,4,2,", {}, "has no first"),
        ("A,S001,4,3,", {}, "must be 1, or 2"),
        ("A,S001,4,,pink", {}, "condition must be one of: clean."),
        ("A,S001,4,,", {"includes_degradations": True}, "condition must be"),
        ("A,S001-pink,4,,impulse", {"includes_degradations": True}, "condition must be"),
        ("A,S001,,,", {}, "no ratings"),
    ],
)
def test_invalid_or_ambiguous_rating_rows_are_rejected(tmp_path, rows, options, message):
    (path := tmp_path / "ratings.csv").write_text(
        f"listener,sample,rating,hearing,condition\n{rows}"
    )
    with pytest.raises(TeqaError, match=message):
        read_listeners(path, make_study(2, 2, **options))


def test_listener_with_under_half_of_the_responses_is_excluded():
    study = make_study(6, 1)
    listeners = simulate_listeners(study, 2)
    responses = collect_responses(
        study, [*listeners, inactive := create_listener(study, listeners)]
    )
    assert responses.rating_matrix.first_ratings.shape == (6, 2)
    assert responses.excluded_listeners == [inactive]
    with pytest.raises(TeqaError, match="at least half"):
        collect_responses(study, [inactive])


def test_training_sets_use_clean_panel_means_and_mean_form_scores(clinic):
    _, take = add_patient(clinic, "A", make_hoarse_vowel(20))
    add_patient(clinic, "B", make_hoarse_vowel(60))
    study = create_clinic_study(clinic, includes_degradations=True)
    clinic.save_records(
        *simulate_listeners(
            study, 5, lambda stimulus, _: 90.0 if stimulus.condition != "clean" else 10.0
        )
    )
    assert [rated_take.rating for rated_take in iter_study_rated_takes(clinic, study)] == [10, 10]
    for rater, score in (("X", 30.0), ("Y", 50.0)):
        clinic.save_records(
            Rating(take.visit_id, "cape_vr", rater, {"severity": FieldAnswer(score)})
        )
    form = load_forms()["cape_vr"]
    (rated,) = iter_form_rated_takes(clinic, form, form.fields[0], Task.VOWEL, Voice.TE)
    assert rated.rating == 40 and rated.load_recording().duration == take.duration
    assert not list(
        iter_form_rated_takes(clinic, form, form.fields[0], Task.VOWEL, Voice.LARYNGEAL)
    )


def test_degraded_study_reports_full_reference_and_external_scores(clinic, tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "select_measures", lambda _: [catalogue.catalogue()["cpps"]])
    monkeypatch.setattr(
        results, "map_in_processes_cancellable", lambda function, items, _: map(function, items)
    )
    passage = read_audio(RESOURCES / "demo" / "passage.flac")
    for start in (0, 7):
        add_patient(
            clinic, f"Quillfeather {start}", passage.slice_interval(start, start + 3), Task.SPEECH
        )
    study = create_clinic_study(clinic, Task.SPEECH, includes_degradations=True, scale="quality")

    def simulate_quality(stimulus, list_index=0):
        return (
            80.0
            - 12 * list(CONDITION_LABELS).index(stimulus.condition)
            + 9 * stimulus.sample_index
            + list_index * stimulus.sample_index % 3
        )

    rows = "".join(
        f"{study.format_stimulus_code(stimulus)}.wav,{simulate_quality(stimulus) / 20}\n"
        for stimulus in study.stimuli
    )
    (path := tmp_path / "polqa.csv").write_text(f"sample,POLQA\n{rows}")
    loader, cache = StimulusLoader(clinic, import_external_scores(path, study)), {}
    listeners = simulate_listeners(study, 10, simulate_quality)
    pdf = render_results_pdf(loader, listeners, cache, PaperSize.A4, JobContext(), measure=True)
    outcome = compute_study_results(
        loader, collect_responses(study, listeners), cache, JobContext()
    )
    splits = outcome.panel_statistics.variance_decompositions
    assert (
        splits["POLQA (supplied)"].panel_correlation > 0.99
        and outcome.panel_statistics.anova.is_mixed_model
    )
    assert splits["PESQ"].score_fractions[0] > 0.8 and splits["HASQI"].score_fractions[0] > 0.8
    assert [comparison.scored for comparison in outcome.evaluation.comparisons] == [10, 10]
    report_text = extract_pdf_text(pdf)
    assert (
        "S002-lowpass" in report_text
        and "Packet loss" in report_text
        and "Quill" not in report_text
    )
