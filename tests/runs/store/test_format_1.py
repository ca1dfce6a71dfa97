"""What version 0.1.0 saved in the middle of a training continues.

It wrote `format-1-interrupted` with the settings `SPIRALS`, first weights, and Ctrl-C in epoch 5.
`format-1-snapshot` is its snapshot after epoch 3 of `OPTIONS`, with that run's end under final/.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import hookprop
from hookprop.runs.store import files
from support import plugin

FIXTURES = Path(__file__).parent / "fixtures"
SPIRALS = {"dataset": "moons(rows=40)", "hidden": [4], "activation": "prelu", "frames": 0}
X = np.linspace(-1, 1, 24).reshape(12, 2) ** [1, 2]
OPTIONS = {
    "hidden": [3, 2], "activation": ["prelu", "prelu(per=unit)"], "output": "identity",
    "loss": "mse", "seeds": 2, "epochs": 6, "batch_size": 5, "lr": 0.05, "dtype": "float64",
}  # fmt: skip


def restored(snapshot, **options):
    restoring = plugin(run_start=lambda run: run.restore(snapshot))
    return hookprop.train(X, np.sin(3 * X[:, :1]), plugins=[restoring], **OPTIONS | options)


def test_a_stored_snapshot_restores_with_the_optimizer_s_state():
    snapshot = safetensors.numpy.load_file(FIXTURES / "format-1-snapshot.safetensors")
    for name, array in restored(snapshot).arrays.items():
        np.testing.assert_allclose(array, snapshot[f"final/{name}"], rtol=1e-10)
    for options in ({"hidden": [3, 3]}, {"activation": "relu"}, {"optimizer": "sgd(momentum=0.9)"}):
        with pytest.raises(hookprop.HookpropError, match="does not fit"):
            restored(snapshot, **options)


@pytest.mark.parametrize(
    "change, message",
    [
        ({}, "Continuing from epoch 4 of 8"),
        ({"rows": 0}, "other data or options, so this training is repeated"),
        ({"sources": {"the plugin own.py": "0"}}, "own.py has changed, so this training is rep"),
    ],
)
def test_an_interrupted_run_ends_as_an_uninterrupted_one(monkeypatch, caplog, change, message):
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments: None)
    saves = Path(shutil.copytree(FIXTURES / "format-1-interrupted", "run"), "checkpoints")
    whole = hookprop.run(
        "spirals", seeds=2, epochs=8, weights=saves / "start.safetensors", **SPIRALS
    )
    if change:
        arrays, facts = files.read_arrays(saves / "training-1.safetensors")
        files.write_arrays(saves / "training-1.safetensors", arrays, facts | change)
    resumed = hookprop.Job.interrupted("run", hookprop.Registry()).run()
    assert message in caplog.text and "moments/2/0.weights" in resumed.moments
    for name, array in hookprop.open_run("run").networks.arrays.items():
        np.testing.assert_allclose(array, whole.result.arrays[name], atol=1e-5)


def test_a_finished_run_has_today_s_options_and_saves_in_today_s_format():
    saved = hookprop.open_run(shutil.copytree(FIXTURES / "format-1-spirals", "run"))
    result = hookprop.redraw(saved, hookprop.Drawing(), out="again").result
    assert (result.options["input_shape"], result.options["bias"]) == ([2], True)
    hookprop.save_weights(result, "w")
    assert files.read_arrays(Path("w"))[1]["format"] == 2
    np.testing.assert_array_equal(hookprop.load_weights("w").predict(X), result.predict(X))
