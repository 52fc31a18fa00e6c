"""Commands on mail: `mailbox`, and `trigger mail`."""

import asyncio
from typing import Annotated

import typer

from engine.connectors.mail.connection import Mailbox
from studio.cli import connections, triggers
from studio.cli.connect import open_services
from studio.cli.output import print_out
from studio.cli.prompts import read_secret_line

mailbox = typer.Typer(help="Keep the mailboxes that flows send from, and are started by.", no_args_is_help=True)


@mailbox.command("add")
def add_mailbox(
    name: str,
    sender: Annotated[str, typer.Option("--from", metavar="ADDRESS", help="The address that it sends from.")],
    notify: Annotated[bool, typer.Option("--notify", help="Tell accounts by mail what waits for them.")] = False,
) -> None:
    """Save a mailbox. Its servers' URLs are asked for, or read from standard input, one on each line.

    The first is for sending, like smtps://user:password@smtp.example.com. The second is optional, and is for a trigger,
    like imaps://user:password@imap.example.com. Write smtp+starttls:// for STARTTLS, and smtp:// for no encryption.
    """
    urls = [read_secret_line(label) for label in ("SMTP URL", "IMAP URL (optional)")]
    new_connection = Mailbox.create(name, sender, *urls, notifies=notify)
    connections.save_and_report(new_connection, f'Saved "{new_connection.name}": {new_connection.summary()}.')


@mailbox.command("list")
def list_mailboxes() -> None:
    """List the mailboxes, with their addresses and servers, and how their mail about requests has fared."""
    connections.print_summaries(Mailbox.type_name)


@mailbox.command("test")
def try_mailbox(name: str) -> None:
    """Sign in to a mailbox's servers. No message is sent."""
    connections.try_connection(Mailbox.type_name, name)


@mailbox.command("remove")
def remove_mailbox(name: str) -> None:
    """Forget a mailbox. Its mail stays on the server."""
    connections.remove_connection(Mailbox.type_name, name)


@triggers.app.command("mail")
def add_mail_trigger(
    flow: triggers.SavedFlow,
    mailbox: Annotated[str, typer.Argument(help="A mailbox that has an IMAP server.")],
) -> None:
    """Start a run for each message that arrives from now on, and print the trigger's id."""
    services, principal = open_services()
    saved = services.flows.find(principal, flow)
    print_out(asyncio.run(services.triggers.add_mail(principal, saved.id, mailbox)).id)
    triggers.warn_if_unpublished(saved.name, saved.published)
