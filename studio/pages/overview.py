"""The overview: what ran, what failed and why, and what waits."""

from typing import Any

import reflex as rx

from studio.components.basics import button, callout, empty, icon, labelled, loading, submit, tag
from studio.components.flow_limits import budget_meter
from studio.components.recovery import recover_buttons, recovery_dialog
from studio.components.shell import shell
from studio.components.widgets import BarChart, Form, TimeAgo
from studio.states.flow_limits import BudgetView
from studio.states.overview import FIRST_FAILURES, PERIODS, OverviewState
from studio.states.overview_view import STATUSES, FailureLine, Figure, FlowLine, WaitingLine
from studio.states.recovery import RecoveryState

_COLUMNS = ("Runs", *(status.capitalize() for status in STATUSES), "Tokens", "Cost")


def overview_page() -> rx.Component:
    periods = (
        rx.el.button(label, on_click=OverviewState.choose_period(name), aria_pressed=OverviewState.period == name)
        for name, label in PERIODS.items()
    )
    report = rx.cond(
        OverviewState.flows,
        rx.fragment(_headline(), _plots(), _failures(), _waiting(), _budgets(), _flows()),
        rx.fragment(_nothing_ran(), rx.cond(OverviewState.waiting, _waiting()), _budgets()),
    )
    content = rx.el.main(
        rx.el.header(
            rx.el.div(rx.el.h1("Overview"), rx.el.p(OverviewState.description, class_name="muted")),
            rx.el.div(*periods, class_name="tabs", role="group", aria_label="Period"),
        ),
        rx.cond(OverviewState.period == "custom", _custom_period()),
        rx.cond(OverviewState.is_loaded, rx.cond(OverviewState.error, callout(OverviewState.error), report), loading()),
        class_name="page overview",
    )
    return shell(content, recovery_dialog(), refresh=[OverviewState.refresh])


def _custom_period() -> rx.Component:
    def field(label: str, name: str, value: Any) -> rx.Component:
        return labelled(label, rx.el.input(type="datetime-local", name=name, default_value=value, key=value))

    fields = field("From", "since", OverviewState.since), field("Until", "until", OverviewState.until)
    return Form.create(
        rx.el.div(*fields, submit("Show", "show"), class_name="period-fields"), on_send=OverviewState.choose_times
    )


def _nothing_ran() -> rx.Component:
    longer = button("Show the last 30 days", on_click=OverviewState.choose_period("30d"))
    evaluations = OverviewState.headline.evaluations
    return empty(
        "chart-column",
        "No runs in this period",
        rx.el.p("Once flows run, this page shows how they did, what they cost, and what needs your attention."),
        rx.cond(evaluations.href, rx.el.p(rx.el.a(f"Evaluations cost {evaluations.text}.", href=evaluations.href))),
        rx.cond(OverviewState.period == "30d", rx.el.a("Open a flow", href="/", class_name="button"), longer),
    )


def _linked(figure: Figure, *content: Any, **props: Any) -> rx.Component:
    """A link to what the figure counts, unless that is nothing."""
    return rx.cond(figure.href, rx.el.a(*content, href=figure.href, **props), rx.el.span(*content, **props))


def _headline() -> rx.Component:
    def tile(label: str, figure: Figure, *notes: tuple[Figure, str], tone: str = "") -> rx.Component:
        more = (rx.cond(note.href, rx.el.a(f"{note.text} {words}", href=note.href)) for note, words in notes)
        main = _linked(figure, rx.el.span(label), " ", rx.el.strong(figure.text), class_name=f"main-figure {tone}")
        return rx.el.li(main, rx.el.small(*more), class_name="panel")

    seen = OverviewState.headline
    return rx.el.ul(
        tile("Runs", seen.runs, (seen.completed, "completed")),
        tile("Need attention", seen.needs_attention, (seen.rejected, "rejected, not counted"), tone="error"),
        tile("Waiting now", seen.waiting, tone="warning"),
        tile("Cost", seen.cost, (seen.tokens, "tokens"), (seen.evaluations, "more for evaluations")),
        class_name="headline",
        aria_label="Totals",
    )


