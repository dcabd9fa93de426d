"""PDF report of a listening study. Speakers and samples are identified only by number."""

from collections.abc import Mapping, Sequence

from reportlab.platypus import Flowable, Spacer

from teqa_gui.domain.forms import FormField
from teqa_gui.domain.study_entities import CONDITION_LABELS
from teqa_gui.domain.study_results import StudyResults
from teqa_gui.domain.study_scales import get_rating_scales
from teqa_gui.formatting import format_count, join_with_separator
from teqa_gui.learning.agreement import CONFIDENCE_LEVEL, IntervalEstimate
from teqa_gui.learning.anova import AnovaResult
from teqa_gui.learning.panel_statistics import MeanOpinionScore, PanelStatistics
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import FixedHeightFlowable, draw_dot, draw_line
from teqa_gui.reports.chart_spec import LinearScale
from teqa_gui.reports.document import PageHeader, build_heading, render_pdf
from teqa_gui.reports.evaluation import build_evaluation_section
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.paragraphs import build_paragraphs, collapse_whitespace
from teqa_gui.reports.ruled_table import build_ruled_table

_MAX_CELL_LENGTH = 80
type _TableCell = str | Flowable


def render_study_report(results: StudyResults, *, paper: PaperSize = PaperSize.A4) -> bytes:
    """Render the reliability, mean opinion scores, ANOVA and measure agreement as a PDF."""
    study, responses, stats = results.study, results.responses, results.panel_statistics
    field, width = get_rating_scales()[study.scale].field, paper.text_width
    counts = join_with_separator(
        format_count(len(responses.listeners), "listener"),
        format_count(len(stats.by_speaker), "speaker"),
        format_count(len(responses.stimuli), "recording"),
    )
    scale_description = (
        f"{field.label}, from {field.scale[0]} to {field.scale[1]}; {field.better.description}."
    )
    story = [Spacer(0, 4), *build_paragraphs(f"{scale_description} {study.task.label}.")]
    story += [line for note in results.notes for line in build_paragraphs(note, style.SMALL)]
    story += _build_reliability_section(results, width)
    conditions = {
        name: stats.by_condition[key]
        for key, name in CONDITION_LABELS.items()
        if key in stats.by_condition
    }
    sexes = {
        (name or "not noted").capitalize(): opinion for name, opinion in stats.by_gender.items()
    }
    speakers = {
        f"Speaker {number}": opinion for number, opinion in sorted(stats.by_speaker.items())
    }
    for title, opinions in (("condition", conditions), ("sex", sexes), ("speaker", speakers)):
        if len(opinions) > 1:
            story += _build_opinion_section(title, opinions, field, width)
    story += _build_anova_section(stats.anova, width)
    if study.includes_degradations:
        story += _build_variance_section(stats, width)
    if results.evaluation:
        story += build_evaluation_section(results.evaluation, width)
    samples = {
        study.format_stimulus_code(responses.stimuli[row]): opinion
        for row, opinion in stats.by_recording.items()
    }
    story += _build_opinion_section("sample", samples, field, width)
    return render_pdf([(PageHeader(study.name, counts, "Listening study"), story)], paper)


def _build_table(
    titles: Sequence[str],
    rows: Sequence[Sequence[_TableCell]],
    weights: Sequence[float],
    width: float,
) -> list[Flowable]:
    cells = [
        [
            build_paragraphs(collapse_whitespace(cell)[:_MAX_CELL_LENGTH])
            if isinstance(cell, str)
            else [cell]
            for cell in row
        ]
        for row in rows
    ]
    widths = [width * weight / sum(weights) for weight in weights]
    return [Spacer(0, 3), build_ruled_table(titles, cells, widths), Spacer(0, 3)]


def _format_number(value: float | None, decimals: int = 2) -> str:
    return "–" if value is None else f"{value:z.{decimals}f}".replace("-", "−")


def _format_estimate(estimate: IntervalEstimate, decimals: int = 2) -> tuple[str, str]:
    interval = " to ".join(_format_number(bound, decimals) for bound in estimate.interval or ())
    return _format_number(estimate.value, decimals), interval or "–"


