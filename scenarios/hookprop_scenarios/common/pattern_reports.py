"""The findings and figures that the lessons on a font's patterns share."""

from __future__ import annotations

import numpy as np

import hookprop
from hookprop_plugins.visualizers.patterns import MOST_SENSITIVE_INPUTS
from hookprop_scenarios.common import outcomes
from hookprop_scenarios.common.fonts import Font, FontSettings
from hookprop_scenarios.common.patterns import advice_on_size, full_match_cycle

SHOWN = 12  # Patterns of each kind in the figure.
NOTABLE_SHARE = 0.01  # Of all possible patterns.


def describe_match(result: hookprop.Result, what: str) -> str:
    matches = full_match_cycle(result)
    cycles, is_unfinished = hookprop.Spread.of(matches), np.isnan(matches)
    text = f"The first cycle with {what} recognised: {cycles.describe(outcomes.COUNT)}."
    if is_unfinished.any():
        # Divergence or a plugin may have cut some short.
        span = outcomes.span(result.epochs_run[is_unfinished], "{:,}")
        unit = "cycle" if span == "1" else "cycles"
        text += f" Unfinished after {span} {unit}: {outcomes.how_many(is_unfinished)}."
        if is_unfinished.mean() > 0.5 and not result.diverged.any():
            text += " More cycles, more hidden units or another lr may help."
    elif cycles.count > 1:
        text += " Every seed got there."
    return " ".join([text, *outcomes.divergence(result)])


def curves(result: hookprop.Result, defined: str, title: str) -> hookprop.Plot:
    counts = {defined: "defined_recognised", "random patterns": "noise_recognised"}
    counts = {label: name for label, name in counts.items() if name in result.history}
    label = "recognised in the cycle" if len(counts) > 1 else f"{defined} recognised"
    panels = {label: counts, "average error of a pattern": ["loss"]}
    return hookprop.Plot(
        "learning_curves", result, panels=panels, unit="cycle (epoch)", title=title
    )


def autoencoder_plots(result: hookprop.Result, font: Font) -> dict[str, hookprop.Plot]:
    # Both kinds are repeated if need be, so that each fills a line under its caption.
    kinds = font.glyphs, font.random_patterns(SHOWN)
    shown = np.concatenate([np.resize(rows, (SHOWN, font.pixels)) for rows in kinds])
    captions = ["Glyphs", "Random patterns"]
    plots = {"patterns": hookprop.Plot("pattern_grid", result, x=shown, y=shown, captions=captions)}
    if font.pixels <= MOST_SENSITIVE_INPUTS:
        plots["sensitivity"] = hookprop.Plot(
            "sensitivity",
            result,
            x=font.random_patterns(64),
            title="Which input moves which output",
        )
    return plots


def note_on_font(settings: FontSettings, font: Font, noise_drawn: float = 0) -> list[str]:
    """What was read from a user's file, and whether it is too small for noise to be new."""
    if settings.font is None:
        return []
    text = f"Your font has {len(font.glyphs):,} glyphs of {font.size}, counting rows first."
    if (share := font.share_drawn(noise_drawn)) > NOTABLE_SHARE:
        text += (
            f" So few pixels allow only {2**font.pixels:,} patterns, and the noise in training "
            f"held up to about {share:.0%} of them. Not every 'unseen' pattern was new."
        )
    return [text, *advice_on_size(settings, font)]
