"""Telling the user what was read."""

from typing import Any

from hookprop.data.limits import MAX_CATEGORIES
from hookprop.data.spelling import counted, listed, quoted

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


def sentences(facts: dict[str, Any]) -> list[str]:
    """`facts` is a problem's summary."""
    shape = f"{counted(facts['rows'], 'row')} and {counted(facts['columns'], 'column')}"
    lines = [f"Read {shape} from {facts['source']}{_how(facts['settings'])}."]
    classes = [f"{c['label']!r} ({c['rows']:,})" for c in facts["classes"]]
    task = f"{len(classes)} classes, {listed(classes)}" if classes else "regression"
    lines.append(f"Target {quoted(facts['target'])}: {task}.")
    if unanswered := facts["rows_without_target"]:
        lack = "a target or a weight" if facts["weighted"] else "a target"
        lines.append(f"Left out {counted(unanswered, 'row')} without {lack}.")

    inputs = facts["inputs"]
    if numbers := [quoted(c["name"]) for c in inputs if c["kind"] == "number"]:
        lines.append(f"Numbers: {listed(numbers)}.")
    if categories := [_category(c) for c in inputs if c["kind"] == "category"]:
        lines.append(f"Categories: {listed(categories)}.")
    if gaps := [f"{quoted(c['name'])} ({c['missing']:,})" for c in inputs if c["missing"]]:
        lines.append(f"{counted(facts['missing_cells'], 'missing cell')}: {listed(gaps)}.")
    if facts["left_out"]:
        lines.append(reasons(facts["left_out"]).strip())
    return [*lines, *facts["notes"]]


def reasons(left_out: dict[str, str]) -> str:
    columns = [f"{quoted(name)} ({reason})" for name, reason in left_out.items()]
    return f"Left out: {listed(columns)}. " if columns else ""


def _category(column: dict[str, Any]) -> str:
    count = column["categories"]
    used = f", of which the {MAX_CATEGORIES} commonest are used" if count > MAX_CATEGORIES else ""
    return f"{quoted(column['name'])} ({counted(count, 'value')}{used})"


def _how(settings: dict[str, Any]) -> str:
    parts = []
    if "sheet" in settings:
        parts.append(f"sheet {quoted(settings['sheet'])}")
    if separator := settings.get("separator"):
        parts.append(f"separated by {_SEPARATORS.get(separator, repr(separator))}")
    if settings.get("decimal") == ",":
        parts.append("decimal commas")
    if settings.get("encoding", "utf-8") != "utf-8":
        parts.append(settings["encoding"])
    if settings.get("header") is False:
        parts.append("no header")
    if settings.get("skip"):
        parts.append(f"{counted(settings['skip'], 'line')} skipped at the top")
    return f" ({', '.join(parts)})" if parts else ""
