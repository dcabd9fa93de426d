"""The metrics file of a model, and the blocks of its card that are generated from that file.

A line `<!-- metrics.NAME: TEMPLATE -->` in card.md starts a generated block, which ends at the
next blank line. The block has one line for each row of the table NAME in metrics.json, formatted by
TEMPLATE in `str.format` syntax. The row's key is the field `id`. A table header is left unchanged.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from string import Formatter
from typing import Any

from teqa_gui.measures.model_metrics import METRICS_FILE_NAME

type Row = Mapping[str, Any]
"""Values by field name. None is shown as an empty cell."""
type Table = Mapping[str, Row]
type Metrics = Mapping[str, Table]

_BLOCK = re.compile(
    r"^(?P<header><!-- metrics\.(?P<name>\w+): (?P<template>.+) -->\n(?:\|.+\n\|[-|]+\n)?)(.+\n)*",
    re.MULTILINE,
)


class _CellFormatter(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        return "" if value is None else format(value, format_spec)


def save_metrics(model_directory: Path, metrics: Metrics) -> None:
    """Write metrics.json in `model_directory`, and regenerate the blocks of its card.md.

    The file holds the fields that the card shows, rounded as the card shows them.
    """
    card_path = model_directory / "card.md"
    card = card_path.read_text("utf-8")
    text = encode_metrics(card, metrics)
    (model_directory / METRICS_FILE_NAME).write_text(text, "utf-8", newline="\n")
    card_path.write_text(render_card(card, json.loads(text)), "utf-8", newline="\n")
    print(f"Wrote {METRICS_FILE_NAME} and updated {card_path}")


def encode_metrics(card: str, metrics: Metrics) -> str:
    """Return the JSON text of the fields of `metrics` that `card` shows, with one row per line."""
    templates = {block["name"]: block["template"] for block in _BLOCK.finditer(card)}
    if templates.keys() != metrics.keys():
        raise ValueError(
            f"metrics must have the card's tables {sorted(templates)}, got {sorted(metrics)}."
        )
    tables = []
    for name, template in templates.items():
        rows = ",\n".join(
            f"    {json.dumps(row_id)}: {json.dumps(_round_row(row, template), allow_nan=False)}"
            for row_id, row in metrics[name].items()
        )
        tables.append(f'  "{name}": {{\n{rows}\n  }}')
    return "{\n" + ",\n".join(tables) + "\n}\n"


def render_card(card: str, metrics: Metrics) -> str:
    """Return `card` with each generated block rewritten from `metrics`."""

    def render_block(block: re.Match[str]) -> str:
        return block["header"] + "".join(
            _CellFormatter().format(block["template"], id=row_id, **row) + "\n"
            for row_id, row in metrics[block["name"]].items()
        )

    return _BLOCK.sub(render_block, card)


def _round_row(row: Row, template: str) -> Row:
    return {
        field: _round_value(row[field], format_spec or "")
        for _, field, format_spec, _ in Formatter().parse(template)
        if field and field != "id"
    }


def _round_value(value: Any, format_spec: str) -> Any:
    """Round `value` to the precision of a format such as ".2f" or ".1%", if there is one."""
    precision = re.search(r"\.(\d+)([f%])", format_spec)
    if precision is None or value is None:
        return value
    return round(float(value), int(precision[1]) + 2 * (precision[2] == "%"))
