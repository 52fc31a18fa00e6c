"""Commands on projects."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

from studio.cli.connect import open_services
from studio.cli.output import Json, print_err, print_json, print_out

app = typer.Typer(help="Keep the projects, which only their members and the admins can see.", no_args_is_help=True)


@app.command()
def add(name: str) -> None:
    """Add a project."""
    services, principal = open_services()
    print_err(f'Added the project "{services.projects.add(principal, name)}".')


@app.command("list")
def list_projects(json: Json = False) -> None:
    """List the projects, with their members and the connections that are restricted to them."""
    from engine.values import pluralize

    services, principal = open_services()
    projects = services.projects.all(principal)
    if json:
        print_json([asdict(project) for project in projects])
    for project in () if json else projects:
        print_out(f"{project.name}  {pluralize(project.flows, 'flow')}")
        for pair in (*project.members.items(), *project.connections):
            print_out("  " + "  ".join(pair))


@app.command()
def grant(
    name: str,
    user: Annotated[str, typer.Argument(help="An account, or @ and a group.")],
    role: Annotated[Literal["admin", "editor", "approver", "none"], typer.Argument(help="none takes it away.")],
) -> None:
    """Give someone a role in a project."""
    services, principal = open_services()
    services.projects.grant(principal, name, user, role)


@app.command()
def move(
    flow: Annotated[str, typer.Argument(help="A saved flow's name or id.")],
    name: Annotated[str | None, typer.Argument(help="Leave it out for no project.")] = None,
) -> None:
    """Put a flow and its runs into a project."""
    services, principal = open_services()
    services.projects.move(principal, services.flows.find(principal, flow).id, name)


@app.command()
def restrict(
    type: Annotated[str, typer.Argument(help="A type of connection, or collection.")],
    connection: str,
    names: Annotated[list[str] | None, typer.Argument(help="With none, every flow can use it again.")] = None,
) -> None:
    """Keep a connection or a collection to some projects."""
    services, principal = open_services()
    services.projects.keep_connection_to(principal, type, connection, names or [])


@app.command()
def remove(name: str) -> None:
    """Remove a project that has no flows or runs."""
    services, principal = open_services()
    services.projects.remove(principal, name)
