"""The tables of datasets. A change here needs a revision in migrations/versions."""

from typing import Any

from sqlalchemy import Index, Table
from sqlmodel import Field

from engine.store.db.tables import Row


class DatasetRow(Row, table=True):
    """A saved table of examples."""

    __tablename__: Any = "datasets"

    id: str = Field(primary_key=True)
    name: str
    project: str | None = Field(default=None, foreign_key="projects.name")
    flow_id: str | None = None  # whose runs it holds. It moves between projects with that flow, and outlives it.
    purpose: str | None = None  # if it was made for a flow's decisions, ratings or runs: which, so that it is reused
    columns: str = "[]"
    renamed: str = "{}"  # what each column that was renamed is called now, or null if it was removed
    input_column: str | None = None
    is_text: bool = False  # whether its texts are read as a CSV file's are
    delimiter: str = ""  # of that file, which hints at its decimal mark
    size: int = 0
    bytes: int = 0  # of its cells
    last_row: int = 0
    revision: int = 1
    created: float
    updated: float


class ExampleRow(Row, table=True):
    """One row of a dataset."""

    __tablename__: Any = "dataset_rows"
    __table_args__ = (Index("one_row_per_source", "dataset_id", "source", unique=True),)

    dataset_id: str = Field(primary_key=True, foreign_key="datasets.id")
    id: int = Field(primary_key=True)
    cells: str | None  # a JSON object. Null once it is removed, so that its source is not added again.
    numbers: str | None = None  # by column, the exact values of a workbook's cells that show them rounded
    source: str | None = None  # what it was made of, such as a decision
    revision: int  # the dataset's, when its cells were last written


datasets: Table = Row.metadata.tables["datasets"]
dataset_rows: Table = Row.metadata.tables["dataset_rows"]
