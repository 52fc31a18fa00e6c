"""Commands on the gate that a flow's versions must pass before they are published."""

from dataclasses import asdict
from typing import Annotated

import typer

from engine.errors import NotFound
from studio.cli.connect import open_services
from studio.cli.evaluations import ForegroundEvaluation, parse_minimum
from studio.cli.output import Json, ToolFiles, print_err, print_json, print_out
from studio.cli.triggers import SavedFlow

app = typer.Typer(help="Keep the gate that a version must pass to be published.", no_args_is_help=True)

Version = Annotated[int | None, typer.Option(min=1, max=2**31 - 1, help="An earlier version, not the draft.")]


@app.command("set")
def set_gate(
    flow: SavedFlow,
    dataset: Annotated[str, typer.Option(metavar="NAME", help="A saved dataset.")],
    minimums: Annotated[list[str], typer.Option("--min", metavar="SCORER=MEAN", help="May be repeated.")],
    column: Annotated[
        str | None, typer.Option(help='The input, if not the dataset\'s own. "" is the whole row.')
    ] = None,
    repin: Annotated[bool, typer.Option("--repin", help="Replace the pinned scorers with the draft's.")] = False,
) -> None:
    """Give a flow a gate, or change it. A new gate pins the draft's scorers."""
    services, principal = open_services()
    id, dataset = services.flows.find(principal, flow).id, services.datasets.find(principal, dataset).id
    wanted = dict(map(parse_minimum, minimums))
    services.gates.set(principal, id, dataset, wanted, column=False if column is None else column or None, repin=repin)
    show(id)


@app.command()
def show(flow: SavedFlow, version: Version = None, json: Json = False) -> None:
    """Print a flow's gate, and whether the draft passes it."""
    services, principal = open_services()
    saved = services.flows.find(principal, flow)
    version = version or saved.version
    gate, verdict = services.gates.get(principal, saved.id), services.gates.verdict(principal, saved.id, version)
    if not (gate and verdict):
        raise NotFound(f'"{saved.name}" has no gate. Set one with: wayline gate set')
    if json:
        print_json(asdict(gate) | {"version": version, "verdict": asdict(verdict)})
        return
    minimums = ", ".join(f"{name} at least {least:g}" for name, least in gate.minimums.items())
    pinned = f"The scorers are pinned as they were in version {gate.scorers_version}."
    print_out("\n".join([f'On "{gate.dataset_name}": {minimums}. {pinned}', *gate.notes, verdict.message]))


@app.command()
def run(
    flow: SavedFlow,
    version: Version = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start anew, even if this was cut off before.")] = False,
    tools: ToolFiles = None,
    json: Json = False,
) -> None:
    """Evaluate the draft as its gate needs. The exit status is 1 if it does not pass."""
    services, principal = open_services(tools)
    saved = services.flows.find(principal, flow)
    request, _ = services.gates.plan(principal, saved.id, version or saved.version)
    minimums = gate.minimums if (gate := services.gates.get(principal, saved.id)) else {}
    session = ForegroundEvaluation(json, tools, None)
    raise typer.Exit(session.start(saved.id, request, minimums, only_estimate=False, fresh=fresh))


@app.command()
def remove(flow: SavedFlow) -> None:
    """Remove a flow's gate, so that any version can be published."""
    services, principal = open_services()
    saved = services.flows.find(principal, flow)
    had_gate = services.gates.get(principal, saved.id)
    services.gates.remove(principal, saved.id)
    print_err(f'Removed the gate of "{saved.name}".' if had_gate else f'"{saved.name}" had no gate.')
