"""The tables of projects: their members, their flows, and the connections that are restricted to them."""

from typing import Any

from sqlmodel import Field

from engine.store.db.tables import Row


class ProjectRow(Row, table=True):
    """A set of flows that only its members and the admins can see."""

    __tablename__: Any = "projects"

    name: str = Field(primary_key=True)
    created: float


class GrantRow(Row, table=True):
    """A member's role in a project."""

    __tablename__: Any = "grants"

    project: str = Field(primary_key=True, foreign_key="projects.name")
    member: str = Field(primary_key=True, index=True)  # an account, or "@" and a group
    role: str


class ProjectFlowRow(Row, table=True):
    """The project that a flow is in. It outlives the flow, as the flow's runs do."""

    __tablename__: Any = "project_flows"

    flow_id: str = Field(primary_key=True)
    project: str = Field(foreign_key="projects.name", index=True)


class ProjectConnectionRow(Row, table=True):
    """A project that a connection or a collection is restricted to. One that has no such row serves every flow."""

    __tablename__: Any = "project_connections"

    type: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    project: str = Field(primary_key=True, foreign_key="projects.name")


project_flows = Row.metadata.tables["project_flows"]
