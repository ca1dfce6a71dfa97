"""All that the page shows at one moment. A frame is complete, so a new tab needs only the last."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.watch import figures, own_input, scenes
from hookprop_plugins.watch.blocks import as_block
from hookprop_plugins.watch.failures import describe
from hookprop_plugins.watch.phases import Phases
from hookprop_plugins.watch.session import Session
from hookprop_plugins.watch.speeds import SPEEDS
from hookprop_plugins.watch.stage import Answer, Stage, first_seed


def frame(session: Session) -> dict[str, Any]:
    stage, message = session.stage, session.message
    if stage and stage.networks.diverged[0] and not message:
        message = stage.networks.divergence or "The network has diverged."
        if session.edited:  # The usual advice is about the settings.
            message = f"The network diverged after {session.changes}. Rewind, or press Reset."
    try:
        shown = stage and _stage(session, stage)
    except Exception as error:  # Showing a network runs its activations, which may be anybody's.
        shown, message = None, message or describe(error)
    return {
        "revision": session.revision,
        "is_running": session.is_running,
        "is_over": session.is_over,
        "speed": SPEEDS.index(session.speed),
        "message": message,
        "command": _command(session),
        "report": session.report and _report(session.report),
        "stage": shown,
    }


def _report(report: hookprop.Report) -> dict[str, Any]:
    return {"findings": list(map(as_block, report.findings)), "plots": list(report.plots)}


def _command(session: Session) -> dict[str, str]:
    recipe, stage = session.recipe, session.stage
    text, note = recipe.command(), "runs this scenario to its end"
    if stage and stage.number == 1 and stage.cycles_done and not session.report:
        setting = recipe.length_setting(stage.networks.options["epochs"])
        if setting and not stage.has_ended:
            text = recipe.command(**{setting: stage.cycles_done})
            note = f"repeats this run to the end of cycle {stage.cycles_done:,}"
    if session.edited:
        note = f"does not repeat what you see: it runs without {session.changes}"
    return {"text": text, "note": note}


def _stage(session: Session, stage: Stage) -> dict[str, Any]:
    networks, history = stage.networks.copy(0), stage.networks.history
    data, drawing, result = stage.networks.data, session.drawing, stage.result()
    return {
        "number": stage.number,
        "title": stage.title,
        "has_ended": stage.has_ended,
        "networks": len(stage.networks.seeds),
        "stopped_early": stage.stopped_early,
        "cycle": stage.cycles_done + bool(stage.steps_into_cycle),
        "cycles_done": stage.cycles_done,
        "lr": scenes.plain(stage.training.run.lr[0]) if stage.training else None,
        "silent": list(stage.silence.cuts),
        "is_dense": networks.is_dense,
        "phases": stage.phases and _phases(stage, stage.phases),
        "cycles": stage.networks.options["epochs"],
        "step": stage.training and stage.training.run.step,
        "batch_size": stage.batch_size,
        # A plugin's metric joins the history only after the first cycle.
        "counts_matches": ("full_match" if stage.cycles_done else "recognised") in history,
        "full_match_cycle": stage.full_match_cycle(),
        "recognised_in_cycle": list(stage.recognised_in_cycle),  # It grows before a frame is sent.
        "loss_after_edit": stage.loss_after_edit and scenes.plain(stage.loss_after_edit),
        "ranges": {
            name: scenes.plain(_range(rows)) for name, rows in (("x", data.x), ("y", data.y))
        },
        "forms": scenes.forms(networks, stage.given_data),
        "units": own_input.units(networks),
        "features": stage.given_data.features,
        "classes": stage.given_data.classes,
        "pattern": _pattern(stage, networks),
        "drawing": None if drawing is None else own_input.answer(stage, networks, drawing),
        "layers": scenes.network(networks),
        "curves": scenes.curves(history),
        "boundary": scenes.boundary(result, data) if scenes.has_plane(networks) else None,
        "figures": figures.fitting(session.recipe.registry, result),
    }


def _phases(stage: Stage, phases: Phases) -> dict[str, Any]:
    """The step's numbers for the units on screen. Layers count from the inputs."""
    units = scenes.shown_units(stage.networks)
    links = [np.ix_([*sources, -1], own) for sources, own in itertools.pairwise(units)]
    old = zip(phases.before, links, strict=True)
    # What comes back to each hidden unit, from all the units that it feeds.
    with np.errstate(all="ignore"):
        blames = [w[:-1] @ d for w, d in zip(phases.before[1:], phases.deltas[1:], strict=True)]

    def picked(arrays: list[Any], places: list[Any]) -> list[Any]:
        return [None, *(scenes.plain(a[at]) for a, at in zip(arrays, places, strict=True))]

    return {
        "shown": phases.shown,
        "rows": phases.rows,
        "lr": scenes.plain(phases.lr),
        "optimizer": stage.networks.options["optimizer"],
        "targets": scenes.plain(phases.y[units[-1]]),
        "sums": picked(phases.sums, units[1:]),
        "values": [scenes.plain(phases.x[units[0]]), *picked(phases.values, units[1:])[1:]],
        "blames": picked(blames, units[1:-1]),
        "deltas": picked(phases.deltas, units[1:]),
        "weights": [None, *(scenes.packed(w[at][:-1], "<f4") for w, at in old)],
        "before": picked(phases.before, links),
        "gradients": picked(phases.gradients, links),
        "after": picked(phases.after, links),
    }


def _range(rows: Any) -> tuple[float, float]:
    """Enough rows to tell the scale, however many there are."""
    rows = first_seed(rows)
    sample = rows[:: -(-len(rows) // 200)]
    low, high = sample.min(), sample.max()
    return (low, high) if low < high else (min(low, 0), max(high, 1))


def _pattern(stage: Stage, networks: hookprop.Networks) -> dict[str, Any]:
    data, lesson = stage.networks.data, stage.lesson
    row = lesson.row if lesson else stage.example % data.rows
    x, y = (lesson.x, lesson.y) if lesson else (first_seed(data.x)[row], first_seed(data.y)[row])
    return {
        **scenes.signal(networks, x),
        "row": row + 1,
        "rows": data.rows,
        "kind": _kind(stage, row, x),
        "y": scenes.plain(y),
        **_answer(Answer.of(networks, row, x, y)),
        "lesson": lesson and {**_answer(lesson), "rows": stage.lesson_rows},
    }


def _answer(answer: Answer) -> dict[str, Any]:
    return {
        "outputs": scenes.plain(answer.outputs),
        "loss": scenes.plain(answer.loss),
        "is_recognised": answer.is_recognised,
    }


def _kind(stage: Stage, row: int, x: Any) -> str:
    """Noise is what a plugin added, or a pattern to recognise that is not a given one."""
    run = stage.networks
    if run.data.added is not None and run.data.added[row]:
        return "noise"
    if "recognised" not in run.history or not np.isin(x, (0, 1)).all() or not x.any():
        return ""
    if "stream" in run.options:
        return "noise"
    if run.data.x is not stage.given_data.x:
        return "glyph" if (first_seed(stage.given_data.x) == x).all(axis=1).any() else "noise"
    return "glyph"
