"""Recording quality checks: clipping, noise, bandwidth, dropouts, clicks and processing."""

import math
from collections.abc import Callable

from teqa_gui.audio.recording import RecordingFlag
from teqa_gui.dsp import spectral_artifacts, suppression_features, waveform_artifacts
from teqa_gui.dsp.spectral_artifacts import PowerSpectrogram
from teqa_gui.dsp.voiced_floor import is_floor_voiced
from teqa_gui.measures import noise_suppression
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.mains_hum import get_hum_lines
from teqa_gui.measures.measure import Measure, Withheld
from teqa_gui.measures.speech_intervals import ACTIVITY_RATE
from teqa_gui.measures.task_registry import Material
from teqa_gui.measures.values import CONNECTED_SPEECH, Finding, SegmentKind

# Each pair is (warning threshold, threshold at which the recording is bad).
_CLIPPED_FRACTION_THRESHOLDS = (0.002, 0.01)
SNR_THRESHOLDS_DB = (32, 15)  # at 32 dB, noise shifts CPPS by about its within-speaker variability
_BANDWIDTH_THRESHOLDS_HZ = (9000, 5000)
_CLICK_RATE_THRESHOLDS = (0.3, 1.0)

# Relative to the voice level. Pink noise at 25 dB SNR gives a hiss ratio of 36 dB.
_FAINT_HISS_DB = 37
_STRONG_HISS_DB = 34
# In speech, a nonstationary floor at a higher SNR may be only breath and weak consonants.
_UNSTEADY_SNR_DB = 25
_STEADY_FLOOR_DB = 2
_EDGE_TOLERANCE_SECONDS = 0.1
_VOICED_FLOOR_MARGIN_DB = 6  # by which noise must lie below the softest voice

_MAX_DROPOUT_FRACTION = 0.005
_MAX_FADE_SECONDS = 0.7
_CRACKLE_KURTOSIS = 3.5
# An anti-aliasing filter attenuates the top few percent of any band.
_BAND_TOLERANCE = 0.93

_PROCESSING_REMEDY = "Turn off noise suppression and other sound enhancements"

_FINDINGS_BY_FLAG = {
    RecordingFlag.LOSSY: Finding(
        "lossy", "The file is compressed, which loses fine detail. Prefer WAV or FLAC."
    ),
    RecordingFlag.DEAD_CHANNEL: Finding(
        "dead_channel", "One channel is silent. The live one was used."
    ),
    RecordingFlag.OVERFLOW: Finding(
        "dropouts",
        "The computer lost some sound while recording. Close other programs and record again.",
        bad=True,
    ),
}


@shared
def check_recording_quality(excerpt: Excerpt) -> tuple[Finding, ...]:
    """Return the recording's quality findings, at most one per id, with the bad ones first."""
    findings = {}
    for check in _CHECKS:
        excerpt.raise_if_cancelled()
        if finding := check(excerpt):
            findings[finding.id] = finding
    findings |= {
        item.id: item for flag, item in _FINDINGS_BY_FLAG.items() if flag in excerpt.take.flags
    }
    return tuple(sorted(findings.values(), key=lambda finding: not finding.bad))


def raise_if_invalidated(measure: Measure, excerpt: Excerpt) -> None:
    """Raise Withheld if the recording's bandwidth, or a bad finding, invalidates `measure`."""
    if get_bandwidth(excerpt) < _BAND_TOLERANCE * measure.min_bandwidth:
        raise Withheld(
            f"Needs sound up to {measure.min_bandwidth / 1000:g} kHz, and this recording "
            f"stops at {get_bandwidth(excerpt) / 1000:.1f} kHz.",
            "insufficient_bandwidth",
        )
    for finding in check_recording_quality(excerpt):
        if finding.bad and finding.id in measure.spoiled_by:
            raise Withheld(finding.message, finding.id)


def get_finding(excerpt: Excerpt, id: str) -> Finding | None:
    """Return the quality finding with this `id`, or None."""
    return next((finding for finding in check_recording_quality(excerpt) if finding.id == id), None)


@shared
def get_bandwidth(excerpt: Excerpt) -> float:
    """Return the effective bandwidth of the voice in the recording, in Hz."""
    return spectral_artifacts.estimate_bandwidth(_get_spectra(excerpt))


@shared
def _get_take_spectra(excerpt: Excerpt) -> PowerSpectrogram:
    return PowerSpectrogram.from_signal(excerpt.take.samples, excerpt.rate)


@shared
def _get_spectra(excerpt: Excerpt) -> PowerSpectrogram:
    return _get_take_spectra(excerpt).slice_time(*excerpt.span)


@shared
def _compute_hiss_ratio(excerpt: Excerpt) -> float:
    return spectral_artifacts.estimate_hiss_snr(
        _get_spectra(excerpt), max_hz=get_bandwidth(excerpt)
    )


