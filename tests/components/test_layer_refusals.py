"""A layer that cannot be trained gets one message, before anything is allocated or compiled."""

import numpy as np
import pytest

import hookprop


def refusal(*hidden, shape=(4, 3), x=None, **options):
    x = np.zeros((10, *shape)) if x is None else x
    with pytest.raises(hookprop.HookpropError) as caught:
        hookprop.start(
            x,
            np.linspace(0, 1, 10),
            input_shape=shape,
            hidden=hidden,
            **({"batch_size": 5} | options),
        )
    return str(caught.value)


@pytest.mark.parametrize("join", [np.add, np.matmul])
def test_a_shape_that_does_not_fit_names_the_layer_the_line_and_both_shapes(join):
    def skip(x, net):
        return join(x, net.dense(x, 7))

    message = refusal(6, skip).replace("rows", "5").replace(" ", "")
    line = f"test_layer_refusals.py,line{skip.__code__.co_firstlineno + 1}"
    for part in ("Layer1(skip)", line, "(5,4,6)", "(5,4,7)"):
        assert part in message


def changes_a_parameter(x, net):
    gain = net.parameter("gain", 3)
    gain += 1
    return x * gain


def writes_in_a_scan(x, net):
    total = net.memory("total", 3)

    def step(state, each):
        total[...] += each.mean(0)
        return state + each

    return net.scan(step, x[:, 0], x)[0]


def leaks_from_a_scan(x, net):
    seen = []
    net.scan(lambda state, each: seen.append(each) or state, x[:, 0], x)
    return seen[-1]


def counts_in_a_scan(x, net):
    turns = []
    return net.scan(lambda state, each: turns.append(1) or each * len(turns), x[:, 0], x)[1]


def nests_scans(x, net):
    return net.scan(lambda s, each: net.scan(np.add, s, each[..., None])[0], x[:, 0], x)[0]


def applies_itself(x, net):
    return net.apply(applies_itself, x)


FAULTS = {
    "first axis": [
        lambda x, net: x.sum(0),
        lambda x, net: x.swapaxes(0, 1),
        lambda x, net: x.sum((1, 2)),
        lambda x, net: x[:, 0] @ x[:, 0].T,
        lambda x, net: np.ones((5, 2)),
        lambda x, net: 1.5,
    ],
    "returns nothing": [lambda x, net: None],
    "one array": [lambda x, net: (x, x)],
    "not a real number": [lambda x, net: "x"],
    "Write it as": [lambda x: x],
    "number of rows": [
        lambda x, net: x * net.parameter("gain", x.shape),
        lambda x, net: net.dense(x[:, 0] @ x[:, 0].T, 2),
    ],
    "net.training": [
        lambda x, net: net.dense(x, 3) if net.training else x,
        lambda x, net: x if net.training else x[:, 0],
    ],
    "'gain' twice": [lambda x, net: x * net.parameter("gain", 3) + net.memory("gain", 3)],
    "letters, digits": [lambda x, net: x * net.parameter("a.b", 3)],
    "whole number": [lambda x, net: net.dense(x, 2.5), lambda x, net: net.parameter("a", (0,))],
    "start of 'a'": [
        lambda x, net: x * net.parameter("a", 3, start=[1, 2]),
        lambda x, net: x * net.parameter("a", 3, start=np.nan),
        lambda x, net: x * net.parameter("a", 3, start=x.mean()),
    ],
    "in place": [changes_a_parameter],
    "memory inside net.scan": [writes_in_a_scan],
    "side door": [leaks_from_a_scan],
    "NumPy": [counts_in_a_scan],
    "inside another": [nests_scans],
    "must be the same": [lambda x, net: net.scan(lambda s, each: each, x[:, 0, :2], x)[0]],
    "tuple of 2 arrays": [lambda x, net: net.scan(lambda s, each: each, (x[:, 0], x[:, 1]), x)[0]],
    "32 deep": [applies_itself],
    "1,000,000,000": [
        lambda x, net: net.dense(net.dense(x, 10**6), 10**6),
        lambda x, net: x + net.parameter("a", (10**6, 10**6, 3)).sum((0, 1)),
    ],
    "10,000,000 numbers for each row": [
        lambda x, net: np.exp(np.broadcast_to(x[:, :1, :1], (len(x), 10**6, 10**6))).mean(1),
        "conv(padding=1000000, channels=10000)",
    ],
    "Did you mean 'layer_norm'": [lambda x, net: net.apply("layernorm", x)],
}


@pytest.mark.parametrize(("words", "layer"), [(w, each) for w in FAULTS for each in FAULTS[w]])
def test_a_faulty_layer_is_refused(words, layer):
    message = refusal(layer)
    assert message.startswith("Layer 0 (") and words in message


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("linear(units=0)", "units must be a whole number"),
        ("linear(bias=no)", "bias must be true or false"),
        ("dropout(rate=1)", "below 1"),
        ("layer_norm(eps=0)", "eps must be"),
        ("batch_norm(momentum=2)", "at most 1"),
        ("conv(size=5)", "(5,) does not fit into (4,)"),
        ("conv(size=[2, 2])", "a list of 1"),
        ("conv(padding=-1)", "padding must be"),
        ("conv(activation=relu)", "true or false"),
        ("max_pool(stride=0)", "stride must be"),
        ("mean_pool(stride=2)", "size must be"),
        ("gru(units=1.5)", "units must be"),
        ("transformer(heads=2)", "heads must divide the width, 3"),
        ("embedding(tokens=0)", "tokens must be"),
        ("conv(chanels=2)", "Did you mean 'channels'"),
        ("convv", "There is no layer 'convv'. Did you mean 'conv'?"),
        (0, "Each size in hidden"),
        ("-3", "Each size in hidden"),
        (2.0, "Each size in hidden"),
    ],
)
def test_bad_settings_are_refused(entry, words):
    assert words in refusal(entry)


@pytest.mark.parametrize("name", ["conv", "max_pool", "mean_pool", "lstm", "attention"])
def test_flat_rows_are_refused_by_layers_that_need_a_shape(name):
    assert "input_shape=" in refusal(name, shape=(12,))


def test_batch_norm_of_single_rows_is_refused():
    assert "batch_size of 2" in refusal("batch_norm", shape=(3,), batch_size=1)


def test_a_graph_of_too_many_operations_is_refused(monkeypatch):
    monkeypatch.setattr("hookprop.components.inventory.MOST_NODES", 100)
    assert "over 100 operations" in refusal(*["residual"] * 10)


def test_the_output_activation_must_keep_the_shape():
    def crelu(x):
        return np.maximum(np.concatenate([x, -x], -1), 0)

    assert "Choose one that keeps it" in refusal(output=crelu, loss="mse")


@pytest.mark.parametrize("token", [9, -1, 1.5, 1e12])
def test_a_token_outside_the_embedding_is_refused(token):
    x = np.zeros((10, 4))
    good = hookprop.start(x, np.linspace(0, 1, 10), hidden=["embedding(tokens=9, width=2)"])
    x = x.copy()
    x[7, 2] = token
    assert "token" in refusal("embedding(tokens=9, width=2)", shape=(4,), x=x)
    with pytest.raises(hookprop.HookpropError, match="token"):
        good.run.predict(x)
