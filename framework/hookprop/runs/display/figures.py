"""Drawing a visualizer's figure, in one look and with no display."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from hookprop.components.records import Visualizer
from hookprop.components.registry import Registry
from hookprop.components.settings import as_text
from hookprop.errors import HookpropError, suggest
from hookprop.paths import keeping_working_folder, user_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure
    from PIL.Image import Image

FORMATS, DPI = ("png", "svg", "pdf"), 130
# Okabe and Ito's palette, which the commonest kinds of colour blindness leave distinct.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
STYLE = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "axes.titley": 1.0,  # Left to find a title's place, matplotlib measures every tick again.
    "figure.constrained_layout.use": True,
    "figure.figsize": (7, 4),
    "figure.titlesize": 12,
    "font.size": 10,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": DPI,
    "text.parse_math": False,  # A user's label is text, even with dollar signs in it.
}


@attrs.frozen(init=False, repr=False)
class Plot:
    """A figure to draw later: a visualizer's name or function, and the arguments after `figure`."""

    visualizer: Any
    args: tuple[Any, ...]
    options: Mapping[str, Any]

    def __init__(self, visualizer: Any, /, *args: Any, **options: Any) -> None:
        self.__attrs_init__(visualizer, args, options)

    def __repr__(self) -> str:
        return f"<Plot: {as_text(self.visualizer)}>"

    def _repr_png_(self) -> bytes:
        return self.png()

    def _found(self, registry: Registry | None) -> Visualizer:
        """A bare function may be given anything to draw. A named visualizer needs a result."""
        visualizer = (registry or Registry()).find(Visualizer, self.visualizer)
        if isinstance(self.visualizer, str):
            from hookprop.kernel.networks import Networks  # It loads the compiler.

            result = self.args[0] if self.args else self.options.get("result")
            if not isinstance(result, Networks):
                raise HookpropError(
                    f"The visualizer {visualizer.name!r} draws one result of hookprop.train, not "
                    f"{type(result).__name__}. Of a report or a saved run, give its `.result`."
                )
        parameters = visualizer.signature.parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for name in (name for name in self.options if name not in parameters):
                hint = suggest(name, visualizer.parameters)
                raise HookpropError(
                    f"The visualizer {visualizer.name!r} has no option {name!r}. {hint}"
                )
        return visualizer

    def draw(self, ax: Axes, registry: Registry | None = None) -> Axes | SubFigure:
        """Draw on axes of your own figure, and return them.

        A plot of several panels takes their place as a subfigure, which is returned instead.
        """
        import matplotlib
        from matplotlib.text import Text

        from hookprop.runs.display.embedding import AxesAsFigure
        from hookprop.runs.display.fonts import fallback_fonts

        draw = self._found(registry)
        figure = AxesAsFigure(ax)
        users_texts = {text: text.get_text() for text in ax.findobj(Text)}
        with matplotlib.rc_context(STYLE), keeping_working_folder():  # type: ignore[arg-type]
            draw(figure, *self.args, **self.options)
            target: Axes | SubFigure = figure.finish()
            _label_log_axes_plainly(figure.axes)
            for text in target.findobj(Text):  # The style holds only for texts that are new.
                if text.get_text() != users_texts.get(text):
                    text.set_parse_math(False)
            with fallback_fonts(target):
                return target

    @contextmanager
    def drawn(self, registry: Registry | None = None) -> Iterator[Figure]:
        """The matplotlib figure. Save it inside the `with` block, where the style holds."""
        import matplotlib
        from matplotlib.figure import Figure

        from hookprop.runs.display.fonts import fallback_fonts

        draw = self._found(registry)
        with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
            figure = Figure()
            with keeping_working_folder():
                draw(figure, *self.args, **self.options)
            if figure.get_children() == [figure.patch]:
                raise HookpropError(
                    f"The visualizer {draw.name!r} leaves its figure empty. Draw on "
                    "figure.subplots(), not on pyplot or on a figure of your own."
                )
            _label_log_axes_plainly(figure.axes)
            with fallback_fonts(figure):
                yield figure

    def save(self, path: str | Path, registry: Registry | None = None) -> None:
        """Write the figure. The name's ending chooses PNG, SVG or PDF."""
        with self.drawn(registry) as figure:
            figure.savefig(user_path(path))

    def png(self, registry: Registry | None = None) -> bytes:
        with self.drawn(registry) as figure:
            return encode(figure, "png")


def render(figure: Figure, dpi: float = DPI) -> Image:
    """The pixels, from one pass over the figure, where `savefig` makes two."""
    import PIL.Image
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure.set_dpi(dpi)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return PIL.Image.frombuffer("RGBA", size, pixels).convert("RGB")


def encode(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    if format == "png":
        render(figure).save(file, "PNG", dpi=(DPI, DPI))
    else:
        figure.savefig(file, format=format)
    return file.getvalue()


def file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name)


def check_format(name: str) -> None:
    if name not in FORMATS:
        raise HookpropError(f"There is no figure format {name!r}. {suggest(name, FORMATS)}")


def _label_log_axes_plainly(panels: Iterable[Axes]) -> None:
    """Matplotlib writes powers of ten as mathematics, which the style has switched off."""
    from matplotlib import ticker

    for axis in (axis for axes in panels for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
            axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(ticker.NullFormatter())
            low, high = sorted(axis.get_view_interval())
            if axis.get_scale() == "log" and high < 100 * low:
                axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
