"""Retest data: split halves of real recordings, and simulated voices with known changes."""

import csv
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from models.corpora import Speaker, get_corpora_directory
from models.feature_model_training import simulate_recording_conditions
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.simulator import DisorderParameters, VoiceKind, resynthesize_voice
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Request, Result, Task, Voice

Measurement = tuple[Mapping[str, float | None], float]
"""One take's values by measure id, and the analyzed duration in seconds."""

HALF_WORD_COUNT = 18  # the mean of the two halves of the CAPE-V sentences
RAINBOW_READER_IDS = ("p225", "p226")


def measure_halves(job: tuple[str, Speaker, bool, Sequence[str]]) -> list[Measurement]:
    """Measure both halves of the speaker's `material`, and optionally a degraded first half.

    `material` is "speech", "vowel", or "speech+vowel" for listener estimates that use the vowel.
    """
    material, speaker, with_other_microphone, measure_ids = job
    vowels: list[Recording | None] = [None, None]
    if speaker.vowel:
        vowel = read_audio(speaker.vowel)
        vowels = [*_split_recording(vowel, vowel.duration / 2)]
    if material == "vowel":
        task, takes, vowels = Task.VOWEL, vowels, [None, None]
    else:
        speech = read_audio(speaker.speech)
        task, takes = (
            Task.SPEECH,
            [*_split_recording(speech, _find_split_time(speaker.id) or speech.duration / 2)],
        )
    texts: list[str | None] = [None] * 3
    if all(catalogue()[measure_id].uses_text for measure_id in measure_ids):
        first_text, second_text = _split_text(speaker.id)
        task, texts = Task.READING, [first_text, second_text, first_text]
    if with_other_microphone:
        seed = int.from_bytes(speaker.id.encode())
        for recordings in (takes, vowels):
            recordings.append(
                recordings[0] and simulate_recording_conditions(recordings[0], seed=seed)
            )
    return [
        _measure_take(
            take,
            Request(
                task,
                Voice.LARYNGEAL,
                only=tuple(measure_ids),
                vowel=vowel,
                overrule=True,
                text=text,
            ),
            includes_vowel=material == "speech+vowel",
        )
        for take, vowel, text in zip(takes, vowels, texts, strict=False)
    ]


def measure_simulated_takes(
    job: tuple[VoiceKind, int, int, DisorderParameters, int, Sequence[str]],
) -> list[Measurement]:
    """Measure a simulated patient's Rainbow Passage at one severity, with a new seed per take."""
    voice, patient, severity, faults, take_count, measure_ids = job
    reader = RAINBOW_READER_IDS[patient % len(RAINBOW_READER_IDS)]
    clean = read_audio(next((get_corpora_directory() / "rainbow").glob(f"{reader}_passage.*")))
    measurements = []
    for take_index in range(take_count):
        seed = 1000 * patient + 10 * severity + take_index
        samples = resynthesize_voice(clean.samples, clean.rate, disorder=faults, seed=seed)
        request = Request(Task.PASSAGE, Voice(voice), only=tuple(measure_ids), overrule=True)
        measurements.append(_measure_take(Recording(samples, clean.rate), request))
    return measurements


def load_repeated_ratings() -> dict[str, list[tuple[str, float, float]]]:
    """Return (speaker, first rating, second rating) for each clinician's repeats, by scale."""
    trials: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for row in _read_pvqd_table("single_ratings.csv"):
        trials[row["scale"], row["speaker"], row["rater_slot"]].append(float(row["rating"]))
    pairs = defaultdict(list)
    for (scale, speaker, _), ratings in trials.items():
        if len(ratings) == 2:
            pairs[scale].append((speaker, ratings[0], ratings[1]))
    return pairs


def _measure_take(
    take: Recording | None, request: Request, *, includes_vowel: bool = False
) -> Measurement:
    try:
        assessment = analyze(take, request) if take else None
    except TeqaError:
        assessment = None
    if assessment is None:
        return dict.fromkeys(request.only or ()), 0.0
    start, end = assessment.span
    return {
        measure_id: _select_value(result, includes_vowel)
        for measure_id, result in assessment.results.items()
    }, end - start


def _select_value(result: Result, includes_vowel: bool) -> float | None:
    """Return the value of the requested kind. Only listener estimates have two kinds."""
    if result.speech_only_value is None:
        return None if includes_vowel else result.value
    return result.value if includes_vowel else result.speech_only_value


def _split_recording(take: Recording, time: float) -> tuple[Recording, Recording]:
    return take.slice_interval(0, time), take.slice_interval(time, take.duration)


def _find_split_time(speaker_id: str) -> float:
    """Return the time in seconds at which the second half of the speaker's sentences starts."""
    starts = [
        float(row["start"])
        for row in _read_pvqd_table("sentences.csv")
        if row["speaker"] == speaker_id
    ]
    return starts[len(starts) // 2]


def _split_text(speaker_id: str) -> tuple[str, str]:
    """Return the text of each half of the speaker's sentences, which follow the original CAPE-V."""
    wording = Task.SENTENCES.spec.alternative_texts[0].splitlines()
    sentences = [
        next(sentence for sentence in wording if row["sentence"] in sentence.lower())
        for row in _read_pvqd_table("sentences.csv")
        if row["speaker"] == speaker_id
    ]
    return " ".join(sentences[: len(sentences) // 2]), " ".join(sentences[len(sentences) // 2 :])


@cache
def _read_pvqd_table(file_name: str) -> list[dict[str, str]]:
    with (get_corpora_directory() / "pvqd" / file_name).open(newline="", encoding="utf-8") as table:
        return list(csv.DictReader(table))
