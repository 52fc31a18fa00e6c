"""Commands that recover failed runs, and that set a flow's limits."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import WaylineError
from studio.cli.connect import open_services
from studio.cli.output import EXIT_STATUS, Json, ToolFiles, print_err, print_json, print_out
from studio.cli.triggers import SavedFlow

if TYPE_CHECKING:
    from engine.services import Principal, Services
    from engine.services.recovery import RecoveryReport

app = typer.Typer()


@app.command()
def recover(
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Failed runs' ids.")] = None,
    every: Annotated[bool, typer.Option("--all", help="All that need attention.")] = False,
    flow: Annotated[str, typer.Option(help="Those of this saved flow.", show_default=False)] = "",
    since: Annotated[str, typer.Option(help="Those started since then, like 2026-01-31.", show_default=False)] = "",
    until: Annotated[str, typer.Option(help="Those started before then.", show_default=False)] = "",
    node: Annotated[str, typer.Option(help="Those that failed at this node.", show_default=False)] = "",
    cause: Annotated[str, typer.Option(help="Those with this cause, from the overview.", show_default=False)] = "",
    published: Annotated[
        bool, typer.Option("--published", help="Run them again from the failed step, on the published version.")
    ] = False,
    repeat_effects: Annotated[
        bool, typer.Option("--repeat-effects", help="With --published: even if a step that has acted may act again.")
    ] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Only queue them, for a studio or a worker.")] = False,
    tools: ToolFiles = None,
    json: Json = False,
) -> None:
    """Resume many failed runs, or run them again on the published version."""
    from engine.blocking import block_on
    from engine.services.history import Filter
    from studio.cli.session import redirect_tool_output

    query = {"flow": flow, "since": since, "until": until, "node": node, "cause": cause}
    if bool(runs) == (every or any(query.values())):
        raise WaylineError("Name the runs either by their ids, or with --all or filters such as --flow and --since.")
    if repeat_effects and not published:
        raise WaylineError("--repeat-effects goes with --published. A resume repeats no finished step.")
    services, principal = open_services(tools)
    chosen = runs or Filter.from_query(query | {"flow": flow and services.flows.find(principal, flow).id}, zone=None)

    async def work() -> tuple[RecoveryReport, dict[str, str]]:
        action = "replace" if published else "resume"
        report = await services.recovery.recover(principal, chosen, action, repeat_effects=repeat_effects)
        ids = [done.replaced_by or done.run for done in report.done]
        if ids and not (no_wait or json):
            print_err(f"Queued: {len(ids):,}. If this is stopped, a studio or a worker goes on with them.")
        return report, dict.fromkeys(ids, "running") if no_wait else await _wait_for(services, principal, ids)

    with redirect_tool_output():
        report, statuses = block_on(work)
    if json:
        done = [one.model_dump() | {"status": statuses[one.replaced_by or one.run]} for one in report.done]
        print_json(report.model_dump() | {"done": done})
    else:
        _print_report(report, statuses)
    ends = {0} if no_wait else {EXIT_STATUS[status] for status in statuses.values()}
    raise typer.Exit(1 if report.skipped or 1 in ends else max(ends, default=0))


@app.command()
def limits(
    flow: SavedFlow,
    monthly_budget: Annotated[
        str | None, typer.Option(metavar="DOLLARS|none", help="The most to spend on models in a month, in UTC.")
    ] = None,
    runs_at_once: Annotated[str | None, typer.Option(metavar="N|none", help="Further runs wait their turn.")] = None,
    json: Json = False,
) -> None:
    """Show or set a saved flow's monthly budget, and its limit on runs at once."""
    services, principal = open_services()
    given, id = (
        {"monthly_budget": monthly_budget, "runs_at_once": runs_at_once},
        services.flows.find(principal, flow).id,
    )
    changes = {name: None if text.lower() == "none" else text for name, text in given.items() if text is not None}
    found = services.limits.set(principal, id, changes) if changes else services.limits.of_flow(principal, id)
    if json:
        print_json(found.model_dump())
        return
    budget = "No budget" if found.monthly_budget is None else "Budget used up" if found.is_used_up else "Budget"
    print_out(f"{budget}: {found.describe_spending()}")
    print_out(f"{'Runs at once' if found.runs_at_once else 'No limit on runs at once'}: {found.describe_runs()}")


async def _wait_for(services: Services, principal: Principal, runs: list[str]) -> dict[str, str]:
    """Each run's status once it has ended or paused. A run that no other process takes is executed here."""
    import asyncio

    from engine.limits import RECOVERED_AT_ONCE

    statuses, remaining = {}, iter(runs)

    async def follow() -> None:
        for run in remaining:
            statuses[run] = (await services.runs.wait(principal, run)).status

    await asyncio.gather(*(follow() for _ in range(RECOVERED_AT_ONCE)))
    return statuses


def _print_report(report: RecoveryReport, statuses: dict[str, str]) -> None:
    for done in report.done:
        what = f"replaced by {done.replaced_by}" if done.replaced_by else "resumed"
        repeats = f", repeating {', '.join(done.repeats)}" if done.repeats else ""
        print_out(f"{done.run}  {what}{repeats}: {statuses[done.replaced_by or done.run]}")
    for skipped in report.skipped:
        print_out(f"{skipped.run}  skipped: {skipped.message}")
    counts = Counter(statuses.values()) + Counter(skipped=len(report.skipped))
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    print_err(f"{summary}." if summary else "No run that needs attention matches.")
    if any(skipped.repeats for skipped in report.skipped):
        print_err("To let steps act again, add --repeat-effects. To keep to the old version, leave out --published.")
    if report.has_more:
        print_err("More runs match than one command takes. Give it again for the older ones.")
