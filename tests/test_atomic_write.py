import errno
import fcntl
import os
import stat
from types import SimpleNamespace
from unittest import mock

import pytest

from teqa_gui import atomic_write
from teqa_gui.atomic_write import remove_file, save_file
from teqa_gui.errors import TeqaError
from teqa_gui.services.import_export.export_directory import create_export_directory
from tests.file_system_faults import (
    ERROR_ACCESS_DENIED,
    ERROR_SHARING_VIOLATION,
    inject_open_handle,
)

F_FULLFSYNC = 51


@pytest.fixture
def existing_file(tmp_path):
    (path := tmp_path / "results.csv").write_bytes(b"old")
    return path


@pytest.fixture
def macos(monkeypatch):
    calls = SimpleNamespace(fcntl=mock.Mock(), fsync=mock.Mock())
    monkeypatch.setattr(atomic_write, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", calls.fcntl)
    monkeypatch.setattr(os, "fsync", calls.fsync)
    return calls


@pytest.mark.parametrize("winerror", [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION])
def test_save_retries_while_a_scanner_holds_the_file(existing_file, winerror):
    with inject_open_handle(lambda *_: True, failure_count=3, winerror=winerror) as failures:
        save_file(existing_file, b"new")
    assert (len(failures), existing_file.read_bytes()) == (3, b"new")


def test_removal_retries_while_a_scanner_holds_the_file(existing_file):
    with inject_open_handle(
        lambda _: True, failure_count=3, winerror=ERROR_SHARING_VIOLATION, function_name="unlink"
    ):
        remove_file(existing_file)
    assert not existing_file.exists()


def test_file_open_in_excel_is_unchanged_and_the_cause_is_named(existing_file, tmp_path):
    with inject_open_handle(lambda *_: True), pytest.raises(TeqaError, match="Close it in Excel"):
        save_file(existing_file, b"new")
    assert list(tmp_path.iterdir()) == [existing_file] and existing_file.read_bytes() == b"old"


def test_read_only_file_is_not_reported_as_open(existing_file, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    with inject_open_handle(lambda *_: True) as failures, pytest.raises(TeqaError, match="denied"):
        save_file(existing_file, b"new")
    assert len(failures) == 1


def test_save_succeeds_where_a_directory_cannot_be_opened(existing_file):
    with mock.patch.object(os, "open", side_effect=PermissionError):
        save_file(existing_file, b"new")
    assert existing_file.read_bytes() == b"new"


def test_macos_flushes_the_drive_cache_for_file_and_directory(existing_file, macos):
    save_file(existing_file, b"new")
    assert [call.args[1] for call in macos.fcntl.call_args_list] == [F_FULLFSYNC] * 2
    macos.fsync.assert_not_called()


def test_macos_uses_fsync_only_where_full_fsync_is_unsupported(existing_file, macos):
    macos.fcntl.side_effect = OSError(errno.EIO, "Input/output error")
    with pytest.raises(TeqaError, match="Input/output error"):
        save_file(existing_file, b"new")
    assert existing_file.read_bytes() == b"old"
    macos.fcntl.side_effect = OSError(errno.ENOTSUP, "Operation not supported")
    save_file(existing_file, b"new")
    assert (macos.fsync.call_count, existing_file.read_bytes()) == (2, b"new")


def test_export_is_renamed_once_a_scanner_releases_it(tmp_path):
    with (
        inject_open_handle(lambda *_: True, failure_count=3),
        create_export_directory(tmp_path, "TEQA export") as export,
    ):
        export.write_file("README.txt", b"text")
    assert list(tmp_path.glob("TEQA export */README.txt")) == [export.path / "README.txt"]


def test_finished_export_survives_a_refused_rename(tmp_path):
    with (
        pytest.raises(TeqaError, match=r"complete.*another program") as raised,
        inject_open_handle(lambda *_: True),
        create_export_directory(tmp_path, "TEQA export") as export,
    ):
        export.write_file("README.txt", b"text")
    assert (export.path / "README.txt").read_bytes() == b"text"
    assert str(export.path) in str(raised.value)


def test_saved_files_get_the_permissions_of_any_new_file(tmp_path):
    previous_umask = os.umask(0o007)
    try:
        with create_export_directory(tmp_path, "TEQA export") as export:
            export.write_file("patient-0001/patient.json", b"{}")
        save_file(tmp_path / "report.pdf", b"%PDF")
    finally:
        os.umask(previous_umask)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o770), (False, 0o660)}
