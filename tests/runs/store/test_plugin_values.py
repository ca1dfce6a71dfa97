import functools
import io
import itertools
import types

import attrs
import numpy as np
import pytest

import hookprop
from hookprop.components.plugins import Plugin, load_file
from hookprop.runs.store.plugin_values import Generators, values_of


@attrs.define
class Slotted:
    memory: object
    change: object

    @hookprop.hookimpl
    def epoch_end(self):
        self.change(self.memory)


@pytest.mark.parametrize(
    "memory, change",
    [
        ([], lambda memory: memory.append(1)),
        ({"a": [np.zeros(3)]}, lambda memory: memory["a"][0].fill(1)),
        (
            [np.random.default_rng(0)],
            lambda memory: memory.__setitem__(0, np.random.default_rng(1)),
        ),
        (np.array(["a"], object), lambda memory: memory.fill("b")),
        (bytearray(1), lambda memory: memory.append(1)),
        (type("Tally", (), {})(), lambda memory: setattr(type(memory), "count", 1)),
        (types.ModuleType("helper"), lambda memory: setattr(memory, "count", 1)),
        (Slotted(0, None), lambda memory: setattr(memory, "memory", 1)),
    ],
)
def test_a_changed_attribute_shows(memory, change):
    plugin = Plugin.of(Slotted(memory, change))
    before = values_of(plugin)
    assert values_of(plugin) == before
    plugin.source.epoch_end()
    assert values_of(plugin) != before


def test_an_iterator_counts_as_a_memory():
    plugin = Plugin.of(Slotted(itertools.cycle([0.1, 0.2]), next))
    before = values_of(plugin)
    plugin.source.epoch_end()
    assert values_of(plugin) != before


@pytest.mark.parametrize(
    "line, remembers", [("global calls; calls += 1", True), ("np.sum([calls])", False)]
)
def test_a_modules_variables_count(write, tmp_path, line, remembers):
    source = (
        f"import hookprop, numpy as np\ncalls = 0\n@hookprop.hookimpl\ndef epoch_end():\n {line}"
    )
    plugin = load_file(tmp_path / write("counter.py", source))
    before = values_of(plugin)
    plugin.source.epoch_end()
    assert (values_of(plugin) != before) == remembers


def test_an_installed_plugins_variables_count(write, tmp_path, monkeypatch):
    hook = "def epoch_end():\n global calls; calls += 1"
    source = f"import hookprop\ncalls = 0\n@hookprop.hookimpl\n{hook}"
    plugin = load_file(tmp_path / write("counter.py", source))
    monkeypatch.setattr("hookprop.runs.store.fingerprints.is_library", lambda module: True)
    before = values_of(plugin)
    plugin.source.epoch_end()
    assert values_of(plugin) != before


def test_a_filled_cache_and_a_log_are_no_memory():
    cached, log = functools.cache(lambda: 1), io.StringIO()
    plugin = Plugin.of(Slotted(log, lambda memory: print(cached(), file=memory)))
    before = values_of(plugin)
    plugin.source.epoch_end()
    assert log.getvalue() and values_of(plugin) == before


def test_a_generator_inside_a_librarys_object_is_found():
    from scipy import stats

    normal = stats.norm()
    normal.random_state = np.random.default_rng(0)
    plugin = Plugin.of(Slotted(normal, lambda memory: memory.rvs()))
    before = values_of(plugin)
    plugin.source.epoch_end()
    assert values_of(plugin) == before
    assert normal.random_state in Generators([plugin]).all


def test_the_lab_is_no_memory():
    trainings = []
    lab = hookprop.Lab(on_train=lambda *arguments: trainings.append(1))
    plugin = Plugin.of(Slotted(lab, lambda memory: memory.train([0], [0])))
    before = values_of(plugin)
    plugin.source.epoch_end()
    assert trainings and values_of(plugin) == before
