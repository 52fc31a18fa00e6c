"""The statements that must be quick. They work closely with the driver, and each serves many rows at once."""

import sqlite3
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Executable, Table, event
from sqlalchemy.exc import DBAPIError

_MAX_VALUES = 3000
_MAX_VALUES_IN_MEMORY = 128  # there each run has a new connection, which must compile every statement anew


def insert_rows(connection: Connection, table: Table, columns: Collection[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert many rows with one statement.

    `executemany` would release the GIL for each row, and then queue for it behind the event loop.
    """
    is_in_memory = connection.dialect.name == "sqlite" and not connection.engine.url.database
    size = (_MAX_VALUES_IN_MEMORY if is_in_memory else _MAX_VALUES) // len(columns)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        statement = _insert_statement(connection.dialect.paramstyle, table.name, tuple(columns), len(some))
        execute(connection, statement, tuple(chain.from_iterable(some)))


def select_blobs(connection: Connection, query: Executable) -> Sequence[Any]:
    """The rows of a query for many bytes. PostgreSQL would otherwise send them in hexadecimal, at twice the size."""

    def ask_for_binary(_connection: Connection, cursor: Any, *_: object) -> None:
        cursor.format = type(cursor.format).BINARY

    if connection.dialect.name == "postgresql":
        event.listen(connection, "before_cursor_execute", ask_for_binary, once=True)
    return connection.execute(query).all()


def lock_runs(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    """Lock these runs until the commit, and return their epochs.

    Runs are locked in order, and before their interrupts, so that writers cannot deadlock.
    """
    if not ids:
        return {}
    locking = " ORDER BY id FOR NO KEY UPDATE" if connection.dialect.name == "postgresql" else ""
    statement = (
        f"SELECT id, epoch FROM runs WHERE id IN ({_placeholders(connection.dialect.paramstyle, len(ids))}){locking}"
    )
    return dict(execute(connection, statement, tuple(ids)).fetchall())


def execute(connection: Connection, statement: str, values: tuple[Any, ...] = ()) -> Any:
    """Run SQL, on SQLite straight through the driver.

    SQLite answers sooner than SQLAlchemy can ask. With a server, SQLAlchemy has to notice a lost connection.
    """
    if connection.dialect.name != "sqlite":
        return connection.exec_driver_sql(statement, values)
    driver: Any = connection.connection.dbapi_connection
    try:
        return driver.execute(statement, values)
    except sqlite3.Error as error:
        raise DBAPIError(statement, None, error) from error


@lru_cache
def _insert_statement(style: str, table: str, columns: tuple[str, ...], rows: int) -> str:
    row = f"({_placeholders(style, len(columns))})"
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {', '.join([row] * rows)}"


def _placeholders(style: str, count: int) -> str:
    return ", ".join(["?" if style == "qmark" else "%s"] * count)
