"""The page of Settings for one type of connection. It is drawn from data, so a new type needs no code here."""

from typing import Any

import reflex as rx

from engine.connections.forms import FormField
from studio import confirmations
from studio.components.basics import actions, button, callout, icon_button, labelled, submit
from studio.components.confirmation import confirmation, subject
from studio.components.settings import form_panel, form_title, settings_section
from studio.components.widgets import Form, KindIcon, ModelField, ShownOnce, UploadInput
from studio.states.connections import FIELD_PREFIX, ConnectionItem, ConnectionSection, ConnectionsState, FieldGroup


def connection_type_section(shown: ConnectionSection) -> rx.Component:
    saved = rx.el.ul(rx.foreach(shown.saved, lambda item: _connection_row(shown, item)), class_name="list")
    return settings_section(
        shown.heading,
        shown.about,
        callout(shown.notice, "note"),
        rx.cond(shown.saved, saved),
        ShownOnce.create(
            shown.shown_once_help,
            label=shown.shown_once_label,
            secret=shown.shown_once,
            on_taken=ConnectionsState.forget_shown_once(shown.type),
            key=shown.changes,
        ),
        form_panel(form_title(shown.noun, shown.saved), _connection_form(shown)),
        data_connection=shown.type,
    )


def remove_connection_dialog() -> rx.Component:
    return confirmation(
        confirmations.prompt_to_remove_connection, ConnectionsState.remove(subject[0], subject[1], True)
    )


def _connection_row(shown: ConnectionSection, item: ConnectionItem) -> rx.Component:
    text = rx.el.div(
        rx.el.strong(item.name),
        rx.cond(item.detail, rx.el.small(item.detail)),
        rx.cond(item.problem, rx.el.small(item.problem, class_name="error")),
        rx.cond(item.test_message, rx.el.small(item.test_message, class_name=item.test_state, role="status")),
    )
    make_default = button(
        "Make default", variant="quiet", on_click=ConnectionsState.make_default(shown.type, item.name)
    )
    sign_in = button(
        item.sign_in_label,
        variant="small",
        aria_label=f"{item.sign_in_label}: {item.name}",
        on_click=ConnectionsState.sign_in(shown.type, item.name),
    )
    on_test = ConnectionsState.test(shown.type, item.name)
    details = rx.foreach(item.test_details, lambda row: rx.fragment(rx.el.dt(rx.el.code(row[0])), rx.el.dd(row[1])))
    return rx.el.li(
        rx.el.div(
            KindIcon.create(icon=shown.icon, kind="tool"),
            text,
            rx.cond(
                item.can_be_default, rx.cond(item.is_default, rx.el.span("Default", class_name="tag"), make_default)
            ),
            rx.cond(item.sign_in_label, sign_in),
            rx.cond(
                item.test_label,
                button(shown.test_label, variant="small", aria_label=item.test_label, on_click=on_test),
            ),
            icon_button(
                "trash-2", f"Remove {item.name}", on_click=ConnectionsState.remove(shown.type, item.name, False)
            ),
        ),
        rx.cond(item.test_details, rx.el.dl(details, class_name="test-details")),
        key=item.name,
    )


def _connection_form(shown: ConnectionSection) -> rx.Component:
    choice = _dropdown(
        shown.forms,
        name="form",
        value=shown.form,
        on_change=lambda form: ConnectionsState.choose_form(shown.type, form),
    )
    forms: Any = shown.forms
    basic = _field_group(shown, shown.basic, rx.cond(forms.length() > 1, labelled(shown.form_label, choice)))
    advanced = rx.el.details(rx.el.summary("Advanced"), _field_group(shown, shown.advanced))
    test_and_save = rx.fragment(
        rx.cond(shown.is_saving, rx.el.small("Testing…", role="status")),
        submit(shown.save_label, "save", "primary", "plug", disabled=shown.is_saving),
    )
    save = rx.fragment(
        rx.cond(shown.is_saving, rx.el.small("Saving…", role="status")), submit(shown.save_label, "save", "primary")
    )
    return Form.create(
        rx.el.input(type="hidden", name="type", value=shown.type),
        rx.el.div(basic, rx.cond(shown.has_advanced, advanced), class_name="stack", key=shown.saves),
        callout(shown.error),
        callout(shown.success, "success"),
        actions(rx.cond(shown.tests_before_saving, test_and_save, save)),
        rx.cond(subject[0] == shown.type, confirmation(confirmations.prompt_to_replace_connection)),
        on_send=ConnectionsState.save,
    )


def _field_group(shown: ConnectionSection, group: FieldGroup, *first: rx.Component) -> rx.Component:
    inputs = rx.el.div(
        *first, rx.foreach(group.inputs, lambda field: _field_input(shown, field)), class_name="two-columns"
    )
    switches = rx.el.div(rx.foreach(group.switches, _field_switch), class_name="two-columns")
    return rx.el.div(
        inputs if first else rx.cond(group.inputs, inputs), rx.cond(group.switches, switches), class_name="stack"
    )


def _field_input(shown: ConnectionSection, field: FormField) -> rx.Component:
    """When another form is chosen, a field that both have keeps what was typed, unless that is a secret."""
    common: dict[str, Any] = {"name": f"{FIELD_PREFIX}{field.name}", "default_value": field.default}
    input_type: Any = rx.match(field.control, ("password", "password"), ("number", "number"), "text")
    step: Any = rx.cond(field.control == "number", "any", None)
    text = rx.el.input(
        type=input_type,
        step=step,
        placeholder=field.example,
        auto_complete=rx.cond(field.control == "password", "new-password", "off"),
        spell_check=False,
        **common,
    )
    control = rx.cond(field.control == "choice", _dropdown(field.choices, **common), text)
    return rx.el.div(
        rx.cond(
            field.control == "file",
            UploadInput.create(name=common["name"], label=field.label),
            rx.cond(
                field.names_model,
                ModelField.create(name=common["name"], label=field.label, placeholder=field.example),
                rx.el.label(rx.el.span(field.label), control),
            ),
        ),
        rx.cond(field.help, rx.el.small(field.help)),
        class_name="field",
        key=f"{field.name} {field.default} {rx.cond(field.is_secret, shown.form, '')}",
    )


def _field_switch(field: FormField) -> rx.Component:
    box = rx.el.input(type="checkbox", name=f"{FIELD_PREFIX}{field.name}", default_checked=field.default == "true")
    label = rx.el.label(box, field.label, class_name="switch")
    return rx.el.div(label, rx.cond(field.help, rx.el.small(field.help)), key=field.name)


def _dropdown(options: list[tuple[str, str]], **props: Any) -> rx.Component:
    return rx.el.select(rx.foreach(options, lambda option: rx.el.option(option[1], value=option[0])), **props)
