from collections import Counter

from teqa_gui.domain.entities import Goal, Visit
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.services import demo


def test_demo_has_a_goal_and_repeated_baseline_takes(monkeypatch):
    monkeypatch.setattr(
        demo, "map_in_processes", lambda _, parameters: parameters
    )  # skip synthesis
    patient = demo.create_demo_patient()
    takes = list(demo.synthesize_demo_takes(Visit(patient.id)))
    baseline_date = min(demo_take.visit.date for demo_take in takes)
    parameters = {
        demo_take.recording for demo_take in takes if demo_take.visit.date == baseline_date
    }
    assert list(Counter(task for task, *_ in parameters).values()) == [2, 2]
    [goal] = (
        record for record in demo.create_demo_goals_and_events(patient) if isinstance(record, Goal)
    )
    task, measure = goal.trend_key.split("/")
    assert task in catalogue()[measure].tasks
