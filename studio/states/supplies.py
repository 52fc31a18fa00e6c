"""The collections and MCP servers in Settings."""

import base64
from asyncio import to_thread

import reflex as rx

from engine.errors import WaylineError
from engine.runs.retrieval import embed_collection
from engine.runs.world import models_of
from engine.runtime.chat import ModelError
from engine.servers.settings import Server
from engine.store.collections import Collection
from studio.services import runner
from studio.states.shell import Then


class CollectionsState(rx.State):
    saved: list[Collection] = []
    new_name: str = "documents"
    error: str = ""
    replaced: list[str] = []
    is_embedding: bool = False

    @rx.event
    async def load(self) -> None:
        self.error, self.replaced = "", []
        await self._list()

    @rx.event
    def name_new(self, name: str) -> None:
        self.new_name = name

    @rx.event
    async def add(self, collection: str, source: str, content: str) -> Then:
        try:
            await to_thread(runner().store.collections.add, collection.strip(), source, base64.b64decode(content))
        except WaylineError as refusal:
            self.error = f"{self.error} {refusal}".strip() if str(refusal) not in self.error else self.error
            return None
        before = [name for found in self.saved if found.name == collection.strip() for name, _ in found.documents]
        if source in before and source not in self.replaced:
            self.replaced.append(source)
        await self._list()
        return CollectionsState.embed(collection.strip())

    @rx.event
    async def remove(self, collection: str, source: str) -> None:
        await to_thread(runner().store.collections.remove, collection, source or None)
        self.error = ""
        await self._list()

    @rx.event
    async def set_model(self, form: dict[str, str]) -> Then:
        await to_thread(runner().store.collections.set_model, form["collection"], form["model"].strip() or None)
        self.error = ""
        await self._list()
        return CollectionsState.embed(form["collection"])

    @rx.event(background=True)
    async def embed(self, collection: str) -> None:
        async with self:
            self.is_embedding = True
        store, error = runner().store, ""
        try:
            await embed_collection(store, await to_thread(models_of, store), collection)
        except ModelError as failure:
            error = f"The documents are saved, but not yet embedded. {failure}"
        finally:
            async with self:
                self.is_embedding, self.error = False, error or self.error

    async def _list(self) -> None:
        self.saved = await to_thread(runner().store.collections.all)


class ServersState(rx.State):
    saved: list[tuple[str, str]] = []
    error: str = ""
    form_key: int = 0

    @rx.event
    async def load(self) -> None:
        await self._list()

    @rx.event
    async def save(self, form: dict[str, str]) -> None:
        """A page has no login, so it must never be a way to have a command run."""
        try:
            server = Server(form["name"].strip(), [form["url"].strip()], token=form["token"].strip())
            if not server.url:
                raise WaylineError("Enter an http:// or https:// address. A command is set up with `wayline mcp add`.")
        except WaylineError as refusal:
            self.error = str(refusal)
            return
        await to_thread(runner().store.servers.save, server)
        self.form_key += 1
        await self._list()

    @rx.event
    async def remove(self, name: str) -> None:
        await to_thread(runner().store.servers.delete, name)
        await self._list()

    async def _list(self) -> None:
        self.saved = [(server.name, server.shown) for server in await to_thread(runner().store.servers.all)]
        self.error = ""
