"""The page of Settings for collections of documents."""

from dataclasses import dataclass

import reflex as rx

from engine.errors import WaylineError
from engine.services.collections import Collection, FoundPassage
from studio import confirmations
from studio.backend import services
from studio.states.confirming import confirm_or_ask, is_confirmation_open
from studio.states.shell import NextEvents, ShellState, call_service, principal_of

LISTED_DOCUMENTS = 20  # of each collection
_SHOWN_PASSAGES = 5


@dataclass
class ShownPassage:
    """A passage that a question found."""

    title: str
    text: str


class CollectionsState(rx.State):
    """Lists collections, adds, embeds and removes their documents, and tries questions on them."""

    is_loaded: bool = False
    saved: list[Collection] = []
    new_name: str = rx.SessionStorage("documents")  # in the browser, so that after a restart it is still what is shown
    error: str = ""
    is_embedding: bool = False
    name_filter: str = ""

    asked_collection: str = ""  # the one that the last question was for
    passages: list[ShownPassage] = []
    search_note: str = ""
    search_error: str = ""

    _questions: int = 0  # so that a slow answer does not replace that of a later question
    _pending_uploads: dict[str, str] = {}  # by source, the uploads that would replace documents, while the dialog asks

    @rx.var
    def has_long_lists(self) -> bool:
        return bool(self.name_filter) or any(one.document_count > LISTED_DOCUMENTS for one in self.saved)

    @rx.event
    async def load(self) -> None:
        self.error, self._pending_uploads, self.name_filter, self.asked_collection = "", {}, "", ""
        await self._load_list()
        self.is_loaded = True

    @rx.event
    async def refresh(self) -> None:
        await self._load_list()

    @rx.event
    def change_new_name(self, name: str) -> None:
        self.new_name = name

    @rx.event
    async def filter_documents(self, form: dict[str, str]) -> None:
        self.name_filter = form["text"].strip()
        await self._load_list()

    @rx.event(background=True)
    async def try_question(self, form: dict[str, str]) -> None:
        async with self:
            self.asked_collection, self.passages = form["collection"], []
            self.search_note, self.search_error = "Searching…", ""
            self._questions = number = self._questions + 1
            principal = await principal_of(self)
        found, error = [], ""
        try:
            found = await services().collections.search(principal, form["collection"], form["query"], _SHOWN_PASSAGES)
        except WaylineError as failure:
            error = str(failure)
        finally:
            async with self:
                if number == self._questions:
                    self.passages = [_to_shown_passage(passage) for passage in found]
                    self.search_note, self.search_error = "" if found or error else "No passage matches.", error

    @rx.event
    async def add(self, collection: str, upload: str) -> NextEvents:
        """Of several files that are picked together, each comes on its own."""
        collection, source = collection.strip(), (await call_service(self, services().files.get_upload, upload)).name
        if source not in await call_service(self, services().collections.documents, collection):
            return await self._add_documents(collection, {source: upload})
        shell = await self.get_state(ShellState)
        is_one_more = (
            is_confirmation_open(shell, confirmations.prompt_to_replace_documents) and shell.subject[0] == collection
        )
        self._pending_uploads = {**(self._pending_uploads if is_one_more else {}), source: upload}
        await confirm_or_ask(self, False, confirmations.prompt_to_replace_documents, collection, *self._pending_uploads)
        return None

    @rx.event
    async def replace_pending(self, collection: str) -> NextEvents:
        uploads, self._pending_uploads = self._pending_uploads, {}
        if await confirm_or_ask(self, True, confirmations.prompt_to_replace_documents, collection, *uploads):
            return await self._add_documents(collection, uploads)
        return None

    @rx.event
    async def remove(self, collection: str, source: str, has_confirmed: bool) -> None:
        if await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_remove_documents, collection, source):
            await call_service(self, services().collections.remove, collection, source or None)
            self.error = ""
            await self._load_list()

    @rx.event
    async def set_model(self, form: dict[str, str]) -> NextEvents:
        await call_service(
            self, services().collections.set_embedding_model, form["collection"], form["model"].strip() or None
        )
        self.error = ""
        await self._load_list()
        return CollectionsState.embed(form["collection"])

    @rx.event(background=True)
    async def embed(self, collection: str) -> None:
        async with self:
            self.is_embedding, principal = True, await principal_of(self)
        error = ""
        try:
            await services().collections.embed(principal, collection)
        except WaylineError as failure:
            error = str(failure)
        finally:
            async with self:
                self.is_embedding, self.error = False, error or self.error

    async def _add_documents(self, collection: str, uploads: dict[str, str]) -> NextEvents:
        is_changed = False
        for source, upload in uploads.items():
            try:
                file = await call_service(self, services().files.get_upload, upload)
                await call_service(self, services().collections.add_file, collection, source, file)
                is_changed = True
            except WaylineError as exception:
                self.error = f"{self.error} {exception}".strip() if str(exception) not in self.error else self.error
        await self._load_list()
        return CollectionsState.embed(collection) if is_changed else None

    async def _load_list(self) -> None:
        if (
            saved := await call_service(self, services().collections.all, LISTED_DOCUMENTS, self.name_filter)
        ) != self.saved:
            self.saved = saved


def _to_shown_passage(passage: FoundPassage) -> ShownPassage:
    return ShownPassage(passage["source"] + (f", page {passage['page']}" if "page" in passage else ""), passage["text"])
