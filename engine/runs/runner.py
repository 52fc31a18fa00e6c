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
from engine.flow.schemas import misfit
from engine.flow.writing import export
from engine.models.client import NO_MODEL
from engine.runs.decisions import Decision, local_user
from engine.runs.results import Interrupt, Result
from engine.runs.watching import watch
from engine.runs.workshop import Workshop
from engine.runtime.events import Event
from engine.runtime.fields import check_model_name
from engine.store import Store
from engine.store.interrupts import why_closed
from engine.store.leases import Lease
from engine.values import checked

SWEEP_SECONDS = 2


class Runner:
    """Belongs to one event loop. Its commands return at once; `watch` and `wait` follow the work."""

    def __init__(self, store: Store, *, pace: float = 0) -> None:
        self.store = store
        self._workshop = Workshop(store, pace)

    async def start(
        self,
        flow: Raw,
        input: Any,
        *,
        model: str | None = None,
        rehearse: bool = False,
        flow_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Returns the run's id. A flow or an input that cannot run is refused before anything is stored."""

        def create() -> tuple[str, Lease | None]:
            document = runnable(flow)
            value = _fitting_input(input, document)
            if not (_checked_model(model) or rehearse) and self.lacks_model(document):
                raise WaylineError(NO_MODEL)
            return self.store.runs.create(
                export(flow),
                value,
                state=document.state,
                flow_name=name_of(flow),
                flow_id=flow_id,
                model=model,
                rehearsal=rehearse,
                idempotency_key=idempotency_key,
            )

        run, lease = await asyncio.to_thread(create)
        self._workshop.carry_on(run, lease)
        return run

    async def decide(self, interrupt: str, decision: Decision) -> str:
        """Returns the run's id. Raises Conflict unless this is the first decision."""

        def record() -> str:
            row = self.store.interrupts.get(interrupt)
            if row.status != "open":
                raise Conflict(why_closed(row))
            self.store.interrupts.decide(row, decision.as_record(json.loads(row.request), by=local_user()))
            return row.run_id

        run = await asyncio.to_thread(record)
        self._workshop.carry_on(run)
        return run

    async def resume(self, run: str, *, model: str | None = None) -> str:
        await asyncio.to_thread(self.store.runs.reopen, run, _checked_model(model))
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
        return Result.of(*await asyncio.to_thread(self.store.runs.with_interrupts, run))

    async def results(self, limit: int, flow_id: str | None = None) -> list[Result]:
        """Newest first."""
        return [Result.of(*found) for found in await asyncio.to_thread(self.store.runs.recent, limit, flow_id)]

    async def waiting(self, limit: int) -> list[Interrupt]:
        return [Interrupt.of(*found) for found in await asyncio.to_thread(self.store.interrupts.waiting, limit)]

    async def last_seq(self, run: str) -> int:
        return await asyncio.to_thread(self.store.journal.last_seq, run)

    def lacks_model(self, document: Document) -> bool:
        needs_default = document.model is None and any(node.lacks_model() for node in document.all_nodes())
        return needs_default and self.store.connections.default_model() is None

    async def sweep_forever(self) -> None:
        """Take over every run whose owner has died, starting with those that the last crash cut off."""
        while True:
            with suppress(StoreError):
                for run in await asyncio.to_thread(self.store.runs.abandoned):
                    self._workshop.carry_on(run)
            await asyncio.sleep(SWEEP_SECONDS)

    async def close(self) -> None:
        await self._workshop.close()


def _checked_model(model: str | None) -> str | None:
    try:
        return check_model_name(model)
    except ValueError as error:
        raise WaylineError(f"The model {error}.") from None


def _fitting_input(input: Any, document: Document) -> Any:
    try:
        value = checked(input)
    except ValueError as error:
        raise WaylineError(f"The input {error}.") from None
    if reason := misfit(value, document.input_schema):
        raise WaylineError(f"The input does not fit this flow's input_schema: {reason}.")
    return value
