"""Everything that waits for a person, across flows."""

from dataclasses import replace

import reflex as rx

from engine.values import shorten
from studio.services import runner
from studio.states.approval import ApprovalState, Request
from studio.states.shell import Then, id_in_address
from studio.states.wording import Editable

SHOWN = 200


class InboxState(rx.State):
    is_loaded: bool = False
    requests: list[Request] = []

    @rx.event
    async def load(self) -> Then:
        await self._list()
        return ApprovalState.open(id) if (id := id_in_address(self)) else None

    @rx.event
    async def pulse(self) -> Then:
        await self._list()
        return ApprovalState.offer("")

    async def _list(self) -> None:
        requests = [
            replace(
                request,
                schema="",
                message=shorten(request.message, 200),
                value=Editable(shorten(request.value.text, 240)),
            )
            for request in map(Request.of, await runner().waiting(SHOWN))
        ]
        if requests != self.requests:
            self.requests = requests
        self.is_loaded = True
