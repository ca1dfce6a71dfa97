"""Several outputs, and no hidden layer to tie them together."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import checks, outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

READINGS = ("temperature", "humidity", "pressure")
USUAL = hookprop.Scaler(mean=(10, 65, 1013), spread=(9, 12, 10))  # In °C, % and hPa.
# The made-up climate: how each reading favours each kind of weather.
CLIMATE = {"sun": (1.5, -2.5, 2.0), "rain": (1.5, 2.5, -1.0), "snow": (-3.5, 1.0, -0.5)}
ROUNDING = 1e-9
FAR = 4  # Usual swings. Hardly a synthetic day is further from the usual.


@attrs.frozen
class Settings:
    today: tuple[float, ...] = setting((16, 74, 1011), "Temperature, humidity and pressure.")
    output: str = setting(
        "sigmoid", "The outputs' activation when trained together.", choices=("sigmoid", "softmax")
    )
    days: int = setting(400, "Synthetic days to learn from.", at_least=10, at_most=100_000)
    lr: float = setting(1.0, "The learning rate.", at_least=0)
    epochs: int = setting(60, "Times to go through those days.", at_least=1, at_most=100_000)

    def __attrs_post_init__(self) -> None:
        checks.require_one_each(self, "today", meanings=("°C", "%", "hPa"))


def leanings(readings: Any) -> Any:
    return readings @ np.transpose(list(CLIMATE.values()))


def synthetic_days(count: int, seed: int) -> tuple[Any, Any]:
    """Readings, in swings from the usual, and the weather, which is partly chance."""
    random = np.random.default_rng(seed)
    readings = random.standard_normal((count, len(READINGS)))
    luck = random.gumbel(size=(count, len(CLIMATE)))
    return readings, np.eye(len(CLIMATE))[(leanings(readings) + luck).argmax(axis=1)]


def parameters(result: hookprop.Result) -> Any:
    """(seeds, readings and then the bias, outputs)"""
    return np.concatenate([result.weights[0], result.biases[0][:, None]], axis=1)


def draw_weather(figure: Figure, forecast: Any, together: Any, alone: Any) -> None:
    figure.set_size_inches(10, 4)
    today, weights = figure.subplots(1, 2, width_ratios=(1, 2.2))
    today.bar_label(today.bar(list(CLIMATE), forecast, color=["C3", "C0", "C5"]), fmt="{:.0%}")
    today.set(ylim=(0, 1.08), xlabel="kind of weather", ylabel="output", title="Today's forecast")
    places = np.arange(len(together))[:, None] + np.linspace(-0.27, 0.27, len(CLIMATE))
    for column, (kind, colour) in enumerate(zip(CLIMATE, ("C3", "C0", "C5"), strict=True)):
        label = f"{kind}, trained together"
        weights.bar(places[:, column], together[:, column], 0.25, color=colour, label=label)
    weights.plot(places.ravel(), alone.ravel(), "ko", ms=5, label="each trained alone")
    weights.axhline(0, color="black", lw=0.8)
    weights.set_xticks(range(len(together)), [*READINGS, "bias"])
    weights.set(
        xlabel="input, in usual swings from its average",
        ylabel="weight",
        title="The first seed's weights",
    )
    figure.legend(loc="outside lower center", ncols=4)


def describe_forecast(settings: Settings, outputs: Any) -> str:
    readings = "At {:g} °C, {:g}% humidity and {:g} hPa of pressure".format(*settings.today)
    if not np.isfinite(outputs).all():
        return f"{readings}, the first seed has no forecast."
    percents = np.round(100 * outputs)
    chances = outcomes.listed(f"{k} {p:.0f}%" for k, p in zip(CLIMATE, percents, strict=True))
    text = f"{readings}, the first seed forecasts {chances}. "
    if settings.output == "softmax":
        text += "Before rounding, softmax makes these add up to 100%."
    else:
        text += f"These add up to {percents.sum():.0f}%. True chances must add up to 100%, but no "
        text += "output knows of the others, so each is only an estimate."
    if abs(USUAL.scale(settings.today)).max() > FAR:
        text += " Those readings are far from the days that it learned from, so do not trust this."
    return text


def compare_weights(largest: float) -> str:
    if not np.isfinite(largest):
        return "The weights cannot be compared, since some are undefined."
    if largest < ROUNDING:
        return "Three separate neurons learned the same weights as the three outputs together."
    return (
        "Three separate sigmoid neurons learned other weights than the three outputs together: "
        f"they differ by up to {outcomes.decimal(largest)}."
    )


def weather(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """One output for each kind of weather estimates its chance, and each learns on its own.

    Sun, rain and snow each get a neuron, which weighs three readings and squeezes the sum to
    between 0 and 1 with an S-shaped curve, the sigmoid. It is taught 1 on days with its weather and
    0 on the others, so it comes to estimate a chance. The days are synthetic, from a made-up
    climate. With no hidden layer, the outputs share their inputs but not one weight, so training
    them together is the same as training three separate neurons. Softmax is another last step,
    which makes the outputs add up to 1, and so ties them together.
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

    best = np.mean(leanings(new_x).argmax(axis=1) == new_y.argmax(axis=1))
    right = hookprop.Spread.of(accuracy).describe("{:.1%}", "undefined")
    return hookprop.Report(
        results={"accuracy": accuracy, "weight_difference": difference}
        | dict(zip(CLIMATE, forecast.T, strict=True)),
        findings=[
            describe_forecast(settings, forecast[0]),
            f"On {len(new_x):,} unseen synthetic days, the share on which the highest output named "
            f"the weather that came is {right}. Always naming the commonest kind scores "
            f"{new_y.mean(axis=0).max():.1%}. Since the weather is partly chance, even the rule "
            f"that made these days scores only {best:.1%}.",
            compare_weights(difference.max()),
            *outcomes.divergence(result, *singles),
        ],
        plots={"weather": hookprop.Plot(draw_weather, forecast[0], together[0], alone[0])},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            weather,
            settings=Settings,
            seeds=16,
            order=60,
            scales=True,
            live_input="today",
            trainings=1 + len(CLIMATE),
            question="If a network has several outputs, does each one learn on its own?",
            to_try={
                "Tie the outputs together with softmax. Do they still learn what they would "
                "alone?": {"output": "softmax"},
                "Ask about a cold, damp day. Can you predict the forecast from the weights?": {
                    "today": (-3, 75, 1008)
                },
            },
        )
    ]
