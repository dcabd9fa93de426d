from copy import replace

import pytest

from teqa_gui.domain.analysis_requests import (
    build_request,
    find_stale_measure_ids,
    select_vowel_take,
)
from teqa_gui.domain.entities import StoredAnalysis, Take, TakeAnnotations, Visit, VisitAggregate
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.values import Assessment, Request, Result, Task, Voice
from tests.factories import CLIPPING, make_patient_segments

VISIT = Visit("patient")
VOWEL_MEASURE_IDS = [*SCALES, "avqi", "abi"]
PASSAGE = Take(VISIT.id, Task.PASSAGE, Voice.TE)
FIRST_VOWEL, SECOND_VOWEL = (Take(VISIT.id, Task.VOWEL, Voice.TE) for _ in range(2))


def make_analysis(take, selection=None, **assessment_fields):
    measures = select_measures(Request(take.task))
    results = {measure.id: Result(1.0, version=measure.version) for measure in measures}
    assessment_fields.setdefault("segments", make_patient_segments(0, 9))
    assessment = Assessment((0, 9), results, **assessment_fields)
    return StoredAnalysis(take.id, take.task, take.voice, assessment, selection)


def make_visit(*takes, analysis=None, annotations=None):
    analyses = {analysis.id: analysis} if analysis else {}
    return VisitAggregate(
        VISIT, takes, analyses, (), {annotations.id: annotations} if annotations else {}
    )


def test_speech_uses_the_last_acceptable_vowel_of_the_same_voice():
    other_voice = replace(FIRST_VOWEL, voice=Voice.ELECTROLARYNX, id="other")
    takes = FIRST_VOWEL, SECOND_VOWEL, other_voice, PASSAGE
    assert select_vowel_take(PASSAGE, make_visit(*takes)) is SECOND_VOWEL
    clipped = make_analysis(SECOND_VOWEL, findings=(CLIPPING,))
    assert select_vowel_take(PASSAGE, make_visit(*takes, analysis=clipped)) is FIRST_VOWEL
    assert select_vowel_take(PASSAGE, make_visit(other_voice, PASSAGE)) is None
    assert select_vowel_take(FIRST_VOWEL, make_visit(*takes)) is None


@pytest.mark.parametrize(
    ("vowels", "expected"),
    [
        ([FIRST_VOWEL], []),
        ([FIRST_VOWEL, SECOND_VOWEL], VOWEL_MEASURE_IDS),
        ([], VOWEL_MEASURE_IDS),
    ],
)
def test_a_different_vowel_makes_only_the_estimates_and_indices_stale(vowels, expected):
    visit = make_visit(PASSAGE, *vowels, analysis=make_analysis(PASSAGE, vowel_id=FIRST_VOWEL.id))
    assert find_stale_measure_ids(PASSAGE, visit) == expected


def test_only_missing_and_outdated_results_are_stale():
    analysis = make_analysis(PASSAGE)
    del analysis.assessment.results["avqi"]
    analysis.assessment.results["cpps"] = Result(1.0, version="0")
    visit = make_visit(PASSAGE, analysis=analysis)
    assert find_stale_measure_ids(PASSAGE, visit) == ["cpps", "avqi"]


@pytest.mark.parametrize(
    ("annotation_fields", "analysis_fields"),
    [
        ({"selection": (1, 5)}, {"selection": (1, 5)}),
        ({"sentence_marks": (1, 5)}, {"sentence_marks": (1, 5), "marks_by_clinician": True}),
        ({"signal_type": 2}, {"signal_type": 2}),
    ],
)
def test_results_are_stale_unless_their_annotations_match(annotation_fields, analysis_fields):
    def count_stale(analysis, annotations):
        visit = make_visit(PASSAGE, analysis=analysis, annotations=annotations)
        return len(find_stale_measure_ids(PASSAGE, visit))

    annotations = TakeAnnotations(PASSAGE.id, **annotation_fields)
    plain, annotated = make_analysis(PASSAGE), make_analysis(PASSAGE, **analysis_fields)
    measure_count = len(plain.assessment.results)
    assert count_stale(annotated, annotations) == 0
    assert count_stale(plain, annotations) == count_stale(annotated, None) == measure_count


def test_request_takes_annotations_from_their_record_and_not_from_the_analysis():
    analysis = make_analysis(PASSAGE, (2, 3), sentence_marks=(2, 3), marks_by_clinician=True)
    visit = make_visit(PASSAGE, analysis=analysis)
    assert build_request(PASSAGE, visit) == Request(Task.PASSAGE, Voice.TE)
    visit = replace(visit, annotations={PASSAGE.id: TakeAnnotations(PASSAGE.id, (1, 8), (1, 5), 2)})
    expected = Request(Task.PASSAGE, Voice.TE, 1, 8, sentence_marks=(1, 5), signal_type=2)
    assert build_request(PASSAGE, visit) == expected
