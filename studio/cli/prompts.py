"""Asking for an approval on a terminal."""

import sys

from engine.runs.decisions import Decision
from engine.runs.results import Interrupt
from engine.values import parse_json
from studio.cli.output import complain, describe


def ask_for_decision(interrupt: Interrupt) -> Decision | None:
    """None puts it off. There is no default, so that a stray Enter decides nothing."""
    complain(f"\n{describe(interrupt)}\n")
    choices = "[a]pprove, [e]dit and approve, [r]eject" if interrupt.editable else "[a]pprove, [r]eject"
    try:
        while True:
            match _ask(f"{choices}, or [l]ater? ").strip().lower():
                case "a" | "approve":
                    return Decision(decision="approve")
                case "r" | "reject":
                    return Decision(decision="reject", comment=_ask("Comment: "))
                case "e" | "edit" if interrupt.editable:
                    if decision := _edit(interrupt):
                        return decision
                case "l" | "later":
                    return None
    except EOFError:
        return None


def _edit(interrupt: Interrupt) -> Decision | None:
    is_text = isinstance(interrupt.value, str)
    typed = _ask(f"New value{'' if is_text else ', as JSON'} (nothing to go back): ")
    try:
        return Decision(decision="approve", value=typed if is_text else parse_json(typed)) if typed else None
    except ValueError as error:
        complain(f"That {error}.")
        return None


def _ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return input()
