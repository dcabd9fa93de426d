"""The networks of Ali (2019, chapter 5), and a similar one trained on simulated voices."""

from functools import partial

from teqa_gui.measures.features.bundled_models import (
    define_bundled_measure,
    format_thesis_evidence,
    score_with_bundled_model,
)
from teqa_gui.measures.measure import Better, Group
from teqa_gui.measures.model_metrics import load_metrics
from teqa_gui.measures.values import ALARYNGEAL, Voice

_define_network = partial(define_bundled_measure, group=Group.NETWORKS)
_define_quality_network = partial(
    _define_network, unit="", better=Better.HIGHER, scale=(0, 1), decimals=2
)

# Correlations from the thesis's tables 5.2 to 5.5.
_MNRU_R = (0.72, 0.75, 0.79, 0.73)
_SSN_R = (0.55, 0.55, 0.68, 0.43)


def _format_pvqd_evidence(model_name: str) -> str:
    """Format the model's correlation with the ratings of the speakers not used for tuning."""
    metrics = load_metrics(model_name)["pvqd"]["test"]
    formatted = f"{metrics['pearson']:.2f}".replace("-", "−")
    return (
        "It learned from no listener's rating. Its correlation with clinicians' severity ratings "
        f"of {metrics['speaker_count']} laryngeal speakers (PVQD) was {formatted}."
    )


MEASURES = (
    _define_network(
        id="dnn_simulated",
        name="Severity by simulation",
        unit="/100",
        better=Better.LOWER,
        scale=(0, 100),
        decimals=0,
        meaning="Severity estimated by a neural network that learned from healthy speech made "
        "rough, breathy or tracheoesophageal by computer.",
        evidence=(
            f"{_format_pvqd_evidence('dnn_simulated')} "
            f"{format_thesis_evidence('the nearest network', _MNRU_R)}"
        ),
        version="5",
        function=partial(score_with_bundled_model, "dnn_simulated", max_score=100),
        primary_for=ALARYNGEAL - {Voice.ELECTROLARYNX},
    ),
    _define_quality_network(
        id="dnn_smnru",
        name="Freedom from voice noise",
        meaning="Quality estimated by a neural network that learned from healthy speech with a "
        "noise that rises and falls with the voice (DNN-SMNRU). Most real voices score high.",
        evidence=(
            f"{_format_pvqd_evidence('dnn_smnru')} "
            f"{format_thesis_evidence('the implementation', _MNRU_R)}"
        ),
        version="4",
        function=partial(score_with_bundled_model, "dnn_smnru", max_score=1),
    ),
    _define_quality_network(
        id="dnn_ssn",
        name="Freedom from steady noise",
        meaning="Quality estimated by a neural network that learned from healthy speech in a "
        "steady background noise (DNN-SSN). It follows the room more than the voice.",
        evidence=(
            f"{_format_pvqd_evidence('dnn_ssn')} "
            f"{format_thesis_evidence('the implementation', _SSN_R)}"
        ),
        version="3",
        function=partial(score_with_bundled_model, "dnn_ssn", max_score=1),
    ),
)
