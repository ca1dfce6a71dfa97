"""A batch that is taken in pieces has the whole batch's gradient, and keeps the three promises."""

import numpy as np
import pytest

import hookprop
from hookprop.engine.runtime import threads
from support import assert_same, in_layout, in_pieces, plugin

X, LABELS = np.random.default_rng(0).normal(size=(77, 4, 2)), np.arange(77) % 3


def tied(x, net):
    """Its gradient is a sum of two products, and passes through a formula with no rows."""
    weights = np.tanh(net.parameter("weights", (x.shape[-1], 4), start="normal(std=1)"))
    return np.sin(x @ weights) @ weights.T


def start(*plugins, hidden=("conv(channels=3, size=2, padding=1)", "dropout", tied, "rnn"), **more):
    options = {"input_shape": (4, 2), "loss": "cross_entropy", "batch_size": 40, "epochs": 3}
    options |= {"dtype": "float64", "validation": (X, LABELS), "seeds": 2} | more
    return hookprop.start(X, LABELS, hidden=hidden, plugins=plugins, **options)


def is_in_pieces(training):
    return training._engine.programs[0].program.layout.is_in_pieces


def seeing(seen):
    def post_backprop(activations, deltas):
        seen.extend(each.copy() for each in (*activations, *deltas))

    return plugin(2, post_backprop=post_backprop)


@pytest.mark.parametrize("in_lanes", ["units", "rows"])
def test_pieces_change_only_the_rounding_and_watching_not_even_that(in_lanes):
    of_whole, of_pieces = [], []
    with in_layout(in_lanes):
        whole = start(seeing(of_whole)).finish()
        with in_pieces():
            training = start()
            assert is_in_pieces(training)
            cut = training.finish()
            assert_same(start(seeing(of_pieces)).finish(), cut)
    for name, array in whole.arrays.items():
        np.testing.assert_allclose(cut.arrays[name], array, atol=1e-10)
    for name, values in whole.history.items():
        np.testing.assert_allclose(cut.history[name], values, atol=1e-10)
    for found, expected in zip(of_pieces, of_whole, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_a_team_gives_the_bits_of_one_thread(monkeypatch):
    monkeypatch.setattr(threads, "TEAM_WORK", 1)
    with in_layout("rows"), in_pieces():
        team, alone = (start(hidden=["flatten", tied], seeds=1, threads=n) for n in (3, 1))
        assert is_in_pieces(team) and team._engine.teams.members == 3
        assert_same(team.finish(), alone.finish())


@pytest.mark.parametrize("event", ["pre_forward", "post_forward", "post_backprop"])
def test_a_compiled_hook_sees_the_whole_batch(event):
    def hooks(compiled):
        def pre_forward(batch):
            batch.x -= batch.x.mean(axis=1, keepdims=True)

        def post_forward(run, activations):
            run.biases[-1] += activations[0].mean(axis=1)[:, :3]

        def post_backprop(gradients, deltas):
            gradients.biases[-1] = abs(deltas[1]).max(axis=1)[:, :3]

        return hookprop.hookimpl(compiled=compiled)(locals()[event])

    with in_layout("units"), in_pieces():
        a, b = (start(hooks(compiled), hidden=["flatten", tied]) for compiled in (True, False))
        assert is_in_pieces(a)
        np.testing.assert_allclose(a.finish().weights[0], b.finish().weights[0], atol=1e-10)


def test_rows_that_affect_one_another_stay_together():
    with in_pieces():
        assert not is_in_pieces(start(hidden=["flatten", 20, "batch_norm"]))
        assert not is_in_pieces(start(hidden=[20], loss=lambda outputs, y: np.std(outputs - y)))
