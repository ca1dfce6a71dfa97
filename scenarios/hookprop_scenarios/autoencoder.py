"""A network whose target is its input."""

from __future__ import annotations

import hookprop
from hookprop_scenarios.common import pattern_reports, patterns
from hookprop_scenarios.common.fonts import read_font


def autoencoder(lab: hookprop.Lab, settings: patterns.PatternSettings) -> hookprop.Report:
    """Reproduce the glyphs of a font. A pattern that comes back unchanged is a known one.

    An autoencoder is a network that is asked to give back its input, here the pixels of a glyph
    (the picture of a character). Nobody names the glyphs, so the task is called unsupervised. The
    training itself is supervised as usual: every output has a right answer, which is simply the
    same pixel of the input. Nothing tells the hidden units what to stand for. A cycle is an epoch:
    one round of all the patterns. A pattern counts as recognised if every output is within 0.5 of
    its target (the right answer) before the network learns from it. If random patterns come back
    garbled, the network can tell the familiar from the new.
    """
    font = read_font(settings.font)
    result = patterns.train_on_patterns(lab, settings, font, font.glyphs, font.glyphs)

    unseen = patterns.unseen_recognised(result, font)
    cycle, share = patterns.full_match_cycle(result), hookprop.Spread.of(unseen)
    verdict = ""
    if share.median < 0.05 and hookprop.Spread.of(cycle).missing < len(cycle) / 2:
        verdict = " The network reproduces what it has learned and little else."
    elif share.median > 0.5:
        verdict = " The network copies most patterns, so it cannot tell known ones from new."
    glyphs = f"{len(font.glyphs)} glyphs"
    return hookprop.Report(
        results={"full_match_cycle": cycle, "unseen_recognised": unseen},
        findings=[
            pattern_reports.describe_match(result, f"all {glyphs}"),
            f"Unseen random patterns recognised at the end: {share.describe('{:.1%}')}.{verdict}",
            *pattern_reports.note_on_font(settings, font),
        ],
        plots={
            "learning-curves": pattern_reports.curves(result, "glyphs", f"Reproducing {glyphs}"),
            **pattern_reports.autoencoder_plots(result, font),
        },
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            autoencoder,
            settings=patterns.PatternSettings,
            seeds=32,
            order=90,
            live_settings=patterns.LIVE_SETTINGS,
            question="Can a network learn what is familiar, with nobody to name anything?",
            to_try={
                "Squeeze the pixels through only 12 hidden units. How much longer does it take?": {
                    "hidden": 12
                },
                "Train on for 1,000 cycles, long after it knows the glyphs. Does it start to copy"
                " random patterns?": {"stop_at_match": False, "cycles": 1000},
            },
        )
    ]
