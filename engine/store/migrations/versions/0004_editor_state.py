"""What the editor keeps beside a flow, in place of the stamp of its last edit."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("flows", sa.Column("editor_state", sa.String, nullable=True))
    op.drop_column("flows", "stamp")
