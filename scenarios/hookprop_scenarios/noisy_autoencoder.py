"""An autoencoder that sees noise between its glyphs."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop_plugins.callbacks.interleave import LARGEST_RATIO, Interleave
from hookprop_plugins.callbacks.progress import keep_if_best, restore_best
from hookprop_scenarios.common import outcomes, pattern_reports, patterns
from hookprop_scenarios.common.fonts import read_font
from hookprop_scenarios.common.histories import in_own_epoch


@attrs.frozen
class Settings(patterns.PatternSettings):
    ratio: float = hookprop.setting(
        1.0, "Random patterns after each glyph.", at_least=0, at_most=LARGEST_RATIO
    )
    follow_to: int = hookprop.setting(
        60, "Measure the curves to this cycle, past the full match.", at_least=0
    )


@attrs.define(eq=False)
class FollowPastMatch:
    """Trains each seed to `cycle` at least, and ends with the weights of its first full match."""

    cycle: int

    @hookprop.hookimpl(trylast=True)  # After the patterns have been counted.
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics) -> None:
        state = run.state(self)
        keep_if_best(run, state, np.where(metrics["full_match"] == 1, run.epoch, np.nan))
        if run.epoch >= self.cycle:
            run.stop(np.isfinite(state["best"]))

    @hookprop.hookimpl(tryfirst=True)
    def run_end(self, run: hookprop.Run, error: BaseException | None) -> None:
        if error is None:
            restore_best(run, run.state(self))


def recognised_before_match(result: hookprop.Result, cycle: Any) -> Any:
    """Glyphs and noise together, in the cycle before each seed's full match."""
    history = result.history
    total = history["defined_recognised"] + history.get("noise_recognised", 0)
    return in_own_epoch(total, cycle - 1)


def noisy_autoencoder(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """Put a new random pattern after each glyph, and the noise gets "recognised" too.

    This autoencoder, a network that must give back its input, sees a new random pattern (noise)
    after each glyph of a font. The task is unsupervised, since nothing says which is a glyph and
    which is noise. The training is supervised all the same: each pattern is its own right answer,
    the noise too. A cycle is an epoch: one round of all the patterns. A pattern counts as
    recognised if every output is within 0.5 of its target (the right answer) before the network
    learns from it. The glyphs return in every cycle and the noise does not, so one might expect it
    to learn the glyphs alone. If it recognises more patterns than there are glyphs, it is starting
    to copy whatever it is shown.
    """
    font = read_font(settings.font)
    glyphs, count = font.glyphs, len(font.glyphs)
    plugins: list[Any] = [Interleave(settings.ratio)]
    if settings.stop_at_match:
        plugins.append(FollowPastMatch(settings.follow_to))
    unstopped = attrs.evolve(settings, stop_at_match=False)
    result = patterns.train_on_patterns(lab, unstopped, font, glyphs, glyphs, plugins)

    cycle, unseen = patterns.full_match_cycle(result), patterns.unseen_recognised(result, font)
    total = recognised_before_match(result, cycle)
    findings: list[str | hookprop.Table] = [
        pattern_reports.describe_match(result, f"all {count} glyphs")
    ]
    if (total > count).any():
        findings.append(
            f"In the cycle before that, {outcomes.how_many(total > count)} recognised more than "
            f"{count} patterns, though there are only {count} glyphs. The rest were fresh noise."
        )
    share = hookprop.Spread.of(unseen).describe("{:.1%}")
    ends_at_match = settings.stop_at_match and np.isfinite(cycle).any()
    when = "when the glyphs were learned" if ends_at_match else "at the end"
    findings.append(f"Unseen random patterns recognised {when}: {share}.")
    drawn = result.epochs_run.max() * count * settings.ratio
    title = "Glyphs, with fresh noise between them"
    return hookprop.Report(
        results={
            "full_match_cycle": cycle,
            "unseen_recognised": unseen,
            "recognised_before_match": total,
        },
        findings=[*findings, *pattern_reports.note_on_font(settings, font, drawn)],
        plots={
            "learning-curves": pattern_reports.curves(result, "glyphs", title),
            **pattern_reports.autoencoder_plots(result, font),
        },
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            noisy_autoencoder,
            name="noisy-autoencoder",
            settings=Settings,
            seeds=32,
            order=100,
            live_settings=patterns.LIVE_SETTINGS,
            live_note="The noise is drawn afresh, so recognised noise was not memorised: the "
            "network is learning to copy whatever it is shown.",
            question="If noise is mixed in with the glyphs, does the network learn only what "
            "repeats?",
            to_try={
                "Show four random patterns after each glyph. How much of the noise is recognised "
                "now?": {"ratio": 4},
                "Leave it only 12 hidden units, too few to copy every pixel. Is noise still "
                "recognised?": {"hidden": 12},
            },
        )
    ]
