"""`wayline run --each`: a flow over a table."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.blocking import block_on
from engine.errors import NotFound, WaylineError
from engine.flow.document import RawJson
from engine.services import Principal
from studio.cli.connect import open_services
from studio.cli.files import FileSaver
from studio.cli.output import format_run_summary, print_err, print_json, print_json_list, print_out
from studio.cli.progress import BAR_REFRESH_SECONDS, progress_bar
from studio.cli.session import redirect_tool_output, reject_json_with_events

if TYPE_CHECKING:
    from engine.services.tables import RowRun, TableRunOptions
    from engine.sheets import Sheet

_Begin = Callable[[Principal, str], Awaitable[asyncio.Task[None]]]
_FORMATS = (".csv", ".xlsx", ".jsonl")


class ForegroundTableRun:
    """Runs a table in this process, and reports on its rows.

    Its methods return the exit status: that of a failure if any row failed, or else of a pause if any waits.
    """

    def __init__(
        self, json: bool, events: bool, tool_files: list[Path] | None, output: Path | None, save: Path | None = None
    ) -> None:
        reject_json_with_events(json, events)
        check_output_file(output)
        self._json, self._events, self._output, self._id = json, events, output, ""
        self._services, self._principal = open_services(tool_files)
        self._tables, self._saver = self._services.tables, save and FileSaver(save)

    def start(self, flow: RawJson, table: Path, delimiter: str | None, options: TableRunOptions) -> int:
        check_output_file(self._output, table)
        sheet = read_table(table, options.column, delimiter)
        try:
            self._id = block_on(lambda: self._tables.create_unsaved(self._principal, flow, sheet, table.name, options))
        finally:  # the notes may explain a refusal
            for note in sheet.notes:
                print_err(f"{table.name}: {note}")
        print_err(f"Table run {self._id}: {len(sheet.rows):,} rows.")
        return self._execute(self._tables.start_rows)

    def resume(self, id: str) -> int:
        self._id = id
        return self._execute(self._tables.resume)

    def _execute(self, begin: _Begin) -> int:
        try:
            with redirect_tool_output():
                block_on(lambda: self._run_with_progress(begin))
        except KeyboardInterrupt:
            self._tables.mark_stopped(self._principal, self._id)
            print_err(f"\nIt has stopped. To carry on: wayline resume {self._id}")
            raise
        runs = [run for _, run in sorted(self._tables.row_runs(self._principal, self._id).items())]
        self._print_results(runs)
        for run in runs:
            if self._saver and run.status == "completed":
                output = self._services.history.whole_result(self._principal, run.id).output
                self._saver.save_from(self._services, self._principal, run.id, output)
        statuses = {run.status for run in runs}
        return 1 if statuses & {"failed", "cancelled"} else 3 if statuses - {"completed"} else 0

    async def _run_with_progress(self, begin: _Begin) -> None:
        work = await begin(self._principal, self._id)
        try:
            with progress_bar() as bar:
                rows = bar.add_task("Rows", total=self._tables.get(self._principal, self._id).size)
                while not (await asyncio.wait([work], timeout=BAR_REFRESH_SECONDS))[0]:
                    found = await asyncio.to_thread(self._tables.progress, self._principal, self._id)
                    bar.update(rows, completed=sum(n for status, n in found.counts.items() if status != "running"))
            work.result()
        finally:
            work.cancel()
            await self._services.close()

    def _print_results(self, runs: list[RowRun]) -> None:
        from engine.workbench.batches.outcomes import count_statuses, display_status

        history = self._services.history
        results = (history.whole_result(self._principal, run.id) for run in runs)
        if self._json:
            print_json_list(results)
        for result in () if self._json else results:
            for event in history.events(self._principal, result.run) if self._events else ():
                print_json(event)
            if not (self._events or self._output):
                print_out(format_run_summary(result))
        counts = count_statuses([display_status(run) for run in runs], self._tables.get(self._principal, self._id).size)
        print_err(", ".join(f"{count:,} {status}" for status, count in counts.items()) + ".")
        if counts.keys() & {"failed", "paused"}:
            print_err(f"To retry what failed, or to collect what has been decided: wayline resume {self._id}")
        if self._output:
            format: Any = self._output.suffix.lower()[1:]
            try:
                self._output.write_bytes(self._tables.results_file(self._principal, self._id, format))
            except OSError as error:
                remedy = f"The results are kept: wayline resume {self._id} --output FILE"
                raise WaylineError(f"Cannot write {self._output}: {error.strerror}. {remedy}") from None


def check_output_file(output: Path | None, table: Path | None = None) -> None:
    """Raise WaylineError if a table's results could not or should not be written there."""
    if output and (output.suffix.lower() not in _FORMATS or not output.parent.is_dir()):
        raise WaylineError(f"--output needs a file in a folder that exists, ending in {', '.join(_FORMATS)}.")
    if output and table and output.resolve() == table.resolve():
        raise WaylineError("--output would replace the table itself. Choose another file.")


def read_table(path: Path, column: str | None, delimiter: str | None) -> Sheet:
    from engine import sheets

    return sheets.read_sheet(path.name, _read_bytes_capped(path, sheets.TABLE_BYTES), column, delimiter)


def _read_bytes_capped(path: Path, limit: int) -> bytes:
    """Up to one byte more than `limit`, which is enough to tell that a file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise NotFound(f"Cannot read {path}: {error.strerror}. Check the path.") from None
