"""Commands on runs."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import JsonValue

from engine import limits
from engine.errors import WaylineError
from engine.flow.document import RawJson
from engine.flow.reading import read_file
from engine.runs.decisions import UNEDITED, Decision
from engine.runs.results import Result, Status
from engine.text import decode
from engine.values import parse_json
from studio.cli.connect import open_services
from studio.cli.evaluations import ForegroundEvaluation
from studio.cli.files import FileOptions, FileSaver, SaveFolder, with_file_options
from studio.cli.flows import File
from studio.cli.output import (
    EXIT_STATUS,
    Json,
    ToolFiles,
    format_run_summary,
    print_err,
    print_json,
    print_json_list,
    print_out,
    print_result,
)
from studio.cli.progress import format_step_line
from studio.cli.session import ForegroundRun
from studio.cli.tables import ForegroundTableRun, check_output_file

Events = Annotated[bool, typer.Option("--events", help="Print one JSON event a line, and nothing else.")]
Model = Annotated[str | None, typer.Option(help="A LiteLLM model name, for every agent.")]
Comment = Annotated[str, typer.Option(help="Kept with the decision.", show_default=False)]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="For a table: a .csv, .xlsx or .jsonl of the results.")
]
Since = Annotated[
    str, typer.Option(help="Started then or later: a date, a time, or an age such as 24h or 7d.", show_default=False)
]
Until = Annotated[str, typer.Option(help="Started before then.", show_default=False)]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id.")]
InterruptId = Annotated[str, typer.Argument(metavar="ID", help="An interrupt's id.")]


def run(
    file: File,
    input: Annotated[str | None, typer.Argument(help="The input, as text; - reads standard input.")] = None,
    input_json: Annotated[str | None, typer.Option(help="The input, as JSON; - reads standard input.")] = None,
    files: FileOptions = None,
    save: SaveFolder = None,
    thread: Annotated[str | None, typer.Option(metavar="ID", help="Carry on this conversation.")] = None,
    model: Model = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Agents give their samples; no model is called.")
    ] = False,
    breakpoints: Annotated[
        list[str] | None, typer.Option("--break", metavar="NODE", help="Pause before this node. May be repeated.")
    ] = None,
    each: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Run once for each row: CSV, JSON Lines or Excel.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="For a table: the input is this column, not the whole row.")
    ] = None,
    delimiter: Annotated[
        str | None, typer.Option(help='For a CSV table: a character, "tab", or "none" if it has one column.')
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="For a table: how many rows run at once.")] = 4,
    output: Output = None,
    tools: ToolFiles = None,
    json: Json = False,
    events: Events = False,
) -> None:
    """Run a flow file until it ends or waits for a person."""
    if input is not None and input_json is not None:
        raise WaylineError("Give the input either as text or with --input-json, not both.")
    flow = read_file(file)
    if each:
        if breakpoints:
            raise WaylineError("--break is for one run, not for a table. Leave out --break or --each.")
        if files or (input, input_json, thread) != (None, None, None):
            raise WaylineError("With --each the table is the input, and its rows share no thread. Leave those out.")
        from engine.services.tables import TableRunOptions

        table = ForegroundTableRun(json, events, tools, output, save)
        raise typer.Exit(table.start(flow, each, delimiter, TableRunOptions(column, concurrency, model, rehearse)))
    if column or delimiter or output:
        raise WaylineError("--column, --delimiter and --output are for a table. Name one with --each.")
    value = (
        _argument_or_stdin(input or "")
        if input_json is None
        else _parse_json_argument(_argument_or_stdin(input_json), "--input-json")
    )
    if files:
        value = with_file_options(files, value, _input_schema_of(flow))
    session = ForegroundRun(json, events, tools, save)
    _exit_with_status(
        session.execute(
            lambda services, principal: services.runs.start_unsaved(
                principal, flow, value, thread=thread, model=model, rehearse=rehearse, breakpoints=breakpoints or ()
            )
        )
    )


def approve(
    id: InterruptId,
    value: Annotated[str | None, typer.Option(help="An edited value, as JSON.")] = None,
    state: Annotated[str | None, typer.Option(help="At a breakpoint: variables to set, as a JSON object.")] = None,
    step: Annotated[bool, typer.Option("--step", help="At a breakpoint: pause again before the next node.")] = False,
    files: FileOptions = None,
    comment: Comment = "",
    save: SaveFolder = None,
    tools: ToolFiles = None,
    json: Json = False,
    events: Events = False,
) -> None:
    """Approve what waits, or pass a breakpoint, and carry the run on."""
    edit: dict[str, Any] = {} if value is None else {"value": _parse_json_argument(value, "--value")}
    if state is not None:
        edit["state"] = _parse_json_argument(state, "--state")
        if not isinstance(edit["state"], dict):
            raise WaylineError("""--state must be a JSON object, as in '{"count": 3}'.""")
    _exit_with_status(
        ForegroundRun(json, events, tools, save).decide(
            id, Decision(decision="step" if step else "approve", comment=comment, **edit), files
        )
    )


def reject(
    id: InterruptId,
    comment: Comment = "",
    save: SaveFolder = None,
    tools: ToolFiles = None,
    json: Json = False,
    events: Events = False,
) -> None:
    """Reject what waits, and carry the run on."""
    _exit_with_status(ForegroundRun(json, events, tools, save).decide(id, Decision(decision="reject", comment=comment)))


def choose(
    id: InterruptId,
    choice: Annotated[str, typer.Argument(help="One of the approval's further choices.")],
    comment: Comment = "",
    save: SaveFolder = None,
    tools: ToolFiles = None,
    json: Json = False,
    events: Events = False,
) -> None:
    """Take one of an approval's further choices, and carry the run on."""
    decision = Decision(decision="choose", value=choice, comment=comment)
    _exit_with_status(ForegroundRun(json, events, tools, save).decide(id, decision))


