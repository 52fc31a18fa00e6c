"""The Use dialog's tab with a flow's limits, and the meter of a budget."""

from typing import Any

import reflex as rx

from engine import limits
from studio.components.basics import actions, callout, labelled, submit
from studio.components.widgets import Form
from studio.states.flow_limits import BudgetView, LimitsState


def budget_meter(budget: BudgetView) -> rx.Component:
    bar = rx.el.progress(value=budget.share, max=1, aria_label=f"The budget of {budget.flow}")
    return rx.el.div(
        rx.el.span(budget.text), rx.cond(budget.has_budget, bar), class_name="budget", data_level=budget.level
    )


def limits_tab() -> rx.Component:
    def field(name: str, **props: Any) -> rx.Component:
        return rx.el.input(
            name=name, default_value=LimitsState.saved[name], type="number", placeholder="No limit", **props
        )

    budget = labelled(
        "Monthly budget, in US dollars",
        field("monthly_budget", min=0, max=limits.MONTHLY_BUDGET, step="any"),
        "For models whose price is known. Once it is used up, runs stop and new ones are refused. Months go by UTC.",
    )
    at_once = labelled(
        "Runs at once",
        field("runs_at_once", min=1, max=limits.RUNS_AT_ONCE),
        "Further runs wait their turn, in order. A paused run holds no place.",
    )
    form = Form.create(
        rx.el.div(budget, at_once, class_name="two-columns limit-fields"),
        callout(LimitsState.error),
        actions(
            rx.el.small(rx.cond(LimitsState.is_saved, "Saved.", ""), role="status"), submit("Save", "save", "primary")
        ),
        on_send=LimitsState.save,
    )
    return rx.fragment(
        rx.el.p("These limits hold for every run of this flow, however it is started. They need no publishing."),
        rx.el.div(budget_meter(LimitsState.budget), rx.el.p(LimitsState.runs), class_name="two-columns"),
        rx.el.div(form, class_name="panel", key=LimitsState.form_key),
    )
