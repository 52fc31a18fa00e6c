"""Projects: who is a member, which flows are in one, and which connections are restricted to it."""

import re
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, delete, func, null, select, update
from sqlmodel import Session, col

from engine.errors import Conflict, NotFound, WaylineError, did_you_mean, no_such
from engine.store.audit import record
from engine.store.db.account_tables import GroupMemberRow, UserRow
from engine.store.db.database import Database
from engine.store.db.dataset_tables import datasets
from engine.store.db.evaluation_tables import evaluations
from engine.store.db.project_tables import GrantRow, ProjectConnectionRow, ProjectFlowRow, ProjectRow, project_flows
from engine.store.db.tables import BatchRow, FlowRow, interrupts, runs
from engine.store.db.team_tables import TriggerRow
from engine.values import shorten

NO_ROLE = "none"
COLLECTION = "collection"  # in place of a connection's type

# For each sort of thing, the column of its id, and a query for its flow and whoever started it.
_OWNERS: dict[str, tuple[Any, Select[Any, Any]]] = {
    "flow": (FlowRow.id, select(col(FlowRow.id), null())),
    "run": (runs.c.id, select(runs.c.flow_id, runs.c.started_by)),
    "interrupt": (interrupts.c.id, select(runs.c.flow_id, runs.c.started_by).select_from(interrupts.join(runs))),
    "batch": (BatchRow.id, select(col(BatchRow.flow_id), col(BatchRow.started_by))),
    "evaluation": (evaluations.c.id, select(evaluations.c.flow_id, evaluations.c.started_by)),
    "trigger": (TriggerRow.id, select(col(TriggerRow.flow_id), null())),
}


class Location(NamedTuple):
    """Where a flow, or something that belongs to one, is."""

    exists: bool
    flow_id: str | None
    project: str | None
    started_by: str | None


@dataclass(frozen=True)
class Project:
    """A project and its members."""

    name: str
    members: dict[str, str]  # the role of each account and @group
    flows: int
    connections: list[tuple[str, str]]  # the type and name of each that is restricted to it


