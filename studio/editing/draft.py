"""A flow's draft: one stored version of it, read and checked."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from threading import Lock

from cachetools import LRUCache
from pydantic import BaseModel

from engine import limits
from engine.flow.checks import check
from engine.flow.document import Document, RawJson
from engine.graph.topology import Link
from engine.runtime.definition.tools import Toolbox
from engine.services import Principal
from engine.services.flows import FlowService, SavedFlow
from studio.editing.keys import (
    Keys,
    NodeOrRowAddress,
    nodes_and_rows_of,
    port_keys,
    with_default_keys,
    without_default_keys,
)
from studio.editing.levels import JUDGE_PREFIX, Level, judge_step, level_at_trail
from studio.editing.notes import notes_of

_SENDERS_KEPT = 100

Receipts = dict[str, tuple[int, int]]  # by sender, the number of its last edit that was saved, and the version it made


class DraftMetadata(BaseModel):
    """The keys of a draft's nodes, and the last edit of each page.

    What is stored beside the file, in the same commit. So an edit that is sent again after a crash is known.
    """

    keys: list[tuple[NodeOrRowAddress, str]] = []
    receipts: Receipts = {}


class Draft:
    """One version of a flow, parsed and checked. Every tab and request shares it, so it is never changed."""

    def __init__(self, stored: SavedFlow, tools: Toolbox | None) -> None:
        self.stored = stored
        state = DraftMetadata.model_validate_json(stored.editor_state or "{}")
        self.receipts, self.keys = state.receipts, with_default_keys(nodes_and_rows_of(self.raw()), dict(state.keys))
        self.addresses = {key: address for address, key in self.keys.items()}
        self.document, self.problems = check(self.raw(), tools)

    def raw(self) -> RawJson:
        return self.stored.raw()

    def at(self, trail: str) -> "DraftLevel":
        """The flow or one of its sub-flows. A step of the trail is a node's id or key, or a scorer's key."""
        return DraftLevel(self, level_at_trail(self.document, "/".join(map(self._resolve_step, trail.split("/")))))

    def _resolve_step(self, step: str) -> str:
        if not (address := self.addresses.get(step)):
            return step
        return judge_step(address.row) if address.field == "scorers" else address.node


@dataclass(frozen=True)
class DraftLevel:
    """The level of a draft that is on the canvas."""

    draft: Draft
    level: Level

    @property
    def document(self) -> Document:
        return self.level.document

    @cached_property
    def raw(self) -> RawJson:
        return self.level.json_within(self.draft.raw())

    @property
    def trail(self) -> str:
        """The path to this sub-flow, as keys."""
        outer = ["", *(crumb.trail for crumb in self.level.crumbs)]
        return "/".join(self.draft.at(above)._step_key(trail.rpartition("/")[2]) for above, trail in pairwise(outer))

    def keys_on_canvas(self) -> list[str]:
        nodes = (self.key_of(node.id) for node in self.document.nodes)
        return [*nodes, *(note.id for note in notes_of(self.document.notes))]

    def key_of(self, node: str, field: str = "", row: int | str = "") -> str:
        """The key of a node, or of one of its rows. Start, End and notes are their own keys."""
        return self.draft.keys.get(NodeOrRowAddress(self.level.names, node, field, row), node)

    def resolve_key(self, key: str) -> int | str:
        """A node's id, or a row's position or name. A key of what is no longer here names nothing."""
        address = self.draft.addresses.get(key)
        if address is None or address.level != self.level.names:
            return key
        return address.row if address.field else address.node

    def edge_key(self, link: Link) -> str:
        """An edge's key: its two ends and its port, with colons between. No rename changes it."""
        port = self._port_keys(link.source).get(link.port, link.port)
        return f"{self.key_of(link.source)}:{port}:{self.key_of(link.target)}"

    def edge_id(self, key: str) -> str:
        source, _, rest = key.partition(":")
        port, colon, target = rest.rpartition(":")
        names = {key: name for name, key in self._port_keys(str(self.resolve_key(source))).items()}
        return f"{self.resolve_key(source)}:{names.get(port, port)}{colon}{self.resolve_key(target)}"

    def _step_key(self, step: str) -> str:
        return self.key_of("", "scorers", int(step[1:])) if step.startswith(JUDGE_PREFIX) else self.key_of(step)

    def _port_keys(self, id: str) -> dict[str, str]:
        return port_keys(node, self.level.names, self.draft.keys) if (node := self.document.node(id)) else {}


class DraftRepository:
    """Reads and saves drafts, and caches the latest ones, since checking a large flow takes a while. It blocks."""

    def __init__(self, flows: FlowService, tools: Toolbox | None = None) -> None:
        self._flows, self._tools, self._lock = flows, tools, Lock()
        self._cache: LRUCache[tuple[str, int], Draft] = LRUCache(2 * limits.FLOW_BYTES, _size_in_cache)

    def latest(self, principal: Principal, id: str) -> Draft:
        return self.cached_version(id, self._flows.draft_version(principal, id) or 0) or self._cache_draft(
            self._flows.get(principal, id)
        )

    def cached_version(self, id: str, version: int) -> Draft | None:
        with self._lock:
            return self._cache.get((id, version))

    def save(
        self,
        principal: Principal,
        old: Draft,
        flow: RawJson,
        keys: Keys,
        sender: str,
        number: int,
        *,
        keep_old: bool = False,
    ) -> Draft:
        """Save an edited flow. Raises Conflict if `old` is no longer the latest."""
        others = [receipt for receipt in old.receipts.items() if receipt[0] != sender][-_SENDERS_KEPT:]
        receipts = {**dict(others), sender: (number, old.stored.version + 1)}
        state = DraftMetadata(keys=list(without_default_keys(keys).items()), receipts=receipts).model_dump_json()
        stored = self._flows.save(
            principal, old.stored.id, flow, old.stored.version, keep_old=keep_old, editor_state=state
        )
        return old if stored.version == old.stored.version else self._cache_draft(stored)

    def _cache_draft(self, stored: SavedFlow) -> Draft:
        draft = Draft(stored, self._tools)
        with self._lock:
            self._cache[stored.id, stored.version] = draft
        return draft


def _size_in_cache(draft: Draft) -> int:
    return max(len(draft.stored.document), 10_000)
