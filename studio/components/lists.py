"""What the lists of runs and of requests share."""

from collections.abc import Callable
from typing import Any

import reflex as rx

from studio.components.basics import icon, status, tag
from studio.components.widgets import ListFilters, TimeAgo
from studio.states.history import RunListItem


def filter_bar(state: Any, what: str, *more: dict[str, Any]) -> rx.Component:
    flows = dropdown_filter_spec("flow", "Flow", "All flows", state.flows)
    return ListFilters.create(what=what, choices=[flows, *more], on_change=state.load)


def search_box(what: str, text: Any) -> rx.Component:
    field = rx.el.input(
        type="search", name="text", placeholder=f"Search {what}", aria_label=f"Search {what}", default_value=text
    )
    return rx.el.label(icon("search"), field, class_name="search")


def dropdown_filter_spec(name: str, label: str, everything: str, options: Any) -> dict[str, Any]:
    """A filter, whose `name` is that of its parameter in the address."""
    return {"name": name, "label": label, "everything": everything, "options": options}


def run_list(runs: list[RunListItem], checkbox: Callable[[RunListItem], rx.Component] | None = None) -> rx.Component:
    def line(run: RunListItem) -> rx.Component:
        return rx.el.li(
            *([checkbox(run)] if checkbox else []),
            rx.el.a(
                rx.el.span(status(run.status)),
                rx.el.span(rx.el.strong(run.title), rx.el.span(rx.foreach(run.tags, tag), class_name="chips")),
                rx.el.span(run.input),
                rx.el.span(run.outcome, class_name="muted"),
                rx.el.span(rx.el.small(TimeAgo.create(time=run.created)), rx.el.small(run.usage)),
                href=f"/runs/{run.id}",
            ),
            class_name="selectable-row" if checkbox else None,
            key=run.id,
        )

    return rx.el.ul(rx.foreach(runs, line), class_name="list runs", aria_label="Runs")
