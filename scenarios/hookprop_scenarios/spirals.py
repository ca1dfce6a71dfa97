"""Two spirals, which no straight line can part."""

from __future__ import annotations

import attrs

import hookprop
from hookprop import setting
from hookprop_scenarios.common.unseen import SplitData, TrainingSettings


@attrs.frozen
class Settings(TrainingSettings):
    dataset: str = setting("spirals", "The data, such as moons.", names=hookprop.Dataset)
    lr: float = setting(0.01, "The learning rate.", at_least=0)
    epochs: int = setting(80, "Passes over the training rows.", at_least=1)
    frames: int = setting(12, "Moments in the film; 0 for no film.", at_least=0, at_most=200)


def spirals(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """Watch a decision boundary bend until it winds between two spirals.

    One unit can only draw a straight line. Each hidden unit adds a fold, and the next layer
    joins the folds into curves. Try hidden=4 for too few of them, or dataset=moons.
    """
    data = SplitData.of(lab.registry.find(hookprop.Dataset, settings.dataset)(), lab, settings)
    can_be_drawn = data.training.x.shape[1] <= 2
    cameras = [hookprop.Camera(settings.frames)] if settings.frames and can_be_drawn else []
    result = data.train(lab, settings, plugins=cameras)

    report = data.report(result, "points")
    if data.is_one_hot:
        rule = "Cutting straight between the averages of the classes"
        report.findings.append(data.against_averages(report, rule))
    if not can_be_drawn:
        report.findings.append(f"A boundary among {result.sizes[0]} inputs cannot be drawn.")
        return report
    report.plots["boundary"] = hookprop.Plot("decision_boundary", result)
    for camera in cameras:
        report.plots["boundary-forming"] = hookprop.Film(
            "decision_boundary", camera.frames_of(result)
        )
    return report


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [hookprop.Scenario(spirals, settings=Settings, seeds=16, order=55, scales=True)]
