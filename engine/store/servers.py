"""The MCP servers that flows can name. All of an entry is encrypted, since a key can be in any part of it."""

import json
from dataclasses import asdict

from sqlmodel import select

from engine.errors import NotFound
from engine.servers.settings import Server
from engine.settings import Settings
from engine.store import vault
from engine.store.audit import note
from engine.store.database import Database
from engine.store.tables import ServerRow


class ServerStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, server: Server) -> None:
        server.check()
        row = ServerRow(name=server.name, sealed=vault.seal(json.dumps(asdict(server)), Settings().key_file))
        with self._database.write() as session:
            session.merge(row)
            note(session, "saved the MCP server", server.name)

    def find(self, name: str) -> Server | None:
        return next((server for server in self.all() if server.name == name), None)

    def all(self) -> list[Server]:
        """One that can no longer be decrypted is as good as gone."""
        with self._database.read() as session:
            rows = session.exec(select(ServerRow).order_by(ServerRow.name)).all()
        return [Server(**json.loads(text)) for row in rows if (text := vault.unseal(row.sealed, Settings().key_file))]

    def delete(self, name: str) -> None:
        with self._database.write() as session:
            if not (row := session.get(ServerRow, name)):
                raise NotFound(f'There is no MCP server "{name}". `wayline mcp list` shows those that there are.')
            session.delete(row)
            note(session, "removed the MCP server", name)
