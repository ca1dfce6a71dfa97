"""What a path that the user gives means."""

import os
from contextlib import AbstractContextManager, chdir
from pathlib import Path

from hookprop.errors import HookpropError


def user_path(given: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. A name such as `~draft.csv` stays as it is."""
    if given == "":  # Pathlib would take it for the working folder.
        raise HookpropError("The path is empty. Name a file or folder, or . for the working one.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib raises for such a name)


def keeping_working_folder() -> AbstractContextManager[None]:
    """Around users' code, which may call `os.chdir`. Relative paths then mean what they did."""
    return chdir(os.curdir)


def is_hidden(path: Path) -> bool:
    """What operating systems, archivers and notebooks leave among a user's files."""
    return any(part.startswith((".", "__MACOSX", "@eaDir")) for part in path.parts)
