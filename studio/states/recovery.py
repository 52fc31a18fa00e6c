"""The dialog that resumes failed runs, or runs them again on the published version."""

import time
from dataclasses import dataclass
from urllib.parse import parse_qsl

import reflex as rx

from engine.errors import WaylineError
from engine.services.history import Filter
from engine.services.recovery import RecoveryReport, Skipped
from studio.backend import services
from studio.states.history import HistoryState
from studio.states.listing import filter_from_url
from studio.states.shell import call_service, principal_of

ASKING, WORKING, DONE = "asking", "working", "done"

_LINKED_RUNS = 5  # of each group
_PROGRESS_SECONDS = 0.3
_REASONS = {
    "replaced": "Replaced already",
    "not_failed": "Not failed any more",
    "changed": "Resumed by someone else",
    "rejected": "Rejected",
    "experiment": "Part of a trial or an evaluation",
    "not_published": "No published version",
    "repeats_effects": "Something would be done twice",
    "over_budget": "Over the monthly budget",
    "blocked": "Behind another run of their thread",
    "forbidden": "Not yours to run",
    "not_found": "Not found",
}


@dataclass
class SkippedGroup:
    """The runs that were left for one reason, with the first one's message."""

    title: str
    message: str
    runs: list[str]
    more: int


class RecoveryState(rx.State):
    """Asks, shows the progress, and then reports. The runs are fixed when it asks, so it takes up no others."""

    stage: str = ""  # closed, if it is empty
    is_replacing: bool = False
    total: int = 0
    progress: int = 0
    has_more: bool = False
    done: int = 0
    link: str = ""  # to the new run, if there is just one
    groups: list[SkippedGroup] = []
    would_repeat: int = 0
    error: str = ""

    _runs: list[str] = []
    _repeating: list[str] = []
    _other_groups: list[SkippedGroup] = []

    @rx.event
    async def ask_about_matching(self, is_replacing: bool, query: str) -> None:
        """`query` is that of the Runs page which lists them."""
        filter = Filter.from_query(dict(parse_qsl(query)))
        self._ask(is_replacing, *await call_service(self, services().recovery.find_failed, filter))

    @rx.event
    async def ask_about_selected(self, is_replacing: bool) -> None:
        history = await self.get_state(HistoryState)
        if history.selects_all_matching:
            found = await call_service(self, services().recovery.find_failed, filter_from_url(self), as_shown=True)
            self._ask(is_replacing, *found)
        else:
            self._ask(is_replacing, list(history.selected))

    @rx.event
    def ask_about_run(self, run: str) -> None:
        self._ask(True, [run])

    @rx.event
    def close(self) -> None:
        """Work that has begun goes on, and its report then opens the dialog again."""
        self.stage = ""

    @rx.event
    def on_navigate(self) -> None:
        self.stage = ""

    @rx.event(background=True)
    async def confirm(self, form: dict[str, str]) -> None:
        repeat_effects, shown = form["action"] == "repeat", time.monotonic()
        async with self:
            runs = list(self._repeating if repeat_effects else self._runs)
            if self.stage != (DONE if repeat_effects else ASKING):  # the second half of a double click
                return
            principal, is_replacing = await principal_of(self), self.is_replacing
            earlier = (self.done, list(self._other_groups)) if repeat_effects else (0, [])
            self.stage, self.total, self.progress, self.error = WORKING, len(runs), 0, ""
            (await self.get_state(HistoryState))._clear_selection()

        async def show_progress(count: int) -> None:
            nonlocal shown
            if time.monotonic() > shown + _PROGRESS_SECONDS:
                shown = time.monotonic()
                async with self:
                    self.progress = count

        try:
            action = "replace" if is_replacing else "resume"
            report = await services().recovery.recover(
                principal, runs, action, repeat_effects=repeat_effects, on_progress=show_progress
            )
        except WaylineError as error:
            async with self:
                self.stage, self.error = DONE if repeat_effects else ASKING, f"{error} It is safe to ask again."
            return
        async with self:
            self._show(report, *earlier)

    def _ask(self, is_replacing: bool, runs: list[str], has_more: bool = False) -> None:
        self._runs, self.total, self.has_more = runs, len(runs), has_more
        self.stage, self.is_replacing, self.error = ASKING, is_replacing, ""

    def _show(self, report: RecoveryReport, done_before: int, groups_before: list[SkippedGroup]) -> None:
        repeating = [one for one in report.skipped if one.repeats]
        self._repeating, self.would_repeat = [one.run for one in repeating], len(repeating)
        self._other_groups = [*groups_before, *_grouped([one for one in report.skipped if not one.repeats])]
        self.groups, self.done = [*_grouped(repeating), *self._other_groups], done_before + len(report.done)
        self.link = (
            f"/runs/{report.done[0].replaced_by or report.done[0].run}" if len(report.done) == self.done == 1 else ""
        )
        self.stage, self.is_replacing = DONE, report.action == "replace"


def _grouped(skipped: list[Skipped]) -> list[SkippedGroup]:
    """By reason, and by what they would repeat, since the reader decides on that."""
    alike: dict[tuple[str, ...], list[Skipped]] = {}
    for one in skipped:
        alike.setdefault((one.reason, *one.repeats), []).append(one)
    return [
        SkippedGroup(
            f"{_REASONS.get(reason, 'Refused')}: {len(runs):,}",
            runs[0].message,
            [one.run for one in runs[:_LINKED_RUNS]],
            max(len(runs) - _LINKED_RUNS, 0),
        )
        for (reason, *_), runs in alike.items()
    ]
