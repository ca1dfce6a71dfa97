import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

import hookprop
from hookprop.engine.trace.vocabulary import OPERATIONS
from support import problem

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
X = np.linspace(-3.1, 3.1, 63, dtype="float32")[:, None]


def session_of(path):
    onnx.checker.check_model(str(path), full_check=True)
    return onnxruntime.InferenceSession(str(path))


def exported_values(activation):
    networks = hookprop.Networks.from_weights([[[1, 1]]], [[0, 0.3]], [activation])
    (outputs,) = session_of(hookprop.export_onnx(networks, "f.onnx")).run(None, {"x": X})
    return outputs, (X + np.array([0, 0.3], "float32")).astype(float)


@pytest.mark.parametrize("name", sorted(OPERATIONS | {"sinc"}))
def test_every_operation(name):
    function = getattr(np, name, None) or getattr(special, name)
    is_binary = getattr(function, "nin", 1) == 2
    outputs, x = exported_values(lambda x: function(*[x, 0.55 - x][: 1 + is_binary]))
    with np.errstate(all="ignore"):
        expected = function(*[x, 0.55 - x][: 1 + is_binary])
    np.testing.assert_allclose(outputs, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", hookprop.Registry().names(hookprop.Activation))
def test_every_registered_activation(name):
    outputs, x = exported_values(name)
    np.testing.assert_allclose(outputs, hookprop.activation(name)(x), rtol=1e-4, atol=2e-5)


def test_a_trained_network_with_learned_parameters():
    def wiggle(x, a=1.0):
        return x + np.sin(a * x) ** 2 / a

    x, y = problem(4, 3)
    activation = hookprop.Activation(wiggle, learn="a", per="unit")
    result = hookprop.train(x, y, activation=activation, lr=0.05, seeds=3)
    session = session_of(hookprop.export_onnx(result, "model.onnx"))
    (outputs,) = session.run(None, {"x": x.astype("float32")})
    np.testing.assert_allclose(outputs, result.predict(x).mean(axis=0), atol=1e-5)
    with pytest.raises(hookprop.HookpropError, match="exists"):
        hookprop.export_onnx(result, "model.onnx")


@pytest.mark.parametrize("target", ["kind", "price"])
def test_a_table_run_takes_the_users_columns_and_gives_their_units(cli, write, target):
    rng = np.random.default_rng(0)
    sizes, colours = rng.uniform(100, 200, 80).round(1), rng.choice(["red", "blue"], 80)
    answers = {"kind": np.where(sizes > 150, "big", "small"), "price": 3.3 * sizes + 1000}[target]
    cells = zip(["", *sizes[1:]], colours, answers, strict=True)
    write("t.csv", f"size,colour,{target}\n" + "".join(f"{a},{b},{c}\n" for a, b, c in cells))
    assert cli("train", "t.csv", "--target", target, "--out", "run").returncode == 0
    assert cli("export", "run").returncode == 0

    session, saved = session_of("run/model.onnx"), hookprop.open_run("run")
    x = np.array([np.nan, *sizes[1:]], "float32")[:, None]
    (outputs,) = session.run(None, {"x": x, "categories": colours[:, None].astype(object)})
    ours = saved.networks.predict(saved.preprocessing.inputs("t.csv")).mean(axis=0)
    if target == "price":
        np.testing.assert_allclose(outputs[:, 0], saved.preprocessing.decode(ours), rtol=1e-5)
    else:
        np.testing.assert_allclose(outputs, ours, atol=1e-5)
        assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == ["big", "small"]


SIZES = [1e-30, 1e-12, 1e-6, 1e-3, 0.1, 0.6, 0.999, 1, 1.001, 2, 3.5, 6, 9, 12, 30, 80, 1e4, 1e25]
TAILS = np.array([0, *SIZES, *np.negative(SIZES)], "float32")[:, None]


def assert_same_at_the_tails(activation, atol=1e-36):
    """By relative error, which a later logarithm or division would bring out."""
    networks = hookprop.Networks.from_weights([[[1, 1]]], [[0, 0]], [activation])
    (outputs,) = session_of(hookprop.export_onnx(networks, "f.onnx")).run(None, {"x": TAILS})
    with np.errstate(all="ignore"):
        expected = networks.activations[0](TAILS.repeat(2, axis=1).astype(float)).astype("float32")
    np.testing.assert_allclose(outputs, expected, rtol=2e-5, atol=atol)


@pytest.mark.parametrize("name", sorted(OPERATIONS | {"sinc", "xlogy", "remainder", "log_expit"}))
def test_every_operation_at_the_tails(name):
    function = getattr(np, name, None) or getattr(special, name)
    if name == "sinc":  # NumPy's own is 4e-17 at a whole number.
        assert_same_at_the_tails(lambda x: np.where(abs(np.sinc(x)) < 1e-15, 0, np.sinc(x)))
    elif getattr(function, "nin", 1) == 1:
        assert_same_at_the_tails(function)
    else:
        assert_same_at_the_tails(lambda x: function(x, -2 * x))


@pytest.mark.parametrize("name", hookprop.Registry().names(hookprop.Activation))
def test_every_registered_activation_at_the_tails(name):
    # x - tanh(x) cancels in float32, in Hookprop as well.
    assert_same_at_the_tails(name, atol=1e-7 if name == "tanhshrink" else 1e-36)


@pytest.mark.parametrize(
    "formula, x, expected", [("log(expit(x))", -30, -30), ("log(ndtr(x))", -6, -20.73677)]
)
def test_the_logarithm_of_a_tail(formula, x, expected):
    networks = hookprop.Networks.from_weights([[[1]]], [[0]], [formula])
    session = session_of(hookprop.export_onnx(networks, "f.onnx"))
    assert session.run(None, {"x": np.float32([[x]])})[0].item() == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"merge_spellings": False}, {"missing": ["unknown"]}])
