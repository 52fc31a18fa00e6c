"""What a model that draws flows needs, besides reading and saving them."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from engine.flow.document import RawJson
from engine.origins import EVALUATION_ORIGIN
from engine.runs.runner import Runner
from engine.runs.supervision.live_connectors import create_model_client
from engine.runtime.definition.tools import Toolbox
from engine.runtime.execution.flow_executor import RunEnding
from engine.runtime.journal.events import Event
from engine.services.files import with_uploads
from engine.services.permissions import ANY_PROJECT, FLOW, Permission, Principal, requires
from engine.store.flow_connections import FlowConnections
from engine.store.runs.run_store import Containment, Origin
from engine.workbench.transient import run_transient


class AuthoringService:
    """Rehearses flows for a model, and runs the editor's assistant."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._store = runner, runner.store

    @requires(Permission.RUN, on=FLOW)
    def default_model(self, principal: Principal, flow_id: str) -> str | None:
        """The model that the flow gets if it names none. Blocks."""
        return FlowConnections(self._store, flow_id).default_model()

    @requires(Permission.EDIT, on=ANY_PROJECT)
    def approver_groups(self, principal: Principal) -> list[str]:
        """The groups that an approval can name, each as `@name`, without their members. Blocks."""
        return [f"@{name}" for name, members in self._store.groups.all().items() if members]

    @requires(Permission.RUN, on=FLOW)
    async def rehearse(
        self,
        principal: Principal,
        flow_id: str,
        flow: RawJson,
        input: Any,
        decisions: Mapping[str, Any],
        failures: Mapping[str, int],
        *,
        live: bool = False,
        sealed: bool = False,
    ) -> str:
        """Start a run of `flow` that acts on nothing, with the connections of the saved flow. Returns its id.

        Samples stand in for models unless it is `live`. If it is `sealed`, it does not even read from other systems.
        Like an evaluation's runs, it is left out of lists and counts.
        """
        terms = Containment(decisions=decisions, failures=failures, is_sealed=sealed)
        return await self._runner.start(
            flow,
            await with_uploads(self._store, principal, input),
            rehearse=not live,
            flow_id=flow_id,
            origin=Origin(EVALUATION_ORIGIN, containment=terms),
            started_by=principal.account,
        )

    @requires(Permission.RUN, on=FLOW)
    async def assist(
        self,
        principal: Principal,
        flow_id: str,
        assistant: RawJson,
        input: Any,
        tools: Toolbox,
        on_event: Callable[[Event], None],
    ) -> RunEnding:
        """Run an assistant's flow with the models that the saved flow may use. Cancelling this stops it."""
        models = await asyncio.to_thread(create_model_client, self._store, only=FlowConnections(self._store, flow_id))
        return await run_transient(assistant, input, tools, models, on_event)
