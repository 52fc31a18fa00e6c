"""The panel that shows a run, in the editor and on the run's own page."""

from typing import Any

import reflex as rx

from studio.components.shell import may_edit
from studio.components.widgets import RunPanel
from studio.states.approval import ApprovalState
from studio.states.run import RunState


def run_panel(*buttons: rx.Component, **props: Any) -> rx.Component:
    return RunPanel.create(
        *buttons,
        seq=RunState.seq,
        stall_reason=RunState.stall_reason,
        origin=RunState.origin,
        source=RunState.source,
        is_queued=RunState.is_queued,
        replaced_by=RunState.replaced_by,
        replaces=RunState.replaces,
        may_edit=may_edit,
        on_review=ApprovalState.open,
        on_stop=RunState.stop,
        on_resume=RunState.resume,
        on_rerun=RunState.rerun_from_step,
        **props,
    )
