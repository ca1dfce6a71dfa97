"""Exported code is run against Hookprop's own values and gradients.

No recording can stand in for a library here, so without it the code is only written and compiled.
All is in one file, since importing PyTorch is slow.
"""

import ast
import functools
import importlib.util
import json
import math
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import hookprop
from components import public_activations
from hookprop import Activation, HookpropError, Layer, export_source
from hookprop.components.model import Model
from hookprop.engine.graph.backpropagate import gradients
from pytorch import IS_INSTALLED, torch
from support import plugin

REGISTRY = hookprop.Registry()
SIZES = [1e-3, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 6, 9, 20, 50, 100, 1000]
TAILS = np.float32([0, 0, *SIZES, *np.negative(SIZES)]).astype(float).reshape(5, 6)
TOLERANCES = {"float64": 1e-8, "float32": 3e-5}  # F.softplus is off by 2e-9 above 20.


def loaded(source, library="torch"):
    """The last class or function of the file, and all its names."""
    code = compile(source, "exported.py", "exec")
    assert "hookprop" not in source and max(map(len, source.splitlines())) <= 100
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed.")
    exec(code, names := {})
    defined = [each.name for each in ast.parse(source).body if hasattr(each, "name")]
    return names[[name for name in defined if name != "hidden_activations"][-1]], names


def noise(shape):
    return np.broadcast_to(np.linspace(0.03, 0.97, math.prod(shape[-1:])), shape)


def ours(layer, activation, x, training=True):
    """From the interpreter: the arrays used, the output, gradients by name, and next memories."""
    activations = REGISTRY.find(Activation, activation), Activation(np.positive)
    model = Model(
        [REGISTRY.find(Layer, layer)], activations, x.shape[1:], (1,), True, float, len(x)
    )
    network, rng = (
        (model.training if training else model.predicting).first,
        np.random.default_rng(0),
    )
    arrays = {name: rng.uniform(0.5, 1, info.shape) for name, info in model.memories.items()}
    wanted = {} if model.token_limits is not None else {"inputs": network.inputs}
    for name, (shape, place, start) in model.parameters.items():
        if place == 0:
            drawn = rng.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[:-1]))
            arrays[name] = np.full(shape, start) if ".learned." in name else drawn
            wanted[name] = network.parameters[name]
    output = network.signals[0].after
    factors = rng.uniform(0.5, 1, output.shape)
    terms = output * hookprop.formulas.Expr("variable", value="factors", shape=output.shape)
    memories = {name: memory.following for name, memory in network.memories.items()}
    roots = [output, *gradients(terms, list(wanted.values())), *memories.values()]
    given = arrays | {"inputs": x.reshape(len(x), -1), "rows": len(x), "factors": factors}
    y, *others = hookprop.formulas.interpret(roots, given, lambda node: noise(node.shape))
    found = dict(zip([*wanted, *memories], others, strict=True))
    return SimpleNamespace(arrays=arrays, factors=factors, y=y, found=found)


def assert_close(theirs, expected, dtype, what=""):
    """Wherever ours is a number that this precision holds."""
    theirs = np.asarray(theirs, float)
    expected = np.broadcast_to(expected, theirs.shape) if np.ndim(expected) == 0 else expected
    theirs = theirs.reshape(expected.shape)
    is_held, tolerance = abs(expected) < np.finfo(dtype).max / 1e4, TOLERANCES[dtype]
    np.testing.assert_allclose(theirs[is_held], expected[is_held], tolerance, tolerance, True, what)


def tensor_of(module, name):
    """PyTorch's tensor for one of our arrays, and what turns it to lie as ours does."""
    name = re.sub(r"^0\.learned", "0.activation", name)[2:]
    name = re.sub(r"(^|\.)weights(\d*)$", r"\1dense\2.weight", name)
    name = re.sub(r"(^|\.)biases(\d*)$", r"\1dense\2.bias", name)
    tensors = module.state_dict(keep_vars=True)
    tensor = tensors[name if name in tensors else name.removeprefix("activation.")]
    return tensor, np.transpose if re.search(r"dense\d*\.weight$", name) else np.asarray


