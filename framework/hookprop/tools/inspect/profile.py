"""Everything that is measured about one activation."""

import math

import attrs
import numpy as np

from hookprop import Activation, Array
from hookprop.tools.inspect.curve import Curve
from hookprop.tools.inspect.depth import WideNetwork
from hookprop.tools.inspect.shape import Shape, find_shape

INPUT_SIZES = (0.5, 1.0, 2.0)
BIAS_VARIANCES = (0.0, 0.05)


@attrs.frozen(eq=False)
class Profile:
    """`mean` and `gain` are for standard normal inputs: gain = 1 / sqrt(E[f**2]).

    `edge_of_chaos` maps a bias variance to its weight variance, or to None. `signal` and
    `gradient` map the size of the input to a root mean square for each layer.
    """

    name: str
    curve: Curve = attrs.field(repr=False)
    shape: Shape
    mean: float
    gain: float
    edge_of_chaos: dict[float, float | None]
    weight_variance: float
    signal: dict[float, Array] = attrs.field(repr=False)
    gradient: dict[float, Array] = attrs.field(repr=False)
    nanoseconds: float


def measure(
    activation: Activation, layers: int, weight_variance: float | None, bias_variance: float
) -> Profile:
    curve = Curve(activation)
    with np.errstate(all="ignore"):  # Whatever overflows is reported as such.
        shape = find_shape(curve)
        network = WideNetwork(curve, [*shape.kinks, *shape.jumps])
        # Sampling would give a finite answer even where the integral has none.
        is_defined = shape.undefined_at is None
        mean, square, _ = network.moments(1) if is_defined else np.full(3, math.nan)
        variance = float(1 / square if weight_variance is None else weight_variance)
        paths = {
            size: network.propagate(
                size, layers, variance if is_defined else math.nan, bias_variance
            )
            for size in INPUT_SIZES
        }
        edges = {
            bias: network.edge_of_chaos(bias) if is_defined else None
            for bias in sorted({*BIAS_VARIANCES, bias_variance})
        }
        return Profile(
            activation.label,
            curve,
            shape,
            mean=float(mean.round(12) + 0.0),
            gain=float(square**-0.5),
            edge_of_chaos=edges,
            weight_variance=variance,
            signal={size: signal for size, (signal, _) in paths.items()},
            gradient={size: gradient for size, (_, gradient) in paths.items()},
            nanoseconds=curve.cost(),
        )
