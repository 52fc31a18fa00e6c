"""Replaced runs, runs that wait their turn, and flows' limits and spending."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("runs", sa.Column("replaced_by", sa.String))
    op.add_column("runs", sa.Column("replaces", sa.String))
    op.add_column("runs", sa.Column("queued", sa.Float))
    op.add_column("runs", sa.Column("throttled", sa.Boolean, nullable=False, server_default=sa.false()))
    waits = sa.text("queued IS NOT NULL")
    op.create_index(
        "queued_runs", "runs", ["flow_id", "throttled", "queued"], sqlite_where=waits, postgresql_where=waits
    )
    op.add_column("deliveries", sa.Column("alert", sa.String))
    op.create_table(
        "flow_limits",
        sa.Column("flow_id", sa.String, sa.ForeignKey("flows.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("monthly_budget", sa.Float),
        sa.Column("runs_at_once", sa.Integer),
    )
    op.create_table(
        "flow_spending",
        sa.Column("flow_id", sa.String, primary_key=True),
        sa.Column("month", sa.String, primary_key=True),
        sa.Column("cost", sa.Float, nullable=False),
        sa.Column("pruned", sa.Float, nullable=False),
    )
