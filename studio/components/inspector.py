"""The panel that edits the selected node, or the flow itself."""

import reflex as rx

from engine import limits
from studio.components.basics import pager, status
from studio.components.evaluation_widgets import Scorers
from studio.components.widgets import Inspector, TimeAgo
from studio.states.editor import EditorState
from studio.states.evaluate import EvaluateState
from studio.states.history import RunListItem
from studio.states.run import RunState


def inspector() -> rx.Component:
    lists_last_run = (RunState.flow_id == EditorState.flow_id) & (rx.Var.create(RunState.cursors).length() == 0)
    last_run = rx.cond(lists_last_run, rx.cond(RunState.recent, RunState.recent[0].id, ""), "")
    return Inspector.create(
        Scorers.create(datasets=EvaluateState.datasets, on_edit=EvaluateState.load_datasets, top_level_only=True),
        rx.cond(RunState.flow_id == EditorState.flow_id, rx.cond(RunState.recent, _recent_runs())),
        run_id=rx.cond(RunState.run_id, RunState.run_id, last_run),
        seq=RunState.seq,
        skill_bytes=limits.SKILL_BYTES,
    )


def _recent_runs() -> rx.Component:
    def line(run: RunListItem) -> rx.Component:
        return rx.el.button(
            status(run.status),
            rx.el.span(rx.cond(run.input, run.input, run.outcome), class_name="outcome"),
            rx.el.small(TimeAgo.create(time=run.created)),
            on_click=RunState.show(run.id),
            aria_current=run.id == RunState.run_id,
        )

    every = rx.el.a("All runs", href=f"/runs?flow={EditorState.flow_id}", class_name="link")
    return rx.el.section(
        rx.el.header(rx.el.h3("Runs"), every),
        rx.foreach(RunState.recent, line),
        pager(rx.Var.create(RunState.cursors).length() > 0, RunState.has_older, RunState.turn_page),
        class_name="recent",
    )
