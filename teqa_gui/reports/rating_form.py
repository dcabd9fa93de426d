"""Report section for a completed rating form."""

from reportlab.platypus import Flowable, Table

from teqa_gui.domain.entities import FieldAnswer, Rating
from teqa_gui.domain.forms import FieldType, Form, FormField
from teqa_gui.formatting import join_with_separator
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import (
    FixedHeightFlowable,
    draw_dot,
    draw_label,
    draw_line,
    measure_text_width,
)
from teqa_gui.reports.chart_spec import LinearScale
from teqa_gui.reports.document import build_grid, build_heading, compute_column_width
from teqa_gui.reports.paragraphs import build_paragraphs, collapse_whitespace

_NAME_WIDTH = 72
_MAX_NAME_LENGTH = 60


def build_rating_section(
    form: Form, rating: Rating, width: float, change_summary: str = ""
) -> list[Flowable]:
    """Return the scores of `rating` in columns, followed by its choices and free text."""
    columns = 2 if any(field.field_type is FieldType.VISUAL_ANALOG for field in form.fields) else 3
    score_cells, choice_lines, unrated_labels, text_lines = [], [], [], []
    for field in form.fields:
        answer = rating.answers.get(field.id, FieldAnswer())
        name = collapse_whitespace(field.get_display_name(answer))
        is_too_long = len(name) > _MAX_NAME_LENGTH
        if field.is_scored and (answer or not (field.is_user_named or form.is_self_report)):
            display_name = f"{name[:_MAX_NAME_LENGTH]}…" if is_too_long else name
            score_cells.append(
                _build_score_cell(display_name, field, answer, compute_column_width(width, columns))
            )
        choices = "" if field.is_scored else ", ".join(answer.choices)
        free_text = "" if field.is_user_named and not is_too_long else answer.text
        if free_text:
            answer_text = "; ".join(filter(None, (choices, free_text)))
            text_lines += build_paragraphs(answer_text, style.SMALL, label=f"{field.label}:")
        elif choices:
            choice_lines.append(f"{field.label}: {choices}")
        elif field.field_type is FieldType.CHOICE and not field.allows_multiple:
            unrated_labels.append(field.label)
    choice_lines += [f"Not rated: {', '.join(unrated_labels)}"] if unrated_labels else []
    verb = "Entered" if form.is_self_report else "Rated"
    rater = f"{verb} by {rating.rater}" if rating.rater else "Rater not stated"
    return [
        *build_heading(
            form.title,
            join_with_separator(rater, form.direction_label, change_summary),
            min_body_height=60,
        ),
        *([build_grid(score_cells, width, columns=columns)] if score_cells else []),
        *(
            build_paragraphs(join_with_separator(*choice_lines), style.SMALL)
            if choice_lines
            else []
        ),
        *text_lines,
    ]


def _build_score_cell(name: str, field: FormField, answer: FieldAnswer, width: float) -> Flowable:
    return Table(
        [[build_paragraphs(name, style.SMALL), _ScoreFlowable(field, answer)]],
        [_NAME_WIDTH, width - _NAME_WIDTH],
        style=style.build_table_style(TOPPADDING=1),
    )


class _ScoreFlowable(FixedHeightFlowable):
    def __init__(self, field: FormField, answer: FieldAnswer) -> None:
        super().__init__(16 if field.field_type is FieldType.VISUAL_ANALOG else 10)
        self._field, self._answer = field, answer

    def draw(self) -> None:
        canvas, field, score = self.canv, self._field, self._answer.score
        text_y = self.height - 7.5
        if field.field_type is FieldType.VISUAL_ANALOG:
            self._draw_analog_scale(LinearScale(*field.scale, 4, self.width - 50), text_y + 2.5)
        elif score is not None:
            anchor_labels = {anchor.score: anchor.label for anchor in field.anchors}
            draw_label(
                canvas,
                0,
                text_y,
                anchor_labels.get(score, field.better.description),
                max_width=self.width - 42,
            )
        if score is None:
            draw_label(canvas, self.width, text_y, "not rated", size=7.5, align=1)
        else:
            scale_suffix = f"/{field.scale[1]}"
            right = self.width - measure_text_width(scale_suffix) - 1
            draw_label(
                canvas,
                right,
                text_y,
                f"{score:g}",
                size=9,
                bold=True,
                color=style.TEXT_COLOR,
                align=1,
            )
            draw_label(canvas, self.width, text_y, scale_suffix, align=1)
        draw_label(
            canvas, self.width, 2, ", ".join(self._answer.choices), size=6, align=1, max_width=46
        )

    def _draw_analog_scale(self, to_x: LinearScale, y: float) -> None:
        canvas, score = self.canv, self._answer.score
        color = style.GRID_COLOR if score is None else style.MUTED_COLOR
        draw_line(canvas, to_x.start, y, to_x.end, y, color, 0.7)
        for end in (to_x.start, to_x.end):
            draw_line(canvas, end, y - 2.5, end, y + 2.5, color, 0.7)
        for anchor in self._field.anchors:
            align = {to_x.low: 0, to_x.high: 1}.get(anchor.score, 0.5)
            draw_label(canvas, to_x(anchor.score), 2, anchor.label, size=6, align=align)
        if score is not None:
            draw_dot(canvas, to_x(score), y)
