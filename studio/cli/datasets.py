"""Commands on datasets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.errors import WaylineError
from engine.flow.writing import write_file
from studio.cli.connect import open_services
from studio.cli.output import Json, print_err, print_json, print_out
from studio.cli.tables import read_table

if TYPE_CHECKING:
    from engine.services.datasets import Added

app = typer.Typer(help="Keep the tables of examples on which flows are evaluated.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="DATASET", help="Its name or id.")]
Into = Annotated[str | None, typer.Option(metavar="DATASET", help="Add the rows to this dataset.")]


@app.command("list")
def list_datasets(json: Json = False) -> None:
    """List the datasets."""
    services, principal = open_services()
    found = services.datasets.all(principal)
    if json:
        print_json([dataset.as_json() for dataset in found])
        return
    for one in found:
        print_out(f"{one.id}  {one.size:>6,} rows  {one.name}" + (f"  ({one.project})" if one.project else ""))


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="A CSV, JSON Lines or Excel file.")],
    name: Annotated[str | None, typer.Option(help="By default, the file's.")] = None,
    project: str | None = None,
    into: Into = None,
    delimiter: Annotated[str | None, typer.Option(help='A character, "tab", or "none" for one column.')] = None,
) -> None:
    """Save a table as a dataset, or add its rows to one. Prints the dataset's id."""
    from engine.services.datasets import Added

    if into and (name or project):
        raise WaylineError("--name and --project are for a new dataset. Leave them out, or leave out --into.")
    sheet = read_table(file, None, delimiter)
    services, principal = open_services()
    if into:
        _report(services.datasets.append(principal, services.datasets.find(principal, into).id, sheet))
    else:
        dataset = services.datasets.create(principal, name or file.stem, sheet, project=project)
        _report(Added(dataset, list(range(1, dataset.size + 1)), 0, sheet.notes))


@app.command()
def collect(
    flow: Annotated[str, typer.Argument(help="A saved flow's name or id.")],
    source: Annotated[Literal["decisions", "ratings", "runs"], typer.Option("--from")] = "decisions",
    into: Into = None,
    since: Annotated[str | None, typer.Option(help="A date, a time or an age. By default, 30 days ago.")] = None,
    until: str | None = None,
    step: Annotated[str | None, typer.Option(help="Of decisions: only those of this node.")] = None,
    rating: Literal["good", "bad"] | None = None,
    status: Literal["completed", "failed", "paused", "cancelled"] | None = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only so many of the latest.")] = None,
) -> None:
    """Make examples of a flow's edits and rejections, its ratings or its runs. Prints the dataset's id."""
    from engine.services.examples import Selection, period_of
    from engine.sheets import MAX_ROWS

    period = period_of(since, until, zone=None)
    selection = Selection(source, period, step, rating, status, min(limit or MAX_ROWS, MAX_ROWS))
    services, principal = open_services()
    target = services.datasets.find(principal, into).id if into else None
    _report(services.examples.collect(principal, services.flows.find(principal, flow).id, selection, target))


@app.command()
def export(dataset: Name, file: Annotated[Path, typer.Argument(help="It ends in .csv, .xlsx or .jsonl.")]) -> None:
    """Write a dataset to a file."""
    form = file.suffix.lower().removeprefix(".")
    if form not in ("csv", "xlsx", "jsonl"):
        raise WaylineError("Give a file whose name ends in .csv, .xlsx or .jsonl.")
    services, principal = open_services()
    content = services.datasets.export(principal, services.datasets.find(principal, dataset).id, form)
    write_file(file, content)


@app.command()
def rename(dataset: Name, name: str) -> None:
    """Give a dataset another name."""
    services, principal = open_services()
    services.datasets.rename(principal, services.datasets.find(principal, dataset).id, name)


@app.command()
def remove(dataset: Name) -> None:
    """Delete a dataset."""
    services, principal = open_services()
    services.datasets.delete(principal, services.datasets.find(principal, dataset).id)


def _report(added: "Added") -> None:
    for note in added.notes:
        print_err(note)
    skipped = f" Skipped, as added before: {added.skipped:,}." if added.skipped else ""
    print_err(f'Rows added to "{added.dataset.name}": {len(added.rows):,}.{skipped}')
    print_out(added.dataset.id)
