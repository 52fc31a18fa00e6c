"""The overview and the metrics, with 100,000 runs on SQLite and a million on PostgreSQL.

Usage: overview.py [sqlite] [postgres]

The runs are copies of real ones, spread over 30 days and 20 flows. Each time is also given as a multiple of the time
that the database takes to count the runs by reading their rows.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright
from sqlalchemy import Connection, Table, text

from engine import Flow
from engine.services import LOCAL_USER, Services
from engine.store import open_store
from engine.store.db.tables import interrupts, runs
from studio.serving.site import ensure_built
from tests.support.chromium import launch
from tests.support.flows import approval, flow, node, raw
from tests.support.flows import text as template
from tests.support.postgres import Postgres
from tests.support.processes import Studio

FLOWS, DAYS, ROUNDS = 20, 30, 5
QUESTION = "A customer's question, of an ordinary length. " * 10


def originals() -> list[tuple[Flow, int]]:
    """Flows that complete, fail or pause, each with its share of a hundred runs."""
    return [
        (flow([template("answer", "{{ input }} {{ input }}")]), 90),
        (flow([template("greet", "Dear {{ input.customer.name }}")]), 5),
        (
            flow(
                [node("router", "sort", routes=[{"name": "bug", "match": "contains", "value": "BUG"}])],
                "start>sort sort.bug>end",
            ),
            2,
        ),
        (flow([node("map", "each", over="input", steps=[template("line")])]), 1),
        (flow([approval("review")]), 2),
    ]


def fill(database: str | Path, count: int) -> None:
    """Store `count` runs, with their requests but without their journals, which the overview does not read."""
    flows = Services(database).flows
    ids = [flows.create(LOCAL_USER, raw([template("t")], name=f"Flow {number}")).id for number in range(FLOWS)]
    kinds = [run for one, share in originals() for run in [one.run(QUESTION, store=database).id] * share]
    store = open_store(database)
    values = {
        "id": "'copy' || (100000000000 + n)",
        "created": f"{time.time()} - ({count} - n) * {DAYS * 86400 / count}",
    }
    with store.database.transaction("write") as connection:
        store.database.backend.disable_idle_timeout(connection)
        flow_id = _choice(f"n / 100 % {FLOWS}", ids)
        of_runs = {"flow_id": flow_id, "unsaved_name": "NULL", "tokens": "n % 3000", "cost": "n % 3000 * 0.000002"}
        _copy(connection, runs, count, f"id = {_choice('n % 100', kinds)}", values | of_runs)
        _copy(
            connection,
            interrupts,
            count,
            f"run_id = {_choice('n % 100', kinds)}",
            values | {"run_id": values["id"], "flow_id": flow_id},
        )
    if store.database.is_shared:  # as autovacuum would have, while the runs came in
        with store.database.backend.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def _choice(number: str, texts: list[str]) -> str:
    return f"CASE {number} " + " ".join(f"WHEN {index} THEN '{one}'" for index, one in enumerate(texts)) + " END"


def _copy(connection: Connection, table: Table, count: int, original: str, values: dict[str, str]) -> None:
    """For each n below `count`, copy the row that fits `original`, with these SQL values in place of its own."""
    numbers = f"WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {count})"
    names = table.c.keys()
    copies = f"SELECT {', '.join(values.get(name, name) for name in names)} FROM numbers JOIN {table} ON {original}"
    connection.execute(text(f"INSERT INTO {table} ({', '.join(names)}) {numbers} {copies} ORDER BY n"))


def time_rounds(work: Callable[[], object]) -> list[float]:
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) * 1000)
    return times


def measure(name: str, database: str | Path, count: int, folder: Path) -> None:
    fill(database, count)

    def read_rows() -> None:
        with open_store(database).database.transaction("read") as connection:
            connection.execute(text("SELECT count(*), sum(epoch) FROM runs GROUP BY flow_id || status")).all()

    with Studio(folder / "home", WAYLINE_DB=str(database)) as studio, sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1440, "height": 900})
        studio.api.get("/health")

        def get(path: str) -> Callable[[], object]:
            return lambda: studio.api.get(studio.url + path).raise_for_status()

        def open_page(query: str) -> None:
            page.evaluate("sessionStorage.clear()")  # or the tab's earlier figures would be shown first
            page.goto(f"{studio.url}/overview{query}")
            page.get_by_role("list", name="Totals").wait_for()

        time.sleep(10)  # for the studio to warm up
        page.goto(studio.url)
        seen = studio.api.get("/overview").json()
        assert sum(seen["total"]["runs"].values()) == count + len(originals())
        work = {
            "Counting by reading the rows": read_rows,
            "`GET /api/overview`, all runs": get("/api/overview"),
            "`GET /api/overview`, 24 hours": get("/api/overview?since=24h"),
            "Loading the page, all runs": lambda: open_page(f"?since={DAYS + 1}d"),
            "Loading the page as it opens, on 24 hours": lambda: open_page(""),
            "The runs of the rarest cause": get(f"/api/runs?{seen['failures'][-1]['query']}&limit=50"),
            "`GET /metrics`": get("/metrics"),
        }
        timings = {label: time_rounds(one) for label, one in work.items()}
    baseline = statistics.median(timings["Counting by reading the rows"])
    print(f"\n| {count:,} runs on {name} | median (ms) | slowest (ms) | ratio |\n|---|---|---|---|")
    for label, times in timings.items():
        middle = statistics.median(times)
        print(f"| {label} | {middle:,.0f} | {max(times):,.0f} | {middle / baseline:.2f} |", flush=True)


def main() -> None:
    ensure_built()
    chosen = sys.argv[1:] or ["sqlite", "postgres"]
    with tempfile.TemporaryDirectory() as folder:
        if "sqlite" in chosen:
            measure("SQLite", Path(folder) / "runs.db", 100_000, Path(folder))
        if "postgres" in chosen:
            with Postgres(syncs=False) as server:
                measure("PostgreSQL", server.new_database(), 1_000_000, Path(folder))


if __name__ == "__main__":
    main()
