"""Transient runs, which are held in memory and leave no record. They reach only models and their own tools."""

import asyncio
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, cast

from engine.flow.checks import require_runnable
from engine.flow.document import RawJson
from engine.runtime.chat import ChatClient
from engine.runtime.connectors import Connectors
from engine.runtime.definition.tools import Toolbox
from engine.runtime.execution.flow_executor import RunEnding, execute_flow
from engine.runtime.execution.step import ExecutionContext
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.runtime.journal.writer import Journal
from engine.store.runs.starts import new_run_id


async def run_transient(
    flow: RawJson, input: Any, tools: Toolbox, models: ChatClient, on_event: Callable[[Event], None]
) -> RunEnding:
    """Run a flow that asks no person to its end, in the caller's task."""
    document = await asyncio.to_thread(require_runnable, flow, tools)
    journal = Journal(new_run_id(), History(), None, on_event, _withdraw_nothing)
    journal.append("workflow_start", rehearsal=False, input=input, state=document.state)
    connectors = cast(Connectors, SimpleNamespace(chat=models.chat))
    end = await execute_flow(ExecutionContext(journal, connectors, tools, document.budget), document)
    await journal.commit()
    return end


async def _withdraw_nothing(_interrupts: list[str]) -> None: ...