def answer(
    id: InterruptId,
    value: Annotated[str | None, typer.Argument(metavar="JSON", help="The answer, unless it is a --file.")] = None,
    files: FileOptions = None,
    save: SaveFolder = None,
    tools: ToolFiles = None,
    json: Json = False,
    events: Events = False,
) -> None:
    """Answer a question that waits, and carry the run on."""
    if value is None and not files:
        raise WaylineError("The answer is missing. Give it as JSON, or with --file.")
    given: dict[str, Any] = {} if value is None else {"value": _parse_json_argument(value, "The answer")}
    _exit_with_status(ForegroundRun(json, events, tools, save).decide(id, Decision(decision="answer", **given), files))


def resume(
    id: RunId,
    model: Model = None,
    output: Output = None,
    save: SaveFolder = None,
    tools: ToolFiles = None,
    json: Json = False,
    events: Events = False,
) -> None:
    """Carry on a run, a batch or an evaluation that crashed or failed. Finished steps do not run again."""
    services, principal = open_services()
    if services.tables.exists(principal, id):
        if model:
            raise WaylineError("A batch keeps its model. Leave --model out, or start a new one.")
        raise typer.Exit(ForegroundTableRun(json, events, tools, output, save).resume(id))
    if id.startswith("e") and services.evaluations.exists(principal, id):
        if model or events or save:
            raise WaylineError("--model, --events and --save are not for an evaluation. Leave them out.")
        check_output_file(output)
        raise typer.Exit(ForegroundEvaluation(json, tools, output).resume(id))
    _exit_with_status(
        ForegroundRun(json, events, tools, save).execute(
            lambda services, principal: services.runs.resume(principal, id, model=model), run=id
        )
    )


