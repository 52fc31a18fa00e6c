"""The messages that a model was sent. The journal holds each only once, so a call's are put together again here."""

import re

from engine.errors import NotFound
from engine.nodes.agent.calls import parse_tool_calls
from engine.runtime.chat import Message, text_message
from engine.runtime.journal.events import Event
from engine.runtime.journal.memory import get_memory, visible_messages
from engine.runtime.journal.paths import place_of
from engine.values import to_json
from engine.workbench.recorded_run import RecordedRun

_TURN = re.compile(r"turn \d+ call")


def messages_sent(recorded: RecordedRun, seq: int) -> list[Message]:
    """Every message that the model was sent in the call with this seq. Raises NotFound."""
    call = next(
        (event for event in recorded.events if event.seq == seq and event.type in ("model_call", "model_failure")), None
    )
    if call is None:
        raise NotFound(f"Event {seq} of run {recorded.run.id} is no model call. Take the seq of a model_call event.")
    new, left_out = call["messages"][: -1 if call.type == "model_call" else None], call.get("left_out", 0)
    earlier = _conversation_before(recorded, call) if call["remembered"] + left_out > 0 else []
    messages = [*earlier[len(earlier) - call["remembered"] - left_out :], *new]
    prompt_index = len(messages) - call.get("current", 0)  # which is never left out
    dropped = [index for index in range(len(messages)) if index != prompt_index][:left_out]
    system = [text_message("system", call["instructions"])] if call.get("instructions") else []
    return system + [message for index, message in enumerate(messages) if index not in dropped]


def _conversation_before(recorded: RecordedRun, call: Event) -> list[Message]:
    """The agent's memory, and its turns in this step, before a call."""
    start = recorded.starts[call.path]
    messages = visible_messages(get_memory(recorded.history_before(start["seq"]).memories, place_of(start))["messages"])
    own = [event for event in recorded.events if event.path == call.path and event["seq"] < call["seq"]]
    made = {event["key"]: event["arguments"] for event in own if event.type == "tool_call"}
    for turn in (event for event in own if event.type == "model_call" and _TURN.fullmatch(event["key"])):
        reply, calls = parse_tool_calls(turn["messages"][-1], call.path, messages)
        for number, tool_call in enumerate(calls, 1):  # as it was really made, after any edit
            tool_call.entry["function"]["arguments"] = to_json(made.get(f"{turn['key']} {number} result", {}))
        messages += [*turn["messages"][:-1], reply]
    return messages
