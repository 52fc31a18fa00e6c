"""Deletes evaluations from all of their tables."""

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from engine.store.db.evaluation_tables import evaluations, examples, variants


def delete_evaluations(session: Session, condition: ColumnElement[bool]) -> None:
    """Delete the evaluations that match. One that is running stops at its next row."""
    ids = session.scalars(select(evaluations.c.id).where(condition).with_for_update()).all()
    for column in (examples.c.evaluation_id, variants.c.evaluation_id, evaluations.c.id):
        session.connection().execute(delete(column.table).where(column.in_(ids)))  # pyright: ignore[reportArgumentType]
