"""Routes that start a browser's session: the first account, an invitation, and single sign-on."""

import re
import secrets
from datetime import datetime
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.responses import RedirectResponse

from engine.errors import WaylineError
from engine.services import Principal, single_sign_on
from engine.services.accounts import SESSION_SECONDS, AccountService
from engine.services.single_sign_on import Callback, SingleSignOnService
from engine.settings import Settings
from studio.access import SESSION_COOKIE
from studio.api.routing import PooledRoute
from studio.api.rules import ANYONE, authorized_for, client_address
from studio.backend import services

router = APIRouter(route_class=PooledRoute)

SIGN_ON_COOKIE = "wayline_sign_on"  # the secret that binds a sign-on to its browser
# Why a sign-on failed, for the next page to show. In its address, any other site could put words in our mouth.
PROBLEM_COOKIE = "wayline_problem"
_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


class Credentials(BaseModel):
    """An account's name and password."""

    name: str = Field(max_length=200)
    password: str = Field(max_length=1000)


class FirstAccount(Credentials):
    """The first admin."""

    email: str | None = Field(default=None, max_length=300)


class SignInOptions(BaseModel):
    """How a person can get in."""

    has_accounts: bool
    single_sign_on: str | None = Field(description="The address at which it begins, if it is set up.")


class InvitationOffer(BaseModel):
    """The account that an invitation makes."""

    role: str
    name: str | None = Field(description="Without one, the colleague chooses.")
    email: str | None
    invited_by: str | None
    expires: datetime


class LinkRequest(BaseModel):
    """The account's own password."""

    password: str = Field(max_length=1000)


class ProviderAddress(BaseModel):
    """Where the person signs in at the provider."""

    url: str


@router.get("/session", dependencies=[ANYONE])
def sign_in_options() -> SignInOptions:
    return SignInOptions(has_accounts=services().accounts.exist(), single_sign_on=services().single_sign_on.start_url())


@router.post("/session", status_code=204, dependencies=[ANYONE])
def sign_in(credentials: Credentials, request: Request, response: Response) -> None:
    """Sets the cookie that a browser then sends. A program uses an API token instead."""
    token = services().accounts.sign_in(credentials.name, credentials.password, client_address(request))
    _set_cookie(request, response, SESSION_COOKIE, token, SESSION_SECONDS)


@router.delete("/session", status_code=204, dependencies=[ANYONE])
def sign_out(request: Request, response: Response) -> None:
    services().accounts.sign_out(request.cookies.get(SESSION_COOKIE, ""))
    response.delete_cookie(SESSION_COOKIE)


@router.post("/first-account", status_code=204)
def add_first_account(
    principal: Annotated[Principal, authorized_for(AccountService.add_first)],
    account: FirstAccount,
    request: Request,
    response: Response,
) -> None:
    """Makes the first admin, and signs them in. A studio without accounts answers only its own machine."""
    address = client_address(request)
    token = services().accounts.add_first(principal, account.name, account.password, account.email, address)
    _set_cookie(request, response, SESSION_COOKIE, token, SESSION_SECONDS)


@router.get("/join/{token}", dependencies=[ANYONE])
def read_invitation(token: str, response: Response) -> InvitationOffer:
    """This uses nothing up."""
    response.headers.update(_PRIVATE)
    return InvitationOffer.model_validate(services().account_invitations.find(token), from_attributes=True)


@router.post("/join/{token}", status_code=204, dependencies=[ANYONE])
def accept_invitation(token: str, credentials: Credentials, request: Request, response: Response) -> None:
    """Makes the account, and signs it in. The name counts only if the invitation has none."""
    address = client_address(request)
    session = services().account_invitations.accept(token, credentials.name, credentials.password, address)
    _set_cookie(request, response, SESSION_COOKIE, session, SESSION_SECONDS)


@router.get("/sso/start", status_code=303, response_class=RedirectResponse, dependencies=[ANYONE])
async def begin_sign_on(request: Request, next: str = "/", invitation: str | None = None) -> RedirectResponse:
    """Sends the browser to the OpenID provider. `next` is the path in the studio to open afterwards."""
    browser = _browser_secret(request)
    try:
        url = await services().single_sign_on.begin(browser, next, invitation)
    except WaylineError as error:
        return _show_problem(request, error)
    response = RedirectResponse(url, 303, _PRIVATE)
    _set_cookie(request, response, SIGN_ON_COOKIE, browser, single_sign_on.SIGN_ON_SECONDS)
    return response


@router.post("/sso/link")
async def begin_linking(
    principal: Annotated[Principal, authorized_for(SingleSignOnService.begin_linking)],
    proof: LinkRequest,
    request: Request,
    response: Response,
) -> ProviderAddress:
    """Whoever then signs in at the address, in this browser, can from then on sign in to the caller's account."""
    url = await services().single_sign_on.begin_linking(principal, browser := _browser_secret(request), proof.password)
    _set_cookie(request, response, SIGN_ON_COOKIE, browser, single_sign_on.SIGN_ON_SECONDS)
    return ProviderAddress(url=url)


@router.get("/sso/callback", status_code=303, response_class=RedirectResponse)
async def finish_sign_on(
    signed_in: Annotated[Principal, ANYONE],
    request: Request,
    state: str = "",
    code: str = "",
    error: str = "",
    error_description: str = "",
    iss: str = "",
) -> RedirectResponse:
    """The redirect URI to register with the provider."""
    callback = Callback(state, code, ": ".join(filter(None, [error, error_description])), iss)
    try:
        outcome = await services().single_sign_on.finish(
            _browser_secret(request), callback, signed_in, client_address(request)
        )
    except WaylineError as problem:
        return _show_problem(request, problem, "/settings/account" if signed_in.account else "/sign-in")
    response = RedirectResponse(outcome.destination, 303, _PRIVATE)
    if outcome.session:
        _set_cookie(request, response, SESSION_COOKIE, outcome.session, single_sign_on.SESSION_SECONDS)
    return response


def _browser_secret(request: Request) -> str:
    """The one that this browser has, so that sign-ons in two tabs both work, or else a new one."""
    secret = request.cookies.get(SIGN_ON_COOKIE, "")
    return secret if re.fullmatch(r"[0-9a-f]{64}", secret) else secrets.token_hex(32)


def _show_problem(request: Request, error: WaylineError, page: str = "/sign-in") -> RedirectResponse:
    response = RedirectResponse(page, 303, _PRIVATE)
    text = quote(str(error), safe="", errors="replace")
    _set_cookie(request, response, PROBLEM_COOKIE, text, 60, for_scripts=True)
    return response


def _set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int, *, for_scripts: bool = False
) -> None:
    addresses = (str(request.url), request.headers.get("origin", ""), Settings().url or "")
    is_secure = any(address.startswith("https:") for address in addresses)
    response.set_cookie(name, value, max_age=seconds, httponly=not for_scripts, samesite="lax", secure=is_secure)
