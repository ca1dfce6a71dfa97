"""Any visualizer over the course of training, as a GIF."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from hookprop.components.records import Visualizer
from hookprop.components.registry import Registry
from hookprop.components.settings import as_text
from hookprop.errors import HookpropError
from hookprop.kernel.result import Result
from hookprop.runs.display.figures import Plot, render
from hookprop.runs.display.notebook import for_notebook
from hookprop.runs.display.page import image

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FRAME_DPI, FRAME_MILLISECONDS, LAST_FRAME_MILLISECONDS = 70, 300, 2000


def _results(frames: Any) -> list[Result]:
    results: list[Any] = list(frames) if isinstance(frames, Iterable) else [None]
    if not all(isinstance(each, Result) for each in results):
        raise HookpropError("A film needs a list of results, such as camera.frames_of(result).")
    return results


@attrs.frozen(repr=False)
class Film:
    """Stands among a report's plots: one visualizer, drawn for each of several results."""

    visualizer: Any
    frames: Sequence[Result] = attrs.field(converter=_results)
    options: Mapping[str, Any] = attrs.Factory(dict)

    def __repr__(self) -> str:
        return f"<Film: {as_text(self.visualizer)}, {len(self.frames)} frames>"

    def _repr_html_(self) -> str:
        return for_notebook(image(as_text(self.visualizer), self.gif()))

    def gif(self, registry: Registry | None = None) -> bytes:
        from PIL import Image

        draw, pictures = (registry or Registry()).find(Visualizer, self.visualizer), []
        laid_out: Figure | None = None
        for result in filter(draw.fits, self.frames):
            with Plot(draw, result, **self.options).drawn(registry) as figure:
                figure.text(0.01, 0.01, f"epoch {result.epochs_run.max():,}", weight="bold")
                if laid_out and _outline(laid_out) == _outline(figure) and not figure.subfigs:
                    _copy_layout(laid_out, figure)
                pictures.append(render(laid_out := figure, FRAME_DPI))
        if not pictures:
            raise HookpropError(f"The visualizer {draw.name!r} fits no moment of this run.")
        first, *others = (
            picture.resize(pictures[-1].size).quantize(method=Image.Quantize.MAXCOVERAGE)
            for picture in pictures
        )
        durations = [FRAME_MILLISECONDS] * len(others) + [LAST_FRAME_MILLISECONDS]
        gif = io.BytesIO()
        first.save(gif, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
        return gif.getvalue()


def _outline(figure: Figure) -> Any:
    """What decides the room that labels need."""
    limits = [(axes.get_xlim(), axes.get_ylim(), not axes.get_legend()) for axes in figure.axes]
    return figure.get_size_inches().tolist(), len(figure.texts), limits


def _copy_layout(source: Figure, figure: Figure) -> None:
    """Finding a layout takes as long as drawing, and most frames have that of the one before."""
    figure.set_layout_engine("none")
    for model, axes in zip(source.axes, figure.axes, strict=True):
        axes.set_position(model.get_position(original=True))
        axes.set(anchor=model.get_anchor(), box_aspect=model.get_box_aspect())
    for placed, text in zip(source.texts, figure.texts, strict=True):
        text.set_position(placed.get_position())
