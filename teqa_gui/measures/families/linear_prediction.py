"""Ali's (2019, chapter 4) estimates of severity from linear prediction."""

from functools import partial

from teqa_gui.measures.features.bundled_models import (
    define_bundled_measure,
    format_thesis_evidence,
    score_with_bundled_model,
)
from teqa_gui.measures.measure import Better, Group
from teqa_gui.measures.model_metrics import load_metrics

_define_severity = partial(
    define_bundled_measure,
    group=Group.PREDICTION,
    unit="/100",
    better=Better.LOWER,
    scale=(0, 100),
    decimals=0,
)


def _format_evidence(name: str, thesis_r: tuple[float, float, float, float]) -> str:
    """Format correlations from the model's metrics and the Gaussian rows of thesis table 4.5."""
    metrics = load_metrics(name)["cross_validation"]
    by_speaker, by_site = metrics["by_speaker"], metrics["by_site"]
    return (
        f"Fitted to clinicians' severity ratings of {by_speaker['speaker_count']} laryngeal "
        f"speakers (PVQD). Its correlation with them was {by_speaker['pearson']:.2f} on speakers "
        f"it had not heard, and {by_site['pearson']:.2f} at clinics it had not heard. "
        f"{format_thesis_evidence('the implementation fitted to the fourth set', thesis_r)}"
    )


MEASURES = (
    _define_severity(
        id="lp_hos",
        name="Severity from the voice source",
        meaning="Severity estimated from how sharp and regular the voice's pulses are (LP-HOS).",
        evidence=_format_evidence("lp_hos", (0.46, 0.47, 0.37, 0.73)),
        version="4",
        function=partial(score_with_bundled_model, "lp_hos", max_score=100),
    ),
    _define_severity(
        id="lp_vtp",
        name="Severity from the vocal tract",
        meaning="Severity estimated from a tube model of the vocal tract (LP-VTP). It depends on "
        "the microphone, so compare only takes made with the same one.",
        evidence=_format_evidence("lp_vtp", (0.56, 0.60, 0.50, 0.91)),
        version="4",
        function=partial(score_with_bundled_model, "lp_vtp", max_score=100),
    ),
)
