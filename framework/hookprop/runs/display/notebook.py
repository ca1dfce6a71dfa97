"""How a result shows itself in Jupyter."""

from typing import Any

import numpy as np

from hookprop.runs.display.figures import Plot
from hookprop.runs.display.page import fragment
from hookprop.runs.display.spread import Spread
from hookprop.runs.display.tables import Table, table_of_layers


def result_html(result: Any) -> str:
    summary: list[str | Table] = [repr(result).strip("<>"), *table_of_layers(result)]
    if not result.epochs_run.any():
        return fragment(summary, {})
    last = np.arange(len(result.seeds)), np.maximum(result.epochs_run - 1, 0)
    rows = [
        (name, Spread.of(values[last]).describe(missing="not finite"))
        for name, values in result.history.items()
    ]
    curves = Plot("learning_curves", result).png()
    return fragment([*summary, Table(("metric", "in the last epoch"), rows)], {"curves": curves})
