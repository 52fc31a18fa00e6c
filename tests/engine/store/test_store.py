import asyncio

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from engine import Conflict, Context, Event, StoreError
from engine.connectors.models.connection import ModelConnection
from engine.store import open_store
from engine.store.db.bulk import lock_runs
from engine.store.db.database import VERSION_TABLE, Database, resolve
from engine.store.db.tables import REVISION, Row
from engine.store.runs.leases import LeaseLost
from engine.store.runs.pending import Snapshot
from engine.store.runs.run_store import MANUAL
from tests.support.flows import call, flow, raw, text


def add_run(store, **columns):
    return store.starts.add(Snapshot("{}"), MANUAL, flow_name="f", needs="{}", input='""', rehearsal=False, **columns)


@pytest.mark.no_shortcuts
@pytest.mark.usefixtures("on_both_databases")
def test_the_migrations_make_the_tables_that_the_models_describe(database):
    with open_store(database).database.read() as session:
        context = MigrationContext.configure(
            session.connection(),
            opts={
                "version_table": VERSION_TABLE,
                "include_name": lambda name, *_: not str(name).startswith("procrastinate"),
            },
        )
        assert (compare_metadata(context, Row.metadata), context.get_current_revision()) == ([], REVISION)


@pytest.mark.usefixtures("on_both_databases")
def test_a_database_from_a_newer_version_is_refused(database):
    with open_store(database).database.transaction("write") as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer version"):
        Database(resolve(database))


def test_a_file_that_is_no_database_is_left_alone(database):
    database.write_text("my notes " * 100)
    with pytest.raises(StoreError, match="not a database"):
        open_store(database)
    assert database.read_text() == "my notes " * 100


@pytest.mark.usefixtures("on_both_databases")
def test_a_stale_save_changes_nothing(database):
    flows = open_store(database).flows
    row = flows.create(raw([text("a")]))
    flows.save(row.id, raw([text("b")]), row.version)
    with pytest.raises(Conflict):
        flows.save(row.id, raw([text("c")]), row.version)
    assert '"b"' in flows.get(row.id).document


@pytest.mark.usefixtures("on_both_databases")
def test_a_former_owner_cannot_write(database):
    async def scene():
        store = open_store(database)
        run, first, _ = await add_run(store)
        assert store.runs.claim(run, bool) is None
        first.mark_unused()
        assert store.runs.claim(run, bool).epoch == first.epoch + 1
        with pytest.raises(LeaseLost):
            await store.journal.append(first, [Event(type="workflow_start", run=run, seq=1)])
        with pytest.raises(LeaseLost):
            store.interrupts.withdraw(first, ["any"])
        assert store.journal.read(run) == []

    asyncio.run(scene())


def test_a_key_is_encrypted_at_rest_and_is_useless_without_the_key_file(database, home):
    connections = open_store(database).connections
    connections.save(ModelConnection.create("openai", "gpt", key="sk-very-secret"))
    assert not any(b"sk-very-secret" in file.read_bytes() for file in database.parent.glob("runs.db*"))
    assert connections.get(ModelConnection, "openai/gpt").endpoint.key == "sk-very-secret"
    assert (home / "secret.key").stat().st_mode & 0o077 == 0
    (home / "secret.key").unlink()
    assert connections.all(ModelConnection)[0].endpoint.key is None


@pytest.mark.usefixtures("on_both_databases")
@pytest.mark.parametrize("bad", [{"type": "notice"}, {"value": "\ud83d"}, {"seq": 2**70}], ids=["field", "text", "int"])
def test_an_event_that_cannot_be_stored_spoils_no_other_runs_commit(database, bad):
    async def scene():
        store = open_store(database)
        started = [await add_run(store) for _ in range(6)]
        with store.database.transaction("rows") as connection:  # so that they queue up, and share a commit
            lock_runs(connection, [one.run for one in started])
            saves = [
                store.journal.append(lease, [Event({"type": "memo", "run": run, "seq": 1} | (bad if n == 3 else {}))])
                for n, (run, lease, _) in enumerate(started)
            ]
        await asyncio.gather(*saves, return_exceptions=True)
        assert [len(store.journal.read(one.run)) for one in started] == [1, 1, 1, 0, 1, 1]

    asyncio.run(scene())


@pytest.mark.usefixtures("on_both_databases")
def test_a_runs_token_count_stops_at_what_its_column_holds(database):
    async def scene():
        store = open_store(database)
        run, lease, _ = await add_run(store)
        spent = {"type": "model_call", "run": run, "tokens": {"input": 10**30, "output": 0}, "cost": None}
        await store.journal.append(lease, [Event(spent, seq=1), Event(spent, seq=2)])
        assert store.runs.get(run).tokens == 2**31 - 1

    asyncio.run(scene())


@pytest.mark.usefixtures("on_both_databases")
def test_a_journal_is_read_in_pages_of_a_given_size(database):
    def log(text, ctx: Context):
        ctx.state["log"] = text

    run = flow([call(f"t{n}", "log", {"text": str(n) * 1000}) for n in range(9)]).run(tools=[log], store=database)
    journal, pages = open_store(database).journal, []
    while page := journal.read(run.id, pages[-1][-1].seq if pages else 0, max_bytes=100):
        pages.append(page)
    assert [event for page in pages for event in page] == run.events()
    assert max(sum(event.size for event in page) for page in pages) < 2500
