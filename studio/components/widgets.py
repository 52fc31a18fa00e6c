"""The JSX modules in assets/ui, as Reflex components. They do what must not wait for the server."""

from typing import Any

import reflex as rx
from reflex.event import no_args_event_spec, passthrough_event_spec

_UI = "$/public/ui"
_FONT: rx.ImportDict = {"": "@fontsource-variable/inter/index.css"}
_no_args = no_args_event_spec
_text_arg = passthrough_event_spec(str)
_form_arg = passthrough_event_spec(dict[str, str])
_file_args = passthrough_event_spec(str, str)  # its name, and its bytes in base64
_version_arg = passthrough_event_spec(int)


class Canvas(rx.NoSSRComponent):
    """A read-only drawing of a flow's graph."""

    library = f"{_UI}/canvas/Canvas.jsx"
    tag = "Canvas"
    lib_dependencies = ["@xyflow/react@12.12.1", "@dagrejs/dagre@3.1.5", "html-to-image@1.11.11"]

    graph: rx.Var[dict[str, Any]]
    port_counts: rx.Var[dict[str, int]]  # of a batch: how many rows left by each port
    on_open: rx.EventHandler[_text_arg]
    on_review: rx.EventHandler[_text_arg]
    on_resume: rx.EventHandler[_no_args]


class DraftCanvas(Canvas):
    """The one canvas that can be edited. It takes its graph from the open flow."""

    library = f"{_UI}/editor/DraftCanvas.jsx"
    tag = "DraftCanvas"


class SidePanel(rx.Component):
    """Shows the side panel that the URL names."""

    library = f"{_UI}/editor/SidePanel.jsx"
    tag = "SidePanel"

    names: rx.Var[list[str]]
    on_change: rx.EventHandler[_no_args]


class AssistantPanel(rx.Component):
    """The side panel in which a model proposes a change, or explains a failure."""

    library = f"{_UI}/assistant/AssistantPanel.jsx"
    tag = "AssistantPanel"

    on_proposal: rx.EventHandler[_no_args]


class PanelButton(rx.Component):
    """Toggles a side panel."""

    library = f"{_UI}/editor/SidePanel.jsx"
    tag = "PanelButton"

    panel: rx.Var[str]
    title: rx.Var[str]


class ClosePanelButton(rx.Component):
    """Returns the side panel to the inspector."""

    library = f"{_UI}/editor/SidePanel.jsx"
    tag = "ClosePanelButton"

    title: rx.Var[str]


class UrlWriter(rx.Component):
    """Applies the server's changes to the URL's query."""

    library = f"{_UI}/UrlWriter.jsx"
    tag = "UrlWriter"

    change: rx.Var[dict[str, Any]]
    on_done: rx.EventHandler[passthrough_event_spec(int)]


class DraftLoader(rx.Component):
    """Opens the flow that the URL names."""

    library = f"{_UI}/editor/Workspace.jsx"
    tag = "DraftLoader"

    on_version: rx.EventHandler[_text_arg]  # with the flow's name


class WhenDraftLoaded(rx.Component):
    """Shows its children once the flow has loaded."""

    library = f"{_UI}/editor/Workspace.jsx"
    tag = "WhenDraftLoaded"


class AutoSave(rx.Component):
    """Sends the tab's pending edits."""

    library = f"{_UI}/editor/Workspace.jsx"
    tag = "AutoSave"


class DraftBar(rx.Component):
    """The editor's breadcrumb, save status, undo buttons and problems."""

    library = f"{_UI}/editor/DraftBar.jsx"
    tag = "DraftBar"


class Inspector(rx.Component):
    """The form of the selected node, or of the flow."""

    library = f"{_UI}/editor/Inspector.jsx"
    tag = "Inspector"

    run_id: rx.Var[str]  # whose values its previews use
    seq: rx.Var[int]
    skill_bytes: rx.Var[int]


class DatasetList(rx.Component):
    """The page that lists the datasets. Its child is shown while it loads."""

    library = f"{_UI}/datasets/DatasetList.jsx"
    tag = "DatasetList"

    projects: rx.Var[list[str]]
    revision: rx.Var[float]


