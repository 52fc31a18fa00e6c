"""Live updates: the server pushes a new revision when the database changes, and the page then refreshes itself."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

import reflex as rx
from starlette.requests import cookie_parser

from engine.errors import StoreError
from studio import access
from studio.backend import services

_PUSH_INTERVAL_SECONDS = 1  # at least, so that a burst of changes costs one refresh
_BACKOFF_FACTOR = 10


class LiveState(rx.State):
    """A tab's subscription to changes. `assets/ui/LiveUpdates.jsx` reacts to its revision."""

    revision: float = 0

    _not_before: float = 0  # see `backing_off_refresh`
    _delayed_page: str = ""

    @rx.event(background=True)
    async def subscribe(self) -> None:
        """Each page load starts this. Reflex cancels it at the next one, and when the tab disconnects."""
        session = cookie_parser(self.router.headers.cookie).get(access.SESSION_COOKIE)
        async with aclosing(services().changes.subscribe()) as changes:
            async for _ in changes:
                async with self:
                    delay = self._not_before - time.monotonic() if self._delayed_page == self.router.url.path else 0
                await asyncio.sleep(max(delay, 0))
                is_last = await _is_revoked(session)  # the refresh that it causes leads to the sign-in page
                async with self:
                    self.revision = time.time()
                if is_last:
                    return
                await asyncio.sleep(_PUSH_INTERVAL_SECONDS)


async def force_refresh(state: rx.State) -> None:
    """Make the page refresh, though the database has not changed."""
    (await state.get_state(LiveState)).revision = time.time()


@asynccontextmanager
async def backing_off_refresh(state: rx.State, at_least: float = 0) -> AsyncIterator[None]:
    """Time a query, and delay the page's next refresh in proportion, or by `at_least` seconds.

    A search may read every run.
    """
    began = time.monotonic()
    yield
    live = await state.get_state(LiveState)
    live._not_before = began + max((time.monotonic() - began) * _BACKOFF_FACTOR, at_least)
    live._delayed_page = state.router.url.path


async def _is_revoked(session: str | None) -> bool:
    try:
        return not (await access.authenticate(session)).role
    except StoreError:
        return False
