"""The webhooks and schedules that start flows."""

from engine.store.database import Database


class TriggerStore:
    def __init__(self, database: Database) -> None:
        self._database = database
