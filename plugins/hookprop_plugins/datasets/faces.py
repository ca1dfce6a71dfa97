"""Synthetic faces, drawn from a few numbers each."""

from __future__ import annotations

from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.datasets.common import check, check_pixels, generator, pictures

# How far the corners of the mouth rise.
SMILES = {"happy": 1.0, "neutral": 0.0, "sad": -1.0}
FACES_AT_ONCE = 1000


def _draw(smile: Any, size: int, random: np.random.Generator) -> Any:
    """(faces, size, size). Lengths are in half widths of the picture, and `down` is positive."""

    def vary(low: float, high: float) -> Any:
        return random.uniform(low, high, (len(smile), 1, 1))

    def inside(depth: Any) -> Any:
        """From 0 outside a shape to 1 inside it, over the width of a pixel."""
        return np.clip(0.5 + depth * size / 2, 0, 1)

    grid, tilt, zoom = np.linspace(-1, 1, size), vary(-0.2, 0.2), vary(0.9, 1.1)
    column, row = grid - vary(-0.08, 0.08), grid[:, None] - vary(-0.08, 0.08)
    across = np.abs(column * np.cos(tilt) + row * np.sin(tilt)) / zoom  # A face is symmetric.
    down = (row * np.cos(tilt) - column * np.sin(tilt)) / zoom

    bend = smile[:, None, None] * vary(0.7, 1.5) + vary(-0.2, 0.2)
    head = inside(0.88 - np.hypot(across * vary(1.05, 1.25), down))
    eyes = inside(vary(0.07, 0.11) - np.hypot(across - vary(0.25, 0.34), down + vary(0.18, 0.28)))
    lips = vary(0.38, 0.46) - bend * (across**2 - 0.06)
    mouth = inside(np.minimum(vary(0.04, 0.07) - np.abs(down - lips), vary(0.34, 0.44) - across))

    background, skin = vary(20, 90), vary(140, 240)
    picture = background + head * (skin - background)
    picture *= 1 - vary(0.7, 0.9) * np.maximum(eyes, mouth)
    return np.clip(picture + random.normal(0, 6, picture.shape), 0, 255).round()


def faces(rows: int = 1500, size: int = 24, seed: int = 0) -> hookprop.Data:
    """Synthetic: drawn greyscale faces, from 0 to 255, that are happy, neutral or sad."""
    check("rows", rows, len(SMILES), 1_000_000, whole=True)
    check("size", size, 4, 128, whole=True)
    check_pixels(rows * size**2, "That set of faces")
    random = generator(seed)
    labels = random.permutation(rows) % len(SMILES)
    smiles = np.array(list(SMILES.values()))[labels]
    x = np.empty((rows, size, size), np.float32)
    for start in range(0, rows, FACES_AT_ONCE):
        part = slice(start, start + FACES_AT_ONCE)
        x[part] = _draw(smiles[part], size, random)
    return pictures(x.reshape(rows, -1), labels, list(SMILES))