class DatasetPage(rx.Component):
    """The dataset that the URL names. Its children are the loading view and the not-found view."""

    library = f"{_UI}/datasets/DatasetPage.jsx"
    tag = "DatasetPage"

    revision: rx.Var[float]


class AddRunButton(rx.Component):
    """Adds a run to a dataset."""

    library = f"{_UI}/datasets/AddRunButton.jsx"
    tag = "AddRunButton"

    run: rx.Var[str]
    flow: rx.Var[str]


class Thumbnail(rx.Component):
    """A small preview of a flow."""

    library = f"{_UI}/canvas/Thumbnail.jsx"
    tag = "Thumbnail"

    graph: rx.Var[dict[str, Any]]


class Checkbox(rx.Component):
    """A checkbox whose state is on the server, and which shows a click at once."""

    library = f"{_UI}/Checkbox.jsx"
    tag = "Checkbox"

    checked: rx.Var[bool]
    disabled: rx.Var[bool]
    on_toggle: rx.EventHandler[_no_args]


class KindIcon(rx.Component):
    """The icon of a node kind."""

    library = f"{_UI}/KindIcon.jsx"
    tag = "KindIcon"

    icon: rx.Var[str]
    kind: rx.Var[str]


class RunLink(rx.Component):
    """A link between a run's page and the editor, which keeps the selection."""

    library = f"{_UI}/run/RunLink.jsx"
    tag = "RunLink"

    path: rx.Var[str]
    run: rx.Var[str]
    title: rx.Var[str]


class RunPanel(rx.Component):
    """Streams a run, and shows its timeline and details."""

    library = f"{_UI}/run/RunPanel.jsx"
    tag = "RunPanel"

    run_id: rx.Var[str]
    flow_id: rx.Var[str]  # where it can be saved as a test
    seq: rx.Var[int]
    stall_reason: rx.Var[str]
    origin: rx.Var[str]
    source: rx.Var[str]
    is_queued: rx.Var[bool]
    replaced_by: rx.Var[str]
    replaces: rx.Var[str]
    graph: rx.Var[dict[str, Any]]
    may_edit: rx.Var[bool]
    in_editor: rx.Var[bool]  # there a step runs again with the draft; on its own page a run can be replayed
    on_stream_end: rx.EventHandler[_no_args]
    on_review: rx.EventHandler[_text_arg]
    on_stop: rx.EventHandler[_no_args]
    on_show: rx.EventHandler[_text_arg]
    on_rerun: rx.EventHandler[_form_arg]
    on_resume: rx.EventHandler[_no_args]


class ValueEditor(rx.Component):
    """The value under review, with fields for an edit and a comment."""

    library = f"{_UI}/forms/ValueEditor.jsx"
    tag = "ValueEditor"
    lib_dependencies = ["react-markdown@10.1.0", "remark-gfm@4.0.1"]

    request: rx.Var[Any]
    conversation: rx.Var[Any]


class RequestMessage(rx.Component):
    """A request's message, whose invisible characters are marked."""

    library = f"{_UI}/files/FileCard.jsx"
    tag = "RequestMessage"

    text: rx.Var[str]


class ExactValue(rx.Component):
    """A text or JSON value whose invisible characters are marked."""

    library = f"{_UI}/ExactValue.jsx"
    tag = "ExactValue"

    text: rx.Var[str]
    is_json: rx.Var[bool]


class FileScope(rx.Component):
    """Says which run's files the references within it stand for."""

    library = f"{_UI}/files/FileScope.jsx"
    tag = "FileScope"
    lib_dependencies = ["pdfjs-dist@6.5.438"]

    run: rx.Var[str]


class SchemaForm(rx.Component):
    """The inputs for a JSON Schema."""

    library = f"{_UI}/forms/SchemaForm.jsx"
    tag = "SchemaForm"

    name: rx.Var[str]
    label: rx.Var[str]
    schema_json: rx.Var[str]
    initial_json: rx.Var[str]
    draft_key: rx.Var[str]  # with one, what was typed outlives the dialog
    takes_focus: rx.Var[bool]  # by default, only without a `draft_key`


class Form(rx.Component):
    """A form that sends its fields to a handler."""

    library = f"{_UI}/forms/Form.jsx"
    tag = "Form"

    uses_draft: rx.Var[bool]  # it then waits for the page's edits, and adds the field `version`
    on_send: rx.EventHandler[_form_arg]


