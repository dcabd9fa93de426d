import json
import os
import subprocess
import sys
import tempfile
import unicodedata
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import Patient, Take
from teqa_gui.domain.study_entities import Study
from teqa_gui.errors import DataCorruptionError, InvalidCredentialsError, TeqaError
from teqa_gui.storage import key_slots, schema
from teqa_gui.storage.clinic_directory import (
    clinic_exists,
    create_clinic,
    open_clinic,
    read_clinic_keys,
    recover_clinic,
)
from tests.factories import (
    PASSPHRASE,
    add_take,
    add_visit,
    list_audio_files,
    make_sawtooth,
    raise_disk_full,
    read_directory_tree,
    simulate_unreachable,
)

FILE_GROUPS = [["keys.json", "keys copy.json"], ["records.db"]]


def make_noise(length):
    return Recording(np.random.default_rng(0).standard_normal(length), 16_000)


def build_python_command(script, *arguments):
    return [sys.executable, "-c", script, *map(str, arguments)]


def test_records_and_audio_survive_reopening(disk_clinic, clinic_directory):
    patient = Patient("Łukasz", "H-1")
    take = add_take(disk_clinic, add_visit(disk_clinic, patient, notes="better"), {"m1": 4.0})
    history = disk_clinic.load_patient_history(patient.id)
    disk_clinic.close()
    with open_clinic(clinic_directory, unicodedata.normalize("NFD", PASSPHRASE)) as reopened:
        assert reopened.clinician_name == "Dr Quillfeather"
        assert reopened.list_patients() == [patient]
        assert reopened.load_patient_history(patient.id) == history
        assert np.array_equal(reopened.load_recording(take.id).samples, make_sawtooth().samples)


def test_no_plaintext_on_disk_during_transaction(disk_clinic, clinic_directory):
    patient = Patient("Zebedee Plantagenet")
    add_take(disk_clinic, add_visit(disk_clinic, patient, notes="marmalade"), {})
    with disk_clinic._database.begin_transaction() as connection:
        connection.execute("UPDATE patients SET name = 'x'")
        files = read_directory_tree(clinic_directory)
    assert len(files["records.db-journal"]) > 4096
    all_bytes = b"".join(files.values()).lower()
    for plaintext in (
        b"zebedee",
        b"marmalade",
        b"quillfeather",
        b"libflac",
        b"sqlite",
        b"patients",
    ):
        assert plaintext not in all_bytes


def test_wrong_passphrase_changes_no_file(disk_clinic, clinic_directory):
    disk_clinic.close()
    before = read_directory_tree(clinic_directory)
    for passphrase in ("", PASSPHRASE.upper()):
        with pytest.raises(InvalidCredentialsError, match="passphrase"):
            open_clinic(clinic_directory, passphrase)
    assert read_directory_tree(clinic_directory) == before


def test_recovery_key_is_normalized_and_resets_passphrase(clinic_directory):
    clinic, key = create_clinic(clinic_directory, "Ana", PASSPHRASE)
    with clinic:
        clinic.save_records(Patient("Bo"))
    with pytest.raises(InvalidCredentialsError, match="recovery key"):
        recover_clinic(clinic_directory, key_slots.generate_recovery_key(), "another passphrase")
    for entered in (key.lower().replace("-", " "), f" {key.replace('-', '–')}\n", key):
        recover_clinic(clinic_directory, entered.replace("O", "0"), "another passphrase").close()
    with pytest.raises(InvalidCredentialsError):
        open_clinic(clinic_directory, PASSPHRASE)
    with open_clinic(clinic_directory, "another passphrase") as clinic:
        assert (clinic.clinician_name, clinic.list_patients()[0].name) == ("Ana", "Bo")


def test_default_kdf_parameters_are_strong(tmp_path):
    create_clinic(tmp_path, "Ana", PASSPHRASE)[0].close()
    keys = read_clinic_keys(tmp_path)
    assert keys.memory_kib >= 64 * 1024 and keys.iteration_count >= 3


@pytest.mark.parametrize(
    ("name", "passphrase", "message"), [(" ", PASSPHRASE, "name"), ("Ana", "short", "at least 8")]
)
def test_creation_requires_name_and_passphrase(clinic_directory, name, passphrase, message):
    with pytest.raises(TeqaError, match=message):
        create_clinic(clinic_directory, name, passphrase)
    assert not clinic_exists(clinic_directory)


