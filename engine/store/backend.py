"""What the store needs of a kind of database."""

from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

Mode = Literal["read", "write", "rows"]  # see Database


class Backend(Protocol):
    name: str  # for messages, so it has no password
    engine: Engine

    def turn(self, mode: Mode) -> AbstractContextManager[Any]:
        """Held round the transaction, within this process."""
        ...

    def begin(self, connection: Connection, mode: Mode) -> None: ...

    def lock(self, connection: Connection, name: str) -> None:
        """Until the commit, for something that has no row to lock yet."""
        ...

    def take_time(self, connection: Connection) -> None:
        """This transaction may stand idle between its statements."""
        ...

    def explain(self, error: DBAPIError) -> str: ...

    def may_pass(self, cause: BaseException | None) -> bool:
        """Whether trying again soon may work, as when a server restarts."""
        ...
