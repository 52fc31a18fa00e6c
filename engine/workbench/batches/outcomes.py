"""What has come of a batch: how far it is, which routes its rows took, and its results as a file."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from engine.runtime.journal.paths import place_of
from engine.sheets.writing import TableFormat, export_table
from engine.store import Store
from engine.store.runs.batches import RowRun

NOT_STARTED = "not started"


@dataclass
class BatchCounts:
    """How many of a batch's rows have each status, and how many took each route."""

    statuses: dict[str, int]
    routes: dict[str, int]  # how many rows left by each "place:port"


def count_outcomes(store: Store, id: str) -> BatchCounts:
    runs = store.batches.row_runs(id).values()
    return BatchCounts(
        count_statuses([run.status for run in runs], store.batches.get(id).size), count_routes(store, runs)
    )


def display_status(run: RowRun) -> str:
    """A row's status as people are shown it. To a program, a rejection is one kind of failure."""
    return "rejected" if run.is_rejected else run.status


def count_statuses(statuses: Collection[str], size: int) -> dict[str, int]:
    return dict(Counter(statuses) + Counter({NOT_STARTED: size - len(statuses)}))


def count_routes(store: Store, runs: Collection[RowRun]) -> dict[str, int]:
    routes: Counter[str] = Counter({"start:out": len(runs)})
    for run in runs:
        routes.update(_routes_taken(store, run) if run.status == "running" else _cached_routes(store, run))
    return dict(routes)


def _routes_taken(store: Store, run: RowRun) -> frozenset[str]:
    ends = (end for end in store.journal.iterate(run.id) if end.type == "node_end" and "port" in end)
    return frozenset(f"{place_of(end)}:{port}" for end in ends for port in end.get("ports", [end["port"]]))


_cached_routes = lru_cache(maxsize=20_000)(_routes_taken)  # a run that has been worked on since has another epoch


def results_file(store: Store, id: str, format: TableFormat) -> bytes:
    """The table's own columns, and then how each row ended."""
    sheet, runs = json.loads(store.batches.get(id, whole=True).sheet), store.batches.runs(id)
    rows, waiting = [], store.batches.waiting_values(id)
    for index, row in enumerate(sheet["rows"]):
        run = runs.get(index)
        output, error = (json.loads(run.output), json.loads(run.error)) if run else (None, None)
        has_columns = isinstance(output, dict) and format != "jsonl" and 0 < len(output) <= 50
        result = {
            "status": run.status if run else NOT_STARTED,
            **(
                {f"output.{key}": value for key, value in output.items()}
                if output and has_columns
                else {"output": output}
            ),
            **({"waiting": waiting[run.id]} if run and run.id in waiting else {}),
            "error": error and error["message"],
            "run": run and run.id,
        }
        rows.append(row | {unique_column_name(name, sheet["columns"]): value for name, value in result.items()})
    last = [unique_column_name(name, sheet["columns"]) for name in ("error", "run")]
    names = dict.fromkeys([*sheet["columns"], *(name for row in rows for name in row)])
    columns = [*(name for name in names if name not in last), *last]
    return export_table(columns, rows, format, "Results")


def unique_column_name(name: str, taken: list[str]) -> str:
    return unique_column_name(f"result {name}", taken) if name in taken else name
