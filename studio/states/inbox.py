"""Everything that waits for a person, across flows, and what has been decided."""

import json
from asyncio import to_thread
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

import reflex as rx
from pydantic import JsonValue

from engine import limits
from engine.errors import WaylineError
from engine.previews import preview_if_over
from engine.runs.decisions import Decision, why_barred
from engine.store.audit import acting
from engine.store.interrupts import past_tense
from engine.store.lists import Filter
from engine.values import shorten
from studio.editing.word_diff import Piece, word_diff
from studio.services import runner
from studio.states.approval import ApprovalState
from studio.states.shell import ShellState, Then, id_in_address
from studio.states.wording import Editable, ago, gist

PAGE = 50
_APPROVALS = ("approval", "tool")


@dataclass
class Entry:
    id: str
    run: str
    message: str
    value: str
    context: str
    is_approval: bool
    rehearsal: bool
    origin: str = ""  # if it is a fork or a trial, which may be one of many
    barred: str = ""  # why this person may not decide it
    decision: str = ""
    verdict: str = ""  # who decided what, and when
    comment: str = ""
    edit: list[Piece] = field(default_factory=list)

    @classmethod
    def of(cls, row: Any) -> "Entry":
        """`row` is one of `Lists.requests`."""
        asked, decided, edit = _abridged(row.id, row.seq, row.decided)
        context, origin = f"{row.flow_name} · {asked['node']} · {ago(row.created)}", row.forked_from and row.origin
        is_approval = asked["kind"] in _APPROVALS
        entry = cls(
            row.id, row.run_id, asked["message"], asked["value"], context, is_approval, row.rehearsal, origin or ""
        )
        if decided is None:
            entry.barred = ((name := acting.get()) and why_barred(runner().store, asked, name, row.run_id)) or ""
            return entry
        who = "on expiry" if decided.get("expired") else f"by {decided['by']}"
        entry.decision, entry.comment, entry.edit = decided["decision"], decided["comment"], list(edit)
        entry.verdict = f"{past_tense(decided).capitalize()} {who}, {ago(decided['at'])}"
        return entry


@lru_cache(maxsize=10 * PAGE)  # the list is made anew every second
def _abridged(
    id: str, _seq: int, decided_at: float | None
) -> tuple[dict[str, Any], dict[str, Any] | None, list[Piece]]:
    """A request and its decision, with one line for each value; and the edit, if there was one."""
    row, edit = runner().store.interrupts.get(id), []
    asked, decided = json.loads(row.request), json.loads(row.decision) if decided_at and row.decision else None
    if decided and "value" in decided:
        edit = word_diff(
            _as_compared(asked["value"]) if asked["kind"] in _APPROVALS else "", _as_compared(decided["value"])
        )
        decided["value"] = None
    if decided:
        decided["comment"] = shorten(decided["comment"], 500)
    lines = {"message": shorten(asked["message"], 200), "value": gist(asked["value"], 240), "schema": None}
    return asked | lines, decided, edit


def _as_compared(value: JsonValue) -> str:
    return preview_if_over(limits.LISTED_BYTES, value) or Editable.of(value).text


class InboxState(rx.State):
    is_loaded: bool = False
    entries: list[Entry] = []
    flows: list[tuple[str, str]] = []
    filter: dict[str, str] = asdict(Filter())
    shows_decided: bool = False
    page: int = 0
    has_more: bool = False
    chosen: list[str] = []
    confirming: str = ""  # "approve" or "reject", for all that are chosen

    @rx.var
    def is_all_chosen(self) -> bool:
        return 0 < len(self.chosen) == len(self._choosable())

    @rx.event
    async def load(self) -> Then:
        self.flows, self.confirming = await to_thread(runner().store.lists.flows), ""
        await self._list()
        return ApprovalState.open(id) if (id := id_in_address(self)) else None

    @rx.event
    async def pulse(self) -> Then:
        await self._list()
        return ApprovalState.offer("")

    @rx.event
    async def switch(self, to_decided: bool) -> None:
        self.shows_decided, self.page, self.filter = to_decided, 0, {**self.filter, "status": ""}
        await self._list()

    @rx.event
    async def narrow(self, form: dict[str, str]) -> None:
        self.filter, self.page = {name: form.get(name, "") for name in self.filter}, 0
        await self._list()

    @rx.event
    async def turn(self, is_onward: bool) -> None:
        self.page = max(self.page + (1 if is_onward else -1), 0)
        await self._list()

    @rx.event
    def choose(self, id: str) -> None:
        self.chosen = [other for other in self._choosable() if (other in self.chosen) != (other == id)]

    @rx.event
    def choose_all(self) -> None:
        self.chosen = [] if self.is_all_chosen else self._choosable()

    @rx.event
    def confirm(self, decision: str) -> None:
        self.confirming = decision

    @rx.event
    async def decide_chosen(self, form: dict[str, str]) -> Then:
        """Each is a decision of its own. One that is refused stops no other."""
        if not self.confirming:  # the second half of a double click
            return None
        decision = Decision.model_validate({"decision": self.confirming, "comment": form["comment"]})
        ids, refusals, self.chosen, self.confirming = list(self.chosen), [], [], ""
        for id in ids:
            try:
                await runner().decide(id, decision, even_if_unable=True)
            except WaylineError as refusal:
                refusals.append(str(refusal))
        await self._list()
        told = f"{past_tense({'decision': decision.decision}).capitalize()} {len(ids) - len(refusals)} of {len(ids)}."
        return [ShellState.tell(" ".join([told, *refusals[:1]]), bool(refusals)), ShellState.pulse]

    async def _list(self) -> None:
        filter, offset, decided = Filter(**self.filter), self.page * PAGE, self.shows_decided
        lists = runner().store.lists
        found = await to_thread(
            lambda: [Entry.of(row) for row in lists.requests(filter, PAGE + 1, offset, decided=decided)]
        )
        if not found and self.page:
            self.page -= 1
            return await self._list()
        if found[:PAGE] != self.entries:
            self.entries = found[:PAGE]
            self.chosen = [id for id in self._choosable() if id in self.chosen]
        self.has_more, self.is_loaded = len(found) > PAGE, True
        return None

    def _choosable(self) -> list[str]:
        return [entry.id for entry in self.entries if entry.is_approval and not (entry.barred or entry.decision)]
