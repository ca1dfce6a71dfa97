import numpy as np
import pytest

from hookprop import HookpropError, Spread


@pytest.mark.parametrize(
    ("values", "median"),
    [
        ([1, 100], 50.5),
        ([100, np.nan, 1], 100),
        ([1, 2, 4, np.nan], 3),
        ([1, np.nan], np.inf),
        ([-np.inf, np.nan], np.inf),
        ([1.5e308, 1.5e308], 1.5e308),
    ],
)
def test_the_median_is_the_usual_one_and_never_ranks_last(values, median):
    assert Spread.of(values).median == median


@pytest.mark.parametrize("count", [1, 2, 19, 20, 32, 100])
def test_a_spread_leans_to_neither_side(count):
    values = np.random.default_rng(count).normal(size=count)
    spread, mirrored = Spread.of(values), Spread.of(-values)
    assert spread.median == np.median(values)
    assert (spread.low, spread.high) == (-mirrored.high, -mirrored.low)
    assert np.mean((spread.low <= values) & (values <= spread.high)) >= 0.9


@pytest.mark.parametrize(
    "values, words",
    [
        ([4], "4"),
        ([4] * 20, "4"),
        ([4] * 19 + [np.nan], "4 (in at least 90% of 20 seeds)"),
        ([1, 2, 6], "2 (median of 3 seeds; all are between 1 and 6)"),
        (range(1, 42), "21 (median of 41 seeds; 90% are between 3 and 39)"),
        ([7, np.nan, np.inf], "not reached in 2 of 3 seeds (7 in the other)"),
        ([np.nan, np.nan], "not reached"),
    ],
)
def test_a_spread_in_words(values, words):
    assert Spread.of(values).describe() == words


def test_a_spread_prints_as_words_and_needs_one_number_a_seed():
    assert f"{Spread.of([1, 2, 3])}" == "2 (median of 3 seeds; all are between 1 and 3)"
    for wrong in ([], [[1, 2], [3, 4]]):
        with pytest.raises(HookpropError, match="each seed"):
            Spread.of(wrong)
