"""The page of one run."""

import reflex as rx

from studio.components.approval import approval_dialog
from studio.components.basics import button, icon, loading
from studio.components.recovery import recovery_dialog
from studio.components.run import run_panel
from studio.components.shell import breadcrumb, may_edit, not_found, shell
from studio.components.widgets import AddRunButton, Canvas, RunLink
from studio.states.approval import ApprovalState
from studio.states.recovery import RecoveryState
from studio.states.run import RunPageState, RunState
from studio.states.shell import ShellState

is_ready = ~RunPageState.is_missing & (RunPageState.router.url.path.split("/")[2] == RunPageState.run_id)


def run_page() -> rx.Component:
    gone = rx.cond(
        RunPageState.is_missing, not_found("run", "Check the link."), rx.el.main(loading(), class_name="page")
    )
    edit = RunLink.create(
        icon("pencil"),
        rx.el.span("Edit the flow", class_name="optional"),
        aria_label="Edit the flow",
        path=f"/flows/{RunPageState.flow_id}",
        run=RunPageState.run_id,
        class_name="button",
    )
    table = rx.el.a(
        icon("table"),
        rx.el.span("Its table", class_name="optional"),
        aria_label="Its table",
        href=f"/tables/{RunPageState.table}",
        class_name="button",
    )
    replace = button(
        icon("replace"),
        rx.el.span("Run on the published version", class_name="optional"),
        aria_label="Run on the published version",
        on_click=RecoveryState.ask_about_run(RunPageState.run_id),
    )
    evaluation = rx.el.a(
        icon("gauge"),
        rx.el.span("Its evaluation", class_name="optional"),
        aria_label="Its evaluation",
        href=f"/evaluations/{RunPageState.evaluation}",
        class_name="button",
    )
    return shell(
        rx.cond(is_ready, _workspace(), gone),
        approval_dialog(),
        recovery_dialog(),
        title_content=[
            rx.cond(
                is_ready,
                rx.fragment(
                    breadcrumb(RunPageState.name, RunPageState.name, RunPageState.crumbs),
                    rx.el.small("as this run saw it"),
                ),
            )
        ],
        tools=[
            rx.cond(is_ready & may_edit & RunState.can_replace, replace),
            rx.cond(
                is_ready & may_edit & RunPageState.flow_id,
                AddRunButton.create(run=RunPageState.run_id, flow=RunPageState.flow_id),
            ),
            rx.cond(is_ready & may_edit & RunPageState.flow_id, edit),
            rx.cond(is_ready & may_edit & RunPageState.table, table),
            rx.cond(is_ready & may_edit & RunPageState.evaluation, evaluation),
        ],
        refresh=[RunState.refresh],
    )


def _workspace() -> rx.Component:
    canvas = Canvas.create(
        on_review=ApprovalState.open,
        on_resume=RunState.resume,
        on_open=ShellState.open_sub_flow,
        key=f"{RunPageState.run_id} {RunPageState.graph['within']}",
        graph=RunPageState.graph,
    )
    panel = run_panel(
        run_id=RunPageState.run_id,
        flow_id=RunPageState.flow_id,
        on_stream_end=RunState.refresh,
        on_show=lambda id: rx.redirect(f"/runs/{id}"),
        graph=RunPageState.graph,
    )
    return rx.el.main(canvas, panel, class_name="workspace")
