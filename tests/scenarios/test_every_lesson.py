"""What holds for all the lessons, each made brief."""

import attrs
import numpy as np
import pytest

import hookprop
from support import plugin

BRIEF = {
    "shoes": {},
    "logic-gates": {"epochs": 3},
    "cats-and-dogs": {"epochs": 3},
    "gradient-descent": {"epochs": 3},
    "xor": {"passes": 3},
    "weather": {"epochs": 3},
    "mimicry-map": {"cycles": 3, "hidden": 25, "ratio": "0,1"},
    "vanishing-gradients": {"epochs": 1, "activation": "relu"},
    "linear-dynamics": {"epochs": 9},
    "forgetting": {"epochs": 3},
}


@pytest.mark.parametrize("name", BRIEF)
def test_a_seed_alone_gives_the_same_results_and_draws(name):
    alone, among = (hookprop.run(name, seeds=seeds, **BRIEF[name]) for seeds in ([2], 3))
    for key, values in alone.results.items():
        np.testing.assert_array_equal(values, among.results[key][2:], err_msg=key)
    assert alone.result.seeds.tolist() == [2]
    for plot in alone.plots.values():
        with plot.drawn() as figure:
            assert any(axes.has_data() for axes in figure.axes)


@pytest.mark.parametrize("name", BRIEF)
def test_a_lesson_knows_how_often_it_trains(name):
    titles = []

    def count(start, options, title):
        titles.append(title)
        return start(**options).finish()

    lab = hookprop.Lab(on_train=count)
    scenario, settings = lab.prepare(name, BRIEF[name])
    lab.run(scenario, settings)
    said = scenario.trainings or 1
    assert len(titles) == (said(settings) if callable(said) else said)


def test_empty_text_is_no_path_and_never_the_working_folder():
    assert hookprop.Lab().prepare("expressions", {"folder": " "})[1].folder is None
    assert hookprop.Lab().prepare("ocr", {"hidden": ""})[1].hidden == ()
    with pytest.raises(hookprop.HookpropError, match="The path is empty"):
        hookprop.Registry().find(hookprop.Dataset, "image_folder(path='')")()


class Poison:
    """Makes every seed diverge at its first update."""

    @hookprop.hookimpl
    def post_update(self, run):
        run.weights[0] = np.nan


@pytest.mark.parametrize("name", [name for name in BRIEF if name != "shoes"])
def test_divergence_is_reported_and_drawn(name):
    report = hookprop.run(name, seeds=2, plugins=[Poison()], **BRIEF[name])
    assert "diverged in 2 of 2 seeds" in repr(report)
    with next(iter(report.plots.values())).drawn() as figure:
        assert figure.axes


@pytest.mark.parametrize("name", [*BRIEF, "ocr", "noisy-autoencoder", "spirals"])
def test_a_plugin_that_stops_every_seed_at_once_gets_findings_or_a_reason(name):
    stopper = plugin(run_start=lambda run: run.stop())
    try:
        report = hookprop.run(name, seeds=2, plugins=[stopper], **BRIEF.get(name, {}))
    except hookprop.HookpropError as error:
        assert "before the first epoch ended" in str(error)
    else:
        assert not report.result.epochs_run.any() and "nan" not in repr(report)


def test_a_network_too_narrow_to_copy_is_not_said_to():
    report = hookprop.run("random-autoencoder", seeds=1, hidden=20, cycles=300)
    assert report.results["unseen_recognised"] < 0.5 and "close to copying" in repr(report)


def test_seeds_that_end_early_are_not_said_to_have_had_every_cycle():
    stopped = hookprop.run(
        "ocr", seeds=2, plugins=[plugin(every=3, epoch_end=lambda run: run.stop())]
    )
    assert "Unfinished after 3 cycles: 2 of 2 seeds." in repr(stopped)
    diverged = hookprop.run("autoencoder", seeds=2, plugins=[Poison()])
    assert "after 1 cycle: 2 of 2 seeds. Training diverged in 2 of 2" in repr(diverged)


@pytest.mark.parametrize("name", ["seeds", "plugins", "threads", "weights", "out", "resume"])
def test_a_setting_cannot_take_the_name_of_an_option_of_run(name):
    settings = attrs.make_class("Settings", {name: hookprop.setting(1, "")})
    with pytest.raises(hookprop.HookpropError, match=f"setting called '{name}'.*Rename"):
        hookprop.run(hookprop.Scenario(lambda lab, _: hookprop.Report(), settings=settings))


def test_names_given_to_the_lab_reach_the_figures_and_are_counted():
    def named(lab, settings, classes=("no", "yes")):
        result = lab.train([[0, 1], [1, 0]], [0, 1], features=("left", "up"), classes=classes)
        return hookprop.Report(result=result)

    result = hookprop.run(hookprop.Scenario(named)).result
    with hookprop.Plot("decision_boundary", result).drawn() as figure:
        assert figure.axes[0].get_ylabel() == "up"
        assert [text.get_text() for text in figure.axes[0].get_legend().texts] == ["no", "yes"]
    with pytest.raises(hookprop.HookpropError, match="classes needs 2 names, not 3"):
        hookprop.run(hookprop.Scenario(named).using(classes="abc"))


@pytest.mark.parametrize(
    "name, settings, words",
    [
        ("shoes", {"input_weights": "5,1"}, "weights takes 3 numbers"),
        ("cats-and-dogs", {"guess": 1}, "bias, fur, height"),
        ("weather", {"today": "1,2,3,4"}, "not 4"),
        ("mimicry-map", {"hidden": []}, "1 to 30 values"),
        ("vanishing-gradients", {"activation": []}, "activation takes 1 to 8 values, not 0"),
        ("linear-dynamics", {"u0": 1}, "ten times u0"),
    ],
)
def test_bad_settings_are_explained(name, settings, words):
    with pytest.raises(hookprop.HookpropError, match=words):
        hookprop.run(name, **settings)


def test_a_lesson_about_exploding_gradients_counts_them_without_a_warning(recwarn):
    report = hookprop.run("vanishing-gradients", seeds=1, **BRIEF["vanishing-gradients"])
    assert "diverged in 1 of 1" in repr(report) and not recwarn
