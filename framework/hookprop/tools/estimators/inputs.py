"""What `fit` and `predict` take beside a plain table: shaped rows, and weights for rows."""

from typing import Any

import numpy as np

from hookprop import Array, HookpropError


def flat_rows(x: Any, input_shape: Any) -> Any:
    """Pictures or sequences as the table that scikit-learn checks. Other input stays as it is."""
    shape = () if input_shape is None else tuple(np.ravel(input_shape).tolist())
    if len(shape) < 2 or np.ndim(x) < 3:
        return x
    x = np.asarray(x)
    if shape not in (x.shape[1:], (*x.shape[1:], 1)):
        raise HookpropError(
            f"X has the shape {x.shape}, but input_shape is {shape}. Channels come last."
        )
    return x.reshape(len(x), -1)


def row_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise HookpropError(f"sample_weight must have the shape {(rows,)}, not {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise HookpropError("The weights must be finite numbers from 0 up, and not all zero.")
    return weights
