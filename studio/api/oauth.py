"""Routes that sign a connection in to a service, with OAuth."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel
from starlette.responses import RedirectResponse

from engine.services import Principal
from engine.services.sign_ins import SignInService
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services
from studio.settings_pages import page_of_type

router = APIRouter(prefix="/oauth", tags=["connections"], route_class=PooledRoute)


class SignInRequest(BaseModel):
    """The connection to sign in."""

    type: str
    name: str


class SignInAddress(BaseModel):
    """Where the person signs in."""

    url: str


@router.post("/sign-in")
async def begin_sign_in(
    principal: Annotated[Principal, authorized_for(SignInService.begin)], connection: SignInRequest
) -> SignInAddress:
    """The caller opens the address in a browser that is signed in to the studio with the same account."""
    return SignInAddress(url=await services().sign_ins.begin(principal, connection.type, connection.name))


@router.get("/callback", status_code=303, response_class=RedirectResponse)
def finish_sign_in(
    principal: Annotated[Principal, authorized_for(SignInService.finish)],
    state: str = "",
    code: str = "",
    error: str = "",
    error_description: str = "",
    iss: str = "",
) -> RedirectResponse:
    """The redirect URI. It leads on to the connection's page in Settings, which shows the outcome."""
    problem = ": ".join(filter(None, [error, error_description]))
    page = page_of_type(services().sign_ins.finish(principal, state, code, problem, iss))
    return RedirectResponse(page.path, 303, {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"})
