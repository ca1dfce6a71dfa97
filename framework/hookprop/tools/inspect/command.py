"""hookprop inspect"""

from typing import Annotated

from typer import Argument, Option

from hookprop.cli import options, terminal


def inspect(
    activations: Annotated[
        list[str], Argument(help='Names, or formulas such as "x*tanh(softplus(x))".')
    ],
    layers: Annotated[int, Option(metavar="N", help="How deep to follow the signal.")] = 50,
    weight_variance: Annotated[
        float | None, Option(metavar="V", help="Times 1/inputs. [default: the gain squared]")
    ] = None,
    bias_variance: Annotated[float, Option(metavar="V", help="Of each layer's biases.")] = 0.0,
    plugins: options.Plugins = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Plot and measure activations, without training.

    Put -- before a formula that starts with a minus sign.
    """
    from hookprop.runs.folders import check_folder
    from hookprop.tools.inspect import inspection

    with terminal.quiet_if(as_json):
        check_folder(out)
        found = inspection.inspect(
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
