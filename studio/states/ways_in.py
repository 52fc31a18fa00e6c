"""The dialog that shows how other systems use a flow."""

import reflex as rx


class WaysInState(rx.State):
    is_open: bool = False

    @rx.event
    def arrive(self) -> None:
        self.is_open = False

    @rx.event
    def open(self) -> None:
        self.is_open = True
