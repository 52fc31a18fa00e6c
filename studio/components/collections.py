"""The page of Settings for collections of documents."""

import reflex as rx

from engine.services.collections import Collection
from studio import confirmations
from studio.components.basics import callout, icon, icon_button, labelled, submit
from studio.components.confirmation import confirmation, subject
from studio.components.last_loaded import keep_last_loaded
from studio.components.lists import search_box
from studio.components.settings import form_panel, form_title, settings_section
from studio.components.widgets import AutoSubmitForm, Form, KindIcon, ModelField, UploadButton
from studio.states.collections import CollectionsState, ShownPassage


def collections() -> rx.Component:
    saved = keep_last_loaded(CollectionsState.saved, CollectionsState.is_loaded)
    name = rx.el.input(default_value=CollectionsState.new_name, on_change=CollectionsState.change_new_name)
    form = rx.el.div(labelled("Collection name", name), _upload_button(CollectionsState.new_name), class_name="line")
    return settings_section(
        "Collections",
        "A Retrieve node searches a collection of PDF, Office, HTML, mail and text files. That needs no model.",
        rx.cond(CollectionsState.has_long_lists, _document_filter()),
        rx.foreach(saved, _collection_item),
        callout(CollectionsState.error),
        callout(rx.cond(CollectionsState.is_embedding, "Embedding…", ""), "note"),
        form_panel(form_title("collection", saved), form),
        confirmation(confirmations.prompt_to_remove_documents, CollectionsState.remove(subject[0], subject[1], True)),
        confirmation(confirmations.prompt_to_replace_documents, CollectionsState.replace_pending(subject[0])),
    )


def _document_filter() -> rx.Component:
    return AutoSubmitForm.create(
        search_box("document names", CollectionsState.name_filter), on_send=CollectionsState.filter_documents
    )


def _question_box(collection: str) -> rx.Component:
    def passage(found: ShownPassage) -> rx.Component:
        return rx.el.li(rx.el.div(rx.el.div(rx.el.strong(found.title), rx.el.span(found.text, class_name="passage"))))

    passages = CollectionsState.passages
    answer = rx.fragment(
        callout(CollectionsState.search_error),
        callout(CollectionsState.search_note, "note"),
        rx.cond(passages, rx.el.ol(rx.foreach(passages, passage), class_name="list", aria_label="Passages found")),
    )
    question = labelled("Try a question", rx.el.input(name="query", required=True, auto_complete="off"))
    return Form.create(
        rx.el.input(type="hidden", name="collection", value=collection),
        rx.el.div(question, submit("Search", "search", icon_name="search"), class_name="line"),
        rx.cond(CollectionsState.asked_collection == collection, answer),
        on_send=CollectionsState.try_question,
    )


def _upload_button(collection: str) -> rx.Component:
    return UploadButton.create(
        icon("upload"), "Add documents", on_uploaded=lambda upload: CollectionsState.add(collection, upload)
    )


def _collection_item(collection: Collection) -> rx.Component:
    def document(found: tuple[str, int]) -> rx.Component:
        detail = f"{found[1]} {rx.cond(found[1] == 1, 'passage', 'passages')}"
        on_remove = CollectionsState.remove(collection.name, found[0], False)
        text = rx.el.div(rx.el.strong(found[0]), rx.el.small(detail))
        remove = icon_button("trash-2", f"Remove {found[0]}", on_click=on_remove)
        return rx.el.li(rx.el.div(KindIcon.create(icon="book-open-text", kind="tool"), text, remove), key=found[0])

    listed = rx.Var.create(collection.documents).length()
    model = ModelField.create(
        name="model",
        label="Embedding model, to search by meaning too",
        purpose="embedding",
        saved=collection.embedding_model,
        placeholder="openai/text-embedding-3-small",
    )
    remove = icon_button(
        "trash-2", f"Remove {collection.name}", on_click=CollectionsState.remove(collection.name, "", False)
    )
    return rx.el.div(
        rx.el.div(
            rx.el.h2(collection.name),
            _upload_button(collection.name),
            remove,
            class_name="line",
        ),
        rx.cond(collection.documents, rx.el.ul(rx.foreach(collection.documents, document), class_name="list")),
        rx.cond(
            listed < collection.document_count,
            rx.el.p(f"Showing {listed} of {collection.document_count} documents.", class_name="muted"),
        ),
        callout(collection.notice, "note"),
        _question_box(collection.name),
        Form.create(
            rx.el.input(type="hidden", name="collection", value=collection.name),
            rx.el.div(rx.el.div(model, class_name="field"), submit("Save", "save"), class_name="line"),
            on_send=CollectionsState.set_model,
        ),
        class_name="panel stack",
        key=collection.name,
    )
