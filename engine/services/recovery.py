"""Taking up failed runs, many at once: resuming them, or replacing them with runs of the published version."""

import json
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from engine import limits
from engine.errors import Conflict, Forbidden, NotFound, NotRecoverable, OverBudget, StoreError, TooLarge, WaylineError
from engine.runs.plans import cached_plan, document_of, make_plan
from engine.runs.runner import Runner, validate_input
from engine.services.permissions import ANY_PROJECT, RUN, Permission, Principal, Rule, requires
from engine.store.db.tables import RunRow
from engine.store.runs.lists import Filter
from engine.store.runs.replacements import Recovery, check_recoverable
from engine.store.runs.run_store import Origin
from engine.workbench.forks.replacing import plan_replacement
from engine.workbench.recorded_run import RecordedRun

__all__ = ["Action", "Recovered", "RecoveryReport", "RecoveryService", "Skipped"]

Action = Literal["resume", "replace"]

_MAY_RUN = Rule(Permission.RUN, RUN)
_REASONS = {NotFound: "not_found", Forbidden: "forbidden", OverBudget: "over_budget", Conflict: "blocked"}


class Recovered(BaseModel):
    """A failed run that was resumed, or replaced."""

    run: str
    replaced_by: str | None = None
    repeats: list[str] = []  # the nodes and tools that had acted, and may do so again


class Skipped(BaseModel):
    """A run that was left as it is. `reason` is for programs, and `message` for people."""

    run: str
    reason: str
    message: str
    replaced_by: str | None = None
    repeats: list[str] = []


class RecoveryReport(BaseModel):
    """What became of each run of a request."""

    action: Action
    done: list[Recovered] = []
    skipped: list[Skipped] = []
    has_more: bool = False  # more runs matched than one request takes


class _WouldRepeat(NotRecoverable):
    """A replacement would lose the record of effects, and so may cause them again."""

    def __init__(self, repeats: list[str]) -> None:
        names = ", ".join(f'"{name}"' for name in repeats)
        super().__init__("repeats_effects", f"The published version may do again what has been done by {names}.")
        self.repeats = repeats


class RecoveryService:
    """Recovers failed runs. They join their flows' queues, and are executed a few at a time."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._store = runner, runner.store

    @requires(Permission.RUN, on=ANY_PROJECT)
    def find_failed(self, principal: Principal, filter: Filter, *, as_shown: bool = False) -> tuple[list[str], bool]:
        """The matching runs that need attention, oldest first, and whether there are older ones beyond the limit.

        With `as_shown`, the filter's text is searched for as on the Runs page.
        """
        filter = replace(filter, needs_attention=True, scope=principal.scope(Permission.RUN))
        ids = self._store.lists.run_ids(filter, limits.RECOVERED_RUNS + 1, as_shown=as_shown)
        return ids[: limits.RECOVERED_RUNS][::-1], len(ids) > limits.RECOVERED_RUNS

    @requires(Permission.RUN, on=ANY_PROJECT)
    async def recover(
        self,
        principal: Principal,
        runs: Sequence[str] | Filter,
        action: Action,
        *,
        repeat_effects: bool = False,
        on_progress: Callable[[int], Awaitable[None]] | None = None,
    ) -> RecoveryReport:
        """Resume or replace these runs, or those that match, each in a commit of its own.

        So a request that is cut off can be made again. Unless `repeat_effects`, a run is not replaced if something that
        has acted might do so again. `on_progress` is told how many runs have been dealt with.
        """
        report = RecoveryReport(action=action)
        if isinstance(runs, Filter):
            runs, report.has_more = await to_thread(self.find_failed, principal, runs)
        if len(runs) > limits.RECOVERED_RUNS:
            raise TooLarge(f"One request takes up to {limits.RECOVERED_RUNS:,} runs. Send the others in another.")
        # Oldest first, which is the order of a thread. The epoch shows if another request gets to a run before this.
        epochs = await to_thread(self._store.summaries.epochs, runs)
        for number, id in enumerate(dict.fromkeys([*epochs, *runs]), 1):
            recovery = Recovery(principal.account, epochs.get(id, 0))
            try:
                run = await to_thread(self._load, principal, id, recovery)
                work = (
                    self._resume(run, recovery) if action == "resume" else self._replace(run, recovery, repeat_effects)
                )
                report.done.append(await work)
            except StoreError:
                raise
            except WaylineError as refusal:
                report.skipped.append(await to_thread(self._skipped, id, refusal))
            if on_progress:
                await on_progress(number)
        return report

    def _load(self, principal: Principal, id: str, recovery: Recovery) -> RunRow:
        _MAY_RUN.check_target(principal, self._store, id)
        check_recoverable(run := self._store.runs.get(id), recovery.epoch)
        return run

    async def _resume(self, run: RunRow, recovery: Recovery) -> Recovered:
        def reopen() -> None:
            self._runner.dispatch.check_executable(run.id)
            self._store.runs.reopen_throttled(run.id, recovery)

        await to_thread(reopen)
        self._runner.supervisor.queues.notify()
        return Recovered(run=run.id)

    async def _replace(self, run: RunRow, recovery: Recovery, repeat_effects: bool) -> Recovered:
        def prepare() -> tuple[str, Origin, list[str]]:
            version, flow = self._published(run)
            document = (cached_plan(flow, self._runner.tools) or make_plan(flow, self._runner.tools)).document
            validate_input(json.loads(run.input), document)
            recorded = RecordedRun(self._store, run.id)
            recorded.document = document_of(self._store, run)  # which many runs share
            journal, repeats = plan_replacement(recorded, document, self._runner.tools)
            if repeats and not repeat_effects:
                raise _WouldRepeat(repeats)
            detail = f", on version {version}" + (f", repeating {', '.join(repeats)}" if repeats else "")
            return flow, Origin(journal=journal, replaces=run.id, recovery=recovery._replace(detail=detail)), repeats

        flow, origin, repeats = await to_thread(prepare)
        new = await self._runner.start(
            flow,
            json.loads(run.input),
            model=run.model,
            rehearse=run.rehearsal,
            flow_id=run.flow_id,
            origin=origin,
            files=[*(await to_thread(self._store.files.readable_by, run.id)).values()],
        )
        return Recovered(run=run.id, replaced_by=new, repeats=repeats)

    def _published(self, run: RunRow) -> tuple[int, str]:
        """The number and the JSON of the published version of a run's flow."""
        if not (run.flow_id and self._store.flows.version_of(run.flow_id)):
            raise NotRecoverable("not_published", "It is not a run of a saved flow, or that is deleted. Resume it.")
        if (flow := self._store.flows.get(run.flow_id)).published is None:
            raise NotRecoverable("not_published", f'"{flow.name}" is not published. Publish it, or resume the run.')
        return flow.published, self._store.versions.document(flow.id, flow.published)

    def _skipped(self, id: str, refusal: WaylineError) -> Skipped:
        usual = next((reason for kind, reason in _REASONS.items() if isinstance(refusal, kind)), "refused")
        reason = refusal.reason if isinstance(refusal, NotRecoverable) else usual
        return Skipped(
            run=id,
            reason=reason,
            message=str(refusal),
            replaced_by=self._store.summaries.metadata(id).replaced_by if reason == "replaced" else None,
            repeats=refusal.repeats if isinstance(refusal, _WouldRepeat) else [],
        )
