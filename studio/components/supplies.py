"""The sections of Settings for what flows can name: secrets, collections and MCP servers."""

from collections.abc import Callable
from typing import Any

import reflex as rx

from engine import limits
from engine.store.collections import Collection
from studio import confirmations
from studio.components.basics import actions, button, callout, icon, icon_button, labelled, submit
from studio.components.confirmation import confirmation, subject
from studio.components.widgets import FilePicker, Form, KindIcon
from studio.states.confirming import Ask
from studio.states.secrets import SecretsState
from studio.states.supplies import CollectionsState, ListedServer, ServersState


def secrets() -> rx.Component:
    fields = [
        labelled("Name", rx.el.input(name="name", placeholder="crm")),
        labelled("Value", rx.el.input(name="value", type="password", auto_complete="off")),
        labelled("Hosts", rx.el.input(name="hosts", placeholder="api.example.com"), "It is sent to no other."),
        labelled("Header", rx.el.input(name="header", placeholder="Authorization"), "There, as a bearer token."),
    ]
    about = "An HTTP node names a secret, so no key is ever in a flow's file."
    return section(
        "Secrets",
        about,
        _list(SecretsState.saved, _secret),
        _form(SecretsState, fields, "Save secret", confirmations.replace_secret),
        confirmation(confirmations.remove_secret, SecretsState.remove(subject[0], True)),
    )


def servers() -> rx.Component:
    fields = [
        labelled("Name", rx.el.input(name="name", placeholder="tickets")),
        labelled("URL", rx.el.input(name="url", placeholder="https://example.com/mcp")),
        labelled("Token", rx.el.input(name="token", type="password", auto_complete="off"), "If it asks for one."),
    ]
    about = "An MCP node gives an agent a server's tools. Add one that runs as a command with: wayline mcp add"
    return section(
        "MCP servers",
        about,
        _list(ServersState.saved, _server),
        _form(ServersState, fields, "Save server", confirmations.replace_server),
        confirmation(confirmations.remove_server, ServersState.remove(subject[0], True)),
    )


def collections() -> rx.Component:
    name = rx.el.input(default_value=CollectionsState.new_name, on_change=CollectionsState.name_new)
    return section(
        "Collections",
        "A Retrieve node searches a collection of text, Markdown and PDF files. That needs no model.",
        rx.foreach(CollectionsState.saved, _collection),
        callout(CollectionsState.error),
        callout(rx.cond(CollectionsState.is_embedding, "Embedding…", ""), "note"),
        rx.el.div(labelled("New collection", name), _upload(CollectionsState.new_name), class_name="panel line"),
        confirmation(confirmations.remove_documents, CollectionsState.remove(subject[0], subject[1], True)),
        confirmation(confirmations.replace_documents, CollectionsState.replace_held(subject[0])),
    )


def section(title: str, about: Any, *content: Any) -> rx.Component:
    return rx.el.section(
        rx.el.h2(title), rx.el.p(about, class_name="muted"), *content, class_name="stack apart", aria_label=title
    )


def _list(entries: Any, entry: Callable[[Any], rx.Component]) -> rx.Component:
    return rx.cond(entries, rx.el.ul(rx.foreach(entries, entry), class_name="list"))


def _entry(symbol: str, name: str, details: list[rx.Component], on_remove: Any, *buttons: rx.Component) -> rx.Component:
    text = rx.el.div(rx.el.strong(name), *details)
    remove = icon_button("trash-2", f"Remove {name}", on_click=on_remove)
    return rx.el.div(KindIcon.create(icon=symbol, kind="tool"), text, *buttons, remove)


def _secret(saved: tuple[str, str]) -> rx.Component:
    return rx.el.li(_entry("globe", saved[0], [rx.el.small(saved[1])], SecretsState.remove(saved[0], False)))


def _server(server: ListedServer) -> rx.Component:
    details = [
        rx.el.small(server.place),
        rx.cond(server.trouble, rx.el.small(server.trouble, class_name="error", role="status")),
        rx.cond(server.outcome, rx.el.small(server.outcome, role="status")),
    ]
    test = button("Test", look="small", aria_label=f"Test {server.name}", on_click=ServersState.test(server.name))
    tools = rx.foreach(server.tools, lambda tool: rx.fragment(rx.el.dt(rx.el.code(tool[0])), rx.el.dd(tool[1])))
    return rx.el.li(
        _entry("plug", server.name, details, ServersState.remove(server.name, False), test),
        rx.cond(server.tools, rx.el.dl(tools, class_name="server-tools")),
    )


def _form(state: type[SecretsState | ServersState], fields: list[rx.Component], label: str, ask: Ask) -> rx.Component:
    inputs = rx.el.div(*fields, class_name="two-columns", key=state.form_key)
    buttons = actions(submit(label, "save"))
    form = Form.create(inputs, callout(state.error), buttons, confirmation(ask), on_send=state.save)
    return rx.el.div(form, class_name="panel")


def _upload(collection: str) -> rx.Component:
    return FilePicker.create(
        icon("upload"),
        "Add documents",
        limit=limits.DOCUMENT_BYTES,
        multiple=True,
        on_pick=lambda source, content: CollectionsState.add(collection, source, content),
    )


def _collection(collection: Collection) -> rx.Component:
    def document(found: tuple[str, int]) -> rx.Component:
        detail = f"{found[1]} {rx.cond(found[1] == 1, 'passage', 'passages')}"
        on_remove = CollectionsState.remove(collection.name, found[0], False)
        return rx.el.li(_entry("book-open-text", found[0], [rx.el.small(detail)], on_remove))

    model = rx.el.input(
        name="model", default_value=collection.embedding_model, placeholder="openai/text-embedding-3-small"
    )
    remove = icon_button(
        "trash-2", f"Remove {collection.name}", on_click=CollectionsState.remove(collection.name, "", False)
    )
    return rx.el.div(
        rx.el.div(
            rx.el.h3(collection.name),
            _upload(collection.name),
            remove,
            class_name="line",
        ),
        _list(collection.documents, document),
        Form.create(
            rx.el.input(type="hidden", name="collection", value=collection.name),
            rx.el.div(
                labelled("Embedding model, to search by meaning too", model), submit("Save", "save"), class_name="line"
            ),
            on_send=CollectionsState.set_model,
        ),
        class_name="panel stack",
        key=collection.name,
    )
