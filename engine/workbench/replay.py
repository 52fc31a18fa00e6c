"""Runs a flow in memory against a saved test's answers. No tool is called, and nothing is sent anywhere."""

import asyncio
from collections import Counter
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any

from pydantic import JsonValue

from engine.errors import StepError, WaylineError
from engine.flow.document import Document
from engine.runs.decisions import Decision
from engine.runs.needs import needs_of
from engine.runtime.chat import Answer, Message, Models, OnText, Question, ignore_text
from engine.runtime.ending import End, failed, walk_to_end
from engine.runtime.events import Event
from engine.runtime.history import History
from engine.runtime.journal import Journal
from engine.runtime.node import Outcome
from engine.runtime.outside import Request
from engine.runtime.signals import Halted, Rejected
from engine.runtime.step import Execution, Step
from engine.runtime.tools import Function, Toolbox
from engine.workbench.cases import Case, Recorded
from engine.workbench.differences import difference

DEPARTURE = "departure"
FAILURE, UNFINISHED, REQUEST = "failure", "unfinished", "request"  # what an answer is `of`, besides models and tools
_STANDSTILL_SECONDS = 2


class Replay:
    """With `live` models, values are expected to differ. With `is_recording`, they are noted in the case."""

    def __init__(self, document: Document, case: Case, live: Models | None = None, is_recording: bool = False) -> None:
        self._document, self.case, self.live, self._is_recording = document, case, live, is_recording
        self._answers = {(answer.step, answer.of): answer for answer in case.answers}
        self.undecided = list(case.decisions)
        self._departure: StepError | None = None
        self._live_calls = 0
        self.model_calls: Counter[str] = Counter()
        self.history = History(memories=dict(case.memories))

    async def play(self) -> End:
        case, document = self.case, self._document
        journal = self._journal = Journal(case.run, self.history, None, self._decide, _nothing)
        journal.append("workflow_start", input=case.input, state=document.state | case.state)
        for edit in case.edits:  # as in a fork, a step that has begun keeps its input
            journal.append("node_start", node=edit.node, path=edit.step, **edit.model_dump(exclude={"step"}))
        none: Any = None  # each step gets its own, in `run`
        rehearsal = case.rehearsal and not self.live
        execution = Execution(journal, none, _named_tools(document), none, document.budget, rehearsal, stand_in=self)
        while True:
            decided = len(self.history.decisions)
            end = await self._until_standstill(asyncio.create_task(walk_to_end(execution, document)))
            await journal.commit()
            if self._departure:
                return failed(self._departure)
            if end["status"] != "paused" or decided == len(self.history.decisions):
                return end

    async def run(self, step: Step) -> JsonValue | Outcome:
        if step.node.kind == "wait":
            return await self._ending(step, step.input)
        for answer in self.case.answers if step.node.roles or step.node.kind == "mcp" else ():
            if answer.step == step.path and answer.of.startswith("tools of "):  # an MCP server's
                step.remember(answer.of, lambda answer=answer: answer.result)
        world: Any = _World(self, step)
        step.execution = replace(step.execution, models=world, outside=world)
        return await step.node.run(step)

    async def call(self, step: Step, tool: str, arguments: dict[str, JsonValue]) -> tuple[JsonValue, dict[str, Any]]:
        answer = await self.answer(step, f"tool {step.part_name}".strip(), {tool: arguments}, tool)
        if answer.rejected is not None:
            raise Rejected(step.node.id, answer.rejected)
        return answer.result, answer.state

    async def answer(self, step: Step, of: str, sent: JsonValue, tool: str | None = None) -> Recorded:
        answer = self._answers.get((step.path, of))
        if self.live and (answer is None or answer.tool != tool):  # a real model calls its tools in its own order
            alike = (a for a in self.case.answers if a.tool == tool and (tool or _same_node(a, step, of)))
            answer = next(alike, None)
        what = f'the tool "{tool}"' if tool else "its model" if of.startswith("model") else "the outside"
        if answer is None:
            await self._ending(step, None)
            raise Halted(_departure(step.path, f"calls {what}, for which the test has no answer."))
        if self._is_recording:
            answer.sent, answer.tool = sent, tool
        elif not self.live and "sent" in answer.model_fields_set and (differs := difference(answer.sent, sent)):
            raise Halted(_departure(step.path, f"sends {what} something else. {differs}"))
        if answer.error:
            raise StepError(**answer.error)
        return answer

    async def ask_live(self, models: Models, question: Question) -> Answer:
        self._live_calls += 1
        try:
            return await models.chat(question, ignore_text)
        finally:
            self._live_calls -= 1

    async def _ending(self, step: Step, otherwise: JsonValue) -> JsonValue:
        """A step that failed fails again, and one that was overtaken waits to be so again."""
        if (failure := self._answers.get((step.path, FAILURE))) and failure.error:
            step.node.retry = 0  # every attempt had failed, so there is nothing to wait for
            raise StepError(**failure.error)
        if (step.path, UNFINISHED) in self._answers:
            await asyncio.Event().wait()
        return otherwise

    async def _until_standstill(self, walking: asyncio.Task[End]) -> End:
        try:
            seq = -1
            while not walking.done() and (seq != self.history.seq or self._live_calls):
                seq = self.history.seq
                await asyncio.wait([walking], timeout=_STANDSTILL_SECONDS)
            if walking.done():
                return walking.result()
            stuck = next((path for path, of in self._answers if of == UNFINISHED and self.history.is_open(path)), "")
            return failed(_departure(stuck, "was cut short in the test, and now nothing overtakes it."))
        finally:
            walking.cancel()
            await asyncio.wait([walking])

    def _decide(self, asked: Event) -> None:
        if asked.type != "interrupt":
            return
        own = [decided for decided in self.undecided if decided.step == asked.path]
        found = next(
            (decided for decided in own if not difference(decided.shown, asked["value"])), own[0] if own else None
        )
        if found is None:
            return
        self.undecided.remove(found)
        who = {name: asked[name] for name in ("approvers", "not_own") if name in asked}
        if self._is_recording:
            found.shown = asked["value"]
        if self._is_recording and who:
            found.who = who
        try:
            if not (self.live or self._is_recording) and (differs := difference(found.shown, asked["value"])):
                raise WaylineError(f"It shows a person something else. {differs}")
            if differs := difference(found.who, who):
                raise WaylineError(f"Who may decide has changed. {differs}")
            decision = Decision(**found.model_dump(include={"decision", "value", "comment"}, exclude_unset=True))
            place = {"node": asked.node, "path": asked.path, "id": asked["id"]}
            self._journal.append("decision", **place, **decision.as_record(asked, by="the test"))
        except WaylineError as refusal:
            self._departure = self._departure or _departure(asked.path, f"cannot be decided as in the test. {refusal}")


