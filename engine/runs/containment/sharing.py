"""Shared calls: a contained run records each call with a digest of its request, and a later run answers from that."""

import asyncio
import copy
import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple, NotRequired, TypedDict

from engine.files import references_in
from engine.runtime.chat import Message, ModelRequest, ModelResponse
from engine.runtime.definition.node import Node
from engine.runtime.execution.effects import Effect, ToolRequest, ToolResult
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.store import Store
from engine.values import to_json, validate_json

_MARK = "@call "  # in the key of the memo that records a call
_NO_PART_OF_A_CALL = {*Node.model_fields, "sample"} - {"kind"}


class CallRecord(TypedDict):
    """What a contained run records of a call that has returned."""

    digest: str
    acts: bool
    seconds: float  # that it took, when it was really made
    # The time in the longest chain of calls so far: as it was, and as it would have been with none shared.
    clock: float
    clock_alone: float
    result: NotRequired[Any]  # if it was made here, and another run can use it
    source: NotRequired[str]  # or else the id of the call that answered for it


class EarlierCall(NamedTuple):
    """A call that another run has made."""

    id: str
    path: str
    record: CallRecord


def call_records(events: Iterable[Event]) -> list[Event]:
    """The memos among these events whose value is a CallRecord."""
    return [event for event in events if event.type == "memo" and _MARK in event["key"]]


def read_calls(store: Store, runs: Sequence[str]) -> list[EarlierCall]:
    """The calls of these runs that can answer for another's. Blocks."""
    memos = (memo for run in runs for memo in call_records(store.journal.iterate(run)) if "result" in memo["value"])
    return [EarlierCall(f"{memo['run']} {memo['seq']}", memo.path, memo["value"]) for memo in memos]


class SharedCalls:
    """Performs a run's calls, except those that an earlier run has made.

    Each earlier call answers only once, so two equal calls in one run stay two. If the flow `is_timed`, with a
    timeout or a race, an answer takes as long as it did, or sharing would change the outcome.
    """

    def __init__(
        self,
        history: History,
        earlier: Iterable[EarlierCall],
        model_override: str | None,
        default_model: str | None,
        *,
        is_timed: bool,
    ) -> None:
        self._override, self._default, self._is_timed = model_override, default_model, is_timed
        own: list[CallRecord] = [memo["value"] for memo in call_records(history.keyed.values())]
        self._acts = [record["digest"] for record in own if record["acts"]]
        self._clock = max((record["clock"] for record in own), default=0.0)
        self._clock_alone = max((record["clock_alone"] for record in own), default=0.0)
        used = {record.get("source") for record in own}
        self._unused: dict[str, list[EarlierCall]] = defaultdict(list)  # by digest
        for call in earlier:
            if call.id not in used:
                self._unused[call.record["digest"]].append(call)

    async def perform(self, step: Step, effect: Effect) -> Any:
        """The effect's result, which is recorded in the same commit as whatever its step makes of it."""
        digest, clock, clock_alone = self._digest(step, effect), self._clock, self._clock_alone
        await asyncio.sleep(0)  # calls side by side all read the clocks before one of them is answered
        await step.commit()
        began = time.monotonic()
        if earlier := self._take(digest, step.path):
            result = _from_json(effect, copy.deepcopy(earlier.record.get("result")))
            seconds, outcome = earlier.record["seconds"], {"source": earlier.id}
            if self._is_timed:
                await asyncio.sleep(seconds)
        else:
            result = await effect.perform()
            seconds, outcome = time.monotonic() - began, _as_shareable(effect, result)
        if self._is_timed or not earlier:
            self._clock = max(self._clock, clock + seconds)
        self._clock_alone = max(self._clock_alone, clock_alone + seconds)
        if not effect.is_read_only:
            self._acts.append(digest)
        times = {"seconds": seconds, "clock": self._clock, "clock_alone": self._clock_alone}
        record = {"digest": digest, "acts": not effect.is_read_only, **times, **outcome}
        # A fork renumbers the events that it inherits, so the key also names the run.
        step.record("memo", key=f"{_MARK}{step.journal.run} {step.history.seq}", value=record)
        return result

    def _take(self, digest: str, path: str) -> EarlierCall | None:
        """An unused call with this digest. One of the same step goes first, so that timing does not swap answers."""
        if not (calls := self._unused.get(digest)):
            return None
        return calls.pop(next((index for index, call in enumerate(calls) if call.path == path), 0))

    def _digest(self, step: Step, effect: Effect) -> str:
        """A hash of all that the result depends on."""
        match effect.request:
            case ModelRequest() as request:
                model = self._override or request.model or self._default
                return _hash(vars(replace(request, model=model, messages=_without_call_ids(request.messages))))
            case ToolRequest(tool, arguments):
                call = [tool, arguments, step.history.state if step.context.tools[tool].context_parameter else None]
            case request:
                is_built_in = type(step.node).__module__.startswith("engine.nodes.")  # whose requests say everything
                fields = step.node.model_dump(mode="json", exclude=_NO_PART_OF_A_CALL)
                call = [effect.name, request, fields, None if is_built_in else [step.input, step.history.state]]
        return _hash([call, sorted(self._acts) if effect.is_read_only else None])  # a read sees what was written


def _without_call_ids(messages: list[Message]) -> list[Message]:
    """The messages without the ids of tool calls, which each run makes up for itself if the model gives none."""
    return [
        message | {"tool_call_id": None, "tool_calls": [call["function"] for call in message.get("tool_calls", ())]}
        for message in messages
    ]


def _hash(value: object) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:32]


def _as_shareable(effect: Effect, result: Any) -> dict[str, Any]:
    """The `result` field of a record. There is none if it holds a file, which only this run may open."""
    if effect.request is None:  # nothing says what it was a call of
        return {}
    if isinstance(result, ModelResponse):
        return {"result": asdict(result)}
    try:
        plain = validate_json(asdict(result) if isinstance(result, ToolResult) else result)
    except ValueError:  # which its step will report
        return {}
    return {} if any(references_in(plain)) else {"result": plain}


def _from_json(effect: Effect, result: Any) -> Any:
    if isinstance(effect.request, ModelRequest):
        return replace(ModelResponse(**result), is_shared=True)
    return ToolResult(**result) if isinstance(effect.request, ToolRequest) else result
