"""Before something is removed, replaced or published, a person is told what depends on it."""

import json

import pytest

from engine import Flow
from engine.background.notifications.channels import Channel
from engine.blocking import block_on
from engine.connectors.http.connection import Secret
from engine.connectors.mcp.connection import McpServer
from engine.connectors.models.connection import ModelConnection
from engine.services import LOCAL_USER, Services
from engine.store import open_store
from engine.workbench.recorded_run import RecordedRun
from engine.workbench.testing.recording import add_test, record
from studio import confirmations
from tests.support.flows import agent, approval, node, pipeline, raw, text
from tests.support.team import PASSWORD

NOWHERE = "http://127.0.0.1:9"  # nothing here calls it


@pytest.fixture
def store(database):
    return open_store(database)


@pytest.fixture
def admin(database):
    """The first two arguments of every confirmation."""
    return Services(database), LOCAL_USER


def listed(confirmation):
    return [(entry.name, entry.detail) for entry in confirmation.dependents]


def publish(store, flow):
    row = store.flows.create(flow)
    store.versions.publish(row.id, 1, actor=None)
    return row.id


def start(database, flow):
    return Flow.from_json(json.dumps(flow)).run("x", store=database)


@pytest.mark.usefixtures("on_both_databases")
def test_a_secret_is_found_in_a_published_version_a_paused_run_and_a_drafts_sub_flow(store, admin, database):
    call = node("http", "call", url=NOWHERE, secret="crm")
    store.flows.save(publish(store, raw([call], name="Live")), raw([text("a")], name="Live"), 1)
    store.flows.create(
        raw([node("flow", "f", flow="inner")], name="Nested", flows={"inner": raw([pipeline("p", call)])})
    )
    store.flows.create(raw([{**call, "secret": "other"}, text("crm", "crm")], name="Unrelated"))
    runs = [start(database, raw([approval("ok"), call], name="Waiting")) for _ in range(3)]
    runs[0].reject()
    assert listed(confirmations.prompt_to_remove_connection(*admin, "secret", "crm")) == [
        ("Live", 'Published · HTTP "call"'),
        ("Waiting", '2 unfinished runs · HTTP "call"'),
        ("Nested", 'Draft · HTTP "call"'),
    ]


def test_a_server_and_a_collection_of_one_name_are_told_apart_even_in_a_flow_with_errors(store, admin):
    nodes = [node("mcp", "m", server="desk", retry="never"), node("retrieve", "r", collection="desk"), node("odd", "o")]
    store.flows.create(raw(nodes, name="Both"))
    assert listed(confirmations.prompt_to_remove_connection(*admin, "mcp", "desk")) == [("Both", 'Draft · MCP "m"')]
    assert listed(confirmations.prompt_to_remove_documents(*admin, "desk", "")) == [("Both", 'Draft · Retrieve "r"')]
    assert (
        confirmations.prompt_to_remove_connection(*admin, "secret", "desk").caption
        == "Nothing in this studio depends on it."
    )


def test_a_connection_serves_its_model_the_default_and_its_providers_other_models(store, admin):
    store.connections.save(ModelConnection.create("openai", "small", "", "sk-1"))
    store.connections.save(ModelConnection.create("anthropic", "large", "", "sk-2"))
    nodes = [agent("own", model="openai/small"), agent("sibling", model="openai/other"), agent("plain"), text("t")]
    store.flows.create(raw(nodes, name="Mixed"))
    store.flows.create(raw([agent("a")], name="Named", model="openai/small"))
    store.collections.add_document("docs", "a.txt", b"Words")
    store.collections.set_model("docs", "openai/embedder")
    assert listed(confirmations.prompt_to_remove_connection(*admin, "model", "openai/small")) == [
        ("Named", 'Draft · Agent "a"'),
        ("Mixed", 'Draft · Agent "own", Agent "sibling"'),
        ("docs", "This collection is embedded through it."),
    ]
    default = confirmations.prompt_to_remove_connection(*admin, "model", "anthropic/large")
    assert listed(default) == [("Mixed", 'Draft · Agent "plain"')]
    assert "openai/small is next in line" in default.text


