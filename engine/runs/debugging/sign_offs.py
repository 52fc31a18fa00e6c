"""Asking approvers again, before a pin or an edit takes the place of what they approved."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, cast

from pydantic import JsonValue

from engine.errors import WaylineError
from engine.flow.document import Document
from engine.graph.analysis import may_run_after
from engine.runtime.execution.approvals import request_sign_off
from engine.runtime.execution.step import Step
from engine.runtime.execution.step_executor import record_start
from engine.runtime.journal import paths
from engine.runtime.journal.decisions import BREAKPOINT, PINNED, sign_off_terms
from engine.runtime.journal.events import Event
from engine.store.debugging import Debugging, Pin
from engine.values import to_json

NodeKey = tuple[int, str]  # the identity of a node's flow or sub-flow, and its id
Terms = dict[str, Any]  # whom to ask, and in which words
_DUE = "pin sign-offs"  # the key of the memo that lists those which a step asks for
_UNAPPROVED = "unapproved pin"  # the key of the notice of a pin that nobody was asked about


class SignOffs:
    """Finds the approvals that a debugged run has had, and asks for them again."""

    def __init__(
        self, document: Document, pins: Mapping[NodeKey, Pin], read_journal: Callable[[], Sequence[Event]]
    ) -> None:
        self._document, self._pins, self._read_journal = document, pins, read_journal
        self._given: tuple[int, list[Terms]] = -1, []  # after so many decisions
        self._reading = asyncio.Lock()
        pinned = {name for level, name in pins if level == id(document)}
        self._may_reach_effect = cache(partial(_may_reach_effect, document, pinned))
        self._outputs_in: dict[NodeKey, dict[str, JsonValue]] = {}

    async def ask_about_edit(self, step: Step, shown: JsonValue, *, changes_state: bool) -> None:
        """Raises Suspended until all have said yes, and Halted if one has not."""
        await step.journal.commit()
        for terms in _approvals_in(await asyncio.to_thread(self._read_journal), with_undecided=changes_state):
            await request_sign_off(step, f"{BREAKPOINT} {to_json(terms)}", shown, terms)

    async def ask_about_pins(self, step: Step) -> None:
        """As `ask_about_edit`, for the pins of a step and of the steps in it. So a map asks once for all its items."""
        pin = self._pins.get((id(step.scope.graph), step.node.id))
        if not (pin or self._pinned_outputs_in(step)):
            return
        if self._may_reach_effect(_outermost_node(step.path)):
            await record_start(step)
            for terms in await step.amemoize(_DUE, partial(self._due_for_pins, step)):
                shown = pin.output if pin else self._pinned_outputs_in(step)
                await request_sign_off(step, f"pin {to_json(terms)}", shown, terms)
        elif pin and await self._due_for_pins(step):
            step.add_notice(_UNAPPROVED, f'Nobody has approved the pinned output of "{step.place}".')

    def _pinned_outputs_in(self, step: Step) -> dict[str, JsonValue]:
        """The pins of the nodes that a step may run, by id."""
        level = cast(Document, step.scope.graph)
        if (key := (id(level), step.node.id)) not in self._outputs_in:
            found = ((node.id, self._pins.get((id(at), node.id))) for at, node in level.in_use([step.node]))
            self._outputs_in[key] = {name: pin.output for name, pin in found if pin}
        return self._outputs_in[key]

    async def _due_for_pins(self, step: Step) -> Any:
        """The approvals given so far, but for those that a step around this one has asked for."""
        async with self._reading:
            if self._given[0] != (count := len(step.history.decisions)):
                await step.journal.commit()
                self._given = count, _approvals_in(await asyncio.to_thread(self._read_journal), with_undecided=False)
        memos = (step.history.keyed.get(("memo", path, _DUE)) for path in paths.with_ancestors(step.path))
        asked = [terms for memo in memos if memo for terms in memo["value"]]
        return [terms for given in self._given[1] if (terms := sign_off_terms(given, PINNED)) not in asked]


def refuse_unapproved_pins(taken_over: Iterable[Event], document: Document, debugging: Debugging | None) -> None:
    """Raise WaylineError if a fork could act on a pin that its source did not ask about, since nothing acted there."""
    pinned = {address[0] for address, _ in (debugging.pins if debugging else ()) if len(address) == 1}
    for event in (event for event in taken_over if event.type == "notice" and event.get("key") == _UNAPPROVED):
        if _may_reach_effect(document, pinned, _outermost_node(event.path)):
            raise WaylineError(f"{event['message']} A step could now act on it. Start a new run, which will ask.")


def _outermost_node(path: str) -> str:
    *_, outermost = paths.with_ancestors(path)
    return paths.node_id(outermost)


def _may_reach_effect(document: Document, pinned: Collection[str], source: str) -> bool:
    """Whether a node that acts, and is not pinned, could read what is made in the top-level node `source`."""
    topology = document.topology()
    # A parallel branch can read it too, from `state` or `nodes`. A node that was moved or renamed may be anywhere.
    readers = may_run_after(topology, source, document.forks()) if source in topology.position else topology.position
    return any(node.id in readers and node.id not in pinned and document.has_effects(node) for node in document.nodes)


def _approvals_in(events: Sequence[Event], *, with_undecided: bool) -> list[Terms]:
    """The approvals given so far.

    An edit of the state also reaches other branches, so it needs those that are still being asked for.
    """
    decided = {event["id"]: event["decision"] for event in events if event.type == "decision"}
    found = [terms for event in events for terms in event.get("signed", ())]
    for asked in (event for event in events if event.type == "interrupt" and event["kind"] != BREAKPOINT):
        is_undecided = asked["id"] not in decided and asked["kind"] != "ask"
        if decided.get(asked["id"]) == "approve" or (with_undecided and is_undecided):
            found.append(sign_off_terms(asked))
    return list({to_json(terms): terms for terms in found}.values())
