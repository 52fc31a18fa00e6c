"""Describes a database: its schema for a model, and its set-up for the person who tests the connection."""

from engine import limits
from engine.connectors.databases.session import STORE_TABLE, WRITES_TABLE, Column, DriverSession
from engine.values import pluralize, shorten

_LISTED_TABLES = 20


def describe_schema(session: DriverSession) -> str:
    """A line for each table. If that is too long for a prompt, only their names, and how to look one up."""
    tables, product = _tables(session), session.name_and_version()
    if not tables:
        return f"The database is {product}. It has no tables."
    lines = "\n".join(f"{table}({', '.join(map(_describe_column, columns))})" for table, columns in tables.items())
    if len(lines) <= limits.SQL_SCHEMA_CHARACTERS:
        return f"The database is {product}. Its tables:\n{lines}"
    return (
        f"The database is {product}. To see a table's columns, run: {session.catalog_hint}\n"
        f"Its {len(tables):,} tables: {shorten(', '.join(tables), limits.SQL_SCHEMA_CHARACTERS)}"
    )


def connection_test_report(session: DriverSession) -> tuple[str, dict[str, str]]:
    """What answered, with any warnings, and the columns of the first tables."""
    tables = _tables(session)
    message = f"{session.name_and_version()} answered, and has {pluralize(len(tables), 'table')}."
    if session.is_privileged():
        message += " Its role can reach the server's files, and so can any flow. Use a role with fewer rights."
    if STORE_TABLE in tables:
        message += " Its role can read Wayline's own tables, and so can any flow. Use a role that cannot."
    first = list(tables.items())[:_LISTED_TABLES]
    return message, {table: shorten(", ".join(column.name for column in columns), 200) for table, columns in first}


def _tables(session: DriverSession) -> dict[str, list[Column]]:
    tables: dict[str, list[Column]] = {}
    for column in session.columns():
        tables.setdefault(column.table, []).append(column)
    tables.pop(WRITES_TABLE, None)
    return tables


def _describe_column(column: Column) -> str:
    link = column.references and f"references {column.references}"
    return " ".join(filter(None, [column.name, column.type, "primary key" if column.is_primary_key else "", link]))
