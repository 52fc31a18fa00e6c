"""Where a document's file is, an index of passages by their document, and previews of large interrupts."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("passages", sa.Column("location", sa.String))
    op.create_index("passages_by_document", "passages", ["collection", "source"])
    op.add_column("interrupts", sa.Column("preview", sa.String))
