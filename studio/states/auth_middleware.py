"""Authenticates and authorises every event from a page, before its handler. What has no rule is refused."""

from asyncio import to_thread
from typing import Any
from urllib.parse import quote

import reflex as rx
from reflex.event import Event
from reflex.state import BaseState, StateUpdate
from starlette.requests import cookie_parser

from engine.errors import Forbidden, WaylineError
from engine.services.account_invitations import JOIN_PATH, AccountInvitationService
from engine.services.accounts import AccountService
from engine.services.collections import CollectionService
from engine.services.connections import ConnectionService
from engine.services.conversations import ConversationService
from engine.services.datasets import DatasetService
from engine.services.evaluations import EvaluationService
from engine.services.flow_limits import LimitService
from engine.services.flows import FlowService
from engine.services.groups import GroupService
from engine.services.history import HistoryService
from engine.services.inbox import InboxService
from engine.services.monitoring.overview import OverviewService
from engine.services.permissions import Permission, Principal, UseCase
from engine.services.projects import ProjectService
from engine.services.publishing import PublishingService
from engine.services.recovery import RecoveryService
from engine.services.runs import RunService
from engine.services.tables import TableService
from engine.services.triggers import TriggerService
from engine.times import parse_zone, reader_zone
from studio import access
from studio.access import ANYONE
from studio.backend import services
from studio.states.shell import ShellState, home_of, principal_of

SIGN_IN_PATH = "/sign-in"
_TIME_ZONE_COOKIE = "wayline_zone"
# It runs in the page's head, so that the socket is opened with the cookie.
TIME_ZONE_SCRIPT = (
    f"document.cookie = `{_TIME_ZONE_COOKIE}="
    "${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; samesite=lax`"
)

# A state's handlers are open to whoever may call this use case. A handler that is named has a rule of its own.
RULES = {
    "State.hydrate": ANYONE,  # Reflex's own. A tab that is signed out holds nothing
    "State.hydrate_and_load": ANYONE,
    "State.set_is_hydrated": ANYONE,
    "OnLoadInternalState": ANYONE,
    "UpdateVarsInternalState": AccountService.own,
    "FrontendEventExceptionState": AccountService.own,
    "ShellState": AccountService.own,
    "LiveState": AccountService.own,
    "ApprovalState": InboxService.get,
    "InboxState": InboxService.search,
    "SettingsState": AccountService.own,
    "ProfileState": AccountService.own_tokens,
    "RunPageState": HistoryService.details,
    "RunState.show_on_run_page": HistoryService.progress,
    "RunState.refresh": HistoryService.progress,
    "RunState": HistoryService.page,
    "HomeState": FlowService.page,
    "EditorState": FlowService.get,
    "LaunchState": RunService.start,
    "ChatState": ConversationService.own,
    "VersionsState": FlowService.history,
    "SavedTestsState": FlowService.get,
    "HistoryState": HistoryService.page,
    "OverviewState": OverviewService.get,
    "RecoveryState.on_navigate": HistoryService.details,
    "RecoveryState": RecoveryService.recover,
    "LimitsState": LimitService.set,
    "TableLaunchState": TableService.start,
    "DatasetsState": DatasetService.all,
    "TableState": TableService.get,
    "EvaluateState": EvaluationService.start,
    "EvaluationsState": EvaluationService.recent,
    "EvaluationState": EvaluationService.get,
    "IntegrationsState": TriggerService.of_flow,
    "PublishState": PublishingService.publish,
    "GateState": PublishingService.publish,
    "SharingState": PublishingService.publish,
    "ProjectsState": ProjectService.all,
    "ConnectionsState": ConnectionService.all,
    "CollectionsState": CollectionService.all,
    "PeopleState": AccountService.all,
    "GroupsState": GroupService.all,
    "InviteState": AccountInvitationService.all,
    "AuditState": AccountService.audit_log,
}


def rule_for(event: str) -> UseCase | str | None:
    """The use case whose permission an event needs.

    An event's name ends like "…____editor_state.load". Reflex gives every state a `setvar`, which nobody needs.
    """
    state, _, handler = event.rpartition(".")
    name = state.rpartition("____")[2].title().replace("_", "")
    return None if handler == "setvar" else RULES.get(f"{name}.{handler}", RULES.get(name))


class AuthMiddleware(rx.Middleware):
    """Reflex middleware that identifies each event's principal, and applies RULES."""

    async def preprocess(self, app: rx.App, state: BaseState, event: Event) -> StateUpdate | None:
        cookies = cookie_parser(state.router.headers.cookie)
        reader_zone.set(parse_zone(cookies.get(_TIME_ZONE_COOKIE, "")))
        principal = await to_thread(services().accounts.authenticate_page, cookies.get(access.SESSION_COOKIE))
        shell = await state.get_state(ShellState)
        if principal != (previous := await principal_of(shell)):
            # A tab's state outlives a sign-out or a change of role, and must not show what that took away.
            if has_lost := bool(previous.role) and not (principal.role and principal.has_all_rights_of(previous)):
                for substate in state.substates.values():
                    substate.reset()
            _show_principal(shell, principal)
            if has_lost and principal.role and ".hydrate" not in event.name:  # its page has lost its data
                page = _current_page(state) if principal.account == previous.account else home_of(principal)
                return StateUpdate(events=Event.from_event_type([rx.redirect(page, replace=True), ShellState.refresh]))
        try:
            if (rule := rule_for(event.name)) is None:
                raise WaylineError("Nobody may do that.")
            access.enforce_rate_limit(f"tab {state.router.session.client_token}")
            access.check_access(principal, rule)
        except WaylineError as error:
            return StateUpdate(events=Event.from_event_type(_events_for_error(state, event, error, principal)))
        return None


def _show_principal(shell: ShellState, principal: Principal) -> None:
    shell._principal, shell.account, shell.role = principal, principal.account or "", principal.role or ""
    shell.may_review, shell.may_edit = principal.may(Permission.REVIEW), principal.may(Permission.EDIT)
    shell.may_manage_project = principal.may(Permission.MANAGE_PROJECT)


def _current_page(state: BaseState) -> str:
    url = state.router.url
    return "/" + f"{url.path}?{url.query}".removesuffix("?").lstrip("/\\")  # two slashes would name another site


def _events_for_error(state: BaseState, event: Event, error: WaylineError, principal: Principal) -> list[Any]:
    path = state.router.url.path
    if not principal.role:
        back = quote(_current_page(state), safe="/")
        is_open = path == SIGN_IN_PATH or path.startswith(f"{JOIN_PATH}/")
        return [] if is_open else [rx.redirect(f"{SIGN_IN_PATH}?next={back}", replace=True)]
    if isinstance(error, Forbidden) and event.name.endswith(".load") and path != home_of(principal):
        return [rx.redirect(home_of(principal), replace=True)]
    is_automatic = event.name.endswith((".refresh", ".subscribe", ".on_navigate", ".close"))
    return [] if is_automatic else [ShellState.show_notice(str(error), True)]
