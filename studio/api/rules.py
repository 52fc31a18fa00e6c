"""Each route names the least role that may call it, as `dependencies=[EDITOR]`."""

from dataclasses import dataclass

from fastapi import Depends, Request

from engine.store.accounts import Account
from engine.store.audit import acting
from studio import access


@dataclass(frozen=True)
class Rule:
    role: str

    async def __call__(self, request: Request) -> Account | None:
        token = token_of(request)
        account = await access.identify(token) if token or self.role != access.ANYONE else None
        access.count_request(account.name if account else f"from {address_of(request)}")
        access.demand(account, self.role)
        acting.set(account.name or None if account else None)
        return account


ANYONE, APPROVER, EDITOR, ADMIN = (Depends(Rule(role)) for role in (access.ANYONE, "approver", "editor", "admin"))


def token_of(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.cookies.get(access.COOKIE)


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""
