"""The list of runs, of one flow or of all."""

import json
from asyncio import to_thread
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import reflex as rx

from engine.store.lists import Filter
from engine.values import as_text, shorten
from studio.services import runner
from studio.states.wording import ago, usage

PAGE = 50
_ORIGINS = {"openai": "chat API", "mcp": "MCP"}


@dataclass
class Listed:
    id: str
    status: str
    title: str
    input: str
    outcome: str
    tags: list[str]
    usage: str
    when: str

    @classmethod
    def of(cls, run: Any, title: str = "") -> "Listed":
        tags = [
            run.rehearsal and "rehearsal",
            not title and _ORIGINS.get(run.origin, run.origin),
            not title and run.started_by,
        ]
        outcome = run.error.partition('"message": ')[2].removesuffix("}") if run.error != "null" else run.output
        texts = _excerpt(run.input), _excerpt(outcome)
        figures = usage(run.tokens, run.cost), ago(run.created)
        return cls(run.id, run.status, title or run.flow_name, *texts, [tag for tag in tags if tag], *figures)


class HistoryState(rx.State):
    loads: int = 0  # each one draws the filters anew
    runs: list[Listed] = []
    flows: list[tuple[str, str]] = []
    filter: dict[str, str] = asdict(Filter())
    has_more: bool = False
    trail: list[str] = []  # the last run of each page before this one

    @rx.event
    async def load(self) -> None:
        self.flows = await to_thread(runner().store.lists.flows)
        await self._narrow(dict(self.router.url.query_parameters))
        self.loads += 1

    @rx.event
    async def narrow(self, form: dict[str, str]) -> None:
        await self._narrow(form)

    @rx.event
    async def turn(self, is_onward: bool) -> None:
        self.trail = [*self.trail, self.runs[-1].id] if is_onward and self.runs else self.trail[:-1]
        await self._list()

    @rx.event
    async def pulse(self) -> None:
        if not (self.filter["text"] or self.filter["origin"]):  # these may read every run
            await self._list()

    async def _narrow(self, given: dict[str, str]) -> None:
        self.filter, self.trail = {name: given.get(name, "") for name in self.filter}, []
        await self._list()

    async def _list(self) -> None:
        found = await to_thread(runner().store.lists.runs, Filter(**self.filter), PAGE + 1, "".join(self.trail[-1:]))
        if (runs := [Listed.of(run) for run in found[:PAGE]]) != self.runs:
            self.runs = runs
        self.has_more = len(found) > PAGE


def _excerpt(stored: str) -> str:
    """Of JSON that may be cut off."""
    for text in (stored, *(f'{stored[:-cut]}"' for cut in range(1, 7))):
        with suppress(ValueError):
            return "" if (value := json.loads(text[:1000])) is None else shorten(as_text(value), 160)
    return shorten(stored, 160)
