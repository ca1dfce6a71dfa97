"""Saving a training between two epochs, and continuing it from there."""

import logging
import os
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from hookprop.arrays import checksum
from hookprop.components.hookspecs import hookimpl
from hookprop.components.plugins import Plugin
from hookprop.errors import HookpropError
from hookprop.kernel import format_1
from hookprop.kernel.run import Run
from hookprop.runs.store import files
from hookprop.runs.store.fingerprints import built_in_code, fingerprint
from hookprop.runs.store.inputs import CONTENT, VERSION, FileWatcher, Inputs
from hookprop.runs.store.plugin_values import Generators, PluginValues
from hookprop.runs.store.provenance import is_built_in, only_watches, source_hash

FOLDER = "checkpoints"
SECONDS_APART = 2.0
WORK_PER_SAVE = 20  # Large checkpoints come further apart, and so take a twentieth of the time.
SECONDS_WORTH_SAVING = 0.1  # A training that was over sooner is simply done again.
BYTES_A_SECOND = 3e8  # A guess at the speed of saving, for a training that has not tried it.
_SO_IT_REPEATS = "so a resume would repeat this training."

log = logging.getLogger("hookprop")
Wrapper = Generator[None, Any, Any]


def _chosen_interval() -> float | None:
    text = os.environ.get("HOOKPROP_CHECKPOINT_SECONDS")
    try:
        return float(text) if text else None
    except ValueError:
        raise HookpropError(f"HOOKPROP_CHECKPOINT_SECONDS is a number, not {text!r}.") from None


