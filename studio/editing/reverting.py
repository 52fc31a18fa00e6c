"""Taking back one change to a flow, on top of whatever has been done to the flow since."""

import json
import secrets
from collections import Counter, defaultdict
from functools import reduce
from typing import NamedTuple

from engine.errors import Problem
from engine.flow.checks import check
from engine.flow.document import Document, RawJson, SubFlowKeys
from engine.flow.validation import validate
from engine.flow.weakening import weakened_approvals
from engine.runtime.definition.tools import Toolbox
from studio.editing.keys import Keys, NodeOrRowAddress
from studio.editing.merging import Merge, RevertConflict
from studio.editing.outline import outline_of
from studio.editing.renaming import rename_node

_UNFINISHED = ("no-start", "no-exit")  # errors that any flow has while it is being drawn


class Snapshot(NamedTuple):
    """One version of a flow, with its keys."""

    document: str
    keys: Keys

    def nodes(self) -> dict[str, NodeOrRowAddress]:
        """Where each node is, by its key."""
        return {key: address for address, key in self.keys.items() if not address.field}


class Change(NamedTuple):
    """What one undo step did."""

    before: Snapshot
    after: Snapshot


def revert(change: Change, current: Snapshot, tools: Toolbox | None) -> Snapshot:
    """`current` without the change. Raises RevertConflict if that would lose or break later work."""
    if current == change.after:
        return change.before
    versions = (*change, current)
    unused = f"n{secrets.token_hex(8)}"
    ids, stand_in = _merged_ids(change.before.nodes(), change.after.nodes(), current.nodes(), unused)
    before, after, now = renamed = [_with_ids(version, ids) for version in versions]
    merge = Merge(*(outline_of(*version) for version in renamed))
    text = json.dumps(merge.flow)
    if unused in text:
        id = next(id for temporary, id in stand_in.items() if temporary in text)
        raise RevertConflict(f'it uses "{id}", which has been replaced since')
    document, problems = check(merge.flow, tools)
    _refuse_new_errors(problems, [before[0], now[0]], tools)
    _refuse_weaker_approvals(before[0], after[0], now[0], document)
    return Snapshot(text, merge.keys)


def _merged_ids(
    before: dict[str, NodeOrRowAddress],
    after: dict[str, NodeOrRowAddress],
    current: dict[str, NodeOrRowAddress],
    unused: str,
) -> tuple[dict[str, str], dict[str, str]]:
    """The id that each node is to have in all three versions, by key, and the real id behind each temporary one.

    A node that is gone gets a temporary id if another has taken its own.
    """
    ids, stand_in = {}, {}
    taken, occupied = set[tuple[SubFlowKeys, str]](), set[tuple[SubFlowKeys, str]]()

    def stays(key: str) -> bool:
        return key in before and key not in after if key not in current else key in before or key not in after

    for key in sorted(current | after | before, key=lambda key: not stays(key)):
        old, new, now = before.get(key), after.get(key), current.get(key)
        places = [address for address in (now, new, old) if address]
        level, id = places[0].level, places[0].node
        if new and now and now.node != new.node and (not old or old.node not in (new.node, now.node)):
            raise RevertConflict(f'"{new.node}" has been renamed to "{now.node}" since')
        if old and new and now:
            level, id = (level if old.level == new.level else old.level), (id if old.node == new.node else old.node)
        if stays(key) and (level, id) in taken:
            raise RevertConflict(f'another node has been given the id "{id}" since')
        if not stays(key) and any((place.level, id) in occupied for place in places):
            stand_in[temporary := f"{unused}_{len(stand_in)}_"] = id
            id = temporary
        ids[key] = id
        taken.add((level, id))
        occupied.update((place.level, id) for place in places)
    return ids, stand_in


def _with_ids(version: Snapshot, ids: dict[str, str]) -> tuple[RawJson, Keys]:
    """A version with its nodes renamed, so that the templates and edges that a rename rewrote do not differ."""
    whole, renames = json.loads(version.document), defaultdict[SubFlowKeys, dict[str, str]](dict)
    for key, address in version.nodes().items():
        if address.node != ids[key]:
            renames[address.level][address.node] = ids[key]
    for level, wanted in renames.items():
        flow = reduce(lambda outer, name: outer["flows"][name], level, whole)
        aside = {old: f"n{secrets.token_hex(8)}" for old in wanted.keys() & wanted.values()}  # two may swap their ids
        for old, new in [*aside.items(), *((aside.get(old, old), new) for old, new in wanted.items())]:
            rename_node(flow, old, new)
    keys = {at._replace(node=renames[at.level].get(at.node, at.node)): key for at, key in version.keys.items()}
    return whole, keys


def _refuse_new_errors(problems: list[Problem], versions: list[RawJson], tools: Toolbox | None) -> None:
    """An error that neither version has comes of mixing them, as when a later template reads a node that is to go."""

    def place(problem: Problem) -> tuple[str, SubFlowKeys, str | None]:
        return problem.code, problem.flow, problem.node

    errors = [problem for problem in problems if problem.severity == "error" and problem.code not in _UNFINISHED]
    counts = Counter(map(place, errors))
    for version in versions:
        known = Counter(map(place, check(version, tools)[1] if errors else ()))
        errors = [error for error in errors if counts[place(error)] > known[place(error)]]
    if errors:
        cause = errors[-1].message.partition(". ")[0].removesuffix(".")
        raise RevertConflict(f"it would break what has been done since. {cause}")


def _refuse_weaker_approvals(before: RawJson, after: RawJson, current: RawJson, merged: Document) -> None:
    """Only what the change itself added to the approvals may go with it."""
    if findings := weakened_approvals(validate(current)[0], merged):
        own = weakened_approvals(validate(after)[0], validate(before)[0])
        if finding := next((finding for finding in findings if finding not in own), None):
            raise RevertConflict(f"it would weaken an approval. {finding.removesuffix('.')}")
