"""Where an autoencoder turns from recognising its glyphs to copying anything."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_plugins.callbacks.interleave import LARGEST_RATIO, Interleave
from hookprop_scenarios.common import checks, outcomes, pattern_reports, patterns
from hookprop_scenarios.common.fonts import FontSettings, read_font
from hookprop_scenarios.common.pictures import ShowAsPictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_VALUES = 30


@attrs.frozen
class Settings(FontSettings):
    hidden: tuple[int, ...] = setting((12, 16, 20, 25, 32), "The hidden sizes.", at_least=1)
    ratio: tuple[float, ...] = setting(
        (0, 0.1, 0.25, 0.5, 1),
        "Random patterns after each glyph.",
        at_least=0,
        at_most=LARGEST_RATIO,
    )
    activation: str = setting("sigmoid", "The hidden activation.", names=hookprop.Activation)
    lr: float = setting(0.5, "The learning rate.", at_least=0)
    cycles: int = setting(
        300, "Cycles (epochs) that each network trains for.", at_least=1, at_most=10**6
    )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        checks.require_some(self, "hidden", "ratio", most=MOST_VALUES)


def draw_map(figure: Figure, sizes: list[int], ratios: list[float], maps: dict[str, Any]) -> None:
    figure.set_size_inches(max(9, 1.1 * len(sizes) + 2), max(4, 0.3 * len(ratios) + 1.5))
    grid = figure.subplots(1, len(maps), sharey=True)
    for axes, (title, shares) in zip(grid, maps.items(), strict=True):
        image = axes.imshow(100 * shares, origin="lower", aspect="auto", clim=(0, 100))
        for (row, column), share in np.ndenumerate(shares):
            ink = "black" if share > 0.5 else "white"
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink)
        axes.set_xticks(range(len(sizes)), map(str, sizes))
        axes.set_yticks(range(len(ratios)), [f"{ratio:g}" for ratio in ratios])
        axes.set(title=title, xlabel="hidden units")
    grid[0].set_ylabel("random patterns after each glyph")
    figure.colorbar(image, ax=grid, label="% recognised by the median seed")
    figure.suptitle("What comes back unchanged, by the network's size and the amount of noise")


def describe_border(
    sizes: list[int], ratios: list[float], glyphs: Any, unseen: Any, pixels: int
) -> str:
    """Both maps are (ratios, sizes). To copy is to reproduce most patterns never seen."""
    copies = unseen > 0.5
    knows_only_glyphs = (glyphs > 0.5) & (unseen < 0.05)
    text = (
        f"In {knows_only_glyphs.sum()} of the {copies.size} combinations, the network knows only "
        "its glyphs: it recognises most of them, but under 5% of unseen patterns. In "
        f"{copies.sum()} it copies: it recognises most unseen patterns."
    )
    if copies.any():
        size, ratio = sizes[copies.any(axis=0).argmax()], ratios[copies.any(axis=1).argmax()]
        text += (
            f" Of those tried, the fewest hidden units that copy the {pixels} pixels are {size}, "
            f"and the least noise that leads to copying is a ratio of {ratio:g}."
        )
    if ratios[0] == 0 and not copies[0].any():
        text += " Without noise, no size copies."
    return text


def mimicry_map(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """When does an autoencoder stop recognising and start copying? A map over size and noise.

    An autoencoder, a network that must give back its input, is trained on a font for each
    combination of size and noise ratio: the number of random patterns after each glyph. No pattern
    has a name (the task is unsupervised), but each is its own right answer (the training is
    supervised). All train for the same number of cycles, or epochs. Then they are shown new random
    patterns, which count as recognised if every output is within 0.5 of its pixel. Copying takes
    both a reason, which the noise gives, and room, which is about one hidden unit for each pixel.
    """
    font = read_font(settings.font)
    glyphs = font.glyphs
    sizes, ratios = sorted(set(settings.hidden)), sorted(set(settings.ratio))
    known, unseen, runs = {}, {}, []
    for ratio, size in itertools.product(ratios, sizes):
        result = lab.train(
            glyphs,
            glyphs,
            hidden=size,
            activation=settings.activation,
            output="sigmoid",
            loss="squared_error",
            initializer="uniform",
            optimizer="sgd",
            lr=settings.lr,
            batch_size=1,
            shuffle=False,
            epochs=settings.cycles,
            metrics={"recognised": patterns.recognised},
            plugins=[ShowAsPictures(font.shape), Interleave(ratio)],
            title=f"{size} units, noise ratio {ratio:g}",
        )
        cell = f"hidden_{size}_ratio_{ratio}".removesuffix(".0")
        known[cell] = result.evaluate(glyphs, glyphs, {"share": patterns.recognised})["share"]
        unseen[cell] = patterns.unseen_recognised(result, font)
        runs.append(result)

    known_map, unseen_map = (
        np.reshape([hookprop.Spread.of(cell).median for cell in cells.values()], (-1, len(sizes)))
        for cells in (known, unseen)
    )
    rows = [
        (f"{ratio:g}", *(f"{share:.0%}" for share in shares))
        for ratio, shares in zip(ratios, unseen_map, strict=True)
    ]
    header = "noise ratio", *(f"{size} units" for size in sizes)
    maps = {f"The {len(glyphs)} glyphs": known_map, "Unseen random patterns": unseen_map}
    return hookprop.Report(
        results={"cells_copying": sum(shares > 0.5 for shares in unseen.values())}
        | {f"unseen_{cell}": shares for cell, shares in unseen.items()}
        | {f"glyphs_{cell}": shares for cell, shares in known.items()},
        findings=[
            hookprop.Table(header, rows, "Unseen random patterns recognised by the median seed"),
            describe_border(sizes, ratios, known_map, unseen_map, font.pixels),
            *pattern_reports.note_on_font(
                settings, font, settings.cycles * len(glyphs) * ratios[-1]
            ),
            *outcomes.divergence(*runs),
        ],
        plots={"map": hookprop.Plot(draw_map, sizes, ratios, maps)},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            mimicry_map,
            name="mimicry-map",
            settings=Settings,
            seeds=24,
            order=120,
            trainings=lambda settings: len(set(settings.ratio)) * len(set(settings.hidden)),
            question="When does a network stop knowing its glyphs and start copying anything?",
            to_try={
                "Look closely at the sizes just below the built-in font's 25 pixels. "
                "Is the change sudden?": {
                    "hidden": (21, 22, 23, 24, 25),
                    "ratio": 1,
                },
                "Stop after 30 cycles. Which is learned first, the glyphs or the copying?": {
                    "cycles": 30
                },
            },
        )
    ]
