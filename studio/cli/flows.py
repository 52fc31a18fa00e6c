"""Commands on flow files."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import FlowError
from engine.flow.reading import read_file
from engine.flow.writing import export, write_file
from studio.cli.output import REFUSED, Json, ToolFiles, complain, print_json, say
from studio.services import open_configured_store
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
        say("\n".join(f"{p.severity} [{p.code}] {p.message}" for p in problems) or f"{file} has no problems.")
    if any(problem.severity == "error" for problem in problems):
        raise typer.Exit(REFUSED)


def import_flow(file: File, json: Json = False) -> None:
    """Add a flow file to the studio, and print its id."""
    from engine.flow import checks

    raw = read_file(file)
    row = open_configured_store().flows.create(raw)
    if json:
        print_json({"id": row.id, "name": row.name})
    else:
        say(row.id)
    errors = sum(problem.severity == "error" for problem in checks.check(raw)[1])
    complain(f'Imported "{row.name}".' + (f" It cannot run yet: see `wayline check {file}`." if errors else ""))


def export_flow(
    name: Annotated[str, typer.Argument(help="A saved flow's name or id.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.")] = None,
) -> None:
    """Print one of the studio's flows as a file."""
    document = open_configured_store().flows.find(name).document
    if output:
        write_file(output, document)
    else:
        sys.stdout.buffer.write(document.encode())


def fmt(file: File) -> None:
    """Rewrite a flow file in canonical form."""
    write_file(file, export(read_file(file)))
