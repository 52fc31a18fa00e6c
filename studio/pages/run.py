import reflex as rx

from studio.components.approval import approval_dialog
from studio.components.basics import icon
from studio.components.shell import breadcrumb, missing, shell
from studio.components.widgets import Canvas, RunPanel
from studio.states.approval import ApprovalState
from studio.states.run import RunPageState, RunState
from studio.states.shell import ShellState

is_ready = ~RunPageState.is_missing & (RunPageState.router.url.path.split("/")[2] == RunPageState.run_id)


def run() -> rx.Component:
    gone = rx.cond(RunPageState.is_missing, missing("run", "Check the link."))
    edit = rx.el.a(icon("pencil"), "Edit the flow", href=f"/flows/{RunPageState.flow_id}", class_name="button")
    return shell(
        rx.cond(is_ready, _workspace(), gone),
        approval_dialog(),
        place=[
            rx.cond(
                is_ready,
                rx.fragment(
                    breadcrumb(RunPageState.name, RunPageState.name, RunPageState.crumbs),
                    rx.el.small("as this run saw it"),
                ),
            )
        ],
        tools=[rx.cond(is_ready & RunPageState.flow_id, edit)],
        pulse=[RunState.pulse],
    )


def _workspace() -> rx.Component:
    within = f"{RunPageState.picture['within']}"
    shared = {
        "selected": RunPageState.selected,
        "on_select": RunPageState.select,
        "on_review": ApprovalState.open,
        "on_resume": RunState.resume,
    }
    return rx.el.main(
        Canvas.create(
            picture=RunPageState.picture,
            on_open=ShellState.open_sub_flow,
            key=f"{RunPageState.run_id} {within}",
            **shared,
        ),
        RunPanel.create(
            run_id=RunPageState.run_id,
            seq=RunState.seq,
            held_up=RunState.held_up,
            within=within,
            on_milestone=RunState.pulse,
            on_stop=RunState.stop,
            **shared,
        ),
        class_name="workspace",
    )
