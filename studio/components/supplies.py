"""The sections of Settings for what flows can name: secrets, collections and MCP servers."""

from collections.abc import Callable
from typing import Any

import reflex as rx

from engine import limits
from engine.store.collections import Collection
from studio.components.basics import actions, callout, icon, icon_button, labelled, submit
from studio.components.widgets import FilePicker, Form, KindIcon
from studio.states.secrets import SecretsState
from studio.states.supplies import CollectionsState, ServersState


def secrets() -> rx.Component:
    fields = [
        labelled("Name", rx.el.input(name="name", placeholder="crm")),
        labelled("Value", rx.el.input(name="value", type="password", auto_complete="off")),
        labelled("Hosts", rx.el.input(name="hosts", placeholder="api.example.com"), "It is sent to no other."),
        labelled("Header", rx.el.input(name="header", placeholder="Authorization"), "There, as a bearer token."),
    ]
    about = "An HTTP node names a secret, so no key is ever in a flow's file."
    return section("Secrets", about, _entries(SecretsState, "globe"), _form(SecretsState, fields, "Save secret"))


def servers() -> rx.Component:
    fields = [
        labelled("Name", rx.el.input(name="name", placeholder="tickets")),
        labelled("URL", rx.el.input(name="url", placeholder="https://example.com/mcp")),
        labelled("Token", rx.el.input(name="token", type="password", auto_complete="off"), "If it asks for one."),
    ]
    about = "An MCP node gives an agent a server's tools. Add one that runs as a command with: wayline mcp add"
    return section("MCP servers", about, _entries(ServersState, "plug"), _form(ServersState, fields, "Save server"))


def collections() -> rx.Component:
    name = rx.el.input(default_value=CollectionsState.new_name, on_change=CollectionsState.name_new)
    replaced = CollectionsState.replaced.join(", ")  # pyright: ignore[reportAttributeAccessIssue]
    return section(
        "Collections",
        "A Retrieve node searches a collection of text, Markdown and PDF files. That needs no model.",
        rx.foreach(CollectionsState.saved, _collection),
        callout(CollectionsState.error),
        callout(rx.cond(replaced, f"Replaced: {replaced}. To keep two files of one name, rename one.", ""), "note"),
        callout(rx.cond(CollectionsState.is_embedding, "Embedding…", ""), "note"),
        rx.el.div(labelled("New collection", name), _upload(CollectionsState.new_name), class_name="panel line"),
    )


def section(title: str, about: Any, *content: Any) -> rx.Component:
    return rx.el.section(
        rx.el.h2(title), rx.el.p(about, class_name="muted"), *content, class_name="stack apart", aria_label=title
    )


def _entries(state: type[SecretsState | ServersState], symbol: str) -> rx.Component:
    def entry(saved: tuple[str, str]) -> rx.Component:
        return _entry(symbol, saved[0], saved[1], lambda: state.remove(saved[0]))

    return rx.cond(state.saved, rx.el.ul(rx.foreach(state.saved, entry), class_name="list"))


def _entry(symbol: str, name: str, detail: str, remove: Callable[[], Any]) -> rx.Component:
    text = rx.el.div(rx.el.strong(name), rx.el.small(detail))
    button = icon_button("trash-2", f"Remove {name}", on_click=remove())
    return rx.el.li(rx.el.div(KindIcon.create(icon=symbol, kind="tool"), text, button))


def _form(state: type[SecretsState | ServersState], fields: list[rx.Component], label: str) -> rx.Component:
    inputs = rx.el.div(*fields, class_name="two-columns", key=state.form_key)
    form = Form.create(inputs, callout(state.error), actions(submit(label, "save")), on_send=state.save)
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
        return _entry("book-open-text", found[0], detail, lambda: CollectionsState.remove(collection.name, found[0]))

    model = rx.el.input(
        name="model", default_value=collection.embedding_model, placeholder="openai/text-embedding-3-small"
    )
    remove = icon_button("trash-2", f"Remove {collection.name}", on_click=CollectionsState.remove(collection.name, ""))
    return rx.el.div(
        rx.el.div(
            rx.el.h3(collection.name),
            _upload(collection.name),
            rx.cond(collection.documents, rx.fragment(), remove),
            class_name="line",
        ),
        rx.cond(collection.documents, rx.el.ul(rx.foreach(collection.documents, document), class_name="list")),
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
