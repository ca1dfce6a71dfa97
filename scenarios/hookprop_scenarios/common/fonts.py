"""The font of the pattern lessons: the built-in one, or a file of the user's own."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

import attrs
import numpy as np

import hookprop
from hookprop_plugins.datasets.glyphs import glyphs as read_glyphs

CHECKSUM = re.compile(r"@([0-9a-f]{8})$")


class Font(NamedTuple):
    characters: list[str]
    glyphs: Any  # A flat row of pixels for each.
    shape: tuple[int, ...]

    @property
    def pixels(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> str:
        return f"{self.shape[0]} × {self.shape[1]} = {self.pixels:,} pixels"

    def random_patterns(self, count: int = 2000) -> Any:
        """The same for every seed. Any that is a glyph by chance is left out, unless all are."""
        drawn = np.random.default_rng(2**25).integers(0, 2, (count, self.pixels)).astype(float)
        known = {glyph.tobytes() for glyph in self.glyphs}
        is_new = np.array([pattern.tobytes() not in known for pattern in drawn])
        return drawn[is_new] if is_new.any() else drawn

    def share_drawn(self, draws: Any) -> Any:
        """The expected share of all possible patterns that so many random ones include."""
        return -np.expm1(-draws * 0.5**self.pixels)


def read_font(path: str | None = None) -> Font:
    """The font that the setting of that name stands for."""
    data = read_glyphs(path and CHECKSUM.sub("", path))
    return Font(list(data.classes), data.x, data.input_shape or ())


@attrs.frozen
class FontSettings:
    font: str | None = hookprop.setting(
        None, "Your own font, as a text file; none means 36 glyphs of 5x5 pixels."
    )

    def __attrs_post_init__(self) -> None:
        """Add the glyphs' checksum to the path, so that a saved run says which font it had."""
        if self.font is None:
            return
        path, pinned = CHECKSUM.sub("", self.font), CHECKSUM.search(self.font)
        checksum = hookprop.files.fingerprint(*read_font(path))[:8]
        if pinned and pinned[1] != checksum:
            raise hookprop.HookpropError(
                f"The font {path} has changed since it was noted as {self.font}. Put it back as "
                f"it was, or start a new run with font={path}."
            )
        object.__setattr__(self, "font", f"{path}@{checksum}")
