"""The home page: my flows, and the gallery."""

import base64
import json
from asyncio import to_thread
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import reflex as rx

from engine.errors import FlowError
from engine.examples import examples
from engine.flow.document import Raw
from engine.flow.reading import name_of, read
from engine.flow.validation import validate
from engine.values import shorten
from studio.editing.picture import picture_of
from studio.services import runner
from studio.states.shell import ShellState, Then
from studio.states.wording import ago

_EMPTY_FLOW: Raw = {"name": "Untitled flow", "nodes": [], "layout": {"start": [0, 0], "end": [1040, 0]}}
_THUMBNAIL_NODES = 60


@dataclass
class Tile:
    id: str = ""
    name: str = ""
    description: str = ""
    detail: str = ""
    picture: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, id: str, raw: Raw, updated: float | None = None) -> "Tile":
        document, _ = validate(raw)
        count = sum(1 for _ in document.all_nodes())
        detail = f"{count} node{'' if count == 1 else 's'}" + (f" · edited {ago(updated)}" if updated else "")
        picture = picture_of(document) if count <= _THUMBNAIL_NODES else {}
        return cls(id, name_of(raw), shorten(document.description, 140), detail, picture)


class HomeState(rx.State):
    is_loaded: bool = False
    flows: list[Tile] = []
    gallery: list[Tile] = []
    chosen: Tile = Tile()
    asking: str = ""  # "rename" or "delete", about the chosen flow
    import_error: str = ""

    @rx.event
    async def load(self) -> None:
        self.asking = self.import_error = ""
        await self._load()

    @rx.event
    async def create(self) -> Then:
        return await _create_and_open(_EMPTY_FLOW)

    @rx.event
    async def open_example(self, name: str) -> Then:
        return await _create_and_open(examples()[name])

    @rx.event
    async def import_file(self, name: str, content: str) -> Then:
        try:
            return await _create_and_open({"name": Path(name).stem} | await to_thread(read, base64.b64decode(content)))
        except FlowError as error:
            refusal = f"“{name}” was not imported. {error}"
            if self.router.url.path != "/":  # it was dropped on another page
                return ShellState.tell(refusal, True)
            self.import_error = refusal
            return None

    @rx.event
    async def duplicate(self, id: str) -> None:
        flows = runner().store.flows
        row = await to_thread(flows.get, id)
        await to_thread(flows.create, {**json.loads(row.document), "name": f"{row.name} (copy)"})
        await self._load()

    @rx.event
    def ask(self, question: str, id: str, name: str) -> None:
        self.asking, self.chosen = question, Tile(id, name)

    @rx.event
    def dismiss(self) -> None:
        self.asking = self.import_error = ""

    @rx.event
    async def rename(self, form: dict[str, str]) -> None:
        flows, self.asking = runner().store.flows, ""
        row = await to_thread(flows.get, self.chosen.id)
        await to_thread(flows.save, row.id, {**json.loads(row.document), "name": form["name"].strip()}, row.version)
        await self._load()

    @rx.event
    async def delete(self) -> None:
        self.asking = ""
        await to_thread(runner().store.flows.delete, self.chosen.id)
        await self._load()

    async def _load(self) -> None:
        self.flows, self.gallery = await to_thread(_tiles)
        self.is_loaded = True


def _tiles() -> tuple[list[Tile], list[Tile]]:
    saved = [Tile.of(row.id, json.loads(row.document), row.updated) for row in runner().store.flows.each()]
    return saved, [Tile.of(name, raw) for name, raw in examples().items()]


async def _create_and_open(raw: Raw) -> Then:
    row = await to_thread(runner().store.flows.create, raw)
    return rx.redirect(f"/flows/{row.id}")
