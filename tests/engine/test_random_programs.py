"""Compiled random programs have NumPy's values, and the gradients that differences give."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hookprop
from engine.programs import as_layer, programs
from support import in_layout

SEEDS = 2


class NumPyNet:
    """`net` on real arrays. It hands out the parameters in the order of their making."""

    def __init__(self, parameters):
        self.parameters, self.used = parameters, 0

    def parameter(self, *description):
        self.used += 1
        return self.parameters[self.used - 1]

    def dense(self, x, units, bias=True):
        y = x @ self.parameter()
        return y + self.parameter() if bias else y

    def scan(self, step, state, xs):
        first, outputs = self.used, []
        for turn in range(xs.shape[1]):
            self.used = first
            state, output = step(state, xs[:, turn])
            outputs.append(output)
        return state, np.stack(outputs, axis=1)


def assert_like_numpy(program, rows, layouts=("units", "rows", "seeds")):
    layer, random = as_layer(program), np.random.default_rng(0)
    x, y = random.normal(size=(rows, 3)), random.normal(size=(rows, 2))

    def outputs(parameters):
        net = NumPyNet(parameters)
        return net.dense(layer(x.copy(), net), 2)

    def loss(parameters, steps, sign):
        moved = [each + sign * step for each, step in zip(parameters, steps, strict=True)]
        return np.mean((outputs(moved) - y) ** 2)

    # A step of size 1 takes away the gradient. No parameter starts at 0, where the kinks are.
    options = {"hidden": [layer], "loss": "mse", "optimizer": "sgd", "lr": 1, "dtype": "float64"}
    options |= {"seeds": SEEDS, "batch_size": rows, "shuffle": False, "initializer": with_biases}
    for layout in layouts:
        with in_layout(layout):
            start, after = (hookprop.train(x, y, epochs=epochs, **options) for epochs in (0, 1))
            predicted = start.predict(x)
        for seed in range(SEEDS):
            before = [each[seed] for each in start.parameters.values()]
            np.testing.assert_allclose(
                predicted[seed], outputs(before), 1e-9, 1e-11, err_msg=layout
            )
            steps = [1e-6 * random.normal(size=each.shape) for each in before]
            assert after.history["loss"][seed, 0] == pytest.approx(loss(before, steps, 0)), layout
            changes = zip(before, after.parameters.values(), steps, strict=True)
            slope = sum(np.sum((old - new[seed]) * step) for old, new, step in changes)
            difference = (loss(before, steps, 1) - loss(before, steps, -1)) / 2
            assert slope == pytest.approx(difference, rel=1e-5, abs=1e-12), layout


def with_biases(layer, random):
    return random.normal(layer.shape, std=layer.inputs**-0.5), random.normal(layer.outputs, std=0.3)


@settings(max_examples=6)
@given(programs, st.sampled_from([5, 1, 19]))
def test_random_programs(program, rows):
    assert_like_numpy(program, rows)
