"""Which lines of a traceback are a plugin's own."""

import sysconfig
import traceback
from pathlib import Path

from hookprop.components.libraries import is_library_file

_FRAMEWORK = Path(__file__).parent.parent
_PLUMBING = {"pluggy", "typer", "click", "attr"}
_NUMERICAL = {"numpy", "scipy", "matplotlib"}


def is_plumbing(frame: traceback.FrameSummary) -> bool:
    """Whether the frame only leads to a plugin's code."""
    path = Path(frame.filename)
    return (
        path.is_relative_to(_FRAMEWORK)
        or path.parent == Path(sysconfig.get_path("stdlib"))
        or frame.filename.startswith("<attrs ")
        or not _PLUMBING.isdisjoint(path.parts)
    )


def is_from_plugin(error: BaseException) -> bool:
    """Whether a plugin's own code raised the error, rather than Hookprop's."""
    return not is_plumbing(traceback.extract_tb(error.__traceback__)[-1])


def place_of(error: BaseException) -> str:
    """Such as " at snake.py, line 7", or nothing if no plugin's line led to the error."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not is_plumbing(frame) and _NUMERICAL.isdisjoint(Path(frame.filename).parts)
    ]
    if not frames:
        return ""
    # The line that calls an installed library says more than one inside it.
    own = [each for each in frames if not is_library_file(Path(each.filename))]
    frame = (own or frames)[-1]
    path = Path(frame.filename)
    name = path.name if path.stem != "__init__" else f"{path.parent.name}/{path.name}"
    return f" at {name}, line {frame.lineno}"


def describe_failure(error: BaseException) -> str:
    """Such as " at snake.py, line 7: AssertionError: too large"."""
    return f"{place_of(error)}: {type(error).__name__}: {error}".removesuffix(": ")
