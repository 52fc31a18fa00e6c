"""Commands on saved connections: `connection` for every type, and shorthands such as `secret` and `mcp`."""

import asyncio
import re
from dataclasses import asdict
from typing import Annotated

import typer
from pydantic import SecretStr

from engine.connections import Connection, connection_type
from engine.connections.forms import fields_of, get_form, read_form
from engine.connectors.databases.connection import DatabaseConnection
from engine.connectors.http.connection import DEFAULT_HEADER, Secret
from engine.connectors.mcp.connection import McpServer
from engine.connectors.oauth.client import OAuthClient
from engine.errors import WaylineError
from studio.cli.connect import open_services
from studio.cli.output import Json, print_err, print_json, print_out
from studio.cli.prompts import read_secret, read_secret_line

connection = typer.Typer(help="Manage saved connections of every type.", no_args_is_help=True)
secret = typer.Typer(help="Keep the secrets that http nodes use.", no_args_is_help=True)
mcp = typer.Typer(help="Keep the MCP servers that flows can name.", no_args_is_help=True)
database = typer.Typer(help="Keep the databases that sql nodes use.", no_args_is_help=True)

TypeName = Annotated[str, typer.Argument(metavar="TYPE", help="One of those that `wayline connection types` lists.")]


@connection.command("types")
def list_types() -> None:
    """List the types, with the fields of each form. A secret field has a star."""
    services, principal = open_services()
    for of_type in services.connections.types(principal):
        for id, form in (forms := of_type.forms()).items():
            fields = " ".join(one.name + "*" * one.is_secret for one in fields_of(form) if one.name != "name")
            print_out(f"{of_type.type_name}{f' --form {id}' if len(forms) > 1 else ''}  {fields}")


@connection.command("add")
def add_connection(
    type_name: TypeName,
    name: str,
    fields: Annotated[
        list[str] | None, typer.Argument(metavar="[FIELD=VALUE]...", help="The fields that are not secret.")
    ] = None,
    form: Annotated[str | None, typer.Option(help="Which of the type's forms to fill in, if not its first.")] = None,
) -> None:
    """Save a connection. Its secret fields are asked for, or read from standard input, one on each line."""
    of_type = connection_type(type_name)
    secret_fields = [one for one in fields_of(get_form(of_type, form)) if one.is_secret]
    if not all("=" in entry for entry in fields or ()):
        raise WaylineError("Write each field as FIELD=VALUE. `wayline connection types` lists the fields.")
    values = dict(entry.split("=", 1) for entry in fields or ())
    if exposed := next((one for one in secret_fields if one.name in values), None):
        raise WaylineError(f'"{exposed.name}" is secret, so it is no argument. Type it when asked, or pipe it in.')
    for one in secret_fields:
        values[one.name] = read_secret_line(one.label)
    save_and_report(filled := read_form(of_type, values | {"name": name}, form), f'Saved "{filled.name}".')


@connection.command("list")
def list_connections(
    type_name: Annotated[str | None, typer.Argument(metavar="[TYPE]", help="Only those of this type.")] = None,
    json: Json = False,
) -> None:
    """List the saved connections."""
    services, principal = open_services()
    types = [type_name] if type_name else [one.type_name for one in services.connections.types(principal)]
    found = [info for one in types for info in services.connections.all(principal, one)]
    if json:
        print_json([asdict(info) for info in found])
        return
    for info in found:
        print_out(f"{info.type}  {info.name}  {info.problem or info.summary}{'  (default)' if info.is_default else ''}")


@connection.command("show")
def show_connection(type_name: TypeName, name: str) -> None:
    """Show a connection, and what uses it."""
    services, principal = open_services()
    info = services.connections.get(principal, type_name, name)
    print_out(f"{info.name}  {info.problem or info.summary}")
    for dependent in services.connections.used_by(principal, type_name, name):
        print_out(f"  {dependent.name}  {dependent.detail}")


@connection.command("test")
def try_connection(type_name: TypeName, name: str) -> None:
    """Test a connection."""
    services, principal = open_services()
    result = asyncio.run(services.connections.test(principal, type_name, name))
    print_out("\n".join([result.message, *(f"  {term}  {text}" for term, text in result.details.items())]))


@connection.command("default")
def make_default(type_name: TypeName, name: str) -> None:
    """Make a connection the default of its type."""
    services, principal = open_services()
    services.connections.make_default(principal, type_name, name)


@connection.command("remove")
def remove_connection(type_name: TypeName, name: str) -> None:
    """Remove a connection."""
    services, principal = open_services()
    services.connections.remove(principal, type_name, name)