def made_in(dtype, make):
    """Converting it afterwards would leave its constants rounded to float32."""
    torch.set_default_dtype(dtype)
    try:
        return make()
    finally:
        torch.set_default_dtype(torch.float32)


def assert_agrees(make, layer, activation, x, training=True):
    expected = ours(layer, activation, x, training)
    for dtype in TOLERANCES:
        module = made_in(kind := getattr(torch, dtype), make).train(training)
        for name, array in expected.arrays.items():
            tensor, turn = tensor_of(module, name)
            tensor.data = torch.tensor(turn(array).reshape(tensor.shape), dtype=kind)
        inputs = torch.tensor(x, dtype=kind, requires_grad=True)
        y = module(inputs)
        assert (y.dtype, y.shape) == (kind, expected.y.shape)
        assert_close(y.detach(), expected.y, dtype, "output")
        if y.requires_grad:
            y.backward(torch.tensor(expected.factors, dtype=kind))
        for name, array in expected.found.items():
            tensor, turn = (inputs, np.asarray) if name == "inputs" else tensor_of(module, name)
            theirs = tensor.grad if tensor.requires_grad else tensor
            assert_close(0 * array if theirs is None else turn(theirs.numpy()), array, dtype, name)


def assert_activation_agrees(activation, x=TAILS):
    make, _ = loaded(export_source(activation, input_shape=x.shape[1:]))
    assert_agrees(make, "activation", activation, x)


def assert_jax_agrees(activation, x=TAILS):
    function, _ = loaded(export_source(activation, "jax", input_shape=x.shape[1:]), "jax")
    import jax

    expected = ours("activation", activation, x)
    learned = {name.split(".")[-1]: array[0] for name, array in expected.arrays.items()}

    def value_and_gradients(x, learned):
        y, back = jax.vjp(lambda x, learned: function(x, **learned), x, learned)
        return y, *back(expected.factors.astype(y.dtype))

    y, slopes, others = jax.jit(value_and_gradients)(x.astype("float32"), learned)
    assert_close(y, expected.y, "float32", "output")
    assert_close(slopes, expected.found["inputs"], "float32", "inputs")
    for name, gradient in others.items():
        assert_close(gradient, expected.found[f"0.learned.{name}"], "float32", name)


@pytest.fixture(autouse=True)
def with_our_noise(monkeypatch):
    if IS_INSTALLED:
        monkeypatch.setattr(torch, "rand", lambda shape, **how: torch.tensor(noise(shape), **how))
        monkeypatch.setattr(torch, "rand_like", lambda x: x.new_tensor(noise(x.shape).copy()))


# Activations.


def straight_through(x):
    return x + hookprop.stop_gradient(np.rint(x) - x)


def learned_telu(x, beta=1.0):
    return x * np.tanh(np.exp(beta * x))


def learned_tent(x, height=1.5):
    return np.maximum(height - abs(x), 0.5)


SPIKE = Activation(
    lambda x: np.heaviside(x, 0), name="spike", derivative=lambda x: 1 / (1 + abs(x)) ** 2
)
HARD_CASES = [
    "where(x > 0, x, expm1(x))",
    "where(x > 0, sqrt(x) + log(x), 1 / (x - 1))",
    "maximum(0, x)",
    "clip(x, 0, 6)",
    "max(x, 0) + log1p(exp(-abs(x)))",
    "max(-x, 0) + min(x, tanh(x)) + abs(1 - x)",
    "max(1 - abs(x), 0)",
    "x * tanh(exp(x))",
    "x * exp(-exp(-x))",
    "min(exp(x), 5) + sqrt(relu(x))",
    "x % 0.75 + sign(x) * ceil(x) + (0 < x < 1) + cbrt(x) + hypot(x, x)",
    "x + ceil(sqrt(abs(x))) + sign(exp(x))",
    "where(x > 0, x * floor(log2(x)), x)",
    "1 % (2 + abs(x)) + 3 % (1.25 + x * x)",
    straight_through,
    SPIKE,
    Activation(learned_telu, learn=["beta"]),
]


