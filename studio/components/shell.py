"""The frame round every page."""

from collections.abc import Sequence
from typing import Any

import reflex as rx
from reflex_components_core.core.banner import has_too_many_connection_errors as is_offline

from engine.sheets import TABLE_BYTES
from studio.components.basics import button, empty, icon
from studio.components.widgets import (
    AutoSave,
    Commands,
    DropZone,
    LiveUpdates,
    NavLink,
    Notice,
    Popover,
    SignOut,
    UrlWriter,
)
from studio.editing.levels import Crumb
from studio.settings_pages import ACCOUNT, SETTINGS_PATH
from studio.states.home import HomeState
from studio.states.live import LiveState
from studio.states.shell import ShellState

may_edit = ShellState.may_edit
is_admin = ShellState.role == "admin"
_is_role_unknown = ShellState.role == ""  # until the page has loaded, so that the bar does not jump for most people


def shell(
    *content: rx.Component,
    title_content: Sequence[Any] = (),
    tools: Sequence[Any] = (),
    refresh: Sequence[Any] = (),
    on_table: Any = None,
) -> rx.Component:
    """`refresh` holds the events that keep the page current. They are sent whenever the database changes."""
    return rx.el.div(
        rx.el.header(
            rx.el.a(
                rx.el.img(src="/logo.svg", alt=""),
                rx.el.span("Wayline"),
                href="/",
                class_name="brand",
                aria_label="Wayline",
            ),
            rx.el.div(*title_content, class_name="page-title"),
            _navigation(is_short=bool(title_content)),
            *tools,
            _main_menu(has_pages=bool(title_content)),
            class_name="top-bar",
        ),
        rx.cond(
            is_offline,
            rx.el.p(
                "Wayline cannot be reached. Reconnecting… ",
                rx.el.span("Your edits wait in this tab, and are saved when it is back."),
                class_name="offline",
                role="alert",
            ),
        ),
        Notice.create(
            text=ShellState.notice, is_error=ShellState.notice_is_error, on_dismiss=ShellState.show_notice("")
        ),
        *content,
        LiveUpdates.create(
            revision=LiveState.revision,
            is_hydrated=rx.State.is_hydrated,
            is_offline=is_offline,
            on_change=[event.temporal for event in (ShellState.refresh, *refresh)],
            on_hidden_change=ShellState.refresh.temporal,  # for the count in the tab's title
        ),
        AutoSave.create(),
        UrlWriter.create(change=ShellState.url_change, on_done=ShellState.acknowledge_url_change),
        Commands.create(may_edit=may_edit),
        rx.cond(
            may_edit,
            DropZone.create(
                limit=TABLE_BYTES, on_flow=HomeState.import_file, **({"on_table": on_table} if on_table else {})
            ),
        ),
        class_name="shell",
    )


def crumb(*content: Any) -> rx.Component:
    return rx.fragment(rx.el.span("/", class_name="slash", aria_hidden="true"), *content)


def breadcrumb(name: rx.Component | str, title: str, crumbs: list[Crumb]) -> rx.Component:
    """`name` stands alone at the top level. In a sub-flow, each level above is a link."""
    path = rx.State.router.url.path
    levels = rx.foreach(crumbs, lambda level: crumb(rx.el.a(level.title, href=f"{path}?in={level.trail}")))
    trail = rx.el.nav(crumb(rx.el.a(title, href=f"{path}")), levels, aria_label="Breadcrumb", class_name="breadcrumb")
    return rx.cond(crumbs, trail, crumb(rx.el.h1(name)))


def not_found(what: str, why: str) -> rx.Component:
    home = rx.el.a(rx.cond(may_edit, "Back to my flows", "Back to the start"), href="/", class_name="button")
    return rx.el.main(empty("map-pin-off", f"There is no such {what}", rx.el.p(why), home), class_name="page")


def _navigation(*, is_short: bool) -> rx.Component:
    """A page with a title and tools of its own has room for only a few links. Its menu has the others."""
    count = rx.cond(ShellState.waiting, rx.el.span(ShellState.waiting, class_name="count"))
    inbox = rx.cond(ShellState.may_review | _is_role_unknown, _navigation_link("inbox", "Inbox", "/inbox", count))
    for_editors = [_navigation_link("list", "Runs", "/runs")]
    if not is_short:
        for_editors = [_navigation_link("workflow", "Flows", "/"), *_other_pages(), *for_editors]
    links = rx.cond(may_edit, rx.fragment(*for_editors)), inbox, *([] if is_short else [_settings_link()])
    return rx.el.nav(*links, aria_label="Studio", class_name="short" if is_short else "full")


def _other_pages() -> list[rx.Component]:
    return [
        _navigation_link("table-2", "Datasets", "/datasets"),
        _navigation_link("chart-column", "Overview", "/overview"),
    ]


def _settings_link() -> rx.Component:
    link = _navigation_link("settings", "Settings", SETTINGS_PATH)
    return rx.cond(ShellState.may_manage_project | _is_role_unknown, link)


def _main_menu(*, has_pages: bool) -> rx.Component:
    def command(icon_name: str, label: str, **props: Any) -> rx.Component:
        return button(icon(icon_name), label, variant="quiet", **props)

    pages = rx.cond(may_edit, rx.fragment(*_other_pages())), _settings_link()
    who = rx.cond(ShellState.role == "none", ShellState.account, f"{ShellState.account} · {ShellState.role}")
    return Popover.create(
        rx.cond(ShellState.account, icon("circle-user-round"), icon("menu")),
        rx.cond(ShellState.account, rx.el.small(who, class_name="current-user")),
        *(pages if has_pages else ()),
        rx.cond(ShellState.account, _navigation_link(ACCOUNT.icon, ACCOUNT.heading, ACCOUNT.path)),
        command(
            "sun-moon",
            "Switch between light and dark",
            on_click=rx.toggle_color_mode,
            data_command="Switch between light and dark",
        ),
        command("command", "Search and commands", data_opens="commands"),
        command("keyboard", "Keyboard shortcuts", data_opens="help", data_command="Keyboard shortcuts"),
        rx.cond(ShellState.account, SignOut.create(icon("log-out"), "Sign out")),
        label="Menu",
        class_name="button quiet square",
    )


def _navigation_link(icon_name: str, label: str, href: str, *more: rx.Component) -> rx.Component:
    return NavLink.create(
        icon(icon_name),
        rx.el.span(label, class_name="optional"),
        *more,
        to=href,
        class_name="button quiet",
        custom_attrs={"title": label, "data-command": f"Go to {label}"},
    )
