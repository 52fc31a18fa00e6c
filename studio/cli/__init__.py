"""The `wayline` command. Each command imports what it needs, so that none waits for another's libraries."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from engine.errors import WaylineError
from studio import __version__
from studio.cli import (
    apis,
    channels,
    collections,
    connections,
    datasets,
    evaluations,
    flows,
    gates,
    mail,
    operations,
    overview,
    projects,
    recovery,
    runs,
    serve,
    shares,
    skills,
    team,
    triggers,
)
from studio.cli.output import EXIT_REFUSED, ToolFiles, print_err
from studio.cli.signals import sigterm_as_interrupt

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def wayline(
    context: typer.Context,
    port: serve.Port = serve.DEFAULT_PORT,
    host: serve.Host = serve.DEFAULT_HOST,
    no_browser: serve.NoBrowser = False,
    tools: ToolFiles = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Draw, run and approve LLM workflows. With no command, this opens the studio."""
    if show_version:
        print(f"wayline {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve.studio(port, host, no_browser, tools)


for command in (serve.studio, flows.check, runs.run, runs.approve, runs.reject, runs.answer, runs.resume, runs.cancel):
    app.command(context_settings={"ignore_unknown_options": command is runs.answer})(command)  # -5 is an answer
app.command("runs")(runs.list_runs)
app.command()(overview.overview)
app.command()(runs.show)
app.command("eval")(evaluations.evaluate)
app.command("import")(flows.import_flow)
app.command()(flows.convert)
app.command()(serve.authoring)
app.command("export")(flows.export_flow)
for command in (flows.fmt, flows.test, flows.publish, flows.schema, runs.fork, runs.choose, team.audit):
    app.command()(command)
app.add_typer(team.user, name="user")
app.add_typer(team.token, name="token")
app.add_typer(team.group, name="group")
app.add_typer(projects.app, name="project")
app.add_typer(gates.app, name="gate")
app.add_typer(shares.app)
app.add_typer(recovery.app)
app.add_typer(operations.app)
app.add_typer(triggers.app, name="trigger")
app.add_typer(connections.connection, name="connection")
app.add_typer(channels.app, name="channel")
app.add_typer(mail.mailbox, name="mailbox")
app.add_typer(connections.secret, name="secret")
app.add_typer(connections.mcp, name="mcp")
app.add_typer(apis.app, name="api")
app.add_typer(connections.database, name="database")
app.add_typer(collections.app, name="collection")
app.add_typer(datasets.app, name="dataset")
app.add_typer(skills.app, name="skill")


def main() -> None:
    atexit.register(gc.freeze)  # with LiteLLM loaded, the collections at exit would take a second
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # JSON is UTF-8, whatever the locale
    try:
        with sigterm_as_interrupt():
            app()
    except WaylineError as error:
        print_err(str(error))
        sys.exit(EXIT_REFUSED)
    except UnicodeEncodeError:
        print_err("An argument is not valid UTF-8. Type it again.")
        sys.exit(EXIT_REFUSED)
