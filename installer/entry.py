"""The bundle's entry point. A bundle has no `python`, so worker processes also start here."""

import multiprocessing
import os
import sys
from pathlib import Path

PRAAT_WORKER_ARGUMENTS = ["-m", "teqa_gui.measures.praat.worker"]


def use_bundled_portaudio() -> None:
    """Make `find_library`, which sounddevice calls on Linux, return the bundled PortAudio."""
    import ctypes.util

    find_library = ctypes.util.find_library
    for bundled in Path(__file__).parent.glob("libportaudio.so*"):
        ctypes.util.find_library = lambda name, path=str(bundled): (  # type: ignore[misc]
            path if name == "portaudio" else find_library(name)
        )


def main() -> int:
    """Run the Praat worker, a pool worker or the command line, according to `sys.argv`."""
    if sys.argv[1:] == PRAAT_WORKER_ARGUMENTS:
        from teqa_gui.measures.praat.worker import serve_requests

        serve_requests()
        return 0
    if "--multiprocessing-fork" in sys.argv:
        os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # limit each pool worker to one core
        use_bundled_portaudio()
    multiprocessing.freeze_support()

    from loky.backend.context import set_start_method

    from teqa_gui.cli.main import main

    set_start_method("spawn")  # loky's default start method needs a `python` executable
    return main()


if __name__ == "__main__":
    sys.exit(main())
