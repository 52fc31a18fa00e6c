"""The buttons and the dialog that take up failed runs."""

from typing import Any

import reflex as rx

from engine import limits
from studio.components.basics import actions, button, callout, icon, submit
from studio.components.widgets import Form, Modal
from studio.states.recovery import ASKING, WORKING, RecoveryState, SkippedGroup

_RESUMING = "Each goes on from its failed step, on the version that it began with. Finished steps do not run again."
_REPLACING = (
    "Each is replaced by a new run of the published version, from its failed step. A finished step runs again only if "
    "that version changes it or its input. If such a step has acted, for example by sending mail, you are asked first."
)
_PACE = f"Approvals still apply. A flow's runs go {limits.RECOVERED_AT_ONCE} at a time."


def recover_buttons(ask: Any, *arguments: Any, is_published: Any) -> rx.Component:
    """`ask` is one of the state's events, which takes `is_replacing` and then these arguments."""
    replace = button(icon("replace"), "Run on the published version", variant="small", on_click=ask(True, *arguments))
    return rx.fragment(
        button(icon("rotate-cw"), "Resume", variant="small", on_click=ask(False, *arguments)),
        rx.cond(is_published, replace),
    )


def recovery_dialog() -> rx.Component:
    return Modal.create(
        rx.match(RecoveryState.stage, (ASKING, _question()), (WORKING, _progress()), _report()),
        open=RecoveryState.stage != "",
        heading=rx.cond(RecoveryState.is_replacing, "Run again on the published version", "Resume failed runs"),
        class_name="confirmation recovery",
        on_close=RecoveryState.close,
    )


def _runs(count: Any) -> Any:
    return rx.cond(count == 1, "1 run", f"{count:,} runs")


def _question() -> rx.Component:
    verb = rx.cond(RecoveryState.is_replacing, "Replace", "Resume")
    more = f"More match than the {limits.RECOVERED_RUNS:,} that go together. Do this again for the older ones."
    form = Form.create(
        rx.el.p(rx.cond(RecoveryState.is_replacing, _REPLACING, _RESUMING)),
        rx.el.p(_PACE, class_name="muted"),
        callout(rx.cond(RecoveryState.has_more, more, ""), "note"),
        callout(RecoveryState.error),
        actions(
            button("Cancel", on_click=RecoveryState.close),
            submit(f"{verb} {_runs(RecoveryState.total)}", "go", "primary"),
        ),
        on_send=RecoveryState.confirm,
    )
    nothing = rx.el.p("None of these runs needs attention any more."), actions(_close_button())
    return rx.cond(RecoveryState.total > 0, form, rx.fragment(*nothing))


def _progress() -> rx.Component:
    bar = rx.el.progress(value=RecoveryState.progress, max=RecoveryState.total)
    return rx.el.label(f"{RecoveryState.progress:,} of {_runs(RecoveryState.total)}", bar, class_name="progress")


def _report() -> rx.Component:
    verb = rx.cond(RecoveryState.is_replacing, "replaced", "resumed")
    summary = rx.cond(RecoveryState.done > 0, f"{_runs(RecoveryState.done)} {verb}.", f"No run was {verb}.")
    repeat = submit(f"Replace {_runs(RecoveryState.would_repeat)} anyway", "repeat", "danger")
    left = rx.el.section(
        rx.el.h3("Left as they are"), rx.el.ul(rx.foreach(RecoveryState.groups, _skipped), class_name="list")
    )
    return Form.create(
        rx.el.p(summary, role="status"),
        rx.cond(RecoveryState.groups, left),
        callout(RecoveryState.error),
        actions(
            rx.cond(RecoveryState.would_repeat > 0, repeat),
            rx.cond(RecoveryState.link, rx.el.a("Open the run", href=RecoveryState.link, class_name="button")),
            _close_button(),
        ),
        on_send=RecoveryState.confirm,
    )


def _skipped(group: SkippedGroup) -> rx.Component:
    links = rx.el.small(
        rx.foreach(group.runs, lambda run: rx.el.a(run, href=f"/runs/{run}", target="_blank")),
        rx.cond(group.more > 0, f"and {group.more:,} more", ""),
        class_name="run-links",
    )
    return rx.el.li(rx.el.div(rx.el.div(rx.el.strong(group.title), rx.el.small(group.message), links)))


def _close_button() -> rx.Component:
    return button("Close", on_click=RecoveryState.close)
