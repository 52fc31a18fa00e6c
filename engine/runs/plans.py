"""Plans: flows that are checked and ready to run. Checking takes far longer than a short run, so they are cached."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from engine.flow.checks import require_runnable
from engine.flow.document import Document
from engine.flow.reading import name_of
from engine.flow.validation import validate
from engine.flow.writing import export
from engine.runs.requirements import needs_accounts, needs_default_model, requirements_of
from engine.runtime.definition.node import Kinds, find_kind
from engine.runtime.definition.tools import Toolbox
from engine.store import Store
from engine.store.db.tables import RunRow
from engine.store.runs.pending import Snapshot
from engine.thread_pool import blocking
from engine.values import to_json

T = TypeVar("T")
_MAX_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Plan:
    """A checked flow, with all that starting a run of it needs."""

    document: Document  # shared by its runs, so never changed
    snapshot: Snapshot
    name: str
    needs: str  # as a run's row has them
    signatures: dict[str, object]  # of the tools that it was checked with
    needs_default_model: bool
    needs_accounts: str | None  # why, if it does
    kinds: Kinds  # the classes of its nodes


# Each is bounded by the size of the flows, which differ a thousandfold. An entry is a value and that size.
_plans: LRUCache[str, tuple[Plan, int]] = LRUCache(_MAX_CHARACTERS, itemgetter(1))  # by the flow's JSON
_documents: LRUCache[str, tuple[tuple[Document, Kinds], int]] = LRUCache(_MAX_CHARACTERS, itemgetter(1))  # by digest
_cache_lock = Lock()
_planning: WeakValueDictionary[str, Any] = WeakValueDictionary()  # a lock for each flow that is being planned


def cached_plan(source: str, tools: Toolbox, kinds: Kinds | None = None) -> Plan | None:
    """The cached plan of this flow's JSON, if the tools still have the same signatures. Does not block."""
    plan = _cache_get(_plans, source)
    if plan is None or not _are_current(plan.kinds, kinds):
        return None
    is_checked = all(name in tools and tools[name].signature == was for name, was in plan.signatures.items())
    return plan if is_checked else None


def make_plan(source: str, tools: Toolbox, kinds: Kinds | None = None) -> Plan:
    """Check the flow and cache its plan. Raises FlowError."""
    with _planning_lock(source):
        if plan := cached_plan(source, tools, kinds):
            return plan
        raw = json.loads(source)
        document, snapshot = require_runnable(raw, tools, kinds), Snapshot(export(raw, kinds))
        needs, used = requirements_of(document), _kinds_in(document)
        signatures: dict[str, object] = {name: tools[name].signature for name in needs["tools"]}
        model, accounts = needs_default_model(document), needs_accounts(document)
        plan = Plan(document, snapshot, name_of(raw), to_json(needs), signatures, model, accounts, used)
        _cache_put(_documents, snapshot.digest, (document, used), len(source))
        return _cache_put(_plans, source, plan, len(source))


@contextmanager
def _planning_lock(source: str) -> Iterator[None]:
    """When many runs of one flow start at once, the first plans for all. No other flow waits for that."""
    lock = _planning.setdefault(source, Lock())
    if not lock.acquire(blocking=False):
        with blocking():
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def document_of(store: Store, run: RunRow, kinds: Kinds | None = None) -> Document:
    """The flow that a run has pinned. One with problems is not cached, since a kind may be installed later."""
    if (known := _cache_get(_documents, run.snapshot)) and _are_current(known[1], kinds):
        return known[0]
    text = store.runs.document_of(run)
    document, problems = validate(json.loads(text), kinds)
    if not problems:
        _cache_put(_documents, run.snapshot, (document, _kinds_in(document)), len(text))
    return document


def _kinds_in(document: Document) -> Kinds:
    return {node.kind: type(node) for _, flow in document.with_sub_flows() for node in flow.all_nodes()}


def _are_current(used: Kinds, kinds: Kinds | None) -> bool:
    """Whether a cached flow has the classes that reading it again would give: a kind can be defined again."""
    return all(find_kind(name, kinds) is cls for name, cls in used.items())


def _cache_get(cache: LRUCache[str, tuple[T, int]], key: str) -> T | None:
    with _cache_lock:
        return entry[0] if (entry := cache.get(key)) else None


def _cache_put(cache: LRUCache[str, tuple[T, int]], key: str, value: T, size: int) -> T:
    if size <= cache.maxsize:
        with _cache_lock:
            cache[key] = value, size
    return value
