from copy import replace

from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.domain.segment_choices import SegmentChoices
from teqa_gui.domain.segment_labels import LabelState, list_segment_labels
from teqa_gui.measures.values import Assessment, Finding, Segment, SegmentKind

intervals = st.lists(st.integers(0, 12), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)


@given(st.lists(st.tuples(intervals, st.sampled_from([True, False, None])), max_size=8))
def test_the_last_choice_for_each_instant_prevails(edits):
    choices, expected = SegmentChoices(), {}
    for interval, is_included in edits:
        if is_included is None:
            choices = choices.clear_interval(interval)
        else:
            choices = choices.set_included(interval, is_included)
        expected |= dict.fromkeys(range(*interval), is_included)
    actual = [
        (second, segment.included)
        for segment in choices.list_segments()
        for second in range(segment.start, segment.end)
    ]
    assert sorted(actual) == sorted(item for item in expected.items() if item[1] is not None)


def test_labels_follow_choices_that_are_newer_than_the_assessment():
    segments = (
        Segment(0, 2, SegmentKind.TONE, False),
        Segment(2, 3, SegmentKind.MANUAL, False),
        Segment(3, 5, SegmentKind.OTHER_SPEAKER, True),
        Segment(5, 9, SegmentKind.PATIENT, True),
    )
    choices = SegmentChoices(excluded_intervals=((8, 9),), included_intervals=((1, 2),))
    labels = list_segment_labels(Assessment((3, 9), {}, segments=segments), choices, 9)
    assert [(label.interval, label.text, label.is_excluded) for label in labels] == [
        ((0, 1), "Tone", True),
        ((1, 2), "Included by you", False),
        ((3, 5), "Other speaker?", False),
        ((8, 9), "Excluded by you", True),
    ]


def test_only_silence_separates_trials():
    kinds = "patient noise patient silence patient".split()  # noqa: SIM905
    segments = tuple(
        Segment(start, start + 1, SegmentKind(kind), kind == "patient")
        for start, kind in enumerate(kinds)
    )
    assessment = Assessment((0, 5), {}, (Finding("several_trials", ""),), segments=segments)

    def list_trial_intervals(assessment):
        labels = list_segment_labels(assessment, SegmentChoices(), 5)
        return [label.interval for label in labels if label.state is LabelState.TRIAL]

    assert list_trial_intervals(assessment) == [(0, 3), (4, 5)]
    assert list_trial_intervals(replace(assessment, findings=())) == []
