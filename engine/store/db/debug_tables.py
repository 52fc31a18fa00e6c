"""The table of designers' breakpoints and pins. A change here needs a revision in migrations/versions."""

from typing import Any

from sqlmodel import Field

from engine.store.db.tables import Row


class DebugMarkRow(Row, table=True):
    """One account's breakpoint or pin on one node of a saved flow."""

    __tablename__: Any = "debug_marks"

    flow_id: str = Field(primary_key=True, foreign_key="flows.id", ondelete="CASCADE")
    account: str = Field(primary_key=True)  # empty in a studio without accounts
    key: str = Field(primary_key=True)  # the editor's, which a rename does not change
    type: str = Field(primary_key=True)  # breakpoint or pin
    pin: str | None = None  # a Pin, as JSON
