"""Projects: their members, their flows, and the connections that are restricted to them."""

from collections.abc import Collection

from engine.connections import connection_type, connection_types
from engine.errors import NotFound
from engine.services.permissions import ANY_PROJECT, FLOW, Permission, Principal, checked_role, requires
from engine.store import Store
from engine.store.connections import not_found
from engine.store.projects import COLLECTION, Project, no_such_project, normalize
from engine.values import shorten

__all__ = ["COLLECTION", "Project", "ProjectService"]


class ProjectService:
    """Manages projects. An admin makes them, and whoever has the role admin in one chooses its members."""

    def __init__(self, store: Store) -> None:
        self._store, self._projects = store, store.projects

    @requires(Permission.MANAGE_PROJECT, on=ANY_PROJECT)
    def all(self, principal: Principal) -> list[Project]:
        """The projects that the principal manages."""
        return [one for one in self._projects.all() if principal.may_in(one.name, Permission.MANAGE_PROJECT)]

    @requires(Permission.EDIT, on=ANY_PROJECT)
    def editable(self, principal: Principal) -> list[str]:
        """The names of the projects to which the principal can add flows."""
        return [name for name in self._projects.names() if principal.may_in(name, Permission.EDIT)]

    @requires(Permission.READ, on=ANY_PROJECT)
    def of_flows(self, principal: Principal) -> dict[str, str]:
        """The project of each flow that the principal can read, unless it is in none."""
        found = self._projects.of_all_flows()
        return {flow_id: name for flow_id, name in found.items() if principal.may_in(name, Permission.READ)}

    @requires(Permission.READ, on=FLOW)
    def of_flow(self, principal: Principal, flow_id: str) -> str | None:
        return self._projects.of_flow(flow_id)

    @requires(Permission.MANAGE_PROJECT)
    def add(self, principal: Principal, name: str) -> str:
        """Add a project, and return its name as it is stored."""
        return self._projects.add(name, actor=principal.account)

    @requires(Permission.MANAGE_PROJECT)
    def remove(self, principal: Principal, name: str) -> None:
        self._projects.remove(name, actor=principal.account)

    @requires(Permission.MANAGE_PROJECT, on=ANY_PROJECT)
    def grant(self, principal: Principal, name: str, member: str, role: str) -> None:
        """Give an account or a @group a role in a project. The role "none" takes it away."""
        name = require_in_project(principal, name, Permission.MANAGE_PROJECT)
        self._projects.grant(name, member, checked_role(role), actor=principal.account)

    @requires(Permission.EDIT, on=FLOW)
    def move(self, principal: Principal, flow_id: str, name: str | None) -> None:
        """Put a flow and its runs into a project, or with None into no project.

        Taking it out of one shows its runs to other people, so only that project's admins may.
        """
        if source := self._projects.of_flow(flow_id):
            principal.require(Permission.MANAGE_PROJECT, source)
        if name is None:
            principal.require(Permission.EDIT)
        else:
            name = require_in_project(principal, name, Permission.EDIT)
        self._projects.move(flow_id, name, actor=principal.account)

    @requires(Permission.MANAGE_CONNECTIONS)
    def keep_connection_to(self, principal: Principal, type_name: str, name: str, projects: Collection[str]) -> None:
        """Let only these projects use a connection or a collection. With none, every flow can.

        This goes by its name and outlives it, so that removing it and adding it again does not open it to all.
        """
        if (type_name, name) not in self.connections(principal):
            if type_name != COLLECTION:
                raise not_found(connection_type(type_name), name)
            raise NotFound(f'There is no collection "{shorten(name)}". `wayline collection list` shows them.')
        self._projects.keep_connection_to(type_name, name, projects, actor=principal.account)

    @requires(Permission.MANAGE_CONNECTIONS)
    def connections(self, principal: Principal) -> dict[tuple[str, str], list[str]]:
        """The projects that each connection and collection is restricted to, by its type and name."""
        names = {type_name: self._store.connections.names(type_name) for type_name in connection_types()}
        names[COLLECTION] = self._store.collections.names()
        every = {(type_name, name): [] for type_name, found in names.items() for name in sorted(found)}
        return every | self._projects.kept_connections()


def require_in_project(principal: Principal, name: str, permission: Permission) -> str:
    """Raise unless the principal has a permission in the project, and return its name as it is stored."""
    if principal.role_in(found := normalize(name)) == "none":
        raise no_such_project(name, [project for project, _ in principal.grants])
    principal.require(permission, found)
    return found