def test_categories_are_spelt_as_predict_takes_them(options):
    seen = ["Male", "male", "Male", "Female", "female", "Straße", "café", "Aa", "AA", "no", ""]
    seen += ["a+b (c)", "unknown", "MPa", "NA"]
    frame = pd.DataFrame({"word": seen * 8, "y": np.arange(len(seen) * 8) % len(seen) * 1.5})
    report = hookprop.train_table(frame, "y", seeds=1, epochs=3, validation=0, test=0, **options)
    new = [*seen, "mALE", " Male ", "MALE.", "male..", "\uff2dale", "STRASSE", "CAFE\u0301", "aa"]
    new += [
        "No.",
        "NA",
        "?",
        " ",
        "A+B (C)",
        "aab (c)",
        "other",
        "fe\nmale",
        "Unknown",
        "mPa",
        "#REF!",
    ]
    session = session_of(hookprop.export_onnx(report.result, "model.onnx"))
    (outputs,) = session.run(None, {"categories": np.array(new, object)[:, None]})
    expected = report.predict(pd.DataFrame({"word": new, "row": range(len(new))}))
    np.testing.assert_allclose(outputs[:, 0], expected, rtol=1e-5)
    answers = dict(zip(new, expected, strict=True))
    assert answers["MALE."] != answers["other"] == answers["mPa"] != answers["MPa"]


@pytest.mark.parametrize("seen", [["Yes", "No", "Y"], ["7", "94110.0", "94110"]])
@pytest.mark.parametrize("merges", [True, False])
def test_so_are_short_answers_and_whole_numbers(seen, merges):
    frame = pd.DataFrame({"word": seen * 4, "y": [0.5, 1.5, 2.5] * 4})
    options = {"kinds": {"word": "category"}, "merge_spellings": merges, "hidden": []}
    report = hookprop.train_table(frame, "y", seeds=1, epochs=1, validation=0, test=0, **options)
    new = [*seen, "y", "n", "N", "TRUE", "0", "1.0", "7.0", "7,0", "7.00", "94110", "other"]
    session = session_of(hookprop.export_onnx(report.result, "model.onnx"))
    (outputs,) = session.run(None, {"categories": np.array(new, object)[:, None]})
    expected = report.predict(pd.DataFrame({"word": new}))
    np.testing.assert_allclose(outputs[:, 0], expected, rtol=1e-5)
