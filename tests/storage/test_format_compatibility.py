"""Files written by TEQA 0.1.0 must be read without loss."""

import json
import shutil
from copy import replace
from pathlib import Path

import numpy as np
import pytest

from teqa_gui.domain.entities import TakeAnnotations, get_record_type_label
from teqa_gui.jobs import JobContext
from teqa_gui.measures.custom_models.model import read_model
from teqa_gui.measures.custom_models.training_config import TrainingMethod
from teqa_gui.services.custom_models import (
    list_installed_models,
    register_models,
    unregister_models,
)
from teqa_gui.services.import_export.archive_export import export_archive
from teqa_gui.services.import_export.archive_import import import_archive
from teqa_gui.storage.clinic_directory import open_clinic, recover_clinic, restore_clinic
from teqa_gui.storage.recovery_journal import RecoveryJournal
from teqa_gui.storage.snapshots import find_snapshots
from tests.storage.stored_contents import (
    RECORD_TYPES,
    dump_clinic,
    dump_preferences,
    dump_records,
    load_table,
)

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"
ALL_FIELDS_DIRECTORY = FIXTURE_DIRECTORY / "all_fields"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_bytes())
EXPECTED_ALL_FIELDS = json.loads((ALL_FIELDS_DIRECTORY / "expected.json").read_bytes())
PASSPHRASES = {"First Clinician": "first passphrase", "Second Clinician": "second passphrase"}


