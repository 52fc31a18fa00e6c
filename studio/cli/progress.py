"""Progress on a terminal: a run's steps as lines, and a table's rows as a bar."""

import sys
from typing import TYPE_CHECKING

import typer

from engine.runtime.journal import paths
from engine.runtime.journal.events import Event
from engine.values import as_text, shorten
from studio.cli.output import escape_control_codes

if TYPE_CHECKING:
    from rich.progress import Progress

BAR_REFRESH_SECONDS = 0.3
_COLOURS = {"✓": "green", "✗": "red", "↻": "yellow", "‖": "yellow"}


def format_step_line(event: Event) -> str | None:
    name = "  " * paths.depth(event.path) + str(event.node)
    match event.type:
        case "node_end" if "error" in event:
            return f"✗ {name}: {event['error']['message']}"
        case "node_end":
            port = "" if event["port"] == "out" else f" → {event['port']}"
            return f"✓ {name}{port}: {shorten(as_text(event['output']), 70)}"
        case "retry":
            return f"↻ {name}: {event['message']} Trying again in {event['delay']:.1f} s."
        case "tool_call":
            outcome = event.get("error") or as_text(event["result"])
            return f"{'✗' if 'error' in event else '·'} {name} called {event['tool']}: {shorten(outcome, 70)}"
        case "handoff":
            return f"· {name} hands off to {event['to']}"
        case "verdict" if not event["satisfactory"]:
            return f"↻ {name}: {shorten(event['reason'], 70)}"
        case "interrupt" if event["kind"] == "breakpoint":
            return f"‖ {name} is at a breakpoint"
        case "interrupt":
            return f"‖ {name} waits for a person"
        case "decision":
            return f"· {name}: {event.get('choice', event['decision'])}, by {event['by']}. {event['comment']}".rstrip()
    return None


class ProgressPrinter:
    """Prints a run's steps on a terminal as they happen.

    One answer streams at a time. Those that come side by side with it show when they end.
    """

    def __init__(self) -> None:
        self._streaming: str | None = None

    def show(self, event: Event) -> None:
        if event.type == "model_delta" and self._streaming in (None, event.path):
            if self._streaming and event.get("whole"):  # a terminal cannot take words back
                typer.secho(" (that was its reasoning)", dim=True, err=True)
                self._streaming = None
            label = "" if self._streaming else f"… {event.node}: "
            self._streaming = event.path
            typer.secho(label + escape_control_codes(event["text"]), dim=True, nl=False, err=True)
        elif line := format_step_line(event):
            if self._streaming:
                print(file=sys.stderr)
                self._streaming = None
            typer.echo(typer.style(line[0], fg=_COLOURS.get(line[0])) + escape_control_codes(line[1:]), err=True)


def progress_bar(*fields: str) -> "Progress":
    """A bar that counts rows on standard error, if that is a terminal. It also shows these fields of its task."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    texts = (TextColumn(f"{{task.fields[{field}]}}") for field in fields)
    columns = [*Progress.get_default_columns(), MofNCompleteColumn(), *texts]
    return Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
