"""Designers' breakpoints and pins, and the runs that use them."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("runs", sa.Column("debugging", sa.String))
    op.add_column("runs", sa.Column("pins", sa.String))
    op.add_column("interrupts", sa.Column("is_breakpoint", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "debug_marks",
        sa.Column("flow_id", sa.String, sa.ForeignKey("flows.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("account", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("type", sa.String, primary_key=True),
        sa.Column("pin", sa.String),
    )
