"""The cause of a failure: a code that failures share if their messages differ only in ids, numbers and quoted values.

Causes are stored. After a change here, earlier runs keep their own groups unless a migration computes them again.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from engine.store.db.tables import INDEXED_LENGTH

REJECTED = "rejected"  # the cause of every rejection, whatever its comment

_COMPARED_LENGTH = 1000
_ONE_CAUSE = {"no-route"}  # its message quotes a whole input, with any quotes in it
_SERVERS_WORDS = re.compile(r'It said: "(.*)', re.DOTALL)
_HTTP_STATUS = re.compile(r"\b(?:answered|status(?: code)?|HTTP(?: Error)?):? ([1-5]\d\d)\b", re.IGNORECASE)
_VARIABLE = re.compile(
    r"""
    (?<!\w) " (?:\\.|[^\\])*? (?: "(?!\w) | \Z )    # a quoted value, which may be cut off
    | (?<!\w) ' (?:\\.|[^\\])*? '(?!\w)
    | (?P<host> \bhttps?://[^/\s]+ ) \S*            # a URL's path
    | (?<![\w.+-]) [\w.+-]+ @ [\w.-]* \w            # a mail address
    | (?<![\w-]) (?: [\w-]* \d [\w-]*               # a number, or an id that has a digit
      | [a-f]{8,} \b | [a-z]+ _ [a-z]* [A-Z] \w* )  # an id that happens to have none
    """,
    re.VERBOSE | re.DOTALL,
)
_SEVERAL = re.compile(r"#(?:[\s.,:/+]*#)+")  # the parts of a number or a date, or the items of a list


def failure_columns(error: Mapping[str, Any] | None) -> dict[str, str | None]:
    """What a run's row says of its error, so that failures can be grouped without reading it."""
    if not error:
        return {"failed_node": None, "cause": None}
    node = error.get("node")
    return {"failed_node": node and node[:INDEXED_LENGTH], "cause": cause_of(error["type"], error["message"])}


def cause_of(type: str, message: str) -> str:
    """The error's type and a hash of its message's fixed words, such as `http-5c1d0e9a7b`."""
    if type == REJECTED:
        return REJECTED
    words = "" if type in _ONE_CAUSE else _fixed_words(type, message[:_COMPARED_LENGTH])
    return f"{type[:40]}-{hashlib.sha256(words.encode(errors='replace')).hexdigest()[:10]}"


def _fixed_words(type: str, message: str) -> str:
    # A provider's words are all that tells its refusals apart. A web service has its status, and may send any page.
    message = _SERVERS_WORDS.sub(lambda said: said[1].removesuffix('"') if type == "model" else "", message)
    masked = _VARIABLE.sub(lambda found: found["host"] or "#", message)
    return " ".join([*_SEVERAL.sub("#", masked).split(), *_HTTP_STATUS.findall(message)[:1]])
