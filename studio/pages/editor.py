import reflex as rx

from engine.errors import Problem
from studio.components.approval import approval_dialog
from studio.components.basics import button, icon, icon_button
from studio.components.chat import chat
from studio.components.inspector import inspector
from studio.components.launch import launch_dialog
from studio.components.shell import breadcrumb, is_offline, missing, shell
from studio.components.ways_in import ways_in_dialog
from studio.components.widgets import Canvas, Download, Popover, RunPanel
from studio.states.approval import ApprovalState
from studio.states.chat import ChatState
from studio.states.editor import EditorState
from studio.states.launch import LaunchState
from studio.states.run import RunState
from studio.states.shell import ShellState
from studio.states.ways_in import WaysInState

# Until its load has run, the state may still hold the flow that was open before.
is_ready = ~EditorState.is_missing & (EditorState.router.url.path.split("/")[2] == EditorState.flow_id)


def editor() -> rx.Component:
    gone = rx.cond(EditorState.is_missing, missing("flow", "It may have been deleted."))
    return shell(
        rx.cond(is_ready, _workspace(), gone),
        launch_dialog(),
        approval_dialog(),
        ways_in_dialog(),
        place=[rx.cond(is_ready, _place())],
        tools=[rx.cond(is_ready, _tools())],
        pulse=[EditorState.pulse, RunState.pulse, ChatState.pulse],
    )


def _place() -> rx.Component:
    name = rx.el.button(EditorState.name, on_click=EditorState.select(""), title="Edit the flow's settings")
    return rx.fragment(
        breadcrumb(name, EditorState.name, EditorState.crumbs),
        rx.el.small(rx.cond(is_offline, "Not connected", "Saved")),
        icon_button("undo-2", "Undo", on_click=EditorState.undo(EditorState.version), disabled=~EditorState.can_undo),
        icon_button("redo-2", "Redo", on_click=EditorState.redo(EditorState.version), disabled=~EditorState.can_redo),
        rx.cond(EditorState.problems, _problems()),
    )


def _problems() -> rx.Component:
    def line(problem: Problem) -> rx.Component:
        return rx.el.button(
            problem.message, on_click=EditorState.reveal(problem.node), class_name=f"callout {problem.severity}"
        )

    count = rx.Var.create(EditorState.problems).length()
    return Popover.create(
        rx.el.span(icon("triangle-alert"), count, rx.cond(count == 1, " problem", " problems")),
        rx.el.div(rx.foreach(EditorState.problems[:100], line), class_name="problems"),
        class_name=rx.cond(EditorState.has_errors, "button problem-count error", "button problem-count warning"),
    )


def _tools() -> rx.Component:
    return rx.fragment(
        Download.create(icon("download"), "Export", path=f"/api/flows/{EditorState.flow_id}/export"),
        button(icon("plug"), "Use", aria_label="Use this flow", on_click=WaysInState.open),
        button(icon("messages-square"), "Chat", on_click=ChatState.toggle, aria_pressed=ChatState.open != ""),
        button(icon("play"), "Run", look="primary", on_click=LaunchState.open),
    )


def _workspace() -> rx.Component:
    canvas = Canvas.create(
        picture=EditorState.picture,
        kinds=EditorState.kinds,
        selected=EditorState.selected,
        reveals=EditorState.reveals,
        on_select=EditorState.select,
        on_edit=lambda change: EditorState.change(change, EditorState.version),
        on_laid_out=EditorState.laid_out,
        on_undo=EditorState.undo(EditorState.version),
        on_redo=EditorState.redo(EditorState.version),
        on_review=ApprovalState.open,
        on_resume=RunState.resume,
        on_open=ShellState.open_sub_flow,
        key=f"{EditorState.flow_id} {EditorState.picture['within']}",
    )
    panel = RunPanel.create(
        rx.el.a(
            icon("external-link"),
            href=f"/runs/{RunState.run_id}",
            class_name="button quiet square",
            aria_label="Open this run's own page",
            title="Open this run's own page",
        ),
        icon_button("x", "Hide this run", on_click=RunState.show("")),
        run_id=RunState.run_id,
        seq=RunState.seq,
        held_up=RunState.held_up,
        within=f"{EditorState.picture['within']}",
        selected=EditorState.selected,
        on_select=EditorState.reveal,
        on_milestone=[RunState.pulse, EditorState.refresh_previews, ChatState.pulse],
        on_review=ApprovalState.open,
        on_stop=RunState.stop,
        on_resume=RunState.resume,
    )
    return rx.el.main(
        canvas, rx.cond(ChatState.open, chat(), inspector()), rx.cond(RunState.run_id, panel), class_name="workspace"
    )
