"""The `Runner`: the entry point for everything that is done to a run."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from engine import limits
from engine.connectors.models.client import NO_MODEL
from engine.errors import Conflict, WaylineError
from engine.files import File, split_files
from engine.files.encoded import decode_example
from engine.flow.document import Document, RawJson
from engine.previews import is_made_from_preview
from engine.runs.debugging.terms import prepare_pins
from engine.runs.deciders import Deciders, Person
from engine.runs.decisions import Decision
from engine.runs.plans import cached_plan, make_plan
from engine.runs.requirements import needs_default_model
from engine.runs.results import Interrupt, Result
from engine.runs.supervision.dispatch import Dispatch, LocalDispatch
from engine.runs.supervision.session import LoadedRun
from engine.runs.supervision.supervisor import RunSupervisor
from engine.runs.supervision.sweeper import sweep_forever
from engine.runs.watch import watch
from engine.runtime.definition.built_in_tools import BUILT_IN
from engine.runtime.definition.fields import reject_unsafe_model_name
from engine.runtime.definition.node import Kinds
from engine.runtime.definition.schemas import schema_mismatch
from engine.runtime.definition.tools import Toolbox
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.store import Store
from engine.store.audit import actor_name
from engine.store.db.tables import RunRow
from engine.store.flow_connections import FlowConnections
from engine.store.runs.interrupts import why_closed
from engine.store.runs.leases import has_live_owner
from engine.store.runs.lists import Filter
from engine.store.runs.run_store import MANUAL, Origin
from engine.store.runs.starts import new_run_id
from engine.store.scopes import EVERYTHING, Scope
from engine.values import to_json, validate_argument

_ENDED = frozenset({"completed", "failed", "cancelled"})


class Runner:
    """Starts, decides, resumes, cancels and streams runs, for the library and for the services.

    It belongs to one event loop. Its commands return at once, and `watch` and `wait` follow the work. `dispatch` says
    which process executes a run. With `previews`, a result whose interrupts are very large together has only the first
    of them whole.
    """

    def __init__(
        self,
        store: Store,
        tools: Toolbox | None = None,
        *,
        pace: float = 0,
        dispatch: type[Dispatch] = LocalDispatch,
        previews: bool = False,
        kinds: Kinds | None = None,
    ) -> None:
        self._previews, self._kinds = previews, kinds or {}
        self.store, self.tools = store, BUILT_IN | (tools or {})
        self.dispatch = dispatch(store, self.tools)
        self.supervisor = RunSupervisor(store, self.tools, self.dispatch, pace, self._kinds)

    async def start(
        self,
        flow: RawJson | str | Callable[[], RawJson],
        input: Any,
        *,
        thread: str | None = None,
        thread_owner: str | None = None,
        model: str | None = None,
        rehearse: bool = False,
        flow_id: str | None = None,
        idempotency_key: str | None = None,
        origin: Origin = MANUAL,
        started_by: str | None = None,
        files: Sequence[File] = (),
    ) -> str:
        """Store a new run and dispatch it. Returns its id. What cannot run is refused before anything is stored.

        The flow may be JSON text, or a function that loads it. A repeated `idempotency_key` gives the earlier run
        without a look at the flow, which may have changed or gone since.

        The run may read each `File` or `Path` in its input, and the `files` that its origin's journal refers to.
        A `thread_owner` has threads of their own, apart from any others of the same name.
        """
        if not isinstance(input, str | int | float | None):
            input, given = await asyncio.to_thread(split_files, input, paths=True)
            files = [*files, *given]
        if idempotency_key is not None:
            request = flow_id, idempotency_key, input, rehearse, thread
            if earlier := await asyncio.to_thread(self.store.starts.find_repeat, *request):
                return earlier
        flow = await asyncio.to_thread(flow) if callable(flow) else flow
        source = flow if isinstance(flow, str) else json.dumps(flow)
        plan = cached_plan(source, self.tools, self._kinds)
        plan = plan or await asyncio.to_thread(make_plan, source, self.tools, self._kinds)
        if not origin.journal:
            if _is_example(input, schema := plan.document.input_schema):
                input, given = await asyncio.to_thread(lambda: split_files(decode_example(input, schema)))
                files = [*files, *given]
            is_slow = plan.document.input_schema is not None or isinstance(input, list | dict)
            input = (
                await asyncio.to_thread(validate_input, input, plan.document)
                if is_slow
                else validate_input(input, plan.document)
            )
        needs_model = not (validate_model(model) or rehearse) and plan.needs_default_model
        if needs_model and await asyncio.to_thread(FlowConnections(self.store, flow_id).default_model) is None:
            raise WaylineError(NO_MODEL)
        if plan.needs_accounts and not origin.containment and not await asyncio.to_thread(self.store.accounts.exist):
            raise WaylineError(plan.needs_accounts)
        if origin.containment and thread is not None:
            raise WaylineError("A run that acts on nothing cannot add to a thread. Start it without one.")
        if origin.debugging:
            files = [*files, *await asyncio.to_thread(prepare_pins, self.store, plan.document, origin.debugging)]
        id, thread = new_run_id(), _validate_thread(thread)
        if files:
            await asyncio.to_thread(self.store.files.grant, id, files)
        run, lease, row = await self.store.starts.add(
            plan.snapshot,
            origin,
            id=id,
            queue=self.dispatch.queue,
            thread_owner=thread_owner,
            flow_id=flow_id,
            flow_name=plan.name,
            needs=plan.needs,
            input=to_json(input),
            state=to_json(History(origin.journal).state if origin.journal else plan.document.state),
            thread=thread,
            model=model,
            rehearsal=rehearse,
            idempotency_key=idempotency_key,
            started_by=started_by,
        )
        new = row and LoadedRun(row, plan.document, History(), json.loads(row.state))
        if origin.recovery:
            self.supervisor.queues.notify()
        else:
            self.dispatch.submit(partial(self.supervisor.schedule, run, lease, new))
        return run

    async def decide(
        self,
        interrupt: str,
        decision: Decision,
        *,
        even_if_unable: bool = False,
        actor: str | None = None,
        invitee: str | None = None,
        check_debugger: Callable[[str], None] | None = None,
    ) -> str:
        """Record a decision and dispatch its run. Returns the run's id.

        Raises Conflict if the interrupt is closed, or has this person's yes already. They are the account `actor`, or
        the invited address `invitee`. A server records a decision `even_if_unable` to execute the run, and leaves that
        to a process with its tools. At a breakpoint, `check_debugger` is given the run's id, and may refuse.
        """

        def record() -> str:
            row = self.store.interrupts.get(interrupt)
            if row.is_breakpoint and check_debugger:
                check_debugger(row.run_id)
            if row.status != "open":
                raise Conflict(why_closed(row))
            if not even_if_unable:
                self.dispatch.check_executable(row.run_id)
            asked = json.loads(row.request)
            deciders = Deciders(self.store, asked, row.run_id)
            person = deciders.invitee(invitee) if invitee is not None else deciders.account(actor)
            person = person or Person(actor_name(None))
            value, files = split_files(decision.value, paths=True)
            plain = decision.model_copy(update={"value": value}) if files else decision
            _reject_preview_edit(plain, asked)
            decided = plain.validate_against(asked, by=person.name)
            decided |= {"invitee": person.address} if person.address else {}
            if files:
                self.store.files.grant(row.run_id, files)
            if deciders.quorum > 1 and decided["decision"] == "approve":
                tally = deciders.tally(person, json.loads(row.approvals))
                self.store.interrupts.vote(row, decided, tally, queue=self.dispatch.queue)
            else:
                self.store.interrupts.decide(row, decided, queue=self.dispatch.queue)
            return row.run_id

        run = await asyncio.to_thread(record)
        self.dispatch.submit(partial(self.supervisor.schedule, run))
        return run

    async def resume(self, run: str, *, model: str | None = None, even_if_cancelled: bool = False) -> str:
        """Dispatch a run that has failed, crashed or finished waiting.

        A batch resumes a row `even_if_cancelled`, since a row never gets a second run.
        """

        def reopen() -> None:
            self.dispatch.check_executable(run)
            self.store.runs.reopen(
                run, validate_model(model), queue=self.dispatch.queue, even_if_cancelled=even_if_cancelled
            )
            self.store.interrupts.expire_due([run], queue=self.dispatch.queue)
            self.store.runs.wake_due(run, queue=self.dispatch.queue)

        await asyncio.to_thread(reopen)
        self.dispatch.submit(partial(self.supervisor.schedule, run))
        return run

    async def cancel(self, run: str) -> str:
        """Ask the run to stop. Its open interrupts are withdrawn at once."""
        await asyncio.to_thread(self.store.runs.request_cancel, run)
        self.supervisor.schedule(run)  # ending a run needs no worker
        return run

    def watch(self, run: str, after: int = 0, *, through_pauses: bool = False) -> AsyncGenerator[Event]:
        """The events with a `seq` above `after`, past and future, until the run ends or pauses."""
        until = _ENDED if through_pauses else _ENDED | {"paused"}
        return watch(self.store, self.supervisor, run, after, until)

    async def wait(self, run: str) -> Result:
        """The result, once the run has ended or paused."""
        if (row := await self.supervisor.join(run)) and row.status == "completed":
            return Result.of(row, [])
        after, until = await self.last_seq(run), _ENDED | {"paused"}
        watching = watch(self.store, self.supervisor, run, after, until, skip_stored=True)
        async with aclosing(watching) as events:
            async for _ in events:
                pass
        return await self.current_result(run)

    async def watch_or_abort(self, run: str, after: int) -> AsyncGenerator[Event]:
        """As `watch`, but the run is aborted if the caller leaves early. It can then be resumed."""
        try:
            async with aclosing(self.watch(run, after)) as events:
                async for event in events:
                    yield event
        finally:
            await self.supervisor.abort(run)

    async def wait_or_abort(self, run: str) -> Result:
        """As `wait`, but the run is aborted if the caller is cancelled. It can then be resumed."""
        try:
            return await self.wait(run)
        finally:
            await self.supervisor.abort(run)

    async def current_result(self, run: str) -> Result:
        """The run's result as it stands now."""

        def read() -> Result:
            summary = self.store.summaries.get(run)
            stall_reason = self.stall_reason(summary.run)
            if self._previews:
                return Result.previewed(summary, stall_reason, None)
            return Result.of(summary.run, summary.interrupts, stall_reason)

        return await asyncio.to_thread(read)

    def iter_results(self, filter: Filter, limit: int, after: str = "") -> Iterator[Result]:
        """The results of the runs that match, newest first, with previews of large values. Blocks, and reads lazily."""
        for summary in self.store.summaries.previews(self.store.lists.run_ids(filter, limit, after)):
            yield Result.previewed(summary, self.stall_reason(summary.run), limits.LISTED_BYTES)

    def iter_waiting(self, limit: int, scope: Scope = EVERYTHING) -> Iterator[Interrupt]:
        """The open interrupts, oldest first, with previews of large values. Blocks, and reads lazily."""
        for asked, run in self.store.summaries.waiting(limit, scope):
            yield Interrupt.of(asked, run, limits.LISTED_BYTES)

    async def results(self, limit: int, flow_id: str | None = None) -> list[Result]:
        return await asyncio.to_thread(lambda: list(self.iter_results(Filter(flow_id or ""), limit)))

    async def waiting(self, limit: int) -> list[Interrupt]:
        return await asyncio.to_thread(lambda: list(self.iter_waiting(limit)))

    async def last_seq(self, run: str) -> int:
        return await asyncio.to_thread(self.store.journal.last_seq, run)

    def stall_reason(self, run: RunRow) -> str | None:
        """Why no process is executing a run that has work to do, or None. Blocks."""
        if run.status != "running" or has_live_owner(run):
            return None
        return self.dispatch.why_unclaimed(run) or self.store.run_queue.why_queued(run)

    def lacks_model(self, document: Document, flow_id: str | None) -> bool:
        """Whether the flow needs a default model, and none that it may use is connected. Blocks."""
        return needs_default_model(document) and FlowConnections(self.store, flow_id).default_model() is None

    async def sweep_forever(self) -> None:
        """Fire timers, take over orphaned runs and prune old ones, until cancelled."""
        await sweep_forever(self.store, self.supervisor)

    async def close(self) -> None:
        """Stop executing runs, for good."""
        await self.supervisor.close()


