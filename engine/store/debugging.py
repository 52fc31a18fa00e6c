"""Breakpoints and pins: those that a designer keeps, and those that one run was started with."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import JsonValue
from sqlalchemy import delete
from sqlmodel import col, select

from engine.runtime.journal.events import Event
from engine.store.db.database import Database
from engine.store.db.debug_tables import DebugMarkRow
from engine.store.db.tables import RunRow
from engine.store.flows.versions import get_flow
from engine.values import to_json

MarkType = Literal["breakpoint", "pin"]
Address = Sequence[str]  # of a node in its file: the names in `flows` that lead to its sub-flow, and then its id


class Pin(NamedTuple):
    """The outcome that a node gives without running."""

    output: JsonValue
    ports: list[str]
    parts: dict[str, JsonValue] | None = None
    run: str = ""  # that it was taken from, and which holds its files


@dataclass(frozen=True)
class Debugging:
    """The terms of a debugged run. See `engine.runs.debugging`."""

    breakpoints: Sequence[Address] = ()
    pins: Sequence[tuple[Address, Pin]] = ()

    @classmethod
    def of(cls, run: RunRow) -> "Debugging":
        breakpoints, pins = json.loads(run.debugging or "[[], []]")
        return cls(breakpoints, [(address, Pin(*pin)) for address, pin in pins])

    def as_json(self) -> str:
        return json.dumps([self.breakpoints, self.pins])


def pins_used_in(events: Iterable[Event]) -> list[str]:
    """The places of the nodes that gave their pins."""
    return list(dict.fromkeys(event["pin"] for event in events if event.type == "notice" and "pin" in event))


class DebugMarkStore:
    """Each account's breakpoints and pins, by flow and by the key of their node."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, flow_id: str, account: str) -> list[tuple[str, str]]:
        """The key and type of each mark."""
        query = select(DebugMarkRow.key, DebugMarkRow.type).filter_by(flow_id=flow_id, account=account)
        with self._database.read() as session:
            return [(key, type) for key, type in session.exec(query)]

    def pin(self, flow_id: str, account: str, key: str) -> Pin | None:
        with self._database.read() as session:
            row = session.get(DebugMarkRow, (flow_id, account, key, "pin"))
        return Pin(*json.loads(row.pin)) if row and row.pin else None

    def put(self, flow_id: str, account: str, key: str, pin: Pin | None = None) -> None:
        """Store a pin, or without one a breakpoint."""
        type, stored = ("pin", to_json(list(pin))) if pin else ("breakpoint", None)
        with self._database.write() as session:
            get_flow(session, flow_id)
            session.merge(DebugMarkRow(flow_id=flow_id, account=account, key=key, type=type, pin=stored))

    def remove(self, flow_id: str, account: str, keys: Collection[str] | None, type: MarkType | None) -> None:
        """Remove the marks with these keys and this type. None stands for all."""
        query = delete(DebugMarkRow).filter_by(flow_id=flow_id, account=account, **({"type": type} if type else {}))
        with self._database.write() as session:
            session.exec(query if keys is None else query.where(col(DebugMarkRow.key).in_(keys)))
