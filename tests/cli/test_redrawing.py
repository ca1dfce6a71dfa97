from pathlib import Path

import pytest
from PIL import Image

import hookprop

LESSON = """
    import numpy as np
    import hookprop

    def line(figure, values, result, title):
        figure.set_size_inches(2, 1.5)
        figure.subplots().plot(values["y"], result.history["loss"][0, :3])
        figure.suptitle(title)

    def bar(figure, result):
        figure.set_size_inches(1.5, 1.5)
        figure.add_artist(__import__("matplotlib").lines.Line2D([0, 1], result.biases[1][0] + 0.5))

    def lesson(lab, settings):
        x = np.eye(4)[:, :3]
        result, other = (lab.train(x, np.eye(2)[[0, 0, 0, 1]], hidden=4, epochs=n, lr=0.1) for n in (4, 3))
        plots = {
            "line": hookprop.Plot(line, {"y": np.arange(3)}, other, title="$a$"),
            "closure": hookprop.Plot(lambda figure: bar(figure, result)),
        }
        return hookprop.Report({}, [hookprop.Table(["a"], [["<b>"]])], plots, result)

    @hookprop.hookimpl
    def register_scenarios():
        return [hookprop.Scenario(lesson)]

    @hookprop.hookimpl
    def register_visualizers():
        return [hookprop.Visualizer(bar), hookprop.Visualizer(bar, name="no", fits=lambda r: False)]
"""  # noqa: E501


@pytest.fixture
def lesson(cli, write):
    write("lesson.py", LESSON)
    return lambda *arguments: cli(*arguments, "--plugin", "lesson.py")


def test_a_report_is_the_same_page_without_training(lesson, monkeypatch, caplog):
    assert lesson("run", "lesson", "--out", "run", "--format", "pdf").returncode == 0
    assert Path("run/line.pdf").read_bytes().startswith(b"%PDF")
    monkeypatch.setattr(hookprop.Training, "__init__", None)
    assert lesson("report", "run", "--out", "again", "--format", "svg").returncode == 0
    assert Path("again/report.html").read_bytes() == Path("run/report.html").read_bytes()
    assert {path.name for path in Path("again").glob("*.svg")} == {"line.svg", "bar.svg"}
    assert "closure was not drawn again" in caplog.text


def test_a_page_has_its_own_scenarios_docstring_whatever_the_name(cli):
    def xor(lab, settings):
        """My own words."""
        return hookprop.Report()

    hookprop.run(hookprop.Scenario(xor), seeds=1, out="run")
    assert cli("report", "run", "--out", "again").returncode == 0
    assert "My own words." in Path("run/report.html").read_text("utf-8")
    assert Path("again/report.html").read_bytes() == Path("run/report.html").read_bytes()


def test_any_saved_run_can_be_filmed(lesson):
    lesson("run", "lesson", "--out", "run", "--gif", "bar")
    filmed = (gif := Path("run/bar-training.gif")).read_bytes()
    gif.unlink()
    lesson("report", "run", "--gif", "bar")
    assert gif.read_bytes() == filmed and Image.open(gif).n_frames == 5


def test_opening_a_run_imports_nothing_that_it_names(lesson, cli, write, caplog):
    lesson("run", "lesson", "--out", "run")
    page = Path("run/report.html").read_bytes()
    write("lesson.py", "open('imported', 'w')")
    assert cli("report", "run").returncode == 0 and not Path("imported").exists()
    assert "--plugin" in caplog.text and Path("run/report.html").read_bytes() == page


def test_a_figure_that_does_not_fit_loses_no_training(lesson):
    done = lesson("run", "lesson", "--out", "run", "--figure", "no")
    assert done.returncode == 2 and "These can: " in done.stderr and "report run" in done.stderr
    assert lesson("report", "run").returncode == 0 and Path("run/line.png").exists()
