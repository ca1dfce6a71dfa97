import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hookprop.commands import working

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# Without the variable the run would be over before a signal could arrive.
DAWDLE = """
    import os, time
    import hookprop

    @hookprop.hookimpl
    def epoch_start(run):
        time.sleep(float(os.environ.get("DAWDLE", 0)))
"""
RUN = "run noisy-autoencoder --seeds 8 --set cycles=200 --set stop_at_match=false --plugin slow.py"


def test_ctrl_c_during_the_first_imports_gives_no_traceback(python):
    code = """
import sys
from hookprop.cli import main

def interrupt(event, arguments):
    if event == "import" and arguments[0] == "typer":
        raise KeyboardInterrupt

sys.addaudithook(interrupt)
main()
"""
    done = python("-c", code)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_signal_that_arrives_in_a_finalizer_is_not_lost():
    class Garbage:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit, match="143"), working(as_json=False):
        Garbage()
        for _ in range(500):
            time.sleep(0.01)


def test_real_signals_at_random_moments_change_nothing(cli, write, monkeypatch):
    monkeypatch.setattr("hookprop.Report.draw", lambda *arguments: None)
    write("slow.py", DAWDLE)
    whole = json.loads(cli(*RUN.split(), "--out", "whole", "--json").stdout)
    checkpoint, moments = Path("my run/checkpoints/training-1.safetensors"), random.Random(0)
    arguments = [*RUN.split(), "--out", "my run"]

    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        before = checkpoint.exists() and checkpoint.read_bytes()
        with subprocess.Popen(
            [sys.executable, "-m", "hookprop", *arguments],
            env=os.environ | {"DAWDLE": "0.02", "HOOKPROP_CHECKPOINT_SECONDS": "0"},
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while (checkpoint.exists() and checkpoint.read_bytes()) == before:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            time.sleep(moments.uniform(0, 0.2))
            process.send_signal(number)
            said = process.communicate(timeout=60)[1]
        if number == signal.SIGKILL:
            assert process.returncode == -number
        else:
            assert process.returncode == 128 + number and "Traceback" not in said
            arguments = shlex.split(said.partition("To continue: hookprop ")[2])

    assert "hookprop resume" in cli("report", "my run").stderr
    assert "started with: slow.py" in cli("resume", "my run").stderr
    resumed = json.loads(cli(*arguments, "--json").stdout)
    assert resumed == whole | {"folder": "my run"}
    assert Path("my run/history.csv").read_bytes() == Path("whole/history.csv").read_bytes()
    saved = [Path(each, "weights.safetensors").read_bytes() for each in ("my run", "whole")]
    assert saved[0] == saved[1]
    assert "finished already" in cli(*arguments).stdout
