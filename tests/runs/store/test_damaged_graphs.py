"""An edited weights file gives one message, or networks that compute what its graph says."""

import contextlib
import copy
import functools
import itertools
import operator
import random
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop.engine.graph.arrays import REDUCTIONS
from hookprop.engine.graph.interpret import interpret
from hookprop.runs.store import graphs
from hookprop.runs.store.weights import SavedWeights

X = np.random.default_rng(0).standard_normal((7, 4, 2))
STRANGE = [None, True, 0.5, "rows", "x", "inputs", "load", "inf", [], {}, [[]], 2**31 - 1, 10**400]
OPERATIONS = ["read", "add_up", "largest", "product", "carry", "array", "random", "copy", "exp"]


def everything(x, net):
    """Has windows, padding, a maximum, a reversal, constants, a memory and a loop."""
    x = net.apply("conv", x, channels=2, size=2, padding=1)[:, ::-1] * np.array([1.0, 2.0])
    x = x - x.max(axis=1, keepdims=True) + net.memory("shift", 2, start=0.5)
    return net.apply("rnn", x, units=2)


@functools.cache
def original():
    options = {"input_shape": (4, 2), "dtype": "float64", "epochs": 0, "batch_size": 5}
    options["activation"] = lambda x: np.tanh(x) - x.mean(axis=-1, keepdims=True)
    return SavedWeights.of(hookprop.train(X, X[:, 0], hidden=[everything], **options))


def places_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, each in items:
        yield (*path, key)
        if isinstance(each, list | dict):
            yield from places_in(each, (*path, key))


def edited(seed):
    rng, facts = random.Random(seed), copy.deepcopy(original().facts)
    for _ in range(rng.choice([1, 1, 2])):
        *path, key = rng.choice(list(places_in(facts)))
        owner = functools.reduce(operator.getitem, path, facts)
        if rng.random() < 0.1:
            del owner[key]
        elif type(old := owner[key]) is int and rng.random() < 0.8:
            owner[key] = rng.choice([old + 1, old - 1, -old, 2 * old, rng.randrange(6), "rows"])
        else:
            owner[key] = copy.deepcopy(rng.choice(OPERATIONS if old in OPERATIONS else STRANGE))
    return facts


def rewired(seed):
    """Edits that keep every shape, and so get past the first checks: other operands and steps."""
    rng, facts = random.Random(seed), copy.deepcopy(original().facts)
    nodes = facts["graph"]["nodes"]
    place = rng.choice([place for place, node in enumerate(nodes) if node[1]])
    op, operands, _, detail = nodes[place]
    views = [detail] if op == "read" else detail if op in REDUCTIONS else []
    if views and rng.random() < 0.8:
        view = rng.choice(views)
        part, axis = (
            rng.choice([*itertools.chain(*view["axes"])]),
            rng.randrange(len(view["start"])),
        )
        part[1:] = rng.choice([[None, 0], [axis, 1], [axis, 2], [axis, -1]])
        view["start"][axis] += rng.randrange(2)
    else:
        shape = nodes[operands[0]][2]
        operands[0] = rng.choice([at for at in range(place) if nodes[at][2] in (shape, None)])
    return facts


def opened(facts):
    return SavedWeights(original().arrays, facts).networks(hookprop.Registry())


def assert_stays_inside(nodes):
    """By listing every place that a view visits, which the checks do not."""
    for node in nodes:
        views = [node.value] if node.op == "read" else node.value if node.op in REDUCTIONS else []
        for view in views:
            assert view.source == (node.args[0] if node.op == "read" else node).shape
            for axis, size in enumerate(view.source):
                assert set(view.visits(axis)) <= set(range(size))


