"""The list of datasets. The datasets themselves travel over HTTP."""

import reflex as rx

from engine.services.permissions import Permission
from studio.backend import services
from studio.states.shell import call_service, principal_of


class DatasetsState(rx.State):
    """Where the user may add a dataset."""

    projects: list[str] = []  # with "" for no project

    @rx.event
    async def load(self) -> None:
        outside = [""] if (await principal_of(self)).may_in(None, Permission.EDIT) else []
        self.projects = outside + await call_service(self, services().projects.editable)
