"""The standard acoustic measures: cepstral peaks, pitch, perturbation and noise."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import soxr
from numpy.typing import NDArray

from teqa_gui.dsp import cepstrum, voice_activity
from teqa_gui.dsp.cepstrum import LOW_PITCH_SETTINGS, CepstralSettings
from teqa_gui.dsp.frames import find_runs
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.measure import Better, Group, Measure, Withheld
from teqa_gui.measures.pitch import PITCH_FLOOR_HZ, lacks_low_frequencies, track_pitch
from teqa_gui.measures.praat import acoustic_jobs
from teqa_gui.measures.praat.client import PRAAT_VERSION_LABEL, run_in_praat_worker
from teqa_gui.measures.quality_checks import get_finding
from teqa_gui.measures.speech_intervals import (
    compute_pause_fraction,
    compute_speech_fraction,
    get_speech_intervals,
)
from teqa_gui.measures.values import (
    ALARYNGEAL,
    ALL_TASKS,
    ALL_VOICES,
    CONNECTED_SPEECH,
    SUSTAINED_VOWELS,
    Result,
    Voice,
)

_MAX_PAUSE_FRACTION_FOR_CUTOFF = 0.25

_UNSMOOTHED = CepstralSettings(step=0.004, time_smoothing=0, quefrency_smoothing=0)
# Short, so that a gap is excluded whether or not it is long enough to be a pause.
_MIN_SILENCE_SECONDS = 0.04

# Even a 22 kHz file has this rate's band. Praat's run time grows with the rate squared.
_PRAAT_RATE = 20_000
_INTERMEDIATE_RATE = 24_000  # `resample_excerpt` is least accurate at the top of its band
_CHUNK_SECONDS = 10
_DEFAULT_PITCH_FLOOR_HZ = 75
_MIN_PERIOD_COUNT = 10
_MIN_VOICED_SECONDS = 0.1
_NO_PITCH_REASON = "No regular vibration was found, as in a whisper or a very noisy voice."
_NO_LOW_FREQUENCIES_REASON = (
    "The low tones that carry the pitch were not recorded, as happens over a telephone."
)
_OCTAVE_JUMP_RATIO = 1.7
_OCTAVE_JUMP_CAVEAT = (
    "The pitch moves by about an octave in this vowel. Select a steady part for its pitch."
)


def _compute_pooled_mean(excerpt: Excerpt, blocks: Iterable[NDArray[np.floating]]) -> float:
    total, count = 0.0, 0
    for block in blocks:
        excerpt.raise_if_cancelled()
        total, count = total + float(block.sum()), count + len(block)
    if not count:
        raise Withheld("There is too little voice.", "insufficient_voicing")
    return total / count


def _compute_mean_prominence(excerpt: Excerpt, settings: CepstralSettings) -> float:
    return _compute_pooled_mean(
        excerpt, cepstrum.iter_prominences(excerpt.samples, excerpt.rate, settings=settings)
    )


def _get_pitch_floor_caveat(excerpt: Excerpt) -> str | None:
    if excerpt.request.voice in ALARYNGEAL:
        return "It reads falsely low for a voice under 60 Hz. Prefer CPPS without pauses."
    return None


def _compute_cpps(excerpt: Excerpt) -> Result:
    value = _compute_mean_prominence(excerpt, cepstrum.STANDARD_SETTINGS)
    cutoff = excerpt.request.task.spec.get_cutoff("cpps")
    if excerpt.request.voice is not Voice.LARYNGEAL or cutoff is None:
        return Result(value, caveat=_get_pitch_floor_caveat(excerpt))
    if compute_pause_fraction(excerpt) >= _MAX_PAUSE_FRACTION_FOR_CUTOFF:
        return Result(value, caveat="Long pauses lower it, so the cut-off is not shown.")
    return Result(value, cutoff=cutoff)


def _compute_cpp(excerpt: Excerpt) -> Result:
    return Result(
        _compute_mean_prominence(excerpt, _UNSMOOTHED), caveat=_get_pitch_floor_caveat(excerpt)
    )


def _compute_cpps_speech(excerpt: Excerpt) -> float:
    def iter_prominences() -> Iterator[NDArray[np.float32]]:
        margin = LOW_PITCH_SETTINGS.window / 2
        for start, end in get_speech_intervals(excerpt, _MIN_SILENCE_SECONDS):
            start_index, end_index = (
                round(time * excerpt.rate) for time in (start - margin, end + margin)
            )
            segment = excerpt.samples[max(0, start_index) : end_index]
            if len(segment) >= LOW_PITCH_SETTINGS.window * excerpt.rate:
                yield from cepstrum.iter_prominences(
                    segment, excerpt.rate, settings=LOW_PITCH_SETTINGS
                )

    return _compute_pooled_mean(excerpt, iter_prominences())


@shared
def _resample_for_praat(excerpt: Excerpt) -> NDArray[np.float32]:
    return soxr.resample(
        resample_excerpt(excerpt, _INTERMEDIATE_RATE), _INTERMEDIATE_RATE, _PRAAT_RATE
    )


def _compute_lh_ratio(excerpt: Excerpt) -> float:
    low, high = (
        voice_activity.compute_frame_levels(_resample_for_praat(excerpt), _PRAAT_RATE, band=band)
        for band in ((60, 4000), (4000, 8000))
    )
    times = np.arange(len(low)) * voice_activity.HOP_SECONDS
    in_speech = voice_activity.is_in_intervals(
        times, get_speech_intervals(excerpt, _MIN_SILENCE_SECONDS)
    )
    return _compute_pooled_mean(excerpt, [(low - high)[in_speech]])


def _require_voiced_f0(excerpt: Excerpt) -> NDArray[np.float64]:
    narrow_band = get_finding(excerpt, "narrow_band")
    if (
        narrow_band
        and narrow_band.bad
        and lacks_low_frequencies(excerpt)
        and not excerpt.request.overrule
    ):
        # The track then often jumps to a harmonic.
        raise Withheld(_NO_LOW_FREQUENCIES_REASON, "insufficient_bandwidth")
    track = track_pitch(excerpt)
    if track.voiced.sum() * acoustic_jobs.STEP_SECONDS < _MIN_VOICED_SECONDS:
        raise Withheld(_NO_PITCH_REASON, "insufficient_voicing")
    return track.f0[track.voiced]


def _compute_f0_statistic(
    statistic: Callable[[NDArray[np.float64]], np.floating], excerpt: Excerpt
) -> Result:
    f0 = _require_voiced_f0(excerpt)
    low, high = np.percentile(f0, [5, 95])
    has_octave_jump = excerpt.request.task in SUSTAINED_VOWELS and high > _OCTAVE_JUMP_RATIO * low
    return Result(float(statistic(f0)), caveat=_OCTAVE_JUMP_CAVEAT if has_octave_jump else None)


def _compute_voiced_fraction(excerpt: Excerpt) -> float:
    track = track_pitch(excerpt)
    if excerpt.request.task in SUSTAINED_VOWELS:  # silence counts as unvoiced, not as a pause
        return float(track.voiced.mean())
    return compute_speech_fraction(excerpt, track.times, track.voiced)


def _count_voice_breaks(excerpt: Excerpt) -> float:
    _require_voiced_f0(excerpt)
    return len(find_runs(track_pitch(excerpt).voiced)) - 1


def _is_low_pitched(excerpt: Excerpt) -> bool:
    """Return whether Praat's default settings would miss periods of this voice."""
    if excerpt.request.voice in ALARYNGEAL:
        return True
    track = track_pitch(excerpt)
    return bool((track.f0 < 1.1 * _DEFAULT_PITCH_FLOOR_HZ).sum() > track.voiced.sum() / 4)


