"""A session: one period of a run's execution under one lease, from `workflow_start` until it ends or pauses."""

import asyncio
import copy
import json
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pydantic import JsonValue

from engine.connectors.mail.connection import Mailbox
from engine.errors import StepError
from engine.flow.document import Document
from engine.runs.containment.executor import execute_contained
from engine.runs.debugging.debugger import Debugger
from engine.runs.deciders import Deciders
from engine.runs.plans import document_of
from engine.runs.streaming.event_bus import EventBus
from engine.runs.supervision.history_cache import cache_history, load_history
from engine.runs.supervision.live_connectors import LiveConnectors
from engine.runs.tracing.setup import with_tracing
from engine.runtime.definition.node import Kinds
from engine.runtime.definition.tools import Toolbox
from engine.runtime.execution.flow_executor import RunEnding, execute_flow, failed_ending
from engine.runtime.execution.step import ExecutionContext
from engine.runtime.journal.events import JOURNAL_VERSION, Event
from engine.runtime.journal.history import History
from engine.runtime.journal.writer import Journal
from engine.store import Store
from engine.store.db.group_commit import OnDone
from engine.store.db.tables import InterruptRow, RunRow
from engine.store.debugging import Debugging
from engine.store.runs.leases import Lease, LeaseLost

_MAX_IDLE_STARTS = 8
_ADMISSION_SECONDS = 0.05  # how often a run that the crash guard holds back asks again
# After so many idle starts, only so many such runs execute at once. The last rule that applies is the one that counts.
_AT_ONCE = {2: 16, 4: 1}
_KEEPS_CRASHING = "Its process keeps dying at the same step, perhaps because of it. Resume the run to try again."


class LoadedRun(NamedTuple):
    """A run with all that a session needs to begin: its row, flow, history and initial state."""

    run: RunRow
    document: Document
    history: History
    state: dict[str, JsonValue]
    refusal: RunEnding | None = None  # how it ends at once, if it must not execute


class CrashLoopGuard:
    """Tells a run that kills its process from those that only die with it.

    Runs that have started again and again without recording anything take turns, and waiting is not counted as a start.
    So the count goes on rising only for the one to blame.
    """

    def __init__(self) -> None:
        self._admitted: dict[int, set[History]] = {starts: set() for starts in _AT_ONCE}

    def admit(self, history: History) -> bool:
        """Whether the run may begin now. Its turn lasts until it records something, or is released."""
        if not (starts := max((starts for starts in _AT_ONCE if starts <= history.empty_sessions), default=0)):
            return True
        admitted = self._admitted[starts] = {other for other in self._admitted[starts] if other.empty_sessions}
        if len(admitted) < _AT_ONCE[starts]:
            admitted.add(history)
        return history in admitted

    def release(self, history: History) -> None:
        for admitted in self._admitted.values():
            admitted.discard(history)


