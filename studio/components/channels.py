"""The section of Settings for notifications."""

import reflex as rx


def channels() -> rx.Component:
    return rx.fragment()
