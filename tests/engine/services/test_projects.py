"""Projects keep flows, and all that belongs to them, from everyone but their members and the admins."""

import asyncio

import pytest
from sqlalchemy import event

from engine import Conflict, Forbidden, NotFound, WaylineError
from engine.connectors.http.connection import Secret
from engine.connectors.models.connection import ModelConnection
from engine.files import File
from engine.flow.validation import validate
from engine.runtime.chat import ModelError, ModelRequest, text_message
from engine.runtime.definition.fields import COLLECTION
from engine.services import LOCAL_USER as ADMIN
from engine.services import Principal, Services
from engine.services.history import Filter
from engine.services.runs import result_within
from engine.services.tables import TableRunOptions
from engine.sheets import read_sheet
from engine.store import open_store
from engine.store.db.tables import runs
from engine.store.flow_connections import FlowConnections
from engine.store.groups import set_provider_groups
from tests.support.flows import approval, node, raw, text
from tests.support.model_server import Reply
from tests.support.team import PASSWORD

MEMBER = Principal("kim", "none", (("payroll", "editor"),))
EDITOR = Principal("lee", "editor")
GATED = raw([approval("ok")], name="Salaries")


@pytest.fixture
def services(database):
    services = Services(database)
    for name in ("Payroll", "legal"):
        services.projects.add(ADMIN, name)
    return services


def run(services, principal, flow, input=""):
    async def start_and_wait():
        return await services.runs.wait(principal, await services.runs.start(principal, flow, "draft", input))

    return asyncio.run(start_and_wait())


def seen_by(services, principal):
    """The flows that show in each list and count."""
    inbox, history = services.inbox, services.history
    lists = [
        [flow.name for flow in services.flows.all(principal)],
        [name for _, name in services.flows.names(principal)],
        [one.flow_name for one in history.page(principal, Filter(), 9).runs],
        [one.flow_name for one in inbox.search(principal, Filter(), 9)],
    ]
    counts = [
        inbox.count_waiting(principal),
        len(list(inbox.waiting(principal, 9))),
        len(list(history.results(principal, Filter(status="paused"), 9))),
    ]
    assert [sorted(one) for one in lists] == [sorted(lists[0])] * 4 and counts == [len(lists[0])] * 3
    return sorted(lists[0])


def test_lists_and_counts_follow_a_flow_from_project_to_project(services, on_both_databases):
    flow, other = services.flows.create(MEMBER, GATED).id, services.flows.create(EDITOR, GATED | {"name": "Open"}).id
    paused, _ = run(services, MEMBER, flow), run(services, EDITOR, other)
    both = Principal("ada", "editor", (("payroll", "editor"),))
    people = MEMBER, EDITOR, both, ADMIN
    assert [seen_by(services, one) for one in people] == [["Salaries"], ["Open"], *[["Open", "Salaries"]] * 2]
    services.projects.move(ADMIN, flow, "legal")
    assert [seen_by(services, one) for one in people] == [[], ["Open"], ["Open"], ["Open", "Salaries"]]
    services.flows.delete(ADMIN, flow)
    with pytest.raises(NotFound):
        services.inbox.get(EDITOR, paused.interrupts[0].id)
    with pytest.raises(Conflict, match="runs of deleted flows"):
        services.projects.remove(ADMIN, "legal")


def test_what_is_hidden_looks_like_what_does_not_exist(services):
    flow = services.flows.create(MEMBER, GATED)
    file = services.files.upload(MEMBER, File("a.txt", "x"))
    paused = run(services, MEMBER, flow.id, file.as_json())

    async def start_table():
        sheet = read_sheet("t.csv", b"a,b\n1,2\n")
        return await services.tables.start(MEMBER, flow.id, "draft", sheet, "t.csv", TableRunOptions())

    table = asyncio.run(start_table())

    def answers(principal):
        return [
            services.flows.draft_version(principal, flow.id),
            services.history.is_run_of(principal, paused.run, flow.id),
            services.tables.exists(principal, table),
            services.files.find(principal, [file.id], paused.run),
        ]

    assert (all(answers(MEMBER)), any(answers(EDITOR))) == (True, False)
    for use_case, id in [
        (services.flows.get, flow.id),
        (services.history.details, paused.run),
        (services.inbox.get, paused.interrupts[0].id),
        (services.tables.get, table),
    ]:
        with pytest.raises(NotFound) as hidden:
            use_case(EDITOR, id)
        with pytest.raises(NotFound) as missing:
            use_case(EDITOR, "absent")
        assert str(hidden.value) == str(missing.value).replace("absent", id)


