"""The dialog that shows how other systems use a flow."""

from typing import Any

import reflex as rx

from engine.services.webhooks.verifiers import VERIFIERS
from studio.components.basics import actions, button, callout, icon, icon_button, labelled, submit
from studio.components.flow_limits import limits_tab
from studio.components.mail_triggers import mail_tab
from studio.components.sharing import visitors_tab
from studio.components.widgets import Copyable, Form, Modal, SchemaForm, ShownOnce, ZoneInput
from studio.snippets import SECRET_VARIABLE, TOKEN_VARIABLE, Snippet
from studio.states.flow_limits import LIMITS
from studio.states.integrations import IntegrationsState, TriggerItem
from studio.states.sharing import VISITORS

_INTEGRATIONS = {
    "http": ("HTTP", "globe"),
    "webhook": ("Webhook", "webhook"),
    "schedule": ("Schedule", "calendar-clock"),
    "mail": ("Mail", "mail"),
    "openai": ("OpenAI client", "messages-square"),
    "mcp": ("MCP", "plug"),
    VISITORS: ("Visitors", "users"),
    LIMITS: ("Limits", "sliders-horizontal"),
}
_APPROVALS_OF_CALLS = "An approval always pauses the run. The caller gets its link, and a person decides it in Wayline."
_APPROVALS_IN_INBOX = "An approval always pauses the run, which then waits in the inbox."


def integrations_dialog() -> rx.Component:
    integration = rx.match(
        IntegrationsState.integration,
        ("webhook", _webhooks_tab()),
        ("schedule", _schedules_tab()),
        ("mail", mail_tab(_trigger_list("mail"))),
        (VISITORS, visitors_tab(IntegrationsState.published != 0)),
        (LIMITS, limits_tab()),
        (
            "openai",
            _api_description(
                "Any OpenAI client can chat with this flow, as the model ", rx.el.code(IntegrationsState.name)
            ),
        ),
        ("mcp", _api_description("An MCP client sees this flow as the tool ", rx.el.code(IntegrationsState.name))),
        _api_description("A program starts a run, and gets a receipt when it ends or pauses"),
    )
    input_error = (
        "Replace the input in the code, or give the input schema an example. "
        f"It is refused: {IntegrationsState.input_error}."
    )
    has_own_input = (IntegrationsState.integration == "mail") | (IntegrationsState.integration == VISITORS)
    is_integration = IntegrationsState.integration != LIMITS
    return Modal.create(
        _publish_status(),
        rx.el.div(
            *(_tab_button(integration, *variant) for integration, variant in _INTEGRATIONS.items()),
            class_name="integrations",
            role="group",
            aria_label="Integration",
        ),
        callout(IntegrationsState.error),
        integration,
        callout(
            rx.cond(is_integration & ~has_own_input & (IntegrationsState.input_error != ""), input_error, ""), "warning"
        ),
        rx.foreach(IntegrationsState.snippets, _copyable_snippet),
        rx.cond(is_integration, rx.el.small(rx.cond(has_own_input, _APPROVALS_IN_INBOX, _APPROVALS_OF_CALLS))),
        open=IntegrationsState.is_open,
        heading="Use this flow",
        class_name="integrations-dialog",
        on_close=IntegrationsState.close,
    )


def _publish_status() -> rx.Component:
    def line(status: str, label: str, text: str, *more: rx.Component) -> rx.Component:
        badge = rx.el.span(label, class_name="status", custom_attrs={"data-status": status})
        return rx.el.div(badge, rx.el.p(text), *more, class_name="publication")

    def publish(label: str, variant: str = "") -> rx.Component:
        return button(label, variant=f"small {variant}", on_click=IntegrationsState.publish)

    return rx.cond(
        IntegrationsState.published == 0,
        line("paused", "Draft", "Other systems can use a flow once it is published.", publish("Publish", "primary")),
        rx.cond(
            IntegrationsState.published == IntegrationsState.draft,
            line(
                "completed", "Published", "Callers get the flow as it is now. Later edits wait until you publish them."
            ),
            line("completed", "Published", "Callers get it without your latest edits.", publish("Publish the edits")),
        ),
    )


def _tab_button(integration: str, title: str, icon_name: str) -> rx.Component:
    return button(
        icon(icon_name),
        title,
        variant="quiet",
        aria_pressed=IntegrationsState.integration == integration,
        on_click=IntegrationsState.choose(integration),
    )


