"""Turns a past run into a saved test."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any

from pydantic import JsonValue

from engine.errors import WaylineError
from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.redaction import Redactor
from engine.runs.debugging.terms import refuse_if_altered
from engine.runtime.execution.effects import OBSERVED, Effect
from engine.runtime.journal.decisions import BREAKPOINT
from engine.runtime.journal.durable_step import DurableStep
from engine.runtime.journal.events import Event
from engine.values import as_text, shorten, to_json
from engine.workbench.recorded_run import RecordedRun
from engine.workbench.testing.cases import FAILURE, UNFINISHED, Case, EditedInput, RecordedCall, RecordedDecision
from engine.workbench.testing.differences import describe_difference
from engine.workbench.testing.replay import Replay
from engine.workbench.testing.saved_tests import error_of, steps_taken

_FROM_OUTSIDE = ("input", "headers", "state", "memories", "result", "error", "rejected", "shown", "value", "comment")
_MAY_READ_HEADERS = re.compile(r"(?:\b|\\[nt])run\b(?!\.(?:id|input)\b)")
_MAY_READ_DECISIONS = re.compile(r"(?:\b|\\[nt])decisions\b")


class _Recorder(Replay):
    """A replay that writes each request and interrupt into the case, where a test would compare them.

    With `past`, an effect that has no answer yet gets the result that it had in that run.
    """

    def __init__(self, document: Document, case: Case, recorded: RecordedRun | None) -> None:
        super().__init__(document, case)
        self._recorded = recorded

    def _find_answer(self, step: DurableStep, effect: Effect, of: str, tool: str | None) -> RecordedCall | None:
        if (
            self._recorded
            and (step.path, of) not in self._answers
            and (found := _result_of(self._recorded, step, effect, of))
        ):
            self._answers[step.path, of] = found
            self.case.answers.append(found)
        return self._answers.get((step.path, of))

    def _check_request(self, answer: RecordedCall, sent: JsonValue, tool: str | None) -> None:
        answer.sent, answer.tool = sent, tool

    def _check_interrupt(self, decided: RecordedDecision, shown: JsonValue, who: dict[str, JsonValue]) -> None:
        decided.shown = shown
        if who:
            decided.who = who


async def record(recorded: RecordedRun) -> RawJson:
    """Make a saved test of a run.

    The answers come from the journal. Replaying them once shows what was sent, and that the test passes.
    """
    run = recorded.run
    if run.status not in ("completed", "failed") or run.origin == "trial" or not recorded.starts:
        raise WaylineError("Only a whole run that has completed or failed can be a test. Let this one end first.")
    refuse_if_altered(recorded.events, "a test")
    document = validate(recorded.flow)[0]
    case = await _with_expectations(_Recorder(document, _case_from_inputs(recorded), recorded))
    real = {"status": run.status, "output": json.loads(run.output), "error": error_of({"error": json.loads(run.error)})}
    if differs := describe_difference(real, case.model_dump(include=set(real))):
        if run.containment and case.status == "paused":
            raise WaylineError("This run ended at an approval that nobody decided. Make a test of an ordinary run.")
        raise WaylineError(
            f"This run comes out differently when it is replayed, so it cannot be a test. {differs}. "
            "An interruption or the order of parallel branches can cause that. Choose another run."
        )
    case = await _without_secrets(recorded, document, case)
    saved = case.model_dump(mode="json", exclude_defaults=True)
    # An edit to null, and a call that was sent null, are told from none by being there.
    for name in ("answers", "decisions"):
        saved |= (
            {name: [entry.model_dump(exclude_unset=True) for entry in getattr(case, name)]} if name in saved else {}
        )
    return saved


def _case_from_inputs(recorded: RecordedRun) -> Case:
    """A case with all that came into the run from outside, and no expectations yet."""
    state, headers = recorded.events[0]["state"], recorded.events[0].get("headers", {})
    return Case(
        name="",
        run=recorded.run.id,
        rehearsal=recorded.run.rehearsal,
        input=json.loads(recorded.run.input),
        headers=headers if headers and _MAY_READ_HEADERS.search(_without_tests(recorded.flow)) else {},
        state={key: value for key, value in state.items() if (key, value) not in recorded.document.state.items()},
        memories=recorded.history_at_first_step().memories,
        edits=[
            EditedInput(step=path, kind=start["kind"], input=start["input"], sign_offs=start["sign_offs"])
            for path, start in recorded.starts.items()
            if start.get("edited")
        ],
        answers=list(_recorded_calls(recorded)),
        decisions=list(_recorded_decisions(recorded)),
    )


def _without_tests(flow: RawJson) -> str:
    return to_json({key: value for key, value in flow.items() if key != "tests"})


async def _with_expectations(replay: _Recorder) -> Case:
    """Replay the case, and fill in the path and the ending that the flow gives."""
    case, end = replay.case, await replay.play()
    case.name = shorten(as_text(case.input), 60) or "No input"
    if case.edits:
        case.name += f", with another input for {', '.join(dict.fromkeys(edit.node for edit in case.edits))}"
    case.status, case.output, case.error = str(end["status"]), end.get("output"), error_of(end)
    case.path, case.final_state = steps_taken(replay.history), replay.history.state
    case.decisions = [decided for decided in case.decisions if not any(decided is left for left in replay.undecided)]
    return case


async def _without_secrets(recorded: RecordedRun, document: Document, real: Case) -> Case:
    """The case with its secrets replaced.

    Placeholders go in where secrets came in. A replay then carries them to wherever the flow puts them.
    """
    if not (given := await asyncio.to_thread(_with_placeholders, recorded, real)):
        return real
    case = await _with_expectations(_Recorder(document, given, None))
    outcomes = [({(step.step, step.port) for step in one.path}, one.status, one.error) for one in (real, case)]
    if outcomes[0] != outcomes[1]:
        raise WaylineError(
            "This run goes another way once its tokens and passwords are replaced by placeholders, so a test would "
            "have to hold them. Keep routes and checks from depending on their text, or choose another run."
        )
    return case


def _with_placeholders(recorded: RecordedRun, real: Case) -> Case | None:
    """The case's inputs with a placeholder for each secret, or None if there is none.

    What is written in the flow itself has to stay, or no replay would match.
    """
    written = _without_tests(recorded.flow)
    redactor = Redactor((secret for secret in recorded.secrets() if secret not in written), "[secret-{}]")
    case, has_changed = _case_from_inputs(recorded), False
    case.answers = [RecordedCall(**answer.model_dump(exclude_unset=True, exclude={"sent"})) for answer in real.answers]
    for entry in (case, *case.edits, *case.answers, *case.decisions):
        for name in (name for name in _FROM_OUTSIDE if name in entry.model_fields_set):
            if (redacted := redactor.redact_value(value := getattr(entry, name))) != value:
                setattr(entry, name, redacted)
                has_changed = True
    for vote in (vote for decided in case.decisions for vote in decided.made.approvals):
        if (redacted := redactor.redact_value(vote["comment"])) != vote["comment"]:
            vote["comment"], has_changed = redacted, True
    return case if has_changed else None


def add_test(flow: RawJson, test: RawJson) -> None:
    """Add a test to a flow, in place.

    It replaces one with the same inputs and decisions: saving again is how a test is brought up to date.
    """

    def inputs_of(case: Any) -> Any:
        entries = case.get("decisions") if isinstance(case, dict) else None
        listed = (entry for entry in entries if isinstance(entry, dict)) if isinstance(entries, list) else ()
        decisions = [(entry.get("decision"), entry.get("value")) for entry in listed]
        return isinstance(case, dict) and (*map(case.get, ("input", "headers", "memories", "edits")), decisions)

    others = [case for case in flow.get("tests") or () if inputs_of(case) != inputs_of(test)]
    taken = [case.get("name") for case in others if isinstance(case, dict)]
    name = next(name for n in count(1) if (name := test["name"] + (f" ({n})" if n > 1 else "")) not in taken)
    flow["tests"] = [*others, test | {"name": name}]


def _recorded_calls(recorded: RecordedRun) -> Iterator[RecordedCall]:
    """The results that have events of their own, and the steps that failed or were cancelled."""
    model_calls: Counter[str] = Counter()
    for event in recorded.events:
        path, key = event.path, event.get("key", "")
        if event.type == "model_call" and not recorded.run.rehearsal:
            model_calls[path] += 1
            reply = {
                name: part for name, part in event["messages"][-1].items() if name in ("role", "content", "tool_calls")
            }
            yield RecordedCall(
                step=path,
                of=f"model {model_calls[path]}",
                result=reply if reply.get("tool_calls") else reply["content"],
            )
        elif event.type == "tool_call" and not _called_a_node(recorded, event):
            part = key.removesuffix(" result")
            outcome: dict[str, Any] = (
                {"error": {"type": "tool", "message": event["error"]}}
                if "error" in event
                else {"result": event["result"]}
            )
            yield RecordedCall(
                step=path, of=f"tool {part}", **outcome, **_state_changes(recorded, path, f"{part} call")
            )
        elif event.type == "memo" and key.startswith(OBSERVED):
            yield RecordedCall(step=path, of=key, result=event["value"])
        elif event.type == "memo" and key.endswith(" feedback"):
            part = key.removesuffix(" feedback")
            yield RecordedCall(
                step=path, of=f"tool {part}", result=event["value"], **_state_changes(recorded, path, f"{part} call")
            )
        elif event is recorded.ends.get(path) and (error := event.get("error")):
            if error["type"] == "cancelled":
                yield RecordedCall(step=path, of=UNFINISHED)
            elif error["node"] == event.node:
                yield RecordedCall(step=path, of=FAILURE, error=error)


def _result_of(recorded: RecordedRun, step: DurableStep, effect: Effect, of: str) -> RecordedCall | None:
    """What an effect gave, from its own event, from the memo of `Step.once`, or from the end of its step."""
    path = step.path
    if not effect.is_final:
        if done := recorded.keyed.get(("effect", path, of)):
            return RecordedCall(step=path, of=of, result=done["result"])
        if memo := recorded.keyed.get(("memo", path, of)):
            return RecordedCall(step=path, of=of, result=memo["value"])
        failed = recorded.failed_effects.get((path, effect.name))
        return RecordedCall(step=path, of=of, error=failed["error"]) if failed else None
    if not (end := recorded.ends.get(path)):
        return None
    if "rejected_by" in end:
        return RecordedCall(step=path, of=of, rejected=end["output"])
    if raw := recorded.keyed.get(("memo", path, "result")):  # before the node's `output` reshaped it
        return RecordedCall(step=path, of=of, result=raw["value"]["value"], **_state_changes(recorded, path, "call"))
    if "error" in end:
        return None
    return RecordedCall(step=path, of=of, result=end["output"], **_state_changes(recorded, path, "call"))


def _state_changes(recorded: RecordedRun, path: str, key: str) -> dict[str, Any]:
    return {"state": memo["delta"]} if (memo := recorded.keyed.get(("memo", path, key))) else {}


def _called_a_node(recorded: RecordedRun, call: Event) -> bool:
    ending = f"({call['key'].removesuffix(' result')})"
    return any(start.path.endswith(ending) for start in recorded.inside[call.path])


def _recorded_decisions(recorded: RecordedRun) -> Iterator[RecordedDecision]:
    """The run's decisions, but for those at breakpoints and those that a tool asked for. A test has neither."""
    interrupts = (event for event in recorded.events if event.type == "interrupt")
    asked = {event["id"]: event for event in interrupts if event["kind"] not in ("custom", BREAKPOINT)}
    keeps_names = _MAY_READ_DECISIONS.search(_without_tests(recorded.flow))
    for event in recorded.events:
        if event.type == "decision" and event["id"] in asked:
            given = {
                name: event[name] for name in ("value", "comment") if name in event and (name == "value" or event[name])
            }
            given |= {"value": event["choice"]} if "choice" in event else {}
            if keeps_names:
                given["made"] = {name: event[name] for name in ("by", "at", "approvals") if name in event}
            decision = "approve" if event["decision"] == "edit" else event["decision"]  # as the person gave it
            yield RecordedDecision(step=event.path, shown=asked[event["id"]]["value"], decision=decision, **given)
