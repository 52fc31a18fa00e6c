"""Datasets and their rows."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("project", sa.String, sa.ForeignKey("projects.name")),
        sa.Column("flow_id", sa.String),
        sa.Column("purpose", sa.String),
        sa.Column("columns", sa.String, nullable=False),
        sa.Column("renamed", sa.String, nullable=False),
        sa.Column("input_column", sa.String),
        sa.Column("is_text", sa.Boolean, nullable=False),
        sa.Column("delimiter", sa.String, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("bytes", sa.Integer, nullable=False),
        sa.Column("last_row", sa.Integer, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created", sa.Float, nullable=False),
        sa.Column("updated", sa.Float, nullable=False),
    )
    op.create_table(
        "dataset_rows",
        sa.Column("dataset_id", sa.String, sa.ForeignKey("datasets.id"), primary_key=True),
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("cells", sa.String),
        sa.Column("numbers", sa.String),
        sa.Column("source", sa.String),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Index("one_row_per_source", "dataset_id", "source", unique=True),
    )