def _has_strong_hiss(excerpt: Excerpt) -> bool:
    return _compute_hiss_ratio(excerpt) <= _STRONG_HISS_DB


@shared
def _has_crackle(excerpt: Excerpt) -> bool:
    return _has_strong_hiss(excerpt) and (
        waveform_artifacts.measure_crackle(resample_excerpt(excerpt, ACTIVITY_RATE), ACTIVITY_RATE)
        > _CRACKLE_KURTOSIS
    )


def _build_finding(id: str, summary: str, remedy: str, *, bad: bool) -> Finding:
    return Finding(id, f"{summary} {remedy} {'and record again' if bad else 'next time'}.", bad)


def _is_held_vowel(excerpt: Excerpt) -> bool:
    spec = excerpt.request.task.spec
    return spec.is_reference_vowel or spec.material is Material.MAXIMUM_PHONATION


def _format_percent(fraction: float) -> str:
    return f"{fraction:.0%}" if fraction >= 0.01 else "Under 1%"


def _check_clipping(excerpt: Excerpt) -> Finding | None:
    fraction = waveform_artifacts.measure_clipped_fraction(
        excerpt.samples, is_speech=_get_spectra(excerpt).is_articulated
    )
    is_flagged, bad = (fraction > threshold for threshold in _CLIPPED_FRACTION_THRESHOLDS)
    summary = f"{_format_percent(fraction)} of the take is clipped."
    return (
        _build_finding("clipping", summary, "Lower the input level", bad=bad)
        if is_flagged
        else None
    )


def _has_continuous_tone(excerpt: Excerpt) -> bool:
    """Return whether a tone was excluded up to both ends, and so probably underlies the voice."""
    tones = [segment for segment in excerpt.segments if segment.kind is SegmentKind.TONE]
    return bool(tones) and (
        max(tones[0].start, excerpt.source.duration - tones[-1].end) < _EDGE_TOLERANCE_SECONDS
    )


def _estimate_snr(excerpt: Excerpt) -> tuple[float, bool]:
    """Return the SNR in dB, and whether the ends show a steady floor to be the voice's own buzz."""
    spectra, take_spectra = _get_spectra(excerpt), _get_take_spectra(excerpt)
    if _has_continuous_tone(excerpt):
        take_spectra = PowerSpectrogram.from_signal(excerpt.source.samples, excerpt.rate)
    snr_db = spectral_artifacts.estimate_snr(
        spectra, take_spectra, has_hiss=_has_strong_hiss(excerpt)
    )
    signal = resample_excerpt(excerpt, ACTIVITY_RATE)
    if snr_db < SNR_THRESHOLDS_DB[0] and is_floor_voiced(signal, ACTIVITY_RATE, spectra, snr_db):
        snr_db = spectral_artifacts.estimate_snr_from_short_edges(
            spectra, take_spectra, min_snr_db=snr_db + _VOICED_FLOOR_MARGIN_DB
        )
        return snr_db, math.isfinite(snr_db)
    return snr_db, False


def _check_noise(excerpt: Excerpt) -> Finding | None:
    """Return the finding for hum or for other noise: the bad one, or else the one for hum."""
    findings = filter(None, (_check_hum(excerpt), _check_background_noise(excerpt)))
    return max(findings, key=lambda finding: finding.bad, default=None)


def _check_hum(excerpt: Excerpt) -> Finding | None:
    fraction = sum(line.power for line in get_hum_lines(excerpt))
    if not fraction:
        return None
    snr_db = 10 * math.log10(max(1 / fraction - 1, 1))
    is_flagged, bad = (snr_db < threshold for threshold in SNR_THRESHOLDS_DB)
    summary = f"The voice is only {snr_db:.0f} dB above a mains hum."
    if snr_db < 1:
        summary = "A mains hum is as loud as the voice."
    remedy = "Move the microphone's lead away from power cables"
    return _build_finding("noise", summary, remedy, bad=bad) if is_flagged else None


def _check_background_noise(excerpt: Excerpt) -> Finding | None:
    if _has_crackle(excerpt):
        return None
    spectra, has_hiss = _get_spectra(excerpt), _has_strong_hiss(excerpt)
    snr_db, has_buzz = _estimate_snr(excerpt)
    is_flagged, bad = (snr_db < threshold for threshold in SNR_THRESHOLDS_DB)
    if spectra.is_articulated and spectra.floor_spread > _STEADY_FLOOR_DB:
        is_flagged = snr_db < _UNSTEADY_SNR_DB
    remedy = "Quieten the room or bring the microphone closer"
    if is_flagged:
        summary = (
            f"The voice is only {snr_db:.0f} dB above the background noise, "
            "which makes it measure as worse than it is."
        )
        if snr_db < 1:
            summary = "The background noise is as loud as the voice."
        return _build_finding("noise", summary, remedy, bad=bad)
    if _compute_hiss_ratio(excerpt) <= _FAINT_HISS_DB and not has_buzz:
        summary = "A steady noise seems to lie behind the voice."
        bad = has_hiss and spectral_artifacts.is_broadband_noise(spectra)
        return _build_finding("noise", summary, remedy, bad=bad)
    return None


