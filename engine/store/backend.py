"""What the store needs of a kind of database."""

from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from engine.errors import StoreError

Mode = Literal["read", "write", "rows"]  # see Database


class Backend(Protocol):
    name: str  # for messages, so it has no password
    engine: Engine
    lock_seconds: float  # for which a transaction waits for another program's lock

    def turn(self, mode: Mode, has_connection: bool) -> AbstractContextManager[Any]:
        """Held round the transaction, within this process. It may give a shorter `timeout` for `begin`."""
        ...

    def begin(self, connection: Connection, mode: Mode, timeout: float | None) -> None: ...

    def commit(self, connection: Connection) -> None: ...

    def lock(self, connection: Connection, name: str) -> None:
        """Until the commit, for something that has no row to lock yet."""
        ...

    def take_time(self, connection: Connection) -> None:
        """This transaction may stand idle between its statements."""
        ...

    def explain(self, error: DBAPIError) -> StoreError: ...

    def may_pass(self, cause: BaseException | None) -> bool:
        """Whether trying again soon may work, as when a server restarts."""
        ...
