"""The panel in which one talks to a flow."""

import reflex as rx

from studio.components.basics import callout, close_panel_button, tag
from studio.components.shell import is_admin
from studio.components.widgets import Attachments, Composer, ConversationMenu, KindIcon, PendingMessages, Reply
from studio.states.approval import ApprovalState
from studio.states.chat import ChatExchange, ChatState
from studio.states.run import RunState


def chat() -> rx.Component:
    hint = rx.el.p("Each message runs the flow. Its agents remember the conversation, and its state carries on.")
    return rx.el.aside(
        rx.el.header(
            KindIcon.create(icon="messages-square", kind="agent"),
            rx.el.div(rx.el.h2("Chat", rx.cond(ChatState.is_rehearsal, tag("Rehearsal")))),
            ConversationMenu.create(
                flow_id=ChatState.flow_id,
                current=ChatState.conversation,
                conversations=ChatState.earlier,
                on_switch=ChatState.refresh,
            ),
            close_panel_button("Close the chat"),
        ),
        rx.el.div(
            rx.el.div(
                rx.foreach(ChatState.exchanges, _message_and_reply),
                PendingMessages.create(exchanges=ChatState.exchanges),
                role="log",
                class_name="stack",
            ),
            rx.cond(ChatState.exchanges, rx.fragment(), rx.el.div(hint, _rehearsal_switch(), class_name="stack muted")),
            class_name="messages",
        ),
        rx.cond(
            ChatState.forbidden_reason,
            callout(ChatState.forbidden_reason, "note"),
            Composer.create(is_rehearsal=ChatState.is_rehearsal, on_sent=ChatState.refresh),
        ),
        class_name="inspector chat",
        aria_label="Chat",
    )


def _rehearsal_switch() -> rx.Component:
    connect = rx.el.p(
        "No model is connected, so agents give their samples. ",
        rx.cond(is_admin, rx.el.a("Connect one", href="/settings/models")),
    )
    switch = rx.el.input(type="checkbox", checked=ChatState.is_rehearsal, on_change=ChatState.toggle_rehearsal)
    return rx.cond(ChatState.lacks_model, connect, rx.el.label(switch, "Rehearse, without calling a model"))


def _message_and_reply(exchange: ChatExchange) -> rx.Component:
    show_run = RunState.show(exchange.run)
    question = rx.el.button(exchange.question, class_name="user-message", on_click=show_run, title="Show its run")
    return rx.fragment(
        Attachments.create(run=exchange.run, files=exchange.files),
        rx.cond(exchange.question, question, rx.el.button("Show its run", class_name="link", on_click=show_run)),
        Reply.create(exchange=exchange, on_review=ApprovalState.open),
        key=exchange.run,
    )
