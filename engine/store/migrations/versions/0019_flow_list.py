"""Indexes for the list of flows, with each one's last runs."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_index("ix_flows_updated", "flows", ["updated"])
    listed = sa.text("NOT rehearsal AND coalesce(origin, '') <> 'evaluation'")
    op.create_index("listed_runs", "runs", ["flow_id", "created"], sqlite_where=listed, postgresql_where=listed)
