"""The requests that wait for a person, and deciding them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import JsonValue

from engine.errors import Forbidden
from engine.runs.deciders import Deciders
from engine.runs.decisions import Decision
from engine.runs.results import Interrupt
from engine.runs.runner import Runner
from engine.runtime.journal.decisions import successor_id
from engine.runtime.journal.event_types import Vote
from engine.services.files import with_uploads
from engine.services.permissions import ANY_PROJECT, REQUEST, RUN, Permission, Principal, Rule, requires
from engine.services.revisions import changes_in
from engine.store.db.search import PhraseSearch
from engine.store.runs.interrupts import past_tense, why_closed
from engine.store.runs.lists import Filter

__all__ = ["InboxService", "PhraseSearch", "RequestDetails", "RequestSummary", "past_tense"]


@dataclass(frozen=True)
class RequestSummary:
    """A request as a list shows it, without its values."""

    id: str
    run: str
    seq: int
    flow_name: str
    created: float
    decided: float | None
    rehearsal: bool
    origin: str | None  # only if its run is a fork or a trial


@dataclass(frozen=True)
class RequestDetails:
    """A request, whole, and whether this principal can still decide it."""

    interrupt: Interrupt
    origin: str | None  # only if its run is a fork or a trial
    forbidden_reason: str | None  # why this principal may not decide it
    closed: str | None  # why nobody can any more
    is_replaced: bool  # whether an edit has closed it, which opens a new one


class InboxService:
    """Lists approvals and questions, and records decisions.

    A server records a decision even if it lacks the tools to carry the run on, and leaves that to another process.
    """

    def __init__(self, runner: Runner, *, is_server: bool) -> None:
        self._runner, self._store, self._is_server = runner, runner.store, is_server

    @requires(Permission.REVIEW, on=REQUEST)
    async def decide(self, principal: Principal, id: str, decision: Decision) -> str:
        """Record a decision, and return the run's id. Raises Conflict if it comes too late, or is a second yes."""
        if (value := await with_uploads(self._store, principal, decision.value)) is not decision.value:
            decision = decision.model_copy(update={"value": value})
        check = partial(self._check_debugger, principal)
        return await self._runner.decide(
            id, decision, even_if_unable=self._is_server, actor=principal.account, check_debugger=check
        )

    @requires(Permission.REVIEW, on=REQUEST)
    def get(self, principal: Principal, id: str) -> RequestDetails:
        row = self._store.interrupts.get(id)
        run = self._store.summaries.metadata(row.run_id)
        return RequestDetails(
            Interrupt.of(row, run),
            origin=run.origin if run.forked_from else None,
            forbidden_reason=self.why_forbidden(principal, run.id, json.loads(row.request)),
            closed=None if row.status == "open" else why_closed(row),
            is_replaced=row.decision is not None and json.loads(row.decision)["decision"] == "edit",
        )

    @requires(Permission.REVIEW, on=REQUEST)
    def request_and_decision(self, principal: Principal, id: str) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """The request, with the id of its `run`, and its decision, as the journal has them."""
        row = self._store.interrupts.get(id)
        return json.loads(row.request) | {"run": row.run_id}, json.loads(row.decision) if row.decision else None

    @requires(Permission.REVIEW, on=RUN)
    def why_forbidden(self, principal: Principal, run: str, request: dict[str, Any]) -> str | None:
        """Why a request's `approvers` or `not_own` keep this principal from deciding it."""
        return Deciders(self._store, request, run).why_forbidden(principal.account) if principal.account else None

    @requires(Permission.REVIEW, on=REQUEST)
    def is_open(self, principal: Principal, id: str) -> bool:
        """Whether it still waits. Its value, which may be large, is not read."""
        return self._store.interrupts.is_open(id)

    @requires(Permission.REVIEW, on=REQUEST)
    def approvals(self, principal: Principal, id: str) -> list[Vote]:
        """The yeses that it has towards its quorum. Its value, which may be large, is not read."""
        return self._store.interrupts.approvals(id)

    @requires(Permission.REVIEW, on=REQUEST)
    def changes(self, principal: Principal, id: str) -> list[JsonValue]:
        """What edits have changed since it was first asked, as a table."""
        row = self._store.interrupts.get(id)
        return changes_in(self._store, json.loads(row.request), row.run_id)

    @requires(Permission.REVIEW, on=REQUEST)
    def latest_revision(self, principal: Principal, id: str) -> str:
        """The id of the last request that edits have opened in this one's place, or else its own."""
        while self._store.interrupts.exists(successor_id(id)):
            id = successor_id(id)
        return id

    @requires(Permission.REVIEW, on=RUN)
    def first_asked_after(self, principal: Principal, run: str, time: float) -> str | None:
        """The id of the run's first open request that was made after that time."""
        return self._store.interrupts.first_asked_after(run, time)

    @requires(Permission.REVIEW, on=ANY_PROJECT)
    def count_waiting(self, principal: Principal) -> int:
        return self._store.interrupts.count_waiting(principal.scope(Permission.REVIEW), principal.account)

    @requires(Permission.REVIEW, on=ANY_PROJECT)
    def waiting(self, principal: Principal, limit: int) -> Iterator[Interrupt]:
        """The open requests, oldest first, with previews of large values. They are read lazily."""
        return self._runner.iter_waiting(limit, principal.scope(Permission.REVIEW))

    @requires(Permission.REVIEW, on=ANY_PROJECT)
    def search(
        self, principal: Principal, filter: Filter, limit: int, offset: int = 0, *, decided: bool = False
    ) -> list[RequestSummary]:
        """Those that wait, oldest first; or those that are decided, latest first."""
        filter = replace(filter, scope=principal.scope(Permission.REVIEW))
        return [
            RequestSummary(
                row.id,
                row.run_id,
                row.seq,
                row.flow_name,
                row.created,
                row.decided,
                row.rehearsal,
                row.origin if row.forked_from else None,
            )
            for row in self._store.lists.interrupts(filter, limit, offset, decided=decided)
        ]

    def _check_debugger(self, principal: Principal, run: str) -> None:
        """Refuse anyone but the designer whose run waits at a breakpoint."""
        rule = Rule(Permission.RUN, RUN)
        rule.check(principal)
        rule.check_target(principal, self._store, run)
        designer = self._store.summaries.metadata(run).started_by
        if designer and principal.account and principal.account != designer:
            raise Forbidden(f"This is a breakpoint of {designer}, and only they can pass it. You can stop the run.")
