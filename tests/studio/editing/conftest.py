import pytest

from engine.runtime.tools import toolbox
from engine.store import open_store
from studio.editing.open_flow import OpenFlow
from studio.editing.outline import edge_id, find
from studio.editing.supplies import Supplies
from tests.support.tools import Bench


class Tab(OpenFlow):
    def do(self, edit, **options):
        return self.edit(edit, self.row.version, **options)

    def __init__(self, store, id):
        super().__init__(store.flows, id)
        self.store, self.supplies = store, Supplies(store, toolbox(Bench().tools), self)

    def another(self):
        return Tab(self.store, self.row.id)

    def node(self, id):
        return find(self.raw(), id)

    @property
    def edges(self):
        return [edge_id(edge) for edge in self.raw().get("edges", [])]


@pytest.fixture
def opened():
    store = open_store(None)
    return lambda document: Tab(store, store.flows.create(document).id)