class RunSession:
    """Executes a run until it ends or pauses, and stores its journal.

    Meanwhile it takes signals from the store: decisions, a request to cancel, and the loss of its lease.
    """

    def __init__(self, store: Store, lease: Lease, bus: EventBus, tools: Toolbox, pace: float, kinds: Kinds) -> None:
        self.lease, self._kinds = lease, kinds
        self._store, self._bus, self._tools, self._pace = store, bus, tools, pace
        self._signalled = asyncio.Event()
        self._is_aborted = False

    def wake(self) -> None:
        """Have the session read its signals from the store."""
        self._signalled.set()

    def abort(self) -> None:
        """End as a failure that can be resumed, so that no process continues a run whose caller has gone."""
        self._is_aborted = True
        self.wake()

    async def run(self, crash_guard: CrashLoopGuard, new: LoadedRun | None = None) -> RunRow | None:
        """Execute the run, and return its row as this leaves it. A `new` run has nothing to load from the store.

        Raises LeaseLost or StoreError. If it is cancelled, the run is left as a crash would leave it.
        """
        start = new or await asyncio.to_thread(self._load)
        try:
            while not (start.refusal or crash_guard.admit(start.history) or await self._sleep_and_check_stop()):
                pass
            return await self._run_journaled(start, is_new=new is not None)
        finally:
            crash_guard.release(start.history)

    async def _sleep_and_check_stop(self) -> bool:
        """Wait a moment, and say whether the run is to stop. If so, it needs no turn from the crash guard."""
        await asyncio.sleep(_ADMISSION_SECONDS)
        if not self._signalled.is_set():
            return False
        self._signalled.clear()
        return self._is_aborted or (await asyncio.to_thread(self._read_signals))[0]

    async def _run_journaled(self, start: LoadedRun, *, is_new: bool) -> RunRow | None:
        """Open the journal, and execute the graph between a `workflow_start` and a `workflow_end`."""
        run, document, history, state, refusal = start
        self._bus.begin(run.id, history.seq, self.lease.epoch)
        publish, durable = with_tracing(self._bus.publish, run, history.secrets), self._store.database.is_durable
        journal = self._journal = Journal(
            run.id, history, self._save_events, publish, self._withdraw_interrupts, durable=durable
        )
        journal.is_owned = self.lease.is_current
        connectors = LiveConnectors(self._store, self.lease, run.model, run.flow_id)
        check = partial(self._why_undecidable, run, connectors)
        execution = ExecutionContext(
            journal, connectors, self._tools, document.budget, run.rehearsal, self._pace, why_undecidable=check
        )
        beginning: dict[str, Any] = {} if history.run or refusal else {"input": json.loads(run.input), "state": state}
        if beginning and run.headers:
            beginning["headers"] = json.loads(run.headers)
        if run.journal_version < JOURNAL_VERSION and not history.upgraded_at:
            beginning["upgraded"] = True
        try:
            journal.append("workflow_start", rehearsal=run.rehearsal, **beginning)
            if history.empty_sessions > 1:
                await journal.commit()  # so that it is counted, even if this session dies too
            end = (not is_new and await self._apply_signals()) or refusal or await self._execute(execution, start)
            if end["status"] in ("failed", "cancelled"):
                journal.cancel_open_steps()
            result = {"status": None, "output": None, "error": None, **end}
            journal.append("workflow_end", **result, steps=len(history.finished))
        finally:
            journal.is_closed = True
            try:
                await journal.commit()
            finally:
                self._bus.end(run.id)
                await connectors.close()
        if end["status"] == "paused":
            cache_history(self._store, self.lease, history)
        del self._journal  # it refers back to this, and would wait for the garbage collector
        return self._last_save.result()

    def _load(self) -> LoadedRun:
        store = self._store
        run = store.runs.get(self.lease.run)
        document = document_of(store, run, self._kinds)
        state, memories = store.threads.load_thread_state(run)
        history = load_history(store, self.lease, memories)
        if asked := {id for ids in history.open_interrupts.values() for id in ids}:
            store.interrupts.reopen(self.lease, asked)
        return LoadedRun(
            run, document, history, copy.deepcopy(document.state) | state, self._ending_if_refused(run, history)
        )

    def _ending_if_refused(self, run: RunRow, history: History) -> RunEnding | None:
        if ahead := self._store.threads.blocker_of(run):
            return failed_ending(StepError("thread", f"{self._store.threads.why_blocked(ahead)} Then resume this run."))
        return (
            failed_ending(StepError("crash", _KEEPS_CRASHING)) if history.empty_sessions >= _MAX_IDLE_STARTS else None
        )

    async def _why_undecidable(self, run: RunRow, connectors: LiveConnectors, terms: dict[str, Any]) -> str | None:
        """Why a request with these terms could never be decided, or None if it could."""
        if "invite" in terms and not run.rehearsal:
            try:
                await connectors.load_connection(Mailbox, terms["mailbox"])
            except StepError as error:
                return f"cannot send its invitations. {error.message}"
        return await asyncio.to_thread(Deciders(self._store, terms, run.id).why_too_few)

    def _save_events(self, batch: list[Event], on_done: OnDone) -> None:
        history = self._journal.history
        state = history.state if history.run and batch[-1]["type"] == "workflow_end" else None
        self._last_save = self._store.journal.append(self.lease, batch, state, on_done)

    async def _withdraw_interrupts(self, interrupts: list[str]) -> None:
        """Close these interrupts, and append any decision that came first."""
        await self._journal.commit()
        await asyncio.to_thread(self._store.interrupts.withdraw, self.lease, interrupts)
        if await self._apply_signals():
            self.wake()

    async def _execute(self, execution: ExecutionContext, start: LoadedRun) -> RunEnding:
        """Execute the graph until it ends, a signal stops it, or the journal cannot be stored."""
        journal = execution.journal
        if start.run.debugging:
            read_journal = partial(self._store.journal.read, start.run.id)
            execution = replace(execution, debugger=Debugger(start.document, Debugging.of(start.run), read_journal))
        execute = partial(execute_contained, self._store, start.run) if start.run.containment else execute_flow
        executing = asyncio.create_task(execute(execution, start.document))
        stopping = asyncio.create_task(self._wait_for_stop())
        try:
            await asyncio.wait([executing, stopping, journal.write_error], return_when=asyncio.FIRST_COMPLETED)
            if journal.write_error.done():
                raise journal.write_error.result()
            return executing.result() if executing.done() else stopping.result()
        finally:
            executing.cancel()
            stopping.cancel()
            if not executing.done():
                await asyncio.wait([executing])
            for task in (executing, stopping):
                if task.done() and not task.cancelled():
                    task.exception()  # if there are two, one is enough to tell of

    async def _wait_for_stop(self) -> RunEnding:
        while True:
            await self._signalled.wait()
            if end := await self._apply_signals():
                return end

    async def _apply_signals(self) -> RunEnding | None:
        """Copy new decisions into the journal. Returns how the run ends, if it is to stop."""
        self._signalled.clear()
        cancel_requested, decided = await asyncio.to_thread(self._read_signals)
        for row in decided:
            if row.id not in self._journal.history.decisions:
                asked = json.loads(row.request)
                place = {name: asked[name] for name in ("node", "path", "within", "id") if name in asked}
                self._journal.append("decision", **place, **json.loads(row.decision or "{}"))
        if cancel_requested:
            return {"status": "cancelled"}
        if self._is_aborted:
            return failed_ending(StepError("interrupted", "The run was interrupted. Resume it to carry on."))
        return None

    def _read_signals(self) -> tuple[bool, list[InterruptRow]]:
        """Whether a cancel is requested, and the decisions that the journal lacks. Raises LeaseLost."""
        run = self._store.runs.get(self.lease.run)
        if run.epoch != self.lease.epoch:
            raise LeaseLost
        return run.cancel_requested, self._store.interrupts.unapplied_decisions(run.id)
