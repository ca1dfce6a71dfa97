"""Changes in mid-run, rewinding and races, against runs that nobody watched."""

import json
import time

import numpy as np
import pytest

import hookprop
from hookprop_plugins.watch import timeline
from hookprop_plugins.watch.silence import Silence
from hookprop_plugins.watch.stage import Stage

HOOK = """
    import itertools
    import time

    import hookprop

    calls = itertools.count()

    @hookprop.hookimpl
    def epoch_start(run):
        run.lr = 0.1 + {} % 997 / 1e4
"""


def train_to(client, cycle):
    for _ in range(cycle - client.until(lambda frame: True)["stage"]["cycles_done"]):
        client.order("step-cycle")
    client.until(lambda frame: frame["stage"]["cycles_done"] == cycle)
    return client.networks()


def assert_same(first, second):
    for name, array in first.parameters.items():
        np.testing.assert_array_equal(array, second.parameters[name])


@pytest.fixture
def restored(monkeypatch):
    """Takes a snapshot at every chance, and lists the cycles of those that were restored."""
    cycles, restore = [], timeline.Snapshot.restore
    monkeypatch.setattr(timeline, "FIRST_SPACING", 0)
    monkeypatch.setattr(
        timeline.Snapshot,
        "restore",
        lambda self, *rest: (cycles.append(self.cycle), restore(self, *rest)),
    )
    return cycles


def test_a_rewound_run_has_the_weights_and_findings_of_an_unbroken_one(watch, restored):
    client = watch("backprop", epochs=6)
    unbroken, weights = client.finish(), client.networks()
    client.order("reset", {"scenario": "backprop", "settings": {"epochs": 6}})
    train_to(client, 3)
    client.order("lr", {"lr": 3})
    assert client.finish()["report"] != unbroken["report"]
    for cycle in (3, 1, 0):
        client.order("rewind", {"cycle": cycle})
        frame = client.finish()
        assert (frame["report"], frame["command"]) == (unbroken["report"], unbroken["command"])
        assert frame["stage"]["curves"] == unbroken["stage"]["curves"]
        assert_same(client.networks(), weights)
    assert restored[0] == 3


@pytest.mark.parametrize("most_snapshots", [0, 32])
def test_earlier_changes_survive_rewinding(watch, restored, monkeypatch, most_snapshots):
    monkeypatch.setattr(timeline, "MOST_SNAPSHOTS", most_snapshots)
    client = watch("ocr")
    client.order("step-phase")  # These changes are in the middle of a cycle.
    client.stage_at(1)
    outgoing = client.networks().weights[1][0, 2]
    client.order("silence", {"layer": 0, "unit": 2})
    client.order("weight", {"layer": 1, "unit": 0, "weight": -3})
    client.order("lr", {"lr": 0.2})
    silent_weight = {"layer": 1, "source": 2, "unit": 0, "weight": 1}
    assert "Wake it first" in client.refusal("weight", silent_weight)
    changed = train_to(client, 3)
    client.order("rewind", {"cycle": 2})
    assert_same(train_to(client, 3), changed)
    assert restored == ([2] if most_snapshots else [])
    assert not changed.weights[1][0, 2].any()
    client.order("silence", {"layer": 0, "unit": 2})
    np.testing.assert_array_equal(client.networks().weights[1][0, 2, 1:], outgoing[1:])


def test_rewinding_a_later_training_repeats_the_changes_to_an_earlier_one(watch, own_plugin):
    client = watch("halves", plugins=[own_plugin], epochs=3)
    train_to(client, 1)
    client.order("lr", {"lr": 0.3})
    client.order("skip")
    client.until(lambda frame: frame["stage"]["number"] == 2)
    train_to(client, 2)
    client.order("rewind", {"cycle": 1})
    assert client.stage_at(7)["number"] == 2
    client.finish()
    rewound = client.networks()  # The first training's.
    client.order("rewind", {"cycle": 1})
    client.order("lr", {"lr": 0.3})
    client.finish()
    assert_same(client.networks(), rewound)


def test_a_hook_that_remembers_is_replayed_and_one_that_reads_the_clock_is_refused(watch, write):
    client = watch("backprop", plugins=[write("counts.py", HOOK.format("next(calls)"))])
    unbroken = train_to(client, 4)
    client.order("rewind", {"cycle": 2})
    assert_same(train_to(client, 4), unbroken)

    client = watch("backprop", plugins=[write("clock.py", HOOK.format("time.time_ns() / 7"))])
    before = train_to(client, 4)
    assert "cannot be rewound" in client.refusal("rewind", {"cycle": 3})
    assert_same(client.networks(), before)


