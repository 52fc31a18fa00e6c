"""Messages between the processes on one PostgreSQL database. They are not stored, so they may be lost."""

import asyncio
import json
import secrets
from collections.abc import Callable
from typing import Any, LiteralString

from sqlalchemy import URL

from engine.store.db.postgres import connection_options

BATCH_SECONDS = 0.02
_CHUNK_BYTES = 7800  # NOTIFY takes less than 8,000 bytes
_NOTIFY = "SELECT pg_notify(%s, piece) FROM unnest(%s::text[]) AS piece"


class Broadcast:
    """Sends and receives JSON messages by PostgreSQL's LISTEN and NOTIFY."""

    def __init__(self, url: URL, receive: Callable[[Any], None], channel: LiteralString = "wayline") -> None:
        self._options, self._receive = connection_options(url), receive
        self._channel: LiteralString = channel
        self._name = secrets.token_hex(6)
        self._outbox: list[Any] | None = None  # None while there is no connection
        self._has_messages = asyncio.Event()

    def send(self, message: Any) -> None:
        """Queue a message for every other process. Messages arrive in order."""
        if self._outbox is not None:
            self._outbox.append(message)
            self._has_messages.set()

    async def run(self) -> None:
        """Send and receive until cancelled, reconnecting whenever the connection is lost."""
        from psycopg import AsyncConnection, Error

        while True:
            try:
                async with await AsyncConnection.connect(**self._options) as connection:
                    await connection.execute("SET synchronous_commit = off")
                    await connection.execute(f"LISTEN {self._channel}")
                    self._outbox = []
                    await self._exchange_forever(connection)
            except* Error:
                pass
            finally:
                self._outbox = None
            await asyncio.sleep(1)

    async def _exchange_forever(self, connection: Any) -> None:
        """Listen, except while sending. psycopg keeps what arrives meanwhile."""
        pieces: list[str] = []
        while True:
            async with asyncio.TaskGroup() as group:
                listening = group.create_task(self._listen(connection, pieces))
                await asyncio.sleep(BATCH_SECONDS)
                await self._has_messages.wait()
                listening.cancel()
            await self._send(connection)

    async def _send(self, connection: Any) -> None:
        self._has_messages.clear()
        text, self._outbox = json.dumps(self._outbox), []
        starts = range(0, len(text), _CHUNK_BYTES)
        # One transaction's pieces arrive together. Each says how many follow, or equal ones would be merged.
        pieces = [f"{self._name} {len(starts) - n} {text[at : at + _CHUNK_BYTES]}" for n, at in enumerate(starts, 1)]
        await connection.execute(_NOTIFY, [self._channel, pieces])

    async def _listen(self, connection: Any, pieces: list[str]) -> None:
        async for notice in connection.notifies():
            sender, following, piece = notice.payload.split(" ", 2)
            if sender != self._name:
                pieces.append(piece)
                if following == "0":
                    for message in json.loads("".join(pieces)):
                        self._receive(message)
                    pieces.clear()
