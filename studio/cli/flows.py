"""Commands on flow files."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from textwrap import indent
from typing import Annotated, Literal

import typer

from engine.errors import FlowError, WaylineError
from engine.flow.reading import bytes_of, read_file
from engine.flow.writing import export, write_file
from studio.cli.connect import open_services
from studio.cli.output import EXIT_REFUSED, Json, ToolFiles, print_err, print_json, print_out
from studio.tool_files import load_tools

File = Annotated[Path, typer.Argument(help="A flow file.", show_default=False)]


def check(file: File, tools: ToolFiles = None, json: Json = False) -> None:
    """Report every problem of a flow file. With --tools, its use of them is checked too."""
    from engine.flow import checks

    with redirect_stdout(sys.stderr):
        toolbox = load_tools(tools) if tools else None
    try:
        _, problems = checks.check(read_file(file), toolbox)
    except FlowError as error:
        problems = error.problems
    if json:
        print_json({"problems": [problem.as_json() for problem in problems]})
    else:
        print_out("\n".join(f"{p.severity} [{p.code}] {p.message}" for p in problems) or f"{file} has no problems.")
    if any(problem.severity == "error" for problem in problems):
        raise typer.Exit(EXIT_REFUSED)


def import_flow(
    file: File,
    json: Json = False,
    project: Annotated[str | None, typer.Option(help="Put it into this project.")] = None,
) -> None:
    """Add a flow file or a Dify app to the studio, and print its id."""
    from engine import dify
    from engine.flow import checks

    raw, notes = dify.read_or_convert(bytes_of(file))
    services, principal = open_services()
    row = services.flows.create(principal, raw, project)
    if json:
        print_json({"id": row.id, "name": row.name})
    else:
        print_out(row.id)
    errors = sum(problem.severity == "error" for problem in checks.check(raw)[1])
    remedy = "replace its unconverted nodes" if notes else f"see `wayline check {file}`"
    print_err(f'Imported "{row.name}".' + (f" It cannot run yet: {remedy}." if errors else ""))
    _print_notes(notes)


def convert(file: Annotated[Path, typer.Argument(help="An app exported from Dify.", show_default=False)]) -> None:
    """Print a Dify app as a flow file, and on standard error what needs a look."""
    from engine import dify

    raw, notes = dify.convert(bytes_of(file))
    sys.stdout.buffer.write(export(raw).encode())
    sys.stdout.flush()
    _print_notes(notes)


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        print_err(f"- {note}")


def export_flow(
    name: Annotated[str, typer.Argument(help="A saved flow's name or id.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
    form: Annotated[Literal["json", "python", "mermaid"], typer.Option("--as", help="The form to give it.")] = "json",
) -> None:
    """Print one of the studio's flows as a file."""
    from engine.workbench.exports import export_as

    services, principal = open_services()
    document = export_as(services.flows.find(principal, name).document, form)
    if output:
        write_file(output, document)
    else:
        sys.stdout.buffer.write(document.encode())


def publish(
    name: Annotated[str, typer.Argument(help="A saved flow's name or id.")],
    version: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="An earlier version, not the draft.")
    ] = None,
    override: Annotated[bool, typer.Option("--override", help="Even if it has not passed its gate. Audited.")] = False,
    reason: Annotated[str, typer.Option(help="With --override: why, for the audit log.")] = "",
) -> None:
    """Make a version the one that outside callers get."""
    services, principal = open_services()
    flow = services.flows.find(principal, name)
    warnings = services.publishing.publish(
        principal, flow.id, version or flow.version, override=override, reason=reason
    )
    print_err(f'Published version {version or flow.version} of "{flow.name}".')
    for warning in warnings:
        print_err(f"Warning: {warning.title}. {warning.detail}")


def test(
    file: File,
    live: Annotated[bool, typer.Option("--live", help="Ask the real models, and compare only the path.")] = False,
    model: Annotated[str | None, typer.Option(help="With --live: a LiteLLM model name, for every agent.")] = None,
    tools: ToolFiles = None,
    json: Json = False,
) -> None:
    """Replay a flow file's saved tests. No tool is called, and without --live no model."""
    from engine.blocking import block_on
    from engine.workbench.testing.saved_tests import configured_models, saved_tests

    if model and not live:
        raise WaylineError("A replay calls no model. Add --live, or leave --model out.")
    models = configured_models(model) if live else None
    found = [(saved.name, block_on(lambda saved=saved: saved.departure(models))) for saved in saved_tests(file)]
    failed = sum(departure is not None for _, departure in found)
    if json:
        print_json({"tests": [{"name": name, "passed": not why, "departure": why} for name, why in found]})
    else:
        print_out("\n".join(f"✗ {name}\n{indent(why, '  ')}" if why else f"✓ {name}" for name, why in found))
        print_out(f"{len(found) - failed} passed, {failed} failed.")
    raise typer.Exit(1 if failed else 0)


def schema() -> None:
    """Print the JSON Schema of a flow file."""
    from engine.flow.schema import flow_schema

    print_json(flow_schema())


def fmt(file: File) -> None:
    """Rewrite a flow file in canonical form."""
    write_file(file, export(read_file(file)))
