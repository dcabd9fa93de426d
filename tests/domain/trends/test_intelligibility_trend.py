import pytest

from teqa_gui.domain.entities import Patient, StoredAnalysis, Take
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.domain.trends.trend import ChangeClass
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Assessment, Result, Task, Voice, Word, WordStatus
from tests.factories import add_visit, make_patient_segments, make_sawtooth


@pytest.mark.parametrize("measure_id", ["intelligibility", "word_recognition"])
@pytest.mark.parametrize(
    ("word_count", "later_value", "is_worse"), [(98, 70, True), (98, 84, False), (17, 70, False)]
)
def test_verdict_allows_for_the_number_of_scored_words(
    clinic, measure_id, word_count, later_value, is_worse
):
    patient, version = Patient("Bo"), catalogue()[measure_id].version
    words = (Word("word", WordStatus.READ, is_recognized=True),) * word_count
    words += (Word("word", WordStatus.NOT_REACHED),) * (98 - word_count)
    for day, value in enumerate((90, later_value), 1):
        take = Take(add_visit(clinic, patient, day).id, Task.PASSAGE, Voice.LARYNGEAL)
        clinic.add_take(take, make_sawtooth())
        results = {measure_id: Result(value, version=version)}
        segments = make_patient_segments(0, 30)
        assessment = Assessment((0, 30), results, segments=segments, words=words)
        clinic.save_records(StoredAnalysis(take.id, take.task, take.voice, assessment))
    (trend,) = build_trends(clinic.load_patient_history(patient.id))
    comparison = trend.compare_to_baseline(trend.series[0], trend.series[0].points[-1])
    assert (comparison.change_class is ChangeClass.WORSE) == is_worse
