"""Stores evaluations, their variants, and the outcome of each row."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic_core import from_json
from sqlalchemy import case, update
from sqlalchemy.orm import defer
from sqlmodel import col, select

from engine.chunking import chunked
from engine.errors import Conflict, no_such
from engine.origins import EVALUATION_ORIGIN
from engine.store.audit import record
from engine.store.db.bulk import insert_rows
from engine.store.db.database import Database
from engine.store.db.evaluation_deletion import delete_evaluations
from engine.store.db.evaluation_tables import EvaluationRow, ExampleRow, VariantRow, evaluations, examples, variants
from engine.store.db.tables import runs
from engine.store.runs.batches import BATCH_LEASE_SECONDS

_PAGE_ROWS = 100
_NEWEST_FIRST = col(EvaluationRow.created).desc()


class EvaluationStore:
    """The tables of evaluations."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._latest_outcomes: tuple[object, dict[int, Any]] | None = None  # each part of a comparison reads them

    def create(self, evaluation: EvaluationRow, compared: Sequence[VariantRow], rows: Sequence[tuple[str, str]]) -> str:
        """Store an evaluation with the cells and inputs of each row. Returns its id, or that of one with its key."""
        with self._database.write() as session:
            if (key := evaluation.request_key) and (earlier := session.scalar(_with_key(key))):
                session.get_one(EvaluationRow, earlier).concurrency = evaluation.concurrency  # no result depends on it
                return earlier
            session.add(evaluation)
            session.flush()
            session.add_all(compared)
            numbered = [(evaluation.id, number, *row) for number, row in enumerate(rows)]
            insert_rows(session.connection(), examples, ("evaluation_id", "number", "cells", "inputs"), numbered)
        return evaluation.id

    def find_by_key(self, key: str) -> str | None:
        with self._database.read() as session:
            return session.scalar(_with_key(key))

    def has_other_key(self, prefix: str, key: str) -> bool:
        """Whether an evaluation has a key that begins with the prefix, and is not this one."""
        keys = col(EvaluationRow.request_key)
        with self._database.read() as session:
            return bool(session.scalar(select(keys).where(keys.startswith(prefix, autoescape=True), keys != key)))

    def release_key(self, id: str) -> None:
        """Let the next request with its key start a new evaluation."""
        self._update(id, request_key=None)

    def get(self, id: str) -> EvaluationRow:
        with self._database.read() as session:
            if row := session.get(EvaluationRow, id):
                return row
        raise no_such("evaluation", id)

    def variants(self, id: str, *, whole: bool = False) -> list[VariantRow]:
        """Its variants in order. Their flows are loaded only with `whole`."""
        query = select(VariantRow).where(VariantRow.evaluation_id == id).order_by(col(VariantRow.position))
        with self._database.read() as session:
            return list(session.exec(query if whole else query.options(defer(VariantRow.document))))  # pyright: ignore[reportArgumentType]

    def recent(self, flow_id: str, limit: int, *, dataset: str | None = None) -> list[EvaluationRow]:
        query = select(EvaluationRow).where(EvaluationRow.flow_id == flow_id).order_by(_NEWEST_FIRST)
        query = query.where(EvaluationRow.dataset_id == dataset) if dataset else query
        with self._database.read() as session:
            return list(session.exec(query.limit(limit)))

    def finished(self, *, content: str, scorers: str, dataset: str, revision: int) -> list[tuple[EvaluationRow, int]]:
        """The finished evaluations of a flow's content with its own models, newest first, each with its position."""
        query = select(EvaluationRow, VariantRow.position).join(VariantRow).order_by(_NEWEST_FIRST)
        query = query.where(VariantRow.digest == content, col(VariantRow.model).is_(None))
        query = query.where(EvaluationRow.dataset_id == dataset, EvaluationRow.dataset_revision == revision)
        with self._database.read() as session:
            return list(
                session.exec(query.where(EvaluationRow.scorers_digest == scorers, evaluations.c.status == "done"))
            )

    def latest_like(self, flow_id: str | None, content: str, model: str | None) -> tuple[EvaluationRow, int] | None:
        """The newest evaluation with results for this model, on this content or else on another version of the flow."""
        is_same = variants.c.digest == content
        query = select(EvaluationRow, VariantRow.position).join(VariantRow).order_by(is_same.desc(), _NEWEST_FIRST)
        query = query.where(EvaluationRow.flow_id == flow_id, VariantRow.model == model, EvaluationRow.done > 0)
        with self._database.read() as session:
            return session.exec((query if flow_id else query.where(is_same)).limit(1)).first()

    def costs_of_past_runs(self, flow_id: str, model: str | None, limit: int) -> list[float]:
        """The costs of the flow's latest runs that were real and whole, with this model in place of its own or none."""
        latest = runs.select().where(runs.c.flow_id == flow_id).order_by(runs.c.created.desc()).limit(limit)
        run = latest.with_only_columns(*runs.c["cost", "status", "rehearsal", "model", "origin"]).subquery().c
        is_whole = run.origin.is_(None) | run.origin.not_in(["fork", "trial", EVALUATION_ORIGIN])
        query = select(run.cost).where(run.status == "completed", ~run.rehearsal, run.model == model, is_whole)
        with self._database.transaction("read") as connection:
            return list(connection.scalars(query))

    def delete(self, id: str, *, actor: str | None) -> None:
        """Delete an evaluation that is not running. Its runs stay."""
        with self._database.write() as session:
            if not (row := session.get(EvaluationRow, id, with_for_update=True)):
                raise no_such("evaluation", id)
            if row.status == "running":
                raise Conflict("This evaluation is running. Stop it first.")
            delete_evaluations(session, evaluations.c.id == id)
            record(session, actor, "deleted an evaluation of", row.flow_name, f"on {row.source}")

    def is_running(self, id: str) -> bool:
        with self._database.transaction("read") as connection:
            return connection.scalar(select(evaluations.c.status).where(evaluations.c.id == id)) == "running"

    def set_status(self, id: str, status: str, problem: str | None = None) -> None:
        """Stop or resume an evaluation. One that is done stays so."""
        self._update(id, evaluations.c.status != "done", status=status, problem=problem)

    def renew_lease(self, id: str) -> None:
        """Extend the time for which no other process takes it over."""
        renewal = update(evaluations).where(evaluations.c.id == id).values(held_until=time.time() + BATCH_LEASE_SECONDS)
        with self._database.transaction("rows", notify=False) as connection:
            connection.execute(renewal)

    def orphaned(self) -> list[str]:
        """The running evaluations whose lease has expired."""
        query = select(EvaluationRow.id).where(
            EvaluationRow.status == "running", EvaluationRow.held_until < time.time()
        )
        with self._database.read() as session:
            return list(session.exec(query))

    def unscored(self, id: str) -> list[tuple[int, str, str]]:
        """The number, cells and inputs of each row that has no outcome yet."""
        query = select(examples.c.number, examples.c.cells, examples.c.inputs).order_by(examples.c.number)
        with self._database.read() as session:
            return list(session.exec(query.where(examples.c.evaluation_id == id, examples.c.outcomes.is_(None))))

    def record_outcomes(self, id: str, number: int, outcomes: str, details: str, paid: float) -> None:
        """Store what came of a row, unless another process has. The last row ends the evaluation."""
        row = update(examples).where(examples.c.evaluation_id == id, examples.c.number == number)
        totals = evaluations.c
        status = case((totals.done + 1 == totals.size, "done"), else_=totals.status)
        with self._database.transaction("rows") as connection:
            connection.execute(
                select(totals.id).where(totals.id == id).with_for_update()
            )  # before its rows, as `delete`
            if connection.execute(
                row.where(examples.c.outcomes.is_(None)).values(outcomes=outcomes, details=details)
            ).rowcount:
                counted = update(evaluations).values(done=totals.done + 1, paid=totals.paid + paid, status=status)
                connection.execute(counted.where(totals.id == id))

    def outcomes(self, id: str) -> dict[int, Any]:
        """The outcomes of the rows that are done, in order, by the row's number. Callers share it, and only read it."""
        query = select(examples.c.number, examples.c.outcomes).order_by(examples.c.number)
        query = query.where(examples.c.evaluation_id == id, examples.c.outcomes.is_not(None))
        with self._database.transaction("read") as connection:
            key = id, connection.scalar(select(evaluations.c.done).where(evaluations.c.id == id))
            if (latest := self._latest_outcomes) and latest[0] == key:
                return latest[1]
            rows = connection.execute(query).all()
        parsed = from_json(f"[{','.join(text for _, text in rows)}]")
        found = dict(zip((number for number, _ in rows), parsed, strict=True))
        self._latest_outcomes = key, found
        return found

    def examples(self, id: str, numbers: Collection[int]) -> Iterator[ExampleRow]:
        """These rows whole, in the order given. They are read a page at a time."""
        for page in chunked(list(numbers), _PAGE_ROWS):
            query = select(ExampleRow).where(ExampleRow.evaluation_id == id, examples.c.number.in_(page))
            with self._database.read() as session:
                found = {row.number: row for row in session.exec(query)}
            yield from (found[number] for number in page if number in found)

    def _update(self, id: str, *conditions: Any, **values: Any) -> None:
        with self._database.transaction("rows") as connection:
            connection.execute(update(evaluations).where(evaluations.c.id == id, *conditions).values(**values))


def _with_key(key: str) -> Any:
    return select(EvaluationRow.id).where(EvaluationRow.request_key == key)
