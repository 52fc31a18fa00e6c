"""Where notifications go."""

from engine.store.database import Database


class ChannelStore:
    def __init__(self, database: Database) -> None:
        self._database = database
