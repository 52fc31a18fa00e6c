"""The pages of Settings for connections, collections, people and projects."""

import reflex as rx

from studio.components.basics import empty
from studio.components.collections import collections
from studio.components.connections import connection_type_section, remove_connection_dialog
from studio.components.last_loaded import keep_last_loaded
from studio.components.people import people
from studio.components.projects import projects_section
from studio.components.settings import settings_frame
from studio.components.widgets import ShownAt
from studio.states.collections import CollectionsState
from studio.states.connections import ConnectionsState
from studio.states.people import GroupsState, InviteState, PeopleState
from studio.states.projects import ProjectsState
from studio.states.settings import SettingsState


def forwarding_page() -> rx.Component:
    """What an address shows until it has led on to one of the pages."""
    return settings_frame(is_loaded=rx.Var.create(False))


def connections_page() -> rx.Component:
    """The page of every type of connection, since a package's types are not known when the pages are built."""
    sections = keep_last_loaded(ConnectionsState.sections, ConnectionsState.is_loaded)
    missing = empty("map-pin-off", "There is no such page", rx.el.p("Choose one from the list of settings."))
    return settings_frame(
        rx.foreach(sections, lambda shown: ShownAt.create(connection_type_section(shown), path=shown.path)),
        ShownAt.create(missing, path=SettingsState.missing_path),
        remove_connection_dialog(),
        is_loaded=ConnectionsState.is_loaded,
        refresh=[ConnectionsState.refresh],
    )


def collections_page() -> rx.Component:
    return settings_frame(collections(), is_loaded=CollectionsState.is_loaded, refresh=[CollectionsState.refresh])


def people_page() -> rx.Component:
    refresh = [PeopleState.refresh, GroupsState.refresh, InviteState.refresh]
    return settings_frame(people(), is_loaded=PeopleState.is_loaded, refresh=refresh)


def projects_page() -> rx.Component:
    return settings_frame(projects_section(), is_loaded=ProjectsState.is_loaded, refresh=[ProjectsState.refresh])
