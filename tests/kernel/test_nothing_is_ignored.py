"""What a hook returns or sets takes effect or is an error, and a divergence is reported."""

import json
import pickle
import warnings

import numpy as np
import pytest

import hookprop
from hookprop import DivergenceWarning, HookpropError, Networks
from support import assert_same, plugin, problem

X, Y = problem(3, 2, rows=12)
OPTIONS = {"hidden": [4], "batch_size": 4, "epochs": 3, "seeds": 2}


def train(*plugins, **options):
    return hookprop.train(X, Y, plugins=plugins, **(OPTIONS | options))


def start(**options):
    return hookprop.start(X, Y, **(OPTIONS | options))


def does(statement, event):
    """A plugin whose hook is this one statement."""
    names = ["run", "batch", "gradients", "activations", "scores"]
    asked = ", ".join(name for name in names if f"{name}." in statement or f"{name}[" in statement)
    exec(f"def hook({asked}): {statement}", namespace := {"X": X, "Y": Y})
    return plugin(**{event: namespace["hook"]})


@pytest.mark.parametrize(
    "event, statement, message",
    [
        ("post_backprop", "return [g / 2 for g in gradients.weights]", r"gradients.weights\[0\] ="),
        ("pre_forward", "return batch.x + 1", "Assign to batch.x"),
        ("epoch_end", "return True", "run.stop"),
        ("epoch_start", "run.options['lr'] = 0.5", "can set run.lr"),
        ("epoch_start", "run.options.update(lr=0.5)", "can set run.lr"),
        ("epoch_start", "run.epochs = 1", "run.epochs cannot be set"),
        ("epoch_start", "run.validation = X, Y", "run.validation cannot be set"),
        ("epoch_start", "run.given_data = X, Y", "run.given_data cannot be set"),
        ("epoch_start", "run.learning_rate = 1", "no 'learning_rate'"),
        ("epoch_start", "run.lr = -0.1", "0 or above"),
        ("post_backprop", "run.lr[1] -= 1", "0 or above"),
        ("post_forward", "activations[0] = 0", "forward pass is over"),
        ("post_forward", "batch.y = 0", "Change it in pre_forward"),
        ("post_backprop", "gradients.weights[0] = None", "takes numbers"),
        ("post_update", "run.arrays['0.weight'] = 0", "Did you mean '0.weights'"),
        ("epoch_end", "run.history['mine'] = 1", r"metrics\[name\]"),
        ("epoch_end", "scores['loss'] = 0", r"metrics\[name\]"),
    ],
)
def test_what_would_have_no_effect_is_an_error(event, statement, message):
    with pytest.raises(HookpropError, match=message):
        train(does(statement, event))


def test_a_write_to_a_used_array_says_what_can_be_changed():
    with pytest.raises(ValueError, match="read-only") as caught:
        train(does("batch.x[...] = 0", "post_forward"))
    assert "the batch in pre_forward" in caught.value.__notes__[-1]


def test_a_wrapper_cannot_return_a_value_either():
    @hookprop.hookimpl(wrapper=True)
    def epoch_end():
        yield
        return "stop"

    with pytest.raises(HookpropError, match="returns a value"):
        train(epoch_end)


def test_handing_back_the_argument_is_harmless():
    assert_same(train(plugin(post_backprop=lambda gradients: gradients)), train())


def test_assignments_by_name_and_by_slice_take_effect():
    assert not train(does("run.arrays['0.weights'] = 0", "post_update")).weights[0].any()
    assert not train(does("run.weights[1:] = [0]", "post_update")).weights[1].any()


def test_a_results_options_are_still_plain_data():
    options = pickle.loads(pickle.dumps(train())).options
    assert json.loads(json.dumps(options))["batch_size"] == 4


def test_a_schedule_scales_the_steps_of_rprop():
    def third_step(*plugins):
        options = {"optimizer": "rprop", "batch_size": None, "dtype": "float64"}
        return train(*plugins, **options).weights[0] - train(epochs=2, **options).weights[0]

    assert third_step().any()
    np.testing.assert_allclose(third_step("step_decay(every=2, factor=0.25)"), third_step() / 4)


def test_a_schedule_is_refused_if_the_optimizer_would_ignore_it():
    def stubborn(weight, gradient, lr, step, rate):
        rate = np.where(step == 1, lr, rate)
        return weight - rate * gradient, rate

    assert not start(optimizer=stubborn).run.uses_lr and start().run.uses_lr
    with pytest.raises(HookpropError, match="'stubborn' no longer reads it"):
        train("exponential_decay", optimizer=stubborn)


def test_annealing_a_compiled_constant_is_refused():
    knob = {"beta": 1.0}

    def epoch_end():
        knob["beta"] *= 2

    with pytest.raises(HookpropError, match=r"has changed since it was compiled.*learn="):
        train(plugin(epoch_end=epoch_end), activation=lambda x: np.tanh(knob["beta"] * x))
    with pytest.raises(HookpropError, match=r"has changed since.*Leave it as it is\.$"):
        train(plugin(epoch_end=epoch_end), loss=lambda o, t: knob["beta"] * (o - t) ** 2)