@secret.command("set")
def set_secret(
    name: str,
    host: Annotated[list[str] | None, typer.Option(help="A host that it may be sent to. May be repeated.")] = None,
    header: Annotated[str, typer.Option(help="The header that carries it.")] = DEFAULT_HEADER,
    query: Annotated[str, typer.Option(metavar="NAME", help="The query parameter that carries it instead.")] = "",
    url: Annotated[bool, typer.Option("--url", help="The value is a whole URL, and so names its own host.")] = False,
    oauth2: Annotated[
        str, typer.Option(metavar="TOKEN_URL", help="Send OAuth tokens from here. The value is the client's secret.")
    ] = "",
    client_id: Annotated[str, typer.Option(help="With --oauth2, the client's ID.")] = "",
    scope: Annotated[list[str] | None, typer.Option(help="With --oauth2, a scope. May be repeated.")] = None,
    audience: Annotated[str, typer.Option(help="With --oauth2, the audience, if the service asks for one.")] = "",
) -> None:
    """Save a secret. Its value is asked for, or read from standard input, to keep it out of the shell's history."""
    if bool(oauth2) != bool(client_id) or (not oauth2 and (scope or audience)):
        raise WaylineError("OAuth needs both --oauth2 TOKEN_URL and --client-id ID.")
    if url and (host or query or oauth2 or header != DEFAULT_HEADER):
        raise WaylineError("A secret that is a whole URL takes no other option. Remove them, or remove --url.")
    if not (url or host):
        raise WaylineError("Say which hosts the secret may be sent to, such as --host api.example.com.")
    if url:
        new_connection = Secret.create_url(name, read_secret("URL"))
    elif oauth2:
        client = OAuthClient(
            token_url=oauth2,
            client_id=client_id,
            client_secret=SecretStr(read_secret("Client secret").strip()),
            scope=" ".join(scope or ()),
            audience=audience,
        )
        new_connection = Secret(name=name, origins=host or [], header=header, query=query, oauth=client)
    else:
        new_connection = Secret.create(name, " ".join(host or ()), read_secret("Value"), header, query)
    save_and_report(new_connection, f'Saved "{new_connection.name}" for {", ".join(new_connection.origins)}.')


@secret.command("list")
def list_secrets() -> None:
    """List the names, and where each may be sent."""
    services, principal = open_services()
    for info in services.connections.all(principal, Secret.type_name):
        fields = info.fields
        place = "URL" if fields["is_url"] else f"?{fields['query']}" if fields["query"] else fields["header"]
        print_out(f"{info.name}  {place}  {' '.join(fields['origins'])}")


@secret.command("remove")
def remove_secret(name: str) -> None:
    """Forget a secret."""
    remove_connection(Secret.type_name, name)


@mcp.command("add")
def add_server(
    name: str,
    target: Annotated[list[str], typer.Argument(help="A URL; or, after --, a command and its arguments.")],
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="For the command. May be repeated.")
    ] = None,
    token: Annotated[str, typer.Option(envvar="WAYLINE_TOKEN", help="A bearer token for the URL.")] = "",
    header: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME: VALUE'",
            help="For the URL. May be repeated. With a name alone, the value is asked for or read from standard input.",
        ),
    ] = None,
) -> None:
    """Set up a server."""
    environment = {entry.partition("=")[0]: entry.partition("=")[2] for entry in env or ()}
    save_and_report(
        McpServer.create(name, target, environment, token, dict(map(_parse_or_prompt_header, header or ())))
    )


@mcp.command("list")
def list_servers() -> None:
    """List the servers."""
    print_summaries(McpServer.type_name)


@mcp.command("remove")
def remove_server(name: str) -> None:
    """Forget a server."""
    remove_connection(McpServer.type_name, name)


@database.command("add")
def add_database(
    name: str,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Refuse every write. An agent can then write its own queries.")
    ] = False,
    exactly_once: Annotated[
        bool, typer.Option("--exactly-once", help="Record each write in the database, so that no crash repeats it.")
    ] = False,
) -> None:
    """Save a database. Its URL is asked for, or read from standard input, to keep it out of the shell's history."""
    url = read_secret("URL")
    new_connection = DatabaseConnection.create(name, url, read_only=read_only, exactly_once=exactly_once)
    save_and_report(new_connection, f'Saved "{name}" ({new_connection.summary()}).')


@database.command("list")
def list_databases() -> None:
    """List the databases."""
    print_summaries(DatabaseConnection.type_name)


@database.command("test")
def try_database(name: str) -> None:
    """Connect, and list the tables."""
    try_connection(DatabaseConnection.type_name, name)


@database.command("remove")
def remove_database(name: str) -> None:
    """Forget a database. Its data is not touched."""
    remove_connection(DatabaseConnection.type_name, name)


def _parse_or_prompt_header(entry: str) -> tuple[str, str]:
    """A header's name and value, from `Name: value`, from `Name=value`, or from its name alone."""
    name, *value = re.split("[:=]", entry, maxsplit=1)
    return name, value[0] if value else read_secret_line(name)


def print_summaries(type_name: str) -> None:
    """Print a line for each connection of a type. One that sends notifications also says how they have fared."""
    services, principal = open_services()
    for info in services.connections.all(principal, type_name):
        deliveries = f"{info.deliveries.describe()}  {info.deliveries.error or ''}" if info.deliveries else ""
        print_out(f"{info.name}  {info.problem or info.summary}  {deliveries}".strip())


def save_and_report(new_connection: Connection, message: str = "") -> None:
    """A secret that was generated for it is all that goes to standard output."""
    services, principal = open_services()
    saved = asyncio.run(services.connections.save(principal, new_connection))
    if saved.test:
        message = f"{message} {saved.test.message}"
    if saved.shown_once:
        title = type(new_connection).model_fields[new_connection.shown_once].title or "secret"
        print_err(f"{message} Its {title.lower()} is shown only once:")
        print_out(saved.shown_once)
    elif message:
        print_err(message)
