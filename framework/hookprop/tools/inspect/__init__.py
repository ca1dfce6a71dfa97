"""`hookprop inspect`: what can be known about an activation before any training."""

from __future__ import annotations

from typing import Annotated

import hookprop


def inspect(
    activations: Annotated[
        list[str],
        hookprop.commands.Argument(help='Names, or formulas such as "x*tanh(softplus(x))".'),
    ],
    layers: Annotated[
        int, hookprop.commands.Option(metavar="N", help="How deep to follow the signal.")
    ] = 50,
    weight_variance: Annotated[
        float | None,
        hookprop.commands.Option(metavar="V", help="Times 1/inputs. [default: the gain squared]"),
    ] = None,
    bias_variance: Annotated[
        float, hookprop.commands.Option(metavar="V", help="Of each layer's biases.")
    ] = 0.0,
    plugins: hookprop.commands.Plugins = None,
    out: hookprop.commands.Out = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Plot and measure activations, without training.

    Put -- before a formula that starts with a minus sign.
    """
    with hookprop.commands.quiet(as_json):
        hookprop.files.check_folder(out)
        found = hookprop.inspect(
            *activations,
            layers=layers,
            weight_variance=weight_variance,
            bias_variance=bias_variance,
            plugins=plugins or (),
        )
        if not as_json:
            print(found, end="\n\n")
        folder = found.save(out)
    print(found.to_json() if as_json else f"The figure and the numbers are in {folder}")


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(inspect)]
