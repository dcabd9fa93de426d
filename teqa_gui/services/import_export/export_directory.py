"""The output directory of an export, which has a temporary name until it is complete."""

import datetime
import errno
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from teqa_gui.atomic_write import fsync_file, fsync_parent_directory, rename_path
from teqa_gui.csv_writer import CsvCell, encode_csv
from teqa_gui.errors import TeqaError
from teqa_gui.services.import_export.archive_format import compute_digest


class ExportNotRenamedError(TeqaError):
    """The export is complete, but still has its temporary name."""

    def __init__(self, path: Path, error: OSError) -> None:
        cause = "another program has it open" if error.errno == errno.EBUSY else error.strerror
        super().__init__(
            f"The export is complete, but its folder could not be renamed: {cause}. It is in "
            f"{path}, which you can rename yourself."
        )


@dataclass(frozen=True)
class ExportResult:
    """A finished export, with one message for each file that could not be exported."""

    directory: Path
    patient_count: int
    skipped_files: list[str]


class ExportDirectory:
    """Writes an export's files durably, and computes their SHA-256 digests."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._hashes_by_table: dict[str, hashlib._Hash] = {}

    def write_file(self, name: PurePath | str, data: bytes) -> str:
        """Append `data` to the file `name`, and return the digest of `data`."""
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.path / name).open("ab") as file:
            file.write(data)
            fsync_file(file)
        return compute_digest(data)

    def append_csv_rows(self, table_name: str, rows: Iterable[Sequence[CsvCell]]) -> None:
        """Append `rows` to a CSV table. The first call creates it."""
        if data := encode_csv(rows, omit_bom=table_name in self._hashes_by_table):
            self._hashes_by_table.setdefault(table_name, hashlib.sha256()).update(data)
            self.write_file(table_name, data)

    @property
    def table_digests(self) -> Mapping[str, str]:
        """The digest of each CSV table, by file name."""
        return {name: sha256.hexdigest() for name, sha256 in self._hashes_by_table.items()}


@contextmanager
def create_export_directory(parent_directory: Path, title: str) -> Iterator[ExportDirectory]:
    """Yield a new directory in `parent_directory`, which is removed if the block fails.

    Unlike `tempfile.mkdtemp`, it inherits the permissions of its parent. A finished export
    is never removed: if it cannot be renamed, the error gives its path.
    """
    export = ExportDirectory(parent_directory / f"UNFINISHED-{os.urandom(4).hex()}")
    try:
        export.path.mkdir()
        try:
            yield export
        except BaseException:
            shutil.rmtree(export.path, ignore_errors=True)
            raise
    except OSError as error:
        raise TeqaError(f"The export could not be written: {error.strerror}.") from error
    name = f"{title} {datetime.date.today()}"
    names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
    final_path = next(path for path in map(parent_directory.joinpath, names) if not path.exists())
    try:
        rename_path(export.path, final_path)
    except OSError as error:
        raise ExportNotRenamedError(export.path, error) from error
    export.path = final_path
    with suppress(OSError):  # the contents are already flushed
        fsync_parent_directory(final_path)
