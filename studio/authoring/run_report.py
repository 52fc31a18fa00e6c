"""A run as a model reads it: its steps in order, bounded in size, and without secrets."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from engine.errors import WaylineError
from engine.flow.document import Document
from engine.redaction import secrets_in
from engine.runs.containment.rehearsal import WAITS, WOULD_SEND
from engine.runs.containment.scripted_decisions import ASKS
from engine.runs.results import Result
from engine.runtime.journal.events import Event
from engine.runtime.journal.run_secrets import RunSecrets
from engine.values import as_text

STEPS = 50  # in one report
_SHORT, _LONG, _WHOLE = 300, 2000, 20_000  # characters of a step's value, of the run's, and of a step shown alone
_ENTRIES = 10  # of each list in a step, and of notices
_SECRETS = 30  # that are looked for in one value
_OVERLAP = 10_000  # characters past a cut that are redacted too, so that no secret is cut in two

Step = dict[str, Any]


class RunReport:
    """Folds a journal into a report. It keeps the values of only the steps that it shows, and those under way."""

    def __init__(self, events: Iterable[Event], first: int = 0, only: str | None = None) -> None:
        self._first, self._only, self._secrets = first, only, RunSecrets()
        self._shown: dict[str, Step] = {}  # by path, as are the next two
        self._open: dict[str, tuple[Event, Step]] = {}
        self._troubled: dict[str, Step] = {}  # which are shown wherever they are
        self._count, self._input, self._ran = 0, None, set[str]()
        for event in events:
            self._apply(event)
        self._redactor = self._secrets.up_to_date_redactor()

    def as_json(self, result: Result, flow: Document) -> dict[str, Any]:
        if self._only and not self._shown:
            raise WaylineError(f'Run {result.run} has no step "{self._only}". Give a "path" from its list of steps.')
        steps = list((self._shown if self._only else self._shown | self._troubled).values())
        for value in (self._input, result.output, result.state, *steps):
            self._redactor.add(islice(secrets_in(value), _SECRETS))
        following = self._first + STEPS
        optional = {
            "error": result.error and result.error.model_dump() | {"message": self._cut(result.error.message, _LONG)},
            "state": self._cut(result.state, _LONG),
            "notices": [self._cut(notice, _SHORT) for notice in result.notices[:_ENTRIES]],
            "held_up": result.held_up,
            "not_run": [node.id for node in flow.nodes if node.id not in self._ran][:STEPS],
            "next_offset": following if following < self._count and not self._only else None,
        }
        return {
            "run": result.run,
            "flow": result.flow,
            "status": result.status,
            "input": self._cut(self._input, _LONG),
            "output": self._cut(result.output, _LONG),
            **{name: value for name, value in optional.items() if value},
            "steps": list(map(self._step_json, steps)),
        }

    def _apply(self, event: Event) -> None:
        start, step = self._open.get(path := event.get("path", ""), (None, {}))
        self._secrets.queue_for_scan(event, start)
        while self._secrets.unscanned:
            self._secrets.scan_next()
        if "node" in event and "within" not in event:
            self._ran.add(event["node"])
        match event.type:
            case "workflow_start" if "input" in event:
                self._input = event["input"]
            case "node_start":
                self._begin(event)
            case "node_end":
                self._end(event, self._open.pop(path, (None, step))[1])
            case "interrupt":
                step["status"] = "waiting"
                _append(step, "asks", event["message"])
            case "log" if event["text"].startswith(ASKS):
                _append(step, "asks", event["text"].removeprefix(ASKS))
            case "memo" if event["key"].endswith(WOULD_SEND):
                step["would_send"] = event["value"]
            case "memo" if event["key"].endswith(WAITS):
                step["waits_seconds"] = event["value"]
            case "log":
                _append(step, "printed", event["text"])
            case "decision":
                _append(step, "decisions", _fields_of(event, "decision", "choice", "value", "comment"))
            case "tool_call":
                _append(step, "tool_calls", _fields_of(event, "tool", "arguments", "result", "error"))
            case "handoff":
                _append(step, "handoffs", event["to"])
            case "verdict" if not event["satisfactory"]:
                _append(step, "sent_back", event["reason"])
            case "retry":
                _append(step, "retries", event["message"])
            case _:
                pass

    def _begin(self, event: Event) -> None:
        step = _fields_of(event, "path", "node", "kind", "input") | {"status": "running"}
        self._open[event.path] = event, step
        if event.path == self._only if self._only else self._first <= self._count < self._first + STEPS:
            self._shown[event.path] = step
        self._count += 1

    def _end(self, event: Event, step: Step) -> None:
        error = event.get("error")
        status = "done" if not error else "stopped" if error["type"] == "cancelled" else "failed"
        step |= {"status": status, **_fields_of(event, "port", "ports", "output")}
        if error and status == "failed":
            step["error"] = error["message"]
        if status == "failed" or (status == "stopped" and "asks" in step):
            self._troubled[event.path] = step
            if len(self._troubled) > _ENTRIES:  # the last ones are those that ended the run
                del self._troubled[next(iter(self._troubled))]

    def _step_json(self, step: Step) -> Step:
        limits = {"error": _LONG, **dict.fromkeys(("tool_calls", "asks", "would_send"), 3 * _SHORT)}
        return {
            name: self._cut(value, _WHOLE if self._only else limits.get(name, _SHORT)) for name, value in step.items()
        }

    def _cut(self, value: Any, limit: int) -> Any:
        """The value without secrets. If it is longer than the limit, it becomes the beginning of its text."""
        text = as_text(value)
        redacted = self._redactor.redact_message(text[: limit + _OVERLAP])
        if len(text) > limit:
            return f"{redacted[:limit]}… [cut: {len(text):,} characters in all]"
        whole = self._redactor.redact_value(value)
        return whole if as_text(whole) == redacted else redacted


def _fields_of(event: Event, *names: str) -> dict[str, Any]:
    return {name: event[name] for name in names if name in event}


def _append(step: Step, name: str, entry: Any) -> None:
    step[name] = [*step.get(name, ()), entry][-_ENTRIES:]