def _iter_chunks(
    excerpt: Excerpt, start: float = 0, end: float = np.inf
) -> Iterator[tuple[float, NDArray[np.float32]]]:
    """Yield the start (s) and samples of equal chunks, which bound Praat's time and memory."""
    end = min(end, excerpt.duration)
    samples = _resample_for_praat(excerpt)[round(start * _PRAAT_RATE) : round(end * _PRAAT_RATE)]
    count = int(np.ceil((end - start) / _CHUNK_SECONDS))
    for index, chunk in enumerate(np.array_split(samples, count)):
        yield start + index * (end - start) / count, chunk


@shared
def _compute_perturbation(excerpt: Excerpt) -> tuple[float, float]:
    """Return local jitter and shimmer in percent."""
    _require_voiced_f0(excerpt)
    track = track_pitch(excerpt)
    max_period = 0.03 if _is_low_pitched(excerpt) else 0.02
    chunk_results = []
    for start, chunk in _iter_chunks(excerpt):
        in_chunk = (track.times >= start) & (track.times < start + len(chunk) / _PRAAT_RATE)
        if track.voiced[in_chunk].any():
            first_time, f0 = track.times[in_chunk][0] - start, np.nan_to_num(track.f0[in_chunk])
            chunk_results.append(
                run_in_praat_worker(
                    excerpt,
                    acoustic_jobs.compute_perturbation,
                    chunk,
                    _PRAAT_RATE,
                    first_time,
                    f0,
                    max_period,
                )
            )
    rows = np.reshape(chunk_results, (-1, 3))
    periods, jitter, shimmer = rows[np.isfinite(rows).all(axis=1)].T
    if periods.sum() < _MIN_PERIOD_COUNT:
        raise Withheld("Too few cycles are regular enough to compare.", "irregular_cycles")
    return 100 * np.average(jitter, weights=periods), 100 * np.average(shimmer, weights=periods)