def _plots() -> rx.Component:
    bars, unit = OverviewState.bars, OverviewState.unit
    return rx.el.div(
        BarChart.create(title=f"Runs by {unit}", bars=bars, series=list(STATUSES)),
        BarChart.create(title=f"Cost by {unit}", bars=bars, series=["cost"], is_money=True),
        class_name="plots",
    )


def _section(title: str, *content: rx.Component) -> rx.Component:
    return rx.el.section(rx.el.h2(title), *content, class_name="stack", aria_label=title)


def _all_clear(text: str) -> rx.Component:
    return rx.el.p(icon("circle-check"), text, class_name="panel all-clear")


def _failures() -> rx.Component:
    def line(failure: FailureLine) -> rx.Component:
        place = rx.el.span(
            rx.el.strong(failure.flow), rx.cond(failure.node, rx.el.span(" at ", rx.el.code(failure.node)))
        )
        return rx.el.li(
            rx.el.a(
                rx.el.span(failure.count, class_name="status", data_status="failed"),
                rx.el.div(place, rx.el.p(failure.message)),
                href=f"/runs?{failure.query}",
            ),
            rx.el.div(
                rx.el.a("Latest: ", TimeAgo.create(time=failure.last), href=f"/runs/{failure.run}", class_name="link"),
                recover_buttons(RecoveryState.ask_about_matching, failure.query, is_published=failure.is_published),
                class_name="group-actions",
            ),
            key=failure.query,
        )

    failures, shows_all = rx.Var.create(OverviewState.failures), rx.Var.create(OverviewState.shows_all_failures)
    toggle = button(
        rx.cond(shows_all, "Show fewer", f"Show all {failures.length()} causes"),
        variant="small",
        on_click=OverviewState.show_all_failures(~shows_all),
    )
    unlisted, everything = OverviewState.unlisted_failures, OverviewState.headline.needs_attention
    rest = rx.el.a(f"{unlisted} more runs have other causes", href=everything.href, class_name="link")
    return _section(
        "Failures",
        rx.cond(
            OverviewState.failures,
            rx.el.ul(
                rx.foreach(rx.cond(shows_all, failures, failures[:FIRST_FAILURES]), line), class_name="list groups"
            ),
            _all_clear("No run from this period needs attention."),
        ),
        rx.el.div(
            rx.cond(failures.length() > FIRST_FAILURES, toggle), rx.cond(unlisted, rest), class_name="more-groups"
        ),
    )


def _waiting() -> rx.Component:
    def line(group: WaitingLine) -> rx.Component:
        return rx.el.li(
            rx.el.a(
                rx.el.span(group.count, class_name="status", data_status="paused"),
                rx.el.div(rx.el.span("For ", rx.el.strong(group.deciders))),
                rx.el.small("Longest wait: ", TimeAgo.create(time=group.oldest, is_duration=True)),
                href=f"/inbox?{group.query}",
            ),
            key=group.query,
        )

    listed = rx.el.ul(rx.foreach(OverviewState.waiting, line), class_name="list groups")
    return _section("Waiting now", rx.cond(OverviewState.waiting, listed, _all_clear("Nothing waits for a person.")))


def _budgets() -> rx.Component:
    def line(budget: BudgetView) -> rx.Component:
        link = rx.el.a(rx.el.strong(budget.flow), budget_meter(budget), href=f"/flows/{budget.flow_id}")
        return rx.el.li(link, key=budget.flow_id)

    listed = rx.el.ul(rx.foreach(OverviewState.budgets, line), class_name="list budgets")
    return rx.cond(OverviewState.budgets, _section("Monthly budgets", listed))


def _flows() -> rx.Component:
    def cell(figure: Figure) -> rx.Component:
        return rx.el.td(_linked(figure, figure.text), data_counts=figure.name)

    def row(flow: FlowLine) -> rx.Component:
        name = rx.cond(flow.href, rx.el.a(flow.name, href=flow.href), rx.fragment(flow.name, " ", tag(flow.tag)))
        return rx.el.tr(rx.el.th(name, scope="row"), rx.foreach(flow.figures, cell))

    head = rx.el.thead(rx.el.tr(*(rx.el.th(name, scope="col") for name in ("Flow", *_COLUMNS))))
    table = rx.el.table(head, rx.el.tbody(rx.foreach(OverviewState.flows, row)), class_name="grid-table figures")
    return _section("Flows", rx.el.div(table, class_name="figures-frame"))
