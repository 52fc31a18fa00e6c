"""The list of flows on the home page."""

import asyncio

import pytest
from sqlalchemy import event, insert, select

from engine.services import LOCAL_USER as ME
from engine.services import Principal, Services
from engine.store import open_store
from engine.store.db.tables import runs
from tests.support.evaluations import stopped_evaluation
from tests.support.flows import raw, text

pytestmark = pytest.mark.usefixtures("on_both_databases")


@pytest.fixture
def services(database):
    return Services(database)


def add(services, name, project=None, **fields):
    return services.flows.create(ME, raw([text("a")], name=name, **fields), project).id


def test_each_duplicate_has_a_name_of_its_own(services):
    bills = add(services, "Bills")
    names = [services.flows.duplicate(ME, bills).name for _ in range(3)]
    assert names == ["Bills (copy)", "Bills (copy 2)", "Bills (copy 3)"]


def test_flows_are_searched_filtered_paged_and_kept_to_their_projects(services):
    def found(principal=ME, limit=10, offset=0, **filters):
        return [flow.id for flow in services.flows.page(principal, limit, offset, **filters)]

    services.projects.add(ME, "payroll")
    bills = add(services, "Bills", description='Pays the "Büro"\nat 100%.\0')
    wages, other = add(services, "Wages and bills", "payroll"), add(services, "Other")
    assert (found(), found(limit=1, offset=1)) == ([other, wages, bills], [wages])
    assert found(text="BILLS") == [wages, bills]
    assert found(text='"BÜRO" at') == found(text="%") == [bills]
    assert found(text="template") == found(text="description") == []
    assert found(project="payroll") == found(Principal("kim", "none", (("payroll", "editor"),))) == [wages]
    assert found(Principal("lee", "editor"), text="bills") == [bills]
    assert found(Principal("lee", "editor"), project="payroll") == []
    assert [flow.project for flow in services.flows.page(ME, 10)] == [None, "payroll", None]


def test_a_published_flow_says_whether_its_draft_differs(services):
    def marks():
        [flow] = services.flows.page(ME, 10)
        return flow.published, flow.draft_differs

    id = add(services, "Bills")
    assert marks() == (None, False)
    services.publishing.publish(ME, id, 1)
    assert marks() == (1, False)
    services.flows.rename(ME, id, "Invoices")
    assert marks() == (1, True)
    services.flows.rename(ME, id, "Bills")
    assert marks() == (1, False)


def test_the_last_runs_come_from_an_index_that_holds_no_evaluation_or_rehearsal(services, database):
    store, idle, busy = open_store(database), add(services, "Idle"), add(services, "Busy")

    async def rehearse():
        return await services.authoring.rehearse(ME, busy, raw([text("a")]), "x", {}, {})

    rehearsal, engine, sent = asyncio.run(rehearse()), store.database.backend.engine, []
    assert [(run.id, run.status) for run in services.flows.page(ME, 10)[0].runs] == [(rehearsal, "rehearsed")]
    evaluated = add(services, "Evaluated")
    of_evaluation = {"id": "only", "flow_id": evaluated, "batch_id": stopped_evaluation(store, evaluated)}
    with store.database.transaction("write") as connection:
        row = connection.execute(select(runs).where(runs.c.id == rehearsal)).one()._asdict() | {"status": "completed"}
        real = [
            row | {"id": f"r{n}", "created": n + 0.5, "origin": "webhook" if n % 2 else None, "rehearsal": False}
            for n in range(1000)
        ]
        left_out = [{"origin": "evaluation", "rehearsal": False}, {"origin": None, "rehearsal": True}] * 500
        later = [row | kind | {"id": f"e{n}", "created": 2000 + n} for n, kind in enumerate(left_out)]
        real[-1] |= {"status": "failed", "replaced_by": "r998"}
        real[-2] |= {"status": "running", "queued": 1}
        connection.execute(insert(runs), [*real, *later, later[0] | of_evaluation])
        if engine.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")

    event.listen(engine, "before_cursor_execute", lambda _, __, sql, values, *rest: sent.append((sql, values)))
    listed = {flow.id: flow.runs for flow in services.flows.page(ME, 10)}
    assert listed[idle] == []
    assert [(run.id, run.status) for run in listed[evaluated]] == [("only", "evaluated")]
    assert [(run.id, run.status, run.created) for run in listed[busy]] == [
        ("r999", "replaced", 999.5),
        ("r998", "queued", 998.5),
        *((f"r{n}", "completed", n + 0.5) for n in (997, 996, 995)),
    ]
    [(sql, values)] = [query for query in sent if "flows" in query[0]]
    with store.database.transaction("read") as connection:
        explain = "EXPLAIN" if engine.name == "postgresql" else "EXPLAIN QUERY PLAN"
        plan = [step[-1] for step in connection.exec_driver_sql(f"{explain} {sql}", values)]
    real_runs, newest_run = [step for step in plan if " runs " in step]
    assert "listed_runs" in real_runs and "runs_by_flow" in newest_run, plan
