import pickle

import numpy as np

import hookprop
from support import assert_same, plugin, problem

X, Y = problem(3, 2, rows=8)
FILE = """
    import numpy as np
    import hookprop

    @hookprop.hookimpl
    def register_activations():
        return [
            hookprop.Activation(lambda x, a=1.0: np.sin(a * x), name="wave", learn=["a"]),
            hookprop.Activation(lambda x: np.sin(np.asarray(x)), name="slow", derivative=np.cos),
        ]
"""
ELSEWHERE = """
import pathlib, pickle
result = pickle.loads(pathlib.Path("there").read_bytes())
answers = result.predict(result.data.x), result.activations[0](0.5)
pathlib.Path("back").write_bytes(pickle.dumps((result, *answers)))
"""


def test_a_result_goes_to_another_process_and_back(write, python, tmp_path):
    activations = ["wave(a=2)", "slow", "x*wave(x, learn=[])", np.tanh]
    plugins = [write("mine.py", FILE), plugin(epoch_end=lambda: None), "keep_best"]
    result = hookprop.train(X, Y, hidden=[2] * 4, activation=activations, plugins=plugins, epochs=2)
    (tmp_path / "mine.py").unlink()
    (tmp_path / "there").write_bytes(pickle.dumps(result))
    done = python("-c", ELSEWHERE)
    assert done.returncode == 0, done.stderr
    back, predicted, value = pickle.loads((tmp_path / "back").read_bytes())
    assert_same(back, result)
    np.testing.assert_array_equal(predicted, result.predict(X))
    assert value == np.sin(1.0)
    assert [each.label for each in back.activations] == [each.label for each in result.activations]


def test_a_module_travels_by_name(write, monkeypatch, tmp_path):
    write("travelling.py", FILE)
    monkeypatch.syspath_prepend(tmp_path)
    registry = hookprop.Registry([module := __import__("travelling")])
    copy = pickle.loads(pickle.dumps(registry))
    assert copy.attached[0].source is module
    assert copy.find(hookprop.Activation, "wave")(1.0) == np.sin(1.0)
