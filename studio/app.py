"""The Reflex app: its pages, with the HTTP API and the guard round them."""

from functools import partial

import reflex as rx
from reflex.config import get_config

from engine.services.account_invitations import JOIN_PATH
from studio.api import create_api
from studio.backend import background_work
from studio.components.shell import not_found, shell
from studio.pages.datasets import dataset_page, datasets_page
from studio.pages.editor import editor_page
from studio.pages.evaluation import evaluation_page
from studio.pages.history import history_page
from studio.pages.home import home_page
from studio.pages.inbox import inbox_page
from studio.pages.overview import overview_page
from studio.pages.run import run_page
from studio.pages.settings import collections_page, connections_page, forwarding_page, people_page, projects_page
from studio.pages.table import table_page
from studio.pages.team import account_page, audit_page, join_page, sign_in_page, welcome_page
from studio.request_guard import RequestGuard
from studio.settings_pages import ACCOUNT, AUDIT, COLLECTIONS, PEOPLE, PROJECTS, SETTINGS_PATH
from studio.states.approval import ApprovalState
from studio.states.auth_middleware import SIGN_IN_PATH, TIME_ZONE_SCRIPT, AuthMiddleware
from studio.states.chat import ChatState
from studio.states.collections import CollectionsState
from studio.states.connections import ConnectionsState
from studio.states.datasets import DatasetsState
from studio.states.editor import EditorState
from studio.states.evaluate import EvaluateState
from studio.states.evaluation import EvaluationState
from studio.states.evaluations import EvaluationsState
from studio.states.gate import GateState
from studio.states.history import HistoryState
from studio.states.home import HomeState
from studio.states.inbox import InboxState
from studio.states.integrations import IntegrationsState
from studio.states.launch import LaunchState
from studio.states.live import LiveState
from studio.states.overview import OverviewState
from studio.states.people import GroupsState, InviteState, PeopleState
from studio.states.projects import ProjectsState
from studio.states.recovery import RecoveryState
from studio.states.run import RunPageState
from studio.states.settings import SettingsState
from studio.states.shell import WELCOME_PATH, ShellState, show_exception
from studio.states.tables import TableLaunchState, TableState
from studio.states.team import AuditState, ProfileState
from studio.states.versions import VersionsState

STYLES = (
    "theme",
    "controls",
    "pages",
    "home",
    "settings",
    "inspector",
    "forms",
    "large-editor",
    "model-picker",
    "canvas",
    "debugging",
    "presence",
    "cards",
    "edges",
    "run",
    "files",
    "approvals",
    "chat",
    "integrations",
    "lists",
    "overview",
    "recovery",
    "scorers",
    "evaluation",
    "assistant",
    "datasets",
    "people",
    "commands",
)

app = rx.App(
    stylesheets=[f"/styles/{name}.css" for name in STYLES],
    head_components=[rx.el.link(rel="icon", href="/logo.svg", type="image/svg+xml"), rx.el.script(TIME_ZONE_SCRIPT)],
    html_lang="en",
    toaster=None,
    backend_exception_handler=show_exception,
    api_transformer=[create_api(), partial(RequestGuard, page_port=get_config().frontend_port)],
)
app.app_wraps.pop((5, "Overlay"))  # Reflex's own connection toasts; the studio has a banner for that
app.add_middleware(AuthMiddleware())
app.register_lifespan_task(background_work)

for route, page, title, *loads in [
    ("/", home_page, "Flows", HomeState.load),
    (
        "/flows/[item]",
        editor_page,
        EditorState.name,
        EditorState.load,
        TableLaunchState.close,
        ChatState.refresh,
        VersionsState.refresh,
        EvaluationsState.refresh,
        EvaluateState.on_navigate,
        GateState.on_navigate,
        IntegrationsState.on_navigate,
    ),
    ("/overview", overview_page, "Overview", OverviewState.load, RecoveryState.on_navigate),
    ("/runs", history_page, "Runs", HistoryState.load, RecoveryState.on_navigate),
    ("/evaluations/[item]", evaluation_page, f"Evaluation of {EvaluationState.name}", EvaluationState.load),
    ("/tables/[item]", table_page, f"{TableState.name} over a table", TableState.load),
    ("/datasets", datasets_page, "Datasets", DatasetsState.load),
    ("/datasets/[item]", dataset_page, "Dataset", DatasetsState.load),
    (WELCOME_PATH, welcome_page, "Welcome", ShellState.leave_welcome),
    ("/runs/[item]", run_page, f"Run of {RunPageState.name}", RunPageState.load, RecoveryState.on_navigate),
    ("/inbox", inbox_page, "Inbox", InboxState.load),
    ("/inbox/[item]", inbox_page, "Inbox", InboxState.load),
    *((path, forwarding_page, "Settings", SettingsState.load) for path in (SETTINGS_PATH, "/account", "/audit")),
    (f"{SETTINGS_PATH}/[item]", connections_page, SettingsState.heading, SettingsState.load, ConnectionsState.load),
    *(
        (shown.path, page, shown.heading, SettingsState.load, *loads)
        for shown, page, *loads in [
            (COLLECTIONS, collections_page, CollectionsState.load),
            (PEOPLE, people_page, GroupsState.load, InviteState.load, PeopleState.load),
            (PROJECTS, projects_page, ProjectsState.load),
            (AUDIT, audit_page, AuditState.load),
            (ACCOUNT, account_page, ProfileState.load),
        ]
    ),
]:
    on_load = [
        LiveState.subscribe,
        ShellState.on_navigate,
        ApprovalState.on_navigate,
        LaunchState.on_navigate,
        *loads,
        ShellState.refresh,
    ]
    app.add_page(page, route, title=f"{ShellState.badge}{title} · Wayline", image="", on_load=on_load)
app.add_page(sign_in_page, SIGN_IN_PATH, title="Sign in · Wayline", image="")
app.add_page(join_page, f"{JOIN_PATH}/[item]", title="Your invitation · Wayline", image="")
app.add_page(
    shell(not_found("page", "Check the link.")),
    "404",
    title="Not found · Wayline",
    image="",
    on_load=[LiveState.subscribe, ShellState.refresh],
)
