import inspect
import json
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop.runs.lab import RESERVED


def test_unfinished_seeds_count_as_the_slowest():
    spread = hookprop.Spread.of([1, 2, np.nan, np.nan, 3])
    assert (spread.median, spread.missing) == (3, 2)
    assert spread.describe() == (
        "3 (median of 5 seeds; not reached in 2, and between 1 and 3 in the other 3)"
    )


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
            figure.text(0, 0, "away")

        @hookprop.hookimpl
        def register_visualizers():
            return [hookprop.Visualizer(wander)]
    """
    done = cli("run", "shoes", "--plugin", write("wander.py", text), "--out", "here")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "here/wander.png").exists() and (tmp_path / "here/summary.json").exists()


def test_where_higher_is_better_unfinished_seeds_rank_lowest():
    spread = hookprop.Spread.of([1, 2, np.nan, np.nan, 3], higher_is_better=True)
    assert spread.describe(missing="diverged") == (
        "1 (median of 5 seeds; diverged in 2, and between 1 and 3 in the other 3)"
    )


def test_no_setting_can_hide_behind_an_option_of_run():
    parameters = inspect.signature(hookprop.run).parameters.values()
    assert tuple(each.name for each in parameters if each.kind is each.KEYWORD_ONLY) == RESERVED


def test_a_lab_lets_its_maker_change_and_drive_each_training():
    def lesson(lab, settings):
        result = lab.train(np.eye(2), np.eye(2), epochs=9, features="ab", title="First")
        return hookprop.Report(result=result)

    def briefly(start, options, title):
        with start(**options | {"hidden": 3}) as training:
            seen.append((title, training.run.given_data.features))
            training.epoch(2)
        return training.run.result()

    seen, lab = [], hookprop.Lab([4, 7], on_train=briefly)
    result = lab.run(*lab.prepare(hookprop.Scenario(lesson), {})).result
    assert seen == [("First", ("a", "b"))] and result.sizes == [2, 3, 2]
    assert result.seeds.tolist() == [4, 7] and result.epochs_run.tolist() == [2, 2]


def test_a_visualizer_whose_fits_fails_loses_no_run(cli, write):
    text = """
        import hookprop

        @hookprop.hookimpl
        def register_visualizers():
            return [hookprop.Visualizer(print, name="odd", fits=lambda result: result.nothing)]
    """
    done = cli("run", "shoes", "--plugin", write("odd.py", text), "--out", "here")
    assert done.returncode == 1 and "nothing" in done.stderr and "The run is saved" in done.stderr
    assert hookprop.open_run("here").networks.sizes[-1] == 1


def test_a_commands_json_takes_numpys_numbers(tmp_path):
    facts = {"loss": np.float32(0.5), "counts": np.arange(2)}
    hookprop.files.write_json(tmp_path / "a.json", facts)
    assert hookprop.files.read_json(tmp_path / "a.json") == {
        "format": 2,
        "loss": 0.5,
        "counts": [0, 1],
    }
    assert json.dumps(hookprop.files.plain([np.float32("nan"), np.int64(2)])) == "[null, 2]"
    with pytest.raises(hookprop.HookpropError, match="another key"):
        hookprop.files.write_json(tmp_path / "a.json", {"format": "png"})


def test_one_finding_needs_no_list_and_plots_need_names():
    assert hookprop.Report(findings="It works").findings == ["It works"]
    for plots in ([hookprop.Plot("learning_curves")], {"curves": object()}):
        with pytest.raises(hookprop.HookpropError, match="a Plot or a Film for each name"):
            hookprop.Report(plots=plots)
