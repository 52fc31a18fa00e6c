"""The long waits of a contained run. They are skipped, and the time that they would have taken counts for timeouts."""

from engine.runtime.journal import paths
from engine.runtime.journal.durable_step import DurableStep
from engine.runtime.journal.writer import Journal

_SAME_MOMENT = 1  # waits that end within so many seconds are skipped together
_END, _SKIPPED = "skipped until", "skipped"  # the keys of a wait's memos, which both hold a time on the virtual clock


class SkippedWaits:
    """A virtual clock, which jumps ahead whenever the run has nothing to do but wait."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._history = journal, journal.history
        self._ends: dict[DurableStep, float] = {}
        memos = (event for event in self._history.keyed.values() if event.type == "memo")
        self._now: float = max((memo["value"] for memo in memos if memo["key"] == _SKIPPED), default=0)

    def is_over(self, step: DurableStep) -> bool:
        return step.recorded("memo", _SKIPPED) is not None

    def add(self, step: DurableStep, seconds: float) -> None:
        self._ends[step] = step.memoize(_END, lambda: self._now + seconds)

    def advance(self) -> bool:
        """Jump to the next end of a wait, or of a timeout around one. Returns whether anything was waiting."""
        ends, self._ends = {step: end for step, end in self._ends.items() if self._history.is_open(step.path)}, {}
        if not ends:
            return False
        enclosing = {path for step in ends for path in paths.with_ancestors(step.path)}
        timeouts = [clock for path, clock in self._history.clocks.items() if path in enclosing]
        elapsed = max(0, min([min(ends.values()) - self._now, *(clock["left"] for clock in timeouts)]))
        self._now += elapsed
        for clock in timeouts:
            place = {name: clock[name] for name in ("node", "path", "within") if name in clock}
            self._journal.append_at("clock", place, {"left": clock["left"] - elapsed, "runs_until": 0})
        for step, end in ends.items():
            if end <= self._now + _SAME_MOMENT:
                step.memoize(_SKIPPED, lambda: self._now)
        return True
