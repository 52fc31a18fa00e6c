"""The frame round every page."""

from collections.abc import Sequence
from typing import Any

import reflex as rx
from reflex_components_core.core.banner import has_too_many_connection_errors as is_offline

from studio.components.basics import empty, icon, icon_button
from studio.components.widgets import Notice, Pulse
from studio.editing.levels import Crumb
from studio.states.shell import ShellState


def shell(
    *content: rx.Component, place: Sequence[Any] = (), tools: Sequence[Any] = (), pulse: Sequence[Any] = ()
) -> rx.Component:
    """`pulse` holds the events that keep the page current. They come every second while it is looked at."""
    return rx.el.div(
        rx.el.header(
            rx.el.a(rx.el.img(src="/logo.svg", alt=""), rx.el.span("Wayline"), href="/", class_name="brand"),
            rx.el.div(*place, class_name="place"),
            _navigation(),
            *tools,
            class_name="top-bar",
        ),
        rx.cond(
            is_offline,
            rx.el.p(
                "Wayline cannot be reached. Reconnecting… Your edits wait in this tab, so do not reload it.",
                class_name="offline",
                role="alert",
            ),
        ),
        *content,
        Notice.create(text=ShellState.notice, is_error=ShellState.notice_is_error, on_dismiss=ShellState.tell("")),
        Pulse.create(on_beat=[event.temporal for event in (ShellState.pulse, *pulse)]),
        class_name="shell",
    )


def crumb(*content: Any) -> rx.Component:
    return rx.fragment(rx.el.span("/", class_name="slash", aria_hidden="true"), *content)


def breadcrumb(name: rx.Component | str, title: str, crumbs: list[Crumb]) -> rx.Component:
    """`name` stands alone at the top level. In a sub-flow, each level above is a link."""
    path = rx.State.router.url.path
    levels = rx.foreach(crumbs, lambda level: crumb(rx.el.a(level.title, href=f"{path}?in={level.trail}")))
    trail = rx.el.nav(crumb(rx.el.a(title, href=f"{path}")), levels, aria_label="Breadcrumb", class_name="trail")
    return rx.cond(crumbs, trail, crumb(rx.el.h1(name)))


def missing(what: str, why: str) -> rx.Component:
    home = rx.el.a("Back to my flows", href="/", class_name="button")
    return rx.el.main(empty("map-pin-off", f"There is no such {what}", rx.el.p(why), home), class_name="page")


def _navigation() -> rx.Component:
    count = rx.cond(ShellState.waiting, rx.el.span(ShellState.waiting, class_name="count"))
    return rx.el.nav(
        rx.el.a(icon("inbox"), "Inbox", count, href="/inbox", class_name="button quiet"),
        rx.el.a(
            icon("settings"),
            href="/settings",
            class_name="button quiet square",
            aria_label="Settings",
            title="Settings",
        ),
        icon_button("sun-moon", "Switch between light and dark", on_click=rx.toggle_color_mode),
        aria_label="Studio",
    )
