"""Identifies the caller of each route, and refuses those who may not call its use case."""

from typing import Any

from fastapi import Depends, Request
from starlette.requests import HTTPConnection

from engine.addresses import network_of
from engine.services.permissions import ANONYMOUS, Principal, UseCase
from studio import access
from studio.api.revocation import remember_caller


def authorized_for(use_case: UseCase | str) -> Any:
    """A dependency that gives a route its principal: `Annotated[Principal, authorized_for(FlowService.save)]`.

    The service checks the permission too. Asking first means that a refusal comes before the body is validated.
    """

    async def authenticate(request: Request) -> Principal:
        token = request_token(request)
        principal = await access.authenticate(token) if token or use_case != access.ANYONE else ANONYMOUS
        caller = principal.account or "" if principal.role else f"from {network_of(client_address(request))}"
        access.enforce_rate_limit(caller)
        access.check_access(principal, use_case)
        if token and principal.account and use_case != access.ANYONE:
            remember_caller(request.scope, token, principal)
        return principal

    return Depends(authenticate)


ANYONE = authorized_for(access.ANYONE)


def request_token(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.cookies.get(access.SESSION_COOKIE)


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""
