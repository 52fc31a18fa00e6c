"""What callers are told about a run. The library, the command line and the HTTP API give the same shapes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, cast

from pydantic import BaseModel, ConfigDict, JsonValue

from engine import limits
from engine.origins import shown_origin
from engine.previews import PREVIEW_LENGTH, with_previews

if TYPE_CHECKING:
    from engine.runtime.journal import event_types
    from engine.store.db.tables import InterruptRow, RunRow
    from engine.store.runs.summaries import OpenInterrupt, Summary

Status = Literal["running", "paused", "completed", "failed", "cancelled"]


class _Frozen(BaseModel):
    """The base of these models, which cannot be changed."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Failure(_Frozen):
    """Why a run failed, and at which node."""

    type: str
    node: str | None
    message: str


class Interrupt(_Frozen):
    """A step that waits for a person."""

    id: str
    node: str
    type: str
    message: str
    value: JsonValue
    editable: bool
    answer_schema: dict[str, JsonValue] | None
    expires: datetime | None
    on_expiry: Literal["reject", "approve"] | None
    approvers: list[str]
    not_own: bool
    run: str
    flow: str
    rehearsal: bool
    since: datetime
    truncated: list[str] = []  # the fields that hold only a preview
    quorum: int = 1
    approved_by: list[str] = []  # whose yes it has so far
    choices: list[str] = []
    invite: list[str] = []
    show: JsonValue = None
    replaces: str | None = None  # the interrupt whose value was edited into this one's

    @classmethod
    def of(cls, row: InterruptRow | OpenInterrupt, run: RunRow, most: int | None = None) -> Interrupt:
        """Build one from its row. With `most`, a field of more bytes than that is truncated."""
        request = json.loads(row.request)
        if most and len(row.request) * 4 > most:
            request = with_previews(request, most)
        asked = cast("event_types.Interrupt", request)
        return cls(
            id=asked["id"],
            node=asked["node"],
            message=asked["message"],
            value=asked["value"],
            editable=asked.get("editable", False),
            answer_schema=asked.get("schema"),
            expires=_to_datetime(asked.get("expires")),
            on_expiry=asked.get("on_expiry"),
            approvers=asked.get("approvers", []),
            not_own=asked.get("not_own", False),
            quorum=asked.get("quorum", 1),
            approved_by=[vote["by"] for vote in json.loads(row.approvals)],
            choices=asked.get("choices", []),
            invite=asked.get("invite", []),
            show=asked.get("show"),
            replaces=asked.get("replaces"),
            type=asked["kind"],
            run=run.id,
            flow=run.flow_name,
            rehearsal=run.rehearsal,
            since=datetime.fromtimestamp(row.created, UTC),
            truncated=request.get("truncated", []),
        )


class Result(_Frozen):
    """A run's status, with its output, its error or what it waits for."""

    run: str
    status: Status
    output: JsonValue
    error: Failure | None
    state: dict[str, JsonValue]
    interrupts: list[Interrupt]
    flow: str
    rehearsal: bool
    thread: str | None
    tokens: int
    cost: float  # in US dollars, for the models whose price is known
    notices: list[str]
    started: datetime
    wakes: datetime | None  # when a paused run's earliest wait ends
    origin: str | None  # how it was started, if not by hand
    started_by: str | None
    forked_from: str | None
    held_up: str | None  # why a running run is not being worked on
    truncated: list[str] = []  # the fields that hold only a preview
    replaced_by: str | None = None  # the run that took this failed one's place
    replaces: str | None = None
    pins: list[str] = []  # the nodes that gave a pinned output, and did not run

    @classmethod
    def previewed(cls, summary: Summary, held_up: str | None, most: int | None) -> Result:
        """Build one whose interrupts have fields of up to `most` bytes whole, until together they are too large."""
        result = cls.of(summary.run, [], held_up)
        return result.model_copy(
            update={"interrupts": list(_interrupt_previews(summary, most)), "truncated": summary.truncated}
        )

    @classmethod
    def of(cls, run: RunRow, interrupts: Iterable[InterruptRow | OpenInterrupt], held_up: str | None = None) -> Result:
        return cls(
            run=run.id,
            status=run.status,  # pyright: ignore[reportArgumentType]
            output=json.loads(run.output),
            error=json.loads(run.error),
            state=json.loads(run.state),
            interrupts=[Interrupt.of(row, run) for row in interrupts],
            flow=run.flow_name,
            rehearsal=run.rehearsal,
            thread=run.thread,
            tokens=run.tokens,
            cost=round(run.cost, 8),
            notices=json.loads(run.notices),
            started=datetime.fromtimestamp(run.created, UTC),
            wakes=_to_datetime(run.wakes) if run.status == "paused" else None,
            origin=shown_origin(run.origin, run.batch_id),
            started_by=run.started_by,
            forked_from=run.forked_from,
            held_up=held_up,
            replaced_by=run.replaced_by,
            replaces=run.replaces,
            pins=json.loads(run.pins) if run.pins else [],
        )


def _interrupt_previews(summary: Summary, most: int | None) -> Iterator[Interrupt]:
    room = limits.WAITING_BYTES
    for asked in summary.interrupts:
        yield (interrupt := Interrupt.of(asked, summary.run, most if room > 0 else 4 * PREVIEW_LENGTH))
        room -= len(interrupt.model_dump_json()) if interrupt.truncated else len(asked.request)


def _to_datetime(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)