def _api_description(*about: Any) -> rx.Component:
    token = rx.fragment(" It needs an editor's API token, here in ", rx.el.code(TOKEN_VARIABLE), ".")
    return rx.el.p(*about, ".", rx.cond(IntegrationsState.has_accounts, token))


def _webhooks_tab() -> rx.Component:
    return rx.fragment(
        rx.el.p("A request that proves its secret starts a run. Its body is the input: JSON, text, a form or a file."),
        _trigger_list("webhook"),
        rx.el.div(_webhook_form(), class_name="panel", key=f"form {IntegrationsState.changes}"),
        ShownOnce.create(
            f"Give it to the sender. Any code below reads it from {SECRET_VARIABLE}.",
            secret=IntegrationsState.secret,
            on_taken=IntegrationsState.forget_secret,
            key=IntegrationsState.changes,
        ),
    )


def _webhook_form() -> rx.Component:
    sender = rx.el.select(
        *(rx.el.option(verifier.title, value=name) for name, verifier in VERIFIERS.items()),
        name="verify",
        default_value=IntegrationsState.verify,  # a `value` would undo the choice until the server has answered
        on_change=IntegrationsState.choose_sender,
    )
    sources = [(name, f"From {one.secret_source}.") for name, one in VERIFIERS.items() if one.secret_source]
    source: Any = rx.match(IntegrationsState.verify, *sources, "Leave it empty to have one made.")
    secret = rx.el.input(name="secret", type="password", auto_complete="new-password")
    reply = rx.el.input(type="checkbox", name="reply")
    return Form.create(
        rx.el.div(
            labelled("Sender", sender, "How each request is checked."),
            labelled("The sender's secret", secret, source),
            class_name="two-columns",
        ),
        rx.el.div(
            rx.el.label(reply, "Reply with the output, in place of a receipt", class_name="switch"),
            submit("Add a webhook", "add", icon_name="plus"),
            class_name="line",
        ),
        on_send=IntegrationsState.add_webhook,
    )


def _schedules_tab() -> rx.Component:
    about = rx.el.p("A run starts by the clock, while a studio or a worker is up.")
    add = button(icon("plus"), "Add a schedule", on_click=IntegrationsState.toggle_form)
    cron = rx.el.input(name="cron", default_value="0 9 * * MON-FRI", class_name="code", spell_check=False)
    form = Form.create(
        rx.el.div(
            labelled("When", cron, "Minute, hour, day, month and weekday, as in cron."),
            labelled("Time zone", ZoneInput.create(name="zone"), "It follows summer time there."),
            class_name="two-columns",
        ),
        SchemaForm.create(
            name="input",
            label="Input",
            schema_json=IntegrationsState.input_schema,
            initial_json=IntegrationsState.input,
            key=IntegrationsState.input_schema,  # another schema has other fields
        ),
        actions(
            rx.cond(
                IntegrationsState.triggers, button("Cancel", variant="quiet", on_click=IntegrationsState.toggle_form)
            ),
            submit("Save schedule", "save", "primary"),
        ),
        on_send=IntegrationsState.add_schedule,
    )
    return rx.fragment(
        rx.el.div(about, rx.cond(~IntegrationsState.is_adding, add), class_name="line"),
        _trigger_list("calendar-clock"),
        rx.cond(IntegrationsState.is_adding, rx.el.div(form, class_name="panel")),
    )


def _trigger_list(icon_name: str) -> rx.Component:
    def entry(trigger: TriggerItem) -> rx.Component:
        error = rx.cond(trigger.error, rx.el.small(trigger.error, class_name="error"))
        notes = rx.foreach(trigger.notes, lambda note: rx.el.small(note, class_name="trigger-note"))
        text = rx.el.div(rx.el.strong(trigger.title), rx.el.small(trigger.detail), error, notes)
        remove = icon_button("trash-2", f"Remove {trigger.title}", on_click=IntegrationsState.remove(trigger.id))
        return rx.el.li(rx.el.div(trigger_icon(icon_name), text, remove), key=trigger.id)

    return rx.cond(
        IntegrationsState.triggers, rx.el.ul(rx.foreach(IntegrationsState.triggers, entry), class_name="list")
    )


def trigger_icon(icon_name: str) -> rx.Component:
    return rx.el.span(icon(icon_name), class_name="kind-icon", custom_attrs={"data-kind": "trigger"})


def _copyable_snippet(snippet: Snippet) -> rx.Component:
    return Copyable.create(label=snippet.title, text=snippet.code)
