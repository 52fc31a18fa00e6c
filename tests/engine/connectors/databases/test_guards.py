"""What a query cannot do: write to a read-only database, reach a file, or take unbounded time or memory."""

import asyncio
import sys
from contextlib import closing, suppress

import psutil
import pytest

from engine import limits
from engine.connectors.databases.mysql import MySQLSession
from engine.connectors.databases.postgres import PostgresSession
from engine.connectors.databases.queries import Query, QueryError
from engine.connectors.databases.sqlite import SQLiteSession
from engine.connectors.databases.statements import Statement
from engine.sandbox.run_queues import start_run_queues
from tests.support.databases import only_on
from tests.support.processes import eventually

WRITES = [
    "delete from bills",
    "drop table bills",
    "select 1; delete from bills",
    "commit; delete from bills",
    "with gone as (delete from bills returning id) select * from gone",
    "with one as (select 1) delete from bills",
]
OTHERS = {
    "sqlite": ["pragma query_only = off", "pragma journal_mode = wal", "pragma user_version = 1"],
    "postgresql": [
        "set transaction read write",
        "select set_config('transaction_read_only', 'off', true)",
        "explain analyze delete from bills",
        "select * into copied from bills",
        "select nextval('bills_id_seq')",
        "do $$ begin commit; delete from bills; end $$",
    ],
    "mysql": [
        "set statement tx_read_only = 0 for delete from bills",
        "set global max_connections = 50",
        "begin not atomic commit; delete from bills; end",
        "analyze delete from bills",
    ],
}
FILES = {
    "sqlite": [
        "attach '{}' as other",
        "vacuum into '{}'",
        "pragma temp_store_directory = '{}'",
        "select load_extension('{}')",
    ],
    "postgresql": ["copy bills to '{}'", "/* /* */ select */ copy bills to '{}'"],
    "mysql": [
        "select 1 into outfile '{}'",
        "select 1.0INTO/**/dumpfile'{}'",
        "select 1 /*!50000 into outfile '{}' */",
        "select 1--1 into outfile '{}'",
        "select load_file('{}')",
        "load data local infile '{}' into table bills",
        "execute immediate 'select 1 into outfile \"{}\"'",
    ],
}
ENDLESS = {
    "sqlite": "with recursive endless(n) as (select 1 union all select n from endless) select count(*) from endless",
    "postgresql": "select pg_sleep(100) as endless",
    "mysql": "select sleep(100) as endless",
}


def test_a_read_only_connection_reads_and_changes_nothing(erp):
    for query in WRITES + OTHERS[erp.dialect]:
        assert erp.refusal(query, read_only=True), query
    assert "read-only" in erp.refusal("delete from bills", read_only=True)
    assert erp.query("pragma table_info(bills)" if erp.dialect == "sqlite" else "(select 1)", read_only=True)
    assert erp.query("select supplier from bills", read_only=True) == [{"supplier": "Acme"}]


def test_the_database_itself_refuses_what_the_checks_do(erp, tmp_path):
    of_type = {"sqlite": SQLiteSession, "postgresql": PostgresSession, "mysql": MySQLSession}[erp.dialect]
    files = [query.format(tmp_path / "made") for query in FILES["sqlite"]] if erp.dialect == "sqlite" else []
    for read_only, query in [*((True, query) for query in WRITES), *((False, query) for query in files + WRITES[2:4])]:
        with closing(of_type(erp.saved(read_only=read_only)._target())) as session:
            session.connect()
            session.begin(30, read_only=read_only)
            with pytest.raises(session.driver_error):
                session.run(Statement(query, session.syntax), Query(query))
    assert (erp.suppliers(), list(tmp_path.iterdir())) == (["Acme"], [])


@pytest.mark.parametrize("read_only", [True, False])
def test_no_connection_reaches_a_file(erp, tmp_path, read_only):
    for query in FILES[erp.dialect]:
        message = erp.refusal(query.format(tmp_path / "made"), read_only=read_only)
        assert any(reason in message for reason in ("cannot", "read-only", "not authorized")), query
    assert list(tmp_path.iterdir()) == []


