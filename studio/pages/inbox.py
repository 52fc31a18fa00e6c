import reflex as rx

from studio.components.approval import approval_dialog
from studio.components.basics import empty, icon
from studio.components.shell import shell
from studio.components.widgets import KindIcon
from studio.states.approval import Request
from studio.states.inbox import SHOWN, InboxState
from studio.states.shell import ShellState


def inbox() -> rx.Component:
    entries = rx.el.ul(rx.foreach(InboxState.requests, _entry), class_name="list")
    nothing = empty(
        "inbox", "Nothing waits for you", rx.el.p("When a run reaches an approval or a question, it appears here.")
    )
    content = rx.el.main(
        rx.el.header(rx.el.h1("Inbox")),
        rx.cond(InboxState.is_loaded, rx.cond(InboxState.requests, entries, nothing)),
        rx.cond(ShellState.waiting > SHOWN, rx.el.small(f"These are the oldest {SHOWN} of {ShellState.waiting}.")),
        class_name="page narrow",
    )
    return shell(content, approval_dialog(), pulse=[InboxState.pulse])


def _entry(request: Request) -> rx.Component:
    text = rx.el.div(
        rx.el.strong(request.message),
        rx.el.p(request.value.text),
        rx.el.small(
            f"{request.flow} · {request.node} · {request.since}",
            rx.cond(request.rehearsal, rx.el.span("Rehearsal", class_name="tag")),
        ),
    )
    symbol = KindIcon.create(
        icon=rx.cond((request.type == "approval") | (request.type == "tool"), "user-check", "message-circle-question"),
        kind="approval",
    )
    return rx.el.li(rx.el.a(symbol, text, icon("chevron-right"), href=f"/inbox/{request.id}"), key=request.id)
