"""The check for filters that do not exist."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from engine.errors import Problem, did_you_mean
from engine.templates import rendering
from engine.templates.filters import OFFERED
from engine.templates.syntax import Tag, split
from engine.values import shorten


def check_filters(source: str, subject: str, node: str | None) -> Iterator[Problem]:
    """Warn of the first unknown filter in a valid template. It is no error, since its branch may never be taken."""
    tags = (piece for piece in split(source) if isinstance(piece, Tag)) if "|" in source else ()
    used = dict.fromkeys(word for tag in tags for before, word in pairwise(tag.words) if before == "|")
    if name := next((name for name in used if name not in OFFERED and not _is_filter(name)), None):
        remedy = did_you_mean(name, OFFERED) or " Use another filter, or a code node."
        message = f'{subject} uses the filter "{shorten(name, 60)}", which does not exist.{remedy}'
        yield Problem("warning", "unknown-filter", node, message)


@lru_cache(maxsize=256)
def _is_filter(name: str) -> bool:
    return bool(rendering.render("{{ name is filter }}", {"name": name}))