def _compute_hnr(excerpt: Excerpt) -> float:
    floor = PITCH_FLOOR_HZ if _is_low_pitched(excerpt) else _DEFAULT_PITCH_FLOOR_HZ
    return _compute_pooled_mean(
        excerpt,
        (
            run_in_praat_worker(
                excerpt, acoustic_jobs.compute_harmonicity, chunk, _PRAAT_RATE, floor
            )
            for _, chunk in _iter_chunks(excerpt)
        ),
    )


def _compute_gne(excerpt: Excerpt) -> float:
    # A fade modulates all bands together, as pulses do, and would inflate a breathy voice's GNE.
    steady_span = voice_activity.find_fade_boundaries(_resample_for_praat(excerpt), _PRAAT_RATE)
    ratios = [
        run_in_praat_worker(excerpt, acoustic_jobs.compute_praat_gne, chunk, _PRAAT_RATE)
        for start, chunk in _iter_chunks(excerpt, *steady_span)
        if _contains_speech(excerpt, start, start + len(chunk) / _PRAAT_RATE)
    ]
    return _compute_pooled_mean(excerpt, [np.array(ratios)])


def _contains_speech(excerpt: Excerpt, start: float, end: float) -> bool:
    return bool(np.diff(get_speech_intervals(excerpt).clip(start, end)).any())


_ALL_ARTIFACTS = frozenset({"noise", "clipping", "dropouts", "clicks", "gated", "narrow_band"})
_SIGNAL_LOSS_ARTIFACTS = frozenset({"dropouts", "gated"})

_define_acoustic = partial(
    Measure, group=Group.ACOUSTICS, tasks=ALL_TASKS, spoiled_by=_ALL_ARTIFACTS
)
_define_cepstral = partial(
    _define_acoustic,
    unit="dB",
    better=Better.HIGHER,
    decimals=1,
    is_noise_sensitive=True,
    min_bandwidth=cepstrum.RATE / 2,
)
_define_praat_measure = partial(_define_acoustic, version=f"2, {PRAAT_VERSION_LABEL}")
_define_vowel_measure = partial(
    _define_praat_measure,
    version=f"3, {PRAAT_VERSION_LABEL}",
    tasks=SUSTAINED_VOWELS,
    optional_tasks=CONNECTED_SPEECH,
)

