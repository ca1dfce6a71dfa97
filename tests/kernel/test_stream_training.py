"""A stream in place of x and y. Nearly all use one network, 2-4-3, so that it is compiled once."""

import itertools
import random as python_random

import numpy as np
import pytest

import hookprop
from hookprop import Stream
from support import assert_same, plugin

OPTIONS = {"hidden": [4], "epochs": 4, "seeds": 3, "loss": "cross_entropy", "threads": 1}


def sectors(random, rows):
    x = random.uniform(-1, 1, (rows, 2))
    return x, (x > 0).sum(axis=1)


def sectors_of_all(random, rows):
    x = random.uniform((rows, 2), -1, 1)
    return x, (x > 0).sum(axis=-1)


STREAM, TOGETHER = Stream(sectors, 40), Stream(sectors_of_all, 40, all_seeds=True)
both_kinds = pytest.mark.parametrize("stream", [STREAM, TOGETHER], ids=["each", "all_seeds"])


def train(stream, **options):
    return hookprop.train(stream, **OPTIONS | options)


def rows_seen(stream, plugins=(), **options):
    """(epochs, seeds, rows, inputs)"""
    seen = []
    watch = plugin(epoch_start=lambda run: seen.append(run.data.x))
    train(stream, plugins=[*plugins, watch], **options)
    return np.array(seen)


@both_kinds
def test_every_row_is_fresh_and_no_sample_is_trained_on(stream):
    samples = [stream.sample(), stream.sample(40, 1), stream.sample(purpose="test")]
    rows = np.concatenate([rows_seen(stream).reshape(-1, 2), *(each.x for each in samples)])
    assert len(np.unique(rows.astype("float32"), axis=0)) == (4 * 3 + 3) * 40
    np.testing.assert_array_equal(stream.sample().x, samples[0].x)
    assert stream.sample(7).rows == 7


@both_kinds
def test_rows_come_from_the_seed_and_the_epoch_alone(stream):
    seen = rows_seen(stream)
    others = rows_seen(stream, seeds=[2, 0, 2], lr=[0.1, 0.2, 0.3], shuffle=False)
    np.testing.assert_array_equal(others, seen[:, [2, 0, 2]])
    np.testing.assert_array_equal(train(stream).data.x, seen[0])
    np.testing.assert_array_equal(rows_seen(stream.transformed(lambda x, y: (x, y))), seen)


@both_kinds
def test_the_three_promises(stream):
    whole = train(stream)
    with hookprop.start(stream, plugins=[plugin(post_update=lambda: None)], **OPTIONS) as stepped:
        stepped.step()
        stepped.epoch(2)
        snapshot = stepped.run.snapshot()
        assert_same(stepped.finish(), whole)
    assert_same(train(stream, plugins=[plugin(run_start=lambda run: run.restore(snapshot))]), whole)
    assert_same(train(stream, seeds=[2]), whole, [0], [2])
    stop = plugin(epoch_end=lambda run: run.stop(run.seeds == 0))
    assert_same(train(stream, plugins=[stop]), whole, [1, 2], [1, 2])


def test_it_trains_as_the_same_rows_do_when_a_hook_supplies_them():
    seen, result = rows_seen(STREAM), train(STREAM)

    def supply(run):
        run.data = seen[run.epoch - 1], (seen[run.epoch - 1] > 0).sum(axis=-1, keepdims=True)

    plugins = [plugin(epoch_start=supply)]
    assert_same(hookprop.train(result.data.x, result.data.y, plugins=plugins, **OPTIONS), result)


def test_interleave_mixes_its_noise_into_the_fresh_rows():
    np.testing.assert_array_equal(rows_seen(STREAM, ["interleave"])[:, :, ::2], rows_seen(STREAM))


def test_an_epoch_may_lack_a_class():
    assert train(Stream(sectors, 1)).data.y.shape == (3, 1, 3)

    def growing(random, rows, epoch):
        return random.random((rows, 2)), random.integers(min(epoch, 3), size=rows)

    result = train(Stream(growing, 40, classes=["a", "b", "c"]), loss=None)
    assert result.options["output"] == "softmax" and result.data.classes == ("a", "b", "c")
    with pytest.raises(hookprop.HookpropError, match=r"epoch 3.* label 2.*classes="):
        train(Stream(growing, 40))


