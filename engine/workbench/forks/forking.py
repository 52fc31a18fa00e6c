"""Going back to a step of a past run: to run again from there, or to try its node alone."""

import json
import time
from asyncio import to_thread
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from engine.errors import StepError, WaylineError
from engine.files import split_files
from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.flow.writing import canonical
from engine.runs.debugging.sign_offs import refuse_unapproved_pins
from engine.runs.decisions import UNEDITED
from engine.runs.runner import Runner
from engine.runtime.definition.node import Node, find_kind
from engine.runtime.execution.step import template_variables
from engine.runtime.journal import paths
from engine.runtime.journal.decisions import as_template_value, sign_off_terms
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.store.debugging import Debugging
from engine.store.runs.run_store import Containment, Origin
from engine.templates import rendering
from engine.values import to_json, validate_argument
from engine.workbench.forks.diff import FlowDiff
from engine.workbench.forks.planner import ForkPlanner
from engine.workbench.recorded_run import RecordedRun, node_of, sub_flow_at

_PlanFunction = Callable[[RecordedRun, Event, RawJson, Any], tuple[RawJson, list[Event]]]


async def fork(
    runner: Runner,
    run: str,
    path: str,
    flow: RawJson | None = None,
    input: Any = UNEDITED,
    *,
    started_by: str | None = None,
    debugging: Debugging | None = None,
) -> str:
    """A new run that takes over the steps before `path`. `flow` is the edited flow, and `input` that step's own."""
    return await _start_derived_run(runner, "fork", _plan_fork, run, path, flow, input, started_by, debugging)


async def try_alone(
    runner: Runner,
    run: str,
    path: str,
    flow: RawJson | None = None,
    input: Any = UNEDITED,
    *,
    started_by: str | None = None,
) -> str:
    """A new run of that step's node and nothing else, with the values that it had then."""
    return await _start_derived_run(runner, "trial", _plan_trial, run, path, flow, input, started_by)


async def _start_derived_run(
    runner: Runner,
    kind: str,
    plan: _PlanFunction,
    run: str,
    path: str,
    flow: RawJson | None,
    input: Any,
    started_by: str | None,
    debugging: Debugging | None = None,
) -> str:
    recorded = await to_thread(RecordedRun, runner.store, run)
    start, source = recorded.start_of(path), recorded.run
    if source.origin == "trial" and kind == "fork":
        raise WaylineError("This run tried one node alone, so nothing comes after it. Choose a whole run.")
    input, given = await to_thread(split_files, input, paths=True)
    inherited = await to_thread(runner.store.files.readable_by, source.id)
    is_edit = input is not UNEDITED and to_json(validate_argument(input, "The input")) != to_json(start["input"])
    whole = flow or recorded.flow
    flow, events = await to_thread(plan, recorded, start, whole, input if is_edit else UNEDITED)
    containment = (terms := Containment.of(source)) and replace(terms, reuse=())  # it makes its calls anew
    if debugging and not containment:  # the step that is run again is meant to run
        again = set(map(paths.node_id, paths.with_ancestors(start.path)))
        debugging = replace(debugging, pins=[(at, pin) for at, pin in debugging.pins if at[-1] not in again])
    else:  # it has none of its source's breakpoints and pins, but may take over what those made
        debugging = Debugging() if source.debugging else None
    if source.debugging:
        taken_over = events if kind == "fork" else [event for event in recorded.events if event["seq"] < start["seq"]]
        await to_thread(lambda: refuse_unapproved_pins(taken_over, validate(whole)[0], debugging))
    forked_from = source.forked_from if source.origin == "trial" else source.id
    return await runner.start(
        flow,
        json.loads(source.input),
        model=source.model,
        rehearse=source.rehearsal,  # what a rehearsal made up must not pass for real
        flow_id=source.flow_id,
        started_by=started_by,
        origin=Origin(kind, forked_from, renumber_events(events), containment=containment, debugging=debugging),
        files=[*inherited.values(), *given],
    )


