"""Samples the memory of a process and its descendants. Linux only."""

import itertools
import statistics
import threading
import time
from contextlib import suppress

import psutil

_INTERVAL_SECONDS = 0.2
_MAP_SCAN_PERIOD = 25  # samples, because listing memory maps is slow
_INITIAL_MAP_SCAN_PERIOD = 4  # so that a short job's mapped files are counted


class MemorySampler(threading.Thread):
    """Sums each process's private pages and each mapped file once, in MB.

    The proportional set size is unsuitable: it falls when an unrelated process maps the same files.
    """

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._root = psutil.Process(pid)
        self._mapped_bytes: dict[str, int] = {}
        self.samples: list[float] = []
        self.start()

    def run(self) -> None:
        """Append a sample every `_INTERVAL_SECONDS` until the root process exits."""
        previous: set[psutil.Process] = set()
        with suppress(psutil.NoSuchProcess):
            for number in itertools.count(1):
                current = {self._root, *self._root.children(recursive=True)}
                # Skip new processes, which briefly report their parent's memory as private.
                period = _MAP_SCAN_PERIOD if number > _MAP_SCAN_PERIOD else _INITIAL_MAP_SCAN_PERIOD
                self._take_sample(current & previous, scan_maps=number % period == 0)
                previous = current
                time.sleep(_INTERVAL_SECONDS)

    def _take_sample(self, processes: set[psutil.Process], *, scan_maps: bool) -> None:
        private_bytes = 0
        for process in processes:
            with suppress(psutil.Error):
                info = process.memory_info()
                private_bytes += info.rss - info.shared
                for mapping in process.memory_maps() if scan_maps else ():
                    resident = mapping.rss - mapping.anonymous
                    self._mapped_bytes[mapping.path] = max(
                        resident, self._mapped_bytes.get(mapping.path, 0)
                    )
        self.samples.append(private_bytes / 1e6)

    def get_peak(self, window: slice = slice(None)) -> float:
        """Return the maximum of `samples[window]` plus the mapped files, in MB."""
        return max(self.samples[window]) + self._get_mapped_mb()

    def get_median(self, window: slice) -> float:
        """Return the median of `samples[window]` plus the mapped files, in MB."""
        return statistics.median(self.samples[window]) + self._get_mapped_mb()

    def _get_mapped_mb(self) -> float:
        return sum(self._mapped_bytes.values()) / 1e6
