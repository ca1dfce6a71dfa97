import sys
import types
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop_plugins.callbacks import CALLBACKS
from pytorch import torch
from support import assert_same, plugin, problem

X, Y = problem(4, 3, rows=24)
OPTIONS = {
    "hidden": [6], "activation": "prelu", "optimizer": "adamw", "lr": 0.2, "batch_size": 8,
    "epochs": 8, "seeds": 2, "validation": problem(4, 3, rows=12, seed=1),
}  # fmt: skip
EXAMPLES = [
    "early_stopping(patience=3)", "keep_best", "reduce_on_plateau(patience=1)",
    "step_decay(every=3)", "exponential_decay", "cosine_decay", "warmup", "clip_norm(limit=0.3)",
    "clip_value(limit=0.05)", "input_noise", "interleave", "freeze(epoch=2)",
    "lesion(share=0.5, epoch=2)", "record_layers", "tensorboard",
]  # fmt: skip


def train(*plugins, x=X, **options):
    return hookprop.train(x, Y, plugins=plugins, **OPTIONS | options)


def scripted(*losses):
    """Records `my_loss`, given as one list a seed."""

    def epoch_end(run, metrics):
        metrics["my_loss"] = np.array(losses)[:, run.epoch - 1]

    return plugin(epoch_end=epoch_end)


def collected(read, *plugins, event="epoch_end", **options):
    seen = []
    result = train(*plugins, plugin(**{event: lambda run: seen.append(read(run))}), **options)
    return seen, result


def resuming(snapshot):
    return plugin(run_start=lambda run: run.restore(snapshot))


def test_every_built_in_has_an_example():
    assert [text.split("(")[0] for text in EXAMPLES] == list(CALLBACKS)


@pytest.mark.parametrize("choice", EXAMPLES)
def test_reuse_resumption_and_company_change_nothing(choice):
    if choice == "tensorboard":
        pytest.importorskip("tensorboard")
    callback = hookprop.Registry().find(hookprop.Callback, choice)()
    snapshots, first = collected(hookprop.Run.snapshot, callback, seeds=[5, 3])
    only_watches = choice in ("record_layers", "tensorboard")
    assert np.array_equal(first.weights[0], train(seeds=[5, 3]).weights[0]) == only_watches
    assert_same(first, train(callback, seeds=20), seeds_of_b=[5, 3])
    assert_same(first, train(callback, resuming(snapshots[2]), seeds=[5, 3]))
    assert_same(first, train(resuming(snapshots[2]), callback, seeds=[5, 3]))


@pytest.mark.parametrize("choice", EXAMPLES[:-1])
def test_a_diverged_seed_disturbs_no_other(choice):
    wild, tame = (train(choice, lr=[lr, 0.2]) for lr in (1e30, 0.2))
    assert wild.diverged.tolist() == [True, False]
    assert_same(wild, tame, [1], [1])


@pytest.mark.parametrize("choice", ["keep_best(", "early_stopping(", "early_stopping(patience=1,"])
def test_each_seed_ends_with_its_best_weights(choice):
    losses = scripted([3, 1, 2], [1, 1, np.nan], [np.nan, 3, 2])
    seen, result = collected(
        hookprop.Run.copy, losses, f"{choice}monitor=my_loss)", epochs=3, seeds=3
    )
    stops_at_once = "patience" in choice  # The last seed then never has a best epoch.
    for seed, epoch in enumerate([2, 1, 1 if stops_at_once else 3]):
        for name, array in result.arrays.items():
            np.testing.assert_array_equal(array[seed], seen[epoch - 1].arrays[name][seed])


def test_patience_survives_resuming():
    losses = scripted([1, 2, 2, 2, 0, 0, 0, 0], [9, 8, 7, 6.95, 6.9, 6.85, 0, 0])
    stop = "early_stopping(monitor=my_loss, patience=3, min_delta=0.2)"
    snapshots, _ = collected(hookprop.Run.snapshot, losses, stop)
    assert train(resuming(snapshots[2]), losses, stop).epochs_run.tolist() == [4, 6]


