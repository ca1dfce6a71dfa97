"""`hookimpl(compiled=True)`: each hook is run in Python too, and the two are compared."""

import random
import types

import numpy as np
import pytest

import hookprop
from hookprop import HookpropError, hookimpl

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(22, 6)), RNG.integers(3, size=22)
DENSE = {"hidden": [20], "seeds": 3}
NETWORKS = {
    "units": DENSE,
    "seeds": {"hidden": [3], "seeds": 20},
    "rows": {"hidden": ["conv(channels=2)"], "input_shape": (6, 1), "seeds": 2, "batch_size": 16},
    "online": DENSE | {"batch_size": 1},
}


def train(*plugins, **options):
    usual = {"loss": "cross_entropy", "activation": "tanh", "optimizer": "sgd(momentum=0.5)"}
    usual |= {"batch_size": 8, "epochs": 3, "dtype": "float64", "lr": 0.1}
    return hookprop.train(X, Y, plugins=plugins, **usual | DENSE | options)


def plugin(event, function, **marks):
    """Marking changes a function, so each plugin has a copy."""
    copy = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    return types.SimpleNamespace(**{event: hookimpl(**marks)(copy)})


def assert_close(a, b, tolerance=1e-9):
    for name in a.arrays:
        np.testing.assert_allclose(a.arrays[name], b.arrays[name], atol=tolerance, err_msg=name)


def assert_same(a, b):
    for name in a.arrays:
        np.testing.assert_array_equal(a.arrays[name], b.arrays[name], err_msg=name)


def masked_inputs(run, batch):
    batch.x *= run.random("mask").bernoulli(batch.x.shape[1:], 0.8)
    batch.y = 0.9 * batch.y + 0.1 / 3


def mixup(run, batch):
    share = run.random("share").uniform((1, 1), 0.6, 1)
    batch.y = share * batch.y + (1 - share) * batch.y[:, ::-1]


def centred_inputs(batch):
    batch.x -= batch.x.mean(axis=1, keepdims=True)


def warm_up(run):
    run.lr = run.initial_lr * np.minimum(run.step / 5, 1)


def homeostasis(run, activations):
    mean = activations[-1].mean(axis=1)
    run.biases[-1] -= 0.1 * (mean - 1 / 3)


def unit_norms(gradients):
    for weights in gradients.weights:
        weights /= np.sqrt((weights**2).sum(axis=1, keepdims=True)) + 0.1


def decay_and_noise(run, gradients):
    for name, gradient in gradients.parameters.items():
        gradient += 0.1 * run.parameters[name]
        gradient += run.random("noise").uniform(gradient.shape[1:], -0.1, 0.1) / run.step


def own_rule(gradients, deltas):
    gradients.biases[-1] = np.sign(deltas[-1]).mean(axis=1)


def swapped(run, gradients):
    state = run.state("test")
    before = state.get("last", np.zeros_like(gradients.biases[-1]))
    state["last"] = gradients.biases[-1].copy()
    gradients.biases[-1] = before


def pulled_to_average(run):
    state = run.state("test")
    state["count"] = state.get("count", 0) + 1
    average = state.setdefault("average", run.weights[-1].copy())
    average += (run.weights[-1] - average) / state["count"]
    if run.epoch > 1 and run.step % 2:
        run.weights[-1] = 0.5 * (run.weights[-1] + average)


def pruned(run):
    weights = run.weights[-1]
    weights *= abs(weights) >= np.quantile(abs(weights), 0.2, axis=(1, 2), keepdims=True)
    np.einsum("sij->sji", weights)[:, 0] *= 0.5


def one_unit_off(run):
    run.weights[-1][:, 1] = 0
    run.biases[-1][:] = run.biases[-1][:, ::-1]


HOOKS = {
    masked_inputs: "pre_forward",
    mixup: "pre_forward",
    centred_inputs: "pre_forward",
    warm_up: "pre_forward",
    homeostasis: "post_forward",
    unit_norms: "post_backprop",
    decay_and_noise: "post_backprop",
    own_rule: "post_backprop",
    swapped: "post_backprop",
    pulled_to_average: "post_update",
    pruned: "post_update",
    one_unit_off: "post_update",
}


def all_hooks(**marks):
    return [plugin(event, function, **marks) for function, event in HOOKS.items()]


@pytest.mark.parametrize("function", HOOKS, ids=lambda function: function.__name__)
def test_a_compiled_hook_does_what_it_does_in_python(function):
    compiled, in_python = (train(plugin(HOOKS[function], function, compiled=c)) for c in (1, 0))
    assert_close(compiled, in_python)
    assert not np.allclose(compiled.weights[0], train().weights[0])


@pytest.mark.parametrize("layout", ["seeds", "rows", "online"])
def test_hooks_agree_with_python_in_every_layout(layout):
    assert_close(*(train(*all_hooks(compiled=c), **NETWORKS[layout]) for c in (True, False)))