def _build_reliability_section(results: StudyResults, width: float) -> list[Flowable]:
    stats = results.panel_statistics
    story = build_heading(
        "Reliability", "Intraclass correlations: 1 is perfect agreement, 0 is none."
    )
    estimates = {}
    if isinstance(between := stats.inter_rater, str):
        story += build_paragraphs(
            f"Agreement between listeners is not given. {between}", style.SMALL
        )
    else:
        estimates = {
            f"The panel's mean of {between.listener_count:.3g} ratings, ICC(2,k)": (
                between.panel_mean
            ),
            "One listener against another, ICC(2,1)": between.single_rater,
            "The same, allowing for stricter and kinder listeners, ICC(3,1)": between.consistency,
        }
    if stats.intra_rater:
        estimates["Listeners against their own hidden repeats, ICC(2,1)"] = stats.intra_rater
    if rows := [(name, *_format_estimate(estimate)) for name, estimate in estimates.items()]:
        story += _build_table(
            ("", "ICC", f"{CONFIDENCE_LEVEL:.0%} interval"), rows, (6, 1, 2), width
        )
    titles = "Listener", "Age, sex, language", "Answers", "r with others", "Repeats"
    listener_rows = [
        (
            *(
                listener.name,
                join_with_separator(listener.age, listener.gender, listener.language),
                str(listener.response_count),
            ),
            *(_format_number(consistency.inter_rater_correlation), str(consistency.repeat_count)),
            *(
                _format_number(consistency.mean_repeat_difference, 1),
                _format_number(consistency.intra_rater_correlation),
            ),
        )
        for listener, consistency in zip(results.responses.listeners, stats.listeners, strict=True)
    ]
    weights = 3, 5, 2, 2.3, 2, 2.5, 2
    return story + _build_table(
        (*titles, "Mean change", "r with self"), listener_rows, weights, width
    )


def _build_opinion_section(
    factor: str, opinions: Mapping[str, MeanOpinionScore], field: FormField, width: float
) -> list[Flowable]:
    low, high = field.scale
    rows = [
        (
            name,
            str(opinion.rating_count),
            *_format_estimate(opinion.mean, 1),
            _IntervalPlot(opinion.mean, field.scale),
        )
        for name, opinion in opinions.items()
    ]
    titles = "", "Ratings", "Mean", f"{CONFIDENCE_LEVEL:.0%} interval", f"From {low} to {high}"
    return build_heading(f"Mean opinion by {factor}") + _build_table(
        titles, rows, (3.2, 1.4, 1.2, 2.4, 8), width
    )


def _build_anova_section(anova: AnovaResult | str, width: float) -> list[Flowable]:
    title = "What moved the ratings"
    if isinstance(anova, str):
        return build_heading(title) + build_paragraphs(f"This was not tested. {anova}", style.SMALL)
    rows = [
        (
            " × ".join(effect.factors).replace("gender", "sex").capitalize(),
            f"F({effect.degrees_of_freedom[0]}, {effect.degrees_of_freedom[1]}) = "
            f"{effect.f_statistic:.2f}",
            "< 0.001" if effect.p_value < 0.001 else f"{effect.p_value:.3f}",
            _format_number(effect.partial_eta_squared),
        )
        for effect in anova.effects
    ]
    method = (
        "A mixed model with a term for each listener, since not everyone heard every speaker in "
        "every condition."
        if anova.is_mixed_model
        else "Repeated-measures ANOVA, with no correction for sphericity."
    )
    caution = (
        "The tests say whether other listeners would agree about these speakers. They say nothing "
        "of other speakers of the same sex. The effect of speaker includes that of sex."
    )
    table = _build_table(("Effect", "Test", "p", "Partial η²"), rows, (3, 3, 1.5, 1.5), width)
    return [
        *build_heading(title, method, min_body_height=60),
        *table,
        *build_paragraphs(caution, style.CAPTION),
    ]


def _build_variance_section(stats: PanelStatistics, width: float) -> list[Flowable]:
    def format_fractions(fractions: tuple[float, float] | None) -> list[str]:
        return [f"{fraction:z.0%}" for fraction in fractions] if fractions else ["–", "–"]

    rows: list[Sequence[_TableCell]] = [
        ("The panel", "", *format_fractions(stats.panel_variance_fractions), "", "")
    ]
    rows += [
        (
            name,
            _format_number(split.panel_correlation),
            *format_fractions(split.score_fractions),
            *format_fractions(split.residual_fractions),
        )
        for name, split in stats.variance_decompositions.items()
    ]
    titles = "", "r with panel", "Degradation", "Speaker", "Gap: degradation", "Gap: speaker"
    description = (
        "Each share is of the variance between recordings. The gap is the score less the panel's "
        "mean, both in standard deviations. A score that hears the degradation but not the voice "
        "leaves a gap that the speaker explains."
    )
    table = _build_table(titles, rows, (3, 2, 2, 2, 2.5, 2), width)
    title = build_heading("What the degradation and the speaker explain", min_body_height=60)
    return [*title, *table, *build_paragraphs(description, style.CAPTION)]


class _IntervalPlot(FixedHeightFlowable):
    def __init__(self, estimate: IntervalEstimate, scale: tuple[float, float]) -> None:
        super().__init__(10)
        self._estimate, self._scale = estimate, scale

    def draw(self) -> None:
        to_x, center_y = LinearScale(*self._scale, 4, self.width - 4), self.height / 2
        for tick in to_x.compute_ticks(10):
            draw_line(self.canv, to_x(tick), -2, to_x(tick), self.height + 2, line_width=0.3)
        if interval := self._estimate.interval:
            draw_line(
                self.canv,
                to_x(interval[0]),
                center_y,
                to_x(interval[1]),
                center_y,
                style.ACCENT_LIGHT,
                2.5,
            )
        draw_dot(self.canv, to_x(self._estimate.value), center_y)
