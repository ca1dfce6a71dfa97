"""The engine's dealings with the machine: its cache, other processors, and Ctrl-C."""

import gc
import os
import platform
import shutil
import signal
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop.engine.codegen import machine
from hookprop.engine.runtime import cache
from hookprop.engine.runtime.program import program_for
from hookprop.engine.runtime.threads import thread_count
from support import assert_same, problem

SCRIPT = """if True:
    import numpy as np, hookprop
    x = np.random.default_rng(0).standard_normal((40, 5))
    y = np.eye(3)[x[:, :3].argmax(1)]
    options = dict(activation="gelu", epochs=3, batch_size=16, dtype="float64")
    narrow = [hookprop.train(x, y, hidden=6, seeds=n, **options).weights[0][0] for n in (1, 16)]
    assert np.array_equal(*narrow)
    wide = hookprop.train(x, y, hidden=37, **options).weights[0][0]
    print(np.concatenate([narrow[0].ravel(), wide.ravel()]).tolist())
"""


def test_the_cache_survives_races_and_damage(python, tmp_path):
    def run():
        done = python("-c", SCRIPT, HOOKPROP_CACHE_DIR=tmp_path / "cache")
        assert done.returncode == 0, done.stderr
        return done

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: run(), range(2))
    assert first.stdout == second.stdout

    def when_written():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}

    written, warm = when_written(), run()
    assert warm.stdout == first.stdout and when_written() == written

    entries = sorted((tmp_path / "cache").iterdir(), key=lambda path: path.stat().st_mtime)
    entries[-1].write_bytes(entries[-1].read_bytes()[:-9])
    shutil.copy(entries[-3], entries[-2])
    assert run().stdout == warm.stdout


