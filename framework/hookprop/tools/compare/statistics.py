"""Paired statistics on skills of shape (tasks, seeds), where higher is better.

The seed is the unit of analysis. The tasks are fixed, so each seed gives one number: its mean
over them. A rare failed run defeats any interval for a mean from twenty seeds, so typical skill
and the share of failures are estimated apart.
"""

import functools
import math
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from hookprop import Array

ALPHA, POWER = 0.05, 0.8
SKILLS = -100, 100  # The least and the most.
ON_FAILURES = 0.1  # The part of ALPHA that the test of failures gets. Skill has the rest.
TOLERATED_FAILURES = 0.1  # On each task, a winner may fail in this much more of its runs.
Verdict = Literal["better", "worse", "undecided"]


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@attrs.frozen(eq=False)
class Sample:
    """One candidate's runs. `grains` is, for each task, the least step in skill."""

    skills: Array
    failed: Array
    grains: Array

    def of_seeds(self, which: Any) -> "Sample":
        return Sample(self.skills[:, which], self.failed[:, which], self.grains)

    @property
    def _kept(self) -> slice:
        """Of a task's sorted runs: all but the worst and the best fifth."""
        seeds = self.skills.shape[1]
        return slice(seeds // 5, seeds - seeds // 5)

    @property
    def freedom(self) -> int:
        return int(self._kept.stop - self._kept.start - 1)

    @property
    def typical(self) -> float:
        """The 20% trimmed mean on each task, averaged over the tasks."""
        return float(np.sort(self.skills)[:, self._kept].mean())

    @property
    def winsorized(self) -> Array:
        """Each seed's mean over the tasks, with a trimmed run moved to the nearest kept one."""
        kept = np.sort(self.skills)[:, self._kept]
        return np.asarray(np.clip(self.skills, kept[:, :1], kept[:, -1:]).mean(axis=0))

    def standard_error(self, other: "Sample | None" = None) -> float:
        """Of `typical`, or of its difference from the other's (Yuen, 1974)."""
        by_seed = self.winsorized - (other.winsorized if other else 0)
        # A few test rows give few distinct skills, and those that are kept may all be one.
        rounding = np.sum(self.grains**2) / 12 / len(self.grains) ** 2 * (2 if other else 1)
        squares = len(by_seed) * max(by_seed.var(), rounding)
        return math.sqrt(squares / (self.freedom * (self.freedom + 1)))

    def skill(self) -> Interval:
        from scipy import stats

        margin = float(stats.t.isf(ALPHA / 2, self.freedom)) * self.standard_error()
        ends = self.typical - margin, self.typical + margin
        return Interval(self.typical, *np.clip(ends, *SKILLS).tolist())

    def failure_rate(self) -> Interval:
        """With the exact interval of Clopper and Pearson."""
        from scipy import stats

        failed, sound = self.failed.sum(), (~self.failed).sum()
        low = stats.beta.ppf(ALPHA / 2, failed, sound + 1) if failed else 0
        high = stats.beta.isf(ALPHA / 2, failed + 1, sound) if sound else 1
        return Interval(float(self.failed.mean()), float(low), float(high))


@attrs.frozen
class Difference:
    """A candidate minus a baseline. All but `p_uncorrected` allow for the family's size.

    `difference`, its interval and `p` are of typical skill. `detectable` is the smallest true
    difference that would be found four times in five. Where the seeds show no spread at all, it
    and the interval are NaN. `mean_difference` counts every run, and `p_failures` tests whether
    one of the two fails more often.
    """

    verdict: Verdict
    difference: float
    low: float
    high: float
    p: float
    p_uncorrected: float
    detectable: float
    probability_of_improvement: float
    mean_difference: float
    p_failures: float

    @classmethod
    def between(cls, ours: Sample, theirs: Sample, family: int = 1) -> "Difference":
        """`family` counts the comparisons that share the 5%, by Bonferroni's rule."""
        from scipy import stats

        gap, error = ours.typical - theirs.typical, ours.standard_error(theirs)
        share = (1 - ON_FAILURES) / family
        if error <= 1e-6 * abs(gap):
            # A t-test would divide by zero and claim certainty. The sign test is exact here.
            raw = float(stats.binom.cdf(0, ours.freedom + 1, 0.5)) * 2 if gap else 1.0
            margin = detectable = math.nan
        else:
            raw = 2 * float(stats.t.sf(abs(gap) / error, ours.freedom))
            margin = error * float(stats.t.isf(ALPHA * share / 2, ours.freedom))
            detectable = error * _errors_to_detect(ours.freedom, ALPHA * share)
        p, p_failures = min(1.0, raw / share), _p_of_failures(ours, theirs, family)
        verdict: Verdict = "undecided"
        if _wins(ours, theirs, p, p_failures):
            verdict = "better"
        elif _wins(theirs, ours, p, p_failures):
            verdict = "worse"
        improves = probability_of_improvement(ours.skills, theirs.skills)
        mean = float(np.mean(ours.skills - theirs.skills))
        interval = gap, gap - margin, gap + margin
        return cls(verdict, *interval, p, raw, detectable, improves, mean, p_failures)


def _p_of_failures(ours: Sample, theirs: Sample, family: int) -> float:
    """McNemar's exact test, on the pairs of runs of which just one failed."""
    from scipy import stats

    alone = [np.sum(a.failed & ~b.failed) for a, b in ((ours, theirs), (theirs, ours))]
    return min(1.0, 2 * float(stats.binom.cdf(min(alone), sum(alone), 0.5)) * family / ON_FAILURES)


def _wins(ours: Sample, theirs: Sample, p: float, p_failures: float) -> bool:
    """A test must show a lead, and the failed runs, which typical skill omits, must not undo it."""
    more_failures = ours.failed.mean(axis=1) - theirs.failed.mean(axis=1)
    is_more_skilled = p < ALPHA and ours.typical > theirs.typical
    fails_less = p_failures < ALPHA and more_failures.mean() < 0
    is_dependable = more_failures.max() <= TOLERATED_FAILURES + 1e-9
    leads_with_all_runs = ours.skills.mean() > theirs.skills.mean()
    return bool((is_more_skilled or fails_less) and is_dependable and leads_with_all_runs)


def probability_of_improvement(ours: Array, theirs: Array) -> float:
    """That any one run beats any one of theirs on the same task, with a tie as half.

    This is Mann and Whitney's statistic, averaged over the tasks (Agarwal and others, 2021).
    """
    from scipy import stats

    seeds = ours.shape[1]
    ranks = stats.rankdata(np.concatenate([ours, theirs], axis=1), axis=1)[:, :seeds]
    return float((ranks.mean() - (seeds + 1) / 2) / theirs.shape[1])


@functools.cache
def _errors_to_detect(freedom: int, level: float) -> float:
    """How many standard errors a true difference must span for the test to have its power."""
    from scipy import optimize, stats

    critical = stats.t.isf(level / 2, freedom)

    def excess_power(shift: float) -> float:
        return float(stats.nct.sf(critical, freedom, shift) - POWER)

    return float(optimize.brentq(excess_power, 0, 2 * critical + 2, xtol=1e-6))


def reliability(samples: list[Sample]) -> float:
    """Spearman's correlation between the candidates' ranks from odd and from even seeds."""
    from scipy import stats

    halves = [[each.of_seeds(half).typical for each in samples] for half in np.s_[::2, 1::2]]
    return float(stats.spearmanr(*halves).statistic) if np.ptp(halves, axis=1).all() else math.nan
