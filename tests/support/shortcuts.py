"""Cheaper ways to what most tests only need as a start: a new database, and a password's hash.

They hold in the tests' own process, except in a test that is marked `no_shortcuts`.
"""

import os
import sqlite3
from contextlib import closing, suppress
from functools import cache
from tempfile import NamedTemporaryFile

from pwdlib import PasswordHash
from pwdlib.hashers.argon2 import Argon2Hasher

from engine.store import passwords
from engine.store.db.database import Database, resolve

_migrate_if_outdated = Database._migrate_if_outdated
_WEAK_HASHER = PasswordHash([Argon2Hasher(time_cost=1, memory_cost=8, parallelism=1)])


def migrated_file(path):
    """The bytes of a new SQLite database, as the migrations leave it."""
    Database(path).backend.engine.dispose()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return path.read_bytes()


@cache
def migrated_template(server):
    """The name of a PostgreSQL database, as the migrations leave it."""
    Database(url := resolve(server.new_database())).backend.engine.dispose()  # a template must have no connection
    return url.database


def take(monkeypatch, migrated):
    """Begin each new SQLite database as these bytes, and hash passwords at Argon2's least cost."""

    def copy_or_migrate(database):
        if database.path and not database.path.exists():
            _create(database.path, migrated)
        _migrate_if_outdated(database)

    monkeypatch.setattr(Database, "_migrate_if_outdated", copy_or_migrate)
    monkeypatch.setattr(passwords, "_hasher", lambda: _WEAK_HASHER)


def _create(path, content):
    """Write a file whole or not at all, since a studio may be creating it too."""
    with suppress(OSError), NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.link(draft.name, path)
