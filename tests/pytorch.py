"""PyTorch as the reference: live where it is installed, and else its recorded answers.

So every comparison runs without a download of gigabytes. After changing one, record it anew with
PyTorch installed: `pytest --record-pytorch tests/THE_FILE.py`.
"""

import importlib.util
from pathlib import Path
from unittest.mock import Mock

import numpy as np

IS_INSTALLED = importlib.util.find_spec("torch") is not None
RECORDINGS = Path(__file__).with_name("pytorch-answers")
MOST_RECORDED = 256  # Numbers of one array, evenly spaced.

# The stand-in lets tables of references be written down. None of them is then called.
torch = importlib.import_module("torch") if IS_INSTALLED else Mock()
F = torch.nn.functional


def _sample(array):
    flat = np.ravel(array)
    return flat[np.linspace(0, flat.size - 1, min(flat.size, MOST_RECORDED)).astype(int)]


class Reference:
    """The `pytorch` fixture. A test uses it once."""

    def __init__(self, test, is_recording):
        self._path, self._name = RECORDINGS / f"{test.path.stem}.npz", test.name
        self._is_recording = is_recording

    def assert_agrees(self, ours, theirs, *, rtol=0, atol=0):
        """`theirs()` gives what PyTorch has for each of `ours`."""
        assert len(ours)
        if IS_INSTALLED:
            live = [
                np.asarray(each.detach() if torch.is_tensor(each) else each) for each in theirs()
            ]
            for found, expected in zip(ours, live, strict=True):
                np.testing.assert_allclose(found, expected, rtol, atol)
            if self._is_recording:
                self._record(np.concatenate([_sample(each) for each in live]))
        with np.load(self._path) as recorded:
            found = np.concatenate([_sample(each) for each in ours])
            np.testing.assert_allclose(
                found, recorded[self._name], rtol, atol, err_msg="(recorded)"
            )

    def _record(self, numbers):
        earlier = dict(np.load(self._path)) if self._path.exists() else {}
        np.savez_compressed(self._path, **(earlier | {self._name: numbers}))
