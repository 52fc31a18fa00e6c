"""One stretch of a run's work, under one lease: from `workflow_start` until it ends or pauses."""

import asyncio
import json

from pydantic import JsonValue

from engine.errors import StepError
from engine.flow.document import Document
from engine.flow.validation import validate
from engine.models.client import LiteLLMModels
from engine.runs.feed import Feed
from engine.runtime.events import Event
from engine.runtime.history import History
from engine.runtime.journal import Journal
from engine.runtime.requests import Request
from engine.runtime.scope import Scope
from engine.runtime.signals import Rejected, Suspended
from engine.runtime.step import Execution
from engine.runtime.tools import Toolbox
from engine.runtime.walk import Walk
from engine.settings import Settings
from engine.store import Store
from engine.store.leases import Lease, LeaseLost
from engine.store.tables import InterruptRow, RunRow


class GuardedWeb:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def send(self, request: Request) -> JsonValue:
        from engine.web.client import send  # httpx is slow to import

        return await send(request, self._store.secrets.find, Settings().allowed_hosts)


class Stretch:
    def __init__(self, store: Store, lease: Lease, feed: Feed, tools: Toolbox, pace: float) -> None:
        self.lease = lease
        self._store, self._feed, self._tools, self._pace = store, feed, tools, pace
        self._news = asyncio.Event()
        self._interrupted = False

    def poke(self) -> None:
        """There may be a decision, or a request to cancel, in the store."""
        self._news.set()

    def interrupt(self) -> None:
        """The caller has gone. End as a failure that can be resumed, so that nobody carries on unasked."""
        self._interrupted = True
        self.poke()

    async def run(self) -> None:
        """Raises LeaseLost or StoreError. If it is cancelled, the run is left as a crash would leave it."""
        run, document, history, models = await asyncio.to_thread(self._load)
        self._feed.begin(run.id, history.seq)
        journal = Journal(run.id, history, self._save, self._feed.publish)
        beginning = {} if history.seq else {"input": json.loads(run.input), "state": document.state}
        execution = Execution(journal, models, self._tools, GuardedWeb(self._store), run.rehearsal, self._pace)
        try:
            journal.append("workflow_start", rehearsal=run.rehearsal, **beginning)
            end = await self._take_news(journal) or await self._work(execution, document)
            if end["status"] in ("failed", "cancelled"):
                journal.cancel_open_steps()
            result = {"status": None, "output": None, "error": None, **end}
            journal.append("workflow_end", **result, steps=len(history.finished))
        finally:
            journal.is_closed = True
            try:
                await journal.commit()
            finally:
                self._feed.end(run.id)

    def _load(self) -> tuple[RunRow, Document, History, LiteLLMModels]:
        run = self._store.runs.get(self.lease.run)
        document, _ = validate(json.loads(self._store.runs.document_of(run)))
        connections = self._store.connections
        models = LiteLLMModels(connections.all(), connections.default_model(), run.model)
        return run, document, History(self._store.journal.read(run.id)), models

    async def _save(self, batch: list[Event]) -> None:
        await asyncio.wrap_future(self._store.journal.append(self.lease, batch))

    async def _work(self, execution: Execution, document: Document) -> dict[str, JsonValue]:
        journal = execution.journal
        walking = asyncio.create_task(_walk(execution, document))
        listening = asyncio.create_task(self._listen(journal))
        try:
            await asyncio.wait([walking, listening, journal.broken], return_when=asyncio.FIRST_COMPLETED)
            if journal.broken.done():
                raise journal.broken.result()
            return walking.result() if walking.done() else listening.result()
        finally:
            walking.cancel()
            listening.cancel()
            await asyncio.gather(walking, listening, return_exceptions=True)

    async def _listen(self, journal: Journal) -> dict[str, JsonValue]:
        while True:
            await self._news.wait()
            if end := await self._take_news(journal):
                return end

    async def _take_news(self, journal: Journal) -> dict[str, JsonValue] | None:
        """Copy new decisions into the journal. Returns how the run ends, if it is to stop."""
        self._news.clear()
        cancel_requested, decided = await asyncio.to_thread(self._read_news)
        for row in decided:
            if row.id not in journal.history.decisions:
                asked = json.loads(row.request)
                place = {name: asked[name] for name in ("node", "path", "within", "id") if name in asked}
                journal.append("decision", **place, **json.loads(row.decision or "{}"))
        if cancel_requested:
            return {"status": "cancelled"}
        if self._interrupted:
            return _failed(StepError("interrupted", "The run was interrupted. Resume it to carry on."))
        return None

    def _read_news(self) -> tuple[bool, list[InterruptRow]]:
        run = self._store.runs.get(self.lease.run)
        if run.epoch != self.lease.epoch:
            raise LeaseLost
        return run.cancel_requested, self._store.interrupts.unapplied(run.id)


async def _walk(execution: Execution, document: Document) -> dict[str, JsonValue]:
    scope, journal = Scope(document, document.model), execution.journal
    while True:
        try:
            output = await Walk(execution, scope, journal.history.input).run()
        except Suspended as suspension:
            if not journal.is_over(suspension):
                return {"status": "paused", **({"until": suspension.until} if suspension.until else {})}
        except Rejected as rejection:
            comment = rejection.value.get("comment") if isinstance(rejection.value, dict) else None
            message = f'Rejected at "{rejection.node}"' + (f": {comment}" if comment else ".")
            return _failed(StepError("rejected", message, rejection.node))
        except StepError as error:
            return _failed(error)
        else:
            return {"status": "completed", "output": output}


def _failed(error: StepError) -> dict[str, JsonValue]:
    return {"status": "failed", "error": {**error.as_json()}}
