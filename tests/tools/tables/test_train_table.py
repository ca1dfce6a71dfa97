import csv
import html
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hookprop
from hookprop.data import as_csv
from support import NO_SUCH_FILE, assert_same

QUICK = ["--seeds", 2, "--set", "hidden=8", "--set", "epochs=60", "--set", "lr=0.03"]
OPTIONS = {"seeds": 2, "hidden": 8, "epochs": 60, "lr": 0.03}


@pytest.fixture
def frame():
    """A synthetic table. `kind` follows from `mass` and `isle`, and `price` from `mass`."""
    rng = np.random.default_rng(0)
    mass, isle = rng.normal(500, 100, 200).round(1), rng.choice(["north", "south"], 200)
    kind = np.where(mass + 100 * (isle == "north") > 580, "=1+1", "tern")
    frame = pd.DataFrame({"id": range(200), "mass": mass, "isle": isle, "kind": kind})
    frame["price"] = 9000 + 20 * mass + rng.normal(0, 100, 200).round()
    frame.loc[3, "isle"] = None
    frame.to_csv("birds.csv", index=False)
    return frame


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments: None)


def test_from_a_file_to_answers_in_its_own_labels(frame, cli):
    answer = json.loads(cli("train", "birds.csv", "--target", 4, "--json", *QUICK).stdout)
    assert (answer["data"]["rows"], answer["data"]["columns"], answer["seeds"]) == (200, 5, [0, 1])
    assert list(answer["data"]["left_out"]) == ["id"]
    assert min(answer["results"]["test_accuracy"]) >= 0.9
    commonest = frame["kind"].value_counts(normalize=True).max()
    assert answer["results"]["baseline_accuracy"] == pytest.approx([commonest] * 2, abs=0.03)
    assert Path(answer["folder"], "test.png").exists()

    frame[["price", "isle", "mass"]].rename(columns=str.upper).to_csv(
        "new.csv", sep=";", index=False
    )
    predict = ["predict", answer["folder"], "new.csv"]
    answers = json.loads(cli(*predict, "--json").stdout)["predictions"]
    assert np.mean(answers == frame["kind"]) > 0.95
    table = pd.read_csv(io.StringIO(cli(*predict, "--probabilities").stdout))
    assert table["kind"].tolist() == [label.replace("=", "'=") for label in answers]
    np.testing.assert_allclose(table["p(=1+1)"] + table["p(tern)"], 1, atol=1e-6)

    frame.drop(columns="mass").to_csv("lacking.csv", index=False)
    assert "trained on 'mass'" in cli(*predict[:2], "lacking.csv").stderr
    assert "no seed 9" in cli(*predict, "--seed", 9).stderr
    assert "exists" in cli(*predict, "--out", "birds.csv").stderr


def test_a_total_gets_its_answer_and_a_note(frame, caplog):
    frame = frame[["isle", "mass", "kind"]].replace("south", "Sum")
    report = hookprop.train_table(frame, "kind", **OPTIONS)
    assert "Network: 4-8-2 units (relu, then softmax)" in str(report)
    Path("new.csv").write_text("isle,mass\nnorth,400\nnorth,600\nSum,1000\n")
    assert len(report.predict("new.csv")) == 3 and not caplog.text
    Path("new.csv").write_text("mass,isle\n400,north\n600,north\nTotal,\n")
    assert len(report.predict("new.csv")) == 3
    assert "an answer even for line 4" in caplog.text


@pytest.mark.parametrize(
    "labels",
    [
        ("007", "7"),
        ("1.1", "1.10"),
        ("MPa", "mPa"),
        ("EU", "NA"),
        ("1234567890123456789", "1234567890123456788"),
    ],
)
def test_a_saved_run_answers_with_labels_as_spelt(frame, cli, undrawn, labels):
    pd.DataFrame({"mass": frame["mass"], "y": np.where(frame["mass"] < 500, *labels)}).to_csv(
        "a.csv", index=False
    )
    cli("train", "a.csv", "--target", "y", "--out", "run", *QUICK)
    Path("new.csv").write_text("mass\n300\n700\n")
    assert cli("predict", "run", "new.csv").stdout.split() == ["y", *labels]
    assert json.loads(cli("predict", "run", "new.csv", "--json").stdout)["predictions"] == [*labels]