MEASURES = (
    _define_cepstral(
        id="cpps_speech",
        name="CPPS without pauses",
        scale=(0, 25),
        meaning="How clearly the voice's harmonics stand out from its noise. Pauses are left out "
        "and very low voices are included, so it is the one to follow from visit to visit.",
        evidence="Follows clinicians' ratings of severity in 221 laryngeal speakers (PVQD) about "
        "as well as standard CPPS. Not validated on TE speech. It has no published cut-off.",
        version="1",
        function=_compute_cpps_speech,
        primary_for=ALL_VOICES,
    ),
    _define_cepstral(
        id="cpps",
        name="CPPS, standard",
        scale=(0, 25),
        meaning="Smoothed cepstral peak prominence as Praat gives it, for comparison with "
        "published values. Pauses lower it, and it misses voices under 60 Hz.",
        evidence="Matches Praat's. Cut-offs for laryngeal voices, on /a/ and the Rainbow Passage, "
        "are from Murton, Hillman and Mehta (2020).",
        version=f"1, as {PRAAT_VERSION_LABEL}",
        function=_compute_cpps,
    ),
    _define_cepstral(
        id="cpp",
        name="CPP, unsmoothed",
        scale=(10, 35),
        meaning="Cepstral peak prominence without smoothing. It reads higher than CPPS, and "
        "cannot be compared with the CPP of other programs.",
        evidence="Matches Praat's with smoothing turned off. It has no cut-off.",
        version=f"1, as {PRAAT_VERSION_LABEL}",
        function=_compute_cpp,
    ),
    _define_praat_measure(
        id="f0_mean",
        name="Mean pitch (F0)",
        unit="Hz",
        better=Better.NEITHER,
        scale=(40, 300),
        decimals=0,
        meaning="The average number of vibrations a second, where there is voice.",
        evidence="Praat's tracker, checked on synthetic voices from 45 to 1,500 Hz.",
        function=partial(_compute_f0_statistic, np.mean),
        primary_for=ALL_VOICES,
        spoiled_by=frozenset(),
    ),
    _define_praat_measure(
        id="f0_sd",
        name="Pitch variation",
        unit="Hz",
        better=Better.NEITHER,
        scale=(0, 60),
        decimals=1,
        meaning="The standard deviation of the pitch: melody in speech, unsteadiness in a vowel.",
        evidence="Praat's tracker, checked on synthetic voices of known melody.",
        function=partial(_compute_f0_statistic, np.std),
        spoiled_by=frozenset({"narrow_band"}),
    ),
    _define_praat_measure(
        id="voiced_fraction",
        name="Voiced share",
        unit="",
        better=Better.HIGHER,
        scale=(0, 1),
        decimals=2,
        meaning="The part of a vowel, or of speech less its pauses, that has a pitch. Many "
        "consonants have none, so speech never reaches 1.",
        evidence="Praat's tracker, checked on synthetic voices with known gaps.",
        function=_compute_voiced_fraction,
        spoiled_by=_SIGNAL_LOSS_ARTIFACTS | {"noise", "narrow_band"},
    ),
    _define_vowel_measure(
        id="voice_breaks",
        name="Voice breaks",
        unit="",
        better=Better.LOWER,
        scale=(0, 10),
        decimals=0,
        meaning="How many times the voice stops and starts again. In speech, every pause and "
        "voiceless consonant counts too.",
        evidence="Praat's tracker, checked on synthetic voices with known gaps.",
        function=_count_voice_breaks,
        spoiled_by=_SIGNAL_LOSS_ARTIFACTS | {"noise", "clicks"},
    ),
    _define_vowel_measure(
        id="hnr",
        name="Harmonics-to-noise ratio",
        unit="dB",
        better=Better.HIGHER,
        scale=(0, 35),
        decimals=1,
        meaning="How much stronger the regular part of the voice is than its noise.",
        evidence="Praat's cross-correlation method, checked on synthetic voices of known noise.",
        function=_compute_hnr,
        is_noise_sensitive=True,
        primary_for=ALL_VOICES,
    ),
    _define_vowel_measure(
        id="jitter_local",
        name="Jitter",
        unit="%",
        better=Better.LOWER,
        scale=(0, 5),
        decimals=2,
        meaning="How much the length of each vibration differs from the next. It understates "
        "a very irregular voice.",
        evidence="Praat's local jitter, checked on synthetic voices of known jitter.",
        function=lambda excerpt: _compute_perturbation(excerpt)[0],
        spoiled_by=_ALL_ARTIFACTS - {"narrow_band"},
    ),
    _define_vowel_measure(
        id="shimmer_local",
        name="Shimmer",
        unit="%",
        better=Better.LOWER,
        scale=(0, 20),
        decimals=2,
        meaning="How much the strength of each vibration differs from the next. It understates "
        "a very irregular voice.",
        evidence="Praat's local shimmer, averaged over nine starting cycles, and checked on "
        "synthetic voices of known shimmer.",
        version=f"4, {PRAAT_VERSION_LABEL}",
        function=lambda excerpt: _compute_perturbation(excerpt)[1],
        is_noise_sensitive=True,
    ),
    _define_vowel_measure(
        id="gne",
        name="Vibration against air (GNE)",
        unit="",
        better=Better.HIGHER,
        scale=(0, 1),
        decimals=2,
        meaning="Glottal-to-noise excitation: whether the sound comes from pulses of vibration "
        "(near 1) or from turbulent air. It falls with breathiness.",
        evidence="Praat's GNE between the fades, checked on synthetic voices of known noise.",
        version=f"3, {PRAAT_VERSION_LABEL}",
        function=_compute_gne,
        min_bandwidth=5000,
        is_slow=True,
    ),
    _define_acoustic(
        id="lh_ratio",
        name="Low-to-high energy ratio",
        unit="dB",
        better=Better.HIGHER,
        scale=(10, 50),
        decimals=1,
        meaning="The energy below 4 kHz against that from 4 to 8 kHz. Breath noise lowers it, "
        "and it depends on the microphone.",
        evidence="Checked on tones of known level. It has no cut-off here.",
        version="1",
        function=_compute_lh_ratio,
        spoiled_by=frozenset({"noise", "clipping", "clicks", "gated"}),
        is_noise_sensitive=True,
        min_bandwidth=8000,
    ),
)
