import itertools
import types

import attrs
import numpy as np
import pytest

import hookprop
from hookprop.components.plugins import Plugin, load_file
from hookprop.runs.store.footprints import footprint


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
    before = footprint(plugin)
    assert footprint(plugin) == before
    plugin.source.epoch_end()
    assert footprint(plugin) != before


def test_an_iterator_counts_as_a_memory():
    plugin = Plugin.of(Slotted(itertools.cycle([0.1, 0.2]), next))
    before = footprint(plugin)
    plugin.source.epoch_end()
    assert footprint(plugin) != before


@pytest.mark.parametrize(
    "line, remembers", [("global calls; calls += 1", True), ("np.sum([calls])", False)]
)
def test_a_modules_variables_count(write, tmp_path, line, remembers):
    source = (
        f"import hookprop, numpy as np\ncalls = 0\n@hookprop.hookimpl\ndef epoch_end():\n {line}"
    )
    plugin = load_file(tmp_path / write("counter.py", source))
    before = footprint(plugin)
    plugin.source.epoch_end()
    assert (footprint(plugin) != before) == remembers
