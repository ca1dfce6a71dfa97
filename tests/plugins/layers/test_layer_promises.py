"""The three promises, bit for bit, for layers that slide, draw, remember, loop and attend."""

import numpy as np
import pytest

import hookprop
from support import assert_same, plugin

NETWORKS = {
    "convolution": ((7, 5, 2), ["conv(channels=3, padding=1)", "max_pool"]),
    "dropout": ((5,), [9, "dropout(rate=0.3)"]),
    "batch norm": ((5,), ["linear(units=9)", "batch_norm", "activation"]),
    "gru": ((5, 2), ["gru(units=3)"]),
    "transformer": ((5, 4), ["transformer(heads=2, units=3, causal=true)"]),
}


@pytest.fixture(params=NETWORKS.values(), ids=NETWORKS)
def start(request):
    shape, hidden = request.param
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(45, *shape)), rng.integers(3, size=45)
    fixed = {"input_shape": shape, "hidden": hidden, "loss": "cross_entropy", "batch_size": 20}
    return lambda **options: hookprop.start(x, y, **(fixed | {"epochs": 3, "seeds": 2} | options))


def test_watching_and_stepping_change_nothing(start):
    plain = start().finish()
    events = "pre_forward", "post_forward", "post_backprop", "post_update"
    assert_same(plain, start(plugins=[plugin(2, **dict.fromkeys(events, lambda: None))]).finish())
    stepped = start()
    stepped.step(2)
    stepped.run.predict(stepped.run.data.x)
    stepped.epoch()
    assert_same(plain, stepped.finish())


def test_a_seed_is_the_same_alone_or_among_a_thousand(start):
    crowd = start(seeds=1000, threads=3).finish()
    for threads in (1, 3):
        assert_same(start(seeds=[997], threads=threads).finish(), crowd, [0], [997])
    assert not np.array_equal(crowd.weights[0][0], crowd.weights[0][1])


def test_a_resumed_run_equals_an_uninterrupted_one(start):
    first = start()
    first.epoch()
    snapshot = first.run.snapshot()
    second = start(plugins=[plugin(run_start=lambda run: run.restore(snapshot))])
    assert second.run.epoch == 1
    assert_same(first.finish(), second.finish())
