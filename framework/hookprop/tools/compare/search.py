"""The learning-rate search. Each seed has its own, so that its luck shows in the intervals."""

from collections.abc import Callable

import numpy as np

from hookprop import Array

RATES = 10 ** (np.arange(-12, 5) / 2)  # From 0.000001 to 100, two to a decade.
FIRST = slice(6, 11)  # From 0.001 to 0.1: every search tries these.


def search_rates(
    seeds: int, validate: Callable[[Array, Array], tuple[Array, Array]]
) -> tuple[Array, Array]:
    """Each seed's best rate, and its validation errors at all `RATES` (NaN where not tried).

    `validate(positions, rates)` trains one network for each pair, and gives their errors and
    losses. The loss breaks ties. While a seed's least error or least loss is at an edge, the
    next rate is tried too: where little is learned yet, only the loss shows the way.
    """
    errors, losses = np.full((2, seeds, len(RATES)), np.nan)
    wanted = np.zeros(errors.shape, bool)
    wanted[:, FIRST] = True
    while wanted.any():
        positions, steps = np.nonzero(wanted)
        for scores, new in zip((errors, losses), validate(positions, RATES[steps]), strict=True):
            scores[wanted] = np.where(np.isfinite(new), new, np.inf)
        best = np.lexsort((losses, errors))[:, 0]  # NaN sorts last; a full tie goes to the lowest.
        leaders = np.array([best, losses.argsort(kind="stable")[:, 0]])
        wanted = np.isnan(errors) & (abs(np.arange(len(RATES)) - leaders[..., None]) == 1).any(0)
    return RATES[best], errors