def test_python_is_not_called_at_each_step(monkeypatch):
    calls, original = [], hookprop.Training._watched_step
    monkeypatch.setattr(
        hookprop.Training, "_watched_step", lambda *args: calls.append(original(*args))
    )
    train(*all_hooks(compiled=True), epochs=20)
    assert len(calls) == 1  # The step that makes the entries of run.state.


class Watcher:
    @hookimpl(every=2)
    def pre_forward(self, batch):
        assert np.isfinite(batch.x).all()

    @hookimpl(every=3)
    def post_backprop(self, gradients):
        assert np.isfinite(gradients.weights[0]).all()


@pytest.mark.parametrize("layout", ["units", "seeds"])
def test_watching_changes_nothing(layout):
    plain = train(*all_hooks(compiled=True), **NETWORKS[layout])
    assert_same(train(Watcher(), *all_hooks(compiled=True), **NETWORKS[layout]), plain)


def test_a_seed_is_the_same_alone_and_in_the_lanes():
    among = train(*all_hooks(compiled=True), **NETWORKS["seeds"])
    assert_same(train(*all_hooks(compiled=True), hidden=[3], seeds=[17]), among.copy(17))


def test_a_team_of_threads_gives_what_one_thread_does(monkeypatch):
    monkeypatch.setattr("hookprop.engine.runtime.threads.TEAM_WORK", 1)
    options = {"seeds": 1, "batch_size": 16}
    hooks = [plugin(HOOKS[each], each, compiled=True) for each in (masked_inputs, unit_norms)]
    assert_same(*(train(*hooks, threads=threads, **options) for threads in (1, 2)))


def test_a_resumed_run_goes_on_with_its_state():
    snapshots = []
    taking = plugin("epoch_end", lambda run: snapshots.append(run.snapshot()))
    whole = train(*all_hooks(compiled=True), taking)
    restoring = plugin("run_start", lambda run: run.restore(snapshots[0]))
    assert_same(train(*all_hooks(compiled=True), restoring), whole)
    assert snapshots[-1]["state/test/count"] == 9


def test_a_stopped_seed_keeps_its_weights_and_others_go_on_counting():
    counts = []

    def stop_first(run):
        run.stop(run.seeds == 0)
        counts.append(run.state("test")["count"])

    options = NETWORKS["seeds"]
    stopped = train(*all_hooks(compiled=True), plugin("epoch_end", stop_first), **options)
    assert_same(stopped.copy(0), train(*all_hooks(compiled=True), epochs=1, **options).copy(0))
    assert counts == [3, 6, 9]


def test_every_picks_the_steps():
    assert_close(
        *(train(plugin("post_backprop", unit_norms, every=4, compiled=c)) for c in (True, False))
    )


def test_hooks_run_in_the_order_given_among_those_in_python():
    def doubled(gradients):
        gradients.weights[0] *= 2

    def hooks(compiled):
        middle = plugin("post_backprop", doubled)
        return (
            plugin("post_backprop", unit_norms, compiled=compiled),
            middle,
            "clip_value(limit=.3)",
        )

    assert_close(train(*hooks(True)), train(*hooks(False)))


@pytest.mark.parametrize("kinds", [(True, True), (True, False), (False, True)])
def test_two_hooks_with_one_purpose_draw_different_numbers(kinds):
    def add(run, batch):
        batch.x += run.random("same").uniform(batch.x.shape[1:])

    def subtract(run, batch):
        batch.x -= run.random("same").uniform(batch.x.shape[1:])

    hooks = [
        plugin("pre_forward", f, compiled=c) for f, c in zip((add, subtract), kinds, strict=True)
    ]
    assert not np.allclose(train(*hooks).weights[0], train().weights[0], atol=1e-4)


SETTINGS = {"rate": 0.0}


@pytest.mark.parametrize("where", ["attribute", "dictionary", "array", "state"])
def test_a_value_that_changes_between_epochs_is_followed(where):
    def annealed(compiled):
        class Annealed:
            def __init__(self):
                self.rate, self.rates, SETTINGS["rate"] = 0.0, np.zeros(3), 0.0

            def total(self, run):
                return self.rate + SETTINGS["rate"] + self.rates[0] + run.state(self)["rate"]

            @hookimpl
            def epoch_start(self, run):
                rate = 0.3 * (run.epoch == 2)
                run.state(self)["rate"] = rate * (where == "state")
                self.rate = rate * (where == "attribute")
                self.rates[:] = rate * (where == "array")
                SETTINGS["rate"] = rate * (where == "dictionary")

            @hookimpl(compiled=compiled)
            def post_update(self, run):
                run.weights[0] *= 1 - self.total(run)

        return train(Annealed())

    assert_close(annealed(True), annealed(False))


def test_an_entry_that_was_put_aside_is_not_overwritten():
    def kept(compiled):
        entries = []
        keeping = plugin("epoch_end", lambda run: entries.append(run.state("test")["last"]))
        train(plugin("post_backprop", swapped, compiled=compiled), keeping)
        return entries

    np.testing.assert_allclose(kept(True), kept(False), atol=1e-9)


