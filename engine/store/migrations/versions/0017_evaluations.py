"""Evaluations."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "evaluations",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("flow_id", sa.String, index=True),
        sa.Column("flow_name", sa.String, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("dataset_id", sa.String),
        sa.Column("dataset_revision", sa.Integer),
        sa.Column("columns", sa.String, nullable=False),
        sa.Column("input_column", sa.String),
        sa.Column("notes", sa.String, nullable=False),
        sa.Column("scorers", sa.String, nullable=False),
        sa.Column("scorers_digest", sa.String, nullable=False),
        sa.Column("effects", sa.Boolean, nullable=False),
        sa.Column("concurrency", sa.Integer, nullable=False),
        sa.Column("request_key", sa.String, index=True),
        sa.Column("started_by", sa.String),
        sa.Column("created", sa.Float, nullable=False),
        sa.Column("status", sa.String, nullable=False, index=True),
        sa.Column("problem", sa.String),
        sa.Column("held_until", sa.Float, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("done", sa.Integer, nullable=False),
        sa.Column("paid", sa.Float, nullable=False),
    )
    op.create_table(
        "evaluation_variants",
        sa.Column("evaluation_id", sa.String, sa.ForeignKey("evaluations.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("model", sa.String),
        sa.Column("digest", sa.String, nullable=False, index=True),
        sa.Column("document", sa.String, nullable=False),
    )
    op.create_table(
        "evaluation_examples",
        sa.Column("evaluation_id", sa.String, sa.ForeignKey("evaluations.id"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("outcomes", sa.String),
        sa.Column("cells", sa.String, nullable=False),
        sa.Column("inputs", sa.String, nullable=False),
        sa.Column("details", sa.String),
    )
