"""Executes a run in this process, and reports its progress."""

from __future__ import annotations

import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, aclosing, contextmanager, redirect_stdout
from pathlib import Path
from typing import TextIO

from engine.blocking import block_on
from engine.errors import Conflict, StoreError, WaylineError
from engine.runs.decisions import UNEDITED, Decision
from engine.runs.results import Result
from engine.services import Principal, Services
from engine.values import to_json
from studio.cli.connect import open_services
from studio.cli.files import FileSaver, with_file_options
from studio.cli.output import print_err, print_json, print_result
from studio.cli.progress import ProgressPrinter
from studio.cli.prompts import ask_for_decision

Command = Callable[[Services, Principal], Awaitable[str]]


@contextmanager
def redirect_tool_output() -> Iterator[TextIO]:
    """What a tool prints, or a program that it starts, goes to standard error and not into the result."""
    out = sys.stdout
    with ExitStack() as stack:
        if out is sys.__stdout__:
            out.flush()
            out = stack.enter_context(os.fdopen(os.dup(1), "w", encoding="utf-8"))
            stack.callback(os.dup2, out.fileno(), 1)
            os.dup2(2, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield out


def reject_json_with_events(json: bool, events: bool) -> None:
    if json and events:
        raise WaylineError("Choose either --json or --events, not both.")


class ForegroundRun:
    """Runs a command in this process until its run ends or pauses, and at a terminal asks for decisions."""

    def __init__(
        self, json: bool, events: bool, tool_files: list[Path] | None = None, save: Path | None = None
    ) -> None:
        reject_json_with_events(json, events)
        self._save, self._saver = save, save and FileSaver(save)
        self._json, self._events = json, events
        self._is_interactive = not (json or events) and sys.stdin.isatty() and sys.stderr.isatty()
        self._tool_files, self._out = tool_files, sys.stdout
        self._services, self._principal = open_services(tool_files)
        self._run: str | None = None

    def decide(self, interrupt: str, decision: Decision, files: list[str] | None = None) -> Result:
        """Decide, and follow the run. `files` are the --file options."""
        asked = self._services.inbox.get(self._principal, interrupt).interrupt
        if files:
            given = decision.value if "value" in decision.model_fields_set else UNEDITED
            current = asked.value if decision.decision == "approve" else None
            value = with_file_options(files, given, asked.answer_schema, current)
            decision = decision.model_copy(update={"value": value})
        return self.execute(
            lambda services, principal: services.inbox.decide(principal, interrupt, decision), asked.run
        )

    def execute(self, command: Command, run: str | None = None) -> Result:
        self._run = run
        try:
            with redirect_tool_output() as self._out:
                result = self._prompt_for_decisions(block_on(lambda: self._run_with_progress(command)))
        except (KeyboardInterrupt, StoreError):
            if self._run:
                print_err(f"\nRun {self._run} has stopped. To carry on: wayline resume {self._run}")
            raise
        if self._json:
            print_json(result.model_dump(mode="json"))
        elif not self._events:
            print_result(result, self._tool_files, self._save)
        if self._saver and result.status == "completed":
            self._saver.save_from(self._services, self._principal, result.run, result.output)
        return result

    def _prompt_for_decisions(self, result: Result) -> Result:
        postponed: set[str] = set()
        while self._is_interactive and (waiting := [i for i in result.interrupts if i.id not in postponed]):
            interrupt = waiting[0]
            postponed.add(interrupt.id)
            if self._principal.account not in interrupt.approved_by and (decision := ask_for_decision(interrupt)):
                result = self._decide_and_follow(interrupt.id, decision)
        return result

    def _decide_and_follow(self, interrupt: str, decision: Decision) -> Result:
        async def decide(services: Services, principal: Principal) -> str:
            try:
                return await services.inbox.decide(principal, interrupt, decision)
            except Conflict as conflict:  # someone else was quicker, so watch what comes of that
                print_err(str(conflict))
                return services.inbox.get(principal, interrupt).interrupt.run

        return block_on(lambda: self._run_with_progress(decide))

    async def _run_with_progress(self, command: Command) -> Result:
        services, principal = self._services, self._principal
        after = services.history.progress(principal, self._run).last_seq if self._run else 0
        self._run = await command(services, principal)
        if (standing := services.history.progress(principal, self._run)).is_queued and not (self._json or self._events):
            print_err(standing.stall_reason or "")
        progress = ProgressPrinter()
        async with aclosing(services.runs.follow(principal, self._run, after)) as events:
            async for event in events:
                if self._events:
                    print(to_json(event), file=self._out, flush=True)
                elif self._is_interactive:
                    progress.show(event)
        return await services.runs.result(principal, self._run)
