"""What the page shows is the run that `hookprop run` makes."""

import base64
import json
import shlex
import types

import numpy as np
import pytest

import hookprop
from hookprop_plugins.watch import scenes
from hookprop_plugins.watch.frames import frame as frame_of
from hookprop_plugins.watch.recipe import Recipe
from hookprop_plugins.watch.session import Session
from hookprop_plugins.watch.speeds import USUAL_SPEED
from hookprop_scenarios.common.fonts import read_font


def assert_same_weights(a, b):
    for name, array in a.arrays.items():
        np.testing.assert_array_equal(array, b.arrays[name], err_msg=name)


def wander(client, cycles):
    """Steps, runs at two speeds, and comes to rest at the end of a cycle."""
    for button in ("step", "step", "step-cycle", "step"):
        client.order(button)
    for speed in (2, 6):
        client.order("speed", speed)
        client.order("run")
        client.until(lambda frame, at=speed: frame["speed"] == at and frame["is_running"])
    client.until(lambda frame: frame["stage"]["cycle"] >= cycles)
    client.order("step")
    stage = client.until(lambda frame: not frame["is_running"])["stage"]
    client.order("step-cycle")
    ended = f"cycle {stage['cycle']:,}"
    return client.until(lambda frame: frame["command"]["note"].endswith(ended))


@pytest.mark.parametrize("name", ["ocr", "noisy-autoencoder", "random-autoencoder"])
def test_a_stepped_and_paused_run_has_the_weights_of_a_plain_one(watch, name):
    client = watch(name, seed=5)
    cycles = wander(client, 30)["stage"]["cycle"]
    plain = hookprop.run(name, seeds=[5], cycles=cycles, stop_at_match=False)
    assert_same_weights(client.networks(), plain.result)


def test_the_command_repeats_a_shuffled_run(watch, own_plugin, cli):
    client = watch("halves", seed=3, plugins=[own_plugin], lr=0.02, epochs=10**6)
    command = shlex.split(wander(client, 5)["command"]["text"])
    assert cli(*command[1:], "--out", "again").returncode == 0
    assert_same_weights(client.networks(), hookprop.load_weights("again"))


def test_the_command_keeps_the_length_that_a_users_schedule_may_depend_on(watch, write):
    source = "import hookprop\n@hookprop.hookimpl\ndef epoch_start(run): run.lr = 9 / run.epochs"
    client = watch("autoencoder", plugins=[write("my schedule.py", source)], cycles=70)
    client.order("step-cycle")
    command = client.until(lambda frame: frame["stage"]["step"] == 36)["command"]["text"]
    assert shlex.split(command)[-4:] == ["--set", "cycles=70", "--plugin", "my schedule.py"]


def test_each_step_shows_what_a_hook_sees(watch):
    seen = []

    class Spy:
        @hookprop.hookimpl
        def post_forward(self, batch, activations):
            seen.append((batch.x[0, 0].tolist(), activations[-1][0, 0].tolist()))

    hookprop.run("noisy-autoencoder", seeds=1, cycles=2, plugins=[Spy()])
    client = watch("noisy-autoencoder")
    for step in (1, 2, 3, 73, 74):
        if step == 73:
            client.order("step-cycle")
            client.stage_at(72)
        client.order("step")
        pattern = client.stage_at(step)["pattern"]
        assert (pattern["x"], pattern["lesson"]["outputs"]) == seen[step - 1]
        assert pattern["kind"] == ("glyph" if step % 2 else "noise")
        assert pattern["loss"] < pattern["lesson"]["loss"]


@pytest.mark.parametrize("batch_size", [1, 150])
def test_a_step_shows_a_row_of_its_own_shuffled_batch(watch, batch_size):
    seen = []

    class Spy:
        @hookprop.hookimpl
        def pre_forward(self, batch):
            seen.append(batch.x[0].tolist())

    settings = {"batch_size": batch_size, "epochs": 2, "frames": 0}
    hookprop.run("spirals", seeds=1, plugins=[Spy()], **settings)
    client = watch("spirals", **settings)
    for step in range(1, 5):
        client.order("step")
        stage = client.stage_at(step)
        assert stage["pattern"]["x"] in seen[step - 1]
        assert stage["pattern"]["lesson"]["rows"] == len(seen[step - 1])
    assert stage["classes"] == ["first arm", "second arm"]


def test_a_users_hooks_keep_their_order_in_a_step():
    calls = []
    marks = {"last": {"trylast": True}, "a": {}, "b": {}, "first": {"tryfirst": True}, "guest": {}}

    def caller(name):
        hook = hookprop.hookimpl(**marks[name])(lambda: calls.append(name))
        return types.SimpleNamespace(post_update=hook)

    *own, guest = map(caller, marks)
    with hookprop.start([0, 1], [0, 1], plugins=own) as training:
        training.step(plugins=[guest])
        training.step()
    assert calls == ["first", "a", "b", "guest", "last", "first", "a", "b", "last"]