def test_a_guest_gets_the_outputs_of_an_epoch_that_it_heard_from_the_start():
    seen = []
    guest = plugin(epoch_end=lambda outputs, scores: seen.append((outputs.copy(), scores["loss"])))
    training = start(lr=0)
    for _ in range(3):
        training.step(plugins=[guest])
    np.testing.assert_allclose(seen[0][0], training.run.predict(X), atol=1e-6)
    assert seen[0][1].shape == (2, 12)

    training.step()
    with pytest.raises(HookpropError, match="have not been kept"):
        training.step(2, plugins=[guest])
    assert training.finish().epochs_run.tolist() == [3, 3]


@pytest.mark.parametrize(
    "other",
    [
        {"seeds": [5, 6]}, {"activation": "tanh"}, {"activation": "leaky_relu"}, {"loss": "focal"},
        {"optimizer": "adam(beta1=0.8)"}, {"lr": 0.5}, {"batch_size": 6}, {"shuffle": False},
        {"dtype": "float64"},
    ],
)  # fmt: skip
def test_a_foreign_snapshot_is_refused(other):
    (training := start()).epoch()
    with pytest.raises(HookpropError, match=f"another choice of {next(iter(other))}"):
        start(**other).run.restore(training.run.snapshot())


def test_a_snapshot_fits_the_same_function_however_it_is_spelt():
    (training := start()).epoch()
    (again := start(activation="max(x, 0)", epochs=5)).run.restore(training.run.snapshot())
    assert_same(again.finish(), train(epochs=5))


@pytest.mark.parametrize("damage", [{"clock": np.array([-9, 0])}, {"history/loss": np.zeros(7)}])
def test_a_damaged_snapshot_changes_nothing(damage):
    (training := start()).epoch()
    with pytest.raises(HookpropError, match="The snapshot's"):
        (again := start()).run.restore(training.run.snapshot() | damage)
    assert_same(again.finish(), train())


@pytest.mark.parametrize("dtype", [">f4", "<f4", ">f8", float])
@pytest.mark.parametrize("stored", ["float16", "int8", ">f8"])
def test_weights_of_any_type_give_the_right_answer(dtype, stored):
    networks = Networks.from_weights([np.array([[2]], stored)], [[0]], ["identity"], dtype=dtype)
    assert networks.predict([3]).item() == 6


@pytest.mark.parametrize(
    "misuse, message",
    [
        (lambda: start(epoch=3), "Did you mean 'epochs'"),
        (lambda: start(metrics=[np.abs]), "give each a name"),
        (lambda: start().step(-1), "count of steps"),
        (lambda: start().epoch(1.5), "count of epochs"),
        (lambda: start().run.copy([]), "at least one of the 2"),
        (lambda: start().run.copy(2), "at least one of the 2"),
        (lambda: Networks.from_weights([[[2]]], [[0]], ["relu"], dtype="float16"), "float32"),
        (lambda: Networks.from_weights([[[2]]], [[0]], ["relu"], dtype=int), "float32"),
        (lambda: Networks.from_weights([], [], []), "each layer"),
        (lambda: Networks.from_weights([[[]]], [[]], ["relu"]), "each layer"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(HookpropError, match=message):
        misuse()


def clipped(p, t):
    p = np.clip(p, 1e-15, 1 - 1e-15)
    return -t * np.log(p) - (1 - t) * np.log(1 - p)


@pytest.mark.parametrize(
    "x, y, options, cause",
    [
        (X, Y, {"activation": "sqrt(x)"}, r"'sqrt\(x\)' is nan at x = -1, which no learning rate"),
        (X, Y[:, 0], {"loss": clipped, "lr": 3}, "In float32, the loss 'clipped' is not finite"),
        (X * 1e6, X, {"optimizer": "sgd"}, "x holds numbers as large as"),
        (X, X, {"optimizer": "sgd", "lr": 500}, "smaller lr than 500"),
    ],
)
def test_a_divergence_is_reported_with_its_cause(x, y, options, cause):
    with pytest.warns(DivergenceWarning, match=f"of 4 seeds diverged.*{cause}") as caught:
        assert hookprop.train(x, y, seeds=4, **options).diverged.any()
    assert [each.filename for each in caught] == [__file__]


def test_a_sound_run_gives_no_warning():
    with warnings.catch_warnings(action="error"):
        assert not train().diverged.any()


def test_a_decay_to_zero_is_not_refused_for_its_rounding():
    assert train(does("run.lr -= 0.005", "epoch_start"), lr=0.02, epochs=4).epochs_run.all()


def test_networks_without_a_loss_do_not_evaluate_to_nothing():
    with pytest.raises(HookpropError, match="metrics="):
        Networks.from_weights([[[2]]], [[0]], ["relu"]).evaluate([1], [1])


@pytest.mark.parametrize(
    "name, value, message",
    [("data", np.ones((2, 2)), "a pair of arrays"), ("weights", 0, "one for each layer")],
)
def test_assigning_the_wrong_kind_of_thing_to_a_run_is_explained(name, value, message):
    @hookprop.hookimpl
    def epoch_start(run):
        setattr(run, name, value)

    with pytest.raises(HookpropError, match=message):
        hookprop.train([0, 1], [0, 1], plugins=[epoch_start])


@pytest.mark.parametrize(
    "option", [{"seeds": np.array(2)}, {"hidden": np.array(2)}, {"shuffle": X}]
)
def test_an_array_in_place_of_one_value_is_explained(option):
    with pytest.raises(HookpropError, match=next(iter(option))):
        start(**option)
