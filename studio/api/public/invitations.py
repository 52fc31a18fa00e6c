"""The page on which someone with no account decides, and how the mail about a request has fared."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, JsonValue
from starlette.responses import HTMLResponse, StreamingResponse

from engine.errors import NotFound
from engine.runs.decisions import Decision
from engine.services import Principal
from engine.services.invitations import MAX_COMMENT_LENGTH, InvitationService, InvitationView, Status
from studio.api.public.pages import PRIVATE_HEADERS, render_notice, render_page
from studio.api.routing import PooledRoute
from studio.api.rules import ANYONE, authorized_for
from studio.api.uploads import file_response
from studio.backend import services

router = APIRouter(tags=["invitees"], route_class=PooledRoute)


class InviteeDecision(BaseModel):
    """An invitee's approval, rejection or choice.

    Leave `value` out to approve what was shown. A rejection or a choice can carry a `suggestion`: what the value should
    have been.
    """

    model_config = ConfigDict(extra="forbid")

    decision: Literal["approve", "reject", "answer", "choose"]
    value: JsonValue = None
    comment: str | None = None
    suggestion: JsonValue = None


class InvitationOutcome(BaseModel):
    """What became of a request, as one invitee may know it."""

    status: Status
    choice: str | None
    missing: int | None = Field(description="How many more people must approve.")


class MailSummary(BaseModel):
    """How a mail about a request has fared."""

    recipient: str = Field(description="An invited address, or an account's name.")
    is_reminder: bool
    sent: bool
    next_try: datetime | None
    error: str | None


@router.get("/d/{token}", dependencies=[ANYONE], response_class=HTMLResponse)
def get_invitation_page(token: str) -> HTMLResponse:
    """The page that an invitation links to. Opening it decides nothing."""
    try:
        view = services().invitations.view(token)
    except NotFound as error:
        return render_notice("This link does not work", str(error), 404)
    return render_page("Your decision", "decide.js", _page_data(view), styles=["decide.css"])


@router.post("/d/{token}", dependencies=[ANYONE])
async def decide_by_invitation(token: str, decision: InviteeDecision, response: Response) -> InvitationOutcome:
    """409 if this person's decision is no longer awaited."""
    view = await services().invitations.decide(token, Decision(**decision.model_dump(exclude_unset=True)))
    response.headers.update(PRIVATE_HEADERS)
    return InvitationOutcome(status=view.status, choice=view.choice, missing=view.missing)


@router.get("/d/{token}/files/{file}", dependencies=[ANYONE], response_class=StreamingResponse)
def get_invitation_file(token: str, file: str) -> StreamingResponse:
    """A file that the page shows."""
    response = file_response(services().invitations.get_file(token, file), preview=True)
    response.headers.update(PRIVATE_HEADERS)
    return response


@router.get("/api/interrupts/{id}/mail")
def list_mail(
    principal: Annotated[Principal, authorized_for(InvitationService.of_request)], id: str
) -> list[MailSummary]:
    """The latest mail to each invitee, and each mail to an account that has failed."""
    return [
        MailSummary(
            recipient=mail.recipient,
            is_reminder=mail.is_reminder,
            sent=mail.is_sent,
            next_try=datetime.fromtimestamp(mail.next_try, UTC) if mail.next_try else None,
            error=mail.error,
        )
        for mail in services().invitations.of_request(principal, id)
    ]


def _page_data(view: InvitationView) -> dict[str, Any]:
    if not (request := view.request):
        return {"status": view.status, "choice": view.choice, "missing": view.missing}
    files = {id: {"name": file.name, "size": file.size} for id, file in request.files.items()}
    about = {"approvals": request.approvals, "sender": request.sender, "invitee": request.invitee, "files": files}
    return {
        "status": view.status,
        "request": {"choices": [], **request.terms, **about, "max_comment": MAX_COMMENT_LENGTH},
    }
