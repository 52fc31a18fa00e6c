"""Projects: their members, and the connections that are restricted to them."""

from dataclasses import dataclass, field
from uuid import uuid4

import reflex as rx

from engine.errors import WaylineError
from engine.services.permissions import Permission
from engine.services.projects import Project
from engine.values import pluralize
from studio import confirmations
from studio.backend import services
from studio.states.confirming import confirm_or_ask
from studio.states.shell import call_service, principal_of


@dataclass
class ProjectItem:
    """A project as a page shows it."""

    name: str = ""
    detail: str = ""
    members: list[tuple[str, str]] = field(default_factory=list)  # each one's name and role
    connections: list[tuple[str, str]] = field(default_factory=list)  # each one's type and name

    @classmethod
    def of(cls, project: Project) -> "ProjectItem":
        counts = [pluralize(project.flows, "flow"), pluralize(len(project.members), "member")]
        counts += [pluralize(len(project.connections), "connection")] if project.connections else []
        return cls(project.name, " · ".join(counts), list(project.members.items()), project.connections)


class ProjectsState(rx.State):
    """Lists projects, and edits the one that is open in a dialog."""

    is_loaded: bool = False
    projects: list[ProjectItem] = []
    opened: ProjectItem = ProjectItem()
    other_connections: list[tuple[str, str]] = []  # those that could be restricted to the open project
    error: str = ""
    form_key: str = rx.SessionStorage("")  # a new one empties the form; in the browser, so that a restart does not

    @rx.event
    async def load(self) -> None:
        await self._reload(self.opened.name)
        self.is_loaded = True

    @rx.event
    async def refresh(self) -> None:
        await self._reload(self.opened.name)

    @rx.event
    async def add(self, form: dict[str, str]) -> None:
        try:
            name = await call_service(self, services().projects.add, form["name"])
        except WaylineError as error:
            self.error = str(error)
        else:
            await self._reload_and_clear_form(name)

    @rx.event
    async def open(self, name: str) -> None:
        await self._reload_and_clear_form(name)

    @rx.event
    def close(self) -> None:
        self.opened, self.error = ProjectItem(), ""

    @rx.event
    async def add_member(self, form: dict[str, str]) -> None:
        try:
            await call_service(self, services().projects.grant, self.opened.name, form["member"], form["role"])
        except WaylineError as error:
            self.error = str(error)
        else:
            await self._reload_and_clear_form(self.opened.name)

    @rx.event
    async def set_role(self, member: str, role: str) -> None:
        await call_service(self, services().projects.grant, self.opened.name, member, role)
        await self._reload(self.opened.name)

    @rx.event
    async def add_connection(self, form: dict[str, str]) -> None:
        type_name, _, name = form["connection"].partition(" ")
        await self._set_connection(type_name, name, is_kept=True)

    @rx.event
    async def remove_connection(self, type_name: str, name: str) -> None:
        await self._set_connection(type_name, name, is_kept=False)

    @rx.event
    async def remove(self, name: str, has_confirmed: bool) -> None:
        if await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_remove_project, name):
            await call_service(self, services().projects.remove, name)
            await self._reload("")

    async def _set_connection(self, type_name: str, name: str, *, is_kept: bool) -> None:
        service, project = services().projects, self.opened.name
        others = set((await call_service(self, service.connections)).get((type_name, name), ())) - {project}
        await call_service(self, service.keep_connection_to, type_name, name, others | {project} if is_kept else others)
        await self._reload(project)

    async def _reload_and_clear_form(self, opened: str) -> None:
        self.error, self.form_key = "", uuid4().hex
        await self._reload(opened)

    async def _reload(self, opened: str) -> None:
        service = services().projects
        self.projects = [ProjectItem.of(project) for project in await call_service(self, service.all)]
        self.opened = next((project for project in self.projects if project.name == opened), ProjectItem())
        if self.opened.name and (await principal_of(self)).may(Permission.MANAGE_CONNECTIONS):
            every = await call_service(self, service.connections)
            self.other_connections = [key for key, projects in every.items() if opened not in projects]
