"""Rating scales available to listening studies."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from teqa_gui.domain.forms import FieldType, FormField, ScaleAnchor, load_forms
from teqa_gui.domain.study_entities import TRANSCRIPTION_SCALE
from teqa_gui.measures.measure import Better


@dataclass(frozen=True)
class RatingScale:
    """A study's rating scale, with the question shown to listeners."""

    title: str
    question: str
    field: FormField


@cache
def get_rating_scales() -> Mapping[str, RatingScale]:
    """Return the scales by the id stored in `Study.scale`."""
    severity = ScaleAnchor("Not at all severe", 0), ScaleAnchor("Extremely severe", 100)
    quality = ScaleAnchor("Very poor", 0), ScaleAnchor("Excellent", 100)
    pleasantness = ScaleAnchor("Very unpleasant", 1), ScaleAnchor("Very pleasant", 9)
    return {
        "severity": RatingScale(
            "Severity, on a line (Ali)",
            "How severely is this voice impaired?",
            FormField("severity", FieldType.VISUAL_ANALOG, "Severity", anchors=severity),
        ),
        "quality": RatingScale(
            "Quality, on a line (Ali)",
            "How good is the quality of this voice?",
            FormField(
                "quality", FieldType.VISUAL_ANALOG, "Quality", better=Better.HIGHER, anchors=quality
            ),
        ),
        "manikin": RatingScale(
            "Pleasantness, 1 to 9 (Androutsos)",
            "How pleasant do you find this voice?",
            FormField(
                "manikin", FieldType.GRADE, "Pleasantness", (1, 9), 0, Better.HIGHER, pleasantness
            ),
        ),
        **{
            f"cape_v_{field.id}": RatingScale(
                f"{field.label} (CAPE-V)", f"Rate the {field.label.lower()} of this voice.", field
            )
            for field in load_forms()["cape_vr"].fields
            if field.measure_id
        },
        TRANSCRIPTION_SCALE: RatingScale(
            "Transcription: percentage of words correct",
            "Type the words that you hear",
            FormField(
                TRANSCRIPTION_SCALE, FieldType.VISUAL_ANALOG, "Words correct", better=Better.HIGHER
            ),
        ),
    }
