"""Builds and parses step paths, such as `each#1/claim[2]/pay#1`. They are stored, so their form cannot change.

A path has one segment for each level of nesting. A segment is a node's id, and a suffix that tells its repeats apart:
`#2` for a visit or a round, `[2]` for an item of a map, `(turn 1 call 2)` for a call that an agent or a reflexion made.
The empty path is the run itself.

A *place* names a node and not a step: its id, after those of the `flow` nodes that lead to it, as in `billing/pay`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_SUFFIX_START = re.compile(r"[#\[(]")
_ITEM = re.compile(r"\[(\d+)\]$")
_VISIT = re.compile(r"#\d+")
_SCOPE_SUFFIX = re.compile(r"(\[\d+\]|\([^/]*\))$")
_TOOL_CALL = re.compile(r"turn (\d+) call (\d+)")


def child(parent: str, node: str, suffix: str = "") -> str:
    """The path of a step that runs `node` inside the step `parent`."""
    return f"{parent}/{node}{suffix}" if parent else node + suffix


def visit_suffix(number: int) -> str:
    """The suffix for a visit to a node of a graph, or a round of a loop. It counts from 1."""
    return f"#{number}"


def item_suffix(index: int) -> str:
    """The suffix for an item of a map. It counts from 0."""
    return f"[{index}]"


def call_suffix(part: str) -> str:
    """The suffix for a node that this part of another step calls."""
    return f"({part})"


def parent(path: str) -> str:
    """The path of the step that this one runs inside, which is empty at the top."""
    return path.rpartition("/")[0]


def with_ancestors(path: str) -> Iterator[str]:
    """The path, then its parent, and so on up to a step of the top graph."""
    while path:
        yield path
        path = parent(path)


def is_inside(path: str, ancestor: str) -> bool:
    """Whether the step is nested in the step `ancestor`, at any depth."""
    return path.startswith(f"{ancestor}/")


def depth(path: str) -> int:
    """How many steps this one is nested in."""
    return path.count("/")


def last_segment(path: str) -> str:
    """The step's node id, with its suffix."""
    return path.rpartition("/")[2]


def node_id(path: str) -> str:
    """The id of the node that the step runs."""
    return _SUFFIX_START.split(last_segment(path), maxsplit=1)[0]


def suffix(path: str) -> str:
    """What follows the node id in the last segment. The steps of a `parallel` have none."""
    return last_segment(path).removeprefix(node_id(path))


def visit_number(path: str) -> int | None:
    """Which visit or round the step is, if it is one."""
    ending = suffix(path)
    return int(ending[1:]) if ending.startswith("#") else None


def item_index(path: str) -> int | None:
    """Which item of a map the step works on, if the map is its parent."""
    return int(found[1]) if (found := _ITEM.search(path)) else None


def is_in_call(path: str) -> bool:
    """Whether the step, or one that it is nested in, was called by an agent or a reflexion."""
    return "(" in path


def turn_and_call_numbers(name: str) -> tuple[int, int] | None:
    """The numbers of the agent's turn and tool call that a segment or an event's key names, if it names one."""
    return (int(found[1]), int(found[2])) if (found := _TOOL_CALL.search(name)) else None


def are_different_items(one: str, other: str) -> bool:
    """Whether two paths diverge at a map, into different items."""
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    return next((item_index(left) != item_index(right) for left, right in pairs if left != right), False)


def is_in_scope(path: str, scope: str) -> bool:
    """Whether the step can read the outputs of a `node_end` with this `scope`.

    A scope is empty, or the path of a sub-flow's step, or the path of a step with the suffix of one item or call.
    """
    if not scope:
        return True
    owner = _SCOPE_SUFFIX.sub("", scope)
    return re.match(rf"{re.escape(owner)}/\w+{re.escape(scope.removeprefix(owner))}", path) is not None


def without_visits(path: str) -> str:
    """The path without its `#` suffixes, which is the same for every visit and round."""
    return _VISIT.sub("", path)


def with_node_renamed(path: str, old: str, new: str) -> str:
    """The path, with the node id `old` replaced in every segment."""
    return "/".join(new + suffix(segment) if node_id(segment) == old else segment for segment in path.split("/"))


def place(within: str, node: str) -> str:
    """The place of a node. `within` is the place of the `flow` node whose sub-flow it is in, or empty."""
    return f"{within}/{node}" if within else node


def place_of(event: Mapping[str, Any]) -> str:
    """The place of an event's node."""
    return place(event.get("within", ""), event["node"])


def place_ids(place: str) -> list[str]:
    """The node ids that make up a place, outermost first."""
    return place.split("/") if place else []
