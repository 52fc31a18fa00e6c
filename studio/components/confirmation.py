"""The dialog that asks before something is removed, replaced or withdrawn."""

from typing import Any

import reflex as rx

from engine.services.dependents import Dependent
from studio.components.basics import actions, button
from studio.components.widgets import Modal
from studio.states.confirming import CONFIRMED_FIELD, ConfirmationBuilder, is_confirmation_open
from studio.states.shell import ShellState

subject = ShellState.subject  # what it asks about, for `on_confirm` to name


def confirmation(builder: ConfirmationBuilder, on_confirm: Any = None) -> rx.Component:
    """The dialog for one kind of confirmation.

    Without `on_confirm` it belongs in a form, which it sends again. So no key has to wait in a state.
    """
    content = ShellState.confirmation
    confirm_props = (
        {"type": "submit", "name": CONFIRMED_FIELD, "value": "yes"} if on_confirm is None else {"on_click": on_confirm}
    )
    listed = rx.el.section(
        rx.el.h3(content.caption),
        rx.el.ul(
            rx.foreach(content.dependents, _dependent_row), class_name="list", tab_index=0, aria_label=content.caption
        ),
        rx.cond(ShellState.hidden_dependents, rx.el.small(f"And {ShellState.hidden_dependents} more.")),
    )
    return Modal.create(
        rx.el.p(content.text),
        rx.cond(content.dependents, listed, rx.el.p(content.caption, class_name="muted")),
        actions(
            button("Cancel", on_click=ShellState.cancel_confirmation),
            button(content.verb, variant="danger", **confirm_props),
        ),
        open=is_confirmation_open(ShellState, builder),
        heading=content.heading,
        class_name="confirmation",
        on_close=ShellState.cancel_confirmation,
    )


def _dependent_row(dependent: Dependent) -> rx.Component:
    text = rx.el.div(rx.el.strong(dependent.name), rx.el.small(dependent.detail))
    # In a new tab, so that a form behind the dialog keeps what was typed.
    return rx.el.li(rx.cond(dependent.link, rx.el.a(text, href=dependent.link, target="_blank"), rx.el.div(text)))
