"""An edit as a page sends it, and what it does to a flow."""

import base64
import json
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, TypeAdapter

from engine.errors import NotFound, WaylineError
from engine.flow.document import RawJson
from engine.flow.skill_files import add_skill
from engine.flow.skill_folders import from_bytes
from engine.runtime.definition.fields import FLOW
from engine.workbench.testing.recording import add_test
from engine.workbench.testing.saved_tests import tests_of
from studio.editing.catalog import Catalog
from studio.editing.changes import Add, Arrange, Connect, Delete, Move, Position
from studio.editing.clipboard import Duplicate, Paste
from studio.editing.draft import DraftLevel
from studio.editing.field_edits import EditRows, SetField
from studio.editing.flow_json import find, parse_node
from studio.editing.form import text_at
from studio.editing.keys import PREFIX
from studio.editing.links import Attach
from studio.editing.notes import AddNote, WriteNote, notes_of
from studio.editing.replacement import AcceptProposal
from studio.editing.scorers import SaveScorer, remove_scorer
from studio.editing.sub_flows import EmbedSavedFlow, Group
from studio.editing.unconverted import Replace

_CHANGES = TypeAdapter(
    Annotated[
        Add | Move | Arrange | Connect | Delete | Group | Attach | Paste | Duplicate | AddNote | Replace,
        Field(discriminator="op"),
    ]
)
_TEXTS = ("text", "name", "file")  # the parts of an edit that name nothing, whatever they look like

CanvasAction = Literal["change", "field", "note", "rows", "update", "skill"]
# These are for the whole file, whichever of its sub-flows is on the canvas.
FileAction = Literal["restore", "accept", "add test", "remove test", "save scorer", "remove scorer"]

_CLICKED_CONTROLS = ("switch", "choice", "schema")  # each change of these is an undo step of its own


class ChangedElsewhere(WaylineError):
    """A text was typed over one that has since been replaced."""


