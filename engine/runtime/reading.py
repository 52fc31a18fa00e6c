"""Finding things in text that a model or a person wrote."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic import JsonValue

from engine.values import checked

_FENCED = re.compile(r"```[\w-]*+\s*+(.*?)```", re.DOTALL)


def json_in(text: str) -> JsonValue:
    """The text as JSON, or else what is in its code fence, or else between its outer brackets. Raises ValueError."""
    spans = sorted((text.find(first), text.rfind(last) + 1) for first, last in ("{}", "[]") if first in text)
    for candidate in (text, *_FENCED.findall(text)[:3], *(text[start:end] for start, end in spans[:1])):
        with suppress(ValueError, RecursionError):
            return checked(json.loads(candidate))
    raise ValueError("it is not valid JSON")


@lru_cache(maxsize=512)
def pattern(source: str, ignore_case: bool = False) -> Any:
    """RE2 takes linear time, whatever the pattern. Raises ValueError for one that it cannot read."""
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors = not ignore_case, False
    try:
        return re2.compile(source, options)
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None
