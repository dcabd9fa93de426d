"""The clinical indices: AVQI, ABI and the signal type of an alaryngeal voice."""

import math
from collections.abc import Callable
from functools import partial

from teqa_gui.dsp import cepstrum
from teqa_gui.dsp.avqi_abi_terms import measure_spectral_noise
from teqa_gui.measures import passage_alignment
from teqa_gui.measures.avqi_abi_input import build_avqi_abi_input, get_vowel_excerpt
from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.measure import Better, Group, Measure, Withheld
from teqa_gui.measures.praat import avqi_abi_jobs
from teqa_gui.measures.praat.client import PRAAT_VERSION_LABEL, run_in_praat_worker
from teqa_gui.measures.quality_checks import raise_if_invalidated
from teqa_gui.measures.signal_type import suggest_signal_type
from teqa_gui.measures.values import ALARYNGEAL, CONNECTED_SPEECH, Result, Voice, select_tasks

_SIGNAL_TYPE_LABELS = ("I", "II", "III", "IV")


@shared
def _compute_cpps(excerpt: Excerpt) -> float:
    index_input = build_avqi_abi_input(excerpt)
    return cepstrum.compute_cpps(index_input.samples, index_input.rate)


def _compute_avqi(excerpt: Excerpt) -> Result:
    terms = _compute_praat_terms(excerpt, _AVQI, avqi_abi_jobs.compute_avqi_terms)
    value = 2.8902 * (
        4.152
        - 0.177 * _compute_cpps(excerpt)
        - 0.006 * terms["hnr"]
        - 0.037 * terms["shimmer"]
        + 0.941 * terms["shimmer_db"]
        + 0.01 * terms["slope"]
        + 0.093 * terms["tilt"]
    )
    return _build_index_result(excerpt, value, _AVQI)


def _compute_abi(excerpt: Excerpt) -> Result:
    terms = _compute_praat_terms(excerpt, _ABI, avqi_abi_jobs.compute_abi_terms)
    index_input = build_avqi_abi_input(excerpt)
    noise = measure_spectral_noise(index_input.samples, index_input.rate)
    value = 2.9257400394 * (
        5.0447740915
        - 0.172 * _compute_cpps(excerpt)
        - 0.193 * terms["jitter"]
        - 1.283 * terms["gne"]
        - 0.396 * noise.hfno
        + 0.01 * noise.hnr_d
        + 0.017 * noise.h1_h2
        + 1.473 * terms["shimmer_db"]
        - 0.088 * terms["shimmer"]
        - 68.295 * terms["period_sd"]
    )
    return _build_index_result(excerpt, float(value), _ABI)


def _compute_praat_terms(
    excerpt: Excerpt, measure: Measure, job: Callable[..., dict[str, float]]
) -> dict[str, float]:
    """Return the terms computed by the Praat `job`, after checking the vowel's quality too."""
    vowel = get_vowel_excerpt(excerpt)
    try:
        if not excerpt.request.overrule:
            raise_if_invalidated(measure, vowel)
    except Withheld as reason:
        raise Withheld(f"The vowel cannot be used. {reason}", "unusable_vowel") from None
    index_input = build_avqi_abi_input(excerpt)
    terms = run_in_praat_worker(excerpt, job, index_input.samples, index_input.rate)
    if not all(map(math.isfinite, terms.values())):
        raise Withheld(
            "Too few cycles of the voice are regular enough to measure.", "irregular_cycles"
        )
    return terms


def _build_index_result(excerpt: Excerpt, value: float, measure: Measure) -> Result:
    index_input, voice = build_avqi_abi_input(excerpt), excerpt.request.voice
    caveats = index_input.caveats
    if voice in ALARYNGEAL:
        caveats += ("It was made for laryngeal voices, and reads high without a larynx.",)
    cutoff_applies = voice is Voice.LARYNGEAL and index_input.is_standard
    cutoff = excerpt.request.task.spec.get_cutoff(measure.id) if cutoff_applies else None
    return Result(value, cutoff=cutoff, caveat=" ".join(caveats) or None)


def _get_signal_type(excerpt: Excerpt) -> Result:
    if excerpt.request.voice is Voice.LARYNGEAL:
        raise Withheld("It is for voices without a larynx.", "unsupported_voice")
    confirmed_type = excerpt.request.signal_type
    if confirmed_type is None:
        caveat = "The signal type is a suggestion: confirm it on the spectrogram."
        return Result(suggest_signal_type(excerpt), caveat=caveat)
    if confirmed_type not in range(1, len(_SIGNAL_TYPE_LABELS) + 1):
        raise Withheld("A signal type is I, II, III or IV.", "invalid_signal_type")
    return Result(confirmed_type, caveat="The signal type was confirmed by the clinician.")


_define_index = partial(
    Measure,
    group=Group.INDICES,
    unit="",
    better=Better.LOWER,
    spoiled_by=frozenset({"noise", "clipping", "dropouts", "clicks", "gated"}),
)
_define_speech_and_vowel_index = partial(
    _define_index,
    scale=(0, 10),
    decimals=2,
    version=f"1, {passage_alignment.VERSION}, {PRAAT_VERSION_LABEL}",
    tasks=CONNECTED_SPEECH,
    is_noise_sensitive=True,
    min_bandwidth=10_000,
    uses_vowel=True,
)

_AVQI = _define_speech_and_vowel_index(
    id="avqi",
    name="Hoarseness index (AVQI)",
    meaning="The Acoustic Voice Quality Index, version 03.01: overall hoarseness, from the "
    "passage's first sentence, or other speech, together with a held /a/.",
    evidence="Matches a plain Praat computation. The cut-off is for laryngeal voices in US "
    "English, and is shown only for the passage's first sentence with 3 s of vowel.",
    function=_compute_avqi,
)
_ABI = _define_speech_and_vowel_index(
    id="abi",
    name="Breathiness index (ABI)",
    meaning="The Acoustic Breathiness Index, from the same speech and held /a/ as AVQI.",
    evidence="Follows clinicians' ratings of breathiness in laryngeal voices. It was not "
    "compared with its authors' own script, so read its English cut-off with care.",
    function=_compute_abi,
)

MEASURES = (
    _AVQI,
    _ABI,
    _define_index(
        id="te_signal_type",
        name="TE signal type",
        scale=(1, len(_SIGNAL_TYPE_LABELS)),
        decimals=0,
        category_labels=_SIGNAL_TYPE_LABELS,
        meaning="I: stable for 2 s, with harmonics to 1,000 Hz. II: stable, with at least the "
        "fundamental. III: unstable, or harmonic only in part. IV: hardly any harmonics.",
        evidence="Van As's types, suggested from the bounds in NKI's TEVA. Checked on synthetic "
        "voices only, so the clinician confirms it.",
        version=f"2, {PRAAT_VERSION_LABEL}",
        function=_get_signal_type,
        tasks=select_tasks(lambda spec: spec.is_reference_vowel),
        min_bandwidth=5000,
    ),
)
