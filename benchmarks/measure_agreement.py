"""Ali's comparison table, reproduced on PVQD severity: `python -m benchmarks.measure_agreement`.

It uses the half of the speakers that was held out from tuning. Estimators fitted to PVQD are
evaluated by their recipes, which score each speaker with a model not trained on that speaker.
"""

from models.corpora import get_mean_ratings, load_test_speakers
from teqa_gui.errors import TeqaError
from teqa_gui.learning.evaluation import STATISTIC_HEADINGS, Scores, evaluate
from teqa_gui.measures.batch import analyze_files
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Request, Voice

UNFITTED = (
    *("voice_breaks", "hnr", "cpp", "cpps", "cpps_speech"),
    *("ecr", "rrf", "mpa_pesq", "mpa_hasqi", "dnn_smnru", "dnn_ssn", "dnn_simulated"),
)


def main() -> None:
    """Print each measure's agreement with rated severity as a Markdown table."""
    speakers = load_test_speakers()
    request = Request(voice=Voice.LARYNGEAL, only=UNFITTED)
    results = analyze_files([speaker.speech for speaker in speakers], request)
    assessments = [None if isinstance(result, TeqaError) else result for result in results]
    scores = [Scores.from_assessments(catalogue()[name], assessments) for name in UNFITTED]
    evaluation = evaluate(
        "severity", get_mean_ratings(speakers), scores, [speaker.id for speaker in speakers]
    )
    print("| Measure | Scored |", " | ".join(STATISTIC_HEADINGS[:4]), "|")
    for comparison in evaluation.comparisons:
        cells = f"`{comparison.scores.measure.id}`", str(comparison.scored)
        (r, interval), *others = evaluation.printed(comparison)[:4]
        figures = f"{r} ({interval})", *(value for value, _ in others)
        print("|", " | ".join((*cells, *figures)), "|")


if __name__ == "__main__":
    main()