class Edit(BaseModel):
    """One change to a draft.

    A page sends its edits one at a time, and each until it has the answer. So one may come twice.
    """

    sender: str = Field(max_length=40)  # one load of one page
    number: int
    tab: str = ""  # outlives a reload, as its undo history does
    trail: str = ""
    action: CanvasAction | FileAction | Literal["undo", "redo", "keep"]
    content: dict[str, Any] = {}  # names nodes, rows and edges by their keys
    was: str | None = None  # the text that this one was typed over
    seen: int | None = None  # the version that was on screen
    key: str | None = Field(default=None, pattern=rf"^{PREFIX}\w{{1,30}}$")  # for the node or row that it adds
    layout: dict[str, Position] = {}  # where the canvas has put nodes that have no position in the file

    @property
    def undo_group(self) -> str | None:
        """What identifies one spell of typing or one gesture, whose edits are undone together."""
        is_typed = self.action in ("field", "note") and self.content.get("control") not in _CLICKED_CONTROLS
        return json.dumps({**self.content, "text": None}) if is_typed else self.content.get("gesture")

    @property
    def written_node_key(self) -> str | None:
        """The key of the node or note whose content this edit adds to."""
        if self.action == "change":
            return self.content.get("spot", {}).get("holder")
        return self.content.get("id" if self.action == "note" else "node")

    def deleted_keys(self, flow: DraftLevel) -> list[str]:
        """The keys of the nodes and notes that this edit deletes, with the steps in them."""
        keys = self.content.get("nodes", []) if self.content.get("op") == "delete" else []
        nodes = (flow.document.node(str(flow.resolve_key(key))) for key in keys)
        notes = [note.id for note in notes_of(flow.document.notes) if note.id in keys]
        return [flow.key_of(inner.id) for node in nodes if node for inner in node.walk()] + notes

    def apply_auto_layout(self, flow: DraftLevel, whole: RawJson) -> None:
        """Save the automatic layout. That waits for the first edit, since looking at a flow changes no file."""
        positions = {str(flow.resolve_key(key)): position for key, position in self.layout.items()}
        unplaced = {id: position for id, position in positions.items() if id not in flow.document.layout}
        Arrange(positions=unplaced).apply(flow.level.json_within(whole))

    def apply(self, flow: DraftLevel, whole: RawJson, catalog: Catalog) -> str | None:
        """Changes `whole`, the JSON of the draft. Returns a warning, if there is one. It blocks."""
        if self.action == "accept":
            return AcceptProposal(**self.content).apply(whole)
        if self.action in get_args(FileAction):
            return self._edit_file(whole, catalog)
        if len(flow.level.crumbs) != len(self.trail and self.trail.split("/")):
            raise NotFound("The sub-flow that this was for has been removed.")
        if self.was is not None and self.current_text(flow) not in (self.was, self.content["text"]):
            raise ChangedElsewhere("It was changed elsewhere meanwhile.")
        return self._resolve_edit_function(flow, _keys_to_ids(self.content, flow), catalog)(
            flow.level.json_within(whole)
        )

    def current_text(self, flow: DraftLevel) -> str:
        """What the field or the note that this edit is for shows."""
        content = _keys_to_ids(self.content, flow)
        if self.action == "field":
            return text_at(flow.raw, content["node"], content["path"])
        for note in notes_of(flow.document.notes):
            if note.id == content["id"]:
                return note.text
        raise NotFound("The note has been removed.")

    def _resolve_edit_function(
        self, flow: DraftLevel, content: RawJson, catalog: Catalog
    ) -> Callable[[RawJson], str | None]:
        """The function that makes this edit to a flow's JSON."""
        match self.action:
            case "field":
                set_field = SetField(**content)
                is_flow = set_field.path == ["flow"] and "flow" in parse_node(find(flow.raw, set_field.node)).marked(
                    FLOW
                )
                if (
                    is_flow
                    and not flow.document.sub_flow(set_field.text)
                    and (saved := catalog.saved_flow(set_field.text))
                ):
                    return EmbedSavedFlow(node=set_field.node, name=set_field.text, saved=saved).apply
                return set_field.apply
            case "note":
                return WriteNote(**content).apply
            case "rows":
                return EditRows(**content).apply
            case "update":
                if not (saved := catalog.saved_flow(name := find(flow.raw, content["node"])["flow"])):
                    raise NotFound(f'There is no longer a saved flow called "{name}".')
                return EmbedSavedFlow(node=content["node"], name=name, saved=saved).apply
            case "skill":
                found = from_bytes(base64.b64decode(content["file"]), [*flow.document.ids(), *catalog.tools])
                return lambda raw: add_skill(raw, found.skill) or " ".join(found.left_out_notes) or None
        change = _CHANGES.validate_python(content)
        if isinstance(change, Replace):
            change.by = catalog.fill_in_palette_fields(change.by)
        return (catalog.fill_in_palette_fields(change) if isinstance(change, Add) else change).apply

    def _edit_file(self, whole: RawJson, catalog: Catalog) -> None:
        if self.action == "restore":  # the tests stay, since they are what tells whether going back has helped
            old = catalog.load_flow_version(self.content["version"])
            tests = {"tests": whole["tests"]} if "tests" in whole else {}
            whole.clear()
            whole.update(old | tests)
        elif self.action == "save scorer":
            SaveScorer(**self.content).apply(whole)
        elif self.action == "remove scorer":
            remove_scorer(whole, self.content["name"])
        elif self.action == "add test":
            add_test(whole, catalog.test_case_from_run(self.content["run"]))
        else:
            tests = zip(whole.get("tests", []), tests_of(whole), strict=True)
            whole["tests"] = [case for case, test in tests if test.name != self.content["name"]]


def _keys_to_ids(value: Any, flow: DraftLevel) -> Any:
    """An edit's content, with ids in place of keys."""
    if isinstance(value, dict):
        return {
            flow.resolve_key(key): item if key in _TEXTS else _keys_to_ids(item, flow) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_keys_to_ids(item, flow) for item in value]
    if isinstance(value, str):
        return flow.edge_id(value) if ":" in value else flow.resolve_key(value)
    return value
