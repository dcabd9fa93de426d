"""The intelligibility index and word recognition of an English reading."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from teqa_gui.dsp.room_acoustics import estimate_offset_decay, estimate_pause_snr
from teqa_gui.measures import known_text
from teqa_gui.measures.asr.reading_score import ReadingScore, is_clear_speech
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.measure import Better, Group, Measure, Withheld
from teqa_gui.measures.quality_checks import check_recording_quality
from teqa_gui.measures.speech_intervals import ACTIVITY_RATE
from teqa_gui.measures.values import ALL_VOICES, KNOWN_TEXT_TASKS, Result, Voice

# Below these limits, the scores fall by more than their minimal detectable change (about 10).
MIN_SNR_DB = 22
MIN_DECAY_DB = 14.5
_MAX_IMPAIRED_SCORE = 90  # a score within that change of 100 cannot have been lowered by more

_MIN_SECONDS_WITH_PAUSES = 10
_DECAY_PERCENTILE = 85
_MIN_WORD_COUNT = 5
_LOWERING_FINDING_IDS = frozenset({"clicks", "clipping", "dropouts", "narrow_band"})


def _compute_result(get_value: Callable[[ReadingScore], float], excerpt: Excerpt) -> Result:
    score = _get_valid_score(excerpt)
    findings = check_recording_quality(excerpt)
    is_lowered = any(finding.bad and finding.id in _LOWERING_FINDING_IDS for finding in findings)
    caveat = "The fault in the recording may have lowered intelligibility." if is_lowered else None
    return Result(get_value(score), caveat=caveat)


@shared
def _get_valid_score(excerpt: Excerpt) -> ReadingScore:
    """Return the score, or raise Withheld if it would not describe the patient's reading."""
    score = known_text.get_reading_score(excerpt)
    is_reliable = known_text.get_word_alignment(excerpt).is_reliable
    if not is_reliable and is_clear_speech(known_text.get_emissions(excerpt)):
        raise Withheld("The speech is clear, but it is not the text.", "text_mismatch")
    if score.word_count < (min_word_count := min(_MIN_WORD_COUNT, len(score.matches))):
        raise Withheld(f"Needs at least {min_word_count} words of the text.", "insufficient_speech")
    is_impaired = min(score.word_recognition, score.intelligibility) < _MAX_IMPAIRED_SCORE
    if is_impaired and not excerpt.request.overrule:
        _check_room_acoustics(excerpt)
    return score


def _check_room_acoustics(excerpt: Excerpt) -> None:
    """Raise Withheld if the background noise or the reverberation exceeds its limit."""
    signal, rate = resample_excerpt(excerpt, ACTIVITY_RATE), ACTIVITY_RATE
    # An electrolarynx buzzes between syllables, so the room is audible only when it is off.
    if is_buzzing := excerpt.request.voice is Voice.ELECTROLARYNX:
        signal, rate = excerpt.take.samples, excerpt.rate
    assume_pauses = excerpt.duration >= _MIN_SECONDS_WITH_PAUSES and not is_buzzing
    if (snr_db := estimate_pause_snr(signal, rate, assume_pauses=assume_pauses)) < MIN_SNR_DB:
        raise Withheld(
            f"Needs speech {MIN_SNR_DB} dB above the background noise, and this recording has "
            f"{max(int(snr_db), 0)} dB. Quieten the room or bring the microphone closer.",
            "noise",
        )
    percentile = 100 if is_buzzing else _DECAY_PERCENTILE
    if estimate_offset_decay(signal, rate, percentile=percentile) < MIN_DECAY_DB:
        raise Withheld(
            "The room's echo would lower it. Bring the microphone closer, or use a smaller room.",
            "reverberation",
        )


_define_measure = partial(
    Measure,
    group=Group.INTELLIGIBILITY,
    better=Better.HIGHER,
    scale=(0, 100),
    decimals=0,
    evidence="Checked on healthy readers and simulated disorders, and not against listeners' "
    "transcriptions. Not validated on tracheoesophageal, oesophageal or electrolarynx speech.",
    version=f"1, {known_text.VERSION}",
    tasks=KNOWN_TEXT_TASKS,
    uses_text=True,
    is_slow=True,
)

MEASURES = (
    _define_measure(
        id="intelligibility",
        name="Intelligibility index",
        unit="/100",
        meaning="How clear the reading is to a speech recogniser, from the words that it "
        "recognised and its confidence. It is an index, not the percentage that a listener would "
        "understand. Healthy readers score near 100, and an accent lowers it.",
        function=partial(_compute_result, attrgetter("intelligibility")),
        primary_for=ALL_VOICES,
    ),
    _define_measure(
        id="word_recognition",
        name="Word recognition",
        unit="%",
        meaning="The percentage of the words read that a speech recogniser transcribed correctly. "
        "Spelling variants and homophones count as correct. An accent lowers it.",
        function=partial(_compute_result, attrgetter("word_recognition")),
    ),
)
