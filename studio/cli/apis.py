"""`wayline api`: the APIs that flows can name."""

import asyncio
from typing import Annotated

import typer

from engine import limits
from engine.connectors.openapi.connection import ApiConnection
from engine.files import File
from studio.cli.connect import open_services
from studio.cli.connections import print_summaries, remove_connection
from studio.cli.output import print_err, print_out

app = typer.Typer(help="Keep the APIs that flows can name.", no_args_is_help=True)


@app.command("add")
def add_api(
    name: str,
    spec: Annotated[str, typer.Argument(help="The path or the URL of its OpenAPI 3 description, in JSON or YAML.")],
    secret: Annotated[str, typer.Option(metavar="NAME", help="The secret that its requests carry.")] = "",
    url: Annotated[str, typer.Option(metavar="BASE", help="Its base URL, if not the description's first server.")] = "",
) -> None:
    """Add an API, or bring one up to date."""
    api = ApiConnection.create(
        name, spec if spec.startswith(("http://", "https://")) else File.from_path(spec), url, secret
    )
    services, principal = open_services()
    saved = asyncio.run(services.connections.save(principal, api))
    print_err(f'Saved "{name}": {saved.connection.summary}')


@app.command("list")
def list_apis(
    name: Annotated[str | None, typer.Argument(help="List this API's operations instead.")] = None,
    words: Annotated[list[str] | None, typer.Argument(help="Only the operations that have these words.")] = None,
) -> None:
    """List the APIs, or the operations of one."""
    if name is None:
        print_summaries(ApiConnection.type_name)
        return
    services, principal = open_services()
    for one in services.apis.operations(principal, name, " ".join(words or ()), limits.API_OPERATIONS):
        print_out(f"{one.id}  {one.method} {one.path}  {one.summary}".rstrip())


@app.command("remove")
def remove_api(name: str) -> None:
    """Forget an API."""
    remove_connection(ApiConnection.type_name, name)
