"""The dialog that shows how other systems use a flow."""

import reflex as rx


def ways_in_dialog() -> rx.Component:
    return rx.fragment()
