import json
import types

import numpy as np
import pytest

import hookprop
from hookprop import testing
from hookprop.tools.loop import timing
from support import assert_same, plugin, problem

X, Y = problem(3, 2, rows=8)
OPTIONS = {"hidden": [4], "batch_size": 4, "epochs": 2, "seeds": 2, "optimizer": "sgd"}


def halve(gradients):
    gradients.weights[0] /= 2


def test_the_recorder_keeps_copies_of_what_the_other_plugins_left():
    recorder, halving = testing.Recorder(), plugin(post_backprop=halve)
    result = hookprop.train(X, Y, plugins=[recorder, halving], **OPTIONS)
    assert_same(result, hookprop.train(X, Y, plugins=[halving], **OPTIONS))
    step = ["pre_forward", "post_forward", "post_backprop", "post_update"]
    assert recorder.names == ["run_start", *["epoch_start", *step * 2, "epoch_end"] * 2, "run_end"]
    for before, after in zip(*map(recorder.of, step[2:]), strict=True):
        moved = before.values["weights"][0] - after.values["weights"][0]
        np.testing.assert_allclose(moved, 0.1 * before.values["gradients"].weights[0], atol=1e-6)


def test_the_recorder_hears_only_what_it_is_asked_to():
    hookprop.train(X, Y, plugins=[recorder := testing.Recorder("epoch_end")], **OPTIONS)
    assert [(event.epoch, event.step) for event in recorder.events] == [(1, 2), (2, 4)]
    with pytest.raises(hookprop.HookpropError, match="Did you mean 'epoch_end'"):
        testing.Recorder("epoch_ends")


def test_listeners_are_in_order_and_each_is_charged_its_own_time(monkeypatch):
    clock, calls = [0.0], []
    monkeypatch.setattr(timing, "time", types.SimpleNamespace(perf_counter=lambda: clock[0]))

    def spend(name, seconds):
        calls.append(name)
        clock[0] += seconds

    class Slow:
        @hookprop.hookimpl(every=2)
        def post_update(self, run):
            spend("Slow", 100)

    class First:
        @hookprop.hookimpl(tryfirst=True)
        def post_update(self):
            spend("First", 10)

    class Around:
        @hookprop.hookimpl(wrapper=True)
        def post_update(self, batch):
            spend("Around", 1)
            results = yield
            clock[0] += 2
            return results

    loop = testing.time_training(X, Y, plugins=[Slow(), First(), Around()], **OPTIONS)
    assert [each.plugin for each in loop.listeners] == calls[-3:] == ["Around", "First", "Slow"]
    assert [(each.calls, each.seconds) for each in loop.listeners] == [(4, 12), (4, 40), (2, 200)]
    assert "- Slow every 2 steps 2 200,000.00 79.4%" in " ".join(str(loop).split())


def test_a_timed_hook_that_fails_is_still_named():
    def around():
        return (yield)

    wrapping = types.SimpleNamespace(epoch_end=hookprop.hookimpl(wrapper=True)(around))
    with pytest.raises(ZeroDivisionError) as caught:
        testing.time_training(X, Y, plugins=[wrapping, plugin(epoch_end=lambda: 1 / 0)], **OPTIONS)
    assert "In epoch_end of the plugin" in caught.value.__notes__[0]


def test_the_command_adds_up_alike_trainings_and_saves_nothing(cli, write, tmp_path):
    write(
        "mine.py",
        """
        import hookprop
        def thrice(lab, settings):
            for own in ([], [], ["clip_norm"]):
                lab.train([0, 1], [0, 1], epochs=5, plugins=own)
            return hookprop.Report()
        @hookprop.hookimpl
        def register_scenarios():
            return [hookprop.Scenario(thrice)]
        @hookprop.hookimpl
        def post_backprop():
            print("noise")
        """,
    )
    twice, once = json.loads(cli("loop", "thrice", "--plugin", "mine.py", "--json").stdout)["loops"]
    assert (twice["trainings"], twice["listeners"][0]["calls"]) == (2, 10)
    heard = [each["plugin"] for each in once["listeners"] if each["event"] == "post_backprop"]
    assert heard == ["clip_norm", "mine.py"]
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]
