import pytest

from engine.store import open_store
from studio.editing.open_flow import OpenFlow
from studio.editing.outline import edge_id, find


class Tab(OpenFlow):
    def do(self, edit, **options):
        return self.edit(edit, self.row.version, **options)

    def another(self):
        return Tab(self._flows, self.row.id)

    def node(self, id):
        return find(self.raw(), id)

    @property
    def edges(self):
        return [edge_id(edge) for edge in self.raw().get("edges", [])]


@pytest.fixture
def opened():
    flows = open_store(None).flows
    return lambda document: Tab(flows, flows.create(document).id)
