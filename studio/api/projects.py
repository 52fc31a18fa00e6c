"""Routes on projects: their members, their flows, and the connections that are restricted to them."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from engine.services import Principal
from engine.services.projects import Project, ProjectService
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(tags=["team"], route_class=PooledRoute)


class ProjectName(BaseModel):
    """The name of a project."""

    name: str = Field(max_length=200)


class Grant(BaseModel):
    """A member's role in a project."""

    role: Literal["admin", "editor", "approver", "none"] = Field(description='"none" takes it away.')


class Destination(BaseModel):
    """Where to move a flow."""

    project: str | None = Field(max_length=200, description="Null for no project.")


class ProjectNames(BaseModel):
    """The projects that may use a connection."""

    projects: list[str] = Field(max_length=1000, description="With none, every flow may.")


@router.get("/projects")
def list_projects(principal: Annotated[Principal, authorized_for(ProjectService.all)]) -> list[Project]:
    """Those in which the caller is an admin."""
    return services().projects.all(principal)


@router.post("/projects", status_code=201)
def add_project(principal: Annotated[Principal, authorized_for(ProjectService.add)], new: ProjectName) -> ProjectName:
    return ProjectName(name=services().projects.add(principal, new.name))


@router.delete("/projects/{name}", status_code=204)
def remove_project(principal: Annotated[Principal, authorized_for(ProjectService.remove)], name: str) -> None:
    """409 while it has flows or runs."""
    services().projects.remove(principal, name)


@router.put("/projects/{name}/members/{member}", status_code=204)
def grant_role(
    principal: Annotated[Principal, authorized_for(ProjectService.grant)], name: str, member: str, grant: Grant
) -> None:
    """A member is an account, or @ and a group."""
    services().projects.grant(principal, name, member, grant.role)


@router.put("/flows/{id}/project", status_code=204)
def move_flow(principal: Annotated[Principal, authorized_for(ProjectService.move)], id: str, to: Destination) -> None:
    """Its runs go with it."""
    services().projects.move(principal, id, to.project)


@router.put("/project-connections/{type}/{name:path}", status_code=204)
def restrict_connection(
    principal: Annotated[Principal, authorized_for(ProjectService.keep_connection_to)],
    type: str,
    name: str,
    chosen: ProjectNames,
) -> None:
    """The type `collection` stands for a collection."""
    services().projects.keep_connection_to(principal, type, name, chosen.projects)
