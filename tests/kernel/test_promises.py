"""Watching changes nothing, a seed's result is its own, and a resumed run is the same run."""

import numpy as np
import pytest

import hookprop
from support import assert_same, plugin, problem


def swish(x, beta=1.0):
    return x / (1 + np.exp(-beta * x))


learned = hookprop.Activation(swish, learn=["beta"])
SHAPES = {
    "online": ((25, 25), {"hidden": [25], "batch_size": 1, "optimizer": "sgd"}),
    "narrow online": ((2, 2), {"hidden": [2], "batch_size": 1, "activation": "tanh"}),
    "narrow": ((9, 5), {"hidden": [11, 3], "batch_size": 8, "activation": learned}),
    "narrow float64": ((9, 11), {"hidden": [10], "batch_size": None, "dtype": "float64"}),
    "wide": ((20, 7), {"hidden": [40, 19], "batch_size": 16, "activation": learned}),
}
LARGE = ((200, 10), {"hidden": [150, 33], "batch_size": 37})


def start(shape, **options):
    sizes, fixed = shape
    data = {"validation": problem(*sizes, rows=21, seed=1), "epochs": 4, "seeds": 3}
    return hookprop.start(*problem(*sizes), **(data | fixed | options))


def listen(every=1, *events):
    return plugin(every, **{event: lambda: None for event in events})


@pytest.fixture(params=SHAPES.values(), ids=SHAPES)
def shape(request):
    return request.param


@pytest.mark.parametrize("seeds", [2, 32])
def test_watching_changes_nothing(shape, seeds):
    plain = start(shape, seeds=seeds).finish()
    for plugins in (
        [listen(1, "pre_forward", "post_forward", "post_backprop", "post_update")],
        [listen(3, "post_backprop"), listen(2, "epoch_start", "pre_forward")],
        [listen(5, "post_update"), plugin(epoch_end=lambda outputs, scores: None)],
    ):
        assert_same(plain, start(shape, seeds=seeds, plugins=plugins).finish())


def test_stepping_changes_nothing(shape):
    training = start(shape)
    training.step()
    training.epoch()
    training.step(2)
    training.run.predict(training.run.data.x)
    assert_same(start(shape).finish(), training.finish())


def test_a_seed_is_the_same_alone_or_among_a_thousand(shape):
    crowd = start(shape, seeds=1000, threads=3).finish()
    assert_same(start(shape, seeds=[997], threads=1).finish(), crowd, [0], [997])
    x = crowd.data.x
    np.testing.assert_array_equal(crowd.copy(997).predict(x)[0], crowd.predict(x)[997])
    assert not np.array_equal(crowd.weights[0][0], crowd.weights[0][1])


def test_a_rows_prediction_is_the_same_alone_or_among_many(shape):
    result = start(shape).finish()
    x = result.data.x
    np.testing.assert_array_equal(result.predict(x[7:8]), result.predict(x)[:, 7:8])
    np.testing.assert_array_equal(result.signals(x[:9])[1][-1], result.predict(x)[:, :9])


def test_threads_that_share_one_network_change_nothing(monkeypatch):
    monkeypatch.setattr("hookprop.engine.runtime.threads.TEAM_WORK", 100_000)
    alone = start(LARGE, seeds=1, threads=1).finish()
    for plugins in ([], [listen(1, "pre_forward", "post_backprop")]):
        training = start(LARGE, seeds=1, threads=3, plugins=plugins)
        assert training._engine.teams.members == 3
        assert_same(alone, training.finish())


def restless():
    """Draws noise, shrinks every seed's weights, and stops each seed at an epoch of its own."""

    def pre_forward(run, batch):
        batch.x += run.random("noise").normal(batch.x.shape[1:], std=0.1)

    def post_update(run):
        run.weights[0] *= 0.99

    def epoch_end(run, metrics):
        state = run.state("restless")
        metrics["total"] = state["total"] = state.get("total", 0) + metrics["loss"]
        run.lr *= 0.9
        run.stop(run.seeds % 4 + 1 == run.epoch)

    return plugin(pre_forward=pre_forward, post_update=post_update, epoch_end=epoch_end)


def test_a_seed_is_its_own_with_noise_and_stopping(shape):
    crowd = start(shape, seeds=32, plugins=[restless()]).finish()
    assert list(crowd.epochs_run[:4]) == [1, 2, 3, 4]
    assert_same(start(shape, seeds=[5], plugins=[restless()]).finish(), crowd, [0], [5])


@pytest.mark.parametrize("seeds", [4, 32])
def test_a_restored_snapshot_continues_the_run(shape, seeds):
    first = start(shape, seeds=seeds, plugins=[restless()])
    first.epoch(2)
    snapshot = first.run.snapshot()
    resume = plugin(run_start=lambda run: run.restore(snapshot))
    second = start(shape, seeds=seeds, plugins=[restless(), resume])
    assert second.run.epoch == 2
    assert_same(first.finish(), second.finish())


@pytest.mark.parametrize("hidden", [4, 40])
def test_a_diverged_seed_is_stopped_and_leaves_the_others_alone(hidden):
    x, y = problem(3, 2, kind="real")
    options = {"hidden": hidden, "optimizer": "sgd", "seeds": 16, "epochs": 9, "batch_size": 5}
    rates = np.where(np.arange(16) == 7, 1e9, 0.05)
    result = hookprop.train(x, y, lr=rates, **options)
    assert list(np.flatnonzero(result.diverged)) == [7]
    assert result.epochs_run[7] < 9 and np.isnan(result.history["loss"][7, -1])
    assert_same(result, hookprop.train(x, y, lr=0.05, **options), rates < 1, rates < 1)


@pytest.mark.parametrize("value", [[1.0], [np.ones(2), np.ones(3)], {"a": 1}, "text", None])
def test_state_that_would_not_come_back_as_it_was_is_refused(value):
    run = start(SHAPES["narrow online"]).run
    run.state("mine")["kept"] = value
    with pytest.raises(hookprop.HookpropError, match=r"\['kept'\] cannot be saved"):
        run.snapshot()
