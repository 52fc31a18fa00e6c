"""What the overview groups by: a failure's node and cause, an unsaved flow's name, and who may decide a request."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

from engine.store.runs.causes import failure_columns
from engine.store.runs.filters import deciders_of

revision = "0015"
down_revision = "0014"

_BATCH_SIZE = 200
_MAY_WAIT = "status IN ('open', 'withdrawn')"  # one that was withdrawn just before a crash is reopened as it is


def upgrade() -> None:
    for name in ("unsaved_name", "failed_node", "cause"):
        op.add_column("runs", sa.Column(name, sa.String))
    for name in ("deciders", "flow_id"):
        op.add_column("interrupts", sa.Column(name, sa.String))
    op.execute(f"UPDATE interrupts SET flow_id = (SELECT flow_id FROM runs WHERE id = run_id) WHERE {_MAY_WAIT}")
    op.execute("UPDATE runs SET unsaved_name = substr(flow_name, 1, 200) WHERE flow_id IS NULL")
    _fill("runs", "status = 'failed'", "error", failure_columns)
    _fill("interrupts", _MAY_WAIT, "request", lambda request: {"deciders": deciders_of(request)})
    flow = ["flow_id", "unsaved_name", "origin"]
    for name, columns, condition in (
        ("runs_for_totals", ["created", "status", "tokens", "cost"], sa.text("status <> 'running'")),
        (
            "runs_for_failures",
            ["status", "created", "failed_node", "cause", "replaced_by"],
            sa.text("status = 'failed'"),
        ),
    ):
        op.create_index(name, "runs", [*columns, *flow], sqlite_where=condition, postgresql_where=condition)
    condition = sa.text("origin = 'evaluation'")
    op.create_index("runs_of_evaluations", "runs", ["created"], sqlite_where=condition, postgresql_where=condition)
    if op.get_bind().dialect.name == "postgresql":
        # An index spares reading a row only once the row is vacuumed. By default, a fifth of them may not be.
        op.execute("ALTER TABLE runs SET (autovacuum_vacuum_scale_factor = 0.05)")


def _fill(table: str, condition: str, source: str, compute: Callable[[Any], Mapping[str, Any]]) -> None:
    """In the rows that meet the condition, set the columns that are computed from a column of JSON."""
    connection = op.get_bind()
    ids = connection.scalars(sa.text(f"SELECT id FROM {table} WHERE {condition}")).all()
    read = sa.text(f"SELECT id, {source} FROM {table} WHERE id IN :ids").bindparams(sa.bindparam("ids", expanding=True))
    for start in range(0, len(ids), _BATCH_SIZE):
        rows = connection.execute(read, {"ids": ids[start : start + _BATCH_SIZE]})
        changes = [{**compute(json.loads(text)), "id": id} for id, text in rows]
        assignments = ", ".join(f"{name} = :{name}" for name in changes[0] if name != "id")
        connection.execute(sa.text(f"UPDATE {table} SET {assignments} WHERE id = :id"), changes)
