"""A column of categories as one input for each."""

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.data.limits import MAX_CATEGORIES
from hookprop.data.spelling import category_key, merging_key, two_sides
from hookprop.data.table import Column


@attrs.frozen
class OneHot:
    """The categories of the training rows, with None for missing if they had any such cell.

    Another spelling of a word stands for it, but `symbols` such as `MPa` must match exactly.
    """

    name: str
    categories: tuple[str | None, ...]
    symbols: tuple[str, ...] = attrs.field(default=(), eq=False)

    @classmethod
    def fit(cls, column: Column) -> "OneHot":
        codes, counts = np.unique(column.values, return_counts=True)
        commonest = np.sort(codes[np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]])
        texts = tuple(column.categories[code] if code >= 0 else None for code in commonest)
        symbols = tuple(text for text in texts if text and merging_key(text) != category_key(text))
        return cls(column.name, texts, symbols)

    @property
    def alike(self) -> dict[str, int]:
        """The input for each `category_key`."""
        texts = {text: index for index, text in enumerate(self.categories) if text is not None}
        own = {category_key(text): i for text, i in texts.items() if text not in self.symbols}
        sides = two_sides(texts)
        of_side = {sides.get(category_key(text)): index for text, index in texts.items()}
        return {key: of_side[side] for key, side in sides.items()} | own

    def positions(self, column: Column) -> Array:
        """Which input each row turns on, or -1 for none."""
        exact = {category: index for index, category in enumerate(self.categories)}
        alike = self.alike
        found = [exact.get(text, alike.get(category_key(text), -1)) for text in column.categories]
        # A missing cell's code is -1, which picks the last entry.
        return np.asarray(np.array([*found, exact.get(None, -1)])[column.values])
