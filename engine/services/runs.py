"""Starting, steering and following runs."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from engine.errors import Conflict, Forbidden, WaylineError
from engine.files import File
from engine.files.references import mentioned_ids_in
from engine.flow.document import Document, RawJson
from engine.runs.debugging.terms import addresses_named
from engine.runs.decisions import UNEDITED
from engine.runs.plans import make_plan
from engine.runs.results import Result
from engine.runs.runner import Runner
from engine.runs.supervision.live_connectors import create_model_client
from engine.runtime.chat import ChatClient, Message, text_message
from engine.runtime.journal.events import Event
from engine.runtime.journal.memory import THREAD_PLACE
from engine.services.files import FileService, with_uploads
from engine.services.permissions import FLOW, RUN, Permission, Principal, Rule, requires
from engine.services.publishing import PublishedFlow
from engine.store.debugging import Debugging
from engine.store.flow_connections import FlowConnections
from engine.store.flows.versions import WhichVersion
from engine.store.runs.attempts import Attempt
from engine.store.runs.run_store import MANUAL, Origin, no_such_run
from engine.values import as_text
from engine.workbench.forks import forking

__all__ = ["Attempt", "RunService", "WhichVersion", "result_within"]

_RECHECK_SECONDS = 1
_NOT_WHEN_PUBLISHED = "Breakpoints and pins cannot reach the published version. Use the draft, or start a new run."
_REVIEW_RUN = Rule(Permission.REVIEW, RUN)


class RunService:
    """Starts, forks, resumes and cancels runs. Each of those returns the run's id at once; `wait` follows the work."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._store = runner, runner.store

    @requires(Permission.RUN, on=FLOW, limited_token=True)
    async def start(
        self,
        principal: Principal,
        flow_id: str,
        version: WhichVersion,
        input: Any,
        *,
        thread: str | None = None,
        rehearse: bool = False,
        idempotency_key: str | None = None,
        files_from: str | None = None,
        debugging: Debugging | None = None,
    ) -> str:
        """Run a saved flow. A repeated key gives the earlier run, whatever has become of the flow.

        The input may refer to the principal's uploads, and to the files of the run `files_from`.
        """
        if principal.only_flow and version == "draft":
            raise Forbidden('This token is limited, and cannot run the draft. Leave out "draft", or use another token.')
        if debugging and version == "published":
            raise WaylineError(_NOT_WHEN_PUBLISHED)
        kept = await asyncio.to_thread(self._files_of, principal, files_from, input) if files_from else []
        return await self._start_saved(
            principal,
            partial(self._store.versions.load_for_run, flow_id, version),
            input,
            thread=thread,
            rehearse=rehearse,
            flow_id=flow_id,
            idempotency_key=idempotency_key,
            files=kept,
            origin=Origin(debugging=debugging) if debugging else MANUAL,
        )

    @requires(Permission.RUN, on=FLOW, limited_token=True)
    async def start_published(
        self,
        principal: Principal,
        flow: PublishedFlow,
        input: Any,
        *,
        origin: str,
        journal: Sequence[Event] = (),
        thread: str | None = None,
        idempotency_key: str | None = None,
        attempt: Attempt | None = None,
        files: Sequence[File] = (),
    ) -> str:
        """Run a flow that a chat or MCP client has named. `journal` and `files` are the conversation so far.

        An `attempt` stands in for an idempotency key: a retry gets the run of the attempt before it.
        """
        return await self._start_saved(
            principal,
            flow.flow,
            input,
            thread=thread,
            flow_id=flow.id,
            idempotency_key=idempotency_key,
            origin=Origin(origin, journal=journal, attempt=attempt),
            files=files,
        )

    @requires(Permission.RUN, on=RUN, limited_token=True)
    def mark_delivered(self, principal: Principal, run: str, attempt: Attempt) -> None:
        """Record that an attempt got its answer, so that no later request is taken for its retry."""
        self._store.starts.mark_delivered(run, attempt)

    @requires(Permission.RUN, on=RUN, limited_token=True)
    def as_pinned(self, principal: Principal, run: str, flow: PublishedFlow) -> PublishedFlow:
        """A published flow as this run of it pinned it."""
        return replace(flow, flow=json.loads(self._store.runs.document_of(self._store.summaries.metadata(run))))

    @requires(Permission.RUN, on=RUN, limited_token=True)
    def conversation_up_to(self, principal: Principal, run: str, *, origin: str) -> list[Message]:
        """The messages that one of the principal's own runs was started with, then its input and its output."""
        row = self._store.runs.get(run)
        if (row.started_by, row.origin) != (principal.account, origin):
            raise no_such_run(run)
        if row.thread:
            raise Conflict(f'Run {run} is part of the conversation "{row.thread}". Continue that instead.')
        if row.status != "completed":
            remedy = "Wait until it has completed" if row.status in ("running", "paused") else "Follow an earlier one"
            raise Conflict(f"Run {run} has no answer to follow: its status is {row.status}. {remedy}.")
        turns = (event for event in self._store.journal.iterate(run) if event.type == "turns")
        earlier = next((event["messages"] for event in turns if event["place"] == THREAD_PLACE), [])
        input, output = (as_text(json.loads(value)) for value in (row.input, row.output))
        return [*earlier, text_message("user", input), text_message("assistant", output)]

    @requires(Permission.RUN)
    async def start_unsaved(
        self,
        principal: Principal,
        flow: RawJson,
        input: Any,
        *,
        thread: str | None = None,
        model: str | None = None,
        rehearse: bool = False,
        breakpoints: Sequence[str] = (),
    ) -> str:
        """Run a flow file that is not in the studio. It stops before each node that `breakpoints` names."""

        def debugged() -> Origin:
            document = make_plan(json.dumps(flow), self._runner.tools).document
            return Origin(debugging=Debugging([at for name in breakpoints for at in addresses_named(document, name)]))

        return await self._runner.start(
            flow,
            await with_uploads(self._store, principal, input),
            thread=thread,
            model=model,
            rehearse=rehearse,
            started_by=principal.account,
            origin=await asyncio.to_thread(debugged) if breakpoints else MANUAL,
        )

    @requires(Permission.RUN, on=RUN)
    async def fork(
        self,
        principal: Principal,
        run: str,
        step: str,
        *,
        flow: RawJson | WhichVersion | None = None,
        input: Any = UNEDITED,
        alone: bool = False,
        debugging: Debugging | None = None,
    ) -> str:
        """Run again from a step of a past run, or with `alone` run only that step's node.

        `flow` is an edited file, or a version of the run's saved flow. Without it, the flow is as the run pinned it.
        """

        def load(version: WhichVersion) -> RawJson:
            source = self._store.summaries.metadata(run)
            if version == "published" and (debugging or source.debugging):
                raise WaylineError(_NOT_WHEN_PUBLISHED)
            return self._store.versions.load_for_run(source.flow_id or "", version)

        edited = await asyncio.to_thread(load, flow) if isinstance(flow, int | str) else flow
        input = await with_uploads(self._store, principal, input)
        begin = forking.try_alone if alone else partial(forking.fork, debugging=debugging)
        return await begin(self._runner, run, step, edited, input, started_by=principal.account)

    @requires(Permission.RUN, on=RUN)
    async def resume(self, principal: Principal, run: str, *, model: str | None = None) -> str:
        return await self._runner.resume(run, model=model)

    @requires(Permission.RUN, on=RUN, limited_token=True)
    async def cancel(self, principal: Principal, run: str) -> str:
        return await self._runner.cancel(run)

    @requires(Permission.REVIEW, on=RUN, limited_token=True)
    async def result(self, principal: Principal, run: str) -> Result:
        """How the run stands now."""
        return await self._runner.current_result(run)

    @requires(Permission.REVIEW, on=RUN, limited_token=True)
    async def wait(self, principal: Principal, run: str, seconds: float | None = None) -> Result:
        """The result once the run has ended or paused, or else after that many seconds."""
        result = await result_within(self._runner, run, seconds)
        if not principal.sees_everything:  # its flow may have been moved meanwhile
            await asyncio.to_thread(_REVIEW_RUN.check_target, principal, self._store, run)
        return result

    @requires(Permission.REVIEW, on=RUN, limited_token=True)
    async def watch(
        self, principal: Principal, run: str, after: int = 0, *, through_pauses: bool = False
    ) -> AsyncGenerator[Event]:
        """The events with a `seq` above `after`, past and future. NotFound is raised before the stream begins."""
        await asyncio.to_thread(self._store.summaries.metadata, run)
        events = self._runner.watch(run, after, through_pauses=through_pauses)
        return events if principal.sees_everything else self._while_allowed(principal, run, events)

    @requires(Permission.RUN, on=RUN)
    def follow(self, principal: Principal, run: str, after: int) -> AsyncGenerator[Event]:
        """As `watch`, but the work stops if the caller leaves early. It can then be resumed."""
        return self._runner.watch_or_abort(run, after)

    @requires(Permission.RUN, on=FLOW)
    def lacks_model(self, principal: Principal, flow_id: str, flow: Document) -> bool:
        """Whether the flow needs a default model and has none, so that it can only be rehearsed."""
        return self._runner.lacks_model(flow, flow_id)

    @requires(Permission.RUN, on=FLOW)
    def live_models(self, principal: Principal, flow_id: str) -> ChatClient:
        """The models that a flow may use, for running its saved tests live."""
        return create_model_client(self._store, only=FlowConnections(self._store, flow_id))

    async def _start_saved(
        self, principal: Principal, flow: RawJson | Callable[[], RawJson], input: Any, **options: Any
    ) -> str:
        """Start a run. A limited token must not reach another account's runs through a thread or a repeated key."""
        input, owner = await with_uploads(self._store, principal, input), principal.only_flow and principal.account
        run = await self._runner.start(flow, input, thread_owner=owner, started_by=principal.account, **options)
        if owner and not await asyncio.to_thread(_REVIEW_RUN.allows, principal, self._store, run):
            raise Conflict("This Idempotency-Key was used before by another account. Use a new key for a new run.")
        return run

    def _files_of(self, principal: Principal, run: str, input: Any) -> list[File]:
        """The files of a run that the input refers to."""
        return list(FileService(self._store).find(principal, mentioned_ids_in(input), run).values())

    async def _while_allowed(
        self, principal: Principal, run: str, events: AsyncGenerator[Event]
    ) -> AsyncGenerator[Event]:
        """The events, until the run's flow is moved to a project that the principal cannot see."""
        checked = time.monotonic()
        async with aclosing(events):
            async for event in events:
                if time.monotonic() > checked + _RECHECK_SECONDS:
                    if not await asyncio.to_thread(_REVIEW_RUN.allows, principal, self._store, run):
                        return
                    checked = time.monotonic()
                yield event


async def result_within(runner: Runner, run: str, seconds: float | None) -> Result:
    """Wait for a run to end or pause, for at most that long. The run goes on either way."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await runner.wait(run)
    return await runner.current_result(run)