def test_snapshots_and_changes_keep_to_the_budget(monkeypatch, restored):
    monkeypatch.setattr(timeline, "BUDGET", 8000)
    with hookprop.start([[0, 1]], [[1]], hidden=[2], epochs=100) as training:
        stage, line = Stage(training.run, 1, training), timeline.Timeline(True, spacing=1)
        for _ in range(60):
            training.epoch()
            line.note_training(stage, seconds=1)
            assert line.size <= 8000
        assert line.snapshots[0].cycle < 35 < line.snapshots[-1].cycle
        (changed := training.run.copy()).weights[0] = 7
        for _ in range(200):
            line.note_change(stage, "the weights", changed)
        assert line.size <= 8000
        training.epoch()
        assert not line.rewind(stage, 60).timeline.changes
        with pytest.raises(hookprop.HookpropError, match="did not fit"):
            line.rewind(stage, 61)


def test_two_silences_that_share_weights_give_them_back():
    networks = hookprop.Networks.from_arrays(
        {"2.weights": np.ones((1, 4, 1)), "2.biases": np.ones((1, 1))},
        ["max_pool(size=1)", "flatten"], ["relu", "relu", "identity"], (2, 2), (1,),
    )  # fmt: skip
    silence = Silence()
    for layer, left in [(0, 2), (1, 2), (0, 3), (1, 4)]:
        silence = silence.toggled(networks, layer, 1)
        silence.hold(networks)
        assert networks.weights[0].sum() == left


def test_loaded_weights_wake_a_silent_neuron(watch):
    client = watch("backprop")
    saved, content = client.networks(), client.get("weights")
    client.order("silence", {"layer": 0, "unit": 1})
    client.order("weights", content)
    assert_same(client.networks(), saved)
    assert client.until(lambda frame: True)["stage"]["silent"] == []


def test_bad_orders_are_refused_and_change_nothing(watch):
    client = watch("backprop")
    race = {"setting": "lr", "first": 1, "second": 2, "seeds": 5, "cycles": 5}
    for path, wish, reason in [
        ("lr", {"lr": "nan"}, "must be a number"),
        ("lr", {"lr": -1}, "0 or more"),
        ("weight", {"layer": 0, "source": 2, "unit": 0, "weight": 1}, "no such weight"),
        ("weight", {"layer": 9, "unit": 0, "weight": 1}, "no such weight"),
        ("silence", {"layer": 1, "unit": 0}, "Only a hidden neuron"),
        ("rewind", {"cycle": "1,000"}, "from 0 to 0"),
        ("rewind", {"cycle": "0,0"}, "whole number"),
        ("race", race | {"seeds": 101}, "from 2 to 100"),
        ("race", race | {"setting": "rate"}, "rate"),
        ("race", race | {"second": " "}, "two values"),
    ]:
        assert reason in client.refusal(path, wish)
    assert "your changes" not in client.until(lambda frame: True)["command"]["note"]


def test_a_races_lines_and_bands_are_those_of_unwatched_seeds(watch):
    client = watch("ocr", seed=3)
    client.order("race", {"setting": "lr", "first": 0.5, "second": 0.1, "seeds": 20, "cycles": 3})
    while (standing := json.loads(client.get("race")))["is_running"]:
        time.sleep(0.05)
    for side, lr in zip(standing["sides"], [0.5, 0.1], strict=True):
        losses = hookprop.run("ocr", seeds=range(3, 23), lr=lr, cycles=3).result.history["loss"]
        curves, ranked = side["metrics"]["loss"], np.sort(losses, axis=0)
        assert curves["own"] == losses[0].tolist()
        assert (curves["low"], curves["high"]) == (ranked[1].tolist(), ranked[-2].tolist())


def test_findings_and_a_divergence_say_that_the_run_was_changed(watch):
    client = watch("neuron", epochs=2)
    client.order("lr", {"lr": 0})
    first, *_, last = client.finish()["report"]["findings"]
    assert "your changes to the learning rate" in first and "nothing was learned" in last
    client.order("reset", {"scenario": "gradient-descent"})
    client.order("lr", {"lr": 1e29})
    client.order("run")
    assert "diverged after your changes" in client.until(lambda frame: frame["message"])["message"]
