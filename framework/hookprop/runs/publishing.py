"""Putting a new report in the place of an earlier one, which the user may have edited."""

import filecmp
import itertools
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from hookprop.runs.store import files


@contextmanager
def publishing(folder: Path, outdated: Collection[str] = ()) -> Iterator[Path]:
    """An empty folder to write a report in, whose files then move to the locked `folder`.

    If that would change or drop any file, among those replaced and those `outdated`, then all of
    these are copied to earlier-N/ first.
    """
    place = folder.absolute()  # A visualizer may change the working folder.
    with files.unfinished(place) as draft:
        with files.writing(folder):
            draft.mkdir()
        yield draft
        with files.writing(folder):
            new = sorted(path.name for path in draft.iterdir())
            old = [name for name in sorted({*new, *outdated}) if (place / name).exists()]
            same = filecmp.cmpfiles(place, draft, old, shallow=False)[0]
            if len(same) < len(old):
                _set_aside(place, old)
            for name in new:
                if name not in same:
                    files.move(draft / name, place / name)
            for name in set(old) - set(new):
                (place / name).unlink()


def _set_aside(folder: Path, names: Collection[str]) -> None:
    candidates = (folder / f"earlier-{number}" for number in itertools.count(1))
    earlier = next(each for each in candidates if not each.exists())
    earlier.mkdir()
    for name in names:
        shutil.copy2(folder / name, earlier / name)
