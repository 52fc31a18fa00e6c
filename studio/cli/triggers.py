"""Commands on triggers: the webhooks, schedules and mail triggers that start a published flow."""

from typing import Annotated

import typer

from studio.cli.connect import open_services
from studio.cli.output import print_err, print_out
from studio.cli.prompts import read_secret_line

app = typer.Typer(help="Keep the triggers that start a published flow.", no_args_is_help=True)

SavedFlow = Annotated[str, typer.Argument(metavar="FLOW", help="Its name in the studio, or its id.")]


@app.command("webhook")
def add_webhook(
    flow: SavedFlow,
    verify: Annotated[
        str | None,
        typer.Option(
            metavar="SENDER", help="github, stripe, slack, telegram or token. Reads the secret from standard input."
        ),
    ] = None,
    reply: Annotated[str, typer.Option(help="receipt, or output to answer with a completed run's output.")] = "receipt",
) -> None:
    """Add a webhook. Prints its address. Without --verify, it then prints a signing secret, only this once."""
    from engine.services.webhooks.verifiers import STANDARD, verifier_named

    services, principal = open_services()
    saved = services.flows.find(principal, flow)
    given = None if verify is None else read_secret_line(f"Secret ({verifier_named(verify).title})")
    webhook, secret = services.triggers.add_webhook(principal, saved.id, verify or STANDARD, given, reply)
    print_out(f"{webhook.url}\n{secret}".strip())
    warn_if_unpublished(saved.name, saved.published)


@app.command("schedule")
def add_schedule(
    flow: SavedFlow,
    cron: Annotated[str, typer.Argument(help='Minute, hour, day, month and weekday, like "0 9 * * MON-FRI".')],
    zone: Annotated[str, typer.Option(help="Whose clock it goes by, like Europe/Berlin.")] = "UTC",
    input: Annotated[str, typer.Option(help="Each run's input, as text.")] = "",
    input_json: Annotated[str | None, typer.Option(help="Each run's input, as JSON.")] = None,
) -> None:
    """Add a schedule, and print its id. It is kept while a studio or a worker is up."""
    from engine.errors import WaylineError
    from engine.values import parse_json

    try:
        value = input if input_json is None else parse_json(input_json)
    except ValueError as error:
        raise WaylineError(f"The input {error}.") from None
    services, principal = open_services()
    saved = services.flows.find(principal, flow)
    schedule = services.triggers.add_schedule(principal, saved.id, cron, zone, value)
    print_out(schedule.id)
    print_err(" · ".join(schedule.schedule_text))
    warn_if_unpublished(saved.name, saved.published)


@app.command("list")
def list_triggers(flow: SavedFlow) -> None:
    """List a flow's triggers."""
    services, principal = open_services()
    for row in services.triggers.of_flow(principal, services.flows.find(principal, flow).id):
        detail = row.describe()
        detail += f"  --verify {row.verify}" if row.verify not in (None, "standard") else ""
        detail += "  --reply output" if row.reply == "output" else ""
        print_out(f"{row.id}  {row.kind}  {detail}" + (f"  Did not start: {row.trouble}" if row.trouble else ""))
        for note in row.mail.notes() if row.mail else ():
            print_out(f"  {note}")


@app.command("remove")
def remove_trigger(id: str) -> None:
    """Remove a trigger."""
    services, principal = open_services()
    services.triggers.remove(principal, id)


def warn_if_unpublished(name: str, published: int | None) -> None:
    if published is None:
        print_err(f'"{name}" is not published, so this starts nothing yet. Publish it in the studio.')