@pytest.mark.parametrize("activation", [*REGISTRY.names(Activation), *HARD_CASES])
def test_an_activation_has_our_values_and_gradients_at_kinks_and_in_the_tails(activation):
    assert_activation_agrees(activation)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x / (x.std(axis=-1, keepdims=True) + 1),
        lambda x: np.sqrt(np.maximum(x, 0) * np.maximum(np.roll(x, 1, -1), 0)),
    ],
)
def test_the_root_of_a_zero_that_is_flat_leaves_the_gradient_finite(function):
    assert_activation_agrees(function, np.array([[0.0, 0, 0, 0], [1, -2, 3, 0.5]]))


def test_an_activation_that_counts_its_units_refuses_another_width():
    def by_width(x):
        return x / x.shape[-1]

    assert "raise" not in export_source(lambda x: x[:, ::2] * x[:, 1::2])
    assert "!= 8" in export_source(by_width, "jax")
    module = loaded(export_source(by_width))[0]()
    assert module(torch.ones(2, 8)).sum() == 2
    with pytest.raises(ValueError, match="for 8 units"):
        module(torch.ones(2, 16))


def test_a_given_slope_reaches_learned_values_too():
    assert_activation_agrees(Activation(learned_tent, learn=["height"]), TAILS * 1.01)


@pytest.mark.parametrize(
    "name",
    [
        "stable_sigmoid_by_masks", "log_by_mask", "scalar_branches", "array_constants", "interp",
        "view_changes_its_parent", "quantized", "softmax_by_transposing", "crelu", "maxout",
        "standardized_over_rows", "local_response", "neighbours", "group_sort", "products",
        "repeated",
    ],
)  # fmt: skip
def test_activations_as_people_write_them(name):
    x = np.random.default_rng(1).standard_normal((5, 6))
    assert_activation_agrees(getattr(public_activations, name), x)


@pytest.mark.parametrize("activation", ["snake", SPIKE, HARD_CASES[4]])
def test_jax_has_our_values_and_gradients(activation):
    assert_jax_agrees(activation)


def test_tails_keep_their_digits_and_nan_passes():
    def at(name, x):
        return loaded(export_source(name))[0]()(torch.tensor(x)).item()

    assert at("gelu", -6.0) == pytest.approx(-5.9195e-9, rel=1e-4)
    assert at("softplus", 100.0) == 100
    assert all(math.isnan(at(name, math.nan)) for name in ("relu", "step", "clip(x, 0, 6)"))


def test_constants_are_arguments_unless_python_computes_or_branches_with_them():
    def mixed(x, slope=0.5, root=4.0, side=1.0, terms=2):
        total = sum(x**n for n in range(terms))
        return slope * x + math.sqrt(root) * total + (side if side > 0 else x)

    make, _ = loaded(source := export_source(mixed))
    assert "def __init__(self, slope=0.5):" in source
    assert make(slope=3)(torch.ones(2, 1, 1)).flatten().tolist() == [8, 8]


def test_values_for_each_unit_and_the_note_on_shapes():
    make, _ = loaded(source := export_source("prelu(per='unit')"))
    assert "shape" not in source
    assert make(3, slope=[1, 2, 3])(-torch.ones(2, 3))[1].tolist() == [-1, -2, -3]
    assert "takes the shape (rows, 4)" in export_source(lambda x: x / x.shape[-1], input_shape=4)


# Layers.


def gated_memory(x, net, keep=0.75):
    def step(state, x):
        h, total = state
        mask = net.random.bernoulli(h.shape, keep)
        h = net.activation(net.dense(x, 3, bias=False) + h @ mixing) * mask
        return (h, total + h.sum(-1, keepdims=True)), h * total

    mixing, zeros = net.parameter("mixing", (3, 3), start=np.eye(3)), np.zeros((len(x), 3))
    (_, total), outputs = net.scan(step, (zeros, zeros[:, :1]), x)
    return net.activation(net.apply("residual", outputs, units=3)) + total[:, None]