def test_a_transform_may_ask_for_the_seed_and_work_in_place():
    def shifted(x, y, seed):
        x += 10 * seed
        return x, y

    stream = STREAM.transformed(shifted)
    expected = rows_seen(STREAM)[:, [1, 2]] + [[[10]], [[20]]]
    np.testing.assert_allclose(rows_seen(stream, seeds=[1, 2]), expected, rtol=1e-6)
    np.testing.assert_array_equal(stream.sample(seed=1).x, STREAM.sample(seed=1).x + 10)


def test_a_function_may_spawn_generators_and_use_its_arrays_again():
    x = np.empty((40, 2))

    def thrifty(random, rows):
        x[:], y = sectors(random.spawn(2)[1], rows)
        return x, y

    assert len(np.unique(rows_seen(Stream(thrifty, 40))[..., 0, 0])) == 4 * 3


def test_shaped_rows_are_flat_in_a_sample():
    def pictures(random, rows):
        return random.random((rows, 3, 4)), random.random(rows)

    assert Stream(pictures).sample().input_shape == (3, 4)
    data = Stream(pictures, input_shape=(3, 4, 1)).sample(5)
    assert (data.x.shape, data.y.shape, data.input_shape) == ((5, 12), (5, 1), (3, 4, 1))
    with pytest.raises(hookprop.HookpropError, match="Channels come last"):
        Stream(pictures, input_shape=(4, 3)).sample()


def later(spoil):
    """A function that goes wrong from the third epoch on."""

    def draw(random, rows, epoch):
        return sectors(random, rows) if epoch < 3 else spoil(*sectors(random, rows))

    return draw


def seldom_global(random, rows):
    return sectors(np.random.default_rng(0) if python_random.random() < 1e-9 else random, rows)


COUNT = itertools.count()


@pytest.mark.parametrize(
    "draw, message",
    [
        (lambda random, rows: sectors(np.random, rows), "global np.random"),
        (seldom_global, "global np.random"),
        (later(lambda x, y: (x + np.random.rand(), y)), "global"),  # noqa: NPY002
        (lambda random, rows: sectors(np.random.default_rng(), rows), "other rows each time"),
        (later(lambda x, y: (x + next(COUNT), y)), "other rows each time"),
        (lambda random, rows: sectors(np.random.default_rng(0), rows), "the same rows"),
        (lambda random, rows: sectors(random, 39), "asked for 40 rows"),
        (later(lambda x, y: (x[:, :1], y)), "changed shape"),
        (later(lambda x, y: (x * np.nan, y)), r"(?s)x\[0, 0\] is nan.*seed 0, epoch 3"),
        (later(lambda x, y: (x * 1e300, y)), "inf in float32"),
        (later(lambda x, y: (x, y - 1)), "holds -1"),
        (later(lambda x, y: (x, ["a"] * len(y))), "real numbers"),
        (lambda random, rows: random.random((rows, 2)), "return x, y"),
        (lambda random: None, r"function of \(random, rows\)"),
    ],
)
def test_a_faulty_function_is_refused(draw, message):
    with pytest.raises(hookprop.HookpropError, match=message):
        train(Stream(draw, 40))


def test_other_misuse_is_refused():
    def mixing(random, rows):
        x, y = sectors_of_all(random, rows)
        return x / x.max(), y

    scaled = Stream(later(lambda x, y: (x * np.nan, y)), 40).transformed(
        lambda x, y: (hookprop.Scaler.identity(2).scale(x), y)
    )
    for message, attempt in {
        "other rows alone": lambda: train(Stream(mixing, 40, all_seeds=True)),
        "is nan": lambda: train(scaled),
        "names 1 features": lambda: train(Stream(sectors, features=["a"])),
        "leave out y": lambda: hookprop.train(STREAM, [0, 1]),
        "needs x and y": lambda: hookprop.train(np.eye(2)),
        "stream.sample": lambda: train(STREAM, validation=STREAM),
        "fixed rows": lambda: train(STREAM, sample_weight=np.ones(40)),
        "whole number": lambda: Stream(sectors, 0),
    }.items():
        with pytest.raises(hookprop.HookpropError, match=message):
            attempt()


def test_memory_is_used_again_only_if_no_hook_keeps_the_rows():
    stop = plugin(epoch_end=lambda run: run.stop(np.array([False, run.epoch == 3, False])))
    copies, addresses = [], set()

    def copying(run):
        copies.append(run.data.x.copy())
        addresses.add(run.data.x.ctypes.data)

    train(STREAM, plugins=[stop, plugin(epoch_start=copying)], epochs=8)
    assert len(addresses) == 3
    np.testing.assert_array_equal(rows_seen(STREAM, [stop], epochs=8), copies)
    np.testing.assert_array_equal(copies[-1][1], copies[0][1])
