"""An autoencoder that sees noise between its glyphs."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop_plugins.callbacks.interleave import LARGEST_RATIO, Interleave
from hookprop_plugins.callbacks.progress import keep_if_best, restore_best
from hookprop_scenarios.common import patterns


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
    before = np.nan_to_num(cycle).astype(int) - 2
    return np.where(before >= 0, total[np.arange(len(total)), np.maximum(before, 0)], np.nan)


def noisy_autoencoder(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """Put a new random pattern after each glyph, and the noise gets "recognised" too.

    The glyphs return in every cycle and the noise never does, so one might expect the network
    to learn the glyphs alone. But more patterns are recognised than there are glyphs: the
    network is starting to copy whatever it is shown.
    """
    _, glyphs = patterns.font()
    plugins: list[Any] = [Interleave(settings.ratio)]
    if settings.stop_at_match:
        plugins.append(FollowPastMatch(settings.follow_to))
    unstopped = attrs.evolve(settings, stop_at_match=False)
    result = patterns.train_on_patterns(lab, unstopped, glyphs, glyphs, plugins)

    cycle, unseen = patterns.full_match_cycle(result), patterns.unseen_recognised(result)
    total = recognised_before_match(result, cycle)
    findings: list[str | hookprop.Table] = [patterns.describe_match(result, "all 36 glyphs")]
    if anomalous := np.count_nonzero(total > len(glyphs)):
        findings.append(
            f"The anomaly: in the cycle before that, {anomalous} of {len(total)} seeds recognised "
            "more than 36 patterns, though only 36 were ever repeated. The rest were noise, "
            "seen for the first time."
        )
    share = hookprop.Spread.of(unseen).describe("{:.1%}")
    ends_at_match = settings.stop_at_match and np.isfinite(cycle).any()
    when = "at the full match" if ends_at_match else "at the end"
    findings.append(f"Unseen random patterns recognised {when}: {share}.")
    title = "Glyphs, with fresh noise between them"
    return hookprop.Report(
        results={
            "full_match_cycle": cycle,
            "unseen_recognised": unseen,
            "recognised_before_match": total,
        },
        findings=[*findings, patterns.TERMS],
        plots={
            "learning-curves": patterns.pattern_curves(result, "glyphs", title),
            **patterns.autoencoder_plots(result),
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
        )
    ]