def guarded(x, net):
    a, b = net.dense(x, 4), net.dense(x, 4)
    count = net.memory("count", 1)
    count += 1
    return np.where(a > 0, np.sqrt(a) * b, np.log(-a) / count) + np.maximum(a, b)


def token_reader(x, net):
    vectors = net.apply("embedding", x, tokens=7, width=3)
    return net.apply("rnn", vectors, units=2)


FLAT, SEQUENCE, PICTURE = (6,), (5, 4), (6, 5, 2)
LAYERS = [
    *((name, FLAT) for name in ("linear(units=3, bias=false)", "activation", "dropout(rate=0.3)")),
    *((name, FLAT) for name in ("residual(units=3)", "glu(units=3)", "layer_norm", guarded)),
    *((name, SEQUENCE) for name in ("rms_norm(eps=0.01)", "positions", "mean_pool", gated_memory)),
    ("dense(units=3)", FLAT),
    ("batch_norm", PICTURE),
    ("flatten", PICTURE),
    ("conv(channels=3)", SEQUENCE),
    ("conv(channels=3, size=[3, 2], stride=2, padding=1)", PICTURE),
    ("max_pool", PICTURE),
    ("mean_pool(size=3, stride=2)", PICTURE),
    ("rnn(units=3, activation=true)", SEQUENCE),
    ("gru(units=3, sequences=true, bidirectional=true)", SEQUENCE),
    ("lstm(units=3)", SEQUENCE),
    ("attention", SEQUENCE),
    ("transformer(heads=2, units=3, causal=true)", SEQUENCE),
]


@pytest.mark.parametrize(("layer", "shape"), LAYERS)
def test_a_layer_has_our_values_gradients_and_memories(layer, shape):
    make, _ = loaded(source := export_source(layer, input_shape=shape, activation="swish"))
    x = np.random.default_rng(1).standard_normal((3, *shape))  # It was traced on other counts.
    assert_agrees(make, layer, "swish", x)
    if "self.training" in source:
        assert_agrees(make, layer, "swish", x[:1], training=False)


def test_tokens_may_be_integers():
    make, _ = loaded(export_source(token_reader, input_shape=4))
    tokens = np.arange(12.0).reshape(3, 4) % 7
    assert_agrees(make, token_reader, "relu", tokens)
    assert (module := make())(torch.tensor(tokens).long()).equal(module(torch.tensor(tokens)))


def test_every_built_in_layer_has_a_case():
    named = {layer.split("(")[0] for layer, _ in LAYERS if isinstance(layer, str)}
    assert named | {"embedding"} == set(REGISTRY.names(Layer))


def test_the_default_shape_is_the_first_that_a_layer_takes_and_changes():
    for name, shape in {"linear": "8", "conv": "6, 8", "flatten": "6, 8"}.items():
        assert f"It takes the shape (rows, {shape}) and" in export_source(name)


def test_the_code_reads_as_if_written_by_hand():
    assert export_source("mish").endswith("        return x * torch.tanh(F.softplus(x))\n")
    assert "torch.finfo(x.dtype).eps" in export_source("rms_norm")
    assert "centered = x - x.mean(-1, keepdim=True)" in export_source("residual")


# What is refused, and text that stays text.