def test_fresh_patterns_are_noise(watch):
    client = watch("random-autoencoder")
    client.order("step")
    assert client.stage_at(1)["pattern"]["kind"] == "noise"


def test_the_full_match_cycle_is_filled_once_and_training_goes_on(watch):
    expected = hookprop.run("autoencoder", seeds=[2]).results["full_match_cycle"][0]
    client = watch("autoencoder", seed=2, cycles=300)
    assert client.stage_at(0)["full_match_cycle"] is None
    stage = client.finish()["stage"]
    assert (stage["full_match_cycle"], stage["cycle"]) == (expected, 300)
    assert stage["curves"]["metrics"]["defined_recognised"][-1] == 36


def test_a_drawing_is_answered_by_the_network_on_screen(watch):
    client, glyph = watch("ocr"), read_font()[1][7]
    client.order("draw", glyph.tolist())
    drawing = client.until(lambda frame: frame["stage"]["drawing"])["stage"]["drawing"]
    assert drawing["outputs"] == client.networks().predict(glyph[None])[0, 0].tolist()


def test_an_action_and_loading_change_the_live_weights(watch):
    client = watch("ocr")
    saved, before = client.get("weights"), client.networks()
    client.order("action", "×10 output weights")
    np.testing.assert_array_equal(client.networks().weights[1], 10 * before.weights[1])
    client.until(lambda frame: "without your changes" in frame["command"]["note"])
    client.order("weights", saved)
    client.order("step-cycle")
    client.stage_at(36)
    assert_same_weights(client.networks(), hookprop.run("ocr", seeds=1, cycles=1).result)


def test_the_boundary_agrees_with_the_network(watch, own_plugin):
    client = watch("halves", plugins=[own_plugin])
    boundary = client.finish()["stage"]["boundary"]
    side, (left, bottom), (right, top) = boundary["side"], boundary["low"], boundary["high"]
    winners = np.frombuffer(base64.b64decode(boundary["winners"]), "u1").reshape(side, side)
    middles = (np.arange(side) + 0.5) / side
    x, y = np.meshgrid(left + middles * (right - left), top - middles * (top - bottom))
    assert np.mean(winners == (x > y)) > 0.95


@pytest.mark.parametrize(
    ("y", "classes", "legend"),
    [([0, 1], ["cat"], ["not cat", "cat"]), ([[2, 7], [3, 9]], ["a", "b"], ["a low", "a high"])],
)
def test_the_boundarys_legend_names_what_its_colours_show(y, classes, legend):
    result = hookprop.Lab().train([[0, 0], [1, 1]], y, classes=classes, hidden=[], epochs=0)
    boundary = scenes.boundary(result, result.data)
    assert boundary["legend"] == legend and base64.b64decode(boundary["classes"]) == b"\0\1"


def test_an_ended_run_waits_and_the_main_one_is_shown_at_the_end(watch, own_plugin):
    client = watch("halves", plugins=[own_plugin], epochs=1)
    client.order("step-cycle")
    assert client.until(lambda frame: frame["stage"]["has_ended"])["stage"]["number"] == 1
    client.order("step")
    second = client.until(lambda frame: frame["stage"]["number"] == 2)["stage"]
    assert (second["step"], len(second["layers"]), second["title"]) == (0, 2, "<b>flat</b>")
    main = client.finish()["stage"]
    assert (len(main["layers"]), main["number"]) == (3, 1)


def test_a_frame_does_not_grow_with_the_run(watch, own_plugin):
    frames = [watch("halves", plugins=[own_plugin], epochs=n).finish() for n in (2000, 20_000)]
    short, long = (len(json.dumps(frame)) for frame in frames)
    assert long < 1.05 * short


def test_every_built_in_scenario_opens_with_a_network_that_can_be_stepped(watch):
    client = watch("autoencoder")
    names = json.loads(client.get("setup"))["scenarios"]
    assert names and sorted(names) == hookprop.Registry().names(hookprop.Scenario)
    for name in names:
        client.order("reset", {"scenario": name})
        client.order("step")
        frame = client.until(lambda frame: frame["message"] or frame["stage"]["step"] != 0)
        assert not frame["message"], name
        assert frame["stage"]["figures"], name


def test_the_page_knows_the_shape_of_a_font(watch, write):
    own = write("font.txt", "L\n#..\n#..\n#..\n###\n\nT\n###\n.#.\n.#.\n.#.\n")
    client = watch("autoencoder", font=own)
    forms = client.until(lambda frame: frame["stage"])["stage"]["forms"]
    assert forms["x"]["shape"] == forms["y"]["shape"] == [4, 3, 1]


def test_a_frame_that_is_sent_late_has_the_tally_of_its_own_step():
    session = Session(Recipe.of("ocr", {}, 0, []), USUAL_SPEED, lambda session: None)
    frames = []
    for _ in range(2):
        session.ask(Session.step).result()
        frames.append(session.ask(frame_of).result())
    session.close(patience=10)
    assert [len(frame["stage"]["recognised_in_cycle"]) for frame in frames] == [1, 2]
