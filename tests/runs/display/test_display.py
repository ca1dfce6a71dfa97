import base64
import io
import time
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

import hookprop
from support import assert_same, plugin, problem

MARKUP = '<b>bold</b> & "$x$"'


def line(figure, result=None):
    figure.set_size_inches(2, 1)
    figure.add_subplot(xticks=[], yticks=[]).plot([0, 1])


def pictures(html):
    sources = [image["src"] for image in BeautifulSoup(html, "html.parser").find_all("img")]
    return [Image.open(io.BytesIO(base64.b64decode(s.split("base64,")[1]))) for s in sources]


def filmed(frames=4, **options):
    camera = hookprop.Camera(frames)
    options["plugins"] = [*options.get("plugins", []), camera]
    return camera.frames_of(hookprop.train(*problem(2, 2), **{"epochs": 16, **options}))


def test_a_table_lines_up():
    table = hookprop.Table(["a", "long"], [(100, 2.5)], "Caption")
    assert str(table) == "Caption\na    long\n---  ----\n100  2.5"


@pytest.mark.parametrize(("ending", "mark"), [("png", b"PNG"), ("svg", b"<svg"), ("pdf", b"%PDF")])
def test_formats(ending, mark):
    hookprop.Plot(line).save(f"figure.{ending}")
    assert mark in Path(f"figure.{ending}").read_bytes()[:300]


def test_drawing_leaves_matplotlib_as_it_was():
    import matplotlib

    with matplotlib.rc_context({"font.size": 31}):
        hookprop.Plot(line).png()
        assert matplotlib.rcParams["font.size"] == 31


def test_the_camera_keeps_moments_and_changes_nothing():
    frames = filmed()
    assert [frame.epochs_run[0] for frame in frames] == [0, 1, 2, 4, 8, 16]
    assert_same(frames[3], hookprop.train(*problem(2, 2), epochs=4))
    assert_same(frames[-1], hookprop.train(*problem(2, 2), epochs=16))


def test_a_resumed_run_continues_with_the_moments_that_it_had(monkeypatch, caplog):
    monkeypatch.setenv("HOOKPROP_CHECKPOINT_SECONDS", "0")

    class Interrupt:
        only_watches = True

        @hookprop.hookimpl(every=6)
        def epoch_start(self, run):
            if run.epoch == 12:
                raise KeyboardInterrupt
            time.sleep(0.06)  # Checkpoints are considered every 0.05 s.

    def lesson(lab, settings):
        camera = hookprop.Camera(4)
        result = lab.train(*problem(2, 2), epochs=16, plugins=[camera])
        return hookprop.Report(plots={"film": hookprop.Film(line, camera.frames_of(result))})

    with pytest.raises(KeyboardInterrupt):
        hookprop.run(hookprop.Scenario(lesson), plugins=[Interrupt()], out="out")
    resumed = hookprop.run(hookprop.Scenario(lesson), out="out", resume=True)
    assert "Continuing from epoch" in caplog.text and "No checkpoint" not in caplog.text
    for frame, expected in zip(resumed.plots["film"].frames, filmed(), strict=True):
        assert_same(frame, expected)


def test_frames_that_borrow_a_layout_look_as_if_they_had_their_own():
    def field(figure, result):
        figure.set_size_inches(3, 2)
        figure.colorbar(figure.subplots().imshow([[0, 1]], "gray"), label="scale")
        figure.suptitle("Title")

    frames = filmed(frames=1)
    film, alone = (
        Image.open(io.BytesIO(hookprop.Film(field, part).gif())) for part in (frames, frames[-1:])
    )
    film.seek(film.n_frames - 1)
    np.testing.assert_array_equal(film.convert("RGB"), alone.convert("RGB"))


def test_a_figure_that_fails_or_does_not_fit_costs_no_other(cli):
    done = cli("run", "shoes", "--out", "out", "--figure", "answers", "--figure", "hinton")
    assert done.returncode == 2 and "'answers' cannot draw" in done.stderr
    html = Path("out/report.html").read_text("utf-8")
    assert len(pictures(html)) == 3 and "<h2>The explanation</h2>" in html

    plots = {"broken": hookprop.Plot(lambda figure: 1 / 0), "fine": hookprop.Plot(line)}
    with pytest.raises(ZeroDivisionError):
        hookprop.Report(plots=plots).draw(Path())
    assert len(pictures(Path("report.html").read_text("utf-8"))) == 1


def test_a_film_ends_where_the_run_stopped():
    frames = filmed(plugins=[plugin(every=4, epoch_end=lambda run: run.stop())])
    assert [frame.epochs_run[0] for frame in frames] == [0, 1, 2, 4]


