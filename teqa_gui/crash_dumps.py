"""Prevents a crash from writing process memory, which holds keys and patient data, to disk."""

import sys

if sys.platform == "win32":
    import ctypes

    _SEM_NOGPFAULTERRORBOX = 0x0002
    _WER_FAULT_REPORTING_FLAG_NOHEAP = 0x0001

    def disable_crash_dumps() -> None:
        """Disable Windows Error Reporting. Child processes inherit the error mode."""
        kernel32 = ctypes.windll.kernel32
        kernel32.SetErrorMode(kernel32.GetErrorMode() | _SEM_NOGPFAULTERRORBOX)
        kernel32.WerSetFlags(_WER_FAULT_REPORTING_FLAG_NOHEAP)

else:
    import resource
    from contextlib import suppress
    from pathlib import Path

    def disable_crash_dumps() -> None:
        """Disable core dumps for this process and every process that it starts."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Linux ignores RLIMIT_CORE when it pipes a dump to a handler such as Apport, so also
        # exclude every memory mapping (see core(5)). Other systems have no such file.
        with suppress(OSError):
            Path("/proc/self/coredump_filter").write_text("0")
