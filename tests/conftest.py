import gc
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

# Compiled kernels go beside pytest's own cache, not into the user's.
os.environ.setdefault(
    "HOOKPROP_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "kernels")
)
# The references' idle threads would spin on the core that the other worker needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# With PyTorch and all tests loaded, a full collection is slow, and they took a fifth of the time.
gc.set_threshold(50_000)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--record-pytorch", action="store_true", help="See tests/pytorch.py.")


@pytest.fixture
def pytorch(request):
    from pytorch import Reference

    return Reference(request.node, request.config.getoption("--record-pytorch"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Writes a text file into the test's folder."""

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return name

    return write


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, which is much quicker than a new one."""
    from hookprop.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hookprop", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        gc.unfreeze()
        return subprocess.CompletedProcess(arguments, exit_.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def python():
    """Runs a new Python process, with extra environment variables as keywords."""

    def run(*arguments, **environment):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=200,
        )

    return run
