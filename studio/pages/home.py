"""The home page: saved flows and examples."""

from typing import Any

import reflex as rx

from engine import limits
from studio import confirmations
from studio.components.basics import actions, button, callout, icon, labelled, loading, submit, tag
from studio.components.confirmation import confirmation, subject
from studio.components.projects import project_dialog
from studio.components.shell import shell
from studio.components.widgets import FilePicker, Form, Modal, Popover, Thumbnail
from studio.states.home import FlowTile, HomeState
from studio.states.projects import ProjectsState


def home_page() -> rx.Component:
    mine = rx.el.section(
        rx.el.header(
            rx.el.h1("My flows"),
            rx.el.a(icon("table-2"), "Datasets", href="/datasets", class_name="button quiet to-datasets"),
            FilePicker.create(icon("upload"), "Import", limit=limits.FLOW_BYTES, on_pick=HomeState.import_file),
            button(icon("plus"), "New flow", variant="primary", on_click=HomeState.create, data_command="New flow"),
        ),
        rx.cond(HomeState.projects, _project_bar()),
        rx.cond(
            HomeState.flows, rx.el.div(rx.foreach(HomeState.flows, _flow_tile), class_name="tiles"), _welcome_banner()
        ),
        aria_label="My flows",
    )
    gallery = rx.el.section(
        rx.el.header(rx.el.h2("Start from an example")),
        rx.el.div(rx.foreach(HomeState.gallery, _example_tile), class_name="tiles"),
        aria_label="Gallery",
    )
    content = rx.el.main(rx.cond(HomeState.is_loaded, rx.fragment(mine, gallery), loading()), class_name="page")
    deletion = confirmation(confirmations.prompt_to_delete_flow, HomeState.delete(subject[0], True))
    dialogs = _rename_dialog(), _move_dialog(), deletion, _import_error_dialog(), project_dialog()
    return shell(content, *dialogs, refresh=[HomeState.refresh])


def _project_bar() -> rx.Component:
    choice = _project_select(
        "All flows", value=HomeState.project, aria_label="Project", on_change=HomeState.show_project
    )
    members = button(icon("users"), "Members", on_click=ProjectsState.open(HomeState.project))
    return rx.el.div(choice, rx.cond(HomeState.can_manage_project, members), class_name="project-bar")


def _project_select(no_project: str, **props: Any) -> rx.Component:
    return rx.el.select(
        rx.cond(HomeState.can_edit_unassigned, rx.el.option(no_project, value="")),
        rx.foreach(HomeState.projects, lambda name: rx.el.option(name, value=name)),
        **props,
    )


def _welcome_banner() -> rx.Component:
    return rx.el.div(
        rx.el.h2("Draw it, run it, approve it."),
        rx.el.p("Open an example below and press Run: it needs no model to rehearse. Or begin with a new flow."),
        class_name="welcome",
    )


def _tile(tile: FlowTile, title: rx.Component, *more: rx.Component) -> rx.Component:
    text = rx.el.div(
        rx.el.h3(title),
        rx.el.p(tile.description),
        rx.el.small(tile.detail, rx.cond(tile.project, tag(tile.project))),
        class_name="tile-text",
    )
    return rx.el.article(Thumbnail.create(graph=tile.graph), text, *more, class_name="tile", key=tile.id)


def _example_tile(tile: FlowTile) -> rx.Component:
    return _tile(tile, rx.el.button(tile.name, on_click=HomeState.open_example(tile.id)))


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
    return _tile(tile, rx.el.a(tile.name, href=f"/flows/{tile.id}"), menu)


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
