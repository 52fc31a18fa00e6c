"""Failures that differ only in an id, a number or a quoted value have one cause, and no others do."""

import asyncio
from importlib import import_module

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from engine.services import LOCAL_USER, Principal, Services
from engine.store import open_store
from engine.store.runs.causes import cause_of
from engine.store.runs.filters import Filter
from tests.support.flows import approval, flow, raw, text

# Each list is one cause.
CAUSES = [
    (
        "code",
        ["No order 1042.", "No order 7.", "No order ORD-2027-0042.", "No order -1,250.50.", "No order deadbeefcafe."],
    ),
    ("code", ["No customer 1042.", "No customer cus_NffrFeUfNV.", "No customer ann+1@example.com."]),
    ("code", ["Job 0b9e7c52-1f3a-4c55-9d1e-7a2b3c4d5e6f is gone", "Job 550e8400-e29b-41d4-a716-446655440000 is gone"]),
    ("code", ["Late since 2027-01-01T09:00:00+01:00", "Late since 2026-12-31 23:59:59.5", "Late since 1/2/27"]),
    ("code", ["KeyError: 'name'", "KeyError: 'it\\'s'", "KeyError: 'two\nlines'", 'KeyError: "o\'clock"']),
    ("code", ["ValueError: 'name'"]),
    ("code", ["It can't be paid, and won't be."]),
    ("code", ["It can't be found, and won't be."]),
    ("code", ['Unknown items: ["a", "b"]', 'Unknown items: ["c"]', "Unknown items: [1, 2, 3]"]),
    ("code", ['Cannot read "' + "x" * 5000 + '".', 'Cannot read "' + "y" * 9000 + '".']),
    ("tool", ["ValueError: 'name'"]),
    ("template", ['The template "{{ x }}" failed: `input.name` is undefined.']),
    ("template", ['The template "{{ x }}" failed: `input.mail` is undefined.']),
    ("no-route", ['Router "sort" has no route for "he said "no", twice".', 'Router "sort" has no route for "".']),
    (
        "http",
        [
            'GET https://shop.example/users/ann answered 404 Not Found. It said: "{"error": "no Ann"}"',
            'GET https://shop.example/users/bob/orders answered 404 Not Found. It said: "<h1>Bob?</h1>"',
            "GET https://shop.example/users/7 answered 404 Not Found.",
        ],
    ),
    ("http", ["GET https://bank.example/users/7 answered 404 Not Found."]),
    ("http", ["GET https://shop.example/users/7 answered 520."]),
    ("http", ["GET https://shop.example/users/7 answered 522."]),
    ("model", [f'The provider of "m" refused the request. It said: "Bad schema ({id})"' for id in ("req_1", "req_2")]),
    ("model", ['The provider of "m" refused the request. It said: "Against our policy (req_1)"']),
    ("rejected", ['Rejected at "gate": too dear', 'Rejected at "gate".']),
]


@pytest.mark.parametrize(
    ("type", "messages"), [cause for cause in CAUSES if len(cause[1]) > 1], ids=lambda x: x[0][:20]
)
def test_alike_failures_have_one_cause(type, messages):
    assert len({cause_of(type, message) for message in messages}) == 1


def test_different_failures_have_different_causes():
    assert len({cause_of(type, messages[0]) for type, messages in CAUSES}) == len(CAUSES)


def test_runs_from_before_the_overview_get_their_causes(on_both_databases, database):
    greeter, gate = flow([text("greet", "{{ input.name }}")], name="Greeter"), flow([approval("gate")], name="Gate")
    for input in ({}, "\0", {"name": "Ann"}):
        greeter.run(input, store=database)
    services = Services(database)
    services.projects.add(LOCAL_USER, "payroll")
    saved = services.flows.create(LOCAL_USER, raw([approval("gate")]), "payroll").id

    async def pause():
        await services.runs.wait(LOCAL_USER, await services.runs.start(LOCAL_USER, saved, "draft", "x"))

    asyncio.run(pause())
    gate.run("x", store=database).reject()
    expected = services.overview.get(LOCAL_USER)
    assert (expected.needs_attention, expected.rejected, len(expected.flows)) == (2, 1, 3)

    migration = import_module("engine.store.migrations.versions.0015_overview")
    with open_store(database).database.transaction("write") as connection:
        for statement in (
            *(f"DROP INDEX runs_{name}" for name in ("for_totals", "for_failures", "of_evaluations")),
            *(f"ALTER TABLE runs DROP COLUMN {name}" for name in ("unsaved_name", "failed_node", "cause")),
            *(f"ALTER TABLE interrupts DROP COLUMN {name}" for name in ("deciders", "flow_id")),
        ):
            connection.exec_driver_sql(statement)
        connection.exec_driver_sql("UPDATE interrupts SET status = 'withdrawn' WHERE status = 'open'")
        with Operations.context(MigrationContext.configure(connection)):
            migration.upgrade()
        connection.exec_driver_sql("UPDATE interrupts SET status = 'open' WHERE status = 'withdrawn'")  # after a crash
    assert services.overview.get(LOCAL_USER) == expected
    assert len(services.inbox.search(LOCAL_USER, Filter(deciders="anyone"), 9)) == 1
    assert services.overview.get(Principal("lee", "editor")).waiting == []
