"""Which snapshots to retain. Creation order is trusted; timestamps are not."""

import datetime
from collections.abc import Sequence

_LATEST_COUNT = 3
# How many days, ISO weeks and months retain their last snapshot, keyed by strftime format.
_PERIOD_COUNTS = {"%Y%j": 7, "%G%V": 4, "%Y%m": 12}
# Bounds the snapshot count on a computer whose clock resets at every start.
_MAX_EXTRA_CHAINS = 8


def select_retained(times: Sequence[datetime.datetime]) -> set[datetime.datetime]:
    """Return the timestamps to retain, given all of them in creation order, last created first.

    The periods are counted separately in each chronologically consistent chain, so snapshots dated
    by a wrong clock never displace the history made under a correct one.
    """
    chains = _split_into_chains(times)
    extra_chains = sorted(chains[1:], key=len, reverse=True)[:_MAX_EXTRA_CHAINS]
    retained = set(times[:_LATEST_COUNT])
    for chain in (*chains[:1], *extra_chains):
        for period_format, period_count in _PERIOD_COUNTS.items():
            last_by_period: dict[str, datetime.datetime] = {}
            for time in chain:
                last_by_period.setdefault(f"{time:{period_format}}", time)
            retained.update(list(last_by_period.values())[:period_count])
    return retained


def _split_into_chains(times: Sequence[datetime.datetime]) -> list[list[datetime.datetime]]:
    """Partition `times` into descending subsequences. A correct clock gives exactly one."""
    chains: list[list[datetime.datetime]] = []
    for time in times:
        if chain := next((chain for chain in chains if chain[-1] >= time), None):
            chain.append(time)
        else:
            chains.append([time])
    return chains
