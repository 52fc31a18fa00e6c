"""Asking for a decision or a secret on a terminal."""

import getpass
import sys
from contextlib import suppress

from pydantic import JsonValue

from engine.errors import WaylineError
from engine.files import File
from engine.files.schemas import is_file_schema
from engine.runs.decisions import Decision
from engine.runs.results import Interrupt
from engine.runtime.definition.schemas import schema_mismatch
from engine.values import parse_json, shorten, to_json
from studio.cli.output import describe_interrupt, print_err


def read_secret(label: str) -> str:
    """A secret that is typed unseen, or else all of standard input."""
    return getpass.getpass(f"{label}: ") if sys.stdin.isatty() else sys.stdin.read()


def read_secret_line(label: str) -> str:
    """A secret that is typed unseen, or else the next line of standard input."""
    return getpass.getpass(f"{label}: ") if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def ask_for_decision(interrupt: Interrupt) -> Decision | None:
    """None puts it off. There is no default, so that a stray Enter decides nothing."""
    print_err(f"\n{describe_interrupt(interrupt)}\n")
    try:
        if interrupt.type == "breakpoint":
            return _prompt_at_breakpoint(interrupt)
        return _prompt_for_answer(interrupt) if interrupt.type == "ask" else _prompt_for_approval(interrupt)
    except EOFError:
        return None


def _prompt_for_approval(interrupt: Interrupt) -> Decision | None:
    is_custom = interrupt.type == "custom"
    more = "a[n]swer, " if is_custom else "[e]dit and approve, " if interrupt.editable else ""
    more += "[c]hoose, " if interrupt.choices else ""
    while True:
        decision = None
        match _prompt(f"[a]pprove, {more}[r]eject, or [l]ater? ").strip().lower():
            case "a" | "approve":
                return Decision(decision="approve")
            case "r" | "reject":
                return Decision(decision="reject", comment=_prompt("Comment: "))
            case "e" | "edit" if interrupt.editable:
                decision = _prompt_for_edit(interrupt)
            case "n" | "answer" if is_custom:
                decision = _prompt_for_answer(interrupt)
            case "c" | "choose" if interrupt.choices:
                decision = _prompt_for_choice(interrupt.choices)
            case "l" | "later":
                return None
        if decision:
            return decision


def _prompt_at_breakpoint(interrupt: Interrupt) -> Decision | None:
    edit = "[e]dit and continue, " if interrupt.editable else ""
    while True:
        match _prompt(f"[c]ontinue, [s]tep, {edit}or [l]ater? ").strip().lower():
            case "c" | "continue":
                return Decision(decision="approve")
            case "s" | "step":
                return Decision(decision="step")
            case "e" | "edit" if edit and (decision := _prompt_for_edit(interrupt)):
                return decision
            case "l" | "later":
                return None


def _prompt_for_choice(choices: list[str]) -> Decision | None:
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    print_err("\n".join(f"  {number}. {choice}" for number, choice in by_number.items()))
    while typed := _prompt("Choice (nothing to go back): ").strip():
        if choice := typed if typed in choices else by_number.get(typed):
            return Decision(decision="choose", value=choice, comment=_prompt("Comment: "))
    return None


def _prompt_for_answer(interrupt: Interrupt) -> Decision | None:
    """Read the answer to a question.

    What is typed counts as text if text will do, and otherwise as JSON.
    """
    if is_file_schema(interrupt.answer_schema):
        return _prompt_for_file()
    schema = interrupt.answer_schema
    if schema and schema.get("type") != "string":
        print_err(f"The answer, as JSON, must fit: {shorten(to_json(schema), 400)}")
    while typed := _prompt("Answer (nothing to put it off): "):
        value: JsonValue = typed
        with suppress(ValueError):
            value = parse_json(typed) if schema_mismatch(typed, schema) else typed
        if not (reason := schema_mismatch(value, schema)):
            return Decision(decision="answer", value=value)
        print_err(f"That does not fit: {reason}.")
    return None


def _prompt_for_file() -> Decision | None:
    while typed := _prompt("The file's path (nothing to put it off): ").strip():
        try:
            return Decision(decision="answer").model_copy(update={"value": File.from_path(typed)})
        except WaylineError as error:
            print_err(str(error))
    return None


def _prompt_for_edit(interrupt: Interrupt) -> Decision | None:
    is_text = isinstance(interrupt.value, str)
    typed = _prompt(f"New value{'' if is_text else ', as JSON'} (nothing to go back): ")
    try:
        return Decision(decision="approve", value=typed if is_text else parse_json(typed)) if typed else None
    except ValueError as error:
        print_err(f"That {error}.")
        return None


def _prompt(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return input()