def test_a_channel_has_what_only_it_is_told_and_what_it_has_not_sent(store, admin, database):
    store.connections.save(Channel.create("all", "webhook", NOWHERE))
    store.connections.save(Channel.create("failures", "webhook", NOWHERE, on_waiting=False))
    start(database, raw([approval("ok")]))
    assert [name for name, _ in listed(confirmations.prompt_to_remove_connection(*admin, "channel", "all"))] == [
        "Requests that wait",
        "1 notification",
    ]
    assert listed(confirmations.prompt_to_remove_connection(*admin, "channel", "failures")) == []


def test_an_account_has_its_approvals_and_its_tokens(store, admin):
    store.accounts.add("kim", PASSWORD, "admin", actor=None)
    store.accounts.add_token("kim", "Nightly import", actor=None)
    publish(store, raw([approval("hers", approvers=["Kim"]), approval("anyones")], name="Refunds"))
    assert listed(confirmations.prompt_to_remove_account(*admin, "kim")) == [
        ("Refunds", 'Published · Approval "hers"'),
        ("Nightly import", "An API token of this account."),
    ]


def test_a_published_flow_has_its_callers_webhooks_and_schedules(store, admin):
    id = publish(store, raw([text("a")], name="Ticket triage"))
    webhook = store.triggers.add_webhook(id, "secret", "token", "receipt", actor=None)
    store.triggers.add_schedule(id, "30 7 * * *", "UTC", "", 2e9, actor=None)
    callers, hook, schedule = confirmations.prompt_to_delete_flow(*admin, id).dependents
    assert "ticket-triage" in callers.detail and webhook.id in hook.detail and "07:30" in schedule.detail
    assert confirmations.prompt_to_delete_flow(*admin, store.flows.create(raw([])).id).dependents == []


def test_saving_asks_only_if_the_name_is_taken_and_shows_no_key(store, admin):
    names = {
        "secret": "crm",
        "mcp": "crm",
        "channel": "crm",
        "model": "openai/small",
    }
    assert [confirmations.prompt_to_replace_connection(*admin, *named) for named in names.items()] == [None] * 4
    store.connections.save(Secret.create("crm", NOWHERE, "planted-9f8e7d"))
    store.connections.save(McpServer.create("crm", [f"{NOWHERE}/mcp?key=planted-9f8e7d"]))
    store.connections.save(Channel.create("crm", "webhook", f"{NOWHERE}/planted-9f8e7d"))
    store.connections.save(ModelConnection.create("openai", "small", "", "planted-9f8e7d"))
    asked = [confirmations.prompt_to_replace_connection(*admin, *named) for named in names.items()]
    assert [confirmation.verb for confirmation in asked] == ["Replace"] * 4
    assert "planted" not in repr(asked)


def test_replacing_a_model_says_when_that_changes_the_default(store, admin, monkeypatch):
    def warns(name):
        return "makes it the default" in confirmations.prompt_to_replace_connection(*admin, "model", name).text

    for name in ("small", "large"):
        store.connections.save(ModelConnection.create("openai", name, "", "planted-9f8e7d"))
    assert (warns("openai/small"), warns("openai/large")) == (True, False)
    monkeypatch.setenv("WAYLINE_MODEL", "openai/large")
    assert not warns("openai/small")


def test_publishing_asks_about_a_test_that_fails_in_that_version(store, admin, database):
    flow = raw([text("a")])
    recorded = RecordedRun(store, start(database, flow).id)
    add_test(flow, block_on(lambda: record(recorded)))
    id = store.flows.create(flow).id
    store.flows.save(id, {**flow, "nodes": [text("a", "changed")]}, 1, keep_old=True)
    services, principal = admin
    assert services.publishing.review(principal, id, 1).failing_tests == []
    [failing] = services.publishing.review(principal, id, 2).failing_tests
    assert failing.title.endswith("fails") and failing.detail.startswith("The output differs.")


@pytest.mark.parametrize(
    ("accounts", "words"),
    [([], "anyone at this machine"), (["ada"], "Nobody can decide"), (["kim"], "Only its other approvers")],
)
def test_publishing_asks_about_an_approver_that_no_account_has(store, admin, accounts, words):
    for name in accounts:
        store.accounts.add(name, PASSWORD, "admin", actor=None)
    id = store.flows.create(raw([approval("ok", approvers=["Kim", "lee"])])).id
    services, principal = admin
    [warning] = services.publishing.review(principal, id, 1).warnings
    assert warning.title.endswith("lee") and words in warning.detail
