"""Regular expressions that users write. RE2 takes time in proportion to the text times the pattern."""

from functools import lru_cache
from typing import Any


@lru_cache(maxsize=64)  # one may hold up to 8 MB
def pattern(source: str, ignore_case: bool = False) -> Any:
    """The compiled pattern. Raises ValueError for one that RE2 cannot read."""
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors = not ignore_case, False
    try:
        return re2.compile(source, options)
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None
    finally:
        re2.purge()  # its own cache, which would keep twice as many


def occurs(source: str, ignore_case: bool, values: list[str]) -> bool:
    """The sandbox's job: whether the pattern occurs in the text."""
    return pattern(source, ignore_case).search(values[0]) is not None
