"""Learning curves show nothing that was not measured."""

import numpy as np

import hookprop
from support import plugin, problem


def drawn(metric, *plugins, **options):
    """The history, the median line, the single seeds' lines, and the note below them."""
    result = hookprop.train(*problem(3, 2), plugins=plugins, **{"seeds": 4, "epochs": 6, **options})
    with hookprop.Plot("learning_curves", result, panels={metric: [metric]}).drawn() as figure:
        median, *singles = figure.axes[0].lines
        return result.history[metric], median, singles, figure.get_supxlabel()


def test_the_median_ends_with_the_first_seed_and_each_seed_with_its_last_epoch():
    stop = plugin(epoch_end=lambda run: run.stop(run.epoch >= np.array([3, 4, 6, 6])))
    losses, median, singles, note = drawn("loss", stop)
    np.testing.assert_allclose(median.get_ydata(), np.median(losses, axis=0))
    assert np.isnan(median.get_ydata()[3:]).all()
    np.testing.assert_array_equal([line.get_ydata() for line in singles], losses[:, 2:])
    assert "single seeds" in note


def test_a_diverged_seed_ranks_last():
    def epoch_start(run):
        if run.epoch == 3:
            run.weights[0][0] = np.nan

    for metric, worst in (("loss", np.inf), ("accuracy", -np.inf)):
        values, median, singles, note = drawn(metric, plugin(epoch_start=epoch_start))
        values[0, 3:] = worst
        np.testing.assert_allclose(median.get_ydata()[3:], np.median(values, axis=0)[3:])
        assert not singles and "1 of 4" in note


def test_a_metric_that_is_recorded_now_and_then_is_drawn_there():
    values, median, singles, _ = drawn("layer0_mean", "record_layers(every=3)")
    assert median.get_xdata().tolist() == [3, 6] and not singles
    np.testing.assert_allclose(median.get_ydata(), np.median(values[:, [2, 5]], axis=0))


def test_in_a_long_run_each_seed_is_still_drawn_to_its_end():
    ends = np.array([301, 602, 903, 2000])
    stop = plugin(epoch_end=lambda run: run.stop(run.epoch >= ends))
    _, _, singles, _ = drawn("loss", stop, epochs=2000)
    last = [line.get_xdata()[np.isfinite(line.get_ydata())][-1] for line in singles]
    assert last == ends.tolist()