@pytest.mark.parametrize(
    "choice, name, best",
    [("keep_best", "loss", np.min), ("keep_best(monitor=val_accuracy)", "accuracy", np.max)],
)
def test_the_result_scores_as_its_best_epoch_did(choice, name, best):
    result = train(choice)
    found = result.evaluate(*OPTIONS["validation"])[name]
    np.testing.assert_allclose(found, best(result.history[f"val_{name}"], axis=1), rtol=1e-6)


def test_last_weights_stay_if_asked_or_interrupted():
    plain = train()
    assert_same(train("early_stopping(keep_best=false)"), plain)
    training = hookprop.start(X, Y, plugins=["keep_best"], **OPTIONS | {"epochs": 9})
    training.epoch(8)
    training.close(KeyboardInterrupt())
    assert_same(training.run.result(), plain)


their = torch.optim.lr_scheduler
SCHEDULES = {
    "step_decay(every=3, factor=0.5)": partial(their.StepLR, step_size=3, gamma=0.5),
    "exponential_decay": partial(their.ExponentialLR, gamma=0.95),
    "cosine_decay(floor=0.1)": partial(their.CosineAnnealingLR, T_max=8, eta_min=0.02),
    "warmup(epochs=4)": partial(their.LinearLR, start_factor=0.25, total_iters=3),
    "reduce_on_plateau(monitor=my_loss, patience=1, min_delta=0.1)": partial(
        their.ReduceLROnPlateau, patience=1, threshold=0.1, threshold_mode="abs"
    ),
}


@pytest.mark.parametrize("choice", SCHEDULES)
def test_schedules_are_pytorchs(pytorch, choice):
    losses = [5, 4, 4, 4, 3.95, 4, 1, 1]

    def in_pytorch():
        rule = torch.optim.SGD([torch.zeros(1)], lr=0.2)
        schedule = SCHEDULES[choice](rule)
        for loss in losses:
            yield [rule.param_groups[0]["lr"]] * 2
            rule.step()
            schedule.step(*[loss] * ("plateau" in choice))

    rates, _ = collected(
        lambda run: run.lr.copy(), scripted(losses, losses), choice, event="epoch_start"
    )
    pytorch.assert_agrees(rates, in_pytorch, rtol=1e-12)


def test_schedules_multiply_each_seeds_own_rate():
    both = "warmup(epochs=2)", "cosine_decay(epochs=2)"
    rates, _ = collected(lambda run: run.lr.copy(), *both, lr=[1, 2], epochs=4)
    np.testing.assert_allclose(rates, [[0.5, 1], [0.5, 1], [0, 0], [0, 0]])


@pytest.mark.parametrize("kind, limit", [("norm", 0.8), ("value", 0.1)])
def test_clipping_is_pytorchs(pytorch, kind, limit):
    before, after = [], []

    def into(seen):
        def post_backprop(gradients):
            seen.append([array[1].copy() for array in gradients.arrays.values()])

        return plugin(post_backprop=post_backprop)

    def in_pytorch():
        for raw in before:
            parameters = [torch.zeros_like(torch.tensor(gradient)) for gradient in raw]
            for parameter, gradient in zip(parameters, raw, strict=True):
                parameter.grad = torch.tensor(gradient)
            getattr(torch.nn.utils, f"clip_grad_{kind}_")(parameters, limit)
            yield from (parameter.grad for parameter in parameters)

    train(into(before), f"clip_{kind}(limit={limit})", into(after))
    pytorch.assert_agrees([g for step in after for g in step], in_pytorch, rtol=1.3e-6, atol=1e-5)
    changed = {(raw[0] != clipped[0]).any() for raw, clipped in zip(before, after, strict=True)}
    assert changed == {True, False}


