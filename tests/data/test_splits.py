import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from hookprop.data import Problem, Splitter
from hookprop.errors import HookpropError

X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize("y", [Y, Y.astype(str), Y.astype(float), np.eye(3)[Y]])
def test_a_fifth_of_sorted_iris_is_ten_of_each_class(y):
    splitter = Splitter(X, y, validation=0, test=0.2)
    for seed in range(30):
        assert np.bincount(Y[splitter.split(seed).test]).tolist() == [10, 10, 10]


def test_a_seed_decides_its_split():
    splitter = Problem.from_arrays(X, Y).splitter()
    tests = [tuple(splitter.split(seed).test) for seed in range(20)]
    assert len(set(tests)) == 20
    assert tuple(Splitter(X, Y).split(7).test) == tests[7]


def test_every_row_is_as_likely_to_be_held_out():
    splitter = Splitter(X, Y, 0.2, 0.2)
    times = np.bincount(np.concatenate([splitter.split(seed).test for seed in range(500)]))
    assert 60 < times.min() <= times.max() < 140  # 100, give or take 4.5 standard deviations


def test_quantities_are_stratified_by_range():
    y = np.arange(200.0)
    test = Splitter(y, y, 0.1, 0.2).split(3).test
    assert np.bincount(test // 20).tolist() == [4] * 10


def test_rows_with_missing_cells_or_signed_zeros_are_identical_too():
    x = np.array(
        [[n, nan, zero] for n in range(20) for nan, zero in [(np.nan, 0.0), (-np.nan, -0.0)]]
    )
    train, _, test = Splitter(x, np.zeros(40, int), 0, 0.5).split(0)
    assert not set(x[train, 0]) & set(x[test, 0])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 3)), min_size=8, max_size=40))
def test_groups_stay_together_and_sizes_never_change(groups):
    sizes, classes = np.array(groups).T
    x, y = np.repeat(np.arange(len(sizes)), sizes), np.repeat(classes, sizes)
    splitter = Splitter(x, y)
    for seed in range(5):
        parts = splitter.split(seed)
        assert tuple(map(len, parts)) == splitter.sizes
        assert sorted(np.concatenate(parts)) == list(range(len(x)))
        assert sum(len(set(x[part])) for part in parts) == len(sizes)
        assert set(y[parts.train]) == set(y)


def test_too_few_distinct_rows():
    x = y = np.array([0, 1] * 50)
    with pytest.raises(HookpropError, match="2 distinct rows"):
        Splitter(x, y)
    assert Splitter(x, y, group_identical=False).sizes == (70, 15, 15)
    assert Splitter(x, y, 0, 0).sizes == (100, 0, 0)


@pytest.mark.parametrize("shares", [(0.5, 0.5), (-0.1, 0.2), (np.nan, 0.1), (0, 20)])
def test_bad_shares(shares):
    with pytest.raises(HookpropError, match="shares"):
        Splitter(X, Y, *shares)


@pytest.mark.parametrize("seed", [-1, 0.5, "1", None])
def test_bad_seeds(seed):
    with pytest.raises(HookpropError, match="whole number"):
        Splitter(X, Y).split(seed)
