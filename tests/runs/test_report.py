from pathlib import Path

import numpy as np
import pytest

import hookprop


def test_unfinished_seeds_count_as_the_slowest():
    spread = hookprop.Spread.of([1, 2, np.nan, np.nan, 3])
    assert (spread.median, spread.missing) == (3, 2)
    assert spread.describe() == "3 (median; seeds range from 1 to never)"


def test_labels_stay_text():
    def draw(figure):
        axes = figure.subplots()
        axes.semilogy([1, 1000])
        axes.set_title(r"$\not{math$")

    with hookprop.Plot(draw).drawn() as figure:
        figure.savefig("figure.png")
        assert "100" in [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_an_attached_visualizer_is_drawn(write):
    source = """
        import hookprop

        def mine(figure, result):
            figure.subplots().imshow(result.weights[0][0])

        @hookprop.hookimpl
        def register_visualizers():
            return [hookprop.Visualizer(mine)]
    """
    hookprop.run("autoencoder", seeds=1, plugins=[write("mine.py", source)], out="out")
    assert Path("out/mine.png").stat().st_size > 1000


def test_results_must_have_one_number_a_seed():
    scenario = hookprop.Scenario(lambda lab, settings: hookprop.Report({"a": [1, 2]}), name="s")
    with pytest.raises(hookprop.HookpropError, match="one number for each of the 3 seeds"):
        hookprop.run(scenario, seeds=3)


def test_a_plugin_that_changes_folder_on_import_or_while_drawing_loses_no_run(cli, write, tmp_path):
    write("elsewhere/keep", "")
    text = """
        import os, hookprop

        AWAY = os.path.abspath("elsewhere")
        os.chdir(AWAY)

        def wander(figure, result):
            os.chdir(AWAY)

        @hookprop.hookimpl
        def register_visualizers():
            return [hookprop.Visualizer(wander)]
    """
    done = cli("run", "shoes", "--plugin", write("wander.py", text), "--out", "here")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "here/wander.png").exists() and (tmp_path / "here/summary.json").exists()