@pytest.mark.parametrize("batch_size", [8, 7])
def test_input_noise_is_fresh_and_spares_the_targets(batch_size):
    noise = []

    def post_forward(batch):
        noise.append(batch.x - X[batch.indices])
        np.testing.assert_array_equal(batch.y, Y[batch.indices])

    options = {"batch_size": batch_size, "dtype": "float64"}
    train("input_noise(std=0.5)", plugin(post_forward=post_forward), **options)
    noise = np.concatenate(noise, axis=1)
    assert np.std(noise) == pytest.approx(0.5, rel=0.05)
    assert len(np.unique(noise)) == np.size(noise)


def test_frozen_layers_resist_momentum_and_decay():
    seen, result = collected(hookprop.Run.copy, "freeze(layers=0, epoch=3)")
    for name, array in result.arrays.items():
        assert np.array_equal(array, seen[1].arrays[name]) == name.startswith("0.")
        assert not np.array_equal(array, seen[0].arrays[name])


def test_lesioned_units_fall_silent_and_stay_so():
    def silent(run):
        return (run.weights[1] == 0).all(axis=2)

    seen, _ = collected(silent, "lesion(share=0.5, epoch=3)", seeds=20)
    assert not seen[1].any() and (seen[2].sum(axis=1) == 3).all()
    assert np.array_equal(seen[2], seen[-1]) and len(np.unique(seen[2], axis=0)) > 5
    chosen = silent(train("lesion(units=[1, -1])", "freeze(layers=-1)"))
    assert chosen.tolist() == [[False, True, False, False, False, True]] * 2


@pytest.mark.parametrize(
    "activation, dead, saturated", [("relu", 2, 0), ("tanh", 3, 1), ("prelu", 0, 0)]
)
def test_the_recorder_counts_flat_units(activation, dead, saturated):
    def run_start(run):
        run.weights[0] *= 0.1
        run.biases[0] = [-50, -50, 50, 4, 1, 1]

    history = train(
        plugin(run_start=run_start), "record_layers", activation=activation, lr=0, epochs=1
    ).history
    assert history["layer0_dead"] == pytest.approx(dead / 6)
    assert history["layer0_saturated"] == pytest.approx(saturated / 6)


def test_the_recorder_measures_signals_and_gradients(monkeypatch):
    monkeypatch.setattr("hookprop_plugins.callbacks.recorder.NUMBERS_AT_ONCE", 1)
    seen = []
    watch = plugin(post_backprop=lambda gradients: seen.append(gradients.weights[1].copy()))
    result = train(watch, "record_layers(every=4)")
    last = {name: values[:, -1] for name, values in result.history.items()}
    hidden = result.signals(X)[1][0]
    assert last["layer0_mean"] == pytest.approx(hidden.mean(axis=(1, 2)), rel=1e-5)
    assert last["layer0_std"] == pytest.approx(hidden.std(axis=(1, 2)), rel=1e-5)
    squares = np.square(seen[-3:]).mean(axis=(0, 2, 3))
    assert last["layer1_gradient"] == pytest.approx(np.sqrt(squares), rel=1e-5)
    assert np.isfinite(result.history["layer0_std"][0]).tolist() == [False, False, False, True] * 2


def test_tensorboard_reads_what_is_logged():
    reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")

    def logged(folder):
        events = reading.EventAccumulator(f"logs/{folder}").Reload().Scalars("val_loss")
        return {event.step: event.value for event in events}

    log = "tensorboard(folder=logs, seeds=1)"
    snapshots, result = collected(hookprop.Run.snapshot, log, event="run_end", seeds=[7, 8, 9])
    losses = result.history["val_loss"]
    assert logged("run-1/seed-7") == pytest.approx(dict(enumerate(losses[0], 1)))
    assert logged("run-1/median") == pytest.approx(dict(enumerate(np.median(losses, 0), 1)))
    train(log, resuming(snapshots[-1]), seeds=[7, 8, 9], epochs=10)
    assert list(logged("run-1/seed-7")) == list(range(1, 11))
    train("tensorboard(folder=logs, every=4)", seeds=1)
    assert list(logged("run-2/seed-0")) == [4, 8]
    assert len(list(Path("logs").glob("*/*"))) == 3


