"""What `fit` and `predict` take beside a plain table: shaped or sparse rows, and weights."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from hookprop import Array, HookpropError

MOST_SPARSE_CELLS = 200_000_000


def flat_rows(x: Any, input_shape: Any) -> Any:
    """Pictures, sequences or a sparse matrix as the table that scikit-learn checks."""
    if issparse(x):  # As a OneHotEncoder gives.
        if x.shape[0] * x.shape[-1] > MOST_SPARSE_CELLS:
            raise HookpropError(
                f"A sparse X is made dense, and {x.shape} is past the limit of "
                f"{MOST_SPARSE_CELLS:,} cells. Use fewer columns, as TruncatedSVD gives."
            )
        return x.toarray()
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
