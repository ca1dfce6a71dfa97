"""Several outputs, and no hidden layer to tie them together."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import neurons, outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

READINGS = ("temperature", "humidity", "pressure")
USUAL = hookprop.Scaler(mean=(10, 65, 1013), spread=(9, 12, 10))  # In °C, % and hPa.
# The made-up climate: how each reading favours each kind of weather.
CLIMATE = {"sun": (1.5, -2.5, 2.0), "rain": (1.5, 2.5, -1.0), "snow": (-3.5, 1.0, -0.5)}
ROUNDING = 1e-9


@attrs.frozen
class Settings:
    today: tuple[float, ...] = setting((16, 74, 1011), "Temperature, humidity and pressure.")
    output: str = setting(
        "sigmoid", "The outputs' activation when trained together.", choices=("sigmoid", "softmax")
    )
    days: int = setting(400, "Synthetic days to learn from.", at_least=10, at_most=100_000)
    lr: float = setting(1.0, "The learning rate.", at_least=0)
    epochs: int = setting(60, "Passes over those days.", at_least=1, at_most=100_000)

    def __attrs_post_init__(self) -> None:
        neurons.require_three(self, "today", "°C, %, hPa")


def synthetic_days(count: int, seed: int) -> tuple[Any, Any]:
    """Readings, in swings from the usual, and the weather, which is partly chance."""
    random = np.random.default_rng(seed)
    readings = random.standard_normal((count, len(READINGS)))
    leanings = readings @ np.transpose(list(CLIMATE.values()))
    return readings, np.eye(len(CLIMATE))[(leanings + random.gumbel(size=leanings.shape)).argmax(1)]


def parameters(result: hookprop.Result) -> Any:
    """(seeds, readings and then the bias, outputs)"""
    return np.concatenate([result.weights[0], result.biases[0][:, None]], axis=1)


def draw_weather(figure: Figure, forecast: Any, together: Any, alone: Any) -> None:
    figure.set_size_inches(10, 4)
    today, weights = figure.subplots(1, 2, width_ratios=(1, 2.2))
    today.bar_label(today.bar(list(CLIMATE), forecast, color=["C3", "C0", "C5"]), fmt="{:.0%}")
    today.set(ylim=(0, 1.08), ylabel="probability", title="Today's forecast")
    places = np.arange(len(together))[:, None] + np.linspace(-0.27, 0.27, len(CLIMATE))
    for column, (kind, colour) in enumerate(zip(CLIMATE, ("C3", "C0", "C5"), strict=True)):
        label = f"{kind}, trained together"
        weights.bar(places[:, column], together[:, column], 0.25, color=colour, label=label)
    weights.plot(places.ravel(), alone.ravel(), "ko", ms=5, label="each trained alone")
    weights.axhline(0, color="black", lw=0.8)
    weights.set_xticks(range(len(together)), [*READINGS, "bias"])
    weights.set(ylabel="weight", title="The first seed's weights")
    figure.legend(loc="outside lower center", ncols=4)


def weather(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """One output for each kind of weather gives its probability, and each learns on its own.

    With no hidden layer, the outputs share their inputs but not one weight. So training them
    together is the same as training three separate neurons. Softmax outputs, which must add up
    to 1, would end that independence.
    """
    (x, y), (new_x, new_y) = synthetic_days(settings.days, seed=0), synthetic_days(2000, seed=1)

    def learn(kinds: slice, output: str) -> hookprop.Result:
        return lab.train(
            x,
            y[:, kinds],
            hidden=[],
            output=output,
            loss="squared_error",  # A sum over the outputs, whatever their number.
            initializer="constant(value=0)",
            optimizer="sgd",
            lr=settings.lr,
            batch_size=20,
            epochs=settings.epochs,
            dtype="float64",
            title=outcomes.listed(list(CLIMATE)[kinds]),
            x_scaled_by=USUAL,
            features=READINGS,
            classes=list(CLIMATE)[kinds],
        )

    result = learn(slice(None), settings.output)
    singles = [learn(slice(kind, kind + 1), "sigmoid") for kind in range(len(CLIMATE))]
    together, alone = parameters(result), np.concatenate(list(map(parameters, singles)), axis=2)
    difference = abs(together - alone).max(axis=(1, 2))
    accuracy = result.evaluate(new_x, new_y)["accuracy"]
    forecast = result.predict(USUAL.scale([settings.today]))[:, 0]

    chances = (f"{kind} {p:.0%}" for kind, p in zip(CLIMATE, forecast[0], strict=True))
    largest, total = difference.max(), forecast[0].sum()
    likeness = "the same weights as" if largest < ROUNDING else "other weights than"
    return hookprop.Report(
        results={"accuracy": accuracy, "weight_difference": difference}
        | dict(zip(CLIMATE, forecast.T, strict=True)),
        findings=[
            "At {:g} °C, {:g}% humidity and {:g} hPa, ".format(*settings.today)
            + f"the first seed forecasts {outcomes.listed(chances)}. "
            + (
                f"These add up to {total:.0%}."
                if settings.output == "softmax"
                else f"These add up to about {total:.0%}, as no output knows of the others."
            ),
            f"On {len(new_x):,} unseen synthetic days, the likeliest kind was the right one on "
            f"{hookprop.Spread.of(accuracy).describe('{:.1%}')}. Always naming the commonest "
            f"kind scores {new_y.mean(axis=0).max():.1%}.",
            f"Training each output alone gave {likeness} training them together: the largest "
            f"difference is {largest:.2g}.",
            *outcomes.divergence(result, *singles),
        ],
        plots={"weather": hookprop.Plot(draw_weather, forecast[0], together[0], alone[0])},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [hookprop.Scenario(weather, settings=Settings, seeds=16, order=60, scales=True)]