def _plan_fork(recorded: RecordedRun, start: Event, flow: RawJson, input: Any) -> tuple[RawJson, list[Event]]:
    """The flow of a fork, and the journal that it begins with."""
    document, _ = validate(flow)
    planner = ForkPlanner(recorded, diff := FlowDiff(recorded.document, document))
    edited = [name for name in dict.fromkeys(planner.edited) if name != start.node]
    is_fed_anew = planner.will_rerun(start.path) and edited
    if input is not UNEDITED:
        _require_single_input_node(document, start)
        if is_fed_anew:
            raise WaylineError(
                f'"{edited[0]}" was edited and runs again first, so this value would be replaced. '
                "Leave the value as it is, or use the flow as this run saw it."
            )
    planner.mark_for_rerun(start.path)
    events = [Event(event, inherited=True) for event in planner.inherited_events()]
    events += rerun_notices(edited, planner.sharing_state)
    if input is not UNEDITED or (start.get("edited") and not is_fed_anew):
        beside = [event for event in events if not paths.are_different_items(event.path, start.path)]
        place = {key: start[key] for key in start.keys() & {"within", "path"}}
        events.append(_restart_event(recorded, start, input, place, beside))
    state = next(event["state"] for event in recorded.events if "state" in event) | diff.state
    return flow, [*_opening_events(recorded, recorded.history_at_first_step(), state=state), *events]


def rerun_notices(edited: list[str], sharing_state: list[str]) -> list[Event]:
    """The notices that name the finished nodes which run again for a reason of their own."""
    reasons = {"the flow was edited": edited, "it builds on state that has changed": sharing_state}
    return [
        new_event("notice", message=f"Run again too, because {reason}: {', '.join(dict.fromkeys(nodes))}.")
        for reason, nodes in reasons.items()
        if nodes
    ]


def _plan_trial(recorded: RecordedRun, start: Event, flow: RawJson, input: Any) -> tuple[RawJson, list[Event]]:
    """The flow of a trial, which runs one node alone, and the journal that it begins with."""
    document, _ = validate(flow)
    at_home = Event(start, within=start.get("home", start.get("within", "")))  # a trial lifts it out of its sub-flow
    now = at_home if node_of(document, at_home) else start
    node, then = _require_single_input_node(document, now), recorded.history_before(start["seq"])
    level = sub_flow_at(document, now.get("within", "")) or document
    ends = [end for end in then.finished.values() if _is_in_scope(end, start)]
    outputs, names = (
        then.outputs.get("", {}) if recorded.run.origin == "trial" else {},
        _loop_variables(recorded, start, then),
    )
    outputs = outputs | {end["node"]: end["output"] for end in ends}
    decisions = then.node_decisions.get("", {}) if recorded.run.origin == "trial" else {}
    decided = [(end["node"], then.last_decision[end.path]) for end in ends if end.path in then.last_decision]
    decisions = decisions | {id: as_template_value(decision) for id, decision in decided}
    seen = {"state": level.state | then.state, "outputs": outputs, "names": names}
    seen |= {"decisions": decisions} if decisions else {}
    first = _restart_event(recorded, start, input, {"path": node.id + paths.visit_suffix(1), "home": at_home["within"]})
    old = None if start.get("unrendered") else getattr(node_of(recorded.document, start), "input", None)
    if not first["edited"] and old != node.input:
        if old is not None:
            raise WaylineError(f'The "input" of "{node.id}" has changed, so its old one is no use. Run again from it.')
        values = template_variables(
            recorded.run.id,
            then.input,
            start["input"],
            outputs,
            seen["state"],
            headers=then.headers,
            decisions=decisions,
        )
        try:
            first["input"] = rendering.render(node.input, values | names)
        except StepError as error:
            raise WaylineError(error.message) from None
    return _single_node_flow(document, level, node), [*_opening_events(recorded, then, **seen), first]


