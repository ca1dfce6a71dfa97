"""Paired statistics on scores of shape (tasks, seeds), where higher is better.

The seed is the unit of analysis. The tasks are fixed, so each seed gives one number: its mean
over them.
"""

import math
from typing import Literal

import attrs
import numpy as np

from hookprop import Array

ALPHA, POWER, RESAMPLES = 0.05, 0.8, 2000
Verdict = Literal["better", "worse", "undecided"]


@attrs.frozen
class Difference:
    """A paired t-test. `p`, the interval and `detectable` are corrected for the family's size.

    `detectable` is the smallest true difference that would be found four times in five. Where
    every seed gave the same difference, it and the interval are NaN.
    """

    mean: float
    low: float
    high: float
    p: float
    p_uncorrected: float
    detectable: float
    probability_of_improvement: float

    @classmethod
    def between(cls, candidate: Array, baseline: Array, family: int = 1) -> "Difference":
        """`family` counts the comparisons that share the 5%, by Bonferroni's rule."""
        from scipy import stats

        gaps = np.atleast_2d(candidate - baseline)
        by_seed, level = gaps.mean(axis=0), ALPHA / family
        mean, wins = float(by_seed.mean()), float(np.mean(np.sign(gaps) + 1) / 2)
        if np.ptp(by_seed) <= 1e-6 * abs(mean):
            # A t-test would divide by zero and claim certainty. The sign test is exact here.
            p = 0.5 ** (len(by_seed) - 1) if mean else 1.0
            low = high = detectable = math.nan
        else:
            test = stats.ttest_1samp(by_seed, 0)
            p, (low, high) = float(test.pvalue), map(float, test.confidence_interval(1 - level))
            detectable = float(stats.sem(by_seed)) * _errors_to_detect(len(by_seed) - 1, level)
        return cls(mean, low, high, min(1.0, p * family), p, detectable, wins)

    @property
    def verdict(self) -> Verdict:
        if self.p >= ALPHA:
            return "undecided"
        return "better" if self.mean > 0 else "worse"


def _errors_to_detect(freedom: int, level: float) -> float:
    """How many standard errors a true difference must span for the test to have its power."""
    from scipy import optimize, stats

    critical = stats.t.isf(level / 2, freedom)

    def excess_power(shift: float) -> float:
        return float(stats.nct.sf(critical, freedom, shift) - POWER)

    return float(optimize.brentq(excess_power, 0, 2 * critical + 2, xtol=1e-6))


def interquartile_mean(scores: Array) -> tuple[float, float, float]:
    """The mean of the middle half of all scores, and a 95% interval from resampling the seeds."""
    from scipy import stats

    scores = np.atleast_2d(scores)
    random, seeds = np.random.default_rng(0), scores.shape[1]
    means = [
        stats.trim_mean(scores.T[picks].reshape(len(picks), -1), 0.25, axis=1)
        for picks in (random.integers(seeds, size=(RESAMPLES // 10, seeds)) for _ in range(10))
    ]
    low, high = np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2])
    return float(stats.trim_mean(scores, 0.25, axis=None)), float(low), float(high)