def test_a_full_cache_loses_its_oldest_entries_and_nothing_else(monkeypatch, tmp_path):
    monkeypatch.setenv("HOOKPROP_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 1_500_000)
    monkeypatch.setattr(cache, "WRITES_BETWEEN_CHECKS", 1)
    notes, oldest, newer = (tmp_path / name for name in ("keep", "k" + "a" * 40, "k" + "b" * 40))
    for age, path in enumerate([notes, oldest, newer]):
        path.write_bytes(bytes(1_000_000))
        os.utime(path, (age, age))
    hookprop.Networks.from_weights([[[1]]], [[0]], [lambda x: x * 5.4321]).predict([2])
    assert [path.exists() for path in (notes, oldest, newer)] == [True, False, True]


def test_a_failing_write_leaves_nothing_that_the_cache_would_never_delete(tmp_path):
    (entry := tmp_path / ("k" + "0" * 40)).mkdir()
    cache._write(entry, b"code")
    assert list(tmp_path.iterdir()) == [entry]


def test_it_runs_where_the_cache_cannot_be_written(monkeypatch, write):
    monkeypatch.setenv("HOOKPROP_CACHE_DIR", write("a-file", "") + "/cache")
    networks = hookprop.Networks.from_weights([[[1]]], [[0]], [lambda x: x * 1.2345])
    assert networks.predict([2]).item() == 2.469


on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")


@on_x86
@pytest.mark.parametrize("name, features", [("haswell", "+avx,+avx2,+fma"), ("generic", "")])
def test_older_processors_give_the_same_weights(python, name, features):
    if set(features.split(",")) - {"", *machine.processor()[1].split(",")}:
        pytest.skip("this processor could not run that code")
    if name == "haswell" and machine.vector_registers()[1] == 32:
        pytest.skip("that is this processor's own code")
    older = {"HOOKPROP_CPU_NAME": name, "HOOKPROP_CPU_FEATURES": features}
    runs = [python("-c", SCRIPT), python("-c", SCRIPT, **older)]
    weights = [np.fromstring(done.stdout.split("]")[0][1:], sep=",") for done in runs]
    assert len(weights[1]) == 5 * 43, runs[1].stderr
    np.testing.assert_allclose(*weights, atol=1e-12)


@on_x86
def test_elementary_functions_keep_their_accuracy_without_fused_multiply_adds(python):
    tests = Path(__file__).with_name("test_elementary.py")
    done = python(
        "-m", "pytest", "-qx", "-p", "no:cacheprovider", tests, HOOKPROP_CPU_NAME="generic"
    )
    assert done.returncode == 0, done.stdout[-3000:]


def test_a_cache_that_another_system_shares_is_not_read(monkeypatch):
    ours = cache._engine_version()
    monkeypatch.setattr(machine, "triple", lambda: "another-system")
    assert cache._engine_version.__wrapped__() != ours


def test_decayed_moments_are_flushed_rather_than_subnormal():
    def dies(run):
        run.biases[0] = -1e3

    training = hookprop.start(*problem(3, 2, rows=8), epochs=2000)
    training.epoch()
    dies(training.run)
    training.epoch(1500)
    means = training.run.snapshot()["optimizer/0.weights.mean"]
    if platform.machine() in ("x86_64", "AMD64"):
        assert not means.any()
    assert np.float32(1e-30) * np.float32(1e-10) > 0  # The caller's own arithmetic is as it was.


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_compiled_stretch():
    script = """if True:
        import numpy as np, hookprop
        @hookprop.hookimpl
        def run_end(error):
            print(type(error).__name__)
        @hookprop.hookimpl(every=2)
        def epoch_start(run):
            print("second epoch")
        x = np.zeros((2_000_000, 1), "float32")
        hookprop.train(x[:32], x[:32], hidden=[300, 300], epochs=1)
        training = hookprop.start(x, x, hidden=[300, 300], seeds=64, plugins=[run_end, epoch_start])
        import threading
        threading.Timer(0.3, lambda: print("ready", flush=True)).start()
        training.finish()
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout.readline() == "ready\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "KeyboardInterrupt\n"  # An epoch takes minutes.


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_follow_affinity_and_the_setting(monkeypatch):
    monkeypatch.delenv("HOOKPROP_THREADS", raising=False)
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(cores)})
        assert thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, cores)
    monkeypatch.setenv("HOOKPROP_THREADS", "5")
    assert (thread_count(None), thread_count(2)) == (5, 2)


def test_a_new_constant_needs_no_new_kernel(monkeypatch):
    x, y = problem(20, 3)

    def signals(floor, rate, optimizer):
        activation = f"max(x, {floor}) * tanh({rate} * x)"
        return hookprop.train(x, y, activation=activation, optimizer=optimizer, epochs=1).signals(x)

    monkeypatch.setattr(cache, "MOST_LOADED", 10**9)
    program_for.cache_clear()
    signals(-0.3, 1.7, "adam")
    monkeypatch.setattr(cache, "_load", None)
    (before, _), (after, _) = signals(-0.6, 0.4, "adam(eps=1e-6)")
    np.testing.assert_allclose(after, np.maximum(before, -0.6) * np.tanh(0.4 * before), atol=1e-6)


def test_machine_code_stays_while_it_is_used_and_is_then_released(monkeypatch):
    x, y = problem(20, 3)
    monkeypatch.setattr(cache, "MOST_LOADED", 2)
    monkeypatch.setattr(cache, "_loaded", {})
    program_for.cache_clear()
    training = hookprop.start(x, y, epochs=2)
    training.step()
    (chain, _), *_ = training._engine._chains.values()
    loader = weakref.ref(chain._calls[4].kernel.owner)
    del chain, _
    program_for.cache_clear()
    gc.collect()
    assert_same(training.finish(), hookprop.train(x, y, epochs=2))
    del training
    gc.collect()
    assert loader() is None


def test_two_seeds_that_take_turns_stop_apart():
    x, y = problem(20, 3)
    options = {"batch_size": 1, "epochs": 4, "optimizer": "sgd", "validation": (x, y), "threads": 1}
    options |= {"output": "identity", "loss": "mse", "activation": "relu", "hidden": [20]}
    rates = [1e9, 0.01, 0.01, 1e9, 1e9, 1e9, 0.01]
    training = hookprop.start(x, y, seeds=7, lr=rates, **options)
    assert training._engine.teams.frames_each == 2
    together = training.finish()
    assert together.diverged.tolist() == [rate > 1 for rate in rates]
    for seed, rate in enumerate(rates):
        assert_same(together, hookprop.train(x, y, seeds=[seed], lr=rate, **options), [seed])
