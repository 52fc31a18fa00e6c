"""What an outside caller is told of a run. It holds the answer, and nothing that has yet to pass an approval."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, JsonValue

from engine.background.notifications import links
from engine.runs.results import Failure, Result, Status
from engine.values import as_text, shorten

_MAX_PENDING_REQUESTS = 100
_DISCLOSABLE_FAILURE_TYPES = (
    "model",
    "budget",
    "monthly_budget",
)  # the types of failure whose message can be passed on


class PendingRequest(BaseModel):
    """A request that the run waits for, with the link at which a person decides it."""

    id: str
    node: str
    type: str
    link: str


class Receipt(BaseModel):
    """How a run stands, with its output once it has completed."""

    run: str
    status: Status
    message: str
    link: str
    output: JsonValue
    waiting: list[PendingRequest]
    wakes: datetime | None
    replaced_by: str | None = None

    @classmethod
    def of(cls, result: Result) -> Self:
        waiting = [
            PendingRequest(
                id=interrupt.id, node=interrupt.node, type=interrupt.type, link=links.to_request(interrupt.id)
            )
            for interrupt in result.interrupts[:_MAX_PENDING_REQUESTS]
        ]
        link = links.to_run(result.run)
        return cls(
            run=result.run,
            status=result.status,
            message=f"Run {result.run} {_describe_status(result, waiting, link)}",
            link=link,
            output=result.output if result.status == "completed" else None,
            waiting=waiting,
            wakes=result.wakes,
            replaced_by=result.replaced_by,
        )

    @property
    def has_no_answer(self) -> bool:
        return self.status in ("failed", "cancelled")

    @property
    def http_status(self) -> int:
        return 202 if self.status in ("running", "paused") else 200

    @property
    def text(self) -> str:
        """The answer, or why there is none."""
        return as_text(self.output) if self.status == "completed" else self.message


UNFINISHED_RESPONSE = {"model": Receipt, "description": "The run is paused, or still running."}  # for OpenAPI


def _describe_status(result: Result, waiting: list[PendingRequest], link: str) -> str:
    if result.status == "completed":
        return "has completed."
    if result.status == "cancelled":
        return f"was cancelled. See {link}"
    if result.replaced_by:
        return (
            f"failed, and was replaced by run {result.replaced_by}. Follow that at {links.to_run(result.replaced_by)}"
        )
    if result.error and result.status == "failed":
        return f"{_describe_failure(result.error)} See {link}"
    if waiting:
        first = waiting[0]
        return f'has no answer yet: it waits for a person at "{first.node}". They can decide at {first.link}'
    if result.wakes:
        return f"has no answer yet: it is paused until {result.wakes:%H:%M UTC on %d %b %Y}. Follow it at {link}"
    if result.held_up:
        return f"has no answer yet: it is held up. {result.held_up} Follow it at {link}"
    return f"has no answer yet: it is still running. Follow it at {link}"


def _describe_failure(error: Failure) -> str:
    place = f' at "{error.node}"' if error.node else ""
    if error.type == "rejected":
        return f"was rejected{place}."
    return (
        f"failed{place}: {shorten(error.message, 500)}"
        if error.type in _DISCLOSABLE_FAILURE_TYPES
        else f"failed{place}."
    )
