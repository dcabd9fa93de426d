"""Ali's matching-pursuit estimators: a voice is scored against its own reconstruction."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.hasqi import compute_hasqi
from teqa_gui.dsp.pesq import compute_pesq
from teqa_gui.dsp.syllable_nuclei import compute_vowel_gate
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.features.pursuit_decomposition import (
    MIN_SCORED_SECONDS,
    RATE,
    compute_capture_curve,
    decompose_phrases,
    get_pursuit_settings,
)
from teqa_gui.measures.measure import Better, Group, Measure, Withheld
from teqa_gui.measures.quality_checks import get_finding
from teqa_gui.measures.values import ALARYNGEAL, CONNECTED_SPEECH, Result

Samples = NDArray[np.float32]

# The thesis's 1,000 atoms for a sentence of about 4.5 s.
_ECR_ATOMS_PER_SECOND = 225


def _score_against_reconstruction(
    score: Callable[[Samples, Samples], float], excerpt: Excerpt
) -> Result:
    """Return the duration-weighted mean of `score(reconstruction, original)` over the phrases."""
    scores, weights = [], []
    for phrase in decompose_phrases(excerpt):
        excerpt.raise_if_cancelled()
        reference, original, seconds = phrase.reconstruction, phrase.samples, phrase.speech_seconds
        if get_pursuit_settings(excerpt).vowels_only:
            gate = compute_vowel_gate(original, RATE)
            reference, original = (reference * gate)[gate > 0], (original * gate)[gate > 0]
            seconds = len(original) / RATE
        if seconds >= MIN_SCORED_SECONDS:
            scores.append(score(reference, original))
            weights.append(seconds)
    if not scores:
        raise Withheld("No vowel is long enough.", "insufficient_speech")
    return Result(float(np.average(scores, weights=weights)), caveat=_get_noise_caveat(excerpt))


def _get_noise_caveat(excerpt: Excerpt) -> str | None:
    """At the thesis's atom rate, steady noise is reconstructed too and masks the residual."""
    if not get_finding(excerpt, "noise"):
        return None
    direction = "lowered" if get_pursuit_settings(excerpt).whiten else "raised"
    return f"Background noise may have {direction} this score."


def _compute_ecr(excerpt: Excerpt) -> float:
    return float(np.interp(_ECR_ATOMS_PER_SECOND, *compute_capture_curve(excerpt)))


def _compute_rrf(excerpt: Excerpt) -> float:
    """Eq. 3.13: the least-squares k in ln(residual fraction) = -k n, for n in 1,000 atoms/s."""
    phrases = decompose_phrases(excerpt)
    fit_mask = phrases[0].atoms_per_second >= _ECR_ATOMS_PER_SECOND
    kiloatom_rates = phrases[0].atoms_per_second[fit_mask] / 1000
    decays = [-np.log(phrase.residual_fraction[fit_mask]) @ kiloatom_rates for phrase in phrases]
    weights = [phrase.speech_seconds for phrase in phrases]
    return float(np.average(decays, weights=weights) / (kiloatom_rates @ kiloatom_rates))


def _format_evidence(
    thesis: tuple[float, float, float, float], laryngeal: float, alaryngeal: float
) -> str:
    """Format correlations from thesis tables 3.1 to 3.4 and `benchmarks.pursuit_pvqd`."""
    severity_1, quality_2, severity_3, quality_4 = (f"{r:.2f}".replace("-", "−") for r in thesis)
    tuned, plain = (f"{r:.2f}".replace("-", "−") for r in (laryngeal, alaryngeal))
    return (
        "On four sets of tracheoesophageal speakers, the implementation in Ali's thesis (2019), "
        f"not this one, had correlations of {severity_1} and {severity_3} with rated severity "
        f"(24 and 20 speakers) and of {quality_2} and {quality_4} with rated quality (19 and 35). "
        "This one has not been tested on such speakers. On 110 laryngeal PVQD speakers who played "
        f"no part in choosing its settings, its correlation with severity is {tuned}, or {plain} "
        "with the settings used for alaryngeal voices."
    )


_define_pursuit_measure = partial(
    Measure,
    group=Group.PURSUIT,
    better=Better.HIGHER,
    decimals=2,
    version="3",
    tasks=CONNECTED_SPEECH,
    spoiled_by=frozenset({"noise", "clipping", "dropouts", "clicks", "gated"}),
    min_bandwidth=7000,
    is_slow=True,
)
_SCALE_NOTE = "Alaryngeal and other voices are scored differently, so compare like with like."

MEASURES = (
    _define_pursuit_measure(
        id="mpa_hasqi",
        name="Likeness to a simple copy",
        unit="",
        scale=(0.5, 1),
        decimals=3,
        meaning="How alike the voice and a simplified copy of it sound to a model of the ear "
        f"(MPA-HASQI). A clear voice is easy to copy, and a noisy one is not. {_SCALE_NOTE} "
        "For an alaryngeal voice the copy is so close that the score changes little with "
        "severity, and room noise can raise it, so do not judge progress by it alone.",
        evidence=_format_evidence((-0.71, 0.36, -0.51, 0.83), -0.72, -0.62),
        function=partial(_score_against_reconstruction, partial(compute_hasqi, rate=RATE)),
        primary_for=ALARYNGEAL,
    ),
    _define_pursuit_measure(
        id="mpa_pesq",
        name="Quality beside a simple copy",
        unit="",
        scale=(1, 4.6),
        meaning="How little noise is heard in the voice beside a simplified copy of it, on the "
        f"scale from 1 to 5 that listeners use for telephone quality (MPA-PESQ). {_SCALE_NOTE}",
        evidence=_format_evidence((-0.77, 0.21, -0.47, 0.86), -0.77, -0.56),
        function=partial(_score_against_reconstruction, compute_pesq),
    ),
    _define_pursuit_measure(
        id="ecr",
        name="Tonal share",
        unit="",
        scale=(0, 1),
        decimals=3,
        meaning="The share of the voice's energy that a small number of short pure tones can "
        f"capture (energy capture ratio). An orderly voice needs few of them. {_SCALE_NOTE}",
        evidence=_format_evidence((-0.42, 0.57, -0.47, 0.46), -0.58, -0.49),
        function=_compute_ecr,
    ),
    _define_pursuit_measure(
        id="rrf",
        name="Orderliness of the sound",
        unit="",
        scale=(0, 4),
        meaning="How quickly what is left of the voice shrinks as more short pure tones are "
        f"taken out of it (RRF). Noise shrinks slowly. {_SCALE_NOTE}",
        evidence=_format_evidence((0.60, 0.49, -0.42, 0.65), -0.58, -0.53),
        function=_compute_rrf,
    ),
)
