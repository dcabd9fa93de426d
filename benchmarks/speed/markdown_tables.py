"""Formats benchmark results as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence

from benchmarks.speed.timing import time_praat_cpps


def format_table(*rows: Sequence[str]) -> str:
    """Return a Markdown table whose header is the first of `rows`."""
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def format_duration(seconds: int) -> str:
    """Format `seconds` in whole minutes above 60 s, and in seconds otherwise."""
    return f"{seconds // 60} min" if seconds > 60 else f"{seconds} s"


def format_ratio_table(
    title: str, durations: Sequence[int], times: Mapping[str, Iterable[float]]
) -> str:
    """Tabulate `times` (one per duration in each row) divided by the reference time."""
    rows = (
        (
            name,
            *(
                f"{elapsed / time_praat_cpps(seconds):.2f}"
                for elapsed, seconds in zip(row, durations, strict=True)
            ),
        )
        for name, row in times.items()
    )
    return format_table((title, *map(format_duration, durations)), *rows)


def format_target_table(*rows: Sequence[str]) -> str:
    """Tabulate (label, measured, target) rows. The target is optional."""
    return format_table(("Quantity", "Measured", "Target"), *((*row, "")[:3] for row in rows))


def format_max_row(
    label: str, value: float, limit: float, template: str = "{:.2f}"
) -> tuple[str, str, str]:
    """Return a row for the target `value <= limit`, marked if it is missed."""
    return _format_row(
        label, template.format(value), f"at most {template.format(limit)}", value <= limit
    )


def format_min_row(
    label: str, value: float, limit: float, template: str = "{:.2f}"
) -> tuple[str, str, str]:
    """Return a row for the target `value >= limit`, marked if it is missed."""
    return _format_row(
        label, template.format(value), f"at least {template.format(limit)}", value >= limit
    )


def _format_row(label: str, measured: str, target: str, is_met: bool) -> tuple[str, str, str]:
    return label, measured if is_met else f"**{measured}, missed**", target
