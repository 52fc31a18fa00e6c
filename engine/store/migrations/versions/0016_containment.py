"""The terms of a run that acts on nothing, and a flow's gate on publishing."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("runs", sa.Column("containment", sa.String))
    op.add_column("flows", sa.Column("gate", sa.String))