class FilePicker(rx.Component):
    """A button that sends a small file over the page's socket."""

    library = f"{_UI}/forms/FilePicker.jsx"
    tag = "FilePicker"

    limit: rx.Var[int]
    on_pick: rx.EventHandler[_file_args]


class UploadButton(rx.Component):
    """A button that uploads files of any size that is allowed, and sends the id of each."""

    library = f"{_UI}/forms/UploadButton.jsx"
    tag = "UploadButton"

    on_uploaded: rx.EventHandler[_text_arg]


class ModelField(rx.Component):
    """A form's labelled field that picks a model."""

    library = f"{_UI}/forms/ModelPicker.jsx"
    tag = "ModelField"

    name: rx.Var[str]
    purpose: rx.Var[str]
    saved: rx.Var[str]
    label: rx.Var[str]
    placeholder: rx.Var[str]


class UploadInput(rx.Component):
    """A form's field that uploads one file, and sends its id."""

    library = f"{_UI}/forms/UploadInput.jsx"
    tag = "UploadInput"

    name: rx.Var[str]
    label: rx.Var[str]


class DropZone(rx.Component):
    """Accepts files that are dropped on the page."""

    library = f"{_UI}/forms/FilePicker.jsx"
    tag = "DropZone"

    limit: rx.Var[int]
    on_flow: rx.EventHandler[_file_args]
    on_table: rx.EventHandler[_file_args]


class AutoSubmitForm(rx.Component):
    """A form that sends its fields whenever one changes."""

    library = f"{_UI}/forms/Form.jsx"
    tag = "AutoSubmitForm"

    on_send: rx.EventHandler[_form_arg]


class BarChart(rx.Component):
    """A plot of stacked bars, each of which links to its runs."""

    library = f"{_UI}/BarChart.jsx"
    tag = "BarChart"

    title: rx.Var[str]
    bars: rx.Var[list[Any]]
    series: rx.Var[list[str]]
    is_money: rx.Var[bool]


class ListFilters(rx.Component):
    """A list's search and filters, which are kept in the URL."""

    library = f"{_UI}/ListFilters.jsx"
    tag = "ListFilters"

    what: rx.Var[str]
    choices: rx.Var[list[dict[str, Any]]]
    on_change: rx.EventHandler[_no_args]


class EditButton(rx.Component):
    """A button that edits the open flow."""

    library = f"{_UI}/editor/buttons.jsx"
    tag = "EditButton"

    action: rx.Var[str]
    content: rx.Var[dict[str, Any]]
    disabled: rx.Var[bool]
    title: rx.Var[str]


class AfterSaveButton(rx.Component):
    """A button that waits until the draft is saved."""

    library = f"{_UI}/editor/buttons.jsx"
    tag = "AfterSaveButton"

    snapshots: rx.Var[bool]  # whether the version goes into the flow's history, where the handler can then read it
    disabled: rx.Var[bool]
    hidden: rx.Var[bool]
    on_ready: rx.EventHandler[_version_arg]


class ExportButton(rx.Component):
    """A button that downloads the draft."""

    library = f"{_UI}/editor/buttons.jsx"
    tag = "ExportButton"

    form: rx.Var[str]


class Commands(rx.Component):
    """The keyboard shortcuts and the command palette."""

    library = f"{_UI}/commands/Commands.jsx"
    tag = "Commands"

    may_edit: rx.Var[bool]


class SignIn(rx.Component):
    """The sign-in form."""

    library = f"{_UI}/Session.jsx"
    tag = "SignIn"

    def add_imports(self) -> rx.ImportDict:
        return _FONT


class SignOut(rx.Component):
    """The button that ends the session."""

    library = f"{_UI}/Session.jsx"
    tag = "SignOut"


class ExportImageButton(rx.Component):
    """A button that downloads the canvas as a PNG."""

    library = f"{_UI}/canvas/ExportImageButton.jsx"
    tag = "ExportImageButton"


class Modal(rx.Component):
    """A modal dialog."""

    library = f"{_UI}/Modal.jsx"
    tag = "Modal"

    open: rx.Var[bool]
    heading: rx.Var[str]
    waits_for_typing: rx.Var[bool]  # it waits while someone types in the inspector
    on_close: rx.EventHandler[_no_args]


