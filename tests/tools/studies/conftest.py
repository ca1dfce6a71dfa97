import pytest

# A line is fitted by gradient descent. Each training appends its number of networks to a file.
LINE = """
    import os
    from pathlib import Path

    import attrs
    import numpy as np

    import hookprop

    SLOPE = 2.0

    @attrs.frozen
    class Settings:
        lr: float = hookprop.setting(0.1, "The rate.", at_least=0)
        epochs: int = hookprop.setting(5, "The passes.", at_least=1)
        mode: str = hookprop.setting("plain", "What goes wrong.")

    def line(lab, settings):
        if settings.mode == "raises":
            raise RuntimeError("no good")
        if settings.mode == "dies" and Path("die-once").exists():
            Path("die-once").unlink()
            os._exit(9)
        lr = settings.lr / 2 if settings.mode == "calculates" else settings.lr
        x = np.linspace(-1, 1, 8)
        result = lab.train(x, SLOPE * x, hidden=[], optimizer="sgd", lr=lr, epochs=settings.epochs)
        with Path("trainings").open("a") as log:
            print(len(lab.seeds), file=log)
        loss = result.history["loss"][:, -1]
        loss = np.full_like(loss, np.nan) if settings.mode == "never" else loss
        return hookprop.Report({"loss": loss}, [f"The rate was {settings.lr:g}."])

    @hookprop.hookimpl
    def register_scenarios():
        return [hookprop.Scenario(line, settings=Settings, seeds=3)]
"""


@pytest.fixture
def line(write):
    return write("line.py", LINE)


@pytest.fixture
def trainings(tmp_path):
    """The size of each population that `line` has trained so far."""
    return lambda: [int(size) for size in (tmp_path / "trainings").read_text().split()]


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes longer than these tests' training."""
    for study in ("sweep.results.Sweep", "compare.comparison.Comparison"):
        monkeypatch.setattr(f"hookprop.tools.{study}.plots", {})
