import reflex as rx

from engine.errors import Problem
from studio.components.approval import approval_dialog
from studio.components.basics import button, edit_icon, icon, icon_button, loading
from studio.components.chat import chat
from studio.components.inspector import inspector
from studio.components.launch import launch_dialog
from studio.components.run import run_panel
from studio.components.shell import breadcrumb, is_offline, missing, shell
from studio.components.side import saved_tests, versions
from studio.components.tables import table_dialog
from studio.components.ways_in import ways_in_dialog
from studio.components.widgets import Canvas, Download, PictureButton, Popover, SaveStatus
from studio.states.approval import ApprovalState
from studio.states.chat import ChatState
from studio.states.editor import EditorState
from studio.states.launch import LaunchState
from studio.states.run import RunState
from studio.states.saved_tests import SavedTestsState
from studio.states.shell import ShellState
from studio.states.side import SideState
from studio.states.tables import TableLaunchState
from studio.states.versions import VersionsState
from studio.states.ways_in import WaysInState

# Until its load has run, the state may still hold the flow that was open before.
is_ready = ~EditorState.is_missing & (EditorState.router.url.path.split("/")[2] == EditorState.flow_id)

_SIDE_PULSES = [ChatState.pulse, VersionsState.pulse, SavedTestsState.pulse]


def editor() -> rx.Component:
    gone = rx.cond(
        EditorState.is_missing, missing("flow", "It may have been deleted."), rx.el.main(loading(), class_name="page")
    )
    return shell(
        rx.cond(is_ready, _workspace(), gone),
        launch_dialog(),
        table_dialog(),
        approval_dialog(),
        ways_in_dialog(),
        place=[rx.cond(is_ready, _place())],
        tools=[rx.cond(is_ready, _tools())],
        pulse=[EditorState.pulse, RunState.pulse, *_SIDE_PULSES],
        on_table=TableLaunchState.pick,
    )


def _place() -> rx.Component:
    name = rx.el.button(EditorState.name, on_click=EditorState.select(""), title="Edit the flow's settings")
    return rx.fragment(
        breadcrumb(name, EditorState.name, EditorState.crumbs),
        SaveStatus.create(
            flow=EditorState.flow_id,
            within=f"{EditorState.picture['within']}",
            version=EditorState.version,
            is_offline=is_offline,
        ),
        edit_icon("undo-2", "Undo", "undo", disabled=~EditorState.can_undo),
        edit_icon("redo-2", "Redo", "redo", disabled=~EditorState.can_redo),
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
    def download(symbol: str, label: str, form: str) -> rx.Component:
        path = f"/api/flows/{EditorState.flow_id}/export?as={form}"
        return Download.create(icon(symbol), label, path=path, class_name="quiet", data_command=f"Export: {label}")

    def side(symbol: str, label: str, panel: str) -> rx.Component:
        show = [SideState.toggle(panel), *_SIDE_PULSES]
        return icon_button(symbol, label, on_click=show, aria_pressed=SideState.shown == panel, data_command=label)

    export = Popover.create(
        rx.el.span(icon("download"), rx.el.span("Export", class_name="optional")),
        download("file-json", "Flow file", "json"),
        download("file-code", "Python program", "python"),
        download("workflow", "Mermaid diagram", "mermaid"),
        PictureButton.create(icon("image"), "Picture", name=EditorState.name),
        class_name="button",
    )
    return rx.fragment(
        rx.el.div(
            side("messages-square", "Chat", "chat"),
            side("flask-conical", "Tests", "tests"),
            side("history", "Versions", "versions"),
            class_name="sides-bar",
        ),
        export,
        button(
            icon("plug"),
            rx.el.span("Use", class_name="optional"),
            aria_label="Use this flow",
            on_click=WaysInState.open,
            data_command="Use this flow",
        ),
        button(icon("play"), "Run", look="primary", on_click=LaunchState.open, data_command="Run…", data_keys="r"),
        button(
            hidden=True,
            on_click=LaunchState.repeat,
            data_command="Run again with the last input",
            data_keys="mod+enter",
        ),
        button(hidden=True, on_click=VersionsState.publish(EditorState.version), data_command="Publish the draft"),
        button(hidden=True, on_click=TableLaunchState.open, data_command="Run over a table…"),
    )


def _workspace() -> rx.Component:
    canvas = Canvas.create(
        picture=EditorState.picture,
        kinds=EditorState.kinds,
        selected=EditorState.selected,
        reveals=EditorState.reveals,
        on_select=lambda id: [EditorState.select(id), SideState.make_room_to_edit(id)],
        on_laid_out=EditorState.laid_out,
        on_review=ApprovalState.open,
        on_resume=RunState.resume,
        on_open=ShellState.open_sub_flow,
        key=f"{EditorState.flow_id} {EditorState.picture['within']}",
    )
    panel = run_panel(
        rx.el.a(
            icon("clapperboard"),
            "Replay",
            href=f"/runs/{RunState.run_id}",
            class_name="button small quiet",
            title="Open this run's own page",
        ),
        icon_button("x", "Hide this run", on_click=RunState.show("")),
        run_id=RunState.run_id,
        picture=EditorState.picture,
        selected=EditorState.selected,
        in_editor=True,
        on_select=EditorState.reveal,
        on_show=RunState.show,
        on_milestone=[RunState.pulse, EditorState.refresh_previews, ChatState.pulse],
    )
    comparison = Canvas.create(picture=VersionsState.picture, key=f"comparing {VersionsState.compared}")
    is_comparing = (SideState.shown == "versions") & (VersionsState.compared != 0)
    side = rx.match(SideState.shown, ("chat", chat()), ("versions", versions()), ("tests", saved_tests()), inspector())
    return rx.el.main(
        rx.cond(is_comparing, comparison, canvas),
        side,
        rx.cond(~rx.Var.create(is_comparing) & RunState.run_id, panel),
        class_name="workspace",
    )
