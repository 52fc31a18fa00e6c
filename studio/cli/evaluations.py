"""`wayline eval`: scoring variants of a flow on a table."""

from __future__ import annotations

import asyncio
import math
import shlex
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.blocking import block_on
from engine.errors import NotFound, WaylineError
from engine.flow.reading import read_file
from engine.flow.writing import write_file
from engine.values import format_cost, pluralize
from studio.cli.connect import open_services
from studio.cli.output import EXIT_STATUS, Json, ToolFiles, print_err, print_json
from studio.cli.progress import BAR_REFRESH_SECONDS, progress_bar
from studio.cli.session import redirect_tool_output
from studio.cli.tables import check_output_file, read_table

if TYPE_CHECKING:
    from engine.services.evaluations import EvaluationRequest, Variant

_LOG_SECONDS = 15  # between lines of progress, where there is no terminal


def evaluate(
    flow: Annotated[str, typer.Argument(help="A flow file, or a saved flow's name or id.", show_default=False)],
    table: Annotated[Path | None, typer.Argument(help="CSV, JSON Lines or Excel.", show_default=False)] = None,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="A saved dataset, in place of a table.")] = None,
    column: Annotated[str | None, typer.Option(help="The input is this column, not the whole row.")] = None,
    version: Annotated[str | None, typer.Option(help='Of a saved flow: a number, "draft" or "published".')] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Compare with this file, or saved version. May be repeated."),
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Compare with the flow on this model. May be repeated.")
    ] = None,
    minimums: Annotated[
        list[str] | None,
        typer.Option("--min", metavar="SCORER=MEAN", help="Exit with 1 if the flow scores less. May be repeated."),
    ] = None,
    effects: Annotated[
        bool, typer.Option("--effects", help="Really send mail, write and call tools. An approval still ends a row.")
    ] = False,
    estimate: Annotated[bool, typer.Option("--estimate", help="Say what it would cost, and run nothing.")] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start anew, even if this command was cut off before.")
    ] = False,
    delimiter: Annotated[
        str | None, typer.Option(help='For a CSV table: a character, "tab", or "none" if it has one column.')
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="How many rows run at once.")] = 4,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .xlsx or .jsonl of every output and score.")
    ] = None,
    tools: ToolFiles = None,
    json: Json = False,
) -> None:
    """Score a flow on a table, and compare it with other versions or models. It acts on nothing."""
    from engine.services.evaluations import EvaluationRequest

    if (table is None) == (dataset is None):
        raise WaylineError("Give either a table's file, or a saved dataset with --dataset NAME.")
    wanted = dict(map(parse_minimum, minimums or ()))
    check_output_file(output, table)
    session = ForegroundEvaluation(json, tools, output)
    flow_id, variants = session.find_variants(flow, version, against or [], model or [])
    request = EvaluationRequest(variants, column=column, effects=effects, concurrency=concurrency)
    if table:
        request = replace(request, sheet=read_table(table, column, delimiter), source=table.name)
    else:
        request = session.with_dataset(request, dataset or "")
    raise typer.Exit(session.start(flow_id, request, wanted, only_estimate=estimate, fresh=fresh))