def test_a_film_passes_over_frames_that_do_not_fit():
    trained = hookprop.Visualizer(line, fits=lambda result: result.epochs_run.any())
    assert Image.open(io.BytesIO(hookprop.Film(trained, filmed()).gif())).n_frames == 5


def test_the_report_is_one_page_in_which_text_stays_text():
    def lesson(lab, settings):
        findings = [MARKUP, hookprop.Table([MARKUP], [[MARKUP]], MARKUP)]
        plots = {"still": hookprop.Plot(line), "moving": hookprop.Film(line, filmed())}
        return hookprop.Report({"a": [1]}, findings, plots)

    hookprop.run(hookprop.Scenario(lesson, name=MARKUP), out="out")
    html = Path("out/report.html").read_text("utf-8")
    page = BeautifulSoup(html, "html.parser")
    for tag in ("h1", "p", "caption", "th", "td"):
        assert MARKUP in [each.text for each in page.find_all(tag)]
    assert not page.find_all(["b", "script", "link"])
    assert [picture.format for picture in pictures(html)] == ["PNG", "GIF"]


def test_a_result_in_a_notebook():
    untrained, *_, trained = filmed()
    html = trained._repr_html_()
    assert f"<td>loss</td><td>{trained.history['loss'][0, -1]:.3g}</td>" in html
    assert len(pictures(html)) == 1
    assert "0 epochs" in untrained._repr_html_()


def labelled(figure, label):
    figure.set_size_inches(1, 1)
    figure.add_subplot(yticks=[]).set_xticks([0], [label])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_a_character_that_the_usual_font_lacks_comes_from_another(ending, caplog):
    hookprop.Plot(labelled, "の").save(f"figure.{ending}")  # Matplotlib's STIX fonts have it.
    with hookprop.Plot(labelled, "の").drawn() as figure:
        assert len(figure.axes[0].get_xticklabels()[0].get_fontfamily()) == 2
    assert "No installed font" not in caplog.text


def test_characters_that_no_font_has_get_one_plain_message(python, write):
    program = r"""
        import hookprop

        for label in "\U0010fff0\U0010fff1", "\U0010fff2":
            hookprop.Plot(lambda figure: figure.suptitle(label)).png()
    """
    (line,) = python(write("draw.py", program)).stderr.splitlines()
    assert line.startswith("No installed font")


def on_a_figure_of_its_own(figure, result):
    type(figure)().subplots().plot([0, 1])


def test_a_boundary_leaves_out_the_margin_that_a_layer_refuses():
    def root(x, net):
        assert (x >= 0).all()
        return np.sqrt(x)

    result = hookprop.train([0, 1, 4], [0.0, 1.5, 2.5], hidden=[root], epochs=0)
    with hookprop.Plot("decision_boundary", result).drawn() as figure:
        x, outputs = figure.axes[0].lines[1].get_data()
    assert (np.isfinite(outputs) == ((x >= 0) & (x <= 4))).all()


def test_a_figure_that_would_mislead_or_crash_is_refused():
    result, plot = hookprop.train(*problem(3, 1, kind="real"), epochs=2), hookprop.Plot
    for wrong, reason in [
        (plot(on_a_figure_of_its_own, result), "leaves its figure empty"),
        (plot("confusion_matrix", result), "about classes"),
        (plot("answers", result), "about classes"),
        (plot("decision_boundary", result), "one or two inputs"),
        (plot("hinton", hookprop.Report(result=result)), "not Report"),
        (plot("hinton", result, titel=""), "Did you mean 'title'"),
        (plot("learning_curves", result, panels="accuracy"), "no metric 'accuracy'"),
        (plot("network_diagram", result, x=[1, 2]), "has 2 columns"),
    ]:
        with pytest.raises(hookprop.HookpropError, match=reason):
            wrong.png()
    with plot("learning_curves", result, panels=["loss"]).drawn() as figure:
        assert [axes.get_ylabel() for axes in figure.axes] == ["loss"]
    for y in (0.1 + 0.7 * np.eye(3), 0.1 + 0.8 * np.eye(3), 2 * np.eye(3) - 1):
        softened = hookprop.train(np.eye(3), y, output="tanh", loss="mse", epochs=0)
        with plot("confusion_matrix", softened).drawn() as figure:
            assert figure.axes[0].get_ylabel() == "true class"
    with pytest.raises(hookprop.HookpropError, match="did not see that run"):
        hookprop.Camera().frames_of(result)
    with pytest.raises(hookprop.HookpropError, match="frames_of"):
        hookprop.Film("hinton", result)


@pytest.mark.parametrize("rows", [{"ab": 1}, [{"a": 1, "b": 2}], [1, 2], [[1]], [[1, 2, 3]]])
def test_a_table_takes_only_rows_that_fit_its_header(rows):
    with pytest.raises(hookprop.HookpropError, match="table"):
        hookprop.Table(["a", "b"], rows)
