"""The accuracy figures of the bundled models, as their recipes wrote them."""

import json
from functools import cache
from typing import Any

from teqa_gui.assets import MODELS

METRICS_FILE_NAME = "metrics.json"


@cache
def load_metrics(model_name: str) -> dict[str, dict[str, dict[str, Any]]]:
    """Return the metrics of the bundled model `model_name`, indexed by table, row and field."""
    return json.loads((MODELS / model_name / METRICS_FILE_NAME).read_bytes())
