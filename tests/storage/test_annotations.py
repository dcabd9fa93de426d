"""Annotations follow their take, whether or not it has an analysis."""

from copy import replace

import pytest

from teqa_gui.domain.entities import Patient, Take, TakeAnnotations
from teqa_gui.domain.segment_choices import SegmentChoices
from teqa_gui.jobs import JobContext
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.import_export.archive_export import export_archive
from teqa_gui.services.import_export.archive_import import import_archive
from tests.factories import add_visit, make_sawtooth

PATIENT = Patient("Bo")
CHOICES = SegmentChoices(((0.2, 0.3),), ((0.6, 0.7),), is_task_confirmed=True)


@pytest.fixture
def take(clinic):
    return clinic.add_take(Take(add_visit(clinic, PATIENT).id, Task.PASSAGE), make_sawtooth())


@pytest.fixture
def annotations(clinic, take):
    clinic.save_records(record := TakeAnnotations(take.id, (0.1, 0.9), (0.1, 0.5), 2, CHOICES))
    return record


def test_annotations_are_copied_moved_and_erased(clinic, disk_clinic, take, annotations):
    disk_clinic.copy_visit(clinic, take.visit_id, PATIENT)
    disk_clinic.save_records(other_patient := Patient("Cy"))
    visit = disk_clinic.move_record(take, other_patient)
    assert disk_clinic.load_visit_aggregate(visit.id).annotations == {take.id: annotations}
    disk_clinic.erase_record(other_patient)
    assert not disk_clinic.has_record(TakeAnnotations, take.id)


def test_only_task_change_clears_marks_signal_type_and_confirmation(clinic, take, annotations):
    clinic.save_records(replace(take, voice=Voice.TE))
    assert clinic.get_annotations(take.id) == annotations
    clinic.save_records(replace(take, task=Task.VOWEL))
    choices = replace(CHOICES, is_task_confirmed=False)
    expected = TakeAnnotations(take.id, annotations.selection, segment_choices=choices)
    assert clinic.get_annotations(take.id) == expected


def test_annotations_are_exported_and_can_conflict(clinic, disk_clinic, annotations, tmp_path):
    directory = export_archive(clinic, [PATIENT], tmp_path, JobContext()).directory
    assert not import_archive(disk_clinic, directory, JobContext()).unresolved_conflicts
    assert disk_clinic.get_annotations(annotations.id) == annotations
    disk_clinic.save_records(edited := replace(annotations, signal_type=3))
    conflicts = import_archive(disk_clinic, directory, JobContext()).unresolved_conflicts
    assert [conflict.stored_record for conflict in conflicts] == [edited]
    assert disk_clinic.get_annotations(annotations.id) == edited
    import_archive(disk_clinic, directory, JobContext(), overwrite=conflicts)
    assert disk_clinic.get_annotations(annotations.id) == annotations
