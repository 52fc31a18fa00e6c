"""The JSON that the editor's page is sent, as TypedDicts.

The browser's types are generated from this module, and a test validates real views against it.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # before Python 3.12, pydantic cannot validate the one in `typing`

from studio.editing.form import Section
from studio.editing.levels import Crumb

Position = tuple[float, float]
Change = Literal["added", "removed", "changed"]


class ProblemView(TypedDict):
    """A validation problem."""

    severity: str
    message: str
    key: NotRequired[str]  # of its node


class FactView(TypedDict):
    """A few words on a card, after an icon if it has one."""

    icon: str
    text: str


class CardView(TypedDict):
    """A node as the canvas draws it. Start and End have only the required fields, and `isTerminal`."""

    id: str
    key: str  # stays the same when the node is renamed
    kind: str
    title: str
    ports: list[str]
    sidePorts: list[str]  # shown only while they have an edge, or the node is hovered
    isTerminal: NotRequired[bool]
    position: NotRequired[Position | None]  # a step in a frame has none
    kindTitle: NotRequired[str]
    icon: NotRequired[str]
    summary: NotRequired[str]
    isCode: NotRequired[bool]  # its summary is source code
    model: NotRequired[str]  # only if it calls one; "" is the default
    facts: NotRequired[list[FactView]]
    rules: NotRequired[list[tuple[str, str]]]  # a port, and when it is taken
    gates: NotRequired[list[tuple[str, str]]]  # one of its tools that needs approval, and the terms
    lock: NotRequired[str]  # the terms on which agents may call it, if that needs approval
    words: NotRequired[str]  # what a search finds it by
    nestable: NotRequired[bool]
    roles: NotRequired[list[str]]  # of the links that it can have
    equipment: NotRequired[list[str]]  # the names of its functions and skills
    opens: NotRequired[bool]  # it holds a sub-flow
    order: NotRequired[str | None]  # in which a frame runs its steps
    steps: NotRequired["list[CardView] | None"]
    problems: NotRequired[list[ProblemView]]
    change: NotRequired[Change | None]  # in a comparison of two versions


class LinkView(TypedDict):
    """The ids of the two nodes that a link joins, and the target's role, such as "tools"."""

    source: str
    role: str
    target: str


class EdgeView(TypedDict):
    """An edge or a link. `source` and `target` are the keys of top-level nodes, and `ids` their ids."""

    id: str
    key: str
    source: str
    port: str
    target: str
    ids: list[str]
    back: NotRequired[bool]  # it closes a cycle
    link: NotRequired[LinkView]
    change: NotRequired[Change | None]


class NoteView(TypedDict):
    """A sticky note."""

    id: str
    key: str
    text: str
    position: Position


class GraphView(TypedDict):
    """A flow, or one of its sub-flows, as the canvas draws it."""

    within: str  # the ids of the `flow` nodes that lead to it
    nodes: list[CardView]
    edges: list[EdgeView]
    notes: list[NoteView]


class LooseEdgeView(TypedDict):
    """An edge that cannot be drawn, because one of its ends is no node."""

    key: str
    source: str
    port: str
    target: str


class ScorerView(TypedDict):
    """One of the flow's scorers. It has an expression, a schema or a judge, and the other two are empty."""

    name: str
    score: str
    schema: str  # as JSON
    judge: str  # the trail that opens it
    problems: list[str]


class DraftView(TypedDict):
    """Everything that the page needs to draw a draft and to edit it."""

    version: int
    digest: str  # which a move does not change
    name: str
    trail: str  # the keys of the nodes that lead to the open sub-flow
    crumbs: list[Crumb]
    graph: GraphView
    problems: list[ProblemView]
    forms: dict[str, list[Section]]  # the filled-in sections, by node key; "" is the flow's own
    offers: dict[str, list[str]]  # the names that a field can choose from, by the field's mark
    looseEdges: list[LooseEdgeView]
    scorers: list[ScorerView]  # of the whole flow, whichever sub-flow is open
    canUndo: NotRequired[bool]
    canRedo: NotRequired[bool]
