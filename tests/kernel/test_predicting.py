"""The quick ways to predict give what the plain one does."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hookprop
from hookprop.kernel import predicting
from support import problem

X, Y = problem(20, 3, rows=301)


def trained(**options):
    return hookprop.train(X, Y, hidden=[20], epochs=1, **options)


def test_a_kept_engine_follows_the_rows_and_the_weights():
    result = trained(seeds=2)
    expected = result.predict(X)
    answers = [result.predict(X[row : row + 1]) for row in range(4)]
    np.testing.assert_array_equal(np.concatenate(answers, axis=1), expected[:, :4])
    assert result._predictor._kept
    result.weights[0] *= 2
    np.testing.assert_array_equal(result.predict(X[:1]), result.predict(X)[:, :1])


def test_a_copy_has_engines_of_its_own():
    result = trained()
    before = result.predict(X[:1])
    for other in (copy.deepcopy(result), pickle.loads(pickle.dumps(result)), result.copy()):
        other.biases[-1] += [1, 0, 0]
        assert other.predict(X[:1])[0, 0, 0] > before[0, 0, 0]
    np.testing.assert_array_equal(result.predict(X[:1]), before)


def test_threads_can_share_networks():
    result = trained()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(result.predict, X[:, None]))
    np.testing.assert_array_equal(np.concatenate(answers, axis=1), result.predict(X))


def test_tokens_are_checked_each_time():
    tokens = np.arange(8).reshape(4, 2) % 3
    result = hookprop.train(tokens, [0, 1, 1, 0], hidden=["embedding(tokens=3)"], epochs=0)
    result.predict(tokens)
    with pytest.raises(hookprop.HookpropError, match="a token of an embedding"):
        result.predict(tokens + 1)


@pytest.mark.parametrize("x", [X, np.stack([X, -X]), X[:2]], ids=["shared", "by seed", "few"])
def test_rows_shared_among_threads_get_the_same_answers(monkeypatch, x):
    expected = trained(seeds=2, threads=1).predict(x)
    monkeypatch.setattr(predicting, "WORTH_SHARING", 0)
    np.testing.assert_array_equal(trained(seeds=2, threads=3).predict(x), expected)
