import gc
import subprocess
import sys

from engine.runtime.events import Event
from engine.runtime.history import History

LATE_IMPORT = """
import gc
from engine.garbage_collection import freeze_imports

def frozen_after_a_collection():
    gc.collect()
    return gc.get_freeze_count()

freeze_imports()
at_first = gc.get_freeze_count()
import sqlalchemy
after_an_import = frozen_after_a_collection()
values = [[] for _ in range(10_000)]
assert at_first + 10_000 < after_an_import >= frozen_after_a_collection()
"""


def test_the_collector_does_not_visit_a_runs_events_and_they_are_still_freed():
    value = ["input"]
    holders = sys.getrefcount(value)
    history = History([Event(type="node_start", seq=1, path="a#1", input=value)])
    assert not gc.is_tracked(history.started["a#1"])
    del history
    assert sys.getrefcount(value) == holders


def test_late_imports_are_frozen_and_other_objects_are_not():
    subprocess.run([sys.executable, "-c", LATE_IMPORT], check=True)