def test_a_rare_class_shows_in_balanced_accuracy_and_recall():
    rare = pd.DataFrame({"x": np.linspace(0, 1, 100), "y": (["well"] * 19 + ["ill"]) * 5})
    report = hookprop.train_table(rare, "y", **OPTIONS)
    assert report.results["test_accuracy"].tolist() == [14 / 15] * 2
    assert report.results["test_balanced_accuracy"].tolist() == [0.5] * 2
    assert "'ill' 0.0% of 1 row, 'well' 100.0% of 14 rows" in report.findings[1]


def test_the_report_leads_with_the_score_and_lists_the_settings_in_force(frame):
    report = hookprop.train_table(frame, "kind", **OPTIONS | {"lr": None})
    assert report.findings[0].startswith("Test accuracy")
    used = {name: report.settings[name] for name in ("lr", "loss", "output", "task")}
    assert list(used.values()) == [0.001, "cross_entropy", "softmax", "classification"]
    again = hookprop.train_table(frame, "kind", seeds=report.seeds, **report.settings)
    assert again.settings == report.settings
    np.testing.assert_array_equal(again.result.weights[0], report.result.weights[0])


def test_the_help_keeps_each_setting_apart_from_its_meaning(cli):
    assert "initializer=lecun_normal  The first" in cli("train", "--help").stdout


def test_a_frame_gives_what_its_file_gives(frame, undrawn):
    of_frame = hookprop.train_table(frame, "price", **OPTIONS)
    of_file = hookprop.train_table("birds.csv", target="price", out="run", **OPTIONS)
    assert_same(of_frame.result, of_file.result)
    assert (of_frame.results["test_rmse"] < 200).all()  # The noise is 100.
    assert of_frame.results["baseline_rmse"][0] == pytest.approx(frame["price"].std(), rel=0.2)
    answers = hookprop.open_run("run").predict(frame)
    np.testing.assert_array_equal(answers, of_frame.predict("birds.csv"))
    assert np.abs(answers - frame["price"]).mean() < 150


def test_the_best_validation_epoch_is_kept(frame):
    result = hookprop.train_table(frame, "price", **OPTIONS, patience=3).result
    kept = result.evaluate(result.validation.x, result.validation.y)["loss"]
    assert (result.epochs_run < 60).all()
    np.testing.assert_allclose(kept, np.nanmin(result.history["val_loss"], axis=1), rtol=1e-5)


def test_guesses_can_be_overridden(frame, cli, undrawn):
    settings = ["keep=id", "ignore=price,3", "kinds=id:number", "test=0", "validation=0"]
    sets = [word for setting in settings for word in ("--set", setting)]
    answer = json.loads(
        cli("train", "birds.csv", "--target", "kind", "--json", *QUICK, *sets).stdout
    )
    assert [column["name"] for column in answer["data"]["inputs"]] == ["id", "mass"]
    assert answer["results"] == {"epochs": [60, 60]}


def test_saved_weights_bring_their_scaling(frame, undrawn):
    first = hookprop.train_table(frame, "price", out="first", **OPTIONS)
    options = OPTIONS | {"epochs": 0, "weights": "first"}
    second = hookprop.train_table(frame[frame["mass"] > 500], "price", **options)
    np.testing.assert_array_equal(second.predict(frame), first.predict(frame))
    assert "the score is too good" in str(second)
    with pytest.raises(hookprop.HookpropError, match="other columns"):
        hookprop.train_table(frame, "mass", **options)


def test_a_diverged_seed_has_no_score(frame):
    report = hookprop.train_table(frame, "price", **OPTIONS | {"lr": 1e30})
    assert json.loads(report.to_json())["results"]["test_rmse"] == [None, None]
    assert "2 of 2 seeds diverged." in report.findings
    with pytest.raises(hookprop.HookpropError, match="Every seed of the run diverged"):
        report.predict(frame)


