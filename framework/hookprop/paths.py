"""What a path that the user gives means."""

import os
from pathlib import Path


def user_path(given: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. A name such as `~draft.csv` stays as it is."""
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib raises for such a name)
