"""Routes on a flow's triggers."""

from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field, JsonValue

from engine.services import Principal, triggers
from engine.services.mail_triggers import MailStatus
from engine.services.triggers import TriggerService
from engine.services.webhooks.receiving import RECEIPT
from engine.services.webhooks.verifiers import STANDARD, VERIFIERS
from studio.api.bodies import RequestBody
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(tags=["integrations"], route_class=PooledRoute)


class TriggerResponse(BaseModel):
    """A webhook, a schedule or a mail trigger."""

    id: str
    kind: str
    created_by: str
    trouble: str | None = Field(description="Why it last failed to start a run.")
    url: str | None = None
    verify: str | None = None
    reply: str | None = None
    cron: str | None = None
    zone: str | None = None
    input: JsonValue = None
    due: datetime | None = None
    mail: MailStatus | None = None

    @classmethod
    def of(cls, trigger: triggers.Trigger, **more: Any) -> Self:
        return cls.model_validate(vars(trigger) | more)


class NewWebhook(TriggerResponse):
    """A webhook that has just been added, with its signing secret."""

    secret: str = Field(description="It is given only this once. Empty if the request held the secret.")


class WebhookRequest(RequestBody):
    """A request to start a flow when another system calls."""

    verify: str = Field(default=STANDARD, description=f"How a request proves itself: {', '.join(VERIFIERS)}.")
    secret: str | None = Field(default=None, description="The sender's secret. Leave it out to have one made.")
    reply: str = Field(default=RECEIPT, description='"output" answers with a completed run\'s output alone.')


class ScheduleRequest(RequestBody):
    """A request to start a flow by the clock."""

    cron: str = Field(examples=["0 9 * * MON-FRI"])
    zone: str = Field(default="UTC", examples=["Europe/Berlin"])
    input: JsonValue = ""


class MailTriggerRequest(RequestBody):
    """A request to start a flow for each new message in a mailbox."""

    mailbox: str = Field(examples=["office"])


@router.get("/flows/{id}/triggers")
def list_triggers(
    principal: Annotated[Principal, authorized_for(TriggerService.of_flow)], id: str
) -> list[TriggerResponse]:
    return [TriggerResponse.of(trigger) for trigger in services().triggers.of_flow(principal, id)]


@router.post("/flows/{id}/webhooks", status_code=201)
def add_webhook(
    principal: Annotated[Principal, authorized_for(TriggerService.add_webhook)],
    id: str,
    options: WebhookRequest | None = None,
) -> NewWebhook:
    webhook, secret = services().triggers.add_webhook(principal, id, **dict(options or {}))
    return NewWebhook.of(webhook, secret=secret)


@router.post("/flows/{id}/schedules", status_code=201)
def add_schedule(
    principal: Annotated[Principal, authorized_for(TriggerService.add_schedule)], id: str, schedule: ScheduleRequest
) -> TriggerResponse:
    return TriggerResponse.of(
        services().triggers.add_schedule(principal, id, schedule.cron, schedule.zone, schedule.input)
    )


@router.post("/flows/{id}/mail-triggers", status_code=201)
async def add_mail_trigger(
    principal: Annotated[Principal, authorized_for(TriggerService.add_mail)], id: str, trigger: MailTriggerRequest
) -> TriggerResponse:
    """422, with the cause, if the mailbox cannot be read."""
    return TriggerResponse.of(await services().triggers.add_mail(principal, id, trigger.mailbox))


@router.delete("/triggers/{id}", status_code=204)
def remove_trigger(principal: Annotated[Principal, authorized_for(TriggerService.remove)], id: str) -> None:
    services().triggers.remove(principal, id)