class ForegroundEvaluation:
    """Runs an evaluation in this process, and reports on it. `start` and `resume` return the exit status."""

    def __init__(self, json: bool, tool_files: list[Path] | None, output: Path | None) -> None:
        self._json, self._tool_files, self._output = json, tool_files or [], output
        self._services, self._principal = open_services(tool_files)
        self._evaluations = self._services.evaluations

    def find_variants(
        self, flow: str, version: str | None, against: list[str], models: list[str]
    ) -> tuple[str | None, list[Variant]]:
        """The id of the saved flow, if `flow` names one and no file, and the variants."""
        from engine.services.evaluations import Variant

        flow_id = None
        if not Path(flow).exists() and not flow.endswith(".json"):
            try:
                flow_id = self._services.flows.find(self._principal, flow).id
            except NotFound:
                raise NotFound(f'There is no file "{flow}", and no saved flow has that name or id. Check it.') from None
        elif version:
            raise WaylineError(f"--version is for a saved flow, and {flow} is a file. Leave it out.")
        paths = [flow, *against]
        has_twins = len({Path(path).name for path in paths}) < len(set(paths))

        def from_file(path: str) -> Variant:
            return Variant(file=read_file(path), name=path if has_twins else Path(path).name)

        first = Variant(_parse_version(version or "draft")) if flow_id else from_file(flow)
        others = [
            Variant(_parse_version(one)) if flow_id and not Path(one).exists() else from_file(one) for one in against
        ]
        return flow_id, [first, *others, *(replace(first, model=model, name=model) for model in models)]

    def with_dataset(self, request: EvaluationRequest, name: str) -> EvaluationRequest:
        dataset = self._services.datasets.find(self._principal, name)
        return replace(
            request, dataset=dataset.id, column=dataset.input_column if request.column is None else request.column
        )

    def start(
        self,
        flow_id: str | None,
        request: EvaluationRequest,
        minimums: dict[str, float],
        *,
        only_estimate: bool,
        fresh: bool,
    ) -> int:
        from engine.workbench.evaluations.rows import no_such_scorer

        try:
            prepared, estimate = self._evaluations.prepare(self._principal, flow_id, request)
        finally:  # the notes may explain a refusal
            for note in request.sheet.notes if request.sheet else ():
                print_err(f"{request.source}: {note}")
        scorers = [scorer.name for scorer in prepared.scorers]
        if unknown := [name for name in minimums if name not in scorers]:
            raise WaylineError(f"--min: {no_such_scorer(unknown[0], scorers)}")
        if only_estimate:
            print_json(vars(estimate)) if self._json else print(estimate.text)
            return 0
        id = self._evaluations.create_or_find(self._principal, prepared, fresh=fresh)
        if done := self._evaluations.get(self._principal, id).done:
            print_err(f"Carrying on evaluation {id}: {done:,} of {estimate.rows:,} rows are done. --fresh starts anew.")
        else:
            print_err(f"Evaluation {id}: {pluralize(estimate.rows, 'row')}. {estimate.text}")
        return self.resume(id, minimums)

    def resume(self, id: str, minimums: dict[str, float] | None = None) -> int:
        from engine.workbench.evaluations.verdicts import meets
        from studio.cli.evaluation_report import as_json, print_problems, print_report

        options = "".join(f" --tools {shlex.quote(str(file))}" for file in self._tool_files)
        stopped = f"It has stopped. To carry on, run the same command again, or: wayline resume {id}{options}"
        try:
            with redirect_tool_output():
                block_on(lambda: self._run_with_progress(id))
        except KeyboardInterrupt:
            self._evaluations.mark_stopped(self._principal, id)
            print_err(f"\n{stopped}")
            raise
        evaluation = self._evaluations.get(self._principal, id)
        variants = self._evaluations.summary(self._principal, id)
        print_json(as_json(evaluation, variants)) if self._json else print_report(evaluation, variants)
        print_problems(variants)
        if evaluation.status != "done":
            print_err(stopped)
            return EXIT_STATUS["paused"]
        if self._output:
            format: Any = self._output.suffix.lower()[1:]
            write_file(self._output, self._evaluations.results_file(self._principal, id, format))
        self._evaluations.mark_reported(self._principal, id)
        scores = variants[0].scores
        missed = {name: least for name, least in (minimums or {}).items() if not meets(scores[name].mean, least)}
        for name, least in missed.items():
            found = f'{variants[0].name} scores {scores[name].mean:.4g} on "{name}"'
            print_err(f"Below the minimum: {found}, and needs {least:g}.")
        return 1 if missed else 0

    async def _run_with_progress(self, id: str) -> None:
        work = await self._evaluations.resume(self._principal, id)
        try:
            with progress_bar("cost") as bar:
                rows, logged = bar.add_task("Rows", total=None, cost=""), time.monotonic()
                while True:
                    has_ended = (await asyncio.wait([work], timeout=BAR_REFRESH_SECONDS))[0]
                    found = await asyncio.to_thread(self._evaluations.get, self._principal, id)
                    bar.update(rows, completed=found.done, total=found.size, cost=f"{format_cost(found.cost)} so far")
                    if bar.disable and time.monotonic() - logged > _LOG_SECONDS:
                        print_err(f"{found.done:,} of {found.size:,} rows, {format_cost(found.cost)} so far.")
                        logged = time.monotonic()
                    if has_ended:
                        work.result()
                        if found.status != "running":
                            return
                        work = await self._evaluations.resume(self._principal, id)  # someone cancelled a row's run
        finally:
            work.cancel()
            await self._services.close()


def parse_minimum(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        least = float(number)
    except ValueError:
        least = math.nan
    if not (name and 0 <= least <= 1):
        raise WaylineError(
            f'--min takes a scorer\'s name and a number from 0 to 1, such as correct=0.9, and not "{text}".'
        )
    return name, least


def _parse_version(text: str) -> Any:
    if text.isdecimal() and len(text) < 10:
        return int(text)
    if text not in ("draft", "published"):
        raise WaylineError(f'"{text}" is no file, and no version. A version is a number, "draft" or "published".')
    return text