class Popover(rx.Component):
    """A button with a dropdown."""

    library = f"{_UI}/Popover.jsx"
    tag = "Popover"

    label: rx.Var[str]


class Notice(rx.Component):
    """The toast notifications."""

    library = f"{_UI}/Notice.jsx"
    tag = "Notice"

    text: rx.Var[str]
    is_error: rx.Var[bool]
    on_dismiss: rx.EventHandler[_no_args]


class LiveUpdates(rx.Component):
    """Refreshes the page when the server pushes a new revision."""

    library = f"{_UI}/LiveUpdates.jsx"
    tag = "LiveUpdates"
    lib_dependencies = ["@fontsource-variable/inter@5.3.2"]

    revision: rx.Var[float]
    is_hydrated: rx.Var[bool]
    is_offline: rx.Var[bool]
    on_change: rx.EventHandler[_no_args]
    on_hidden_change: rx.EventHandler[_no_args]

    def add_imports(self) -> rx.ImportDict:
        return _FONT


class TimeAgo(rx.Component):
    """A relative time, which the browser keeps current."""

    library = f"{_UI}/TimeAgo.jsx"
    tag = "TimeAgo"

    time: rx.Var[float]
    is_duration: rx.Var[bool]


class RecentRuns(rx.Component):
    """A flow's last runs, as marks that link to them."""

    library = f"{_UI}/RecentRuns.jsx"
    tag = "RecentRuns"

    runs: rx.Var[list[Any]]


class NavLink(rx.Component):
    """A link that is marked as current on its own page, and on those below it."""

    library = "react-router"
    tag = "NavLink"

    to: rx.Var[str]


class SettingsNav(rx.Component):
    """The links to the pages of Settings."""

    library = f"{_UI}/SettingsFrame.jsx"
    tag = "SettingsNav"

    links: rx.Var[list[dict[str, str]]]


class ShownAt(rx.Component):
    """Hides its children, except at one path."""

    library = f"{_UI}/SettingsFrame.jsx"
    tag = "ShownAt"

    path: rx.Var[str]


class Download(rx.Component):
    """A link that downloads from the API."""

    library = f"{_UI}/Download.jsx"
    tag = "Download"

    path: rx.Var[str]


class Attachments(rx.Component):
    """The files of a message in the chat."""

    library = f"{_UI}/chat/Chat.jsx"
    tag = "Attachments"

    run: rx.Var[str]
    files: rx.Var[Any]


class Reply(rx.Component):
    """A flow's reply in the chat."""

    library = f"{_UI}/chat/Chat.jsx"
    tag = "Reply"

    exchange: rx.Var[Any]
    on_review: rx.EventHandler[_text_arg]


class PendingMessages(rx.Component):
    """Chat messages that are still being sent."""

    library = f"{_UI}/chat/Chat.jsx"
    tag = "PendingMessages"

    exchanges: rx.Var[Any]


class ConversationMenu(rx.Component):
    """The chat history menu, and the New chat button."""

    library = f"{_UI}/chat/Chat.jsx"
    tag = "ConversationMenu"

    flow_id: rx.Var[str]  # that `current` belongs to
    current: rx.Var[str]
    conversations: rx.Var[Any]
    on_switch: rx.EventHandler[_no_args]


class Composer(rx.Component):
    """The chat's message box."""

    library = f"{_UI}/chat/Composer.jsx"
    tag = "Composer"

    is_rehearsal: rx.Var[bool]
    on_sent: rx.EventHandler[_no_args]


class Copyable(rx.Component):
    """A code block with a Copy button."""

    library = f"{_UI}/Copyable.jsx"
    tag = "Copyable"

    label: rx.Var[str]
    text: rx.Var[str]


class ShownOnce(rx.Component):
    """A new secret, shown only once. It is dropped when the `key` changes."""

    library = f"{_UI}/Copyable.jsx"
    tag = "ShownOnce"

    label: rx.Var[str]
    secret: rx.Var[str]
    on_taken: rx.EventHandler[_no_args]


class ZoneInput(rx.Component):
    """An input for a time zone."""

    library = f"{_UI}/forms/ZoneInput.jsx"
    tag = "ZoneInput"

    name: rx.Var[str]
