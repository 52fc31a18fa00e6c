"""In a contained run, the database itself keeps a query from writing."""

from engine.store import open_store
from tests.support.contained import contained
from tests.support.databases import only_on
from tests.support.flows import node, raw

HIDDEN_WRITES = {
    "sqlite": "with one as (select 1) delete from bills",
    "postgresql": "with gone as (delete from bills returning id) select * from gone",
    "mysql": "select * from bills for update",
}


def query(erp, text, effects=False, **fields):
    (store := open_store(None)).connections.save(erp.saved())
    return contained(store, raw([node("sql", "q", database="erp", query=text, **fields)]), effects=effects)


def test_a_read_is_real_and_a_write_gives_its_sample_or_fails_the_run(erp):
    assert query(erp, "select supplier from bills", sample="no").output == [{"supplier": "Acme"}]
    for write in ("delete from bills", HIDDEN_WRITES[erp.dialect]):
        assert query(erp, write, sample="sampled").output == "sampled"
        error = query(erp, write, fallback="fine").error
        assert (error.type, error.node) == ("contained", "q")
        assert "would write to its database" in error.message
    assert erp.suppliers() == ["Acme"]


@only_on("sqlite")
def test_effects_let_it_write(erp):
    assert query(erp, "delete from bills", effects=True, sample="no").output == {"count": 1}
