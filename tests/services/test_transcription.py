from copy import replace

import pytest
import soundfile

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.domain.entities import Patient, Take
from teqa_gui.domain.study_entities import TRANSCRIPTION_SCALE, Study
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures import analysis
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Task, Voice
from teqa_gui.reports.paper import PaperSize
from teqa_gui.services.listening import ListeningState
from teqa_gui.services.studies import results
from teqa_gui.services.studies.csv_io import iter_rating_rows
from teqa_gui.services.studies.design import (
    create_listener,
    create_study,
    iter_clinic_candidates,
    list_directory_candidates,
)
from teqa_gui.services.studies.listening_test import ListeningTest
from teqa_gui.services.studies.results import collect_responses
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.services.studies.transcription import score_transcript
from tests import signals
from tests.factories import add_visit
from tests.reports.pdf_parsing import extract_page_texts


def create_transcription_study(clinic, task, text):
    for name in ("Ana", "Bo"):
        take = Take(add_visit(clinic, Patient(name)).id, task, Voice.TE, prompt_text=text)
        clinic.add_take(take, signals.make_recording(signals.make_vowel()))
    study = Study("Words", scale=TRANSCRIPTION_SCALE, task=task, voice=Voice.TE)
    return create_study(clinic, study, list(iter_clinic_candidates(clinic, task, Voice.TE)))


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [("too grey RAIN DROPS fell", 100), ("2 gray teardrops", 50), ("?", 0), ("fell two", 25)],
)
def test_transcript_is_scored_by_its_words_in_order(transcript, expected):
    assert score_transcript("Two gray raindrops fell.", transcript) == expected


def test_transcripts_become_the_ratings_of_the_study(clinic, session, loop):
    study = create_transcription_study(clinic, Task.SENTENCES, "The blue spot again.")
    clinic.save_records(listener := create_listener(study, []))
    test = ListeningTest(session, StimulusLoader(clinic, study), listener)
    for transcript in ("the blew pot", "?"):
        loop.wait_until(lambda: test.state is ListeningState.READY)
        test.end_playback(is_complete=True)
        test.save_response(transcript)
    loop.wait_until(lambda: test.state is ListeningState.FINISHED)
    assert len(collect_responses(study, [test.listener]).stimuli) == 2
    assert [(row[2], row[-1]) for row in iter_rating_rows(study, [test.listener])] == [
        ("rating", "transcript"),
        (50, "the blew pot"),
        (0, "?"),
    ]


def test_free_speech_needs_its_text(clinic):
    with pytest.raises(TeqaError, match="Give the text"):
        create_transcription_study(clinic, Task.SPEECH, "Tell me about your voice.")


def test_results_include_the_recognizer_measures_of_the_same_text(
    clinic, tmp_path, monkeypatch, recognizer, qapp
):
    measures = [catalogue()[name] for name in ("intelligibility", "word_recognition")]
    monkeypatch.setattr(analysis, "select_measures", lambda _: measures)
    monkeypatch.setattr(results, "map_in_processes_cancellable", lambda f, items, _: map(f, items))
    speech = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 7)
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", speech.samples, speech.rate)
        (tmp_path / f"{name}.txt").write_text(Task.PASSAGE.spec.passage.sentences[0], "utf-8")
    study = Study("Words", scale=TRANSCRIPTION_SCALE, task=Task.READING)
    study = create_study(clinic, study, list_directory_candidates(tmp_path))
    listener = create_listener(study, [])
    trials = (replace(trial, score=50.0 + index) for index, trial in enumerate(listener.trials))
    listeners, cache = [replace(listener, trials=tuple(trials))], {}
    loader = StimulusLoader(clinic, study)
    pdf = results.render_results_pdf(
        loader, listeners, cache, PaperSize.A4, JobContext(), measure=True
    )
    assert all(item.assessment.results["word_recognition"].value > 50 for item in cache.values())
    assert len(cache) == 2 and "Listeners learn it" in " ".join(extract_page_texts(pdf))
    assert all(measure.name in " ".join(extract_page_texts(pdf)) for measure in measures)