def _single_node_flow(document: Document, level: Document, node: Node) -> RawJson:
    """A flow that runs only this node.

    The other nodes stay, without edges, since it may call them or read their outputs.
    """
    flow = canonical(level.model_dump(mode="json", exclude={"input_schema", "scorers", "tests", "notes"}))
    flows = {name: inner for _, outer in document.with_sub_flows() for name, inner in outer.flows.items()}
    flow["flows"] = {name: inner.model_dump(mode="json") for name, inner in flows.items()} | flow.get("flows", {})
    flow["nodes"] = [*_without_node(flow["nodes"], node.id), node.model_dump(mode="json")]
    edges = [{"from": "start", "to": node.id}]
    return flow | {"name": document.name, "model": level.model or document.model, "edges": edges}


def _without_node(nodes: list[RawJson], id: str) -> list[RawJson]:
    others = (node for node in nodes if node["id"] != id)
    return [node | {"steps": _without_node(node["steps"], id)} if "steps" in node else node for node in others]


def _is_in_scope(end: Event, start: Event) -> bool:
    """Whether a finished step is of the same flow as `start`, and not of another item or call."""
    return paths.is_in_scope(start.path, end.get("scope", "")) and end.get("within") == start.get("within")


def _loop_variables(recorded: RecordedRun, start: Event, then: History) -> dict[str, Any]:
    """The template names that a step's frames gave it: `item`, `index` and `round`."""
    names, path = {}, start.path
    while holder := recorded.starts.get(paths.parent(path)):
        if (index := paths.item_index(path)) is not None:
            items = then.keyed.get(("memo", holder.path, "items"), {"value": holder["input"]})["value"]
            names = {"item": items[index], "index": index} | names
        elif (kind := find_kind(holder["kind"])) and kind.order == "repeated":
            names = {"round": paths.visit_number(path)} | names
        path = holder.path
    return then.names | names


def _require_single_input_node(document: Document, start: Event) -> Node:
    node = node_of(document, start)
    if node is None:
        raise WaylineError(f'The flow no longer has a node "{start.node}". Use the flow as this run saw it.')
    if node.joins_edges:
        raise WaylineError("A join takes what its edges bring. Go back to a step before it.")
    return node


def _restart_event(
    recorded: RecordedRun, start: Event, input: Any, place: dict[str, str], inherited: Sequence[Event] = ()
) -> Event:
    """The `node_start` event with which a step runs again, perhaps on an edited input.

    A value that nobody has seen does not pass on the strength of an earlier yes: those who gave it are asked.

    `sign_offs` are asked for before the step runs. `signed` have been given, and are asked again after another edit.
    """
    asked = {event["id"]: event for event in recorded.events if event.type == "interrupt"}
    earlier = [event for event in recorded.events if event["seq"] < start["seq"]]
    given = [
        sign_off_terms(asked[event["id"]]) for event in (*earlier, *inherited) if event.get("decision") == "approve"
    ]
    pending = start.get("sign_offs", [])
    signed = list({to_json(terms): terms for terms in (*pending, *start.get("signed", ()), *given)}.values())
    granted = sum(event.get("decision") == "approve" for event in recorded.events if event.path == start.path)
    fields = {"input": start["input"], "edited": start.get("edited", False), "sign_offs": pending[granted:]}
    if input is not UNEDITED:
        fields = {"input": input, "edited": True, "sign_offs": signed}
    return new_event("node_start", node=start.node, **place, kind=start["kind"], signed=signed, **fields)


def _opening_events(recorded: RecordedRun, then: History, **seen: Any) -> list[Event]:
    """The events that open a fork's journal.

    A fork stays out of its source's thread, and takes along what its agents remembered.
    """
    if then.headers:
        seen["headers"] = then.headers
    first = new_event(
        "workflow_start", rehearsal=recorded.run.rehearsal, input=then.input, starters=recorded.starters, **seen
    )
    return [first, *(new_event("turns", place=place, **memory) for place, memory in then.memories.items())]


def new_event(type: str, **fields: Any) -> Event:
    return Event(type=type, run="", time=round(time.time(), 3), **fields)


def renumber_events(events: Iterable[Event]) -> list[Event]:
    return [Event(event, seq=seq) for seq, event in enumerate(events, 1)]
