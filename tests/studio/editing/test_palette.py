"""Saved connections in the palette."""

import pytest
from pydantic_core import to_json

from engine.connectors.databases.connection import DatabaseConnection
from engine.connectors.http.connection import Secret
from engine.connectors.mail.connection import Mailbox
from engine.connectors.mcp.connection import McpServer
from engine.connectors.models.connection import ModelConnection
from engine.services import LOCAL_USER, Services
from studio.editing.changes import Add
from tests.support.flows import raw

KEY, HOST = "planted-9f8e7d", "127.0.0.1:9"


@pytest.fixture
def tab(opened):
    return opened(raw([]))


def connections(tab):
    return [item for item in tab.editor.catalog(LOCAL_USER, tab.id).palette() if "fields" in item]


def model(name, **fields):
    return ModelConnection(name=name, provider="openai", key=KEY, address=f"http://{HOST}", **fields)


def test_each_connection_is_added_as_a_node_that_is_set_to_it(tab):
    assert connections(tab) == []
    for one in (
        model("openai/chat"),
        model("openai/vectors", is_embedding=True),
        model("openai/ranks", is_reranker=True),
        McpServer.create("wiki", [f"http://{HOST}/mcp"]),
        Secret.create("bank", f"http://{HOST}", KEY),
        DatabaseConnection.create("erp", f"postgresql://u:{KEY}@{HOST}/erp"),
        Mailbox.create("office", "a@example.com", f"smtps://u:{KEY}@{HOST}"),
    ):
        tab.store.connections.save(one)
    tab.store.collections.add_document("handbook", "a.md", b"Wages are paid monthly.")
    items = connections(tab)
    assert [(item["group"], item["kind"], item["fields"]) for item in items] == [
        ("Models", "agent", {"model": "openai/chat"}),
        ("MCP servers", "mcp", {"server": "wiki"}),
        ("Secrets", "http", {"secret": "bank"}),
        ("Databases", "sql", {"database": "erp"}),
        ("Mailboxes", "mail", {"mailbox": "office"}),
        ("Collections", "retrieve", {"collection": "handbook"}),
    ]
    assert not any(value in to_json(items).decode() for value in (KEY, HOST))

    for item in items:
        tab.do(Add(kind=item["kind"], name=item["name"], fields=item["fields"]))
        assert tab.node(item["kind"]).items() >= item["fields"].items()


def test_a_connection_that_is_kept_to_another_project_is_not_offered(tab):
    projects = Services(tab.database).projects
    for name in ("openai/open", "openai/kept"):
        tab.store.connections.save(model(name))
    projects.add(LOCAL_USER, "payroll")
    projects.keep_connection_to(LOCAL_USER, "model", "openai/kept", ["payroll"])
    assert [item["title"] for item in connections(tab)] == ["openai/open"]
    assert tab.editor.catalog(LOCAL_USER, tab.id).default_model() == "openai/open"
