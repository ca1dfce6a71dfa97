"""A stored cell is reused only while the files and libraries that it used are the same."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

import hookprop
from hookprop.components import libraries

pytestmark = pytest.mark.usefixtures("no_figures")
READER = """
    import functools, importlib, os, tempfile
    from pathlib import Path
    import attrs, numpy as np, safetensors.numpy
    import hookprop

    @attrs.frozen
    class Settings:
        cell: int = hookprop.setting(0, "Tells cells apart.")
        dataset: str = hookprop.setting("iris", "The rows.", names=hookprop.Dataset)

    @functools.cache
    def cached():
        return float(Path("value").read_text())

    def reader(lab, settings):
        with open("log.txt", "a") as log, tempfile.TemporaryDirectory() as scratch:
            log.write("cell")
            Path(scratch, "note").write_text("note")
            Path(scratch, "note").read_text()
        return hookprop.Report({{"value": [{expression}]}})

    @hookprop.hookimpl
    def register_scenarios():
        return [hookprop.Scenario(reader, settings=Settings, seeds=1)]
"""
MEAN = "lab.registry.find(hookprop.Dataset, settings.dataset)().x.mean()"


def text(value):
    """Of the same size and time, as a copy may be."""
    Path("value").write_text(str(value))
    os.utime("value", (0, 0))


def archive(value):
    np.savez("m.npz", x_train=np.arange(16).reshape(4, 2, 2) ** value, y_train=[0, 1, 0, 1])


def images(value):
    for label in "ab":
        Path("images", label).mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), 60 * value).save(f"images/{label}/{value}.png")


def tensors(value):
    save_file({"v": np.ones(value)}, "v.safetensors")


def module(value):
    Path("computed.py").write_text(f"VALUE = {'1' * value}")
    sys.modules.pop("computed", None)


@pytest.mark.parametrize(
    "change, expression, dataset",
    [
        (archive, MEAN, "mnist(path='m.npz')"),
        (images, MEAN, "image_folder(path='images', size=4)"),
        (text, "float(open('val' + 'ue').read())", "iris"),
        (text, "cached()", "iris"),
        (tensors, "safetensors.numpy.load_file('v.safetensors')['v'].sum()", "iris"),
        (module, "importlib.import_module('computed').VALUE", "iris"),
        (lambda value: os.environ.update(SIZE=str(value)), "int(os.environ['SIZE'])", "iris"),
    ],
)
def test_a_changed_input_gives_a_new_result(write, monkeypatch, change, expression, dataset):
    def sweep(out="study"):
        done = hookprop.sweep("reader", {"cell": [0, 1]}, dataset=dataset, plugins=plugins, out=out)
        assert not done.failures
        return done.execution.reused, done.rows

    monkeypatch.setenv("SIZE", "0")
    monkeypatch.syspath_prepend(Path.cwd())
    plugins = [write("reader.py", READER.format(expression=expression))]
    change(1)
    _, before = sweep()
    write("unrelated.txt", "")
    assert sweep() == (2, before)
    change(2)
    reused, after = sweep()
    assert reused == 0 and before != after == sweep(None)[1]


def test_a_relative_path_is_checked_where_the_study_is_repeated(write, tmp_path):
    plugin = tmp_path / write("reader.py", READER.format(expression="cached()"))
    for value in (1, 2):
        os.chdir(Path(tmp_path / write(f"{value}/value", str(value))).parent)
        done = hookprop.sweep("reader", {"cell": [0]}, plugins=[plugin], out=tmp_path / "study")
        assert done.rows[0]["value"] == value


def test_an_upgraded_library_reuses_nothing(line, monkeypatch):
    def reused():
        return hookprop.sweep("line", {"lr": [0.1]}, plugins=[line], out="study").execution.reused

    assert [reused(), reused()] == [0, 1]
    version = libraries._version
    upgraded = lambda module: "99" if module == "llvmlite" else version(module)  # noqa: E731
    monkeypatch.setattr("hookprop.components.libraries._version", upgraded)
    assert [reused(), reused()] == [0, 1]


def test_a_comparison_notices_its_data_and_what_a_hook_reads(write):
    def reused():
        options = {"on": "mnist(path='m.npz')", "hidden": 2, "epochs": 1, "seeds": 3}
        study = hookprop.compare("relu", "tanh", plugins=[plugin], out="study", **options)
        assert not study.failures
        return study.execution.reused

    def data(seed):
        x = np.random.default_rng(seed).random((30, 2, 2))
        np.savez("m.npz", x_train=x, y_train=np.arange(30) % 2)

    hook = "def run_start(run):\n    run.weights[0] *= float(open('value').read())"
    plugin = write("scale.py", f"import hookprop\n@hookprop.hookimpl\n{hook}")
    data(0)
    text(1)
    assert [reused(), reused()] == [0, 2]
    text(2)
    assert reused() == 0
    data(1)
    assert reused() == 0


def test_a_study_may_share_its_name_with_a_setting(line):
    for reused in (0, 2):
        done = hookprop.sweep("line", {"epochs": [1, 2]}, plugins=[line], out="plain")
        assert done.execution.reused == reused
