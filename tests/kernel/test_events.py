import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hookprop
from hookprop import HookpropError
from hookprop.components.events import EVENTS, STEP_EVENTS
from hookprop.engine.runtime.engine import Engine
from support import assert_same, plugin, problem

X, Y = problem(3, 2, rows=10)


def train(*plugins, **options):
    defaults = {"hidden": [4], "batch_size": 4, "epochs": 3, "seeds": 2, "optimizer": "sgd"}
    return hookprop.train(X, Y, plugins=plugins, **(defaults | options))


def recorder(log, events, every=1):
    def hook(event):
        return lambda run: log.append((event, run.epoch, run.step))

    return plugin(every, **{event: hook(event) for event in events})


def test_events_fire_in_order():
    log = []
    train(recorder(log, EVENTS), epochs=1, batch_size=5)
    steps = [(event, 1, step) for step in (1, 2) for event in STEP_EVENTS]
    assert log == [
        ("run_start", 0, 0), ("epoch_start", 1, 0), *steps, ("epoch_end", 1, 2), ("run_end", 1, 2),
    ]  # fmt: skip


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(EVENTS[1:-1]), st.integers(1, 9)), min_size=1, max_size=3)
)
def test_every_selects_the_multiples(rhythms):
    logs = [[] for _ in rhythms]
    train(*(recorder(log, [e], n) for log, (e, n) in zip(logs, rhythms, strict=True)), epochs=10)
    for log, (event, every) in zip(logs, rhythms, strict=True):
        if event in STEP_EVENTS:
            expected = [(event, (step + 2) // 3, step) for step in range(every, 31, every)]
        else:
            ahead = event == "epoch_start"
            expected = [(event, n, 3 * (n - ahead)) for n in range(every, 11, every)]
        assert log == expected


def test_plugins_run_in_the_order_given():
    log = []

    def marked(name, **options):
        def run_start():
            log.append(name)

        return hookprop.hookimpl(**options)(run_start)

    @hookprop.hookimpl(wrapper=True)
    def run_start():
        log.append("(")
        yield
        log.append(")")

    late = [marked("y", trylast=True), marked("z", trylast=True)]
    train(*late, marked("b"), marked("c"), marked("a", tryfirst=True), run_start)
    assert "".join(log) == "(abcyz)"


def test_hooks_see_the_forward_pass_and_its_gradients():
    seen = []

    def post_forward(run, batch, pre_activations, activations):
        np.testing.assert_array_equal(batch.x, X[batch.indices])
        sums = batch.x @ run.weights[0] + run.biases[0][:, None]
        np.testing.assert_allclose(pre_activations[0], sums, atol=1e-14)
        np.testing.assert_array_equal(activations[0], np.maximum(pre_activations[0], 0))
        seen.append((activations[1] - batch.y).mean(axis=1))

    def post_backprop(gradients):
        np.testing.assert_allclose(gradients.biases[1], seen[-1], atol=1e-14)

    train(plugin(post_forward=post_forward, post_backprop=post_backprop), dtype="float64")
    assert len(seen) == 9


def test_changed_gradients_are_the_ones_applied():
    def post_backprop(gradients):
        gradients.weights[0] = 0
        gradients.biases[0][:] = 1

    before, after = train(epochs=0), train(plugin(post_backprop=post_backprop), lr=0.5)
    np.testing.assert_array_equal(after.weights[0], before.weights[0])
    np.testing.assert_array_equal(after.biases[0], before.biases[0] - 4.5)


def test_a_changed_batch_is_trained_on_and_the_data_is_not_touched():
    def pre_forward(batch):
        batch.x = batch.x * 2

    x = X.astype("float32")
    changed = hookprop.train(x, Y, plugins=[plugin(pre_forward=pre_forward)])
    assert_same(changed, hookprop.train(2 * x, Y))
    np.testing.assert_array_equal(x, X.astype("float32"))


def test_replaced_data_lasts_one_epoch_and_may_differ_by_seed():
    other = np.stack([np.tile(X, (3, 1)), -np.tile(X, (3, 1))])
    sizes = []

    def epoch_start(run):
        run.data = hookprop.Data(other, np.tile(Y, (3, 1)))

    def pre_forward(run, batch):
        sizes.append(batch.x.shape[1])
        if run.epoch == 2:
            np.testing.assert_array_equal(batch.x, other.astype("float32"))

    train(plugin(2, epoch_start=epoch_start), plugin(pre_forward=pre_forward), batch_size=None)
    assert sizes == [10, 30, 10]


@pytest.mark.parametrize("seeds", [2, 16])
def test_outputs_and_scores_come_in_the_order_of_the_data(seeds):
    kept = []

    def epoch_end(run, metrics, outputs, scores):
        np.testing.assert_allclose(outputs, run.predict(X), atol=1e-6)
        np.testing.assert_array_equal(scores["accuracy"], outputs.argmax(-1) == Y.argmax(-1))
        np.testing.assert_allclose(scores["loss"].mean(axis=1), metrics["loss"], rtol=1e-6)
        kept.append(run.epoch)

    train(plugin(epoch_end=epoch_end), lr=0, seeds=seeds, activation="tanh")
    assert kept == [1, 2, 3]


def test_recorded_metrics_join_the_history():
    def epoch_end(run, metrics):
        metrics["mark"] = run.epoch * 10 + run.seeds
        run.stop(run.seeds == 0)

    nan = np.nan
    result = train(plugin(2, epoch_end=epoch_end), epochs=5)
    np.testing.assert_array_equal(
        result.history["mark"], [[nan, 20, nan, nan, nan], [nan, 21, nan, 41, nan]]
    )
    assert np.isfinite(result.history["loss"]).sum(axis=1).tolist() == [2, 5]


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_run_end_fires_after_a_failure_that_names_its_plugin(failure):
    class Faulty:
        @hookprop.hookimpl
        def post_update(self):
            raise failure

        @hookprop.hookimpl
        def run_end(self):
            raise OSError("no disk")

    errors = []
    with pytest.raises(failure) as caught:
        train(Faulty(), plugin(run_end=lambda error: errors.append(error)))
    assert errors == [caught.value]
    if failure is ZeroDivisionError:
        assert "In post_update of the plugin Faulty." in caught.value.__notes__


@pytest.mark.parametrize(
    "hooks, message",
    [
        ({"epoch_end": lambda run: run.stop([0, 1])}, "truth value for each"),
        ({"epoch_end": lambda run: setattr(run, "data", (X, Y))}, "only in epoch_start"),
        ({"epoch_start": lambda run: setattr(run, "data", (X[:, :2], Y))}, "2 columns"),
        ({"run_start": lambda run: setattr(run, "lr", [1, 2, 3])}, "run.lr takes"),
        ({"epoch_end": lambda metrics: metrics.__setitem__("loss", 0)}, "another name"),
        ({"post_update": lambda run: run.snapshot()}, "between two epochs"),
    ],
)
def test_misuse_in_a_hook_is_explained(hooks, message):
    with pytest.raises(HookpropError, match=message):
        train(plugin(**hooks))


def test_a_hook_can_pick_its_epochs():
    heard = []

    class Picky:
        def chosen(self, epochs):
            return {2, 3, epochs - 1}

        @hookprop.hookimpl(at="chosen")
        def epoch_start(self, run):
            heard.append(-run.epoch)

        @hookprop.hookimpl(at="chosen")
        def epoch_end(self, run):
            heard.append(run.epoch)

    assert_same(train(Picky(), epochs=9), train(epochs=9))
    assert heard == [-2, 2, -3, 3, -8, 8]
    with pytest.raises(HookpropError, match="a method's name"):
        train(hookprop.hookimpl(at="missing", specname="epoch_end")(lambda: None))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_steps_hook_can_pick_its_epochs_and_costs_nothing_in_the_others(monkeypatch, compiled):
    stretches, advance = [], Engine.advance

    def counted(engine, *arguments):
        stretches.append(engine.epoch)
        advance(engine, *arguments)

    class Picky:
        def chosen(self, epochs):
            return {40, 3, 4}

        @hookprop.hookimpl
        def run_start(self, run):
            run.state(self)["epochs"] = 0.0

        @hookprop.hookimpl(at="chosen", compiled=compiled)
        def post_update(self, run):
            run.state(self)["epochs"] += run.epoch

    monkeypatch.setattr(Engine, "advance", counted)
    with hookprop.start(*problem(3, 2), epochs=99, batch_size=25, plugins=[Picky()]) as training:
        training.finish()
    assert training.run.state("Picky#0")["epochs"] == 2 * (3 + 4 + 40)
    assert stretches == ([0, 2, 4, 39, 40] if compiled else [0, 4, 40])
