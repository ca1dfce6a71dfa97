"""The requests that the page makes."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web

import hookprop
from hookprop_plugins.watch import edits, figures, unit_maps
from hookprop_plugins.watch.handouts import Handout
from hookprop_plugins.watch.race import MOST_SEEDS
from hookprop_plugins.watch.session import Order, Session
from hookprop_plugins.watch.speeds import SPEEDS
from hookprop_plugins.watch.studio import Studio
from hookprop_plugins.watch.typed_numbers import number, whole

T = TypeVar("T")
STATIC = Path(__file__).parent / "static"
# Not from the system's table, which on Windows may call JavaScript plain text.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
LARGEST_ORDER, LARGEST_WEIGHTS = 2**20, 2**28
BUTTONS: dict[str, Order] = {
    "step": Session.step,
    "step-phase": Session.step_phase,
    "step-cycle": Session.step_cycle,
    "skip": Session.skip,
    "run": Session.run,
    "pause": Session.pause,
}


async def _body(request: web.Request, limit: int) -> bytes:
    if (request.content_length or 0) > limit:
        raise hookprop.HookpropError(f"That is more than the {limit >> 20} MB that can be sent.")
    return await request.clone(client_max_size=limit + 1).read()


async def _value(request: web.Request, kind: type[T]) -> T:
    body = await _body(request, LARGEST_ORDER)
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise hookprop.HookpropError(f"This order needs a JSON {kind.__name__}.")
    return value


def _neuron(wish: dict[str, Any]) -> tuple[int, int]:
    return whole("layer", wish.get("layer", "")), whole("unit", wish.get("unit", ""))


class Routes:
    def __init__(self, studio: Studio) -> None:
        self._studio, self._renderer = studio, figures.FigureRenderer()
        self._files = {path.name: path for path in STATIC.iterdir() if path.suffix in MEDIA_TYPES}

    def table(self, root: str) -> list[web.RouteDef]:
        return [
            web.get(f"{root}/setup", self.setup),
            web.get(f"{root}/frame", self.frame),
            web.get(f"{root}/figure", self.figure),
            web.get(f"{root}/maps", self.maps),
            web.get(f"{root}/plot", self.plot),
            web.get(f"{root}/weights", self.save),
            web.get(f"{root}/race", self.standing),
            web.get(root + "/{name:[^/]*}", self.file),
            web.post(f"{root}/weights", self.load),
            web.post(f"{root}/reset", self.reset),
            web.post(f"{root}/handout", self.handout),
            web.post(f"{root}/speed", self.speed),
            web.post(f"{root}/draw", self.draw),
            web.post(f"{root}/action", self.action),
            web.post(f"{root}/lr", self.lr),
            web.post(f"{root}/weight", self.weight),
            web.post(f"{root}/silence", self.silence),
            web.post(f"{root}/rewind", self.rewind),
            web.post(f"{root}/race", self.race),
            web.post(f"{root}/stop-race", self.stop_race),
            web.post(root + "/{name:" + "|".join(BUTTONS) + "}", self.button),
        ]

    async def file(self, request: web.Request) -> web.Response:
        if (path := self._files.get(request.match_info["name"] or "index.html")) is None:
            raise web.HTTPNotFound
        media_type = MEDIA_TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=media_type, charset="utf-8")

    async def setup(self, request: web.Request) -> web.Response:
        return web.json_response(self._studio.setup())

    async def frame(self, request: web.Request) -> web.Response:
        after = request.query.get("after", "")
        return web.json_response(text=await self._studio.frame_after(after))

    async def figure(self, request: web.Request) -> web.Response:
        """A `refresh` is put off while drawing would take too much from training."""
        session, name = self._studio.session, request.query.get("name", "")
        if "refresh" in request.query and self._renderer.is_resting(figures.share_of(session)):
            return web.Response(status=204)
        registry = session.recipe.registry

        def capture(session: Session) -> tuple[hookprop.Plot, str]:
            stage = edits.stage_of(session)
            return figures.live_plot(registry, name, stage.result()), figures.moment_of(stage)

        plot, moment = await self._studio.ask(capture)
        picture, media_type = await self._renderer.draw(plot, registry)
        return web.Response(body=picture, content_type=media_type, headers={"X-Moment": moment})

    async def maps(self, request: web.Request) -> web.Response:
        """They get half of a figure's share of the time, being many times quicker to make."""
        share = figures.share_of(self._studio.session) / 2
        if "refresh" in request.query and self._renderer.is_resting(share):
            return web.Response(status=204)

        def capture(session: Session) -> tuple[Any, str]:
            stage = edits.stage_of(session)
            work, row = unit_maps.capture(stage, session.drawing)
            return work, figures.moment_of(stage) + (row and f", for {row}")

        work, moment = await self._studio.ask(capture)
        return web.json_response(await self._renderer.work(work), headers={"X-Moment": moment})

    async def plot(self, request: web.Request) -> web.Response:
        session, name = self._studio.session, request.query.get("name", "")
        if not session.report or name not in session.report.plots:
            raise web.HTTPNotFound
        plot = session.report.plots[name]
        assert isinstance(plot, hookprop.Plot | hookprop.Film)  # Others come from saved runs.
        picture, media_type = await self._renderer.draw(plot, session.recipe.registry)
        return web.Response(body=picture, content_type=media_type)

    async def save(self, request: web.Request) -> web.Response:
        return web.Response(body=await self._studio.ask(edits.save))

    async def load(self, request: web.Request) -> web.Response:
        content = await _body(request, LARGEST_WEIGHTS)
        return await self._order(lambda session: edits.load(session, content))

    async def reset(self, request: web.Request) -> web.Response:
        wish: dict[str, Any] = await _value(request, dict)
        texts, seed = wish.get("settings", {}), whole("seed", wish.get("seed", 0))
        if not isinstance(texts, dict):
            raise hookprop.HookpropError("The settings must be a JSON object.")
        texts = {name: str(text) for name, text in texts.items()}
        only_if_changed = bool(wish.get("only_if_changed"))
        await self._studio.open(str(wish.get("scenario")), texts, seed, only_if_changed)
        return web.Response(status=204)

    async def handout(self, request: web.Request) -> web.Response:
        recipe = self._studio.session.recipe
        handout = Handout.read(await _value(request, str), recipe.registry)
        if handout != Handout.of(recipe):  # The run's own address keeps it, with any file it uses.
            await self._studio.open(handout.scenario, handout.texts, handout.seed, True)
        return web.Response(status=204)

    async def speed(self, request: web.Request) -> web.Response:
        if (index := await _value(request, int)) not in range(len(SPEEDS)):
            raise hookprop.HookpropError(f"The speed must be from 0 to {len(SPEEDS) - 1}.")
        return await self._order(lambda session: session.set_speed(SPEEDS[index]))

    async def draw(self, request: web.Request) -> web.Response:
        values = await _value(request, list)
        return await self._order(lambda session: edits.draw(session, values or None))

    async def action(self, request: web.Request) -> web.Response:
        name = await _value(request, str)
        return await self._order(lambda session: edits.act(session, name))

    async def lr(self, request: web.Request) -> web.Response:
        lr = number("lr", (await _value(request, dict)).get("lr", ""))
        return await self._order(lambda session: edits.set_lr(session, lr))

    async def weight(self, request: web.Request) -> web.Response:
        wish: dict[str, Any] = await _value(request, dict)
        layer, unit = _neuron(wish)
        value = number("weight", wish.get("weight", ""))
        source = whole("source", wish["source"]) if "source" in wish else None
        return await self._order(
            lambda session: edits.set_weight(session, layer, source, unit, value)
        )

    async def silence(self, request: web.Request) -> web.Response:
        layer, unit = _neuron(await _value(request, dict))
        return await self._order(lambda session: edits.toggle_silence(session, layer, unit))

    async def rewind(self, request: web.Request) -> web.Response:
        await self._studio.rewind(whole("cycle", (await _value(request, dict)).get("cycle", "")))
        return web.Response(status=204)

    async def race(self, request: web.Request) -> web.Response:
        wish: dict[str, Any] = await _value(request, dict)
        texts = [str(wish.get(side, "")).strip() for side in ("first", "second")]
        if not all(texts):
            raise hookprop.HookpropError("A race needs two values. Type one into each box.")
        seeds = whole("seeds", wish.get("seeds", ""), 2, MOST_SEEDS)
        cycles = whole("cycles", wish.get("cycles", ""), 1)
        self._studio.start_race(str(wish.get("setting")), texts, seeds, cycles)
        return web.Response(status=204)

    async def stop_race(self, request: web.Request) -> web.Response:
        self._studio.stop_race()
        return web.Response(status=204)

    async def standing(self, request: web.Request) -> web.Response:
        race, recipe = self._studio.race, self._studio.session.recipe
        return web.json_response(race and {**race.standing, "changed": race.changed_in(recipe)})

    async def button(self, request: web.Request) -> web.Response:
        return await self._order(BUTTONS[request.match_info["name"]])

    async def _order(self, order: Order) -> web.Response:
        await self._studio.ask(order)
        return web.Response(status=204)
