"""Small pieces that every page uses. Their looks are in assets/styles."""

from typing import Any

import reflex as rx

Text = str | rx.Var[str]


def icon(name: str) -> rx.Component:
    return rx.icon(name, size=16, aria_hidden="true")


def button(*content: Any, look: str = "", **props: Any) -> rx.Component:
    return rx.el.button(*content, class_name=f"button {look}", **{"type": "button", **props})


def submit(label: str, action: str, look: str = "", symbol: str | None = None, **props: Any) -> rx.Component:
    """A form is sent with the `action` of the button that sent it."""
    content = [icon(symbol), label] if symbol else [label]
    return button(*content, look=look, type="submit", name="action", value=action, **props)


def icon_button(name: str, label: Text, **props: Any) -> rx.Component:
    return button(icon(name), look="quiet square", aria_label=label, title=label, **props)


def labelled(label: Text, control: rx.Component, help: Text | None = None) -> rx.Component:
    note = rx.fragment() if help is None else rx.el.small(help)
    return rx.el.div(rx.el.label(rx.el.span(label), control), note, class_name="field")


def callout(text: Text, tone: Text = "error") -> rx.Component:
    """Shows only while there is text."""
    role = rx.cond(tone == "error", "alert", "status")
    return rx.cond(text, rx.el.p(text, class_name=f"callout {tone}", role=role))


def actions(*buttons: rx.Component) -> rx.Component:
    return rx.el.div(*buttons, class_name="actions")


def empty(symbol: str, title: str, *text: Any) -> rx.Component:
    return rx.el.div(rx.icon(symbol, size=28, aria_hidden="true"), rx.el.h2(title), *text, class_name="empty")
