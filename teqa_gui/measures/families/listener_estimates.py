"""Predicted clinician ratings on the six CAPE-V scales."""

from functools import partial

from teqa_gui.measures.avqi_abi_input import get_vowel_excerpt
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.listener.estimates import estimate_ratings
from teqa_gui.measures.listener.vowel_estimates import estimate_ratings_with_vowel
from teqa_gui.measures.measure import Better, Group, Measure, Withheld
from teqa_gui.measures.model_metrics import load_metrics
from teqa_gui.measures.quality_checks import raise_if_invalidated
from teqa_gui.measures.values import ALL_VOICES, CONNECTED_SPEECH, Result, Voice

_UNUSABLE_VOWEL_CAVEAT = "From speech alone, because the vowel is too short or poorly recorded."


def _estimate_rating(scale: str, excerpt: Excerpt) -> Result:
    """Return the estimate with the request's vowel if it is usable, or else from speech alone."""
    speech_result = estimate_ratings(excerpt)[scale]
    if excerpt.request.vowel is None:
        return speech_result
    try:
        vowel = get_vowel_excerpt(excerpt)
        # `request.overrule` concerns the speech, so it does not admit a bad vowel.
        raise_if_invalidated(MEASURES[0], vowel)
        return estimate_ratings_with_vowel(excerpt, vowel)[scale]
    except Withheld:
        return speech_result.with_caveat(_UNUSABLE_VOWEL_CAVEAT)


def _define_estimate(id: str, *, name: str, quality: str, is_primary: bool = False) -> Measure:
    metrics = load_metrics("listener")
    speaker_count = metrics["summary"]["severity"]["speaker_count"]
    speech, combined = (metrics["sites"][f"{id}/{kind}"] for kind in ("speech", "speech+vowel"))
    return Measure(
        id=id,
        name=name,
        group=Group.LISTENER,
        unit="/100",
        better=Better.LOWER,
        scale=(0, 100),
        decimals=0,
        meaning=(
            f"How a panel of voice clinicians would probably rate {quality}, on the CAPE-V line "
            "from 0 (normal) to 100 (most severe). About four times in five, their mean is in "
            "the range. It also uses the visit's held vowel, if there is a good one."
        ),
        evidence=(
            f"Against clinicians' ratings of {speaker_count} laryngeal speakers (PVQD), each "
            f"scored without learning from their clinic, the RMSE was {combined['rmse']:.1f} "
            f"(r = {combined['pearson']:.2f}) with the vowel and {speech['rmse']:.1f} "
            f"(r = {speech['pearson']:.2f}) from speech alone. On independent speakers, severity "
            "has scored worse than in cross-validation. "
            "Not validated on tracheoesophageal or oesophageal speech."
        ),
        version="8",
        function=partial(_estimate_rating, id),
        tasks=CONNECTED_SPEECH,
        primary_for=ALL_VOICES - {Voice.ELECTROLARYNX} if is_primary else frozenset(),
        spoiled_by=frozenset({"clipping", "noise", "dropouts", "clicks"}),
        min_bandwidth=3000,
        uses_vowel=True,
    )


MEASURES = (
    _define_estimate(
        "severity", name="Overall severity", quality="the voice as a whole", is_primary=True
    ),
    _define_estimate("roughness", name="Roughness", quality="the irregularity of the voice"),
    _define_estimate("breathiness", name="Breathiness", quality="the air heard in the voice"),
    _define_estimate("strain", name="Strain", quality="the effort heard in the voice"),
    _define_estimate(
        "pitch",
        name="Abnormality of pitch",
        quality="how far the pitch is too high or too low for the speaker",
    ),
    _define_estimate(
        "loudness",
        name="Abnormality of loudness",
        quality="how far the voice is too soft or too loud",
    ),
)
