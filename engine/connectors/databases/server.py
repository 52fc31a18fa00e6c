"""The child process that holds one connection. When its input ends, it cancels its query and exits."""

import os
import threading
from contextlib import suppress
from importlib import import_module
from io import FileIO
from queue import SimpleQueue
from typing import Any

from engine import limits
from engine.connectors.databases.inspection import connection_test_report, describe_schema
from engine.connectors.databases.queries import (
    OUT_OF_MEMORY,
    DatabaseTarget,
    InspectionRequest,
    Query,
    QueryError,
    WriteRefused,
)
from engine.connectors.databases.rows import ResultTooLarge
from engine.connectors.databases.session import DriverSession, as_sentence
from engine.connectors.databases.transactions import prune_if_due, run_query
from engine.sandbox import protocol
from engine.sandbox.server import limit_process

_SESSIONS = {"sqlite": "sqlite.SQLiteSession", "postgresql": "postgres.PostgresSession", "mysql": "mysql.MySQLSession"}
_CANCEL_ATTEMPTS, _CANCEL_SECONDS = 3, 0.3


def serve() -> None:
    """Answer each target and request with a result, and a QueryError or None.

    The input also ends if the parent is killed, so not even a crash leaves a query running.
    """
    limit_process(0, limits.SQL_MEMORY_BYTES)
    server, requests = _Server(), FileIO(0, "r")
    server.start()
    try:
        while True:
            server.requests.put(protocol.read(requests))
    finally:
        server.stop()
        os._exit(0)


class _Server(threading.Thread):
    """The thread that uses the connection, which leaves the main one free to notice the end of the input."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.requests: SimpleQueue[tuple[DatabaseTarget, Query | InspectionRequest] | None] = SimpleQueue()
        self._session: DriverSession | None = None
        self._is_busy = self._is_stopping = False

    def run(self) -> None:
        replies = FileIO(1, "w")
        try:
            while not self._is_stopping and (request := self.requests.get()):
                self._is_busy = True
                reply = self._answer(*request)
                self._is_busy = False
                protocol.write(replies, protocol.frame(reply))
                self._reset_session()
        finally:
            self._close()
            os._exit(0)

    def stop(self) -> None:
        self._is_stopping = True
        self.requests.put(None)
        for _ in range(_CANCEL_ATTEMPTS):  # a cancellation is lost if it arrives between two statements
            if (session := self._session) and self._is_busy:
                session.is_cancelled = True
                with suppress(Exception):
                    session.interrupt()
            self.join(_CANCEL_SECONDS)

    def _answer(self, target: DatabaseTarget, request: Query | InspectionRequest) -> tuple[Any, QueryError | None]:
        try:
            session = self._connected_session(target)
            if self._is_stopping:
                raise QueryError("The query was cancelled.", is_transient=True)
            if isinstance(request, Query):
                return run_query(session, request), None
            return (describe_schema if request.about == "schema" else connection_test_report)(session), None
        except Exception as error:
            failure = self._as_query_error(error)
            if self._session and isinstance(error, ResultTooLarge | MemoryError):
                with suppress(Exception):
                    self._session.interrupt()
        self._close()  # which rolls back
        return None, failure

    def _as_query_error(self, error: Exception) -> QueryError:
        if isinstance(error, QueryError):
            return (WriteRefused if isinstance(error, WriteRefused) else QueryError)(error.message, error.is_transient)
        if self._session and isinstance(error, self._session.driver_error):
            return self._session.to_query_error(error)
        if isinstance(error, MemoryError):
            return QueryError(OUT_OF_MEMORY)
        return QueryError(as_sentence(f"{type(error).__name__}: {error}"), isinstance(error, OSError))

    def _connected_session(self, target: DatabaseTarget) -> DriverSession:
        if self._session:
            with suppress(self._session.driver_error):  # the server may have restarted since
                self._session.execute("SELECT 1")
                return self._session
            self._close()
        module, _, name = _SESSIONS[target.dialect].partition(".")
        self._session = session = getattr(import_module(f"{__package__}.{module}"), name)(target)
        session.connect()
        return session

    def _reset_session(self) -> None:
        """Get ready for the next query, while the parent already has its answer."""
        if not (session := self._session):
            return
        if session.target.exactly_once:
            with suppress(session.driver_error):  # the role may lack the right to delete
                prune_if_due(session)
        with suppress(session.driver_error):
            if session.reset():
                return
        self._close()

    def _close(self) -> None:
        session, self._session = self._session, None
        if session:
            with suppress(Exception):  # it never opened, or it is lost
                session.close()
