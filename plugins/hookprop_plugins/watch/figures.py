"""The panels that visualizer plugins draw."""

from __future__ import annotations

import asyncio
import time

import hookprop
from hookprop_plugins.watch.failures import describe

# Matplotlib holds the interpreter while it draws. During a run it gets this share of the time.
DRAWING_SHARE = 0.08


def fitting(registry: hookprop.Registry, result: hookprop.Result) -> list[str]:
    """The visualizers that suit this run, those of the user's own plugins first."""
    entries = registry.entries(hookprop.Visualizer)
    entries.sort(key=lambda entry: entry.plugin not in registry.attached)
    return [entry.component.name for entry in entries if _fits(entry.component, result)]


def _fits(visualizer: hookprop.Component, result: hookprop.Result) -> bool:
    assert isinstance(visualizer, hookprop.Visualizer)
    try:
        return bool(visualizer.fits(result))
    except Exception:
        return True  # Its panel is the place to show the fault.


def live_plot(registry: hookprop.Registry, name: str, result: hookprop.Result) -> hookprop.Plot:
    visualizer = registry.find(hookprop.Visualizer, name)
    if not visualizer.fits(result):
        raise hookprop.HookpropError(f"{name} has nothing to draw for this run yet.")
    return hookprop.Plot(visualizer, result)


class FigureRenderer:
    """Draws one figure at a time for all tabs, and knows how long to rest afterwards."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._rested_at = 0.0

    @property
    def is_resting(self) -> bool:
        return self._turn.locked() or time.monotonic() < self._rested_at

    async def draw(
        self, plot: hookprop.Plot | hookprop.Film, registry: hookprop.Registry
    ) -> tuple[bytes, str]:
        """The picture and its media type."""
        async with self._turn:
            return await asyncio.to_thread(self._draw, plot, registry)

    def _draw(
        self, plot: hookprop.Plot | hookprop.Film, registry: hookprop.Registry
    ) -> tuple[bytes, str]:
        import matplotlib.figure  # noqa: F401  (Loading it is no reason for a long rest.)

        began = time.thread_time()
        try:
            if isinstance(plot, hookprop.Film):
                return plot.gif(registry), "image/gif"
            return plot.png(registry), "image/png"
        except (Exception, SystemExit) as error:
            raise hookprop.HookpropError(describe(error)) from None
        finally:
            rest = (time.thread_time() - began) * (1 / DRAWING_SHARE - 1)
            self._rested_at = time.monotonic() + rest
