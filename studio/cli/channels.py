"""`wayline channel`: where notifications go."""

import asyncio
from typing import Annotated

import typer

from studio.cli.connect import open_services
from studio.cli.connections import print_summaries, remove_connection, save_and_report
from studio.cli.output import print_err
from studio.cli.prompts import read_secret

app = typer.Typer(help="Keep the channels that are told when something waits or fails.", no_args_is_help=True)


@app.command("set")
def set_channel(
    name: str,
    webhook: Annotated[bool, typer.Option("--webhook", help="The address is a webhook's, not Apprise's.")] = False,
    waiting: Annotated[bool, typer.Option(help="Tell it when something waits for a person.")] = True,
    failures: Annotated[bool, typer.Option(help="Tell it when a run fails.")] = True,
) -> None:
    """Save a channel. Its address is asked for, or read from standard input, to keep it out of the shell's history."""
    from engine.background.notifications.channels import Channel

    new_connection = Channel.create(
        name, "webhook" if webhook else "apprise", read_secret("Address"), waiting, failures
    )
    save_and_report(new_connection, f'Saved "{new_connection.name}" ({new_connection.service}).')


@app.command("list")
def list_channels() -> None:
    """List the channels, and how their notifications have fared."""
    print_summaries("channel")


@app.command("test")
def try_channel(name: str) -> None:
    """Send a test at once."""
    services, principal = open_services()
    asyncio.run(services.connections.test(principal, "channel", name))
    print_err("Sent.")


@app.command("remove")
def remove_channel(name: str) -> None:
    """Remove a channel, with what it has not yet been sent."""
    remove_connection("channel", name)
