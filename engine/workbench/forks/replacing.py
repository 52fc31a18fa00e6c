"""Running a failed run again from its failed step, on another version of its flow."""

from typing import NamedTuple

from engine.flow.document import Document
from engine.nodes import Http, Tool
from engine.runtime.definition.tools import Toolbox
from engine.runtime.journal import paths
from engine.runtime.journal.events import Event
from engine.workbench.forks.diff import FlowDiff
from engine.workbench.forks.forking import new_event, renumber_events, rerun_notices
from engine.workbench.forks.planner import ForkPlanner
from engine.workbench.recorded_run import RecordedRun, node_of, sub_flow_at


class Replacement(NamedTuple):
    """The journal that a replacement begins with, and the nodes and tools that have acted and may do so again."""

    journal: list[Event]
    repeats: list[str]


def plan_replacement(recorded: RecordedRun, document: Document, tools: Toolbox) -> Replacement:
    """Keep all that the new flow leaves valid.

    The failed step begins anew, unless that would lose the record of an effect. Then it goes on, as in a resume.
    """
    opening = next((event for event in recorded.events if event.type == "workflow_start" and "input" in event), None)
    if opening is None or (recorded.run.thread and not recorded.starts):
        return Replacement([], [])
    diff = FlowDiff(recorded.document, document)
    steps = _plan_steps(recorded, diff, tools, [])
    if (anew := _plan_steps(recorded, diff, tools, _failed_steps(recorded))).repeats == steps.repeats:
        steps = anew
    seen = {"state": opening["state"] | diff.state} | {name: opening[name] for name in opening.keys() & {"headers"}}
    first = new_event(
        "workflow_start", rehearsal=recorded.run.rehearsal, input=opening["input"], starters=recorded.starters, **seen
    )
    # It stays in its thread, which has the other memories.
    conversation = (event for event in recorded.events if event.type == "turns" and not event.path)
    return Replacement(renumber_events([first, *conversation, *steps.journal]), list(dict.fromkeys(steps.repeats)))


def _plan_steps(recorded: RecordedRun, diff: FlowDiff, tools: Toolbox, anew: list[str]) -> Replacement:
    planner = ForkPlanner(recorded, diff)
    finished = {end.node for end in recorded.ends.values() if "port" in end}
    edited = [node for node in planner.edited if node in finished]
    for path in anew:
        planner.mark_for_rerun(path)
    events = [Event(event, inherited=True) for event in planner.inherited_events()]
    kept = {event["seq"] for event in events}
    lost = (event for event in recorded.events if event["seq"] not in kept)
    repeats = [name for event in lost if (name := _actor_in(recorded, tools, event))]
    return Replacement([*events, *rerun_notices(edited, planner.sharing_state)], repeats)


def _failed_steps(recorded: RecordedRun) -> list[str]:
    """The innermost steps that failed. One whose input a person has edited is left, so that it keeps that input."""
    failed = {path for path, end in recorded.ends.items() if "port" not in end and end["error"]["type"] != "cancelled"}
    holders = set(map(paths.parent, failed))
    unhandled = (path for path in failed - holders if failed.issuperset(paths.with_ancestors(path)))
    return sorted(path for path in unhandled if path in recorded.starts and not recorded.starts[path].get("edited"))


def _actor_in(recorded: RecordedRun, tools: Toolbox, event: Event) -> str | None:
    """The node or tool that acted on the outside world, or was stopped as it did, if this event records that."""
    if event.type == "tool_call" and "result" in event:
        level = sub_flow_at(recorded.document, event.get("within", ""))
        is_node = level and level.node(event["tool"])  # which has events of its own
        return None if is_node or _only_reads(tools, event["tool"]) else event["tool"]
    has_acted = (
        (event.type == "node_end" and "port" in event and not event.keys() & {"error", "rejected_by"})
        or (event.type == "node_end" and "port" not in event and event["error"]["type"] == "cancelled")
        or (event.type == "effect" and "result" in event)
        or (event.type == "memo" and event["key"] in ("result", "call"))
        or (event.type == "memo" and "interrupts" in event)  # of `ctx.once`
    )
    node = node_of(recorded.document, event) if has_acted else None
    if (isinstance(node, Http) and node.method == "GET") or (isinstance(node, Tool) and _only_reads(tools, node.tool)):
        return None
    return node.id if node and node.has_effects else None


def _only_reads(tools: Toolbox, name: str) -> bool:
    return name in tools and tools[name].read_only
