"""The four pattern scenarios against an independent float64 simulation of 300 to 400 seeds."""

import functools

import numpy as np
import pytest
from scipy import stats

import hookprop
from support import assert_same

SEEDS = 300
CYCLES = {  # At 5%, 25%, 50%, 75% and 95% of the seeds.
    "ocr": (139, 196, 279, 504, 1516),
    "autoencoder": (19, 22, 26, 31, 50),
    "noisy-autoencoder": (11, 13, 14, 15, 17),
    "random-autoencoder": (62, 88, 121, 194, 1159),
}


@functools.cache
def report(name):
    return hookprop.run(name, seeds=SEEDS)


@pytest.mark.parametrize("name", CYCLES)
def test_cycles_to_a_full_match(name):
    cycles = report(name).results["full_match_cycle"]
    for share, expected in zip((0.05, 0.25, 0.5, 0.75, 0.95), CYCLES[name], strict=True):
        # Both sides are samples: allow three standard errors of their difference.
        margin = 3 * np.sqrt(2) * stats.binom(SEEDS, share).std() / SEEDS
        assert np.mean(cycles < expected) - margin < share < np.mean(cycles <= expected) + margin


@pytest.mark.parametrize(
    "name, share, margin",
    [
        ("autoencoder", 0, 0.002),
        ("noisy-autoencoder", 0.23, 0.03),
        ("random-autoencoder", 0.965, 0.01),
    ],
)
def test_unseen_patterns(name, share, margin):
    assert np.median(report(name).results["unseen_recognised"]) == pytest.approx(share, abs=margin)


@pytest.mark.parametrize("name", ["ocr", "random-autoencoder"])
def test_unfinished_seeds_are_reported(name):
    unfinished = np.isnan(report(name).results["full_match_cycle"]).sum()
    assert 0 < unfinished < 0.05 * SEEDS
    assert f"{unfinished} of {SEEDS} seeds" in report(name).findings[0]


def test_scaling_the_output_layer_collapses_the_error():
    results = report("ocr").results
    assert np.median(results["error_after"]) < np.median(results["error_before"]) / 100


def test_noise_gets_recognised_too():
    total = report("noisy-autoencoder").results["recognised_before_match"]
    assert np.mean(total > 36) == pytest.approx(0.91, abs=0.06)


def test_the_figure_shows_noise_recognised_ever_more():
    with report("noisy-autoencoder").plots["learning-curves"].drawn() as figure:
        (noise,) = (line for line in figure.axes[0].lines if line.get_label() == "random patterns")
    assert noise.get_ydata()[[19, 39, 59]] == pytest.approx([16, 28, 31], abs=1)


def test_a_median_cycle_keeps_its_half():
    cycles = report("noisy-autoencoder").results["full_match_cycle"]
    seeds = [int(np.argmax(cycles == cycle)) for cycle in (14, 15)]
    assert "recognised: 14.5 (median" in hookprop.run("noisy-autoencoder", seeds=seeds).findings[0]


def test_the_random_autoencoder_copies():
    results = report("random-autoencoder").results
    assert np.mean(results["full_match_cycle"] <= 362) == pytest.approx(0.87, abs=0.07)
    assert np.median(results["own_pixel_sensitivity"]) > 0.8
    assert np.median(results["other_pixel_sensitivity"]) < 0.02
    held = hookprop.run("random-autoencoder", seeds=1, cycles=362, stop_at_match=False)
    assert round(100 * held.results["share_seen"][0], 2) == 0.11


@pytest.mark.parametrize("hidden, low, high", [(12, 0, 0.01), (20, 0.1, 0.3), (32, 0.98, 1)])
def test_copying_needs_room(hidden, low, high):
    held = {"seeds": 6, "cycles": 300, "stop_at_match": False, "hidden": hidden}
    noisy = hookprop.run("noisy-autoencoder", **held).results["unseen_recognised"]
    assert low <= np.median(noisy) <= high
    assert np.median(hookprop.run("autoencoder", **held).results["unseen_recognised"]) < 0.01


def test_a_seed_is_its_own_and_the_noise_is_an_ordinary_plugin():
    """The noisy autoencoder's curves go on, but its weights are those of the full match."""
    attached = hookprop.run("autoencoder", seeds=[17], plugins=["interleave"])
    assert_same(attached.result, report("noisy-autoencoder").result, [0], [17])
