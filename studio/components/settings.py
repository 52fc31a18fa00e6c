"""The frame that the pages of Settings share."""

from collections.abc import Sequence
from typing import Any

import reflex as rx

from studio.components.basics import Text, loading
from studio.components.last_loaded import keep_last_loaded
from studio.components.shell import shell
from studio.components.widgets import KindIcon, SettingsNav
from studio.states.settings import SettingsState


def settings_frame(*content: rx.Component, is_loaded: Any, refresh: Sequence[Any] = ()) -> rx.Component:
    was_loaded = keep_last_loaded(is_loaded, is_loaded)
    main = rx.el.main(
        SettingsNav.create(links=keep_last_loaded(SettingsState.links, SettingsState.is_loaded)),
        rx.cond(~was_loaded, loading()),
        rx.el.div(*content, hidden=~was_loaded),  # and not removed, so that what was typed outlives a restart
        class_name="page settings",
    )
    return shell(main, refresh=[SettingsState.refresh, *refresh])


def settings_section(heading: Text, purpose: Text, *content: Any, **props: Any) -> rx.Component:
    """The content of one page, under its heading."""
    header = rx.el.div(rx.el.h1(heading), rx.el.p(purpose, class_name="muted"), class_name="heading")
    return rx.el.section(header, *content, class_name="stack", aria_label=heading, **props)


def nothing_yet(icon_name: Text, title: Text, advice: Text, *more: rx.Component) -> rx.Component:
    """What stands in place of an empty list."""
    text = rx.el.div(rx.el.strong(title), rx.el.small(advice))
    return rx.el.div(KindIcon.create(icon=icon_name, kind="tool"), text, *more, class_name="nothing-yet")


def form_title(noun: Text, saved: Any) -> Text:
    """The title of a form that adds to a list. It also says that the list is empty, so that nothing else has to."""
    return rx.cond(saved, f"New {noun}", f"Add the first {noun}")


def form_panel(title: Text, form: rx.Component) -> rx.Component:
    return rx.el.div(rx.el.h2(title), form, class_name="panel stack")
