"""The tables of evaluations. They hold their own copy of each score and output, so that they outlive their runs."""

from typing import Any

from sqlmodel import Field

from engine.store.db.tables import Row


class EvaluationRow(Row, table=True):
    """An evaluation, and how far it has come. Its runs have its id as their `batch_id`."""

    __tablename__: Any = "evaluations"

    id: str = Field(primary_key=True)
    flow_id: str | None = Field(index=True)
    flow_name: str
    source: str  # the name of the file or the dataset
    dataset_id: str | None
    dataset_revision: int | None
    columns: str
    input_column: str | None
    notes: str  # what was assumed in reading the table
    scorers: str  # with their judges
    scorers_digest: str
    effects: bool
    concurrency: int
    request_key: str | None = Field(index=True)  # a repeated request with this key gets this evaluation
    started_by: str | None
    created: float
    status: str = Field(index=True)  # running, stopped or done
    problem: str | None = None  # why it stopped by itself
    held_until: float = 0  # by whoever runs its rows
    size: int
    done: int = 0
    paid: float = 0


class VariantRow(Row, table=True):
    """One of the flows that an evaluation compares."""

    __tablename__: Any = "evaluation_variants"

    evaluation_id: str = Field(primary_key=True, foreign_key="evaluations.id")
    position: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    name: str
    version: int | None
    model: str | None
    digest: str = Field(index=True)
    document: str


class ExampleRow(Row, table=True):
    """One row of an evaluation's table, and what came of it. Each list has an item for each variant."""

    __tablename__: Any = "evaluation_examples"

    evaluation_id: str = Field(primary_key=True, foreign_key="evaluations.id")
    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    outcomes: str | None = None  # small, and before the large columns, since a comparison reads all of them
    cells: str
    inputs: str
    details: str | None = None


evaluations, variants, examples = (
    Row.metadata.tables[name] for name in ("evaluations", "evaluation_variants", "evaluation_examples")
)