def test_creation_never_overwrites_a_clinic(disk_clinic, clinic_directory):
    disk_clinic.close()
    (clinic_directory / "keys.json").unlink()
    before = read_directory_tree(clinic_directory)
    with pytest.raises(TeqaError, match="already a clinic"):
        create_clinic(clinic_directory, "Bo", PASSPHRASE)
    assert read_directory_tree(clinic_directory) == before


def test_failed_creation_leaves_no_files(clinic_directory, monkeypatch):
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(TeqaError, match="disk is full"):
        create_clinic(clinic_directory, "Ana", PASSPHRASE)
    assert not list(clinic_directory.parent.iterdir())


def test_second_instance_is_rejected(disk_clinic, clinic_directory):
    with pytest.raises(TeqaError, match="already open"):
        open_clinic(clinic_directory, PASSPHRASE)
    script = """import sys, pathlib, teqa_gui.storage.clinic_directory as f
f.open_clinic(pathlib.Path(sys.argv[1]), sys.argv[2])"""
    process = subprocess.run(
        build_python_command(script, clinic_directory, PASSPHRASE), capture_output=True, text=True
    )
    assert "already open" in process.stderr.splitlines()[-1]
    disk_clinic.save_records(Patient("Still works"))


def test_opening_imports_no_estimator(disk_clinic, clinic_directory):
    disk_clinic.close()
    script = """import sys, pathlib, teqa_gui.storage.clinic_directory as f
import teqa_gui.domain.trends.builder
f.open_clinic(pathlib.Path(sys.argv[1]), sys.argv[2]).list_patients()
print(*sys.modules)"""
    modules = subprocess.check_output(
        build_python_command(script, clinic_directory, PASSPHRASE), text=True
    ).split()
    assert "teqa_gui.storage.repository" in modules
    assert not [name for name in modules if ".families." in name or name in ("numba", "scipy")]


def test_migration_runs_once_and_older_version_rejects_the_file(
    disk_clinic, clinic_directory, monkeypatch
):
    disk_clinic.save_records(Patient("Bo"))
    disk_clinic.close()
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "CREATE TABLE later (id TEXT)"))
        for _ in range(2):
            with open_clinic(clinic_directory, PASSPHRASE) as clinic:
                assert len(clinic.list_patients()) == 1
    before = read_directory_tree(clinic_directory)
    with pytest.raises(TeqaError, match="newer version"):
        open_clinic(clinic_directory, PASSPHRASE)
    assert read_directory_tree(clinic_directory) == before


def fail_after_dropping_table(connection):
    connection.execute("DROP TABLE patients")
    connection.execute("NONSENSE")


@pytest.mark.parametrize("migration", ["DROP TABLE patients; NONSENSE", fail_after_dropping_table])
def test_failed_migration_is_rolled_back(disk_clinic, clinic_directory, monkeypatch, migration):
    disk_clinic.save_records(Patient("Bo"))
    disk_clinic.close()
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, migration))
        with pytest.raises(Exception, match="NONSENSE"):
            open_clinic(clinic_directory, PASSPHRASE)
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert len(clinic.list_patients("bo")) == 1


def test_newer_key_file_is_rejected(disk_clinic, clinic_directory):
    disk_clinic.close()
    (clinic_directory / "keys.json").write_text(json.dumps({"format": 2, "slots": "unheard of"}))
    with pytest.raises(TeqaError, match="newer version"):
        open_clinic(clinic_directory, PASSPHRASE)


@pytest.mark.parametrize("names", FILE_GROUPS)
@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"not a clinic" * 1000),
        lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    ],
    ids=["missing", "empty", "overwritten", "truncated"],
)
def test_damaged_file_is_reported_and_unchanged(disk_clinic, clinic_directory, names, damage):
    disk_clinic.close()
    for name in names:
        damage(clinic_directory / name)
    before = read_directory_tree(clinic_directory)
    with pytest.raises(TeqaError, match=r"damaged|missing or empty"):
        open_clinic(clinic_directory, PASSPHRASE)
    assert read_directory_tree(clinic_directory) == before


