"""Termination of a worker process whose parent was killed or crashed."""

import os
import sys
import threading
import time

_POLL_INTERVAL_SECONDS = 0.2


def start_parent_watchdog(parent_pid: int) -> None:
    """Terminate this process, idle or busy, once the process `parent_pid` has exited.

    The watchdog is a thread, so a native call that holds the GIL delays it until that call returns.
    """
    threading.Thread(target=_exit_after, args=(parent_pid,), name="watchdog", daemon=True).start()


def _exit_after(parent_pid: int) -> None:
    try:
        if sys.platform == "win32":
            # Windows does not reparent orphans, so getppid() never changes.
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent_pid)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            while os.getppid() == parent_pid:
                time.sleep(_POLL_INTERVAL_SECONDS)
    finally:  # OpenProcess raises if the parent has already exited
        os._exit(1)
