"""Printing. Results go to standard output, and everything else to standard error."""

import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.files.schemas import is_file_schema
from engine.runs.results import Interrupt, Result
from engine.times import format_time
from engine.values import as_text, shorten, to_json

EXIT_REFUSED = 2
EXIT_STATUS = {"completed": 0, "failed": 1, "cancelled": 1, "paused": 3, "running": 3}
DECISION_COMMANDS = {
    "approval": ["approve", "reject"],
    "tool": ["approve", "reject"],
    "breakpoint": ["approve"],
    "ask": ["answer", "reject"],
    "custom": ["answer", "approve", "reject"],
}

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
ToolFiles = Annotated[
    list[Path] | None, typer.Option("--tools", metavar="FILE.py", help="A file of @tool functions. May be repeated.")
]

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def escape_control_codes(text: str) -> str:
    """A model's or a user's text must not steer the terminal."""
    return _CONTROL_CODES.sub(lambda found: f"\\x{ord(found[0]):02x}", text.replace("\r\n", "\n"))


def print_out(text: str) -> None:
    print(escape_control_codes(text) if sys.stdout.isatty() else text, flush=True)


def print_err(text: str) -> None:
    print(escape_control_codes(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(to_json(value), flush=True)


def print_json_list(results: Iterable[Result]) -> None:
    """One at a time, since together they may be very large."""
    print("[", end="")
    for index, result in enumerate(results):
        print(", " * bool(index) + to_json(result.model_dump(mode="json")), end="")
    print("]", flush=True)


def print_result(result: Result, tool_files: list[Path] | None = None, save: Path | None = None) -> None:
    options = "".join(f" --tools {shlex.quote(str(file))}" for file in tool_files or ())
    options += f" --save {shlex.quote(str(save))}" if save else ""
    if result.rehearsal:
        print_err("This is a rehearsal: agents gave their samples, and no model was called.")
    if result.replaces:
        print_err(f"This run replaces run {result.replaces}, which failed.")
    for notice in result.notices:
        print_err(notice)
    if result.status == "completed":
        print_out(as_text(result.output))
    elif result.error:
        where = f' at "{result.error.node}"' if result.error.node and result.error.type != "rejected" else ""
        print_err(f"Run {result.run} failed{where}. {result.error.message}")
        if result.replaced_by:
            print_err(f"It was replaced by run {result.replaced_by}.")
        elif result.error.type != "rejected":
            print_err(f"To carry on from there: wayline resume {result.run}{options}")
    else:
        print_err(f"Run {result.run} is {result.status}. {result.held_up or ''}".strip())
    if result.wakes:
        when = format_time(result.wakes, "%H:%M:%S %Z on %d %b %Y")
        print_err(
            f"It waits until {when}. A running studio carries it on then, as does: wayline resume {result.run}{options}"
        )
    if result.state and any(interrupt.type == "breakpoint" for interrupt in result.interrupts):
        print_err(f"\nIts state:\n{_quoted(result.state)}")
    for interrupt in result.interrupts:
        print_err(f"\n{describe_interrupt(interrupt)}\n")
        for verb in DECISION_COMMANDS[interrupt.type]:
            answer = " --file PATH" if is_file_schema(interrupt.answer_schema) else " JSON"
            print_err(f"  wayline {verb} {interrupt.id}{answer if verb == 'answer' else ''}{options}")
        if interrupt.type == "breakpoint":
            print_err(f"  wayline approve {interrupt.id} --step{options}\n  wayline cancel {result.run}")
        for choice in interrupt.choices:
            print_err(f"  wayline choose {interrupt.id} {shlex.quote(choice)}{options}")


def describe_interrupt(interrupt: Interrupt) -> str:
    if interrupt.type == "breakpoint":
        return f"{interrupt.message} Its input:\n{_quoted(interrupt.value)}"
    lines = [f'"{interrupt.node}" asks: {_escape_invisible(interrupt.message)}', _quoted(interrupt.value)]
    if interrupt.show is not None:
        lines += ["For reference:", _quoted(interrupt.show)]
    if interrupt.quorum > 1:
        so_far = f": {', '.join(interrupt.approved_by)}" if interrupt.approved_by else ""
        lines.append(f"It has {len(interrupt.approved_by)} of {interrupt.quorum} approvals{so_far}.")
    return "\n".join(lines)


def _quoted(value: Any) -> str:
    return "\n".join(f"  │ {line}" for line in _escape_invisible(as_text(value)).splitlines())


def _escape_invisible(text: str) -> str:
    """Write invisible characters as escapes, so that whatever is approved is seen whole."""
    return "".join(
        letter if letter.isprintable() or letter in "\n\t" else letter.encode("unicode_escape").decode()
        for letter in text.replace("\r\n", "\n")
    )


def format_run_summary(result: Result) -> str:
    if result.interrupts:
        detail = "waiting: " + ", ".join(f"{interrupt.node} {interrupt.id}" for interrupt in result.interrupts)
    elif result.replaced_by:
        detail = f"replaced by {result.replaced_by}"
    else:
        detail = shorten(result.error.message if result.error else as_text(result.output or result.held_up or ""), 60)
    started = result.started.astimezone().strftime("%Y-%m-%d %H:%M")
    flow = shorten(result.flow, 30) + (" (rehearsal)" if result.rehearsal else "")
    return f"{result.run}  {started}  {result.status:<9}  {flow}  {detail}".rstrip()
