"""A step's access to the journal: what it records so that, run again, it repeats nothing."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from pydantic import JsonValue

from engine import limits
from engine.errors import StepError
from engine.runtime.journal.decisions import REFUSALS, rejection_of, successor_id, vote_of
from engine.runtime.journal.events import Event
from engine.runtime.journal.signals import Halted, Suspended
from engine.runtime.journal.writer import Journal


class NodeIdentity(Protocol):
    """What events and error messages say of a step's node."""

    id: str

    @property
    def title(self) -> str: ...


class DurableStep:
    """The base of `Step`, which records events under the step's path and finds them again on a resume."""

    def __init__(self, journal: Journal, node: NodeIdentity, path: str, within: str, input: JsonValue) -> None:
        self.journal, self.history = journal, journal.history
        self.node, self.path, self.input = node, path, input
        self._location = (
            {"node": node.id, "path": path, "within": within} if within else {"node": node.id, "path": path}
        )
        self._part = ""

    @property
    def key(self) -> str:
        """An idempotency key. It is the same for every attempt at this step, also after a crash, and for no other."""
        return self._stable_hash("")

    @property
    def part_name(self) -> str:
        """Which part of the step this is, such as "turn 1 call 2". It is empty for the whole step."""
        return self._part.strip()

    @property
    def attempt_seq(self) -> int:
        """The seq at which this attempt began. A pause or a crash does not begin a new one."""
        return (self.history.retried.get(self.path) or self.history.started[self.path])["seq"]

    def record(self, type: str, /, **fields: Any) -> Event:
        """Add an event to the journal. With a `key`, `recorded` finds it again."""
        if self.history.footprint > limits.RUN_BYTES and type != "node_end":
            message = f"The run has recorded {limits.RUN_BYTES // limits.MEGABYTE:,} MB, which is the limit."
            raise Halted(StepError("limit", f"{message} Pass smaller values, or split up the work.", self.node.id))
        if "key" in fields:
            fields["key"] = self._part + fields["key"]
        return self.journal.append_at(type, self._location, fields)

    def recorded(self, type: str, key: str) -> Event | None:
        """The event that this step recorded with that type and key, if there is one."""
        return self.history.keyed.get((type, self.path, self._part + key))

    def broadcast(self, type: str, /, **fields: Any) -> None:
        """Stream an event to listeners without storing it."""
        self.journal.broadcast(type, **self._location, **fields)

    async def commit(self) -> None:
        """Wait until everything recorded so far is stored, and this process is sure to hold the run's lease."""
        if self.journal.is_durable:
            await self.journal.commit()
            if not self.journal.is_owned():
                await self.journal.wait_until_owned()

    def memoize(self, key: str, compute: Callable[[], JsonValue]) -> Any:
        """Record what `compute` returns the first time, and return that from then on."""
        return (self.recorded("memo", key) or self.record("memo", key=key, value=compute()))["value"]

    async def amemoize(self, key: str, compute: Callable[[], Awaitable[JsonValue]]) -> Any:
        """As `memoize`, for an async function."""
        return (self.recorded("memo", key) or self.record("memo", key=key, value=await compute()))["value"]

    def interrupt(self, kind: str, *, key: str = "", message: str, value: JsonValue, **terms: JsonValue) -> Event:
        """Ask a person, and return their `decision` event. Raises Suspended until there is one, or Rejected."""
        if decision := self.decision(key):
            return decision
        id, edit = self._latest_interrupt(key)
        asked = self.history.open_interrupts[self.path]
        if id not in asked:
            if edit:
                value, terms = edit["value"], terms | {"replaces": edit["id"], "approvals": [vote_of(edit)]}
                if deadline := asked.get(edit["id"], {}).get("expires"):  # an edit buys no time
                    terms["expires"] = deadline
            self._ask({"id": id, "kind": kind, "message": message, "value": value, **terms})
        raise Suspended({id})

    def decision(self, key: str) -> Event | None:
        """The decision on an interrupt, if it has been made. Raises Rejected if it is a rejection or a choice."""
        if not self.history.decisions:
            return None
        id, edit = self._latest_interrupt(key)
        decision = self.history.decisions.get(id)
        if decision and decision["decision"] in REFUSALS:
            asked = edit or self.history.open_interrupts[self.path].get(id, {})
            raise rejection_of(self.node.id, decision, asked.get("value", self.input))
        return Event(decision, value=edit["value"]) if decision and edit else decision

    def latest_edit(self, key: str) -> Event | None:
        """The last `decision` event that edited the value of the interrupt with this key, for others to approve."""
        return self._latest_interrupt(key)[1]

    def has_asked(self, key: str) -> bool:
        """Whether the interrupt with this key waits already, or has been decided."""
        id = self._interrupt_id(key)
        return id in self.history.decisions or id in self.history.open_interrupts[self.path]

    def report_progress(self, unit: str, count: int, total: int) -> None:
        """Record how many items or rounds are done, for the canvas to show."""
        if not self.recorded("progress", str(count)):
            self.record("progress", key=str(count), unit=unit, count=count, total=total)

    def add_notice(self, key: str, message: str) -> None:
        """Add a warning to the run's result."""
        if not self.recorded("notice", key):
            self.record("notice", key=key, message=message)

    def _ask(self, request: dict[str, Any]) -> None:
        raise NotImplementedError

    def _latest_interrupt(self, key: str) -> tuple[str, Event | None]:
        """The id of the interrupt that counts, and the edit that opened it, if it is not the first with this key."""
        id, edit = self._interrupt_id(key), None
        while (decision := self.history.decisions.get(id)) and decision["decision"] == "edit":
            id, edit = successor_id(id), decision
        return id, edit

    def _interrupt_id(self, key: str) -> str:
        return self._stable_hash(f"interrupt {key}")[:16]

    def _stable_hash(self, purpose: str) -> str:
        """A hash that is stable for this run, step, part and purpose."""
        return hashlib.sha256(f"{self.journal.run}/{self.path} {self._part}{purpose}".encode()).hexdigest()[:32]
