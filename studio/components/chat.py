"""The panel in which one talks to a flow."""

import reflex as rx

from studio.components.basics import callout, close_panel, icon_button, tag
from studio.components.shell import is_admin
from studio.components.widgets import Composer, KindIcon, Reply
from studio.states.chat import ChatState, Exchange
from studio.states.run import RunState


def chat() -> rx.Component:
    hint = rx.el.p("Each message runs the flow. Its agents remember the conversation, and its state carries on.")
    return rx.el.aside(
        rx.el.header(
            KindIcon.create(icon="messages-square", kind="agent"),
            rx.el.div(rx.el.h2("Chat", rx.cond(ChatState.rehearses, tag("Rehearsal")))),
            icon_button("message-square-plus", "New chat", on_click=ChatState.begin_anew),
            close_panel("Close the chat"),
        ),
        rx.el.div(
            rx.el.div(rx.foreach(ChatState.exchanges, _exchange), role="log", class_name="stack"),
            rx.cond(ChatState.exchanges, rx.fragment(), rx.el.div(hint, _mode(), class_name="stack muted")),
            class_name="messages",
        ),
        callout(ChatState.error),
        Composer.create(on_send=ChatState.send, is_refused=ChatState.error != ""),
        class_name="inspector chat",
        aria_label="Chat",
    )


def _mode() -> rx.Component:
    connect = rx.el.p(
        "No model is connected, so agents give their samples. ",
        rx.cond(is_admin, rx.el.a("Connect one", href="/settings")),
    )
    switch = rx.el.input(type="checkbox", checked=ChatState.rehearses, on_change=ChatState.switch_mode)
    return rx.cond(ChatState.lacks_model, connect, rx.el.label(switch, "Rehearse, without calling a model"))


def _exchange(exchange: Exchange) -> rx.Component:
    return rx.fragment(
        rx.el.button(exchange.question, class_name="asked", on_click=RunState.show(exchange.run), title="Show its run"),
        Reply.create(exchange=exchange),
        key=exchange.run,
    )