def test_a_hidden_flow_is_not_suggested_and_does_not_change_anothers_name(services):
    hidden, mine = services.flows.create(MEMBER, GATED), services.flows.create(EDITOR, GATED)
    for flow in (hidden, mine):
        services.publishing.publish(ADMIN, flow.id, 1)
    assert [(one.id, one.name) for one in services.publishing.all(EDITOR)] == [(mine.id, "salaries")]
    assert services.flows.other_flow_names(EDITOR, mine.id) == []
    assert services.flows.other_flow_named(EDITOR, mine.id, "Salaries") is None
    assert services.flows.find(EDITOR, "Salaries").id == mine.id


def test_a_grant_to_a_group_counts_for_its_members_and_the_highest_role_wins(services, database, on_both_databases):
    store = open_store(database)
    for name, role in [("ada", "admin"), ("kim", "none"), ("lee", "editor")]:
        services.accounts.add(ADMIN, name, PASSWORD, role)
    token, flow = services.accounts.add_token(ADMIN, "kim", "t"), services.flows.create(ADMIN, GATED, "payroll").id
    store.groups.set("finance", ["kim"], actor=None)

    def role_after(member, role):
        services.projects.grant(ADMIN, " PAYROLL", member, role)
        return services.accounts.authenticate(token).role_in("payroll"), store.projects.reviewers(flow)

    assert role_after("@Finance", "editor") == role_after("Kim", "approver") == ("editor", {"ada", "kim"})
    assert role_after("@finance", "none") == ("approver", {"ada", "kim"})
    assert role_after("kim", "none") == ("none", {"ada"})
    assert store.projects.reviewers(None) == {"ada", "lee"}
    with pytest.raises(NotFound, match='no account "nobody"'):
        role_after("nobody", "editor")


def test_where_a_new_flow_goes_and_who_may_move_it(services):
    flow = services.flows.create(MEMBER, GATED).id
    assert services.projects.of_flow(MEMBER, services.flows.duplicate(MEMBER, flow).id) == "payroll"
    in_two = Principal("bo", "none", (("legal", "editor"), ("payroll", "editor")))
    with pytest.raises(WaylineError, match="Choose the flow's project: legal, payroll"):
        services.flows.create(in_two, GATED)
    with pytest.raises(NotFound, match='no project "payroll"'):
        services.flows.create(EDITOR, GATED, "payroll")
    with pytest.raises(Forbidden, match='role admin in the project "payroll"'):
        services.projects.move(in_two, flow, "legal")
    with pytest.raises(Conflict, match="still has flows"):
        services.projects.remove(ADMIN, "payroll")
    services.projects.remove(ADMIN, "legal")
    assert [project.name for project in services.projects.all(ADMIN)] == ["payroll"]


def test_a_connection_or_a_collection_that_is_kept_to_a_project_serves_no_other_flow(services, database):
    store = open_store(database)
    store.connections.save(Secret.create("bank", "http://127.0.0.1:9", "s3cret-value"))
    store.collections.add_document("wages", "a.md", b"Wages are paid monthly.")
    services.projects.keep_connection_to(ADMIN, "secret", "bank", ["payroll"])
    services.projects.keep_connection_to(ADMIN, "collection", "wages", ["payroll"])
    search = raw([node("retrieve", "r", collection="wages")])
    inside, outside = (services.flows.create(one, search).id for one in (MEMBER, EDITOR))
    assert run(services, MEMBER, inside, "wages").output[0]["source"] == "a.md"
    assert "restricted to other projects" in run(services, EDITOR, outside, "wages").error.message
    offered = services.flows.reference_choices(EDITOR, outside)
    assert (offered[COLLECTION], offered[Secret.reference()]) == ([], [])

    request = node("http", "h", url="http://127.0.0.1:9/", secret="bank")
    failed = run(services, EDITOR, services.flows.create(EDITOR, raw([request])).id)
    assert 'The secret "bank" is restricted to other projects' in failed.error.message
    store.connections.delete(Secret, "bank")
    assert not store.projects.may_use("secret", "bank", outside)  # so that adding it again does not open it to all


def test_a_model_that_is_kept_to_a_project_is_not_the_default_of_other_flows(services, database):
    store = open_store(database)
    for name in ("openai/cheap", "openai/dear"):
        store.connections.save(ModelConnection(name=name, provider="openai", key="k", address="http://127.0.0.1:9"))
    services.projects.keep_connection_to(ADMIN, "model", "openai/dear", ["payroll"])
    named = raw([node("agent", "a", model="openai/dear")])
    inside, outside = (services.flows.create(one, named).id for one in (MEMBER, EDITOR))
    assert [FlowConnections(store, id).default_model() for id in (inside, outside)] == ["openai/dear", "openai/cheap"]
    assert "restricted to other projects" in run(services, EDITOR, outside).error.message


def test_a_limited_token_reads_only_its_accounts_runs_and_not_the_draft(services):
    flow = services.flows.create(ADMIN, raw([text("a")])).id
    limited, others = Principal("ada", "admin", only_flow=flow), run(services, EDITOR, flow).run
    with pytest.raises(NotFound):
        asyncio.run(services.runs.result(limited, others))
    with pytest.raises(Forbidden, match="cannot run the draft"):
        run(services, limited, flow)


