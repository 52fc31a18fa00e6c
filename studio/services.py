"""The store that the settings name, and the one Runner that a server's API and pages share."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.runs.runner import Runner
    from engine.store import Store

REHEARSAL_PACE = 0.9


def open_configured_store() -> Store:
    from engine.settings import Settings
    from engine.store import open_store

    return open_store(Settings().database)


@cache
def runner() -> Runner:
    from engine.runs.runner import Runner

    return Runner(open_configured_store(), pace=REHEARSAL_PACE)