def _is_example(input: Any, schema: dict[str, Any] | None) -> bool:
    return isinstance(examples := (schema or {}).get("examples"), list) and input in examples


def _reject_preview_edit(decision: Decision, asked: dict[str, Any]) -> None:
    """Refuse an edit that was made from a truncated preview of the value."""
    is_edit = decision.decision != "reject" and decision.value is not None
    if is_edit and is_made_from_preview(validate_argument(decision.value, "The decision"), asked["value"]):
        raise WaylineError(
            "The value is a list's preview, so most of the real one would be lost. Leave it out to approve the whole, "
            f"or edit what GET /api/interrupts/{asked['id']} gives."
        )


def validate_model(model: str | None) -> str | None:
    try:
        return reject_unsafe_model_name(model)
    except ValueError as error:
        raise WaylineError(f"The model {error}.") from None


def _validate_thread(thread: str | None) -> str | None:
    if thread is not None and not (isinstance(thread, str) and 0 < len(thread) <= 200 and thread.isprintable()):
        raise WaylineError("A thread's id is a text of 1 to 200 printable characters.")
    return thread


def validate_input(input: Any, document: Document) -> Any:
    """The input as plain JSON. Raises WaylineError if it does not fit the flow's `input_schema`."""
    value = validate_argument(input, "The input")
    if reason := schema_mismatch(value, document.input_schema):
        raise WaylineError(f"The input does not fit this flow's input_schema: {reason}.")
    return value
