"""Reading the characters of a font."""

from __future__ import annotations

import numpy as np

import hookprop
from hookprop_scenarios.common import outcomes, pattern_reports, patterns
from hookprop_scenarios.common.fonts import Font, read_font


def sharpen(networks: hookprop.Networks) -> None:
    """Multiply the output layer's weights and biases by ten."""
    networks.weights[-1] *= 10
    networks.biases[-1] *= 10


def lookalikes(font: Font) -> list[str]:
    """A finding if two characters have the same glyph."""
    first: dict[bytes, str] = {}
    for name, glyph in zip(font.characters, font.glyphs, strict=True):
        if (other := first.setdefault(glyph.tobytes(), name)) != name:
            return [f"{other} and {name} have the same pixels, so no network can tell them apart."]
    return []


def ocr(lab: hookprop.Lab, settings: patterns.PatternSettings) -> hookprop.Report:
    """Learn to name the glyphs of a font, then shrink the error without learning anything.

    A glyph is the picture of a character, and OCR is optical character recognition. Each pixel is
    one input, 1 for ink and 0 for paper. Each character has an output, which should be 1 for its
    own glyph and 0 for all others. This is supervised learning: a teacher supplies each glyph's
    name. A cycle is an epoch: one round of all the patterns. A pattern counts as recognised if
    every output is within 0.5 of its target (the right answer) before the network learns from it.
    Afterwards, multiplying the last layer by ten pushes each output toward 0 or 1, whichever is
    nearer.
    """
    font = read_font(settings.font)
    glyphs, count = font.glyphs, len(font.glyphs)
    labels = np.eye(count)
    result = patterns.train_on_patterns(
        lab, settings, font, glyphs, labels, classes=font.characters
    )

    sharpened = result.copy()
    sharpen(sharpened)
    before, after = (
        networks.evaluate(glyphs, labels, {"error": "squared_error"})["error"]
        for networks in (result, sharpened)
    )
    errors = [hookprop.Spread.of(error) for error in (before, after)]
    was, became = (error.describe(outcomes.decimal, "undefined") for error in errors)
    verdict = "Multiplying moves no output across 0.5, so no answer changed."
    if errors[1].median < errors[0].median / 2:
        verdict += " A smaller error need not mean more knowledge."
    elif errors[1].median > errors[0].median and became != was:
        verdict += " The error grew, because the wrong outputs were pushed further out too."
    return hookprop.Report(
        results={
            "full_match_cycle": patterns.full_match_cycle(result),
            "error_before": before,
            "error_after": after,
        },
        findings=[
            pattern_reports.describe_match(result, f"all {count} glyphs"),
            *lookalikes(font),
            f"A glyph's error is half the sum of (output - target)² over its outputs. On average "
            f"it is {was}. With the last layer's weights and biases multiplied by ten, it is "
            f"{became}.",
            verdict,
            *pattern_reports.note_on_font(settings, font),
        ],
        plots={
            "learning-curves": pattern_reports.curves(result, "glyphs", f"Learning {count} names"),
            "patterns": hookprop.Plot(
                "pattern_grid", result, title="Each glyph should switch on its own output"
            ),
        },
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            ocr,
            settings=patterns.PatternSettings,
            seeds=32,
            order=80,
            actions={"×10 output weights": sharpen},
            live_settings=patterns.LIVE_SETTINGS,
            question="Can a network learn to read a font, and does a smaller error mean that it "
            "reads better?",
            to_try={
                "Give it only 10 hidden units. Can it still tell all the glyphs apart?": {
                    "hidden": 10
                },
                "Stop after 30 cycles, while many answers are still wrong. "
                "Does multiplying lower the error now?": {"cycles": 30},
            },
        )
    ]