def test_tensorboard_fails_before_training(monkeypatch, write):
    pytest.importorskip("tensorboard")
    with pytest.raises(hookprop.HookpropError, match="Cannot log to taken"):
        hookprop.start(X, Y, plugins=[f"tensorboard(folder={write('taken', '')})"])
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(hookprop.HookpropError, match="pip install tensorboard"):
        hookprop.start(X, Y, plugins=["tensorboard"])


@pytest.mark.parametrize(
    "choice, message",
    [
        ("early_stopping(patience=0)", "at least 1"),
        ("early_stopping(patience=2.5)", "whole number"),
        ("early_stopping(keep_best=no)", "true or false"),
        ("early_stopping(monitor=vall_loss)", "Choose from loss, accuracy, val_loss"),
        ("keep_best(monitor=score)", "mode=min or mode=max"),
        ("keep_best(mode=best)", "auto, min or max"),
        ("reduce_on_plateau(factor=2)", "below 1"),
        ("step_decay(every=0)", "at least 1"),
        ("cosine_decay(epochs=many)", "whole number"),
        ("clip_norm(limit=-1)", "above 0"),
        ("input_noise(std=inf)", "finite"),
        ("freeze(layers=[2])", "below 2"),
        ("freeze(layers=first)", "whole number"),
        ("lesion(layer=1)", "not a hidden layer"),
        ("lesion(units=6)", "below 6"),
        ("interleave(density=2)", "at most 1"),
        ("interleave(targets=copy)", "as many outputs as inputs"),
        ("tensorboard(folder=3)", "a path"),
    ],
)
def test_bad_settings_are_refused(choice, message):
    with pytest.raises(hookprop.HookpropError, match=message):
        train(choice)


@pytest.mark.parametrize("choice", ["keep_best", "early_stopping(patience=20)"])
@pytest.mark.parametrize("batch_size", [None, 8])
def test_without_validation_rows_the_kept_weights_have_the_least_loss(choice, batch_size):
    options = {"validation": None, "batch_size": batch_size, "lr": [0.5, 1, 2, 50], "seeds": 4}
    losses, _ = collected(lambda run: run.evaluate(X, Y)["loss"], **options)
    losses.append(train(epochs=0, **options).evaluate(X, Y)["loss"])
    kept = train(choice, **options).evaluate(X, Y)["loss"]
    np.testing.assert_array_equal(kept, np.min(losses, axis=0))


def filling_gradients(value):
    @hookprop.hookimpl(tryfirst=True)
    def post_backprop(gradients):
        for array in gradients.arrays.values():
            array[...] = value

    return types.SimpleNamespace(post_backprop=post_backprop)


@pytest.mark.parametrize(
    "dtype, size, limit",
    [
        ("float32", 2e20, 1),
        ("float32", 3e38, 1e-9),
        ("float32", 1e-25, 1e-30),
        ("float64", 1e200, 1),
    ],
)
def test_a_gradient_of_any_size_is_clipped_to_the_limit(dtype, size, limit):
    lengths = []

    def post_backprop(gradients):
        numbers = np.concatenate([array[0].ravel() for array in gradients.arrays.values()])
        lengths.append(np.linalg.norm(numbers.astype(float)))

    clip = f"clip_norm(limit={limit})"
    train(filling_gradients(size), clip, plugin(post_backprop=post_backprop), dtype=dtype, epochs=1)
    np.testing.assert_allclose(lengths, [limit] * 3, rtol=1e-6)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_a_gradient_of_any_size_is_recorded(size):
    result = train(
        filling_gradients(size), "record_layers", "clip_value", dtype="float64", epochs=1
    )
    np.testing.assert_allclose(result.history["layer0_gradient"], size, rtol=1e-12)


def test_a_lesion_that_missed_its_epoch_is_refused():
    with hookprop.start([[0, 1], [1, 0]], [0.5, 1.5], epochs=3) as training:
        training.epoch()
        with pytest.raises(hookprop.HookpropError, match="missed the start of epoch 1"):
            training.step(plugins=["lesion"])
