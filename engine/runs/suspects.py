"""Tells a run that kills its process from those that only die with it."""

from engine.runtime.history import History

# After so many idle starts, only so many such runs go on at once. The last rule that applies is the one that counts.
_AT_ONCE = {2: 16, 4: 1}


class Suspects:
    """The runs here that have begun again and again without recording anything.

    They take turns, and waiting is not counted as a start. So the count goes on rising only for the one to blame.
    """

    def __init__(self) -> None:
        self._admitted: dict[int, set[History]] = {starts: set() for starts in _AT_ONCE}

    def admit(self, history: History) -> bool:
        """Whether the run may begin now. Its turn lasts until it records something, or is released."""
        if not (starts := max((starts for starts in _AT_ONCE if starts <= history.idle_starts), default=0)):
            return True
        admitted = self._admitted[starts] = {other for other in self._admitted[starts] if other.idle_starts}
        if len(admitted) < _AT_ONCE[starts]:
            admitted.add(history)
        return history in admitted

    def release(self, history: History) -> None:
        for admitted in self._admitted.values():
            admitted.discard(history)
