"""The dialog in which a person decides."""

import reflex as rx

from studio.components.basics import actions, button, callout, submit
from studio.components.widgets import Form, Modal, ValueEditor
from studio.states.approval import ApprovalState

request = ApprovalState.request


def approval_dialog() -> rx.Component:
    decide = actions(
        button("Decide later", look="quiet apart", on_click=ApprovalState.put_off),
        submit("Reject", "reject", "danger", "x"),
        submit("Approve", "approve", "primary", "check"),
    )
    return Modal.create(
        Form.create(
            rx.el.p(
                rx.el.a(request.flow, href=f"/runs/{request.run}"),
                f" · {request.node} · {request.since}",
                rx.cond(request.rehearsal, rx.el.span("Rehearsal", class_name="tag")),
                class_name="context",
            ),
            rx.el.p(request.message, class_name="question"),
            rx.el.input(type="hidden", name="id", value=request.id),
            ValueEditor.create(request=request),
            callout(ApprovalState.error),
            callout(ApprovalState.too_late, "warning"),
            rx.cond(ApprovalState.too_late, actions(button("Close", on_click=ApprovalState.put_off)), decide),
            on_send=ApprovalState.decide,
            key=request.id,
        ),
        open=request.id != "",
        heading="Approval needed",
        on_close=ApprovalState.put_off,
        class_name="wide",
    )
