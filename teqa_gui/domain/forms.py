"""Rating form definitions, loaded from resources/forms/*.toml."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cache

import msgspec

from teqa_gui.assets import RESOURCES
from teqa_gui.domain.entities import FieldAnswer
from teqa_gui.measures.measure import Better


class FieldType(StrEnum):
    """The input type of a field. Any type may also have `options` and a `prompt`."""

    VISUAL_ANALOG = "line"
    """A visual analog scale that spans `scale`."""
    GRADE = "grade"
    """An ordinal grade: one button for each integer in `scale`."""
    NUMBER = "number"
    """A typed number within `scale`, such as a questionnaire total."""
    CHOICE = "choice"
    TEXT = "text"


class ScaleAnchor(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename={"score": "at"}):
    """A verbal label for the score `at`, shown under an analog scale or beside a grade."""

    label: str
    score: float


class FormField(
    msgspec.Struct,
    frozen=True,
    forbid_unknown_fields=True,
    rename={
        "allows_multiple": "multiple",
        "anchors": "regions",
        "field_type": "kind",
        "is_user_named": "free",
        "measure_id": "noise",
    },
):
    """One row of a form. Its answer has a `score`, `choices` from `options`, and free `text`."""

    id: str
    field_type: FieldType
    label: str
    scale: tuple[int, int] = (0, 100)
    decimals: int = 0
    better: Better = Better.LOWER
    anchors: tuple[ScaleAnchor, ...] = ()
    options: tuple[str, ...] = ()
    allows_multiple: bool = False
    """Whether several options may be selected at once."""
    prompt: str = ""
    """The prompt for free text. A field without one accepts none, unless its type is TEXT."""
    is_user_named: bool = False
    """Whether the clinician names this scale, in the answer's `text`."""
    hint: str = ""
    """A short description of what to listen for."""
    measure_id: str = ""
    """The corresponding PVQD scale, which identifies its repeatability limit and its estimate."""

    @property
    def is_scored(self) -> bool:
        """Whether the field takes a numeric score."""
        return self.field_type in (FieldType.VISUAL_ANALOG, FieldType.GRADE, FieldType.NUMBER)

    def get_display_name(self, answer: FieldAnswer) -> str:
        """Return the name entered in `answer` for a user-named field, otherwise `label`."""
        return (self.is_user_named and answer.text.strip()) or self.label


class Form(
    msgspec.Struct,
    frozen=True,
    forbid_unknown_fields=True,
    rename={"is_self_report": "self_report"},
):
    """A rating form or questionnaire."""

    id: str
    title: str
    instructions: str
    fields: tuple[FormField, ...]
    is_self_report: bool = False
    """Whether the patient answers it. A visit then has one copy, which is never hidden."""

    @property
    def direction_label(self) -> str:
        """E.g. "lower is better", or "" unless that applies to every scored field."""
        phrases = {field.better.description for field in self.fields if field.is_scored}
        return phrases.pop() if len(phrases) == 1 else ""


@cache
def load_forms() -> Mapping[str, Form]:
    """Return the bundled forms by id."""
    paths = sorted((RESOURCES / "forms").glob("*.toml"))
    bundled = [msgspec.toml.decode(path.read_bytes(), type=Form) for path in paths]
    return {form.id: form for form in bundled}
