"""No interrupt, thread, fork or misuse crashes or hangs the process."""

import itertools
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop import HookpropError
from support import assert_same, plugin, problem

X, Y = problem(8, 3, rows=64)
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


@needs_posix
def test_thousands_of_interrupts_at_random_moments(python):
    done = python(Path(__file__).with_name("interrupt.py"), 2000)
    assert (done.returncode, done.stdout) == (0, "2000\n"), done.stderr[-3000:]


@pytest.mark.parametrize("event", ["epoch_start", "pre_forward", "post_update", "epoch_end"])
@pytest.mark.parametrize("method", ["finish", "step", "epoch"])
def test_a_hook_cannot_drive_its_own_training(event, method):
    training = hookprop.start(
        X, Y, plugins=[plugin(**{event: lambda: getattr(training, method)()})]
    )
    with pytest.raises(HookpropError, match=r"run\.stop"):
        training.finish()
    assert training.finished and training.run.epochs_run[0] <= 1


def test_a_hook_that_closes_its_training_ends_it():
    ended = []
    hooks = plugin(epoch_end=lambda: training.close(), run_end=lambda error: ended.append(error))
    training = hookprop.start(X, Y, plugins=[hooks])
    assert training.finish().epochs_run.tolist() == [1] and ended == [None]


def test_a_second_thread_is_refused_and_harms_nothing():
    is_inside, may_go_on = threading.Event(), threading.Event()

    def post_forward():
        is_inside.set()
        may_go_on.wait(60)

    training = hookprop.start(X, Y, plugins=[plugin(post_forward=post_forward)])
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(training.finish)
        is_inside.wait(60)
        with pytest.raises(HookpropError, match="another thread"):
            training.finish()
        may_go_on.set()
    assert_same(first.result(), hookprop.train(X, Y))


@pytest.mark.parametrize("end", [lambda t: t.close(), lambda t: t.run.stop()])
def test_another_thread_can_end_a_network_that_a_team_shares(end):
    for delay in np.linspace(0.002, 0.02, 10):
        training = hookprop.start(X, Y, hidden=[300, 300], batch_size=64, epochs=10**5, threads=2)
        training.step()
        assert training._engine.teams.members == 2
        threading.Timer(delay, end, [training]).start()
        assert training.finish().epochs_run[0] < 10**5


@needs_posix
def test_a_child_goes_on_after_a_fork_at_any_moment(python):
    script = """if True:
        import os, signal, threading, time, numpy as np, hookprop
        x = np.random.default_rng(0).standard_normal((64, 8))
        options = dict(hidden=[40], seeds=32, threads=2)
        expected = hookprop.train(x, x, **options).weights[0]
        paused = hookprop.start(x, x, **options)
        paused.epoch(10)

        def compile_something():
            hookprop.train(x, x, activation=f"tanh({time.time() % 1}*x)", **options)

        def keep_compiling():
            while True:
                compile_something()

        compile_something()
        threading.Thread(target=keep_compiling, daemon=True).start()
        for turn in range(12):
            time.sleep(0.004 * turn)
            if not os.fork():
                signal.alarm(60)
                compile_something()
                os._exit(not np.array_equal(paused.finish().weights[0], expected))
            assert os.wait()[1] == 0
        print("sound")
    """
    done = python("-c", script)
    assert (done.returncode, done.stdout) == (0, "sound\n"), done.stderr


def test_an_interrupt_at_any_line_of_a_cache_key_leaves_later_keys_whole():
    engine = hookprop.start(X, Y, activation="prelu")._engine
    facts = engine.layout, engine.task, engine.setup.training.rule
    key, tracer = repr(facts), sys.gettrace()

    def interrupt(frame, event, argument):
        if event == "line" and next(lines) == last_line:
            raise KeyboardInterrupt
        return interrupt

    for last_line in itertools.count():  # noqa: B007
        lines = itertools.count()
        sys.settrace(interrupt)
        try:
            repr(facts)
            break
        except KeyboardInterrupt:
            assert repr(facts) == key
        finally:
            sys.settrace(tracer)
    assert last_line > 10