def assert_predicts_by_its_graph(networks, x):
    graph = networks.design.model.predicting.exactly(len(x))
    values = {name: array[0] for name, array in networks.arrays.items()}
    (expected,) = interpret([graph.outputs], values | {"inputs": x.reshape(-1, 8), "rows": len(x)})
    np.testing.assert_allclose(networks.predict(x)[0], expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("edit", [edited, rewired])
def test_random_edits_are_refused_or_harmless(edit):
    usual, survivors = opened(original().facts).design.model.predicting.first.key, []
    for seed in range(150):
        with contextlib.suppress(hookprop.HookpropError):
            networks = opened(edit(seed))
            assert_stays_inside((graph := networks.design.model.predicting.first).nodes)
            survivors += [networks] if graph.key != usual else []
    assert len(survivors) < 100 and (edit is edited or len(survivors) >= 10)
    for networks in survivors[:4]:
        assert_predicts_by_its_graph(networks, X[:5])


def node_of(facts, op, place=0):
    return [node for node in facts["graph"]["nodes"] if node[0] == op][place]


def in_the_loop(facts):
    """The read of the state that the step multiplies."""
    nodes = facts["graph"]["nodes"]
    return next(node for node in nodes if node[0] == "read" and nodes[node[1][0]][0] == "carry")


@pytest.mark.parametrize(
    "op, part, value, message",
    [
        ("tanh", 0, "load", "unknown operation 'load'"),
        ("tanh", 0, "add", "gives add 1 operands"),
        ("tanh", 0, "call", "damaged"),
        ("tanh", 1, [-1], "-1 where a whole number"),
        ("tanh", 1, [10**6], "1000000 where a whole number"),
        ("tanh", 2, ["rows", 9], "tanh of the wrong shape"),
        ("variable", 3, "active", "variable of the wrong shape"),
        ("variable", 2, ["rows", 800], "variable of the wrong shape"),
        ("array", 2, [3], "cannot reshape"),
        ("add_up", 2, [10**5] * 2, "damaged"),
        ("carry", 3, {"loop": 0, "following": 0}, "a state of two shapes"),
        ("read", 3, {"axes": [[["rows", 0, 1]], [[4, 1, 2]], [[2, 1, 1]]], "start": [0, 1]}, "lea"),
        ("read", 3, {"axes": [[["rows", 0, 2]], [[4, 1, 2]], [[2, 1, 1]]], "start": [0, 0]}, "lea"),
        ("read", 3, {"axes": [[["rows", 0, 1]], [[4, 1, -2]], [[2, 1, 1]]], "start": []}, "leaves"),
    ],
)
def test_each_kind_of_damage_is_named(op, part, value, message):
    facts = copy.deepcopy(original().facts)
    node_of(facts, op)[part] = value
    SavedWeights(original().arrays, facts).write(Path("w"))
    with pytest.raises(hookprop.HookpropError, match=message) as caught:
        hookprop.load_weights("w")
    assert "w is cut short, damaged" in str(caught.value)


def test_a_loop_may_not_read_other_turns():
    facts = copy.deepcopy(original().facts)
    view = in_the_loop(facts)[3]
    view["axes"][0][0][2], view["start"][0] = -1, 4
    with pytest.raises(hookprop.HookpropError, match="mixes its turns"):
        opened(facts)


def test_a_view_is_checked_again_for_each_number_of_rows():
    facts = copy.deepcopy(original().facts)
    view = node_of(facts, "read")[3]
    view["axes"][0], view["axes"][1] = [["rows", None, 0]], [[4, 0, 1]]  # The first four rows.
    assert_predicts_by_its_graph(networks := opened(facts), X)
    with pytest.raises(hookprop.HookpropError, match="leaves its array"):
        networks.predict(X[:3])


def test_a_graph_has_a_limit_of_operations(monkeypatch):
    facts = original().facts
    monkeypatch.setattr(graphs, "MOST_NODES", 20)
    with pytest.raises(hookprop.HookpropError, match="over 20 operations"):
        opened(facts)


@pytest.mark.parametrize("edit", [lambda a: a[:, :1], np.float32, lambda a: a.repeat(2, axis=0)])
def test_an_array_must_be_as_the_graph_expects(edit):
    arrays = {**original().arrays, "1.weights": edit(original().arrays["1.weights"])}
    with pytest.raises(hookprop.HookpropError, match="damaged"):
        SavedWeights(arrays, original().facts).networks(hookprop.Registry())