LOG = []


def mean_over_seeds(gradients):
    gradients.weights[0] -= gradients.weights[0].mean(axis=0)


def any_seed(gradients):
    if (gradients.biases[0] > 1e9).any():
        gradients.biases[0] = 0


def first_seed(gradients):
    gradients.biases[0] *= gradients.biases[0][0]


def stopping(run):
    run.stop()


def logging(gradients):
    LOG.append(gradients.biases[0].sum(axis=1))


def counting():
    global LOG
    LOG = []


def chance(gradients):
    if RNG.random() < 1e-9:
        gradients.biases[0] = 0


def pythons_chance(gradients):
    if random.random() < 1e-9:
        gradients.biases[0] = 0


def milestones(run):
    if run.epoch in {2, 3}:
        run.lr = 0


def indices(batch, gradients):
    gradients.biases[0] *= batch.indices[:, :1]


def late_change(batch):
    batch.x = 0


def returning(gradients):
    return gradients.weights[0] * 2


def asserting(run):
    assert run.step < 5


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (mean_over_seeds, r"test_compiled_hooks.py, line \d+, it uses several seeds at once"),
        (any_seed, "several seeds at once"),
        (first_seed, "several seeds at once"),
        (stopping, "uses run.stop.*leave out compiled=True"),
        (logging, "a change to `LOG`"),
        (counting, "a change to `LOG`"),
        (chance, "a change to `RNG`"),
        (pythons_chance, "np.random or random"),
        (milestones, "in a set or as a key"),
        (indices, "batch.indices"),
        (late_change, "batch.x has been used"),
        (returning, "returns a value"),
        (asserting, "`raise` or `assert`"),
    ],
)
def test_what_cannot_be_followed_is_refused(function, message):
    with pytest.raises(HookpropError, match=message):
        train(plugin("post_backprop", function, compiled=True))


def test_a_view_of_the_weights_that_was_put_aside_is_refused():
    class Keeper:
        @hookimpl
        def run_start(self, run):
            self.weights = run.weights[0]

        @hookimpl(compiled=True)
        def post_backprop(self, gradients):
            gradients.weights[0] += self.weights

    with pytest.raises(HookpropError, match="a part of the run that was put aside"):
        train(Keeper())


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"a": np.zeros(4)}, "the entry 'a', which lacks the seed axis"),
        (dict.fromkeys("ab", np.zeros(3)), "two entries of run.state that are one array"),
        ({"a": np.full(3, 2**24 - 2)}, "too large for float32"),
    ],
)
def test_state_that_cannot_be_followed_is_refused(entries, message):
    def counted(run):
        run.state("test")["a"] += 1

    filling = plugin("run_start", lambda run: run.state("test").update(entries))
    with pytest.raises(HookpropError, match=message):
        train(filling, plugin("post_update", counted, compiled=True), dtype="float32")


def test_a_change_is_followed_through_super_and_special_methods():
    class Settings:
        def __init__(self):
            self._values = {"factor": 1.0}

        def __getitem__(self, name):
            return self._values[name]

    class Base:
        def factor(self):
            return self.settings["factor"]

    class Decay(Base):
        settings = Settings()

        def factor(self):
            return super().factor()

        @hookimpl(compiled=True)
        def post_update(self, run):
            run.weights[0] *= self.factor()

    with hookprop.start(X, X, plugins=[Decay()]) as training:
        training.step()
        assert training.run.weights[0].all()
        Decay.settings._values["factor"] = 0.0
        training.step()
        assert not training.run.weights[0].any()


def test_the_state_of_other_plugins_is_their_own_affair():
    viewing = plugin("run_start", lambda run: run.state("other").update(view=run.weights[0]))
    assert_same(train(viewing, "clip_norm(limit=0.1)"), train("clip_norm(limit=0.1)"))


def test_a_side_effect_is_refused_even_in_a_call_that_python_would_make():
    def growing(run):
        LOG.append(1)
        run.state("test")[f"entry {len(LOG)}"] = 0

    with pytest.raises(HookpropError, match="a change to `LOG`"):
        train(plugin("post_update", growing, compiled=True))


def test_more_steps_than_float32_can_count_are_refused():
    with pytest.raises(HookpropError, match="float32 stops at 16,777,216"):
        train(plugin("pre_forward", warm_up, compiled=True), dtype="float32", epochs=6_000_000)


def test_a_negative_rate_is_refused():
    def sinking(run):
        run.lr -= 0.05

    with pytest.raises(HookpropError, match=r"run\.lr was set to -"):
        train(plugin("post_update", sinking, compiled=True))


@pytest.mark.parametrize("event", ["epoch_end", "run_start"])
def test_only_the_hooks_of_a_step_can_be_compiled(event):
    with pytest.raises(HookpropError, match="cannot take compiled=True"):
        train(plugin(event, lambda run: None, compiled=True))
