"""Asking before something is removed, replaced or withdrawn."""

from asyncio import to_thread
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import reflex as rx

from studio.backend import services
from studio.confirmations import Confirmation
from studio.states.shell import ShellState, principal_of

ConfirmationBuilder = Callable[..., Confirmation | None]  # one of the functions in studio/confirmations.py
CONFIRMED_FIELD = "agreed"  # the field that a form has when the dialog's button sends it again
_MAX_DEPENDENTS_SHOWN = 50


async def confirm_or_ask(state: rx.State, has_confirmed: bool, builder: ConfirmationBuilder, *subject: Any) -> bool:
    """Whether a handler may go on. If there is something to ask, the dialog opens, and calls the handler again.

    A yes counts once, and only for what the dialog is about.
    """
    shell = await state.get_state(ShellState)
    if has_confirmed:
        was_open, shell.open_confirmation = is_confirmation_open(shell, builder) and shell.subject == list(subject), ""
        return was_open
    if (confirmation := await to_thread(builder, services(), await principal_of(state), *subject)) is None:
        return True
    shell.open_confirmation, shell.subject = builder.__name__, list(subject)
    shell.confirmation = replace(confirmation, dependents=confirmation.dependents[:_MAX_DEPENDENTS_SHOWN])
    shell.hidden_dependents = len(confirmation.dependents[_MAX_DEPENDENTS_SHOWN:])
    return False


def is_confirmation_open(shell: ShellState | type[ShellState], builder: ConfirmationBuilder) -> bool:
    return shell.open_confirmation == builder.__name__
