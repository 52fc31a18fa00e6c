"""The use cases. The pages, the HTTP API, the MCP server and the command line reach the engine only through these.

A use case is a method that takes the `Principal` first. It checks their permission, and names them in any
entry that it adds to the audit log. A plain method blocks, so async code calls it in a thread.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import WaylineError
from engine.services.permissions import ANONYMOUS, LOCAL_USER, Principal

if TYPE_CHECKING:
    from engine.cluster.worker import Worker
    from engine.runs.runner import Runner
    from engine.runtime.definition.tools import Toolbox
    from engine.services.account_invitations import AccountInvitationService
    from engine.services.accounts import AccountService
    from engine.services.apis import ApiService
    from engine.services.authoring import AuthoringService
    from engine.services.changes import ChangeService
    from engine.services.collections import CollectionService
    from engine.services.connections import ConnectionService
    from engine.services.conversations import ConversationService
    from engine.services.datasets import DatasetService
    from engine.services.debugging import DebuggingService
    from engine.services.evaluations import EvaluationService
    from engine.services.examples import ExampleService
    from engine.services.files import FileService
    from engine.services.flow_limits import LimitService
    from engine.services.flows import FlowService
    from engine.services.gates import GateService
    from engine.services.groups import GroupService
    from engine.services.history import HistoryService
    from engine.services.inbox import InboxService
    from engine.services.invitations import InvitationService
    from engine.services.maintenance import MaintenanceService
    from engine.services.models import ModelService
    from engine.services.monitoring.metrics import MetricsService
    from engine.services.monitoring.overview import OverviewService
    from engine.services.presence import PresenceService
    from engine.services.projects import ProjectService
    from engine.services.publishing import PublishingService
    from engine.services.recovery import RecoveryService
    from engine.services.runs import RunService
    from engine.services.shares import ShareService
    from engine.services.sign_ins import SignInService
    from engine.services.single_sign_on import SingleSignOnService
    from engine.services.tables import TableService
    from engine.services.triggers import TriggerService
    from engine.services.visits import VisitService

__all__ = ["ANONYMOUS", "LOCAL_USER", "Principal", "Services"]

_REHEARSAL_PACE = 0.9


class Services:
    """Every service of one database. Each is imported on first use, so a command loads only what it needs.

    A server (`is_server`) paces rehearsals, previews large values, and leaves runs to workers on PostgreSQL.
    """

    def __init__(self, database: str | Path | None, tools: Toolbox | None = None, *, is_server: bool = False) -> None:
        from engine.store import open_store

        self._store, self._tools, self._is_server = open_store(database), tools, is_server

    @cached_property
    def accounts(self) -> AccountService:
        from engine.services.accounts import AccountService

        return AccountService(self._store)

    @cached_property
    def account_invitations(self) -> AccountInvitationService:
        from engine.services.account_invitations import AccountInvitationService

        return AccountInvitationService(self._store)

    @cached_property
    def flows(self) -> FlowService:
        from engine.services.flows import FlowService

        return FlowService(self._store)

    @cached_property
    def publishing(self) -> PublishingService:
        from engine.services.publishing import PublishingService

        return PublishingService(self._store, self.tools)

    @cached_property
    def gates(self) -> GateService:
        from engine.services.gates import GateService

        return GateService(self._store, self.evaluations)

    @cached_property
    def triggers(self) -> TriggerService:
        from engine.services.triggers import TriggerService

        return TriggerService(self._runner)

    @cached_property
    def runs(self) -> RunService:
        from engine.services.runs import RunService

        return RunService(self._runner)

    @cached_property
    def debugging(self) -> DebuggingService:
        from engine.services.debugging import DebuggingService

        return DebuggingService(self._store)

    @cached_property
    def authoring(self) -> AuthoringService:
        from engine.services.authoring import AuthoringService

        return AuthoringService(self._runner)

    @cached_property
    def models(self) -> ModelService:
        from engine.services.models import ModelService

        return ModelService(self._store)

    @cached_property
    def recovery(self) -> RecoveryService:
        from engine.services.recovery import RecoveryService

        return RecoveryService(self._runner)

    @cached_property
    def limits(self) -> LimitService:
        from engine.services.flow_limits import LimitService

        return LimitService(self._store)

    @cached_property
    def files(self) -> FileService:
        from engine.services.files import FileService

        return FileService(self._store)

    @cached_property
    def history(self) -> HistoryService:
        from engine.services.history import HistoryService

        return HistoryService(self._runner)

    @cached_property
    def overview(self) -> OverviewService:
        from engine.services.monitoring.overview import OverviewService

        return OverviewService(self._store)

    @cached_property
    def metrics(self) -> MetricsService:
        from engine.services.monitoring.metrics import MetricsService

        return MetricsService(self._store)

    @cached_property
    def inbox(self) -> InboxService:
        from engine.services.inbox import InboxService

        return InboxService(self._runner, is_server=self._is_server)

    @cached_property
    def conversations(self) -> ConversationService:
        from engine.services.conversations import ConversationService

        return ConversationService(self._runner)

    @cached_property
    def tables(self) -> TableService:
        from engine.services.tables import TableService

        return TableService(self._runner)

    @cached_property
    def datasets(self) -> DatasetService:
        from engine.services.datasets import DatasetService

        return DatasetService(self._store)

    @cached_property
    def evaluations(self) -> EvaluationService:
        from engine.services.evaluations import EvaluationService

        return EvaluationService(self._runner)

    @cached_property
    def examples(self) -> ExampleService:
        from engine.services.examples import ExampleService

        return ExampleService(self._store)

    @cached_property
    def connections(self) -> ConnectionService:
        from engine.services.connections import ConnectionService

        return ConnectionService(self._store)

    @cached_property
    def apis(self) -> ApiService:
        from engine.services.apis import ApiService

        return ApiService(self._store)

    @cached_property
    def sign_ins(self) -> SignInService:
        from engine.services.sign_ins import SignInService

        return SignInService(self._store)

    @cached_property
    def collections(self) -> CollectionService:
        from engine.services.collections import CollectionService

        return CollectionService(self._store)

    @cached_property
    def projects(self) -> ProjectService:
        from engine.services.projects import ProjectService

        return ProjectService(self._store)

    @cached_property
    def groups(self) -> GroupService:
        from engine.services.groups import GroupService

        return GroupService(self._store)

    @cached_property
    def single_sign_on(self) -> SingleSignOnService:
        from engine.services.single_sign_on import SingleSignOnService

        return SingleSignOnService(self._store)

    @cached_property
    def invitations(self) -> InvitationService:
        from engine.services.invitations import InvitationService

        return InvitationService(self._runner)

    @cached_property
    def shares(self) -> ShareService:
        from engine.services.shares import ShareService

        return ShareService(self._store)

    @cached_property
    def visits(self) -> VisitService:
        from engine.services.visits import VisitService

        return VisitService(self._runner, self.changes)

    @cached_property
    def changes(self) -> ChangeService:
        from engine.services.changes import ChangeService

        return ChangeService(self._runner)

    @cached_property
    def presence(self) -> PresenceService:
        from engine.services.presence import PresenceService

        return PresenceService(self._store)

    @cached_property
    def maintenance(self) -> MaintenanceService:
        from engine.services.maintenance import MaintenanceService

        return MaintenanceService(self._store)

    @cached_property
    def tools(self) -> Toolbox:
        """The tools that flows can call in this process."""
        from engine.runtime.definition.built_in_tools import BUILT_IN

        return BUILT_IN | (self._tools or {})

    @property
    def database_name(self) -> str:
        """The database's path or address, without any password."""
        return self._store.database.backend.name

    def calls_models(self) -> bool:
        """Whether this server is likely to call a model itself: one is connected, and there are no workers."""
        return not self._store.database.is_shared and bool(self._store.connections.default_model())

    def create_worker(self, concurrency: int) -> Worker:
        """A worker that executes the queued runs of a PostgreSQL database."""
        if not self._store.database.is_shared:
            raise WaylineError(
                "Workers need PostgreSQL: set WAYLINE_DB to its URL. On SQLite the studio does the work itself."
            )
        from engine.cluster.worker import Worker

        return Worker(self._runner, concurrency)

    @asynccontextmanager
    async def background_work(self) -> AsyncIterator[None]:
        """Fire timers and schedules, send notifications, and recover the runs that a crash cut off. Closes on exit."""
        from engine.background import run_periodic_tasks

        jobs = self._runner.sweep_forever(), run_periodic_tasks(self._runner), self.changes.watch_forever()
        tasks = [asyncio.create_task(job) for job in (*jobs, self.presence.relay_forever())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await self.close()

    async def close(self) -> None:
        """Stop this process's work on runs. Another can resume them."""
        await self._runner.close()

    @cached_property
    def _runner(self) -> Runner:
        from engine.runs.runner import Runner
        from engine.runs.supervision.dispatch import LocalDispatch, QueuedDispatch

        if not self._is_server:
            return Runner(self._store, self._tools)
        dispatch = QueuedDispatch if self._store.database.is_shared else LocalDispatch
        return Runner(self._store, self._tools, pace=_REHEARSAL_PACE, dispatch=dispatch, previews=True)