class _World:
    """The models and the outside, as one step finds them."""

    def __init__(self, replay: Replay, step: Step) -> None:
        self._replay, self._step = replay, step

    async def chat(self, question: Question, on_text: OnText) -> Answer:
        if self._replay.live:
            return await self._replay.ask_live(self._replay.live, question)
        calls, first = self._replay.model_calls, question.messages[0]
        calls[self._step.path] += 1
        sent = {
            "instructions": first["content"] if first["role"] == "system" else "",
            "messages": [m["content"] for m in takewhile(_is_unanswered, reversed(question.messages))][::-1],
            **({"tools": [tool["name"] for tool in question.tools]} if question.tools else {}),
        }
        reply = (await self._replay.answer(self._step, f"model {calls[self._step.path]}", sent)).result
        return Answer(reply if isinstance(reply, dict) else {"role": "assistant", "content": reply}, "recorded")

    async def send(self, request: Request) -> JsonValue:
        headers = {name: value for name, value in request.headers.items() if value != self._step.key}
        parts = asdict(request) | {"headers": headers, "query": [list(pair) for pair in request.query]}
        return await self._request({name: part for name, part in parts.items() if part})

    async def search(self, collection: str, query: str, count: int) -> JsonValue:
        return await self._request({"collection": collection, "query": query, "count": count})

    async def server_tools(self, server: str) -> Any:
        return await self._request({"server": server})

    async def call_server(self, server: str, tool: str, arguments: dict[str, Any]) -> JsonValue:
        return await self._request({"server": server, "tool": tool, "arguments": arguments})

    async def _request(self, sent: dict[str, Any]) -> JsonValue:
        return (await self._replay.answer(self._step, REQUEST, sent)).result


def _is_unanswered(message: Message) -> bool:
    return message["role"] in ("user", "tool")


def _named_tools(document: Document) -> Toolbox:
    """Only their names matter, so a test needs none of the flow's Python."""

    def absent(input: Any = None, query: Any = None) -> None: ...

    return {name: Function(absent, name) for name in needs_of(document)["tools"]}


def _same_node(answer: Recorded, step: Step, of: str) -> bool:
    return answer.of == of and answer.step.rpartition("/")[2].startswith((f"{step.node.id}(", f"{step.node.id}#"))


def _departure(path: str, how: str) -> StepError:
    return StepError(DEPARTURE, f'The step "{path}" {how}', path)


async def _nothing(_: Any) -> None: ...