def _check_bandwidth(excerpt: Excerpt) -> Finding | None:
    is_flagged, bad = (get_bandwidth(excerpt) < threshold for threshold in _BANDWIDTH_THRESHOLDS_HZ)
    summary = (
        f"The sound stops at {get_bandwidth(excerpt) / 1000:.1f} kHz, as it does over a telephone, "
        "with a Bluetooth headset or at a low sample rate."
    )
    remedy = "Use a wired microphone at 44.1 kHz or more"
    return _build_finding("narrow_band", summary, remedy, bad=bad) if is_flagged else None


def _check_dropouts(excerpt: Excerpt) -> Finding | None:
    is_vowel = _is_held_vowel(excerpt)
    gaps = waveform_artifacts.detect_dropouts(excerpt.samples, excerpt.rate, is_vowel=is_vowel)
    fraction = float((gaps[:, 1] - gaps[:, 0]).sum()) / excerpt.duration
    # One gap invalidates a sustained vowel. In speech it may be only an edit.
    min_counts = (1, 1) if is_vowel else (2, 3)
    is_flagged, is_repeated = (len(gaps) >= min_count for min_count in min_counts)
    bad = is_repeated and fraction > _MAX_DROPOUT_FRACTION
    summary = f"The sound cuts out {f'{len(gaps)} times' if len(gaps) > 1 else 'once'}."
    remedy = "Use a wired microphone, close other programs"
    return _build_finding("dropouts", summary, remedy, bad=bad) if is_flagged else None


def _check_clicks(excerpt: Excerpt) -> Finding | None:
    remedy = "Check the microphone's connection"
    if _has_crackle(excerpt):
        return _build_finding("clicks", "The recording crackles.", remedy, bad=True)
    count = len(
        waveform_artifacts.detect_clicks(resample_excerpt(excerpt, ACTIVITY_RATE), ACTIVITY_RATE)
    )
    is_flagged, bad = (
        count >= max(2, threshold * excerpt.duration) for threshold in _CLICK_RATE_THRESHOLDS
    )
    summary = f"The recording has {count} loud clicks."
    return _build_finding("clicks", summary, remedy, bad=bad) if is_flagged else None


def _check_gating(excerpt: Excerpt) -> Finding | None:
    request = excerpt.request
    remedy = _PROCESSING_REMEDY
    if _is_held_vowel(excerpt):
        # Silence trimming may have removed the faded part, so look beyond the span's end.
        spectra = _get_take_spectra(excerpt).slice_time(
            excerpt.span[0], request.end or excerpt.take.duration
        )
        may_decay = request.task.spec.material is Material.MAXIMUM_PHONATION
        if seconds := spectral_artifacts.measure_fade_duration(spectra, may_decay=may_decay):
            summary = "The vowel fades as if the computer had turned it down."
            return _build_finding("gated", summary, remedy, bad=seconds >= _MAX_FADE_SECONDS)
    elif spectral_artifacts.has_gated_pauses(_get_spectra(excerpt)):
        return _build_finding("gated", "Soft sounds seem to have been cut out.", remedy, bad=False)
    return None


def _check_channels(excerpt: Excerpt) -> Finding | None:
    if RecordingFlag.CHANNELS_DIFFER not in excerpt.take.flags:
        return None
    return Finding(
        "channels_differ",
        f"The file's channels hold different sounds, and channel {excerpt.take.channel} was "
        "measured. Listen to check that it is the patient's microphone.",
    )


def _check_noise_suppression(excerpt: Excerpt) -> Finding | None:
    is_applicable = (
        excerpt.request.task in CONNECTED_SPEECH
        and excerpt.duration >= noise_suppression.MIN_SECONDS
        and get_bandwidth(excerpt) >= suppression_features.MAX_HZ
        and _get_spectra(excerpt).is_articulated
    )
    if is_applicable and noise_suppression.load_suppression_detector().is_suppressed(
        resample_excerpt(excerpt, suppression_features.RATE)
    ):
        summary = "Noise suppression seems to have been on, which can make a voice measure better."
        return _build_finding("noise_suppression", summary, _PROCESSING_REMEDY, bad=False)
    return None


_CHECKS: tuple[Callable[[Excerpt], Finding | None], ...] = (
    _check_clipping,
    _check_noise,
    _check_bandwidth,
    _check_dropouts,
    _check_clicks,
    _check_gating,
    _check_channels,
    _check_noise_suppression,
)