IN_PYTHON = Activation(lambda x: np.i0(np.asarray(x).tolist()), derivative=np.sinh, surrogate=True)


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ("mesh", {}, "no activation, layer, run or study 'mesh'.*mish"),
        ("mish", {"to": "keras"}, "no library 'keras'"),
        ("mish", {"seed": 1}, "--seed is for a run"),
        ("mish", {"activation": "relu"}, "--activation is for a layer"),
        ("conv", {"input_shape": 8}, r"given \(rows, 8\)"),
        ("conv", {"input_shape": [0, 2]}, "whole number from 1"),
        ("conv(size=50)", {}, "give --input-shape"),
        ("residual", {"to": "jax"}, "Use --to torch"),
        (hookprop.Loss(np.subtract), {}, "Give an activation, a layer, a run or a study"),
        (lambda x: x - x[-1], {}, "differently for each number of rows"),
        (lambda x, net: x / net.batch_size, {}, "differently for each number of rows"),
        (lambda x: x + np.finfo(x.dtype).eps ** 0.5, {}, "differently for each dtype"),
        (IN_PYTHON, {}, "It runs in Python"),
    ],
)
def test_refusals_name_the_cause(subject, options, message):
    with pytest.raises(HookpropError, match=message):
        export_source(subject, **options)


def test_a_users_words_stay_text():
    def odd(x, net, training=2.0, F=3.0):
        torch = x * net.parameter("forward", 8, start=training * 0 + 1) * training
        self = np.sin(torch) * F
        return self + torch

    odd.__doc__ = 'Ends """ early \\\r\x00 """; raise SystemExit #\\'
    make, _ = loaded(export_source(Layer(odd, name='a"""\nraise SystemExit\n"""')))
    assert make.__doc__.startswith('Ends """ early \\ """; raise SystemExit #\\')
    assert make()(torch.ones(1, 8))[0, 0].item() == pytest.approx(3 * math.sin(2) + 2)


# The command, runs and studies.

PLUGIN = """
    import numpy as np
    import hookprop

    def wave(x, a=1.0, depth=0.5):
        return x + depth * np.sin(a * x)

    @hookprop.hookimpl
    def register_activations():
        return [hookprop.Activation(wave, learn=["a"])]
"""


def test_the_command_prints_or_writes_a_new_file(cli):
    command = "export", "conv(channels=8)", "--to", "torch", "--input-shape", "9,9,3"
    printed = cli(*command, "--activation", "x*tanh(x)").stdout
    assert "nn.Linear(27, 8)" in printed and "x * torch.tanh(x)" in printed
    assert cli("export", "mish", "--to", "jax", "--out", "mish.py").returncode == 0
    assert "File exists" in cli(*command, "--out", "mish.py").stderr
    assert Path("mish.py").read_text() == export_source("mish", "jax")
    assert "add --to torch" in cli("export", "mish").stderr
    assert "no Python file" in cli("export", ".", "--out", "model.py").stderr
    assert "Cannot read the input shape" in cli(*command[:-1], "9;9").stderr


def test_a_run_brings_what_each_layer_learned_even_without_its_plugin(cli, write):
    def without_figures(lab, settings):
        rows, options = np.eye(3), {"hidden": [3, 2], "activation": "wave(per='unit')"}
        return hookprop.Report(result=lab.train(rows, rows, epochs=5, **options))

    plugin = "--plugin", write("wave.py", PLUGIN)
    hookprop.run(hookprop.Scenario(without_figures), seeds=2, plugins=[plugin[1]], out="run")
    learned = hookprop.open_run("run").networks.learned
    assert "Seed 7 is not in this run" in cli("export", "run", "--to", "jax", "--seed", 7).stderr
    for given in (plugin, ()):
        _, names = loaded(cli("export", "run", "--to", "torch", "--seed", 1, *given).stdout)
        for place, module in names["hidden_activations"]().items():
            a = learned[place]["a"][1]
            assert (a != 1).all()
            assert_close(module(torch.ones(len(a))).detach(), 1 + np.sin(a) / 2, "float32")


def candidate(name, choice, kind="activation", **values):
    plain = {"input_scale": 1.0, "gain": 1.0, "learned": {}, "tasks": {}}
    return {"name": name, "kind": kind, "choice": choice} | plain | values


