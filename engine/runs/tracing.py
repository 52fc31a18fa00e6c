"""Where a stretch's events can be observed as they are published."""

from engine.runtime.journal import Publish
from engine.store.tables import RunRow


def traced(publish: Publish, run: RunRow) -> Publish:
    return publish
