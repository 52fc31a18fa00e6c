"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def column(name: str, type: Any = sa.String, *extra: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type, *extra, **{"nullable": False, **options})


def upgrade() -> None:
    op.create_table(
        "flows",
        column("id", primary_key=True),
        column("name"),
        column("document"),
        column("version", sa.Integer),
        column("created", sa.Float),
        column("updated", sa.Float),
    )
    op.create_table("snapshots", column("digest", primary_key=True), column("document"))
    op.create_table(
        "runs",
        column("id", primary_key=True),
        column("flow_id", nullable=True),
        column("flow_name"),
        column("snapshot", sa.String, sa.ForeignKey("snapshots.digest")),
        column("journal_version", sa.Integer),
        column("thread", nullable=True),
        column("thread_scope", nullable=True),
        column("needs"),
        column("input"),
        column("model", nullable=True),
        column("rehearsal", sa.Boolean),
        column("idempotency_key", nullable=True),
        column("created", sa.Float, index=True),
        column("status", index=True),
        column("output"),
        column("error"),
        column("state"),
        column("tokens", sa.Integer),
        column("cost", sa.Float),
        column("notices"),
        column("wakes", sa.Float, nullable=True, index=True),
        column("cancel_requested", sa.Boolean),
        column("owner", nullable=True),
        column("epoch", sa.Integer),
        column("lease_until", sa.Float),
        sa.UniqueConstraint("flow_id", "idempotency_key", name="one_run_per_key"),
        sa.Index("runs_by_thread", "thread_scope", "thread", "created"),
        sa.Index("runs_by_flow", "flow_id", "created"),
    )
    op.create_table(
        "events",
        column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        column("seq", sa.Integer, primary_key=True),
        column("body"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "interrupts",
        column("id", primary_key=True),
        column("run_id", sa.String, sa.ForeignKey("runs.id"), index=True),
        column("path"),
        column("seq", sa.Integer),
        column("request"),
        column("status"),
        column("decision", nullable=True),
        column("expires", sa.Float, nullable=True, index=True),
        column("created", sa.Float),
        sa.Index("interrupts_by_status", "status", "created"),
    )
    op.create_table(
        "connections",
        column("model", primary_key=True),
        column("provider"),
        column("address"),
        column("sealed_key", nullable=True),
        column("chosen", sa.Float),
    )
    op.create_table("secrets", column("name", primary_key=True), column("origins"), column("header"), column("sealed"))
    op.create_table("servers", column("name", primary_key=True), column("sealed"))
    op.create_table(
        "threads",
        column("scope", primary_key=True),
        column("id", primary_key=True),
        column("state"),
        column("memories"),
    )
    op.create_table("collections", column("name", primary_key=True), column("embedding_model", nullable=True))
    op.create_table(
        "passages",
        column("id", sa.Integer, primary_key=True),
        column("collection", index=True),
        column("source"),
        column("page", sa.Integer, nullable=True),
        column("text"),
        column("vector", sa.LargeBinary, nullable=True),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE passage_words USING fts5(words, tokenize='porter unicode61')")
    else:
        terms = "terms tsvector GENERATED ALWAYS AS (to_tsvector('english', words)) STORED"
        op.execute(f"CREATE TABLE passage_words (rowid integer PRIMARY KEY, words text NOT NULL, {terms})")
        op.execute("CREATE INDEX passage_words_by_terms ON passage_words USING gin (terms)")
