import numpy as np
import pytest
from scipy import stats

from hookprop.tools.compare.search import RATES, search_rates
from hookprop.tools.compare.statistics import Difference, interquartile_mean

# Student's sleep data (Cushny and Peebles): t = 4.0621, p = 0.002833, interval 0.700 to 2.460.
FIRST = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
SECOND = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


def test_students_sleep_data():
    found = Difference.between(SECOND, FIRST)
    assert (found.mean, found.low, found.high) == pytest.approx((1.58, 0.7001, 2.4599), abs=1e-4)
    assert found.p == pytest.approx(0.002833, abs=1e-6)
    assert found.probability_of_improvement == 0.95  # nine wins and a tie
    assert (found.verdict, Difference.between(FIRST, SECOND).verdict) == ("better", "worse")


@pytest.mark.parametrize("family", [1, 3, 17, 18, 500])
def test_the_corrected_interval_agrees_with_the_verdict(family):
    found = Difference.between(SECOND, FIRST, family)
    assert found.p == pytest.approx(min(1, 0.002833 * family), rel=1e-3)
    assert (found.low > 0) == (found.verdict == "better") == (family <= 17)


@pytest.mark.parametrize(("seeds", "family"), [(3, 300), (5, 1), (20, 3)])
def test_the_detectable_difference_is_found_four_times_in_five(seeds, family):
    random = np.random.default_rng(0)
    gaps = random.normal(size=seeds)
    shift = Difference.between(gaps, np.zeros(seeds), family).detectable
    studies = random.normal(shift, gaps.std(ddof=1), (20_000, seeds))
    found = stats.ttest_1samp(studies, 0, axis=1).pvalue * family < 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.015)


def test_repeating_a_task_adds_no_evidence():
    thrice = Difference.between(np.tile(SECOND, (3, 1)), np.tile(FIRST, (3, 1)))
    assert thrice.p == pytest.approx(Difference.between(SECOND, FIRST).p)


def test_differences_that_never_vary_claim_no_certainty():
    assert Difference.between(FIRST, FIRST).p == 1
    assert Difference.between(FIRST[:3] + 1, FIRST[:3]).p == 0.25
    assert Difference.between(FIRST + 1, FIRST).verdict == "better"


def test_the_interquartile_mean_ignores_the_outer_quarters():
    middle, low, high = interquartile_mean(np.array([[-900, 1, 2, 3], [4, 5, 6, 7]]))
    assert middle == 3.5
    assert low < middle < high


def test_each_seed_widens_its_search_until_its_best_rate_is_inside():
    best = np.array([0.01, 1, 1e-5, 1e9])

    def validate(positions, rates):
        errors = abs(np.log10(rates / best[positions]))
        return errors, errors

    rates, errors = search_rates(4, validate)
    np.testing.assert_allclose(rates, [0.01, 1, 1e-5, RATES[-1]])
    assert (~np.isnan(errors)).sum(axis=1).tolist() == [5, 8, 10, 11]


def test_a_diverged_search_run_never_wins_and_the_loss_breaks_ties():
    def validate(positions, rates):
        return np.where(rates > 5e-4, np.nan, 0.5), abs(np.log10(rates / 1e-4))

    np.testing.assert_allclose(search_rates(1, validate)[0], [1e-4])
