"""Versions, forks and tables; accounts and the audit log; triggers and notifications; the workers' queue."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def column(name: str, type: Any = sa.String, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type, **{"nullable": False, **options})


def optional(name: str, type: Any = sa.String, **options: Any) -> sa.Column[Any]:
    return column(name, type, nullable=True, **options)


def upgrade() -> None:
    _workbench()
    _accounts()
    _ways_in_and_out()
    if op.get_bind().dialect.name == "postgresql":
        _queue()
    else:
        _events_with_rowid()


def _events_with_rowid() -> None:
    """Without one, SQLite gives every event of more than 1 KB a page of its own."""
    op.rename_table("events", "old_events")
    op.create_table(
        "events",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        column("seq", sa.Integer, primary_key=True),
        column("body"),
    )
    op.execute("INSERT INTO events SELECT run_id, seq, body FROM old_events")
    op.drop_table("old_events")


def _queue() -> None:
    from procrastinate.schema import SchemaManager

    connection = op.get_bind()
    if not sa.inspect(connection).has_table("procrastinate_jobs"):
        connection.exec_driver_sql(SchemaManager.get_schema(), execution_options={"no_parameters": True})


def _workbench() -> None:
    op.add_column("flows", optional("published", sa.Integer))
    op.add_column("flows", optional("stamp"))
    op.create_table(
        "versions",
        column("flow_id", primary_key=True),
        column("version", sa.Integer, primary_key=True),
        column("document"),
        column("saved", sa.Float),
        optional("published", sa.Float),
        optional("published_by"),
    )
    for name in ("origin", "started_by", "forked_from", "batch_id"):
        op.add_column("runs", optional(name))
    op.add_column("runs", optional("batch_row", sa.Integer))
    op.drop_index("ix_runs_status")
    op.create_index("runs_by_status", "runs", ["status", "created"])
    op.create_index("one_run_per_row", "runs", ["batch_id", "batch_row"], unique=True)
    op.create_table(
        "batches",
        column("id", primary_key=True),
        optional("flow_id", index=True),
        *map(column, ["flow_name", "document", "source", "sheet", "inputs"]),
        column("size", sa.Integer),
        column("concurrency", sa.Integer),
        optional("model"),
        column("rehearsal", sa.Boolean),
        optional("started_by"),
        column("created", sa.Float),
        column("status", index=True),
        column("held_until", sa.Float),
    )
    op.add_column("interrupts", optional("decided", sa.Float, index=True))
    connection = op.get_bind()
    for id, decision in connection.execute(sa.text("SELECT id, decision FROM interrupts WHERE decision <> ''")).all():
        when = {"id": id, "at": json.loads(decision)["at"]}
        connection.execute(sa.text("UPDATE interrupts SET decided = :at WHERE id = :id"), when)


def _accounts() -> None:
    op.create_table(
        "users", column("name", primary_key=True), column("role"), column("password_hash"), column("created", sa.Float)
    )
    op.create_table(
        "tokens",
        column("id", primary_key=True),
        column("digest", unique=True),
        column("holder", index=True),
        optional("label"),
        column("created", sa.Float),
        optional("expires", sa.Float),
    )
    op.create_table(
        "logins",
        column("id", sa.Integer, primary_key=True),
        column("name"),
        column("address"),
        column("time", sa.Float, index=True),
    )
    op.create_table(
        "audit",
        column("id", sa.Integer, primary_key=True),
        column("time", sa.Float),
        *map(column, ["who", "action", "subject", "detail"]),
    )


def _ways_in_and_out() -> None:
    op.create_table(
        "triggers",
        column("id", primary_key=True),
        column("flow_id", index=True),
        column("kind"),
        column("settings"),
        optional("sealed"),
        optional("due", sa.Float, index=True),
        optional("trouble"),
        column("created_by"),
        column("created", sa.Float),
    )
    op.create_table(
        "channels",
        column("name", primary_key=True),
        column("kind"),
        column("sealed"),
        column("on_waiting", sa.Boolean),
        column("on_failure", sa.Boolean),
    )
    op.create_table(
        "deliveries",
        column("id", sa.Integer, primary_key=True),
        column("channel"),
        column("run_id"),
        column("seq", sa.Integer),
        optional("interrupt_id"),
        column("created", sa.Float),
        optional("due", sa.Float, index=True),
        column("attempts", sa.Integer),
        optional("error"),
        sa.Index("deliveries_by_channel", "channel", "created"),
    )
