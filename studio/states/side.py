"""The panel beside the canvas: the inspector, unless the chat, the versions or the tests have its place."""

import reflex as rx


class SideState(rx.State):
    shown: str = rx.SessionStorage("")  # in the browser, so that it outlives a restart

    @rx.event
    def toggle(self, panel: str) -> None:
        self.shown = "" if self.shown == panel else panel

    @rx.event
    def make_room_to_edit(self) -> None:
        if self.shown in ("versions", "tests"):
            self.shown = ""


async def is_shown(state: rx.State, panel: str) -> bool:
    return (await state.get_state(SideState)).shown == panel and state.router.url.path.startswith("/flows/")
