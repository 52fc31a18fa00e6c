"""Names for nodes, ports and variables, made from titles in any script."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, count

_LENGTH = 30


def slug(title: str, fallback: str) -> str:
    """A title as a name that a template can read after a dot."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title[:200].casefold()))
    name = "_".join(words)[:_LENGTH].rstrip("_")
    return next(one for one in (name, f"{fallback}_{name}".rstrip("_"), fallback) if one.isidentifier())


class Names:
    """Hands out names that differ from each other. Asked again for the same thing, it gives the same name."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._given: dict[Hashable, str] = {}
        self._candidates: dict[str, Iterator[str]] = {}
        self._taken = set(reserved)

    def of(self, thing: Hashable, wish: str) -> str:
        if thing not in self._given:
            numbered = (f"{wish}_{number}" for number in count(2))
            candidates = self._candidates.setdefault(wish, chain([wish], numbered))
            self._given[thing] = next(name for name in candidates if name not in self._taken)
            self._taken.add(self._given[thing])
        return self._given[thing]