def fork(
    id: RunId,
    step: Annotated[str, typer.Argument(help="A step's path, such as draft#1. A node's id means its first visit.")],
    flow: Annotated[Path | None, typer.Option(metavar="FILE", help="The edited flow.")] = None,
    input_json: Annotated[str | None, typer.Option(help="Another input for that step, as JSON.")] = None,
    files: FileOptions = None,
    save: SaveFolder = None,
    alone: Annotated[bool, typer.Option("--alone", help="Run that node and nothing else.")] = False,
    tools: ToolFiles = None,
    json: Json = False,
    events: Events = False,
) -> None:
    """Run again from a step of a past run. The steps before it come from its journal."""
    input = UNEDITED if input_json is None else _parse_json_argument(_argument_or_stdin(input_json), "--input-json")
    if files:
        input = with_file_options(files, input, current=_input_of_step(id, step))
    edited = read_file(flow) if flow else None
    _exit_with_status(
        ForegroundRun(json, events, tools, save).execute(
            lambda services, principal: services.runs.fork(principal, id, step, flow=edited, alone=alone, input=input)
        )
    )


def cancel(id: RunId, tools: ToolFiles = None, json: Json = False, events: Events = False) -> None:
    """Stop a run for good, and withdraw what it waits for."""
    ForegroundRun(json, events, tools).execute(lambda services, principal: services.runs.cancel(principal, id), run=id)


def list_runs(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list.")] = 100,
    since: Since = "",
    until: Until = "",
    flow: Annotated[str, typer.Option(help='A saved flow\'s id, or "unsaved:" and a name.', show_default=False)] = "",
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    origin: Annotated[str, typer.Option(help="How they began, such as schedule.", show_default=False)] = "",
    node: Annotated[str, typer.Option(help="The node at which they failed.", show_default=False)] = "",
    cause: Annotated[str, typer.Option(help="A cause from `wayline overview`.", show_default=False)] = "",
    needs_attention: Annotated[
        bool, typer.Option("--needs-attention", help="Failed, and neither rejected nor replaced.")
    ] = False,
    json: Json = False,
) -> None:
    """List runs, newest first."""
    from engine.services.history import Filter

    criteria = {"flow": flow, "status": status or "", "origin": origin, "node": node, "cause": cause}
    criteria |= {"since": since, "until": until, "needs_attention": str(needs_attention)}
    filter = Filter.from_query(criteria, zone=None)
    services, principal = open_services()
    results = services.history.results(principal, filter, limit)
    if json:
        print_json_list(results)
    elif lines := list(map(format_run_summary, results)):
        print_out("\n".join(lines))
    elif filter != Filter():
        print_err("No run matches.")
    else:
        print_err("There are no runs yet. Start one with `wayline run FILE`.")


def show(id: RunId, save: SaveFolder = None, json: Json = False, events: Events = False) -> None:
    """Show a run's steps and its result. For a paused run, --save writes the files that wait for a decision."""
    services, principal = open_services()
    result = services.history.whole_result(principal, id)
    if save:
        values = [result.output, *(interrupt.value for interrupt in result.interrupts)]
        FileSaver(save).save_from(services, principal, id, values)
    if json:
        print_json(result.model_dump(mode="json"))
        return
    for event in services.history.events(principal, id):
        if events:
            print_json(event)
        elif line := format_step_line(event):
            print_out(line)
    if not events:
        print_result(result)


def _input_schema_of(flow: RawJson) -> dict[str, Any] | None:
    from engine.flow.validation import validate

    return validate(flow)[0].input_schema


def _input_of_step(run: str, step: str) -> JsonValue:
    services, principal = open_services()
    starts = (event for event in services.history.events(principal, run) if event.type == "node_start")
    return next((start["input"] for start in starts if step in (start.path, start.node)), None)


def _exit_with_status(result: Result) -> None:
    raise typer.Exit(EXIT_STATUS[result.status])


def _argument_or_stdin(argument: str) -> str:
    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(limits.VALUE_BYTES * 4 + 1)
    try:
        # The last line break is the shell's, not the user's.
        return decode(data).replace("\r\n", "\n").removesuffix("\n")
    except ValueError as error:
        raise WaylineError(f"Standard input {error}.") from None


def _parse_json_argument(text: str, name: str) -> JsonValue:
    try:
        return parse_json(text)
    except ValueError as error:
        raise WaylineError(f"""{name} {error}. Text needs its quotes, as in '"some text"'.""") from None
