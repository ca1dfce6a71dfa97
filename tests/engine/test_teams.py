"""Several threads on one network: every kind of kernel gives the bits that one thread does."""

import numpy as np
import pytest

import hookprop
from hookprop.engine.runtime import threads
from support import assert_same, in_layout, plugin


def paired_rows(x, net):
    return x + np.tanh(x @ x.T) @ net.dense(x, x.shape[-1]) / 40


SEQUENCES = ["conv(channels=3, size=2, padding=1)", "batch_norm", "dropout", "rnn(units=5)"]


@pytest.mark.parametrize(
    "hidden, in_lanes",
    [(SEQUENCES, "units"), (SEQUENCES, "rows"), (["flatten", paired_rows], "units")],
)
def test_a_team_changes_no_bit(monkeypatch, hidden, in_lanes):
    monkeypatch.setattr(threads, "TEAM_WORK", 1)
    x, labels = np.random.default_rng(0).normal(size=(80, 4, 2)), np.arange(80) % 3
    options = {"hidden": hidden, "input_shape": (4, 2), "loss": "cross_entropy", "batch_size": 40}

    def shift(batch):
        batch.x += 1

    with in_layout(in_lanes):
        alone = hookprop.train(
            x, labels, epochs=9, threads=1, plugins=[plugin(3, pre_forward=shift)], **options
        )
        team = hookprop.start(
            x, labels, epochs=9, threads=3, plugins=[plugin(3, pre_forward=shift)], **options
        )
        assert team._engine.teams.members == 3
        assert_same(team.finish(), alone)


def test_a_batch_that_a_hook_changes_is_trained_on_with_rows_in_the_lanes():
    x, labels = np.random.default_rng(0).normal(size=(80, 4, 2)).astype("f4"), np.arange(80) % 3
    options = {
        "hidden": SEQUENCES,
        "input_shape": (4, 2),
        "loss": "cross_entropy",
        "batch_size": 40,
    }

    def double(batch):
        batch.x *= 2

    with in_layout("rows"):
        changed = hookprop.train(
            x, labels, epochs=2, plugins=[plugin(pre_forward=double)], **options
        )
        assert_same(changed, hookprop.train(2 * x, labels, epochs=2, **options))
