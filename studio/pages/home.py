"""The home page: saved flows and examples."""

from typing import Any

import reflex as rx

from engine import limits
from studio import confirmations
from studio.components.basics import (
    actions,
    button,
    callout,
    empty,
    icon,
    labelled,
    loading,
    pager,
    status,
    submit,
    tag,
)
from studio.components.confirmation import confirmation, subject
from studio.components.projects import project_dialog
from studio.components.shell import shell
from studio.components.widgets import (
    FilePicker,
    Form,
    KindIcon,
    ListFilters,
    Modal,
    Popover,
    RecentRuns,
    Thumbnail,
    TimeAgo,
)
from studio.states.flow_tiles import ExampleGroup, FlowTile
from studio.states.home import HomeState
from studio.states.projects import ProjectsState


def home_page() -> rx.Component:
    # Someone who has no flow yet sees no control that would have nothing to work on.
    has_filters = HomeState.is_searching | _has_any(HomeState.flows) | _has_any(HomeState.projects)
    mine = rx.el.section(
        rx.el.header(
            rx.el.h1("My flows"),
            FilePicker.create(icon("upload"), "Import", limit=limits.FLOW_BYTES, on_pick=HomeState.import_file),
            button(icon("plus"), "New flow", variant="primary", on_click=HomeState.create, data_command="New flow"),
        ),
        rx.cond(has_filters, _filters()),
        rx.cond(HomeState.flows, rx.el.div(rx.foreach(HomeState.flows, _flow_tile), class_name="tiles"), _no_flows()),
        pager(HomeState.page > 1, HomeState.has_more, HomeState.turn_page),
        aria_label="My flows",
        class_name="my-flows",
    )
    gallery = rx.el.section(
        rx.el.h2("Examples"), rx.foreach(HomeState.gallery, _example_group), aria_label="Gallery", class_name="gallery"
    )
    loaded = rx.fragment(mine, rx.cond(HomeState.gallery, gallery))
    content = rx.el.main(rx.cond(HomeState.is_loaded, loaded, loading()), class_name="page")
    deletion = confirmation(confirmations.prompt_to_delete_flow, HomeState.delete(subject[0], True))
    dialogs = _rename_dialog(), _move_dialog(), deletion, _import_error_dialog(), project_dialog()
    return shell(content, *dialogs, refresh=[HomeState.refresh])


def _has_any(items: Any) -> rx.Var[bool]:
    return items.length() > 0


def _filters() -> rx.Component:
    choice = _project_select(
        "All projects", value=HomeState.project, aria_label="Project", on_change=HomeState.show_project
    )
    members = button(icon("users"), "Members", on_click=ProjectsState.open(HomeState.project))
    return ListFilters.create(
        rx.cond(HomeState.projects, choice),
        rx.cond(HomeState.can_manage_project, members),
        what="flows",
        choices=[],
        on_change=HomeState.refresh,
    )


def _project_select(no_project: str, **props: Any) -> rx.Component:
    return rx.el.select(
        rx.cond(HomeState.can_edit_unassigned, rx.el.option(no_project, value="")),
        rx.foreach(HomeState.projects, lambda name: rx.el.option(name, value=name)),
        **props,
    )


def _no_flows() -> rx.Component:
    welcome = rx.el.div(
        rx.el.h2("Draw it, run it, approve it."),
        rx.el.p("Open an example below and press Run: it needs no model to rehearse. Or begin with a new flow."),
        class_name="welcome",
    )
    no_match = empty("search-x", "No flow matches", rx.el.p("The search reads names and descriptions."))
    in_project = empty("layers", "This project has no flows yet", rx.el.p("A new flow or an example goes into it."))
    return rx.cond(HomeState.is_searching, no_match, rx.cond(HomeState.project, in_project, welcome))


def _example_group(group: ExampleGroup) -> rx.Component:
    tiles = rx.el.div(rx.foreach(group.tiles, _example_tile), class_name="tiles")
    return rx.el.div(rx.el.h3(group.title), tiles, key=group.title)


