"""The section of Settings for notifications."""

from typing import Any

import reflex as rx

from studio import confirmations
from studio.components.basics import actions, button, callout, icon, icon_button, labelled, submit
from studio.components.confirmation import confirmation, subject
from studio.components.ways_in import ShownOnce, badge
from studio.components.widgets import Form, Pulse
from studio.states.channels import ChannelsState, Listed

_SERVICES = {"mail": "Email", "slack": "Slack", "webhook": "Signed webhook", "other": "Another service"}
_ENCRYPTIONS = {"starttls": "STARTTLS (port 587)", "ssl": "TLS (port 465)", "insecure": "None (port 25)"}
_BEAT: Any = ChannelsState.pulse


def channels() -> rx.Component:
    about = "Tell people when something waits for them, or a run fails. The message has a link, which decides nothing."
    listed = rx.el.ul(rx.foreach(ChannelsState.saved, _entry), class_name="list")
    return rx.el.section(
        rx.el.h2("Notifications"),
        rx.el.p(about, class_name="muted"),
        rx.cond(ChannelsState.saved, rx.fragment(listed, Pulse.create(on_beat=_BEAT.temporal))),
        ShownOnce.create(
            "The receiver checks each event with it, by Standard Webhooks.",
            secret=ChannelsState.secret,
            on_taken=ChannelsState.forget_secret,
            key=ChannelsState.changes,
        ),
        rx.el.div(_form(), class_name="panel"),
        confirmation(confirmations.remove_channel, ChannelsState.remove(subject[0], True)),
        class_name="stack apart channels",
        aria_label="Notifications",
    )


def _entry(channel: Listed) -> rx.Component:
    is_tested = ChannelsState.tested == channel.name
    outcome = rx.cond(ChannelsState.outcome, ChannelsState.outcome, "Sending…")
    tone = rx.cond(ChannelsState.outcome, rx.cond(ChannelsState.has_passed, "success", "error"), "")
    text = rx.el.div(
        rx.el.strong(channel.name),
        rx.el.small(channel.detail),
        rx.cond(channel.trouble, rx.el.small(channel.trouble, class_name="error")),
        rx.cond(is_tested, rx.el.small(outcome, class_name=tone, role="status")),
    )
    return rx.el.li(
        rx.el.div(
            badge("bell"),
            text,
            button(icon("send"), "Send a test", look="small", on_click=ChannelsState.send_test(channel.name)),
            icon_button("trash-2", f"Remove {channel.name}", on_click=ChannelsState.remove(channel.name, False)),
        )
    )


def _form() -> rx.Component:
    service = _select("service", _SERVICES, value=ChannelsState.service, on_change=ChannelsState.choose_service)
    destination = rx.match(
        ChannelsState.service,
        ("mail", _mail()),
        (
            "slack",
            _address("Slack webhook URL", "https://hooks.slack.com/services/…", "From an app's Incoming Webhooks."),
        ),
        ("webhook", _address("Webhook URL", "https://example.com/wayline", "It gets each event as signed JSON.")),
        _address("Apprise URL", "ntfys://ntfy.example.com/approvals", "For Teams, Discord, Telegram and many more."),
    )
    name = rx.el.input(name="name", placeholder="Support team")
    fields = rx.el.div(
        rx.el.div(labelled("Channel name", name), labelled("Send by", service), class_name="two-columns"),
        destination,
        rx.el.div(
            _switch("on_waiting", "When something waits"),
            _switch("on_failure", "When a run fails"),
            class_name="two-columns",
        ),
        class_name="stack",
        key=ChannelsState.form_key,
    )
    return Form.create(
        fields,
        callout(ChannelsState.error),
        actions(submit("Save channel", "save")),
        confirmation(confirmations.replace_channel),
        on_send=ChannelsState.save,
    )


def _mail() -> rx.Component:
    return rx.el.div(
        labelled("Recipients", rx.el.input(name="to", placeholder="support@example.com, ada@example.com")),
        labelled("Sender", rx.el.input(name="sender", placeholder="wayline@example.com")),
        labelled(
            "Mail server", rx.el.input(name="server", placeholder="smtp.example.com"), "Add :port for another port."
        ),
        labelled("Encryption", _select("encryption", _ENCRYPTIONS)),
        labelled("Mail user", rx.el.input(name="user", auto_complete="off"), "If the server asks for one."),
        labelled("Mail password", rx.el.input(name="password", type="password", auto_complete="new-password")),
        class_name="two-columns",
    )


def _address(label: str, example: str, help: str) -> rx.Component:
    field = rx.el.input(name="address", placeholder=example, auto_complete="off", spell_check=False)
    return labelled(label, field, f"{help} It is stored encrypted, and not shown again.")


def _select(name: str, options: dict[str, str], **props: Any) -> rx.Component:
    return rx.el.select(*(rx.el.option(title, value=value) for value, title in options.items()), name=name, **props)


def _switch(name: str, label: str) -> rx.Component:
    return rx.el.label(rx.el.input(type="checkbox", name=name, default_checked=True), label, class_name="occasion")