@only_on("postgresql", "mysql")
def test_a_connection_is_used_again_without_what_a_query_left_in_it(erp, new_pools):
    leave, look = {
        "postgresql": (
            "select pg_backend_pid() as id, pg_advisory_lock(7), set_config('search_path', 'x', false)",
            "select pg_backend_pid() as id, count(*) as locks from bills, pg_locks where locktype = 'advisory'",
        ),
        "mysql": (
            "select connection_id() as id, get_lock('a', 0), @left := 1",
            "select connection_id() as id, count(coalesce(is_used_lock('a'), @left)) as locks",
        ),
    }[erp.dialect]
    id = erp.query(leave)[0]["id"]
    assert erp.query(look) == [{"id": id, "locks": 0}]
    erp.sql(f"kill {id}" if erp.dialect == "mysql" else f"select pg_terminate_backend({id}, 30000)")
    assert erp.query(look)[0]["id"] != id


def test_too_many_rows_fail_before_they_are_all_read_and_roll_the_write_back(erp):
    rows = {
        "sqlite": "with recursive s(n) as (select 1 union all select n + 1 from s) select n from s",
        "postgresql": "select generate_series(1, 1000000000000)",
        "mysql": "select seq from seq_1_to_1000000000000",
    }[erp.dialect]
    with pytest.raises(QueryError, match="more than 500 rows"):
        asyncio.run(erp.saved().send(Query(rows, max_rows=500)))
    write = "insert into bills (supplier) values ('a'), ('b') returning id"
    with pytest.raises(QueryError, match="more than 1 rows"):
        asyncio.run(erp.saved().send(Query(write, max_rows=1)))
    assert erp.query("select supplier from bills") == [{"supplier": "Acme"}]


def test_a_large_cell_is_refused(erp):
    cell = "zeroblob(6000000)" if erp.dialect == "sqlite" else "repeat('x', 6000000)"
    assert "larger than 5 MB" in erp.refusal(f"select {cell}")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits the memory.")
def test_a_row_that_would_fill_the_memory_is_refused(erp):
    cell = "zeroblob(40000000)" if erp.dialect == "sqlite" else "repeat('x', 40000000)"
    assert "256 MB of memory" in erp.refusal(f"select {', '.join([cell] * 4)}")
    assert erp.query("select 1 as n") == [{"n": 1}]


def files_of_database_processes():
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):  # it is ending
            if "databases.server" in " ".join(child.cmdline()):
                yield from child.open_files()


def test_a_cancelled_query_stops_in_the_database(erp):
    def is_running():
        if erp.dialect != "sqlite":
            return erp.running("as endless")
        return any(erp.url.endswith(file.path) for file in files_of_database_processes())

    async def cancel():
        query = asyncio.create_task(erp.saved().send(Query(ENDLESS[erp.dialect], seconds=100)))
        await asyncio.to_thread(eventually, is_running)
        query.cancel()

    asyncio.run(cancel())
    assert eventually(lambda: not is_running())


@only_on("postgresql")
def test_connections_are_bounded_and_one_run_cannot_take_them_all(erp, new_pools, monkeypatch):
    monkeypatch.setattr(limits, "SQL_CONNECTIONS", 3)
    monkeypatch.setattr(limits, "SQL_RUN_CONNECTIONS", 2)
    connection = erp.saved()
    held = Query("select pg_backend_pid() as id, pg_advisory_xact_lock_shared(9) as held")

    async def greedy_run():
        start_run_queues()
        return await asyncio.gather(*(connection.send(held) for _ in range(20)))

    async def crowd():
        erp.sql("select pg_advisory_lock(9)")
        greedy = asyncio.create_task(greedy_run())
        await asyncio.to_thread(eventually, lambda: erp.running("as held") == 2)
        others = await asyncio.gather(*(connection.send(Query("select pg_backend_pid() as id")) for _ in range(6)))
        assert erp.running("as held") == 2
        erp.sql("select pg_advisory_unlock(9)")
        return others + await greedy

    assert len({row["id"] for [row] in asyncio.run(crowd())}) == 3
