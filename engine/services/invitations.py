"""What someone with an invitation's link may see and decide, and how the mail about a request has fared."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import JsonValue

from engine.connectors.mail.connection import Mailbox
from engine.errors import Conflict, Forbidden, NotFound, WaylineError
from engine.files import File
from engine.files.references import mentioned_ids_in
from engine.runs.deciders import Deciders, Person
from engine.runs.decisions import Decision
from engine.runs.runner import Runner
from engine.runtime.definition.schemas import schema_mismatch
from engine.services.permissions import REQUEST, Permission, Principal, public, requires
from engine.services.revisions import changes_in
from engine.store.db.tables import InterruptRow
from engine.store.deliveries import MailStatus
from engine.values import to_json, validate_argument

__all__ = ["InvitationService", "InvitationView", "InviteeRequest", "MailStatus", "Status"]

MAX_COMMENT_LENGTH = 2000

# The first five say what this person did. "waiting" is their yes, short of the quorum.
Status = Literal[
    "approved", "rejected", "chosen", "edited", "waiting", "open", "replaced", "decided", "expired", "withdrawn"
]
_OWN_STATUS: dict[str, Status] = {"approve": "approved", "reject": "rejected", "choose": "chosen", "edit": "edited"}
_WITH_FILES = ("message", "value", "show")
_SHOWN = (*_WITH_FILES, "schema", "editable", "choices", "quorum", "expires", "on_expiry")
_CLOSED = "This request no longer waits for your decision."


@dataclass(frozen=True)
class InviteeRequest:
    """All that an invitee is shown of a request."""

    terms: dict[str, JsonValue]  # some keys of the `interrupt` event, with `is_edited` and `changes`
    files: dict[str, File]  # those that the terms refer to, by id
    approvals: int
    sender: str  # the name that the mail came from
    invitee: str


@dataclass(frozen=True)
class InvitationView:
    """A request as one invitee sees it. Once they cannot decide it, that is only what became of it."""

    status: Status
    request: InviteeRequest | None = None
    choice: str | None = None  # their own
    missing: int | None = None  # how many more must approve


class InvitationService:
    """Lets whoever holds a link decide its one request. No error names a step, a run or another person."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._store = runner, runner.store

    @public
    def view(self, token: str) -> InvitationView:
        """What the link shows. It changes nothing."""
        return self._view(*self._find(token))

    @public
    def get_file(self, token: str, id: str) -> File:
        """A file that the request shows, for as long as it is shown."""
        if (request := self.view(token).request) and id in request.files:
            return request.files[id]
        raise NotFound("This file is not available. Open the link in your email again.")

    @public
    async def decide(self, token: str, decision: Decision) -> InvitationView:
        """Record the invitee's decision. Raises Conflict if theirs is no longer awaited."""
        row, address = await asyncio.to_thread(self._find, token)
        if not (request := (await asyncio.to_thread(self._view, row, address)).request):
            raise Conflict(_CLOSED)
        await asyncio.to_thread(_check_decision, decision, request)
        try:
            await self._runner.decide(row.id, decision, even_if_unable=True, invitee=address)
        except (Conflict, Forbidden):  # whose words name others, and quote their comments
            raise Conflict(_CLOSED) from None
        return await asyncio.to_thread(self.view, token)

    @requires(Permission.REVIEW, on=REQUEST)
    def of_request(self, principal: Principal, id: str) -> list[MailStatus]:
        """How the latest mail to each invitee has fared, and each mail to an account that has failed."""
        self._store.interrupts.get(id)
        return [mail for mail in self._store.deliveries.mail_about(id) if mail.is_invitation or mail.error]

    def _find(self, token: str) -> tuple[InterruptRow, str]:
        if link := self._store.invitations.find(token):
            with suppress(NotFound):
                return self._store.interrupts.get(link.interrupt_id), link.address
        raise NotFound("Check that you have the whole link from your email. If so, ask its sender for a new one.")

    def _view(self, row: InterruptRow, address: str) -> InvitationView:
        request, votes = json.loads(row.request), json.loads(row.approvals)
        deciders = Deciders(self._store, request, row.run_id)
        try:
            person = deciders.invitee(address)
        except Forbidden:
            return InvitationView("withdrawn")
        if row.decision:
            return _outcome(json.loads(row.decision), deciders, person)
        if row.status != "open":
            return InvitationView("withdrawn")
        if row.expires and row.expires <= time.time():
            return InvitationView("expired")
        if deciders.has_approved(person, votes):
            return InvitationView("waiting", missing=max(deciders.quorum - len(votes), 1))
        terms = {key: request[key] for key in _SHOWN if key in request} | {"is_edited": "replaces" in request}
        terms["changes"] = changes_in(self._store, request, row.run_id)
        files = self._store.files.readable_by(row.run_id, _file_ids(terms))
        return InvitationView("open", InviteeRequest(terms, files, len(votes), self._sender_name(request), address))

    def _sender_name(self, request: dict[str, Any]) -> str:
        mailbox = self._store.connections.find(Mailbox, request["mailbox"])
        return mailbox.address.display_name or mailbox.address.addr_spec if mailbox and not mailbox.problem else ""


def _file_ids(terms: dict[str, Any]) -> set[str]:
    return set(mentioned_ids_in([terms.get(key) for key in _WITH_FILES]))


def _outcome(decision: dict[str, Any], deciders: Deciders, person: Person) -> InvitationView:
    if decision.get("expired"):
        return InvitationView("expired")
    if deciders.has_approved(person, decision.get("approvals") or [decision]):
        return InvitationView(_OWN_STATUS[decision["decision"]], choice=decision.get("choice"))
    return InvitationView("replaced" if decision["decision"] == "edit" else "decided")


def _check_decision(decision: Decision, request: InviteeRequest) -> None:
    """Raise a WaylineError unless the decision fits, in words for someone who has never seen the flow."""
    terms: dict[str, Any] = request.terms
    if len(decision.comment or "") > MAX_COMMENT_LENGTH:
        raise WaylineError(f"The comment is too long. Shorten it to {MAX_COMMENT_LENGTH:,} characters.")
    if decision.decision == "answer" or (
        decision.decision == "choose" and decision.value not in terms.get("choices", [])
    ):
        raise WaylineError("That is not one of the choices. Use one of the page's buttons.")
    if decision.suggestion is not None:
        _check_files(validate_argument(decision.suggestion, "Your version"), terms)
    if decision.decision != "approve" or "value" not in decision.model_fields_set:
        return
    if to_json(value := validate_argument(decision.value, "Your version")) == to_json(terms["value"]):
        return
    if not terms["editable"]:
        raise WaylineError("This cannot be changed. Approve it as it is, or reject it.")
    if reason := schema_mismatch(value, terms.get("schema")):
        raise WaylineError(f"Your changes do not fit: {reason}.")
    _check_files(value, terms)


def _check_files(value: JsonValue, terms: dict[str, Any]) -> None:
    """The next version's page would open any of the run's files that an edit named."""
    if not set(mentioned_ids_in(value)) <= _file_ids(terms):
        raise WaylineError("Your changes name a file that is not part of this request. Remove it.")
