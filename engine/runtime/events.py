"""A run's events. Those with a `seq` are stored, and together they are its journal."""

from typing import Any

JOURNAL_VERSION = 1


class Event(dict[str, Any]):
    """A JSON object. The fields that most events have are attributes too."""

    __slots__ = ()

    @property
    def type(self) -> str:
        return self["type"]

    @property
    def run(self) -> str:
        return self["run"]

    @property
    def node(self) -> str | None:
        return self.get("node")

    @property
    def path(self) -> str:
        return self.get("path", "")

    @property
    def seq(self) -> int | None:
        return self.get("seq")


def apply_delta(state: dict[str, Any], delta: Event) -> None:
    state.update(delta["changes"])
    for key in delta.get("removed", ()):
        state.pop(key, None)
