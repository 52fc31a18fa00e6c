import secrets
from itertools import count

import pytest

from engine import WaylineError
from engine.runtime.definition.tools import toolbox
from engine.services import LOCAL_USER, Services
from engine.store import open_store
from studio.editing.editor import Editor
from studio.editing.edits import Edit
from studio.editing.field_edits import EditRows, SetField, json_and_class_of
from studio.editing.flow_json import edge_id, find
from studio.editing.form import blank_form, filled_sections
from studio.editing.inspection import hints_for
from studio.editing.notes import WriteNote
from studio.editing.view import view_of
from tests.support.tools import Bench


class Tab:
    """What a page does, without the page."""

    def __init__(self, database, id, editor=None):
        self.database, self.store, self.id, self.trail = database, open_store(database), id, ""
        self.editor = editor or Editor(Services(database, toolbox(Bench().tools)))
        self.sender, self._numbers = secrets.token_hex(4), count(1)

    def another(self):
        return Tab(self.database, self.id, self.editor)

    def restart_the_studio(self):
        self.editor = Editor(Services(self.database))

    def edit(self, action, content=None, **more):
        names = {"sender": self.sender, "tab": self.sender, "number": next(self._numbers), "trail": self.trail}
        return Edit(**names, action=action, content=content or {}, **more)

    def send(self, edit):
        return self.editor.apply(LOCAL_USER, self.id, edit)

    def do(self, operation, **more):
        """Gives the warning, or raises the refusal."""
        action = {SetField: "field", EditRows: "rows", WriteNote: "note", str: operation}.get(type(operation), "change")
        outcome = self.send(self.edit(action, action != operation and operation.model_dump(mode="json"), **more))
        if outcome.refusal:
            raise WaylineError(outcome.refusal)
        return outcome.warning

    @property
    def flow(self):
        return self.editor.drafts.latest(LOCAL_USER, self.id).at(self.trail)

    row = property(lambda self: self.flow.draft.stored)
    problems = property(lambda self: self.flow.draft.problems)
    document = property(lambda self: self.flow.document)
    edges = property(lambda self: [edge_id(edge) for edge in self.raw().get("edges", [])])
    view = property(lambda self: view_of(self.flow, self.editor.catalog(LOCAL_USER, self.id)))

    def raw(self):
        return self.flow.raw

    def node(self, id):
        return find(self.raw(), id)

    def key(self, *address):
        return self.flow.key_of(*address)

    def inputs(self, id):
        raw, model = json_and_class_of(self.raw(), id)
        sections = [*blank_form(model), *filled_sections(model, raw)]
        return {tuple(input.path): input for section in sections for input in section.all_inputs()}

    def hints(self, id, last=None):
        return hints_for(self.flow, self.document.node(id), last, self.editor.catalog(LOCAL_USER, self.id))


@pytest.fixture
def opened(tmp_path):
    store = open_store(database := tmp_path / "wayline.db")
    return lambda document: Tab(database, store.flows.create(document).id)
