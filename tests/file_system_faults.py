"""Windows' and macOS's file system behavior, injected on any system."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from teqa_gui import atomic_write

ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION = 5, 32


@contextmanager
def inject_open_handle(
    is_open, *, failure_count=1_000, winerror=ERROR_ACCESS_DENIED, function_name="replace"
):
    """Fail `os.<function_name>` as Windows does, when `is_open(*paths)`, `failure_count` times."""
    real_function, failures = getattr(os, function_name), []

    def call_or_fail(*paths, **options):
        if len(failures) < failure_count and is_open(*map(Path, paths)):
            failures.append(paths)
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = winerror
            raise error
        return real_function(*paths, **options)

    with (
        mock.patch.object(os, function_name, call_or_fail),
        mock.patch.object(atomic_write, "time", mock.Mock()),
    ):
        yield failures
