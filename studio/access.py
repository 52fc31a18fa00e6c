"""Who is calling, whether they may, and how often. The API and the pages both ask here."""

import time
from asyncio import to_thread
from functools import cache

from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import SlidingWindowCounterRateLimiter

from engine.errors import Forbidden, TooMany, WaylineError
from engine.settings import Settings
from engine.store.accounts import Account
from studio.services import runner

COOKIE = "wayline_session"
ANYONE = "anyone"  # in place of a role
OWNER = Account("", "admin")  # without accounts, whoever is at this machine

_limiter = SlidingWindowCounterRateLimiter(MemoryStorage())


class SignedOut(Forbidden):
    pass


async def identify(token: str | None) -> Account | None:
    """Asked anew at each request, so that a token that is revoked stops working at once."""

    def look_up() -> Account | None:
        accounts = runner().store.accounts
        return (accounts.holder_of(token) if token else None) if accounts.exist() else OWNER

    return await to_thread(look_up)


def demand(account: Account | None, role: str) -> None:
    if role == ANYONE:
        return
    if account is None:
        raise SignedOut("Sign in first. A program sends an API token, as Authorization: Bearer TOKEN.")
    if not account.may_act_as(role):
        raise Forbidden(f"This needs the role {role}, and {account.name} is an {account.role}. Ask an admin.")


def count_request(caller: str) -> None:
    rate = request_rate()
    if not _limiter.hit(rate, caller):
        wait = _limiter.get_window_stats(rate, caller).reset_time - time.time()
        raise TooMany(f"The limit is {rate.amount:,} requests in {rate.get_expiry()} s. Slow down.", max(wait, 1))


@cache
def request_rate() -> RateLimitItem:
    try:
        return parse(Settings().rate_limit)
    except ValueError:
        raise WaylineError("WAYLINE_RATE_LIMIT cannot be read. Write it like 6000/minute.") from None