class Checkpoints:
    """The plugin that looks after one training. Its hooks wrap all others, to come last.

    `code` has the functions and plugins in use, under the words for a message.
    """

    def __init__(self, path: Path, plugins: Sequence[Plugin], code: Mapping[str, Any]) -> None:
        self._path, self._code = path, dict(code)
        self._plugins = [plugin for plugin in plugins if not only_watches(plugin)]
        self._interval, self._complaints = _chosen_interval(), set[str]()
        self._identity: dict[str, Any] = {}
        self._watcher, self._at_the_end = FileWatcher(), ExitStack()
        self._earlier_inputs: dict[str, Any] = {}
        self._sources: dict[str, str | None] = {}
        self._stream_fingerprint: str | None = None

    @hookimpl(wrapper=True, tryfirst=True)
    def run_start(self, run: Run) -> Wrapper:
        path = self._path.with_name(f"plugins-of-{self._path.stem}.json")
        self._values = PluginValues(path, self._plugins)
        if stream := run.stream:
            self._code[f"the stream {stream.name!r}"] = stream.draw
            # Its first rows do not show a change to a helper or a value that acts only later.
            self._stream_fingerprint = fingerprint(stream)
        self._sources = {name: source_hash(each) for name, each in self._code.items()}
        self._at_the_end.enter_context(self._watcher)
        answers = yield
        self._values.begin()
        self._at_the_end.callback(self._save_values)
        if self._path.exists():
            self._restore(run)
        self._started, self._saved_step = time.monotonic(), run.step
        self._due = self._started + (SECONDS_APART if self._interval is None else self._interval)
        return answers

    @hookimpl(wrapper=True, tryfirst=True, seconds=0.05)
    def epoch_end(self, run: Run) -> Wrapper:
        answers = yield
        before = time.monotonic()
        if before >= self._due and (self._interval is not None or self._is_worth_saving(run)):
            if (problem := self._save(run)) and problem not in self._complaints:
                self._complaints.add(problem)
                log.warning("No checkpoint was saved, and training goes on. %s", problem)
            pause = max(SECONDS_APART, WORK_PER_SAVE * (time.monotonic() - before))
            self._due = time.monotonic() + (pause if self._interval is None else self._interval)
        return answers

    @hookimpl(wrapper=True, tryfirst=True)
    def run_end(self, run: Run, error: BaseException | None) -> Wrapper:
        """Save before the other `run_end` hooks, since a resume calls them again.

        After an error the live weights may be halfway through an update, and are not saved.
        """
        with self._at_the_end:
            if error is None and run.step > self._saved_step and self._is_worth_saving(run):
                self._save(run)
        return (yield)

    def _save_values(self) -> None:
        with suppress(HookpropError):  # A full disk is no reason to lose a finished training.
            self._values.save(self._values.remembering())

    def _is_worth_saving(self, run: Run) -> bool:
        size = sum(a.nbytes for a in (*run.arrays.values(), *run.history.values()))
        worth = max(SECONDS_WORTH_SAVING, WORK_PER_SAVE * size / BYTES_A_SECOND)
        return time.monotonic() - self._started >= worth

    def _identify(self, run: Run) -> dict[str, Any]:
        if not self._identity:
            parts = filter(None, [run.given_data, run.validation])
            arrays = [array for data in parts for array in (data.x, data.y, data.weights)]
            arrays.append(run.design.class_weights)
            rows = checksum(run.seeds, *(array for array in arrays if array is not None))
            self._identity = {"options": dict(run.options), "rows": rows}
        return self._identity

    def _inputs(self) -> dict[str, Any]:
        """The files and libraries used since the training began, in earlier attempts too."""
        now = self._watcher.inputs()
        return {kind: now[kind] | self._earlier_inputs.get(kind, {}) for kind in (CONTENT, VERSION)}

    def _save(self, run: Run) -> str | None:
        """Write a checkpoint, or say why not. The previous one then stays."""
        for name, _ in self._values.remembering():
            return f"The plugin {name} remembers something outside run.state, {_SO_IT_REPEATS}"
        for name in self._watcher.rewritten():
            return f"A plugin both reads and writes {name}, {_SO_IT_REPEATS}"
        try:
            snapshot = run.snapshot()
            # Safetensors sorts its arrays, and the history's columns should keep their order.
            facts = {**self._identify(run), "sources": self._sources, "order": list(snapshot)}
            facts["plugins"], facts["inputs"] = self._values.fingerprints, self._inputs()
            facts["generators"] = Generators(self._plugins).states()
            facts["stream"], facts["built_in"] = self._stream_fingerprint, built_in_code()
            self._values.save()
            files.write_arrays(self._path, snapshot, facts)
        except HookpropError as error:
            return str(error)
        self._saved_step = run.step
        return None

    def _restore(self, run: Run) -> None:
        try:
            arrays, facts = files.read_arrays(self._path)
            with files.reading(self._path):
                if facts["format"] == 1:
                    arrays, facts = format_1.checkpoint(arrays, facts, run.sizes[0])
                if is_upgraded := facts.get("built_in") != built_in_code():
                    facts["inputs"][VERSION] = {}  # Libraries are upgraded along with it.
                if reason := self._reason_to_repeat(run, facts, is_upgraded):
                    log.warning("%s, so this training is repeated from its start.", reason)
                    return
                run.restore({name: arrays[name] for name in facts["order"]})
                if facts["format"] > 1:
                    Generators(self._plugins).restore(facts["generators"])
        except HookpropError as error:
            error.add_note("Without this checkpoint, a resume repeats its training from the start.")
            raise
        self._earlier_inputs = facts["inputs"]
        log.warning("Continuing from epoch %s of %s.", f"{run.epoch:,}", f"{run.epochs:,}")
        if is_upgraded:
            log.warning("Hookprop has changed since then, and may round differently.")

    def _reason_to_repeat(
        self, run: Run, facts: Mapping[str, Any], is_upgraded: bool
    ) -> str | None:
        """Why the checkpoint may be of other work. A change that can be undone is refused."""
        change = self._change(run, facts, is_upgraded)
        if change and is_upgraded:
            return f"Since the checkpoint, {change}"
        if change:
            raise HookpropError(
                f"Since {self._path} was saved, {change}. Put things back as they were, or start a "
                "new run."
            )
        return self._doubt_of_format_1() if facts["format"] == 1 else self._doubt(facts)

    def _change(self, run: Run, facts: Mapping[str, Any], is_upgraded: bool) -> str | None:
        """What shows that the checkpoint is of other work, if anything does."""
        for name, digest in facts["sources"].items():
            is_excused = is_upgraded and is_built_in(self._code.get(name))
            if self._sources.get(name) != digest and not is_excused:
                return f"the code of {name} has changed"
        for name in Inputs(facts["inputs"]).changed(self._watcher.home):
            return f"{name} has changed"
        if any(facts[name] != value for name, value in self._identify(run).items()):
            return "the training has been given other data or options"
        return None

    def _doubt(self, facts: Mapping[str, Any]) -> str | None:
        """A value that differs may be a setting, or only the time of day."""
        if facts.get("stream") != self._stream_fingerprint:
            return "The stream uses other code or values than before"
        if len(facts["plugins"]) != len(self._plugins):
            return "The scenario has other plugins than before"
        compared = zip(self._plugins, self._values.fingerprints, facts["plugins"], strict=True)
        for plugin, now, then in compared:
            if now != then:
                return f"The plugin {plugin.name} starts with other values than before"
        return None

    def _doubt_of_format_1(self) -> str | None:
        """It does not say which files and random numbers the hooks used, so there must be none."""
        for plugin in self._plugins:
            if any(not hook.name.startswith(("register_", "run_start")) for hook in plugin.hooks):
                return f"A checkpoint of version 0.1.0 may lack what the plugin {plugin.name} needs"
        return None
