"""A flow, checked and ready to run. That takes far longer than a short run, so the latest are remembered."""

import json
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from engine.flow.checks import runnable
from engine.flow.document import Document
from engine.flow.reading import name_of
from engine.flow.validation import validate
from engine.flow.writing import export
from engine.runs.needs import needs_default_model, needs_of
from engine.runtime.tools import Toolbox
from engine.store import Store
from engine.store.starts import Snapshot
from engine.store.tables import RunRow
from engine.thread_pool import blocking
from engine.values import to_json

T = TypeVar("T")
_MOST_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Plan:
    document: Document  # shared by its runs, so never changed
    snapshot: Snapshot
    name: str
    needs: str  # as a run's row has them
    signatures: dict[str, object]  # of the tools that it was checked with
    needs_default_model: bool


class _Latest(Generic[T]):
    """Bounded by the size of the flows, which differ a thousandfold."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._size, self._lock = 0, Lock()

    def get(self, key: str) -> T | None:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def put(self, key: str, value: T, size: int) -> T:
        with self._lock:
            self._size += size - self._kept.pop(key, (None, 0))[1]
            self._kept[key] = value, size
            while self._size > _MOST_CHARACTERS:
                self._size -= self._kept.popitem(last=False)[1][1]
        return value


_plans: _Latest[Plan] = _Latest()  # by the flow's JSON
_documents: _Latest[Document] = _Latest()  # by the snapshot's digest
_planning: WeakValueDictionary[str, Any] = WeakValueDictionary()  # a lock for each flow that is being planned


def known_plan(source: str, tools: Toolbox) -> Plan | None:
    """Does not block."""
    plan = _plans.get(source)
    return (
        plan
        if plan and all(name in tools and tools[name].signature == was for name, was in plan.signatures.items())
        else None
    )


def make_plan(source: str, tools: Toolbox) -> Plan:
    """Raises FlowError."""
    with _turn_to_plan(source):
        if plan := known_plan(source, tools):
            return plan
        raw = json.loads(source)
        document, snapshot = runnable(raw, tools), Snapshot(export(raw))
        needs = needs_of(document)
        signatures: dict[str, object] = {name: tools[name].signature for name in needs["tools"]}
        plan = Plan(document, snapshot, name_of(raw), to_json(needs), signatures, needs_default_model(document))
        _documents.put(snapshot.digest, document, len(source))
        return _plans.put(source, plan, len(source))


@contextmanager
def _turn_to_plan(source: str) -> Iterator[None]:
    """When many runs of one flow start at once, the first plans for all. No other flow waits for that."""
    lock = _planning.setdefault(source, Lock())
    if not lock.acquire(blocking=False):
        with blocking():
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def document_of(store: Store, run: RunRow) -> Document:
    if document := _documents.get(run.snapshot):
        return document
    text = store.runs.document_of(run)
    document, problems = validate(json.loads(text))
    return document if problems else _documents.put(run.snapshot, document, len(text))  # a kind may be installed later
