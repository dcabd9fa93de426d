import io

import numpy as np
from pypdf import PdfReader

from teqa_gui.learning.evaluation import Scores, evaluate
from teqa_gui.reports.evaluation import evaluation_report

RATINGS = np.linspace(1, 9, 30).tolist()


def render_pages(evaluation, notes=()):
    return PdfReader(io.BytesIO(evaluation_report("Łukasz <panel>", evaluation, notes))).pages


def extract_text(page):
    return " ".join(page.extract_text().split())


def test_metrics_warning_and_names_are_printed_verbatim():
    decreasing = Scores("R&D <b>", [np.nan, *(-np.array(RATINGS[1:]))])
    evaluation = evaluate(
        "mos <1-9>", RATINGS, [Scores("flat", [2] * 30), decreasing], trained_on=4
    )
    (page,) = render_pages(evaluation, ["Line 7, <a>.wav: The file is empty."])
    for expected in (
        "Łukasz <panel>",
        "against mos <1-9>",
        "trained on 4 of these files",
        "R&D <b> (supplied) 29 −1.00",
        "flat (supplied). Every file has the same score.",
        "Line 7, <a>.wav: The file is empty.",
    ):
        assert expected in extract_text(page)
    fill_operators = [
        operator for _, operator in page.get_contents().operations if operator in (b"f", b"f*")
    ]
    assert len(fill_operators) == 29


def test_every_measure_has_a_row_and_a_plot_across_pages():
    noise = np.random.default_rng(0).standard_normal((40, 30))
    scores = [Scores(f"score{n:02}" + " long" * n, RATINGS + row) for n, row in enumerate(noise)]
    text = " ".join(map(extract_text, render_pages(evaluate("mos", RATINGS, scores))))
    assert all(text.count(f"score{n:02}") == 2 for n in range(40))