def select_expected_keys(actual, expected):
    """Return `actual` without the keys that later versions added. A missing key raises."""
    if isinstance(expected, dict):
        return {key: select_expected_keys(actual[key], value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [select_expected_keys(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def assert_contains(actual, expected):
    assert select_expected_keys(actual, expected) == expected


@pytest.fixture
def all_fields_clinic(tmp_path):
    directory = shutil.copytree(ALL_FIELDS_DIRECTORY / "clinic", tmp_path / "clinic")
    with open_clinic(directory, PASSPHRASES["First Clinician"]) as clinic:
        register_models(clinic)
        yield clinic
    unregister_models()


@pytest.mark.parametrize(("name", "passphrase"), PASSPHRASES.items())
def test_clinic_opens_with_all_records_and_crash_journals(tmp_path, name, passphrase):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "clinic", tmp_path / "clinic")
    with open_clinic(directory, passphrase) as clinic:
        assert clinic.clinician_name == name
        assert_contains(dump_clinic(clinic), EXPECTED["contents"])
        recovered = RecoveryJournal().recover_visits(clinic)
        assert [item.store.load_recording(item.take_id).duration for item in recovered] == [0.5, 1]
        assert recovered[1].visit.notes == "Unsaved"


def test_backup_is_restored_with_the_recovery_key(tmp_path):
    [snapshot] = find_snapshots(FIXTURE_DIRECTORY / "backup")
    directory, recovery_key = tmp_path / "clinic", EXPECTED["recovery_key"]
    assert restore_clinic(directory, snapshot, recovery_key) == 0
    with recover_clinic(directory, recovery_key, "a new passphrase", "Second Clinician") as clinic:
        assert_contains(dump_clinic(clinic), EXPECTED["contents"])


def test_every_stored_field_is_read(all_fields_clinic):
    assert_contains(dump_clinic(all_fields_clinic), EXPECTED_ALL_FIELDS["contents"])


def test_letterhead_lock_timeout_and_custom_model_are_read(all_fields_clinic):
    assert_contains(dump_preferences(all_fields_clinic), EXPECTED_ALL_FIELDS["preferences"])
    [installed] = list_installed_models(all_fields_clinic)
    assert installed.model.id == EXPECTED_ALL_FIELDS["model"]["id"]


def test_every_journal_field_is_read(all_fields_clinic):
    [recovered] = RecoveryJournal().recover_visits(all_fields_clinic)
    assert_contains(dump_records(recovered.store), EXPECTED_ALL_FIELDS["journal"])


@pytest.mark.parametrize("source", ["clinic", "journal", "export", "backup"])
def test_annotations_are_extracted_from_analyses(all_fields_clinic, clinic, tmp_path, source):
    if source == "clinic":
        clinic = all_fields_clinic
    elif source == "journal":
        clinic = RecoveryJournal().recover_visits(all_fields_clinic)[0].store
    elif source == "export":
        import_archive(clinic, ALL_FIELDS_DIRECTORY / "export", JobContext())
    else:
        [snapshot] = find_snapshots(all_fields_clinic.directory / "before update")
        restore_clinic(tmp_path / "restored", snapshot, PASSPHRASES["First Clinician"])
        clinic = open_clinic(tmp_path / "restored", PASSPHRASES["First Clinician"])
    analyses = EXPECTED_ALL_FIELDS["journal" if source == "journal" else "contents"]["analyses"]
    with clinic:
        for take_id in (analysis["take_id"] for analysis in analyses):
            expected = TakeAnnotations(take_id, (0.01, 0.04), (0.01, 0.02, 0.04), 2)
            assert clinic.get_annotations(take_id) == expected


def test_format_1_clinic_can_be_replaced_before_its_first_unlock(tmp_path):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "clinic", tmp_path / "clinic")
    [snapshot] = find_snapshots(FIXTURE_DIRECTORY / "backup")
    assert restore_clinic(directory, snapshot, PASSPHRASES["First Clinician"]) == 0
    with open_clinic(directory, PASSPHRASES["First Clinician"]) as clinic:
        assert_contains(dump_clinic(clinic)["takes"], EXPECTED["contents"]["takes"])


def test_audit_labels_of_record_types_are_unchanged(all_fields_clinic):
    labels = {
        table: get_record_type_label(load_table(all_fields_clinic, table)[0])
        for table in RECORD_TYPES
    }
    assert labels == EXPECTED_ALL_FIELDS["audit_labels"]


def test_export_is_imported_with_every_field(clinic):
    assert import_archive(clinic, ALL_FIELDS_DIRECTORY / "export", JobContext()).warnings == []
    contents = EXPECTED_ALL_FIELDS["contents"]
    exported_tables = RECORD_TYPES.keys() - {"preferences", "studies", "listeners"}
    expected = {table: contents[table] for table in exported_tables}
    expected["sounds"] = {take["id"]: contents["sounds"][take["id"]] for take in contents["takes"]}
    assert_contains(dump_records(clinic), expected)
    expected_letterhead = EXPECTED_ALL_FIELDS["preferences"]["letterhead"]
    assert_contains(dump_preferences(clinic)["letterhead"], expected_letterhead)


def test_new_export_has_the_released_file_names_and_csv_headings(all_fields_clinic, tmp_path):
    export = export_archive(
        all_fields_clinic, all_fields_clinic.list_patients(), tmp_path, JobContext()
    )
    released_directory = ALL_FIELDS_DIRECTORY / "export"
    for released_path in released_directory.rglob("*.*"):
        path = export.directory / released_path.relative_to(released_directory)
        assert path.is_file()
        if path.suffix == ".csv":
            expected, actual = (
                table.read_text("utf-8-sig").splitlines()[0].split(",")
                for table in (released_path, path)
            )
            assert [heading for heading in actual if heading in expected] == expected


def test_model_file_keeps_its_id_bytes_and_predictions():
    path, expected = ALL_FIELDS_DIRECTORY / "hoarseness.teqa-model", EXPECTED_ALL_FIELDS["model"]
    model = read_model(path)
    assert (model.id, model.to_bytes()) == (expected["id"], path.read_bytes())
    values = np.array(expected["features"])
    for layer, expected_output in zip(model.layers, expected["layer_outputs"], strict=True):
        values = layer(values)
        np.testing.assert_allclose(values, expected_output)


def test_stored_training_method_names_are_unchanged():
    assert {method.value for method in TrainingMethod} >= {
        *("refit", "recalibrate", "svr-all", "svr-hos", "svr-vtp", "forest"),
        *("knn-pca", "knn-stepwise", "svm-pca", "svm-stepwise"),
    }


def test_newer_export_is_compared_with_takes_that_lack_newer_fields(
    all_fields_clinic, clinic, tmp_path
):
    import_archive(clinic, ALL_FIELDS_DIRECTORY / "export", JobContext())
    clinic.save_records(replace(load_table(clinic, "takes")[0], occlusion="Valve"))
    export = export_archive(clinic, clinic.list_patients(), tmp_path, JobContext())
    [difference] = import_archive(
        all_fields_clinic, export.directory, JobContext()
    ).unresolved_conflicts
    assert difference.stored_record.occlusion == "Finger"