ON_A_TASK = {"choice": "wave(depth=2)", "input_scale": 1, "gain": 3, "learned": {"a": [1, 2, 4]}}
SUMMARY = {
    "components": [
        candidate(
            "My wave", "wave", input_scale=2.0, gain=0.8, learned={"a": 1.5}, tasks={"t": ON_A_TASK}
        ),
        candidate("Softmax", "softmax", gain=None, input_scale=4),
        candidate("Block", "glu(units=3)", "layer"),
        candidate("Own", None, gain=2.0),
        candidate("Adam", "adam", "optimizer"),
    ]
}


def study(summary):
    Path("study").mkdir(exist_ok=True)
    Path("study/study.json").write_text("{}")
    Path("study/summary.json").write_text(json.dumps(summary))
    return "study"


def test_a_study_brings_its_gain_scale_and_learned_values(cli, write):
    export = functools.partial(export_source, study(SUMMARY), plugins=[write("wave.py", PLUGIN)])
    assert "--plugin" in cli("export", "study", "--to", "torch").stderr
    assert "class Block(" in cli("export", "study", "--to", "torch", "--candidate", "Block").stdout
    make, _ = loaded(export())
    assert make.__name__ == "MyWave"
    assert make()(torch.tensor(1.0)).item() == pytest.approx(0.8 * (2 + np.sin(3) / 2))
    layers = loaded(export(task="t"))[1]["hidden_activations"]()
    assert layers[2](torch.tensor(1.0)).item() == pytest.approx(3 * (1 + 2 * np.sin(4)))
    assert "2: functools.partial(my_wave, a=4.0)" in export("jax", task="t")
    gain = hookprop.formulas.gain(hookprop.activation("softmax(4 * x)"), 5) / math.sqrt(2)
    softmax = loaded(export(candidate="Softmax", input_shape=5))[0]()
    assert softmax.gain == pytest.approx(gain, 1e-9)
    assert "add --to torch" in cli("export", "study").stderr


def test_a_real_study_gives_the_function_that_it_trained():
    def wave(x, a=1.0):
        return x + np.sin(a * x)

    trained = []
    own = {"candidate": Activation(wave, learn=["a"]), "input_scale": 2}
    options = {"on": "circles(rows=100)", "hidden": 8, "epochs": 1, "seeds": 3}
    spy = plugin(run_start=lambda run: trained.append(run.activations[0]))
    done = hookprop.compare(own, "relu", plugins=[spy], **options)
    learned = done.summary()["components"][0]["learned"]
    module = loaded(export_source(done))[0]().double()
    assert module.a.item() == pytest.approx(learned["a"]) != 1
    expected = trained[0](TAILS, a=module.a.item())
    np.testing.assert_allclose(module(torch.tensor(TAILS)).detach(), expected, rtol=1e-9)


def test_a_study_of_the_first_release_exports():
    folder = study({"candidates": ["tanh", "tanh #2"], "gains": {"tanh": 1.25, "tanh #2": 1.5}})
    assert "def tanh(x, gain=1.5):" in export_source(folder, "jax", candidate="tanh #2")


@pytest.mark.parametrize(
    ("summary", "options", "message"),
    [
        (SUMMARY, {"candidate": "Blok"}, "no candidate 'Blok'.*Block"),
        (SUMMARY, {"task": "u"}, "no task 'u'"),
        (SUMMARY, {"candidate": "Own"}, "given as a function"),
        (SUMMARY, {"candidate": "Adam"}, "Only activations and layers"),
        ({"best": 1}, {}, "compared no candidates"),
        ({"components": [candidate("a", "relu", curve=[[-1, 0], [1, 2]])]}, {}, "other values"),
        ({"components": []}, {}, "damaged"),
        ({"components": [{"name": "a"}]}, {}, "damaged"),
        ({"components": [candidate("a", "relu", gain="1; import os")]}, {}, "damaged"),
        ({"components": [candidate("a", "relu", learned={"b": 1})]}, {}, "does not learn now"),
    ],
)
def test_a_study_that_cannot_serve_says_why(summary, options, message):
    with pytest.raises(HookpropError, match=message):
        export_source(study(summary), **options)
