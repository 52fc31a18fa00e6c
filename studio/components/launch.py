"""The dialog that starts a run."""

import reflex as rx

from studio.components.basics import actions, button, callout, icon, submit
from studio.components.shell import is_admin
from studio.components.widgets import FileScope, Form, Modal, SchemaForm
from studio.states.launch import LaunchState
from studio.states.tables import TableLaunchState


def launch_dialog() -> rx.Component:
    return Modal.create(
        rx.cond(LaunchState.blockers, _blocking_problems(), FileScope.create(_launch_form(), run=LaunchState.last_run)),
        open=LaunchState.open_on != "",
        heading="Run this flow",
        on_close=LaunchState.close,
    )


def _blocking_problems() -> rx.Component:
    return rx.el.div(
        rx.el.p("It cannot run until this is fixed:"),
        rx.foreach(LaunchState.blockers[:5], lambda message: callout(message)),
        actions(button("Back to the canvas", on_click=LaunchState.close)),
        class_name="stack",
    )


def _launch_form() -> rx.Component:
    rehearse_hint = "Agents give their sample answers, and no model is called"
    table = button(
        icon("table"), "Over a table…", variant="quiet apart", on_click=[LaunchState.close, TableLaunchState.open]
    )
    without_model = rx.fragment(
        rx.el.p(
            rx.cond(
                is_admin, "No model is connected yet. Connect one,", "No model is connected yet. Ask an admin for one,"
            ),
            " or rehearse: the flow runs for real, and each agent gives its sample answer.",
            class_name="callout",
        ),
        actions(
            table,
            rx.cond(is_admin, rx.el.a(icon("plug"), "Connect a model", href="/settings/models", class_name="button")),
            submit("Rehearse", "rehearse", "primary", "drama"),
        ),
    )
    with_model = actions(
        table,
        rx.cond(LaunchState.has_agents, submit("Rehearse", "rehearse", icon_name="drama", title=rehearse_hint)),
        submit("Start run", "run", "primary", "play"),
    )
    return Form.create(
        SchemaForm.create(
            name="input",
            label="Input",
            schema_json=LaunchState.input_schema,
            initial_json=LaunchState.input,
            draft_key=LaunchState.draft_key,
            key=LaunchState.draft_key,
            takes_focus=True,
        ),
        callout(LaunchState.error),
        rx.cond(LaunchState.lacks_model, without_model, with_model),
        on_send=LaunchState.start,
        uses_draft=True,
    )
