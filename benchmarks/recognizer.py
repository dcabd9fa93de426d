"""The recognizer's word error and speed, and the accuracy of its sentence marks.

The speakers are held out: the aligner's costs were tuned on p231, p239, p250 and six of PVQD's
tuning speakers.
"""

import csv
import time

import numpy as np

from benchmarks import readings as sentences
from benchmarks.readings import RATE, AnnotatedRecording, iter_cape_v_readings
from models.corpora import get_corpora_directory, load_test_speakers, read_resampled
from teqa_gui.dsp.voice_activity import detect_speech_intervals
from teqa_gui.measures.asr.decoding import decode_words
from teqa_gui.measures.asr.recognizer import ChunkCache, compute_emissions, recognize_chunk
from teqa_gui.measures.asr.sentence_marks import mark_sentences
from teqa_gui.measures.asr.text_normalization import parse_text
from teqa_gui.measures.asr.word_alignment import align_words
from teqa_gui.measures.asr.word_matching import match_words
from teqa_gui.measures.values import Task

TEST_READERS = "p256.flac", "p257.flac", "p267.flac", "p269.flac"
CAPE_V_SPEAKER_COUNT = 8
CHANGE_NAMES = (
    "as read",
    "TE, severity 25 to 100",
    "slowed, paused and TE",
    "TE in a poor room",
    "stopped early",
)
RAINBOW_TEXT = Task.PASSAGE.spec.prompt.text
CAPE_V_TEXT = Task.SENTENCES.spec.alternative_texts[0]


def load_test_readings() -> list[AnnotatedRecording]:
    """Return the Rainbow Passage as read by `TEST_READERS`."""
    directory = get_corpora_directory() / "rainbow_16k"
    with (directory / "sentences.csv").open(newline="", encoding="utf-8") as table:
        durations = {row["file"]: row["sentence_durations_s"] for row in csv.DictReader(table)}
    return [
        AnnotatedRecording(
            read_resampled(directory / name), np.array(durations[name].split(), float).cumsum()[:-1]
        )
        for name in TEST_READERS
    ]


def detect_marks(reading: AnnotatedRecording, text: str, cache: ChunkCache) -> tuple[float, ...]:
    """Return the recognizer's sentence marks in s."""
    intervals = detect_speech_intervals(reading.samples, RATE)
    emissions = compute_emissions(reading.samples, intervals, chunk_cache=cache)
    alignment = align_words(emissions, parse_text(text))
    return mark_sentences(alignment, intervals, len(reading.samples) / RATE)


def print_recognition(readings: list[AnnotatedRecording], cache: ChunkCache) -> None:
    """Print the words recognized in each of `readings`, and the uncached CPU time."""
    expected = [word.spoken for word in parse_text(RAINBOW_TEXT)]
    for name, reading in zip(TEST_READERS, readings, strict=True):
        emissions = compute_emissions(reading.samples, chunk_cache=cache)
        matches = match_words(expected, [word.word for word in decode_words(emissions)])
        confidence = emissions.compute_confidence()
        print(f"{name}: {np.mean(matches):.1%} of words, confidence {confidence:.3f}")
    recognize_chunk(readings[0].samples[:RATE])
    start = time.thread_time()
    compute_emissions(readings[0].samples[: 30 * RATE])
    print(f"CPU time for 30 s: {time.thread_time() - start:.2f} s", flush=True)


def main(cache: ChunkCache) -> None:
    """Print how many readings are marked correctly under each change."""
    passages = load_test_readings()
    print_recognition(passages, cache)
    speakers = sorted(load_test_speakers(), key=lambda speaker: speaker.ratings["severity"])
    candidates = list(iter_cape_v_readings(speakers))
    indices = np.linspace(0, len(candidates) - 1, CAPE_V_SPEAKER_COUNT).round().astype(int)
    cape_v_readings = [candidates[index] for index in indices]
    for change_name in CHANGE_NAMES:
        for text_name, text, originals in (
            ("Rainbow", RAINBOW_TEXT, passages),
            ("CAPE-V", CAPE_V_TEXT, cape_v_readings),
        ):
            change = sentences.CHANGES[change_name]
            readings = [change(original, seed) for seed, original in enumerate(originals)]
            errors = np.array(
                [sentences.compute_max_error(r, detect_marks(r, text, cache)) for r in readings]
            )
            tally = sentences.format_tally(errors <= sentences.TOLERANCE_SECONDS)
            print(f"{change_name}, {text_name}: {tally}, count right in {np.sum(errors < np.inf)}")
    rejections = [not detect_marks(reading, RAINBOW_TEXT, cache) for reading in cape_v_readings]
    rejections += [not detect_marks(reading, CAPE_V_TEXT, cache) for reading in passages]
    print("wrong text refused:", sentences.format_tally(rejections))


if __name__ == "__main__":
    main({})
