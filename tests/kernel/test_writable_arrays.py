"""The manual's table of what a hook may write, held to what happens."""

import functools
import itertools
import operator
import pickle
import re
import types
from pathlib import Path

import numpy as np
import pytest
from attrs.exceptions import FrozenInstanceError

import hookprop
from support import problem

PAGE = (Path(__file__).parents[2] / "docs/events.md").read_text("utf-8")
STEP_EVENTS = ["pre_forward", "post_forward", "post_backprop", "post_update"]
# The way from what the table names to one array in it.
KEYS = {
    "parameters": ["1.gain"],
    "weights": [0],
    "biases": [-1],
    "learned": [0, "slope"],
    "memories": ["1.mean"],
    "pre_activations": [0],
    "activations": [0],
    "deltas": [0],
    "scores": ["loss"],
    "history": ["loss"],
    'metrics["loss"]': ["loss"],
}


def table(first_heading):
    lines = PAGE[PAGE.index(f"| {first_heading} |") :].split("\n\n")[0].splitlines()[2:]
    return [line.split("|")[1:-1] for line in lines]


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


ARGUMENTS = {quoted(event)[0]: ["run", *quoted(others)] for event, others, _ in table("Event")}


def argument_of(name):
    return re.match(r"\w+", name)[0]


def promised(event):
    """What the table says of each array that this event offers."""
    outcomes = {}
    for names, events in table("Arrays"):
        is_allowed = ("every" in events) != (event in quoted(events))
        outcome = "changes" if is_allowed else "refused"
        outcomes |= {n: outcome for n in quoted(names) if argument_of(n) in ARGUMENTS[event]}
    return outcomes


def write(arguments, name, in_place):
    attributes = name.split(".")[1:]
    steps = [(getattr, setattr, each) for each in attributes]
    steps += [
        (operator.getitem, operator.setitem, key) for key in KEYS.get(name.split(".")[-1], [])
    ]
    value, assign = arguments[argument_of(name)], None
    for get, put, key in steps:
        value, assign = get(value, key), functools.partial(put, value, key)
    if in_place or not assign:
        value[...] = value * 0.5 + 0.1
    else:
        assign(value * 0.5 + 0.1)


def writing(*names, in_place=True):
    def act(arguments):
        for name in names:
            write(arguments, name, in_place)

    return act


def trained(event, act, compiled=False):
    """The arrays of a run with a hook that hands its arguments to `act`."""
    hooks = {
        "pre_forward": lambda run, batch: act(locals()),
        "post_forward": lambda run, batch, pre_activations, activations: act(locals()),
        "post_backprop": lambda run, batch, gradients, deltas, activations: act(locals()),
        "post_update": lambda run, batch: act(locals()),
        "epoch_end": lambda run, metrics, outputs, scores: act(locals()),
    }
    hook = hookprop.hookimpl(compiled=compiled)(hooks.get(event, lambda run: act(locals())))
    x, y = problem(3, 2, rows=4, kind="real")
    result = hookprop.train(
        x,
        y,
        hidden=[2, "batch_norm"],
        activation="prelu",
        optimizer="sgd",
        epochs=2,
        validation=(x, y),
        plugins=[types.SimpleNamespace(**{event: hook})],
    )
    return np.concatenate([array.ravel() for array in result.arrays.values()])


@functools.cache
def untouched():
    return trained("run_end", writing())


def split(event):
    """The arrays to which a write is refused, and what becomes of one to each other."""
    outcomes = promised(event)
    refused = [name for name in outcomes if outcomes[name] == "refused"]
    return refused, {name: each for name, each in outcomes.items() if name not in refused}


def refusal():
    """One of our own, NumPy's for a read-only array, or Python's for a fixed attribute."""
    return pytest.raises(
        (hookprop.HookpropError, ValueError, AttributeError),
        check=lambda error: (
            isinstance(error, hookprop.HookpropError | FrozenInstanceError)
            or bool(re.search("read-only|can't set attribute|no setter", str(error)))
        ),
    )


@pytest.mark.parametrize("event", ARGUMENTS)
def test_a_write_in_python_does_what_the_table_says(event):
    refused, others = split(event)
    for name in others:
        is_idle = np.array_equal(trained(event, writing(name)), untouched())
        assert is_idle == ((name, event) == ("run.lr", "run_end")), name  # No step is left then.

    def assign(arguments):
        for name, in_place in itertools.product(refused, (True, False)):
            with refusal():
                write(arguments, name, in_place)
        writing(*others, in_place=False)(arguments)

    np.testing.assert_array_equal(trained(event, assign), trained(event, writing(*others)))


@pytest.mark.parametrize("event", STEP_EVENTS)
def test_a_compiled_write_does_the_same(event):
    refused, others = split(event)
    if event != STEP_EVENTS[-1]:  # The run's other arrays are the same in each, so once will do.
        refused = [name for name in refused if argument_of(name) != "run" or "memories" in name]
    for name in refused:
        with refusal():
            trained(event, writing(name), compiled=True)
    # All in one hook, since each hook that is not refused must be compiled.
    compiled = trained(event, writing(*others), compiled=True)
    np.testing.assert_allclose(compiled, trained(event, writing(*others)), rtol=1e-4)


def test_a_flattened_array_is_a_view_or_cannot_be_written():
    def look(given):
        arrays = [*given["run"].weights, given["batch"].x]
        for array in given["gradients"].weights if "gradients" in given else arrays:
            for flat in (array.reshape(1, -1), array[0].T.ravel(), np.reshape(array, -1)):
                assert flat.flags.writeable == np.shares_memory(flat, array)
            assert np.zeros_like(array).T.ravel().flags.writeable  # The hook's own.
            assert type(2 * array) is type(array.copy()) is np.ndarray

    trained("pre_forward", look)
    trained("post_backprop", look)
    with pytest.raises(ValueError, match=r"(?s)read-only.*change a \.copy\(\)"):
        trained("post_update", lambda given: given["run"].weights[0].mT.ravel().fill(0))


def test_what_a_hook_pickles_is_a_plain_array():
    with hookprop.start(*problem(3, 2)) as training:
        weights = training.run.weights[0]
        loaded = pickle.loads(pickle.dumps(weights))
    assert type(loaded) is np.ndarray
    np.testing.assert_array_equal(loaded, weights)
