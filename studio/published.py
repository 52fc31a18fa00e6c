"""The published flows, under the names by which models and MCP clients call them."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from engine.errors import NotFound, did_you_mean
from engine.flow.document import Document, Raw
from engine.flow.reading import name_of
from engine.flow.validation import validate
from engine.store import Store
from engine.store.tables import FlowRow
from engine.values import shorten


@dataclass(frozen=True)
class Published:
    id: str
    name: str  # such as ticket-triage; it ends in the id if another has the same title
    flow: Raw
    since: float

    @cached_property
    def document(self) -> Document:
        return validate(self.flow)[0]

    @property
    def takes_fields(self) -> bool:
        return (self.document.input_schema or {}).get("type") == "object"


def all_published(store: Store) -> list[Published]:
    found = [(row, json.loads(row.document)) for row in store.versions.all_published()]
    slugs = [_slug(flow) for _, flow in found]
    counts = Counter(slugs)
    return [
        Published(row.flow_id, slug if counts[slug] == 1 else f"{slug}-{row.flow_id}", flow, row.published or row.saved)
        for (row, flow), slug in zip(found, slugs, strict=True)
    ]


def find(store: Store, name: str) -> Published:
    """By its name, or by anything that ends in its id. A name that two flows share leads to neither."""
    known = all_published(store)
    if found := next((one for one in known if name == one.name or name.rpartition("-")[2] == one.id), None):
        return found
    hint = did_you_mean(name[:80], (one.name for one in known)) or " Publish it in the studio, or check the name."
    raise NotFound(f'No published flow is called "{shorten(name)}".{hint}')


def find_for_key(store: Store, name: str, key: str | None) -> Published:
    """As `find`. If this idempotency key has started a run under that name, it is the flow as that run pinned it."""
    earlier = store.starts.with_key_in_any_flow(key) if key else []
    for run in earlier:
        if name == _slug({"name": run.flow_name}) or name.rpartition("-")[2] == run.flow_id:
            return Published(run.flow_id, name, json.loads(run.document), 0)
    found = find(store, name)  # it may have been renamed
    return next((replace(found, flow=json.loads(run.document)) for run in earlier if run.flow_id == found.id), found)


def as_it_is_or_would_be(store: Store, row: FlowRow) -> Published:
    known, draft = all_published(store), json.loads(row.document)
    is_taken = any(_slug(other.flow) == _slug(draft) for other in known)
    would_be = Published(row.id, _slug(draft) + (f"-{row.id}" if is_taken else ""), draft, row.updated)
    return next((one for one in known if one.id == row.id), would_be)


def _slug(flow: Raw) -> str:
    """Only what every client takes in a tool's name, with room for an id within their 64 characters."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name_of(flow).casefold()) if not unicodedata.combining(c))
    return "-".join(re.findall(r"[a-z0-9]+", bare))[:50].rstrip("-") or "flow"
