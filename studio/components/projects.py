"""The page of Settings for projects, and the dialog for one project's members and connections."""

from typing import Any

import reflex as rx

from engine.services.permissions import ROLES
from studio import confirmations
from studio.components.basics import actions, button, callout, icon_button, labelled, submit
from studio.components.confirmation import confirmation, subject
from studio.components.last_loaded import keep_last_loaded
from studio.components.settings import form_panel, form_title, settings_section
from studio.components.shell import is_admin
from studio.components.widgets import Form, KindIcon, Modal
from studio.states.projects import ProjectItem, ProjectsState

_ABOUT = "Only a project's members and the admins can see its flows, their runs and their requests."
_NO_ROLE, *_MEMBER_ROLES = ROLES


def projects_section() -> rx.Component:
    name = labelled("Project name", rx.el.input(name="name", required=True, auto_complete="off"))
    error = callout(rx.cond(ProjectsState.opened.name, "", ProjectsState.error))
    fields = rx.el.div(name, key=ProjectsState.form_key)
    form = Form.create(fields, error, actions(submit("Add project", "add", "primary")), on_send=ProjectsState.add)
    listed = rx.el.ul(rx.foreach(ProjectsState.projects, _project_row), class_name="list")
    adding = form_panel(form_title("project", ProjectsState.projects), form)
    return settings_section(
        "Projects",
        f"{_ABOUT} Every editor sees a flow that is in no project.",
        rx.cond(ProjectsState.projects, listed),
        rx.cond(keep_last_loaded(is_admin, ProjectsState.is_loaded), adding),
        project_dialog(),
        confirmation(confirmations.prompt_to_remove_project, ProjectsState.remove(subject[0], True)),
    )


def project_dialog() -> rx.Component:
    return Modal.create(
        _members(),
        rx.cond(is_admin, _connections()),
        actions(button("Done", on_click=ProjectsState.close)),
        open=ProjectsState.opened.name != "",
        heading=f"Project {ProjectsState.opened.name}",
        on_close=ProjectsState.close,
    )


def _project_row(project: ProjectItem) -> rx.Component:
    name = project.name
    remove = icon_button("trash-2", f"Remove the project {name}", on_click=ProjectsState.remove(name, False))
    return _row(
        "layers",
        rx.el.div(rx.el.strong(name), rx.el.small(project.detail)),
        button("Manage", variant="quiet", aria_label=f"Manage {name}", on_click=ProjectsState.open(name)),
        rx.cond(is_admin, remove),
        key=name,
    )


def _members() -> rx.Component:
    def member_row(member: tuple[str, str]) -> rx.Component:
        name = member[0]
        return _row(
            "user-check",
            rx.el.div(rx.el.strong(name)),
            _role_select(
                value=member[1], aria_label=f"Role of {name}", on_change=lambda role: ProjectsState.set_role(name, role)
            ),
            icon_button("x", f"Remove {name}", on_click=ProjectsState.set_role(name, _NO_ROLE)),
            key=name,
        )

    members = ProjectsState.opened.members
    fields = rx.el.div(
        labelled("Account or @group", rx.el.input(name="member", required=True, auto_complete="off")),
        labelled("Role", _role_select(name="role", default_value="editor")),
        class_name="two-columns",
        key=ProjectsState.form_key,
    )
    add = actions(submit("Add member", "add"))
    return rx.el.section(
        rx.el.h3("Members"),
        rx.el.p(
            "An approver decides. An editor also draws and runs. An admin also chooses members.", class_name="muted"
        ),
        rx.cond(members, rx.el.ul(rx.foreach(members, member_row), class_name="list")),
        Form.create(fields, callout(ProjectsState.error), add, on_send=ProjectsState.add_member),
        class_name="stack",
        aria_label="Members",
    )


def _connections() -> rx.Component:
    def connection_row(kept: tuple[str, str]) -> rx.Component:
        release = icon_button("x", f"Remove {kept[1]}", on_click=ProjectsState.remove_connection(kept[0], kept[1]))
        return _row("key-round", rx.el.div(rx.el.strong(kept[1]), rx.el.small(kept[0])), release)

    def option(other: tuple[str, str]) -> rx.Component:
        return rx.el.option(f"{other[1]} ({other[0]})", value=f"{other[0]} {other[1]}")

    kept, others = ProjectsState.opened.connections, ProjectsState.other_connections
    choice = labelled("Connection", rx.el.select(rx.foreach(others, option), name="connection"))
    add = Form.create(choice, actions(submit("Restrict to this project", "add")), on_send=ProjectsState.add_connection)
    return rx.el.section(
        rx.el.h3("Connections"),
        rx.el.p("A connection that is restricted to some projects serves only their flows.", class_name="muted"),
        rx.cond(kept, rx.el.ul(rx.foreach(kept, connection_row), class_name="list")),
        rx.cond(others, add),
        class_name="stack",
        aria_label="Connections",
    )


def _row(icon: str, *content: rx.Component, **props: Any) -> rx.Component:
    return rx.el.li(rx.el.div(KindIcon.create(icon=icon, kind="flow"), *content), **props)


def _role_select(**props: Any) -> rx.Component:
    return rx.el.select(*(rx.el.option(role.capitalize(), value=role) for role in _MEMBER_ROLES), **props)
