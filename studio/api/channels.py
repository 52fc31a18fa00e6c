"""Routes on notification channels: a shorthand for those on connections, with fields of its own."""

from asyncio import to_thread
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Literal, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field

from engine.background.notifications.channels import Channel
from engine.services.connections import ConnectionInfo
from studio.api.bodies import RequestBody
from studio.api.connections import Admin
from studio.api.routing import PooledRoute
from studio.backend import services

router = APIRouter(prefix="/channels", tags=["channels"], route_class=PooledRoute)


class ChannelSettings(RequestBody):
    """Where a channel sends, and when."""

    kind: Literal["apprise", "webhook"] = "apprise"
    address: str = Field(description="An Apprise URL, or a webhook's.")
    on_waiting: bool = True
    on_failure: bool = True


class ChannelSummary(BaseModel):
    """A channel, and how its notifications of the last 30 days have fared."""

    name: str
    kind: str
    service: str
    on_waiting: bool
    on_failure: bool
    sent: int
    pending: int
    given_up: int
    next_try: datetime | None
    error: str | None

    @classmethod
    def of(cls, channel: ConnectionInfo, **more: Any) -> Self:
        deliveries = asdict(channel.deliveries) if channel.deliveries else {}
        next_try = deliveries["next_try"] and datetime.fromtimestamp(deliveries["next_try"], UTC)
        return cls(name=channel.name, **channel.fields, **deliveries | {"next_try": next_try}, **more)


class SavedChannel(ChannelSummary):
    """A channel that was just saved."""

    secret: str | None = Field(description="What a webhook is signed with. It is given only this once.")


@router.get("")
def list_channels(principal: Admin) -> list[ChannelSummary]:
    return [ChannelSummary.of(channel) for channel in services().connections.all(principal, Channel.type_name)]


@router.put("/{name}")
async def save_channel(principal: Admin, name: str, destination: ChannelSettings) -> SavedChannel:
    """Adds it, or replaces the one of this name."""
    channel = await to_thread(Channel.create, name, **destination.model_dump())
    saved = await services().connections.save(principal, channel)
    return SavedChannel.of(saved.connection, secret=saved.shown_once)


@router.delete("/{name}", status_code=204)
def remove_channel(principal: Admin, name: str) -> None:
    services().connections.remove(principal, Channel.type_name, name)


@router.post("/{name}/test", status_code=204)
async def try_channel(principal: Admin, name: str) -> None:
    """Sends a test at once. 422, with the cause, if it does not get through."""
    await services().connections.test(principal, Channel.type_name, name)
