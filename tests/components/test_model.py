"""What `net` makes of a layer function: names, signals, loops and noise. Nothing is compiled."""

import pickle

import numpy as np
import pytest

import hookprop
from hookprop.components.layers import read_hidden
from hookprop.components.model import Model
from hookprop.engine.graph.interpret import interpret


def model(hidden, shape=(4, 3), activation="tanh", rows=5, bias=True, plugins=(), outputs=(2,)):
    registry = hookprop.Registry(plugins)
    layers = read_hidden(registry, hidden)
    inner, last = (registry.find(hookprop.Activation, each) for each in (activation, "identity"))
    return Model(layers, [inner] * len(layers) + [last], shape, outputs, bias, "float64", rows)


def samples(made, rows=5):
    rng, arrays = np.random.default_rng(0), made.parameters | made.memories
    values = {name: rng.uniform(0.1, 1, info.shape) for name, info in arrays.items()}
    return values | {"rows": rows, "inputs": rng.normal(size=(rows, np.prod(made.input_shape)))}


def test_hidden_is_numbers_names_records_and_functions():
    def own(x, net):
        return x

    assert model([3, "5", "linear(units=2)", hookprop.Layer(own, name="mine"), own]).labels == [
        "3", "5", "linear(units=2)", "mine", "own", "2",
    ]  # fmt: skip
    assert model("conv(size=2, channels=6), flatten, 7").shapes == [
        (4, 3),
        (3, 6),
        (18,),
        (7,),
        (2,),
    ]


def test_parameters_are_named_in_the_order_of_their_making():
    def block(x, net):
        x = net.apply("layer_norm", net.apply("rms_norm", net.apply("rms_norm", x)))
        wide = net.activation(net.activation(net.dense(x, 6, bias=False)))
        return net.activation(net.dense(wide, 3)) * net.parameter("gain", 3)

    made = model([block], activation="prelu(per=unit)")
    assert {name: info.shape for name, info in made.parameters.items()} == {
        "0.rms_norm.gain": (3,), "0.rms_norm2.gain": (3,), "0.layer_norm.gain": (3,),
        "0.layer_norm.bias": (3,), "0.weights": (3, 6), "0.learned.slope": (6,),
        "0.weights2": (6, 3), "0.biases2": (3,), "0.learned.slope2": (3,), "0.gain": (3,),
        "1.weights": (12, 2), "1.biases": (2,),
    }  # fmt: skip
    assert list(made.parameters)[4:7] == ["0.weights", "0.learned.slope", "0.weights2"]


def test_without_bias_no_dense_has_one():
    made = model([3, "gru(units=2)"], bias=False)
    assert list(made.parameters) == ["0.weights", "1.weights", "1.weights2", "2.weights"]


def test_a_dense_knows_the_activation_that_its_input_came_through():
    made = model([3, "max_pool", "linear", "glu", "rnn(activation=true)"])
    names = [each.previous_activation and each.previous_activation.name for each in made.dense]
    assert names == [None, "tanh", None, None, "tanh", None, "tanh"]
    assert model([3], activation="identity").dense[1].previous_activation.name == "identity"


def test_signals_are_what_went_into_the_activation_if_that_has_the_shape():
    made = model([6, "residual(units=5)", "rnn(units=6, activation=true)"])
    dense, *others, _ = made.training.general.signals
    before, after = interpret(dense, samples(made))
    np.testing.assert_allclose(np.tanh(before), after)
    assert all(each.before.key == each.after.key for each in others)


def test_activations_may_mix_units_and_change_the_width():
    def crelu(x):
        return np.maximum(np.concatenate([x, -x], -1), 0)

    assert model([4, "conv(channels=5)"], activation=crelu).shapes[1:3] == [(4, 8), (2, 10)]
    made = model([4], activation="softmax")
    (shares,) = interpret([made.training.general.signals[0].after], samples(made))
    np.testing.assert_allclose(shares.sum(-1), 1)


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 32])
@pytest.mark.parametrize("name", hookprop.Registry().names(hookprop.Layer))
def test_one_graph_of_a_built_in_layer_serves_any_number_of_rows(name, rows):
    made = model([name], rows=rows)
    assert made.training.general and made.predicting.general
    assert (made.training is made.predicting) == (name not in ("dropout", "batch_norm"))


