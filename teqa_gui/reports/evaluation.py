"""Report of agreement between scores and listener ratings: a table and scatter plots."""

from collections.abc import Sequence

import numpy as np
from reportlab.platypus import Flowable, Spacer

from teqa_gui.formatting import join_with_separator
from teqa_gui.learning.agreement import SigmoidMapping
from teqa_gui.learning.evaluation import STATISTIC_HEADINGS, Evaluation, ScoreAgreement, Scores
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import (
    FixedHeightFlowable,
    draw_label,
    draw_line,
    draw_polyline,
)
from teqa_gui.reports.chart_spec import LinearScale
from teqa_gui.reports.document import PageHeader, build_grid, build_heading, render_pdf
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.paragraphs import build_paragraphs, collapse_whitespace
from teqa_gui.reports.ruled_table import build_ruled_table

_MAX_NAME_LENGTH = 80
_PLOT_HEIGHT = 122
_LEFT, _BOTTOM, _INSET = 22, 12, 5


def evaluation_report(
    name: str, evaluation: Evaluation, notes: Sequence[str] = (), *, paper: PaperSize = PaperSize.A4
) -> bytes:
    """Render `evaluation` as a PDF.

    `name` identifies the source of the ratings, and `notes` describe the excluded rows.
    """
    header = PageHeader(name, evaluation.extent, "Agreement with listeners")
    story = build_evaluation_section(evaluation, paper.text_width)
    if notes:
        story += build_heading("Notes on the table")
        story += [line for note in notes for line in build_paragraphs(note, style.SMALL)]
    return render_pdf([(header, story)], paper)


def build_evaluation_section(evaluation: Evaluation, width: float) -> list[Flowable]:
    """Return the agreement table and the scatter plots, laid out at `width` points."""
    rating_name = _truncate_name(evaluation.rating)
    story = build_heading(
        f"Each measure against {rating_name}", "The closest to the ratings comes first."
    )
    if evaluation.warning:
        story += [Spacer(0, 3), *build_paragraphs(evaluation.warning, style.WARNING)]
    story += [Spacer(0, 3), _build_agreement_table(evaluation, width), Spacer(0, 4)]
    story += [*build_paragraphs(evaluation.explanation(), style.CAPTION), Spacer(0, 2)]
    for remark, comparisons in evaluation.remarks().items():
        story += build_paragraphs(
            remark,
            style.CAPTION,
            label=", ".join(comparison.label for comparison in comparisons) + ".",
        )
    plots = [
        [
            *_build_caption(evaluation, comparison),
            _ScatterPlot(comparison.scores, evaluation.ratings, agreement.mapping),
        ]
        for comparison in evaluation.comparisons
        if (agreement := comparison.agreement)
    ]
    if plots:
        description = (
            f"A dot for each file: the score across, {rating_name} up. The line is the sigmoid."
        )
        story += build_heading("Scatter plots", description, min_body_height=_PLOT_HEIGHT + 50)
        story.append(build_grid(plots, width, columns=3))
    return story


def _truncate_name(name: str) -> str:
    return collapse_whitespace(name)[:_MAX_NAME_LENGTH]


def _use_minus_sign(number: str) -> str:
    return number.replace("-", "−")


def _build_agreement_table(evaluation: Evaluation, width: float) -> Flowable:
    rows = []
    for comparison in evaluation.comparisons:
        metric_cells = [
            [
                *build_paragraphs(_use_minus_sign(value), style.STRONG),
                *build_paragraphs(_use_minus_sign(interval), style.CAPTION),
            ]
            if value
            else []
            for value, interval in evaluation.printed(comparison)
        ]
        rows.append(
            [
                build_paragraphs(_truncate_name(comparison.scores.label)),
                build_paragraphs(str(comparison.scored)),
                *metric_cells,
            ]
        )
    widths = [width * fraction for fraction in (0.27, 0.07, 0.14, 0.14, 0.12, 0.13, 0.13)]
    return build_ruled_table(("Measure", "Files", *STATISTIC_HEADINGS), rows, widths)


def _build_caption(evaluation: Evaluation, comparison: ScoreAgreement) -> list[Flowable]:
    measure = comparison.scores.measure
    (pearson, _), _, _, (rmse, _), _ = evaluation.printed(comparison)
    details = join_with_separator(
        measure.unit if measure else "", f"r {_use_minus_sign(pearson)}", f"RMSE {rmse}"
    )
    return [
        Spacer(0, 8),
        *build_paragraphs(_truncate_name(comparison.scores.label), style.STRONG),
        *build_paragraphs(details, style.CAPTION),
    ]


class _ScatterPlot(FixedHeightFlowable):
    def __init__(self, scores: Scores, ratings: Sequence[float], mapping: SigmoidMapping) -> None:
        super().__init__(_PLOT_HEIGHT)
        pairs = np.column_stack([scores.values, ratings])
        self._pairs = pairs[np.isfinite(pairs[:, 0])]
        self._rating_range = min(ratings), max(ratings)
        self._mapping = mapping

    def draw(self) -> None:
        canvas, scores = self.canv, self._pairs[:, 0]
        to_x = LinearScale(scores.min(), scores.max(), _LEFT + _INSET, self.width - _INSET)
        to_y = LinearScale(*self._rating_range, _BOTTOM + _INSET, self.height - _INSET)
        for tick in to_y.compute_ticks(6):
            draw_line(canvas, _LEFT, to_y(tick), self.width, to_y(tick), line_width=0.3)
            draw_label(
                canvas,
                _LEFT - 3,
                to_y(tick) - 2,
                _use_minus_sign(f"{tick:g}"),
                align=1,
                max_width=_LEFT - 3,
            )
        draw_line(canvas, _LEFT, _BOTTOM, self.width, _BOTTOM, style.MUTED_COLOR)
        for tick in to_x.compute_ticks(6):
            draw_line(canvas, to_x(tick), _BOTTOM, to_x(tick), _BOTTOM - 2.5, style.MUTED_COLOR)
            draw_label(
                canvas,
                to_x(tick),
                _BOTTOM - 10,
                _use_minus_sign(f"{tick:g}"),
                align=0.5,
                max_width=22,
            )
        canvas.setFillColor(style.ACCENT, alpha=0.55)
        for score, rating in self._pairs.tolist():
            canvas.circle(to_x(score), to_y(rating), 1.5, stroke=0, fill=1)
        curve_scores = np.linspace(to_x.low, to_x.high, 80)
        curve_ratings = self._mapping(curve_scores)
        curve_y = [
            to_y(value) if to_y.low <= value <= to_y.high else np.nan for value in curve_ratings
        ]
        draw_polyline(
            canvas, zip(map(to_x, curve_scores), curve_y, strict=True), style.HIGHLIGHT, 1.2
        )
