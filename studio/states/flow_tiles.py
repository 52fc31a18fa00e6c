"""What the home page shows of a saved flow or an example."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

from engine.errors import NotFound
from engine.examples import GROUPS, examples
from engine.flow.document import RawJson
from engine.flow.reading import name_of
from engine.flow.validation import validate
from engine.services import Principal
from engine.services.flows import ListedFlow
from engine.services.inbox import PhraseSearch
from engine.services.permissions import Permission
from engine.values import shorten
from studio.backend import services
from studio.editing.graph_view import graph_view

_THUMBNAIL_NODES = 60
_SHOWN_KINDS = 5


@dataclass
class FlowTile:
    """The card of a saved flow or an example."""

    id: str = ""
    name: str = ""
    description: str = ""
    graph: dict[str, Any] = field(default_factory=dict)  # for a thumbnail, if it has one
    kinds: list[tuple[str, str]] = field(default_factory=list)  # the first few that it uses, each with its icon
    size: int = 0  # in nodes
    updated: float = 0
    project: str = ""
    can_move: bool = False
    is_published: bool = False
    draft_differs: bool = False

    @classmethod
    def of(cls, id: str, raw: RawJson, *, has_thumbnail: bool = True) -> "FlowTile":
        document, _ = validate(raw)
        nodes = list(document.all_nodes())
        graph = graph_view(document) if has_thumbnail and len(nodes) <= _THUMBNAIL_NODES else {}
        kinds = list({node.kind: node.icon for node in nodes}.items())[:_SHOWN_KINDS]
        return cls(id, name_of(raw), shorten(document.description, 140), graph, kinds, len(nodes))


@dataclass
class ExampleGroup:
    """The examples that serve one purpose."""

    title: str
    tiles: list[FlowTile]


def tiles_of(principal: Principal, flows: list[ListedFlow]) -> list[FlowTile]:
    tiles = []
    for flow in flows:
        with suppress(NotFound):  # it was deleted since it was listed
            tile = replace(
                _tile_of_version(principal, flow.id, flow.version),
                updated=flow.updated,
                project=flow.project or "",
                can_move=not flow.project or principal.may_in(flow.project, Permission.MANAGE_PROJECT),
                is_published=flow.published is not None,
                draft_differs=flow.draft_differs,
            )
            tiles.append(tile)
    return tiles


def gallery(text: str) -> list[ExampleGroup]:
    """The examples whose name or description has the text."""
    search = PhraseSearch(text)

    def matches(tile: FlowTile) -> bool:
        return not search or bool(search.find(tile.name) or search.find(tile.description))

    groups = (ExampleGroup(group.title, list(filter(matches, group.tiles))) for group in _whole_gallery())
    return [group for group in groups if group.tiles]


@lru_cache(maxsize=200)
def _tile_of_version(principal: Principal, id: str, version: int) -> FlowTile:
    """The page refreshes whenever a run moves on, and must not read every file again for that."""
    return FlowTile.of(id, services().flows.get(principal, id).raw())


@cache
def _whole_gallery() -> list[ExampleGroup]:
    """Only the first group has thumbnails, so that it stands out, and the others can be taken in at a glance."""
    flows = examples()
    return [
        ExampleGroup(title, [FlowTile.of(name, flows[name], has_thumbnail=position == 0) for name in names])
        for position, (title, names) in enumerate(GROUPS.items())
    ]
