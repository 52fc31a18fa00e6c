"""The notification channels in Settings."""

import reflex as rx


class ChannelsState(rx.State):
    error: str = ""

    @rx.event
    def load(self) -> None:
        self.error = ""
