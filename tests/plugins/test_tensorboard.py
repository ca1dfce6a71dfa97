"""What TensorBoard's own readers show after a resume, or after a change of the working folder."""

import os
from pathlib import Path

import pytest

import hookprop
from support import problem

pytest.importorskip("tensorboard")
X, Y = problem(3, 2)


def curves(folder):
    from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator

    scalars = event_accumulator.EventAccumulator(folder).Reload().Scalars("loss")
    tensors = plugin_event_accumulator.EventAccumulator(folder).Reload().Tensors("loss")
    return [[event.step for event in events] for events in (scalars, tensors)]


@pytest.mark.parametrize("last", [10, 6])
def test_a_resume_from_an_earlier_epoch_leaves_one_curve(last):
    def start(epochs):
        return hookprop.start(X, Y, hidden=4, epochs=epochs, plugins=["tensorboard"])

    with start(10) as training:
        training.epoch(3)
        snapshot = training.run.snapshot()
        training.finish()
    with start(10) as training:
        training.run.restore(snapshot)
        training.epoch(last - 3)
    assert [path.name for path in Path("tensorboard").iterdir()] == ["run-1"]
    assert curves("tensorboard/run-1/seed-0") == [list(range(1, last + 1))] * 2


def test_the_folder_stays_where_it_was_named(tmp_path):
    @hookprop.hookimpl
    def run_start():
        os.chdir(tmp_path / "away")

    Path("away").mkdir()
    hookprop.train(X, Y, hidden=4, epochs=2, plugins=[run_start, "tensorboard"])
    assert curves(str(tmp_path / "tensorboard/run-1/seed-0")) == [[1, 2]] * 2