def test_a_withheld_model_is_not_reached_through_another_connection_of_its_provider(services, database, model):
    store = open_store(database)
    for name, fallback in [("openai/private", ""), ("openai/open", "openai/private")]:
        store.connections.save(
            ModelConnection(name=name, provider="compatible", address=model.url, key="k", fallback=fallback)
        )
    services.projects.keep_connection_to(ADMIN, "model", "openai/private", ["payroll"])
    models = services.runs.live_models(EDITOR, services.flows.create(EDITOR, GATED).id)  # as for its saved tests

    def ask(name):
        return models.chat(ModelRequest(model=name, messages=[text_message("user", "x")]), lambda *_, **__: None)

    for call in (lambda: ask("openai/private"), lambda: models.embed("openai/private", ["x"])):
        with pytest.raises(ModelError, match='"openai/private" is restricted to other projects'):
            asyncio.run(call())
    model.script(Reply(status=503))
    with pytest.raises(ModelError, match='fallback failed too: The model "openai/private" is restricted'):
        asyncio.run(ask("openai/open"))
    assert len(model.requests) == 1


def test_a_flow_whose_only_model_is_withheld_is_refused_before_it_runs(services, database):
    only = ModelConnection(name="openai/dear", provider="openai", key="k", address="http://127.0.0.1:9")
    open_store(database).connections.save(only)
    services.projects.keep_connection_to(ADMIN, "model", only.name, ["payroll"])
    flow = raw([node("agent", "a")])
    inside, outside = (services.flows.create(one, flow).id for one in (MEMBER, EDITOR))
    with pytest.raises(WaylineError, match="No model is set"):
        run(services, EDITOR, outside)
    sheet = read_sheet("t.csv", b"a,b\n1,2\n")
    with pytest.raises(WaylineError, match="No model is set"):
        asyncio.run(services.tables.start(EDITOR, outside, "draft", sheet, "t.csv", TableRunOptions()))
    assert [services.runs.lacks_model(ADMIN, id, validate(flow)[0]) for id in (inside, outside)] == [False, True]


def test_a_limited_token_reaches_no_other_run_by_its_thread_or_its_key(services):
    flow = services.flows.create(
        ADMIN, raw([node("set", "s", values={"seen": "{{ state.seen }}{{ input }}"})], state={"seen": ""})
    ).id
    services.publishing.publish(ADMIN, flow, 1)
    limited, file = Principal("ada", "admin", only_flow=flow), services.files.upload(EDITOR, File("a.txt", "x"))

    def start(principal, input, **options):
        async def start_and_wait():
            id = await services.runs.start(principal, flow, "published", input, **options)
            return await services.runs.wait(principal, id)

        return asyncio.run(start_and_wait())

    start(EDITOR, file.as_json(), thread="t")
    first, second = start(limited, "a", thread="t"), start(limited, "b", thread="t")
    assert (second.thread, second.state) == ("t", {"seen": "ab"})
    assert services.files.find(limited, [file.id], first.run) == {}

    start(EDITOR, "x", idempotency_key="lee's")
    with pytest.raises(Conflict, match="Use a new key"):
        start(limited, "x", idempotency_key="lee's")
    assert start(limited, "x", idempotency_key="own").run == start(limited, "x", idempotency_key="own").run


def test_someone_who_waits_for_a_run_is_not_told_its_result_once_its_flow_has_left(services, monkeypatch):
    flow = services.flows.create(EDITOR, GATED).id

    async def move_meanwhile(*args):
        services.projects.move(ADMIN, flow, "payroll")
        return await result_within(*args)

    monkeypatch.setattr("engine.services.runs.result_within", move_meanwhile)
    with pytest.raises(NotFound):
        run(services, EDITOR, flow)


def test_a_small_projects_list_of_runs_does_not_read_everyone_elses(services, database):
    mine = run(services, MEMBER, services.flows.create(MEMBER, GATED).id).run
    engine, steps = open_store(database).database.backend.engine, []
    with engine.begin() as connection:
        row = connection.execute(runs.select()).one()._asdict() | {"flow_id": "other"}
        connection.execute(runs.insert(), [row | {"id": str(n), "created": row["created"] + n} for n in range(1, 500)])

    @event.listens_for(engine, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    for filter in (Filter(), Filter(status="paused")):
        assert [one.id for one in services.history.page(MEMBER, filter, 9).runs] == [mine]
    assert 0 < len(steps) < 100


def test_a_group_that_sign_on_fills_needs_no_other_member_however_its_name_is_written(services, database):
    store = open_store(database)
    store.accounts.add("ada", None, "admin", actor=None)
    with store.database.write() as session:
        set_provider_groups(session, "ada", ["finance"], actor=None)
    assert services.groups.set(ADMIN, "@Finance", []).members == ["ada"]
