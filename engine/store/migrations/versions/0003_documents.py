"""Where a document's file is, and an index of passages by their document."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("passages", sa.Column("location", sa.String))
    op.create_index("passages_by_document", "passages", ["collection", "source"])
