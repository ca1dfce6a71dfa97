"""An autoencoder that never sees a pattern twice."""

from __future__ import annotations

import attrs
import numpy as np

import hookprop
from hookprop import Array
from hookprop_plugins.visualizers.patterns import sensitivities
from hookprop_scenarios.common import outcomes, pattern_reports, patterns
from hookprop_scenarios.common.fonts import read_font


@attrs.frozen
class Settings(patterns.PatternSettings):
    patterns: int = hookprop.setting(100, "Fresh patterns a cycle.", at_least=1, at_most=100_000)


def random_autoencoder(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """Train on noise alone. The network "recognises" everything, because it has learned to copy.

    This autoencoder, a network that must give back its input, gets new random patterns all the
    time, and is never trained on a glyph. The task is unsupervised, with no names and nothing
    regular to find. The training is still supervised: each pattern is its own right answer. A cycle
    is an epoch: here, one round of fresh patterns. A pattern counts as recognised if every output
    is within 0.5 of its target (the right answer) before the network learns from it. There is
    nothing to remember, so the only way to succeed is for each output to follow its own pixel and
    ignore the others. How far an input moves an output is called the sensitivity.
    """
    font = read_font(settings.font)  # Only its size is used in training.

    def random_patterns(random: hookprop.Random, rows: int) -> tuple[Array, Array]:
        pixels = random.bernoulli((rows, font.pixels))
        return pixels, pixels

    # A cycle is so short that a call for each seed would add half to its time.
    stream = hookprop.Stream(random_patterns, rows=settings.patterns, all_seeds=True)
    result = patterns.train_on_patterns(lab, settings, font, stream)

    unseen = patterns.unseen_recognised(result, font)
    drawn = result.epochs_run * settings.patterns
    seen = font.share_drawn(drawn)
    matrix = np.abs(np.nan_to_num(sensitivities(result, font.random_patterns(64))))
    on_diagonal = np.eye(font.pixels, dtype=bool)
    own, others = matrix[:, on_diagonal].mean(axis=1), matrix[:, ~on_diagonal].mean(axis=1)
    if np.median(own) <= 10 * np.median(others):
        verdict = "This network does not copy pixels."
    elif np.median(unseen) > 0.5:
        verdict = "So it copies pixel by pixel, which draws a diagonal in the sensitivity figure."
    else:
        verdict = "That is close to copying, but in most patterns it still gets a pixel wrong."
    possible = f"{2**font.pixels:,}" if font.pixels <= 40 else f"2^{font.pixels}"
    percentages = hookprop.Spread.of(100 * seen).describe(lambda v: f"{outcomes.decimal(v)}%")
    return hookprop.Report(
        results={
            "full_match_cycle": patterns.full_match_cycle(result),
            "unseen_recognised": unseen,
            "share_seen": seen,
            "own_pixel_sensitivity": own,
            "other_pixel_sensitivity": others,
        },
        findings=[
            pattern_reports.describe_match(result, f"all {settings.patterns} fresh patterns"),
            f"Share of the {possible} possible patterns seen in training: "
            f"{percentages}. Unseen ones recognised at the end: "
            f"{hookprop.Spread.of(unseen).describe('{:.1%}')}.",
            f"Switching a pixel on moves its own output by {np.median(own):.2f} and each other "
            f"output by {np.median(others):.3f}, on average. {verdict}",
            *pattern_reports.note_on_font(settings, font, drawn.max()),
        ],
        plots={
            "learning-curves": pattern_reports.curves(result, "fresh patterns", "Noise alone"),
            **pattern_reports.autoencoder_plots(result, font),
        },
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            random_autoencoder,
            name="random-autoencoder",
            settings=Settings,
            seeds=32,
            order=110,
            live_settings=patterns.LIVE_SETTINGS,
            question="What does a network learn if it never sees the same pattern twice?",
            to_try={
                "Give it 20 hidden units, fewer than there are pixels. Can it still copy?": {
                    "hidden": 20,
                    "cycles": 300,
                },
                "Give it 50 hidden units. How few patterns does it need to see now?": {
                    "hidden": 50
                },
            },
        )
    ]
