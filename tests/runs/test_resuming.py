import itertools
import json
import random
import runpy
import time
from pathlib import Path

import attrs
import numpy as np
import pytest

import hookprop
from hookprop.runs.folders import locked
from hookprop.runs.store import checkpoints, files
from support import assert_same, problem

X, Y = problem(3, 2)
EPOCHS = 12


@pytest.fixture(autouse=True)
def checkpoint_every_epoch(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) * 0.06)
    monkeypatch.setenv("HOOKPROP_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments: None)  # It is the slow part.
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


class Watch:
    """Counts epochs. At the last that it allows, it tears the weights and presses Ctrl-C."""

    only_watches = True

    def __init__(self, allowed=None):
        self.allowed, self.epochs = allowed, 0

    @hookprop.hookimpl
    def epoch_start(self, run):
        if self.epochs == self.allowed:
            run.weights[0] += 1
            raise KeyboardInterrupt
        self.epochs += 1


@attrs.frozen
class Settings:
    gathers: bool = hookprop.setting(False, "Whether a plugin keeps a list of its own.")
    lr: float = hookprop.setting(0.3, "The learning rate.")


def twice(lab, settings):
    norms = []

    class Gather:
        @hookprop.hookimpl
        def epoch_end(self, run):
            norms.append(np.abs(run.weights[0]).sum(axis=(1, 2)))

    class Shrink:
        @hookprop.hookimpl
        def run_end(self, run):
            run.weights[1] *= 0.5

    options = {"hidden": 4, "epochs": EPOCHS, "lr": settings.lr, "validation": (X[:9], Y[:9])}
    plugins = ["input_noise", "keep_best", Shrink()]
    first = lab.train(X, Y, plugins=plugins + [Gather()] * settings.gathers, **options)
    second = lab.train(X + first.biases[1].sum(), Y, plugins=plugins, **options)
    total = sum(norms, start=np.zeros(len(lab.seeds)))
    return hookprop.Report({"norms": total, "first": first.weights[1][:, 0, 0]}, result=second)


TWICE = hookprop.Scenario(twice, settings=Settings, seeds=3)


def interrupt(after, plugins=(), **options):
    with pytest.raises(KeyboardInterrupt):
        hookprop.run(TWICE, plugins=[*plugins, Watch(after)], out="run", resume=True, **options)


@pytest.mark.parametrize("gathers", [False, True])
@pytest.mark.parametrize("after", [0, 5, EPOCHS, EPOCHS + 7])
def test_a_resumed_scenario_is_the_uninterrupted_one(after, gathers):
    whole = hookprop.run(TWICE, gathers=gathers)
    interrupt(after, gathers=gathers)
    watch = Watch()
    resumed = hookprop.run(TWICE, plugins=[watch], out="run", resume=True, gathers=gathers)
    assert_same(resumed.result, whole.result)
    np.testing.assert_equal(resumed.results, whole.results)
    np.testing.assert_equal(resumed.moments, whole.moments)
    repeated = min(after, EPOCHS) if gathers else 0
    assert watch.epochs == 2 * EPOCHS - after + repeated
    assert not Path("run/checkpoints").exists()


RECURRENT = """
    import hookprop

    def recurrent(x, net):
        return net.apply("gru", net.apply("dropout", x, rate=0.25), units=2)

    @hookprop.hookimpl
    def register_layers():
        return [hookprop.Layer(recurrent)]
"""


@pytest.mark.parametrize("is_plugin", [True, False])
def test_a_run_with_dropout_batch_norm_and_a_gru_resumes_unless_a_layer_is_edited(write, is_plugin):
    def sequences(lab, settings):
        layer = "recurrent" if is_plugin else runpy.run_path("layers.py")["recurrent"]
        options = {"input_shape": (3, 1), "epochs": EPOCHS, "batch_size": 16}
        return hookprop.Report(result=lab.train(X, Y, hidden=["batch_norm", layer], **options))

    def run(*watch, **options):
        plugins = ["layers.py"] * is_plugin + list(watch)
        return hookprop.run(hookprop.Scenario(sequences, seeds=2), plugins=plugins, **options)

    write("layers.py", RECURRENT)
    whole = run()
    with pytest.raises(KeyboardInterrupt):
        run(Watch(5), out="run")
    write("layers.py", RECURRENT.replace("0.25", "0.5"))  # Which changes no prediction.
    with pytest.raises(hookprop.HookpropError, match=r"(layers.py|layer 'recurrent') has changed"):
        run(out="run", resume=True)
    write("layers.py", RECURRENT)
    resumed = run(watch := Watch(), out="run", resume=True)
    assert watch.epochs == EPOCHS - 5 and resumed.result.memories
    assert_same(resumed.result, whole.result)
    np.testing.assert_equal(resumed.moments, whole.moments)


def test_a_failing_write_keeps_the_last_checkpoint_and_the_training(monkeypatch, caplog):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    interrupt(4)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises(hookprop.HookpropError, match=r"weights\.safetensors: No space"):
            hookprop.run(TWICE, out="run", resume=True)
    assert "No checkpoint was saved" in caplog.text
    resumed = hookprop.run(TWICE, plugins=[watch := Watch()], out="run", resume=True)
    assert_same(resumed.result, hookprop.run(TWICE).result)
    assert watch.epochs == 2 * EPOCHS - 4


def test_a_finished_run_is_read_and_not_trained_again():
    first = hookprop.run(TWICE, out="run")
    again = hookprop.run(TWICE, plugins=[Watch(0)], out="run", resume=True)
    assert_same(again.result, first.result)


def test_nothing_may_differ_on_a_resume(write, monkeypatch):
    source = "import hookprop\n@hookprop.hookimpl\ndef epoch_end(run):\n    run.lr *= 0.9\n"
    interrupt(5, plugins := [write("decay.py", source)])

    def refusal(**options):
        with pytest.raises(hookprop.HookpropError) as caught:
            hookprop.run(TWICE, out="run", resume=True, **{"plugins": plugins, **options})
        return str(caught.value)

    assert "other values of lr" in refusal(lr=0.1)
    assert "other seeds" in refusal(seeds=4)
    assert "started with: decay.py" in refusal(plugins=[])
    with locked(Path("run")):
        assert "Another process" in refusal()
    monkeypatch.setitem(globals(), "X", X + 1)
    assert "other data" in refusal()
    Path("run/checkpoints/training-1.safetensors").write_bytes(b"cut")
    assert "cut short" in refusal()
    write("decay.py", source.replace("0.9", "0.8"))
    assert "decay.py has changed" in refusal()


def test_a_short_run_writes_no_checkpoint(monkeypatch):
    monkeypatch.delenv("HOOKPROP_CHECKPOINT_SECONDS")
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    interrupt(EPOCHS + 7)
    assert not list(Path("run", checkpoints.FOLDER).iterdir())


def test_weights_return_to_the_training_that_they_came_from():
    saved = hookprop.run(TWICE, out="saved")
    loaded = hookprop.run(TWICE, weights="saved", lr=0)
    np.testing.assert_array_equal(loaded.result.weights[0], saved.result.weights[0])

    whole = hookprop.run(TWICE, weights="saved")
    np.testing.assert_array_equal(whole.results["first"], saved.results["first"])
    interrupt(EPOCHS + 3, weights="saved")
    assert json.loads(Path("run/run.json").read_text())["first_weights"]
    resumed = hookprop.run(TWICE, weights="saved", out="run", resume=True)
    assert_same(resumed.result, whole.result)


def test_a_folder_that_is_being_filled_is_not_shared(tmp_path):
    (folder := tmp_path / "run").mkdir()
    with locked(folder), pytest.raises(hookprop.HookpropError, match="Another process"):
        hookprop.run(TWICE, out=folder)
    assert folder.exists()


class Shake:
    """Moves the weights by whatever `draw` gives."""

    def __init__(self, draw):
        self.draw = draw

    @hookprop.hookimpl
    def epoch_end(self, run):
        run.weights[0] += 0.01 * self.draw()


def seeded(module):
    module.seed(0)
    return lambda: module.random()


def assert_resumes_as(whole, plugin, epochs_left):
    resumed = hookprop.run(TWICE, plugins=[plugin, watch := Watch()], out="run", resume=True)
    assert_same(resumed.result, whole.result)
    assert watch.epochs == epochs_left


@pytest.mark.parametrize("has_checkpoints", [True, False])
@pytest.mark.parametrize(
    "make",
    [
        lambda: seeded(np.random),
        lambda: seeded(random),
        lambda: np.random.default_rng(0).normal,
        lambda: np.random.Generator(np.random.Philox(0)).normal,
        lambda: np.random.RandomState(0).normal,
        lambda: random.Random(0).random,
    ],
)
def test_a_hook_draws_the_same_random_numbers(make, has_checkpoints, monkeypatch):
    whole = hookprop.run(TWICE, plugins=[Shake(make())])
    if not has_checkpoints:
        monkeypatch.setenv("HOOKPROP_CHECKPOINT_SECONDS", "1e9")
        monkeypatch.setattr(checkpoints, "SECONDS_WORTH_SAVING", 1e9)
    interrupt(EPOCHS + 5, [shake := Shake(make())])
    shake.draw()
    assert_resumes_as(whole, shake, EPOCHS - 5 if has_checkpoints else 2 * EPOCHS)


def test_a_plugin_with_other_values_gets_no_checkpoint(caplog):
    def shake(size):
        return Shake(lambda: size)

    interrupt(5, [shake(1)])
    assert_resumes_as(hookprop.run(TWICE, plugins=[shake(2)]), shake(2), 2 * EPOCHS)
    assert "Shake starts with other values" in caplog.text


def test_a_plugin_that_remembers_the_first_attempt_is_refused():
    def shake():
        sizes = list(range(2 * EPOCHS))
        return Shake(lambda: sizes.pop())

    interrupt(5, [used := shake()])
    with pytest.raises(hookprop.HookpropError, match="Shake still remembers"):
        hookprop.run(TWICE, plugins=[used], out="run", resume=True)
    assert_resumes_as(hookprop.run(TWICE, plugins=[shake()]), shake(), 2 * EPOCHS)


def test_a_file_that_a_hook_read_must_be_the_same(write):
    shake = Shake(lambda: float(Path("size").read_text()))
    write("size", "1")
    interrupt(5, [shake])
    write("size", "2")
    with pytest.raises(hookprop.HookpropError, match="size has changed"):
        hookprop.run(TWICE, plugins=[shake], out="run", resume=True)
    write("size", "1")
    assert_resumes_as(hookprop.run(TWICE, plugins=[shake]), shake, 2 * EPOCHS - 5)


def test_a_memory_in_a_file_is_noticed(caplog):
    class Tally(Shake):
        @hookprop.hookimpl
        def run_start(self):
            Path("tally").write_text("")

    tally = Tally(lambda: Path("tally").write_text(Path("tally").read_text() + "I"))
    interrupt(5, [tally])
    assert "both reads and writes tally" in caplog.text
    assert_resumes_as(hookprop.run(TWICE, plugins=[tally]), tally, 2 * EPOCHS)


def test_another_version_of_a_library_is_refused():
    interrupt(5)
    arrays, facts = files.read_arrays(path := Path("run/checkpoints/training-1.safetensors"))
    facts["inputs"]["version"]["numpy"] = "1.0"
    files.write_arrays(path, arrays, facts)
    with pytest.raises(hookprop.HookpropError, match=r"numpy \(1.0 then\) has changed"):
        hookprop.run(TWICE, out="run", resume=True)

    del facts["inputs"], facts["built_in"]  # As the first release wrote it.
    files.write_arrays(path, arrays, facts | {"format": 1})
    assert_same(hookprop.run(TWICE, out="run", resume=True).result, hookprop.run(TWICE).result)


def test_a_checkpoint_outlives_an_upgrade_of_hookprop_and_its_libraries(caplog):
    interrupt(5)
    arrays, facts = files.read_arrays(path := Path("run/checkpoints/training-1.safetensors"))
    facts["inputs"]["version"]["numpy"] = "1.0"
    facts["built_in"] = facts["sources"]["the plugin input_noise"] = "as it was"
    files.write_arrays(path, arrays, facts)
    interrupt(2)  # Its checkpoint is of today's versions alone.
    assert "Continuing from epoch 5" in caplog.text and "may round differently" in caplog.text
    resumed = hookprop.run(TWICE, plugins=[watch := Watch()], out="run", resume=True)
    assert_same(resumed.result, hookprop.run(TWICE).result)
    assert watch.epochs == 2 * EPOCHS - 7


def test_a_run_resumes_after_an_upgrade_adds_a_setting_and_changes_a_built_in_callback():
    options = {"seeds": 2, "cycles": 6, "out": "run"}
    with pytest.raises(KeyboardInterrupt):
        hookprop.run("noisy-autoencoder", plugins=["clip_norm", Watch(3)], **options)
    described = json.loads(Path("run/run.json").read_text())
    del described["settings"]["follow_to"]
    described["plugins"][0]["sha256"] = "as it was in 0.1.0"
    Path("run/run.json").write_text(json.dumps(described))

    resumed = hookprop.run("noisy-autoencoder", plugins=["clip_norm"], resume=True, **options)
    whole = hookprop.run("noisy-autoencoder", plugins=["clip_norm"], seeds=2, cycles=6)
    assert_same(resumed.result, whole.result)


def test_defaults_that_text_would_change_or_refuse_resume(cli, write):
    write(
        "listed.py",
        """
        import pathlib, attrs, hookprop

        @attrs.frozen
        class Settings:
            inputs: tuple[float, ...] = hookprop.setting((0, 10), "Numbers.")
            limit: float = hookprop.setting(float("inf"), "The most.")

        def listed(lab, settings):
            if not pathlib.Path("allowed").exists():
                raise KeyboardInterrupt
            return hookprop.Report({"sum": [min(sum(settings.inputs), settings.limit)]})

        @hookprop.hookimpl
        def register_scenarios():
            return [hookprop.Scenario(listed, settings=Settings)]
        """,
    )
    assert cli("run", "listed", "--plugin", "listed.py", "--out", "run").returncode == 130
    write("allowed", "")
    done = cli("resume", "run", "--plugin", "listed.py", "--json")
    assert json.loads(done.stdout)["results"] == {"sum": [10]}
    assert hookprop.open_run("run").summary["settings"] == {"inputs": "0,10", "limit": "inf"}
