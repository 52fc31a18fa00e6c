"""The editor: the canvas, with its tools, panels and dialogs."""

import reflex as rx

from studio import confirmations
from studio.components.approval import approval_dialog
from studio.components.basics import after_save_button, icon, loading
from studio.components.chat import chat
from studio.components.confirmation import confirmation
from studio.components.evaluations import evaluate_dialog, evaluations_panel
from studio.components.gates import gate_dialog, publish_dialog
from studio.components.inspector import inspector
from studio.components.integrations import integrations_dialog
from studio.components.launch import launch_dialog
from studio.components.run import run_panel
from studio.components.shell import not_found, shell
from studio.components.side import saved_tests, versions
from studio.components.tables import table_dialog
from studio.components.widgets import (
    AssistantPanel,
    Canvas,
    DraftBar,
    DraftCanvas,
    DraftLoader,
    ExportButton,
    ExportImageButton,
    PanelButton,
    Popover,
    RunLink,
    SidePanel,
    WhenDraftLoaded,
)
from studio.states.approval import ApprovalState
from studio.states.chat import ChatState
from studio.states.editor import EditorState
from studio.states.evaluate import EvaluateState
from studio.states.evaluations import EvaluationsState
from studio.states.gate import GateState
from studio.states.integrations import IntegrationsState
from studio.states.launch import LaunchState
from studio.states.publishing import PublishState
from studio.states.run import RunState
from studio.states.saved_tests import SavedTestsState
from studio.states.shell import ShellState
from studio.states.tables import TableLaunchState
from studio.states.versions import VersionsState

_PANEL_REFRESHES = [
    ChatState.refresh,
    VersionsState.refresh,
    SavedTestsState.refresh,
    EvaluationsState.refresh,
    GateState.refresh,
]


def editor_page() -> rx.Component:
    workspace = DraftLoader.create(
        rx.el.main(loading(), class_name="page"),
        not_found("flow", "It may have been deleted."),
        _workspace(),
        on_version=lambda name: [
            event.temporal
            for event in (
                EditorState.show_name(name),
                VersionsState.refresh,
                SavedTestsState.refresh,
                EvaluateState.refresh,
                GateState.refresh,
            )
        ],
    )
    return shell(
        workspace,
        launch_dialog(),
        table_dialog(),
        evaluate_dialog(),
        approval_dialog(),
        integrations_dialog(),
        publish_dialog(),
        gate_dialog(),
        confirmation(confirmations.prompt_to_remove_gate, GateState.remove(True)),
        confirmation(confirmations.prompt_to_withdraw, VersionsState.withdraw(True)),
        title_content=[WhenDraftLoaded.create(DraftBar.create())],
        tools=[WhenDraftLoaded.create(_toolbar())],
        refresh=[
            RunState.refresh,
            IntegrationsState.refresh,
            LaunchState.refresh,
            PublishState.refresh,
            *_PANEL_REFRESHES,
        ],
        on_table=lambda name, content: rx.cond(
            EvaluateState.is_open, EvaluateState.upload(name, content), TableLaunchState.pick(name, content)
        ),
    )


def _toolbar() -> rx.Component:
    def download(icon_name: str, label: str, form: str) -> rx.Component:
        return ExportButton.create(
            icon(icon_name), label, form=form, class_name="button quiet", data_command=f"Export: {label}"
        )

    def side(icon_name: str, label: str, panel: str) -> rx.Component:
        return PanelButton.create(
            icon(icon_name),
            panel=panel,
            class_name="button quiet square",
            aria_label=label,
            title=label,
            data_command=label,
        )

    export = Popover.create(
        rx.el.span(icon("download"), rx.el.span("Export", class_name="optional")),
        download("file-json", "Flow file", "json"),
        download("file-code", "Python program", "python"),
        download("workflow", "Mermaid diagram", "mermaid"),
        ExportImageButton.create(icon("image"), "Image"),
        class_name="button",
    )
    return rx.fragment(
        rx.el.div(
            side("messages-square", "Chat", "chat"),
            side("flask-conical", "Tests", "tests"),
            side("gauge", "Evaluations", "evaluations"),
            side("history", "Versions", "versions"),
            class_name="sides-bar",
        ),
        export,
        after_save_button(
            icon("plug"),
            rx.el.span("Use", class_name="optional"),
            aria_label="Use this flow",
            on_ready=IntegrationsState.open,
            data_command="Use this flow",
        ),
        after_save_button(
            icon("play"), "Run", variant="primary", on_ready=LaunchState.open, data_command="Run…", data_keys="r"
        ),
        after_save_button(
            hidden=True,
            on_ready=LaunchState.run_again,
            snapshots=True,
            data_command="Run again with the last input",
            data_keys="mod+enter",
        ),
        after_save_button(
            hidden=True,
            on_ready=VersionsState.publish,
            snapshots=True,
            data_command="Publish the draft",
        ),
        after_save_button(hidden=True, on_ready=TableLaunchState.open, data_command="Run over a table…"),
        after_save_button(hidden=True, on_ready=EvaluateState.open, data_command="Evaluate…"),
    )


def _workspace() -> rx.Component:
    canvas = DraftCanvas.create(
        on_review=ApprovalState.open,
        on_resume=RunState.resume,
        on_open=ShellState.open_sub_flow,
    )
    panel = run_panel(
        RunLink.create(
            icon("clapperboard"),
            rx.el.span("Replay", class_name="optional"),
            aria_label="Replay",
            path=f"/runs/{RunState.run_id}",
            class_name="button small quiet",
            title="Open this run's own page",
        ),
        run_id=RunState.run_id,
        flow_id=RunState.flow_id,
        in_editor=True,
        on_show=RunState.show,
        on_stream_end=[RunState.refresh, ChatState.refresh],
    )
    comparison = Canvas.create(graph=VersionsState.graph, key=f"comparing {VersionsState.compared}")
    is_comparing = VersionsState.compared != 0
    panels = {"chat": chat(), "versions": versions(), "tests": saved_tests(), "evaluations": evaluations_panel()}
    panels["assistant"] = AssistantPanel.create(on_proposal=RunState.show(""))
    side = SidePanel.create(*panels.values(), inspector(), names=list(panels), on_change=_PANEL_REFRESHES)
    is_of_this_flow = RunState.router.url.path.split("/")[2] == RunState.flow_id
    return rx.el.main(
        rx.cond(is_comparing, comparison, canvas),
        side,
        rx.cond(~rx.Var.create(is_comparing) & is_of_this_flow & RunState.run_id, panel),
        class_name="workspace",
    )
