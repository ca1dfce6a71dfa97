"""Jumping to a table's row gives what the one-hot product gives, and keeps the three promises."""

import numpy as np
import pytest

import hookprop
from hookprop.engine.graph import lookups
from hookprop.engine.runtime import threads
from hookprop.engine.runtime.program import program_for
from support import assert_same, in_pieces, plugin

SIZE = 72
TOKENS, LABELS = np.random.default_rng(0).integers(0, SIZE, (77, 3)), np.arange(77) % 3


def table(net, *shape):
    return net.parameter("table", shape, start="normal(std=1)")


def tied(x, net):
    vectors = table(net, SIZE, 19)
    return np.tanh(vectors[x.astype(int)].mean(axis=1)) @ vectors.T


def columns_and_numbers(x, net):
    vectors, tokens = table(net, 5, SIZE), x.astype(int)
    return vectors[:, tokens[:, 0]].T * vectors[0][tokens[:, 1:2] - SIZE]


def by_hand(x, net):
    """Halves match no place, and the table's long axis is two axes of its parameter."""
    one_hot = (x[..., None] / 2 == np.arange(SIZE)).astype(float)
    return one_hot @ table(net, 8, 9, 4).transpose(1, 0, 2).reshape(SIZE, 4)


def in_a_loop(x, net):
    vectors = table(net, SIZE, 4)

    def step(state, token):
        index = np.where(state[:, 0] > 0, token, SIZE - 1 - token).astype(int)
        return np.tanh(state + vectors[index])

    return net.scan(step, np.zeros((len(x), 4)), x)[0]


def start(layer, *plugins, **more):
    options = {"loss": "cross_entropy", "batch_size": 40, "epochs": 2, "dtype": "float64"}
    options |= {"validation": (TOKENS, LABELS), "seeds": 2, "lr": 0.05} | more
    return hookprop.start(TOKENS, LABELS, hidden=[layer], plugins=plugins, **options)


def count_lookups(training):
    step = training._engine.programs[0].program.step
    return sum(nest.combine == "lookup" for nest in (*step.forward, *step.backward))


@pytest.mark.parametrize("layer", [tied, columns_and_numbers, by_hand, in_a_loop])
def test_a_lookup_equals_the_product(layer, monkeypatch):
    training = start(layer)
    assert count_lookups(training) >= 2
    jumped = training.finish()
    answers = jumped.predict(TOKENS)
    monkeypatch.setattr(lookups, "FEWEST_PLACES", SIZE + 1)
    program_for.cache_clear()
    training = start(layer)
    assert not count_lookups(training)
    multiplied = training.finish()
    for name, array in multiplied.arrays.items():
        np.testing.assert_allclose(jumped.arrays[name], array, atol=1e-10)
    np.testing.assert_allclose(answers, multiplied.predict(TOKENS), atol=1e-10)
    program_for.cache_clear()


def test_teams_pieces_and_listeners_change_no_bit(monkeypatch):
    monkeypatch.setattr(threads, "TEAM_WORK", 1)
    with in_pieces():
        team = start(tied, seeds=1, threads=3)
        assert count_lookups(team) and team._engine.teams.members == 3
        assert team._engine.programs[0].program.layout.is_in_pieces
        watched = start(tied, plugin(post_backprop=lambda gradients: None), threads=1)
        assert_same(team.finish(), watched.finish(), seeds_of_b=slice(1))
