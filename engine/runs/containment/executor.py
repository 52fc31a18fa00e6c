"""Executes a contained run, which never pauses: it skips long waits, and ends at its first approval."""

import asyncio
from dataclasses import replace

from engine.errors import StepError
from engine.flow.document import Document
from engine.runs.containment.interceptor import ContainingInterceptor
from engine.runs.containment.rehearsal import RehearsalInterceptor
from engine.runs.containment.scripted_decisions import decide_as_scripted
from engine.runs.containment.sharing import SharedCalls, read_calls
from engine.runs.containment.waits import SkippedWaits
from engine.runtime.execution.flow_executor import RunEnding, execute_flow, failed_ending
from engine.runtime.execution.step import ExecutionContext
from engine.store import Store
from engine.store.db.tables import RunRow
from engine.store.flow_connections import FlowConnections
from engine.store.runs.run_store import Containment


async def execute_contained(store: Store, run: RunRow, context: ExecutionContext, document: Document) -> RunEnding:
    """As `execute_flow`, on the terms of the run's `Containment`.

    Every branch goes as far as it can before an approval ends the run, so which one that is does not depend on timing.
    """
    terms, journal = Containment.of(run) or Containment(), context.journal

    def load() -> SharedCalls:
        default_model = FlowConnections(store, run.flow_id).default_model()
        earlier = read_calls(store, terms.reuse)
        is_timed = bool(earlier) and any(node.timeout or node.races() for _, node in document.in_use(document.nodes))
        return SharedCalls(journal.history, earlier, run.model, default_model, is_timed=is_timed)

    shared, waits = await asyncio.to_thread(load), SkippedWaits(journal)
    if terms.decisions is None:
        interceptor = ContainingInterceptor(shared, waits, may_act=terms.effects)
    else:  # which never acts, since it passes approvals that nobody gave
        interceptor = RehearsalInterceptor(shared, waits, terms)
    context = replace(context, interceptor=interceptor, why_undecidable=None, pace=0)
    if terms.is_judge and isinstance(given := journal.history.input, dict):
        journal.history.names = {name: given.get(name) for name in ("output", "row")} | journal.history.names
    while (end := await execute_flow(context, document))["status"] == "paused":
        if first := interceptor.first_request(document):
            try:
                if terms.decisions is not None and decide_as_scripted(first, terms.decisions):
                    interceptor.forget(first)
                    journal.history.suspended.clear()
                    continue
            except StepError as error:
                return failed_ending(error)
            journal.cancel_open_steps()
            if terms.is_judge:
                message = f"{first.step.node.title} asks a person, which a judge cannot do. Remove it."
                return failed_ending(StepError("contained", message, first.step.node.id))
            journal.append("notice", message=f"The run ended at {first.step.node.title}, and nobody was asked.")
            return {"status": "completed", "output": first.value}
        if not waits.advance():
            raise RuntimeError("A contained run is suspended, and waits for nothing.")
        journal.history.suspended.clear()
    return end