def _kind_icons(tile: FlowTile) -> rx.Component:
    icons = rx.foreach(tile.kinds, lambda kind: KindIcon.create(kind=kind[0], icon=kind[1]))
    return rx.el.div(icons, class_name="tile-kinds")


def _example_tile(tile: FlowTile) -> rx.Component:
    text = rx.el.div(
        rx.el.h4(rx.el.button(tile.name, on_click=HomeState.open_example(tile.id))),
        rx.el.p(tile.description),
        rx.cond(tile.graph["nodes"], rx.fragment(), _kind_icons(tile)),
        class_name="tile-text",
    )
    picture = rx.cond(tile.graph["nodes"], Thumbnail.create(graph=tile.graph))
    return rx.el.article(picture, text, class_name="tile", key=tile.id)


def _flow_tile(tile: FlowTile) -> rx.Component:
    begin_moving = HomeState.begin_moving(tile.id, tile.name, tile.project)
    move = button(icon("folder-input"), "Move to a project", variant="quiet", on_click=begin_moving)
    menu = Popover.create(
        icon("ellipsis"),
        button(icon("pencil"), "Rename", variant="quiet", on_click=HomeState.begin_renaming(tile.id, tile.name)),
        button(icon("copy"), "Duplicate", variant="quiet", on_click=HomeState.duplicate(tile.id)),
        rx.cond(HomeState.projects, rx.cond(tile.can_move, move)),
        button(icon("trash-2"), "Delete", variant="quiet danger", on_click=HomeState.delete(tile.id, False)),
        label=f"Actions for {tile.name}",
        class_name="button quiet square",
    )
    marks = rx.el.div(
        rx.el.small("Edited ", TimeAgo.create(time=tile.updated)),
        rx.cond(tile.is_published, status("completed", "Published")),
        rx.cond(tile.draft_differs, status("changed", "Draft differs")),
        rx.cond((tile.project != "") & (HomeState.project == ""), tag(tile.project)),
        class_name="tile-marks",
    )
    text = rx.el.div(
        rx.el.h2(rx.el.a(tile.name, href=f"/flows/{tile.id}")),
        rx.el.p(tile.description),
        marks,
        class_name="tile-text",
    )
    footer = rx.el.div(RecentRuns.create(runs=HomeState.runs[tile.id]), menu, class_name="tile-footer")
    summary = rx.el.div(_kind_icons(tile), rx.el.small(f"{tile.size} nodes"), class_name="thumbnail summary")
    picture = rx.cond(tile.graph["nodes"], Thumbnail.create(graph=tile.graph), summary)
    return rx.el.article(picture, text, footer, class_name="tile", key=tile.id)


def _rename_dialog() -> rx.Component:
    name = rx.el.input(name="name", default_value=HomeState.renaming.name, required=True, data_autofocus=True)
    buttons = actions(button("Cancel", on_click=HomeState.dismiss), submit("Rename", "rename", "primary"))
    form = Form.create(labelled("Name", name), buttons, on_send=HomeState.rename)
    return Modal.create(form, open=HomeState.renaming.id != "", heading="Rename flow", on_close=HomeState.dismiss)


def _move_dialog() -> rx.Component:
    choice = _project_select("No project", name="project", default_value=HomeState.moving.project)
    help = "Its runs go with it. Only the project's members and the admins can see them there."
    buttons = actions(button("Cancel", on_click=HomeState.dismiss), submit("Move", "move", "primary"))
    form = Form.create(labelled("Move to", choice, help), buttons, on_send=HomeState.move)
    heading = f"Move “{HomeState.moving.name}”"
    return Modal.create(form, open=HomeState.moving.id != "", heading=heading, on_close=HomeState.dismiss)


def _import_error_dialog() -> rx.Component:
    return Modal.create(
        callout(HomeState.import_error),
        actions(button("Close", on_click=HomeState.dismiss)),
        open=HomeState.import_error != "",
        heading="This file cannot be imported",
        on_close=HomeState.dismiss,
    )
