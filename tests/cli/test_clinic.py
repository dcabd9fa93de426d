import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from teqa_gui.jobs import JobContext
from teqa_gui.services.import_export.archive_import import import_archive
from teqa_gui.storage import backup_config
from teqa_gui.storage.clinic_directory import open_clinic
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import flip_bit, list_audio_files
from tests.storage.stored_contents import load_table
from tests.storage.test_format_compatibility import ALL_FIELDS_DIRECTORY, EXPECTED_ALL_FIELDS

PASSPHRASE = "first passphrase"
COUNTS = {
    "patients": 1,
    "visits": 1,
    "takes": 6,
    "ratings": 1,
    "reports": 2,
    "goals": 1,
    "events": 4,
}


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(ALL_FIELDS_DIRECTORY / "clinic", tmp_path / "clinic")


@pytest.fixture
def run_clinic(teqa, monkeypatch):
    def run_command(*arguments, stdin=b"first passphrase\n"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return teqa("clinic", *arguments)

    return run_command


def get_last_audit_entry(directory):
    with open_clinic(directory, PASSPHRASE) as clinic:
        [entry] = clinic.list_audit_entries(limit=1)
    return entry.clinician_name, f"{entry.action} {entry.description}"


def list_problem_locations(result):
    assert result.status == 1 and result.lines[0]["ok"] is False
    return [problem["location"] for problem in result.lines[0]["problems"]]


def test_verify_counts_an_intact_clinic_and_is_audited(run_clinic, directory):
    result = run_clinic("verify", directory, "--json")
    [report] = result.lines
    assert (result.status, report["ok"], report["problems"]) == (0, True, [])
    assert report["counts"] == COUNTS
    entry_count = len(EXPECTED_ALL_FIELDS["contents"]["audit"])
    # The 27 released records, and the annotations that the migration extracts from each analysis.
    record_count = 27 + len(EXPECTED_ALL_FIELDS["contents"]["analyses"])
    expected = {"records": record_count, "audio_files": 7, "audit_entries": entry_count}
    assert report["intact"] == expected
    expected_entry = "First Clinician", "unlocked records, to verify them by command"
    assert get_last_audit_entry(directory) == expected_entry
    assert "takes 6" in run_clinic("verify", directory).out


def test_verify_checks_soft_deleted_audio_without_counting_it(run_clinic, directory):
    with open_clinic(directory, PASSPHRASE) as clinic:
        clinic.soft_delete_record(clinic.list_patients()[0])
    [report] = run_clinic("verify", directory, "--json").lines
    assert (sum(report["counts"].values()), report["intact"]["audio_files"]) == (0, 7)


def test_verify_reports_damaged_audio_although_a_backup_has_it(run_clinic, directory, tmp_path):
    with open_clinic(directory, PASSPHRASE) as clinic:
        (tmp_path / "drive").mkdir()
        backup_config.set_target_directory(directory, tmp_path / "drive")
        clinic.create_backup()
    missing_path, *damaged_paths = list_audio_files(directory)
    missing_path.unlink()
    for path in damaged_paths:
        flip_bit(path)
    expected = {f"sounds/{audio_id}" for audio_id in EXPECTED_ALL_FIELDS["contents"]["sounds"]}
    assert set(list_problem_locations(run_clinic("verify", directory, "--json"))) == expected
    assert not missing_path.exists()


def test_verify_continues_past_damaged_records(run_clinic, directory):
    with (
        open_clinic(directory, PASSPHRASE) as clinic,
        clinic._database.begin_transaction() as connection,
    ):
        for table in ("visits", "goals"):
            connection.execute(f"UPDATE {table} SET body = zeroblob(20)")
    result = run_clinic("verify", directory, "--json")
    assert [name.split("/")[0] for name in list_problem_locations(result)] == ["visits", "goals"]
    assert result.lines[0]["intact"]["audio_files"] == 7
    assert "Wałęsa" not in run_clinic("verify", directory).out


def test_verify_fails_for_a_flipped_bit_in_any_database_page(run_clinic, directory):
    path = directory / "records.db"
    original = path.read_bytes()
    for offset in range(2000, len(original), 4096):
        path.write_bytes(original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :])
        result = run_clinic("verify", directory, "--json")
        assert (result.status, result.lines[0]["ok"]) == (1, False), offset


@pytest.mark.parametrize(
    ("stdin", "message"),
    [(b"wrong\n", "does not unlock"), (b"", "ended before"), (b"\xff\n", "UTF-8")],
)
def test_invalid_passphrase_is_an_error(run_clinic, directory, tmp_path, stdin, message):
    assert message in run_clinic("verify", directory, "--json", stdin=stdin).lines[0]["error"]
    result = run_clinic("export", directory, tmp_path / "output", stdin=stdin)
    assert result.status == 1 and message in result.err and not (tmp_path / "output").exists()


def test_passphrase_line_may_have_a_bom_and_crlf(run_clinic, directory):
    stdin = f"{PASSPHRASE}\r\nsecond line".encode("utf-8-sig")
    assert run_clinic("verify", directory, stdin=stdin).status == 0


def test_terminal_is_prompted_without_echo(teqa, directory, monkeypatch):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSPHRASE)
    assert teqa("clinic", "verify", directory).status == 0


def test_missing_or_open_clinic_is_an_error(run_clinic, directory, tmp_path):
    assert "no clinic" in run_clinic("verify", tmp_path / "missing").err
    assert run_clinic().status == 2
    with open_clinic(directory, PASSPHRASE):
        assert "already open" in run_clinic("verify", directory).err


def test_export_needs_no_display_and_can_be_imported(directory, tmp_path):
    display_variables = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    process = subprocess.run(
        [sys.executable, "-m", "teqa_gui", "clinic", "export", directory, tmp_path / "output"],
        input=PASSPHRASE,
        env={name: value for name, value in os.environ.items() if name not in display_variables},
        capture_output=True,
        text=True,
        check=True,
    )
    export_directory = Path(process.stdout.strip())
    assert EXPECTED_ALL_FIELDS["model"]["id"] in (export_directory / "results.csv").read_text(
        "utf-8"
    )
    with (
        ClinicRepository.create_in_memory() as imported,
        open_clinic(directory, PASSPHRASE) as clinic,
    ):
        assert (
            import_archive(imported, export_directory, JobContext()).added_counts["letterhead"] == 1
        )
        for table in ("patients", "visits", "takes", "analyses", "ratings", "signed_reports"):
            assert load_table(imported, table) == load_table(clinic, table)
    assert get_last_audit_entry(directory)[1].startswith("exported whole records")


def test_export_names_damaged_audio_and_fails(run_clinic, directory, tmp_path):
    for path in list_audio_files(directory):
        flip_bit(path)
    result = run_clinic("export", directory, tmp_path / "output")
    assert result.status == 1 and "take-06.wav" in result.err
    assert (Path(result.out.strip()) / "patients.csv").is_file()
