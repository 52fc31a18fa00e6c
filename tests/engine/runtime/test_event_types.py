"""Real runs emit only what `event_types.py` declares."""

import asyncio
from typing import get_args

import pytest
from pydantic import ValidationError

from engine.examples import examples
from engine.runtime.definition.node import KINDS
from engine.runtime.journal.event_types import AnyEvent
from tests.support.events import check_declared
from tests.support.flows import node, raw
from tests.support.journals import SCENARIOS, Recorder, record


async def rehearse(flow):
    await (run := Recorder(None)).start(flow, flow["input_schema"]["examples"][0], rehearse=True)
    while waiting := run.result.interrupts:
        is_question = waiting[0].type == "ask"
        await run.decide("reject" if is_question else "approve")
    return run


def test_every_kind_emits_declared_events_and_every_declared_type_is_emitted(model):
    runs = [record(scenario, model) for scenario in SCENARIOS]
    # The example would start an MCP server, which is slow.
    no_server = raw([node("mcp", "ask", server="absent", tools=["now"])], input_schema={"examples": [{}]})
    runs += [asyncio.run(rehearse(flow)) for flow in (examples() | {"mcp": no_server}).values()]
    events = [event for run in runs for event in run.events]
    check_declared(events)
    declared = {get_args(declaration.__annotations__["type"])[0] for declaration in get_args(AnyEvent)}
    assert {event.type for event in events} == declared
    built_in = {name for name, kind in KINDS.items() if kind.__module__.startswith("engine.")}
    assert built_in - {event["kind"] for event in events if event.type == "node_start"} == {"unconverted"}


@pytest.mark.parametrize("change", [{"type": "node_hop"}, {"colour": "red"}, {"path": 1}])
def test_an_undeclared_type_or_field_is_noticed(change):
    check_declared([skip := {"type": "node_skip", "run": "r", "node": "a", "path": "a#1"}])
    with pytest.raises(ValidationError):
        check_declared([skip | change])
