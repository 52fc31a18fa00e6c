"""Sends `kill -9` to `wayline eval` several times, counts the finished calls that it repeats, and times its comparison.

Usage: evaluation.py [ROWS] [KILLS]. With WAYLINE_DB set to an empty PostgreSQL database, it uses that.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import func, select

from engine.services import LOCAL_USER, Services
from engine.services.evaluations import RowFilter
from engine.store import Store, open_store
from engine.store.db.evaluation_tables import evaluations
from engine.store.db.tables import events
from tests.support.flows import agent, raw, text
from tests.support.model_server import ModelServer, Reply
from tests.support.processes import WAYLINE

LABELS, CONCURRENCY = 50, 16


def write_files(folder: Path, rows: int) -> None:
    """Two variants that share their model call. The old one then spoils every answer that ends in 7."""
    scorers = [{"name": "correct", "score": "output == row.label"}]
    new = raw([agent("sort")], scorers=scorers)
    old = raw([agent("sort"), text("spoil", "{{ input | replace('7.', '8.') }}")])
    (folder / "new.json").write_text(json.dumps(new))
    (folder / "old.json").write_text(json.dumps(old))
    (folder / "rows.csv").write_text("text,label\n" + "".join(f"{n},label {n % LABELS}.\n" for n in range(rows)))


def rows_done(store: Store) -> int:
    with store.database.transaction("read") as connection:
        return connection.scalar(select(func.sum(evaluations.c.done))) or 0


def finished_questions(store: Store) -> set[str]:
    """The questions whose answer is in a journal."""
    with store.database.transaction("read") as connection:
        bodies = connection.scalars(select(events.c.body).where(events.c.type == "model_call"))
        return {json.loads(body)["messages"][0]["content"] for body in bodies}


def report_time(what: str, work: Callable[[], object]) -> None:
    began, processor = time.perf_counter(), time.process_time()
    work()
    print(f"| {what} | {time.perf_counter() - began:.2f} s ({time.process_time() - processor:.2f} s of CPU) |")


def main(rows: int = 10_000, kills: int = 5) -> None:
    with tempfile.TemporaryDirectory() as name, ModelServer() as model:
        folder = Path(name)
        write_files(folder, rows)
        database = os.environ.get("WAYLINE_DB") or str(folder / "wayline.db")
        store, environment = open_store(database), os.environ | model.environment
        environment |= {"WAYLINE_HOME": name, "WAYLINE_DB": database}
        model.answer = lambda request: Reply(f"label {int(request.question) % LABELS}.")
        command = [*WAYLINE, "eval", str(folder / "new.json"), str(folder / "rows.csv"), "--column", "text", "--json"]
        command += ["--against", str(folder / "old.json"), "--concurrency", str(CONCURRENCY)]

        began, moments = time.perf_counter(), []
        for kill in range(1, kills + 1):
            with subprocess.Popen(command, env=environment) as process:
                while rows_done(store) < rows * kill // (kills + 1) and process.poll() is None:
                    time.sleep(0.1)
                process.kill()
            assert process.returncode == -9, "It ended before the kill."
            moments.append((len(model.requests), finished_questions(store)))
        result = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
        elapsed, asked = time.perf_counter() - began, [request.question for request in model.requests]

        repeated = {n for since, finished in moments for n in range(since, len(asked)) if asked[n] in finished}
        new, old = result["variants"]
        found = new["rows"], new["scores"]["correct"]["mean"], old["against_first"]["correct"]["worse"]
        is_right = found == (rows, 1, sum(n % 10 == 7 for n in range(rows)))
        print("| what | result |\n|---|---|")
        print(f"| rows, each in two variants | {rows:,} |\n| kills | {kills} |\n| model calls | {len(asked):,} |")
        print(f"| calls in flight at a kill, made again | {len(asked) - len(set(asked)) - len(repeated)} |")
        print(f"| finished calls repeated | {len(repeated)} |")
        print(f"| scores equal to the benchmark's own count | {'yes' if is_right else found} |")
        print(f"| time, with the restarts | {elapsed:.0f} s |")

        service, id = Services(database).evaluations, result["id"]
        report_time("reading the summary", lambda: service.summary(LOCAL_USER, id))
        report_time("reading a confusion matrix", lambda: service.confusion(LOCAL_USER, id, 1))
        report_time("reading the first page of rows", lambda: service.rows(LOCAL_USER, id))
        report_time("reading a filtered page", lambda: service.rows(LOCAL_USER, id, RowFilter("worse"), 100))
        report_time("writing the results as CSV", lambda: service.results_file(LOCAL_USER, id, "csv"))
        sys.exit(0 if is_right and not repeated else 1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
