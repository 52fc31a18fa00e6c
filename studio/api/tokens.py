"""Routes on the caller's own API tokens."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from engine.services import Principal
from engine.services.accounts import AccountService
from studio.api.bodies import RequestBody
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(route_class=PooledRoute)


class TokenRequest(RequestBody):
    """What a new token is for, and its limits."""

    label: str = Field(max_length=200)
    flow: str | None = Field(default=None, max_length=200, description="The id of the only flow that it may run.")
    expires_in_days: float | None = Field(default=None, allow_inf_nan=False)


class NewToken(BaseModel):
    """A token. It cannot be shown again."""

    token: str


class TokenDetails(BaseModel):
    """What is known of a token."""

    id: str
    label: str
    created: datetime
    expires: datetime | None
    flow: str | None


@router.get("/tokens")
def list_tokens(principal: Annotated[Principal, authorized_for(AccountService.own_tokens)]) -> list[TokenDetails]:
    """Oldest first, with those that have expired."""
    tokens = services().accounts.own_tokens(principal)
    return [TokenDetails.model_validate({**vars(token), "flow": token.flow_id}) for token in tokens]


@router.post("/tokens", status_code=201)
def add_token(
    principal: Annotated[Principal, authorized_for(AccountService.add_own_token)], new: TokenRequest, response: Response
) -> NewToken:
    """A token that has limits itself cannot call this."""
    response.headers["Cache-Control"] = "no-store"
    return NewToken(token=services().accounts.add_own_token(principal, new.label, new.flow, new.expires_in_days))


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(principal: Annotated[Principal, authorized_for(AccountService.revoke_own_token)], id: str) -> None:
    services().accounts.revoke_own_token(principal, id)
