"""Commands for whoever keeps an installation running."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from engine.services import LOCAL_USER, Services
from engine.settings import Settings
from engine.values import pluralize
from studio.backend import warm_up
from studio.cli.connect import open_services
from studio.cli.output import ToolFiles, print_err, print_out
from studio.cli.signals import add_stop_signal_handler
from studio.event_loop import run_event_loop
from studio.tool_files import load_tools

app = typer.Typer()


@app.command()
def worker(
    tools: ToolFiles = None,
    concurrency: Annotated[int, typer.Option(min=1, max=10_000, help="How many runs it works on at once.")] = 100,
    drain: Annotated[
        float, typer.Option(min=0, help="Seconds that runs get to end or pause, once it is stopped.")
    ] = 25,
) -> None:
    """Execute runs from the queue of a PostgreSQL database."""
    with suppress(KeyboardInterrupt):  # while it starts, it holds nothing
        _run_worker(tools, concurrency, drain)


def _run_worker(tools: list[Path] | None, concurrency: int, drain: float) -> None:
    services = Services(Settings().database, load_tools(tools), is_server=True)
    worker = services.create_worker(concurrency)
    logging.basicConfig(format="%(asctime)s %(message)s")
    warm_up()  # now, so that no lease runs out meanwhile

    async def work() -> None:
        add_stop_signal_handler(worker.stop)
        print_err(f"Working on the runs of {services.database_name}  (Ctrl-C drains and stops it)")
        await worker.run(drain, print_err)

    run_event_loop(work())


@app.command()
def copy(
    target: Annotated[str, typer.Argument(help="An empty database: a PostgreSQL URL, or a file.")],
    source: Annotated[str | None, typer.Option("--from", help="A database or a backup, if not this one.")] = None,
) -> None:
    """Copy the whole installation into another database, paused runs included."""
    from engine.services.maintenance import check_database_exists

    source = source or Settings().database
    check_database_exists(source)
    rows, name = Services(source).maintenance.copy_to(LOCAL_USER, target)
    print_out(f"Copied {_describe_flow_and_run_counts(rows)} to {name}.")
    print_err(f"Set WAYLINE_DB to it. Every studio and worker needs the same key file: {Settings().key_file}")


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file, which will be a SQLite database.")]) -> None:
    """Save everything as of this moment, while work goes on."""
    services, principal = open_services()
    print_out(
        f"Saved {_describe_flow_and_run_counts(services.maintenance.back_up(principal, file.expanduser()))} in {file}."
    )
    if (key := Settings().key_file).exists():
        print_err(f"Its secrets can be read only with the key file. Keep a copy of that, somewhere else: {key}")


@app.command()
def prune(
    days: Annotated[int, typer.Option(min=1, max=100_000, help="Keep the runs that ended within so many days.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Remove old runs that have ended, with their files, and uploads that have expired."""
    services, principal = open_services()
    count = services.maintenance.prune(principal, days, dry_run=dry_run)
    print_out(f"{'Would remove' if dry_run else 'Removed'} {pluralize(count, 'run')}.")


def _describe_flow_and_run_counts(rows: dict[str, int]) -> str:
    return f"{pluralize(rows['flows'], 'flow')} and {pluralize(rows['runs'], 'run')}"