def test_a_layer_that_counts_rows_is_traced_for_each_count_until_its_code_changes():
    scale = 2
    made = model([lambda x, net: scale * x / (9 if len(x) > 5 else 1)])
    assert made.training.general is None
    values = samples(made, 9)
    (found,) = interpret([made.training.exactly(9).signals[0].after], values)
    np.testing.assert_allclose(found.ravel(), values["inputs"].ravel() * 2 / 9)
    scale = 3
    with pytest.raises(hookprop.HookpropError, match="changed since training"):
        made.training.exactly(10)


def test_a_scan_shares_parameters_and_draws_anew_at_each_turn():
    def walk(x, net):
        def step(place, each):
            noise = net.random.uniform(place.shape)
            return place + noise * net.parameter("size", ()), noise

        last, noises = net.scan(step, np.zeros((len(x), 1)), x)
        return np.concatenate([noises[..., 0], last], -1)

    made, rng = model([walk]), np.random.default_rng(0)
    values, drawn = samples(made), rng.random((4, 5, 1))
    (found,) = interpret([made.training.general.signals[0].after], values, lambda node: drawn)
    np.testing.assert_allclose(found[:, :4], drawn[..., 0].T)
    np.testing.assert_allclose(found[:, 4], values["0.size"] * drawn.sum((0, 2)))


def test_only_training_keeps_what_is_written_into_a_memory():
    def largest(x, net):
        so_far = net.memory("largest", 3)
        so_far[...] = np.maximum(so_far, x.max((0, 1)))
        return x / so_far

    made = model([largest])
    values = samples(made)
    graphs = made.training.general, made.predicting.general
    trained, kept = interpret([each.memories["0.largest"].following for each in graphs], values)
    np.testing.assert_array_equal(kept, values["0.largest"])
    np.testing.assert_array_equal(trained, np.maximum(kept, values["inputs"].reshape(-1, 3).max(0)))


def test_both_sides_of_an_if_on_the_data_share_their_names():
    def either(x, net):
        return net.dense(x, 2) if x.mean() > 0 else -net.dense(x, 2)

    assert list(model([either]).parameters)[:3] == ["0.weights", "0.biases", "1.weights"]


def test_the_columns_that_index_a_table_are_known():
    def mixed(x, net):
        def step(total, token):
            return total + net.parameter("table", (7, 2))[token]

        first = net.apply("embedding(tokens=5, width=2)", x[:, 0])
        return net.scan(step, first, x[:, 2:].astype(int))[0] * x[:, 1:2]

    assert list(model([mixed], (4,)).token_limits) == [5, np.inf, 7, 7]
    assert model([3, "embedding"], activation="sigmoid").token_limits is None
    for index in (lambda x: x - 97, lambda x: 9 * x, abs, lambda x: np.minimum(x, 3)):
        layers = [lambda x, net, f=index: net.apply("embedding(tokens=5)", f(x))]
        assert model(layers, (1,)).token_limits is None


def test_a_long_scan_makes_no_larger_graph():
    short, long = (model(["lstm(units=2)"], (steps, 1)) for steps in (5, 20_000))
    assert len(short.training.general.nodes) == len(long.training.general.nodes)


def test_a_deep_model_pickles_with_a_formula_for_its_activation():
    made = model([2] * 999 + ["gru(units=2)"], activation="x*tanh(x)")
    copy = pickle.loads(pickle.dumps(made))
    assert copy.training.exactly(7).key == made.training.general.key
    assert copy.table() == made.table()


def test_a_model_pickles_with_a_layer_and_an_untraceable_activation_from_a_file(write):
    text = """
        import hookprop, numpy as np, scipy.special

        def bessel(x):
            return scipy.special.j0(x)

        def twice(x, net):
            return net.activation(net.dense(x, x.shape[-1])) * net.parameter("gain", 1, "normal")

        @hookprop.hookimpl
        def register_activations():
            return [hookprop.Activation(bessel, derivative=lambda x: -scipy.special.j1(x))]

        @hookprop.hookimpl
        def register_layers():
            return [hookprop.Layer(twice)]
    """
    made = model(["twice"], activation="bessel", plugins=[write("own.py", text)])
    copy = pickle.loads(pickle.dumps(made))
    found = [interpret([m.predicting.exactly(5).outputs], samples(m)) for m in (made, copy)]
    np.testing.assert_array_equal(*found)


def test_the_table_has_shapes_and_counts():
    assert model(["conv(channels=5)", 4]).table().splitlines() == [
        "   layer               output  parameters",
        "   input               4 × 3",
        "0  conv(channels=5)    2 × 5           50",
        "1  dense(4), tanh      2 × 4           24",
        "2  dense(2), identity  2               18",
        "   total                               92",
    ]