def test_flipped_bit_in_any_page_is_reported_or_harmless(disk_clinic, clinic_directory, capfd):
    patient, name = Patient("Bo"), "records.db"
    take = disk_clinic.add_take(
        Take(add_visit(disk_clinic, patient, notes="x" * 9000).id), make_noise(5000)
    )
    history = disk_clinic.load_patient_history(patient.id)
    disk_clinic.close()
    original, error_count = (clinic_directory / name).read_bytes(), 0
    for offset in range(2000, len(original), 4096):
        (clinic_directory / name).write_bytes(
            original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :]
        )
        try:
            with open_clinic(clinic_directory, PASSPHRASE) as clinic:
                assert clinic.list_patients("bo") == [patient]
                assert clinic.load_patient_history(patient.id) == history
                assert np.array_equal(
                    clinic.load_recording(take.id).samples, make_noise(5000).samples
                )
        except TeqaError as error:
            assert "damaged" in str(error)
            error_count += 1
    assert error_count >= 5
    assert not capfd.readouterr().err


def test_damaged_audio_does_not_affect_other_takes(disk_clinic, clinic_directory):
    visit = add_visit(disk_clinic, Patient("Bo"))
    damaged_take = disk_clinic.add_take(Take(visit.id), make_noise(100_000))
    [file] = list_audio_files(clinic_directory)
    intact_take = disk_clinic.add_take(Take(visit.id), make_noise(100_000))
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(DataCorruptionError, match="sound is missing or damaged"):
        disk_clinic.load_recording(damaged_take.id)
    assert disk_clinic.load_recording(intact_take.id).duration == intact_take.duration
    assert disk_clinic.add_take(Take(visit.id), make_sawtooth()).duration == 1


@pytest.mark.parametrize("part", ["records", "sound"])
def test_full_disk_saves_nothing_and_corrupts_nothing(
    disk_clinic, clinic_directory, part, monkeypatch
):
    visit = add_visit(disk_clinic, Patient("Bo"))
    take = Take(visit.id, prompt_text="long " * 10_000)
    with monkeypatch.context() as patch, pytest.raises(TeqaError, match="disk is full"):
        if part == "records":
            disk_clinic._database.fetch_rows("PRAGMA max_page_count = 1")
        else:
            patch.setattr(os, "fsync", raise_disk_full)
        disk_clinic.add_take(take, make_noise(50_000))
    assert disk_clinic.list_takes(visit.id) == list_audio_files(clinic_directory) == []
    disk_clinic._database.fetch_rows("PRAGMA max_page_count = 100000")
    assert disk_clinic.add_take(take, make_noise(50_000)) in disk_clinic.list_takes(visit.id)


def test_orphaned_audio_is_removed_at_unlock(disk_clinic, clinic_directory):
    take = add_take(disk_clinic, add_visit(disk_clinic, Patient("Bo")), {})
    disk_clinic.add_study(Study("Panel", ("clip",)), lambda _: make_sawtooth())
    committed_files = list_audio_files(clinic_directory)
    disk_clinic._audio_store.stage_audio("never claimed", make_sawtooth())
    disk_clinic.close()
    assert len(list_audio_files(clinic_directory)) == 3
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert list_audio_files(clinic_directory) == committed_files
        assert (
            clinic.load_recording(take.id).duration == clinic.load_study_audio("clip").duration == 1
        )


@contextmanager
def run_as_unprivileged_user():
    """Drop root privileges, which would bypass file permissions."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.usefixtures("disk_clinic")  # completes all imports before privileges are dropped
def test_read_only_clinic_is_readable_and_rejects_writes():
    with run_as_unprivileged_user(), tempfile.TemporaryDirectory() as parent:
        directory = Path(parent) / "clinic"
        with create_clinic(directory, "Ana", PASSPHRASE)[0] as clinic:
            clinic.save_records(Patient("Bo"))
        for path in directory.glob("*.*"):
            path.chmod(0o400)
        directory.chmod(0o500)
        with pytest.raises(TeqaError, match="read-only"):
            create_clinic(directory / "inner", "Ana", PASSPHRASE)
        with open_clinic(directory, PASSPHRASE) as clinic:
            with pytest.raises(TeqaError, match="read-only"):
                clinic.save_records(Patient("Cy"))
            assert [patient.name for patient in clinic.list_patients()] == ["Bo"]


def test_unreachable_clinic_is_not_reported_as_absent(disk_clinic):
    with simulate_unreachable(disk_clinic.directory), pytest.raises(TeqaError, match="disk"):
        clinic_exists(disk_clinic.directory)