class ProjectStore:
    """Stores projects, and answers which one something is in."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Project]:
        live = select(project_flows.c.project, func.count()).join(FlowRow, project_flows.c.flow_id == FlowRow.id)
        with self._database.read() as session:
            counts = dict(session.execute(live.group_by(project_flows.c.project)).all())
            grants = session.scalars(select(GrantRow).order_by(GrantRow.member)).all()
            kept = session.scalars(select(ProjectConnectionRow).order_by(ProjectConnectionRow.name)).all()
            return [
                Project(
                    name,
                    {grant.member: grant.role for grant in grants if grant.project == name},
                    counts.get(name, 0),
                    [(row.type, row.name) for row in kept if row.project == name],
                )
                for name in _names(session)
            ]

    def names(self) -> list[str]:
        with self._database.read() as session:
            return _names(session)

    def add(self, name: str, *, actor: str | None) -> str:
        if not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name := normalize(name)):
            raise WaylineError("Give the project a name of up to 60 letters, digits, spaces and . - _")
        with self._database.write() as session:
            if session.get(ProjectRow, name):
                raise Conflict(f'There is a project "{name}" already. Choose another name.')
            session.add(ProjectRow(name=name, created=time.time()))
            record(session, actor, "added the project", name)
        return name

    def remove(self, name: str, *, actor: str | None) -> None:
        """Remove a project that hides nothing, since all that it held would be open to everyone."""
        with self._database.write() as session:
            name = get_project(session, name)
            held = select(project_flows.c.flow_id).where(project_flows.c.project == name)
            for column, what, remedy in [
                (col(FlowRow.id), "flows", "Move or delete them first."),
                (runs.c.flow_id, "runs of deleted flows", "Remove it once `wayline prune` has removed those."),
                (col(BatchRow.flow_id), "batches", "Remove it once `wayline prune` has removed those."),
            ]:
                if session.scalar(select(column).where(column.in_(held)).limit(1)):
                    raise Conflict(f'The project "{name}" still has {what}. {remedy}')
            if session.scalar(select(datasets.c.id).where(datasets.c.project == name).limit(1)):
                raise Conflict(f'The project "{name}" still has datasets. Delete them first.')
            if kept := session.scalar(select(ProjectConnectionRow).filter_by(project=name)):
                raise Conflict(f'"{kept.name}" is restricted to the project "{name}". Change that first.')
            for table in (GrantRow, ProjectFlowRow):
                session.exec(delete(table).where(col(table.project) == name))
            session.exec(delete(ProjectRow).where(col(ProjectRow.name) == name))
            record(session, actor, "removed the project", name)

    def grant(self, name: str, member: str, role: str, *, actor: str | None) -> None:
        """Give an account or a @group a role in the project. The role "none" takes it away."""
        member = normalize(member)
        with self._database.write() as session:
            name = get_project(session, name)
            row = session.get(GrantRow, (name, member)) if member.isprintable() else None
            if not row:
                _check_member_exists(session, member)
            if role != NO_ROLE:
                session.merge(GrantRow(project=name, member=member, role=role))
            elif row:
                session.delete(row)
            record(session, actor, "changed the role of", member, f"{role} in the project {name}")

    def grants_of(self, account: str) -> list[tuple[str, str]]:
        """The project and the role of each grant to an account, or to one of its groups."""
        groups = select("@" + col(GroupMemberRow.name)).where(col(GroupMemberRow.account) == account)
        is_member = (col(GrantRow.member) == account) | col(GrantRow.member).in_(groups)
        with self._database.transaction("read") as connection:
            rows = connection.execute(select(col(GrantRow.project), col(GrantRow.role)).where(is_member)).all()
        return [(project, role) for project, role in rows]

    def reviewers(self, flow_id: str | None) -> set[str]:
        """The accounts that may see and decide a flow's requests."""
        name, role = col(UserRow.name), col(UserRow.role)
        with self._database.transaction("read") as connection:
            if (project := project_of(connection, flow_id)) is None:
                return set(connection.scalars(select(name).where(role != NO_ROLE)))
            members = select(col(GrantRow.member)).where(col(GrantRow.project) == project)
            in_groups = select(col(GroupMemberRow.account)).where(("@" + col(GroupMemberRow.name)).in_(members))
            may_review = (role == "admin") | name.in_(members) | name.in_(in_groups)
            return set(connection.scalars(select(name).where(may_review)))

    def of_flow(self, flow_id: str | None) -> str | None:
        with self._database.transaction("read") as connection:
            return project_of(connection, flow_id)

    def of_all_flows(self) -> dict[str, str]:
        """The project of each flow that is in one."""
        with self._database.transaction("read") as connection:
            return dict(connection.execute(select(project_flows)).all())

    def locate(self, noun: str, id: str) -> Location:
        """Where the flow, run, interrupt, batch, trigger or dataset with this id is."""
        if not id.isprintable():
            return Location(False, None, None, None)
        with self._database.transaction("read") as connection:
            if noun == "dataset":  # which has a project of its own
                found = connection.execute(select(datasets.c.project).where(datasets.c.id == id)).first()
                return Location(found is not None, None, found.project if found else None, None)
            column, query = _OWNERS[noun]
            found = connection.execute(query.where(column == id)).first()
            flow_id, started_by = found or (id if noun == "flow" else None, None)
            return Location(found is not None, flow_id, project_of(connection, flow_id), started_by)

    def move(self, flow_id: str, name: str | None, *, actor: str | None) -> None:
        """Put a flow, its runs and the datasets that hold those into a project, or with None into no project."""
        with self._database.write() as session:
            if not (flow := session.get(FlowRow, flow_id)):
                raise no_such("flow", flow_id)
            session.exec(delete(ProjectFlowRow).where(col(ProjectFlowRow.flow_id) == flow_id))
            if name is not None:
                session.add(ProjectFlowRow(flow_id=flow_id, project=(name := get_project(session, name))))
            session.exec(update(datasets).where(datasets.c.flow_id == flow_id).values(project=name))
            record(session, actor, "moved the flow", flow.name, f"to the project {name}" if name else "to no project")

    def keep_connection_to(self, type_name: str, name: str, projects: Collection[str], *, actor: str | None) -> None:
        """Let only these projects use a connection. With none, every flow can."""
        with self._database.write() as session:
            names = sorted({get_project(session, project) for project in projects})
            session.exec(delete(ProjectConnectionRow).filter_by(type=type_name, name=name))
            session.add_all(ProjectConnectionRow(type=type_name, name=name, project=project) for project in names)
            record(session, actor, f"chose the projects of the {type_name}", name, ", ".join(names) or "all")

    def kept_connections(self) -> dict[tuple[str, str], list[str]]:
        """The projects of each connection that is restricted to some, by its type and name."""
        with self._database.transaction("read") as connection:
            return kept_connections(connection)

    def withheld_from(self, flow_id: str | None) -> set[tuple[str, str]]:
        """The type and name of each connection that this flow may not use."""
        with self._database.transaction("read") as connection:
            if not (kept := kept_connections(connection)):
                return set()
            project = project_of(connection, flow_id)
        return {key for key, projects in kept.items() if project not in projects}

    def may_use(self, type_name: str, name: str, flow_id: str | None) -> bool:
        return (type_name, name) not in self.withheld_from(flow_id)


def project_of(connection: Connection, flow_id: str | None) -> str | None:
    """The project that a flow is in, or was in when it was deleted."""
    return flow_id and connection.scalar(select(project_flows.c.project).where(project_flows.c.flow_id == flow_id))


def kept_connections(connection: Connection) -> dict[tuple[str, str], list[str]]:
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in connection.execute(select(ProjectConnectionRow).order_by(ProjectConnectionRow.project)):
        found[row.type, row.name].append(row.project)
    return dict(found)


def normalize(name: str) -> str:
    return name.strip().casefold()


def get_project(session: Session, name: str) -> str:
    """The name of the project as it is stored. Raises NotFound."""
    if (found := normalize(name)) in (names := _names(session)):
        return found
    raise no_such_project(name, names)


def no_such_project(name: str, known: Collection[str]) -> NotFound:
    hint = did_you_mean(name[:80], known) or " `wayline project list` shows those that there are."
    return NotFound(f'There is no project "{shorten(name)}".{hint}')


def _names(session: Session) -> list[str]:
    return list(session.scalars(select(col(ProjectRow.name)).order_by(ProjectRow.name)))


def _check_member_exists(session: Session, member: str) -> None:
    """A group may be empty so far, since single sign-on fills it only as people arrive."""
    if member.startswith("@"):
        if not (1 < len(member) <= 200 and member.isprintable()):
            raise WaylineError("Write a group as @ and its name, such as @finance.")
    elif not (member.isprintable() and session.get(UserRow, member)):
        raise NotFound(f'There is no account "{shorten(member)}". `wayline user list` shows those that there are.')
