"""Opening SQLite, and its transactions."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Lock, RLock
from typing import Any
from weakref import finalize

from sqlalchemy import URL, Connection, StaticPool, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError
from sqlmodel import Session

from engine.errors import StoreError
from engine.store.tables import REVISION, Row

BUSY_SECONDS = 10
VERSION_TABLE = "wayline_version"
_migrating = Lock()  # Alembic keeps its context in globals


def resolve(location: str | Path) -> Path:
    if isinstance(location, str) and "://" in location:
        try:
            url = make_url(location)
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() != "sqlite" or not url.database:
            raise StoreError("This version stores in SQLite only. Give the path of a file, or a sqlite:/// URL.")
        location = url.database
    return Path(location).expanduser().resolve()


class Database:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        # This process's writers queue here, which is fairer and quicker than SQLite's sleep-and-retry.
        self._write_lock = RLock()
        options: dict[str, Any] = {"connect_args": {"check_same_thread": False, "timeout": BUSY_SECONDS}}
        if path is None:
            options["poolclass"] = StaticPool
        self._engine = create_engine(URL.create("sqlite", database=path and str(path)), **options)
        event.listen(self._engine, "connect", _configure)
        finalize(self, self._engine.dispose)
        self._prepare()

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent view. In memory there is a single connection, so readers take turns too."""
        with nullcontext() if self.path else self._write_lock, self._transaction("BEGIN") as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Holds the database's write lock from the start, so that what is read here cannot change before the commit."""
        with self._write_lock, self._transaction("BEGIN IMMEDIATE") as session:
            yield session

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        try:
            with Session(self._engine, expire_on_commit=False) as session:
                session.connection().exec_driver_sql(begin)
                yield session
                session.commit()
        except DatabaseError as error:
            raise StoreError(self._explain(str(error.orig))) from error

    def _explain(self, cause: str) -> str:
        if "locked" in cause:
            return f"The database {self.path} is locked by another program. Close that, and try again."
        if "full" in cause or "disk I/O" in cause:
            return f"Cannot write to the database {self.path}: {cause}. Free some disk space, and try again."
        return f"Cannot use the database {self.path}: {cause}. Check the file, or choose another."

    def _prepare(self) -> None:
        if self.path is None:
            Row.metadata.create_all(self._engine)
            return
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot create {self.path.parent}: {error.strerror}. Choose another folder.") from None
        with self.read() as session:
            is_current = _revision(session.connection()) == REVISION
        if not is_current:
            with _migrating, self.write() as session:
                self._migrate(session.connection())

    def _migrate(self, connection: Connection) -> None:
        from alembic import command
        from alembic.config import Config

        if (_revision(connection) or "") > REVISION:
            raise StoreError(f"The database {self.path} was written by a newer version of Wayline. Upgrade to open it.")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "engine.store:migrations")
        command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # transactions are begun by hand
    connection.execute("PRAGMA foreign_keys = ON")
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # Two processes that create the file at once: the switch to WAL does not wait as other statements do.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = FULL")
