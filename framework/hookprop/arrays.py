"""The type of a NumPy array, whatever it holds."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
