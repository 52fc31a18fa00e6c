"""Everything that can be done to a run. The library, the command line, the API and the pages all come through here."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from engine.errors import Conflict, StoreError, WaylineError
from engine.flow.checks import runnable
from engine.flow.document import Document, Raw
from engine.flow.reading import name_of
from engine.flow.writing import export
from engine.models.client import NO_MODEL
from engine.runs.decisions import Decision, check_authority
from engine.runs.needs import lack, needs_of
from engine.runs.results import Interrupt, Result
from engine.runs.watching import watch
from engine.runs.workshop import Workshop
from engine.runtime.built_in import BUILT_IN
from engine.runtime.events import Event
from engine.runtime.fields import MODEL, check_model_name
from engine.runtime.history import History
from engine.runtime.node import Node
from engine.runtime.schemas import misfit
from engine.runtime.tools import Toolbox
from engine.store import Store
from engine.store.audit import actor
from engine.store.interrupts import why_closed
from engine.store.leases import Lease, has_live_owner
from engine.store.runs import BY_HAND, Origin
from engine.store.tables import InterruptRow, RunRow
from engine.values import checked

SWEEP_SECONDS = 0.25  # also how late a timer can be


class Runner:
    """Belongs to one event loop. Its commands return at once; `watch` and `wait` follow the work."""

    def __init__(self, store: Store, tools: Toolbox | None = None, *, pace: float = 0) -> None:
        self.store, self.tools = store, BUILT_IN | (tools or {})
        self._workshop = Workshop(store, self.tools, pace)

    async def start(
        self,
        flow: Raw,
        input: Any,
        *,
        thread: str | None = None,
        model: str | None = None,
        rehearse: bool = False,
        flow_id: str | None = None,
        idempotency_key: str | None = None,
        origin: Origin = BY_HAND,
    ) -> str:
        """Returns the run's id. A flow or an input that cannot run is refused before anything is stored."""

        def create() -> tuple[str, Lease | None]:
            document = runnable(flow, self.tools)
            value = input if origin.journal else fitting_input(input, document)
            if not (_checked_model(model) or rehearse) and self.lacks_model(document):
                raise WaylineError(NO_MODEL)
            return self.store.runs.create(
                export(flow),
                value,
                state=History(origin.journal).state if origin.journal else document.state,
                needs=needs_of(document),
                flow_name=name_of(flow),
                flow_id=flow_id,
                thread=_checked_thread(thread),
                model=model,
                rehearsal=rehearse,
                idempotency_key=idempotency_key,
                origin=origin,
            )

        run, lease = await asyncio.to_thread(create)
        self._workshop.carry_on(run, lease)
        return run

    async def decide(self, interrupt: str, decision: Decision, *, even_if_unable: bool = False) -> str:
        """Returns the run's id. Raises Conflict unless this is the first decision.

        A server records a decision `even_if_unable` to carry the run on, and leaves that to a process with its tools.
        """

        def record() -> str:
            row = self.store.interrupts.get(interrupt)
            if row.status != "open":
                raise Conflict(why_closed(row))
            if not even_if_unable:
                self._refuse_if_unable(row.run_id)
            asked = json.loads(row.request)
            check_authority(self.store, asked, row.run_id)
            self.store.interrupts.decide(row, decision.as_record(asked, by=actor()))
            return row.run_id

        run = await asyncio.to_thread(record)
        self._workshop.carry_on(run)
        return run

    async def resume(self, run: str, *, model: str | None = None) -> str:
        def reopen() -> None:
            self._refuse_if_unable(run)
            self.store.runs.reopen(run, _checked_model(model))
            self.store.interrupts.expire_due([run])
            self.store.runs.wake_due(run)

        await asyncio.to_thread(reopen)
        self._workshop.carry_on(run)
        return run

    async def cancel(self, run: str) -> str:
        await asyncio.to_thread(self.store.runs.request_cancel, run)
        self._workshop.carry_on(run)
        return run

    def watch(self, run: str, after: int = 0, *, through_pauses: bool = False) -> AsyncGenerator[Event]:
        """The events with a `seq` above `after`, past and future, until the run ends or pauses."""
        until = {"completed", "failed", "cancelled"} | (set() if through_pauses else {"paused"})
        return watch(self.store, self._workshop, run, after, until)

    async def wait(self, run: str) -> Result:
        """The result, once the run has ended or paused."""
        async with aclosing(self.watch(run, await self.last_seq(run))) as events:
            async for _ in events:
                pass
        return await self.result(run)

    async def follow(self, run: str, after: int) -> AsyncGenerator[Event]:
        """As `watch`, for a caller whose run this is: if they leave early, the work stops and can be resumed."""
        try:
            async with aclosing(self.watch(run, after)) as events:
                async for event in events:
                    yield event
        finally:
            await self._workshop.interrupt(run)

    async def result(self, run: str) -> Result:
        return self._result_of(*await asyncio.to_thread(self.store.runs.with_interrupts, run))

    async def results(self, limit: int, flow_id: str | None = None) -> list[Result]:
        """Newest first."""
        return [self._result_of(*found) for found in await asyncio.to_thread(self.store.runs.recent, limit, flow_id)]

    async def waiting(self, limit: int) -> list[Interrupt]:
        return [Interrupt.of(*found) for found in await asyncio.to_thread(self.store.interrupts.waiting, limit)]

    async def last_seq(self, run: str) -> int:
        return await asyncio.to_thread(self.store.journal.last_seq, run)

    def held_up(self, run: RunRow) -> str | None:
        """Why nobody is working on a run that has work to do."""
        if run.status != "running" or has_live_owner(run):
            return None
        trouble = self._workshop.troubles.get(run.id)
        return str(trouble) if trouble else lack(run, self.tools)

    def lacks_model(self, document: Document) -> bool:
        def has_none(holder: Document, node: Node) -> bool:
            return node.calls_model() and not (node.marked(MODEL) or holder.model or document.model)

        needs_default = any(has_none(*found) for found in document.in_use(document.nodes))
        return needs_default and self.store.connections.default_model() is None

    async def sweep_forever(self) -> None:
        """Fire timers, and take over every run whose owner has died, starting with those of the last crash."""

        def sweep() -> list[RunRow]:
            self.store.interrupts.expire_due()
            self.store.runs.wake_due()
            return self.store.runs.abandoned()

        while True:
            with suppress(StoreError):
                for run in await asyncio.to_thread(sweep):
                    if self._workshop.is_able(run) and not self._workshop.is_resting(run.id):
                        self._workshop.carry_on(run.id)
            await asyncio.sleep(SWEEP_SECONDS)

    async def close(self) -> None:
        await self._workshop.close()

    def _refuse_if_unable(self, run: str) -> None:
        row = self.store.runs.get(run)
        if row.status not in ("completed", "cancelled") and (reason := lack(row, self.tools)):
            raise WaylineError(reason)

    def _result_of(self, run: RunRow, interrupts: list[InterruptRow]) -> Result:
        return Result.of(run, interrupts, self.held_up(run))


def _checked_model(model: str | None) -> str | None:
    try:
        return check_model_name(model)
    except ValueError as error:
        raise WaylineError(f"The model {error}.") from None


def _checked_thread(thread: str | None) -> str | None:
    if thread is not None and not (isinstance(thread, str) and 0 < len(thread) <= 200 and thread.isprintable()):
        raise WaylineError("A thread's id is a text of 1 to 200 printable characters.")
    return thread


def fitting_input(input: Any, document: Document) -> Any:
    try:
        value = checked(input)
    except ValueError as error:
        raise WaylineError(f"The input {error}.") from None
    if reason := misfit(value, document.input_schema):
        raise WaylineError(f"The input does not fit this flow's input_schema: {reason}.")
    return value