def test_a_table_resumes_from_the_same_rows_only(frame, cli, write, undrawn, monkeypatch):
    source = """
        import time
        import hookprop
        only_watches = True
        @hookprop.hookimpl
        def epoch_start(run):
            time.sleep(0.06)
            if run.epoch == 4:
                raise KeyboardInterrupt
    """
    monkeypatch.setenv("HOOKPROP_CHECKPOINT_SECONDS", "0")
    train = ["train", "birds.csv", "--target", "price", *QUICK, "--set", "ignore=kind", "--out"]
    cli(*train, "whole")
    assert cli(*train, "run", "--plugin", write("stop.py", source)).returncode == 130
    assert Path("run/checkpoints/training-1.safetensors").exists()
    Path("birds.csv").rename("moved.csv")
    assert "--file" in cli("resume", "run").stderr
    frame[1:].to_csv("birds.csv", index=False)
    assert "other rows" in cli("resume", "run").stderr
    for changed, what in [
        (frame.replace("north", "northern"), "categories"),
        (frame.rename(columns={"mass": "weight"}), "column names"),
        (frame.assign(price=2 * frame["price"]), "numbers"),
    ]:
        changed.to_csv("birds.csv", index=False)
        assert f"other {what}." in cli("resume", "run").stderr
        assert "needs the table" in cli("report", "whole", "--figure", "histograms").stderr
    assert cli("resume", "run", "--file", "moved.csv").returncode == 0
    saved = [Path(each, "weights.safetensors").read_bytes() for each in ("run", "whole")]
    assert saved[0] == saved[1]
    assert "columns from moved.csv" in str(hookprop.open_run("run").summary["findings"])
    assert "birds.csv has changed" in cli("report", "whole", "--figure", "histograms").stderr


def test_a_renamed_class_is_refused_on_resume(frame, cli, undrawn):
    class Stop:
        only_watches = True

        @hookprop.hookimpl
        def epoch_start(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hookprop.train_table("birds.csv", "kind", out="run", plugins=[Stop()], **OPTIONS)
    frame.replace("tern", "gull").to_csv("birds.csv", index=False)
    assert "other classes" in cli("resume", "run").stderr
    with pytest.raises(hookprop.HookpropError, match="other classes"):
        hookprop.train_table("birds.csv", "kind", out="run", resume=True, **OPTIONS)

    frame.to_csv("birds.csv", index=False)
    description = json.loads(Path("run/run.json").read_text())
    del description["table"]["contents"]  # Version 0.1.0 saved none.
    Path("run/run.json").write_text(json.dumps(description))
    assert cli("resume", "run").returncode == 0


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("absent.csv --target 1", f"absent.csv: {NO_SUCH_FILE}"),
        ("birds.csv --target knid", "Did you mean 'kind'"),
        ("birds.csv --target kind --set seperator=;", "Did you mean 'separator'"),
        ("birds.csv --target kind --set kinds=mass", "COLUMN:KIND"),
        ("birds.csv --target kind --set test=0.9", "less than 1"),
        ("birds.csv --target kind --set loss=cross_entropy --set output=tanh --out a/b", "assumes"),
        ("birds.csv --target kind --set hidden=900000,900000", "The limit is"),
        ("birds.csv --target kind --format bmp", "no figure format"),
        ("birds.csv --target kind --gif hintn", "Did you mean 'hinton'"),
        ("birds.csv --target kind --weights absent", "Cannot read absent"),
    ],
)
def test_bad_input_leaves_no_folder(frame, cli, tmp_path, arguments, message):
    done = cli("train", *arguments.split())
    assert done.returncode == 2 and message in done.stderr and "resume" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["birds.csv"]


def test_text_stays_text_in_a_spreadsheet():
    labels = ["=A1", "+A1", "-2+3", "@SUM(1)", " =1", "\t=1", "-1", "-", 'a,"b"', "a;=1", -1.5]
    text = as_csv({"=name": labels})
    cells = [cell for (cell,) in csv.reader(io.StringIO(text))]
    assert cells == [f"'{label}" for label in ["=name", *labels[:6]]] + list(map(str, labels[6:]))
    assert '"a;=1"' in text


def test_a_table_named_like_a_scenario_gets_none_of_its_lesson(frame, tmp_path):
    lesson = hookprop.Registry().find(hookprop.Scenario, "weather").summary
    frame.to_csv("weather.csv", index=False)
    hookprop.train_table("weather.csv", frame.columns[-1], seeds=1, epochs=1, out="run")
    written = (tmp_path / "run/report.html").read_text("utf-8")
    hookprop.redraw(hookprop.open_run("run"), hookprop.Drawing(), "again")
    for page in (written, (tmp_path / "again/report.html").read_text("utf-8")):
        assert "<h1>weather</h1>" in page
        assert html.escape(lesson) not in " ".join(page.split())
