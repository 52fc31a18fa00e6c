"""The versions and the saved tests, in the inspector's place."""

from typing import Any

import reflex as rx

from studio.components.basics import (
    actions,
    after_save_button,
    button,
    callout,
    close_panel_button,
    diff,
    draft_edit_button,
    edit_icon_button,
    icon,
    icon_button,
    loading,
    status,
    tag,
)
from studio.components.widgets import KindIcon
from studio.editing.comparison import Change
from studio.states.saved_tests import SavedTestResult, SavedTestsState
from studio.states.versions import VersionItem, VersionsState


def versions() -> rx.Component:
    about = rx.cond(
        VersionsState.published, f"Outside callers get version {VersionsState.published}.", "None is published yet."
    )
    history = rx.fragment(
        after_save_button(
            icon("rocket"),
            rx.cond(VersionsState.published == VersionsState.draft, "The draft is published", "Publish the draft"),
            variant="primary",
            on_ready=VersionsState.publish,
            snapshots=True,
            disabled=VersionsState.published == VersionsState.draft,
        ),
        rx.cond(VersionsState.draft > 1, rx.el.small("Choose a version to see how the draft differs from it.")),
        rx.el.div(rx.foreach(VersionsState.entries, _version_row), class_name="choices"),
        rx.cond(
            VersionsState.published,
            button("Withdraw the published version", variant="quiet small", on_click=VersionsState.withdraw(False)),
        ),
    )
    return side_panel(
        "versions", "history", "Versions", about, rx.cond(VersionsState.compared, _version_comparison(), history)
    )


def saved_tests() -> rx.Component:
    none = rx.el.p(
        "Run the flow, then choose Save as a test in the run's panel. The test replays that run's answers and "
        "decisions, with no model, and says where the flow departs from it.",
        class_name="muted",
    )
    live = after_save_button(
        icon("sparkles"), "Run with the real model", on_ready=SavedTestsState.run_live, snapshots=True
    )
    stop = button(icon("square"), "Stop the tests", on_click=SavedTestsState.stop)
    found = rx.fragment(
        rx.el.ul(rx.foreach(SavedTestsState.results, _test_result_row), class_name="verdicts"),
        rx.cond(SavedTestsState.is_running & SavedTestsState.is_live, stop, live),
    )
    is_loaded = SavedTestsState.router.url.path.split("/")[2] == SavedTestsState.flow_id
    is_live = is_loaded & SavedTestsState.is_live
    mode = rx.cond(is_live, "With the real model, only the path counts.", "Replayed after every edit.")
    content = rx.cond(is_loaded, rx.cond(SavedTestsState.results, found, none), loading())
    return side_panel("tests", "flask-conical", "Tests", mode, content)


def side_panel(name: str, icon_name: str, title: str, about: Any, content: rx.Component) -> rx.Component:
    return rx.el.aside(
        rx.el.header(
            KindIcon.create(icon=icon_name, kind="tool"),
            rx.el.div(rx.el.h2(title), rx.el.p(about)),
            close_panel_button(f"Close the {name}"),
        ),
        rx.el.div(content, class_name="stack"),
        class_name="inspector",
        aria_label=title,
    )


def _version_row(entry: VersionItem) -> rx.Component:
    is_draft = entry.version == VersionsState.draft
    return rx.el.button(
        rx.el.div(rx.el.strong(f"Version {entry.version}"), rx.el.small(entry.when)),
        rx.cond(is_draft, tag("Draft")),
        rx.cond(entry.version == VersionsState.published, status("completed", "Published")),
        on_click=VersionsState.compare(entry.version),
        disabled=is_draft,
        key=entry.version,
    )


def _version_comparison() -> rx.Component:
    old = VersionsState.compared
    return rx.fragment(
        rx.el.div(
            icon_button("arrow-left", "Back to the versions", on_click=VersionsState.compare(0)),
            rx.el.h3(f"From version {old} to the draft"),
            class_name="back",
        ),
        actions(
            button(
                f"Publish version {old}", on_click=VersionsState.publish(old), disabled=old == VersionsState.published
            ),
            draft_edit_button(
                icon("rotate-ccw"),
                f"Restore version {old}",
                variant="primary",
                action="restore",
                payload={"version": old},
            ),
        ),
        rx.foreach(VersionsState.changes, _change_section),
        callout(rx.cond(VersionsState.changes, "", "Only positions differ, or nothing."), "note"),
    )


def _change_section(change: Change) -> rx.Component:
    return rx.el.section(
        rx.el.header(rx.el.strong(change.title), status(change.change)),
        rx.foreach(change.fields, lambda field: rx.el.div(rx.el.small(field.name), diff(field.pieces))),
        class_name="change",
    )


def _test_result_row(result: SavedTestResult) -> rx.Component:
    return rx.el.li(
        rx.el.div(
            rx.cond(result.status == "passed", status("completed", "Passed"), status(result.status)),
            rx.el.span(result.name),
            edit_icon_button("trash-2", f"Remove the test {result.name}", "remove test", {"name": result.name}),
        ),
        rx.cond(result.failure, rx.el.p(result.failure, class_name="callout error")),
    )
