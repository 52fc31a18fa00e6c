"""Finding secrets, and taking them out of text. docs/security.md says where this is applied."""

from __future__ import annotations

import json
import os
import re
import traceback
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from html.entities import codepoint2name
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from engine.values import to_json

# What a conversion leaves in a flow, with the secret's number or its variable's name.
REMOVED_SECRET = re.compile(r"\[removed secret(?: \w+)?\]")

_SHORT = 8  # characters; a shorter secret is hidden only where it is a whole word
_MIN_LENGTH = 6  # characters of a secret that is found; any shorter would hide too much else
_MAX_LENGTH = 10_000  # characters of a secret that is found, and of a text that is searched for one
_MAX_PATTERNS, _MAX_SYMBOLS, _MAX_CUTS = 16, 48, 20  # a flow can make up secrets, and patterns are slow to compile

_NAMES = (
    r"token|secret|pass(?:word|wd|phrase)|(?:api|access|secret|private|auth|session|subscription)[_-]?key"
    r"|authorization|credentials?|cookie|jwt|bearer|session[_-]?id"
)
_SECRET_NAME = re.compile(rf"(?:{_NAMES}|(?<![a-z])auth)\Z", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(
    r"(?:KEY|TOKEN|SECRET|PASSWORD)\Z|\AWAYLINE_SECRET_.*(?<!_HOSTS)(?<!_HEADER)(?<!_QUERY)\Z"
)
_SECRET_IN_TEXT = re.compile(
    rf"""(?:(?:{_NAMES})\\?["']? ?[:=>] ?\\?["']?|[?&](?:key|sig|signature)=|\bbearer )([\w.~+/%-]{{8,}}+=*)"""
    r"|://[^\s/:@]{0,100}:([^\s/@]{1,200})@"
    r"|(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|whsec_[\w+/]{16,}=*)",
    re.IGNORECASE | re.ASCII,
)
_PLAIN_HEADER = re.compile(r"\A(?:accept|content-|if-)|(?:id|idempotency-key|agent|version|date)\Z", re.IGNORECASE)
_SCHEME = re.compile(r"(bearer|basic|token|bot|api-?key|key|oauth) +(\S+)", re.IGNORECASE)
_PATH = re.compile(r"(?:/[a-z0-9_.-]+){2,}")
_SYMBOL = re.compile(r"(\\+|[^A-Za-z0-9_.~-])")  # what an encoder may escape


class Redactor:
    """Replaces secrets with a placeholder, however they are encoded: for a URL, JSON or HTML, in base64, or cut off.

    A `{}` in the placeholder takes the secret's number, which keeps different secrets apart.
    """

    def __init__(self, secrets: Iterable[str | None] = (), placeholder: str = "[secret]") -> None:
        self._placeholder = placeholder
        self._encodings: dict[str, list[tuple[str, str]]] = {}  # of each secret, with a part that no encoder changes
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._numbers: dict[str, int] = {}
        self.add(secrets)

    def add(self, secrets: Iterable[str | None], max_secrets: int | None = None) -> None:
        """Add secrets to redact. Beyond `max_secrets`, the oldest are forgotten."""
        for secret in filter(None, secrets):
            self._encodings[secret] = self._encodings.pop(secret, None) or [
                (encoding, max(_SYMBOL.split(encoding)[::2], key=len)) for encoding in _encodings_of(secret)
            ]
            if max_secrets and len(self._encodings) > max_secrets:
                del self._encodings[next(iter(self._encodings))]

    def redact_text(self, text: str) -> str:
        """Redact the known secrets in a text."""
        pieces, done = [], 0
        for start, end, secret in sorted(self._find_spans(text), key=lambda place: (place[0], -place[1])):
            if start >= done:
                number = self._numbers.setdefault(secret, len(self._numbers) + 1)
                pieces += [text[done:start], self._placeholder.format(number)]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def redact_value(self, value: Any) -> Any:
        """Redact each string in a JSON value, and keep the value's structure."""
        if not self._encodings:
            return value
        if isinstance(value, dict):
            return {self.redact_text(key): self.redact_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact_value(item) for item in value]
        if type(value) is int and len(digits := str(value)) >= _SHORT and digits in self._encodings:
            return self.redact_text(digits)
        return self.redact_text(value) if isinstance(value, str) else value

    def occurs_in(self, chunks: Iterable[bytes]) -> bool:
        """Whether a stream of bytes holds one of the secrets. A short one does not count: chance would put it there."""
        long = (encodings for secret, encodings in self._encodings.items() if len(secret) >= _SHORT)
        wanted = [encoding.encode(errors="replace") for encodings in long for encoding, _ in encodings]
        window, overlap = b"", max(map(len, wanted), default=0)
        for chunk in chunks if wanted else ():
            window = window[-overlap:] + chunk
            if any(encoding in window for encoding in wanted):
                return True
        return False

    def redact_message(self, text: str) -> str:
        """Redact an error message: the known secrets, and whatever the text itself labels as a secret."""
        text = self.redact_text(text)
        return Redactor(list(_secrets_in_text(text))[:_MAX_PATTERNS], self._placeholder).redact_text(text)

    def redact_traceback(self, error: BaseException) -> str:
        """Format an exception's traceback, and redact it."""
        return self.redact_message("".join(traceback.format_exception(error)).rstrip())

    def _find_spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and secret of each match, including secrets that an ellipsis cuts off."""
        cuts = [start for start, _ in islice(_find_all("…", text), _MAX_CUTS)]
        for secret, encodings in self._encodings.items():
            for encoding, fixed in encodings:
                if fixed in text:
                    for start, end in self._occurrences(encoding, text):
                        if len(secret) >= _SHORT or _is_whole_word(text, start, end):
                            yield start, end, secret
            if len(secret) > _SHORT and secret[:_SHORT] in text:
                for end in cuts:
                    start = text.rfind(secret[:_SHORT], max(0, end - len(secret)), end)
                    if start >= 0 and secret.startswith(text[start:end]):
                        yield start, end, secret

    def _occurrences(self, encoding: str, text: str) -> Iterator[tuple[int, int]]:
        yield from _find_all(encoding, text)
        if not _SYMBOL.search(encoding):
            return
        if encoding not in self._patterns and len(self._patterns) < _MAX_PATTERNS:
            self._patterns[encoding] = _escaped_pattern(encoding)
        if pattern := self._patterns.get(encoding):
            yield from (found.span() for found in pattern.finditer(text))


def secrets_in(value: Any, name: str = "", *, in_secrets: bool = False) -> Iterator[str]:
    """Find the secrets in a JSON value, by a key such as `access_token` or `password`, or by a well-known form.

    Anywhere under a name such as `credentials` or `api_keys`, it is enough to look like a key.
    """
    in_secrets = in_secrets or bool(_SECRET_NAME.search(name[-30:].removesuffix("s")))
    if isinstance(value, dict):  # its own fields come first, since a caller may take only so many
        for key, item in sorted(value.items(), key=lambda field: isinstance(field[1], dict | list)):
            yield from secrets_in(item, name if key == "value" else key, in_secrets=in_secrets)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, name, in_secrets=in_secrets)
    elif type(value) is int and len(digits := str(value)) >= _SHORT and is_secret_name(name):
        yield digits
    elif isinstance(value, str) and len(value) >= _MIN_LENGTH and not value.startswith("[secret"):
        is_a_word = name.lower() == "token" and value.isalpha() and len(value) < 16  # of a text, or a currency
        if is_secret_name(name) and len(value) <= _MAX_LENGTH and not is_a_word:
            yield from _secrets_in_cookie(value) if name.lower().endswith("cookie") else secrets_in_credential(value)
        elif in_secrets and looks_like_key(value, 16):
            yield value
        yield from _secrets_in_text(value)
        if len(value) <= _MAX_LENGTH and value.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                yield from secrets_in(json.loads(value))


def secrets_in_credential(credential: str) -> Iterator[str]:
    """The secret parts of a header's value: without a scheme such as Bearer, and with the password within Basic."""
    if not (parts := _SCHEME.fullmatch(credential := credential.strip())):
        yield credential
        yield from filter(looks_like_key, re.split(r'[\s:;,="]', credential)[:10])
        return
    yield parts[2]
    with suppress(ValueError):
        if parts[1].lower() == "basic":
            user, _, password = b64decode(parts[2], validate=True).decode().partition(":")
            yield f"{user}:{password}"
            yield password if len(password) >= _MIN_LENGTH else ""
            yield user if not password or looks_like_key(user, 16) else ""


def secrets_in_request(request: dict[str, Any]) -> Iterator[str]:
    """Find the credentials in an HTTP request, which has a `url`, a `query`, `headers` and a `body`."""
    yield from secrets_in(request)
    yield from secrets_in(dict(parse_qsl(str(request["url"]).partition("?")[2].replace("+", "%2B"))))
    for name, value in request["headers"].items():
        if isinstance(value, str) and not _PLAIN_HEADER.search(name):
            yield from (word for word in re.split(r"[\s|]", value[:_MAX_LENGTH]) if looks_like_key(word, 16))
    if isinstance(key := request["query"].get("key"), str) and looks_like_key(key):
        yield key


def secrets_in_url(url: str) -> Iterator[str]:
    """Find the secrets in a service's URL: its password, and keys in its path or query."""
    with suppress(ValueError):
        parts = urlsplit(url)
        yield unquote(parts.password or "")
        fields = parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True)
        words = [parts.username or "", *parts.path.split("/"), *(value or name for name, value in fields)]
        yield from (word for word in map(unquote, words) if looks_like_key(word, 12))
        named = (value for name, value in fields if _SECRET_NAME.search(name) or name.lower() == "key")
        yield from (value for value in named if len(value) >= _MIN_LENGTH)


def secrets_in_arguments(arguments: Sequence[str]) -> Iterator[str]:
    """Find the secrets in a command line: the values of options such as --api-key, and keys in URLs or alone."""
    for before, argument in zip(["", *arguments], arguments, strict=False):
        named = re.fullmatch(r"([\w-]+)(?:=|: ?)(?!//)(.+)", argument)
        name, value = named.groups() if named else (before if before.startswith("-") else "", argument)
        if re.fullmatch(r"[\w+]+://\S+", value):
            yield from secrets_in_url(value)
        elif len(value) >= _MIN_LENGTH and (_SECRET_NAME.search(name) or name.lower().endswith(("-key", "_key"))):
            yield from secrets_in_credential(value)
        elif looks_like_key(value, 20) and not re.search(r"[/.]", value):
            yield value


def secrets_in_environment() -> Iterator[str]:
    """Find the secrets in this process's environment variables."""
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name) and len(value) >= _MIN_LENGTH and not _PATH.fullmatch(value):
            if not (name.endswith("KEY") and is_dummy_key(value)):
                yield from secrets_in_credential(value)
        elif name.startswith("WAYLINE_MCP_") or name.endswith(("_API_BASE", "_BASE_URL")):
            yield from secrets_in_arguments(value.split())
        elif "://" in value:
            yield from _secrets_in_text(value)


def is_secret_name(name: str) -> bool:
    """Whether a field of this name, such as `api_key` or `Authorization`, holds a secret."""
    return bool(_SECRET_NAME.search(name[-30:]))


def is_dummy_key(key: str) -> bool:
    """Whether an API key is only a placeholder.

    Local model servers take any key, so people enter a word such as "ollama" or "not-needed".
    """
    return re.fullmatch(r"(?!sk-)[A-Za-z-]{0,11}", key) is not None


def _secrets_in_text(text: str) -> Iterator[str]:
    for found in _SECRET_IN_TEXT.finditer(text, 0, _MAX_LENGTH):
        secret = (found[1] or found[2] or found[3]).rstrip(".")
        if not found[1] or looks_like_key(secret):
            yield unquote(secret)


def _secrets_in_cookie(cookie: str) -> Iterator[str]:
    return (value for pair in cookie.split(";") if len(value := pair.split("=", 1)[-1].strip()) >= _SHORT)


def looks_like_key(word: str, min_length: int = _SHORT) -> bool:
    """Whether a word looks like an API key, and not like a name, a date, a version or a media type."""
    if not (min_length <= len(word) <= _MAX_LENGTH and re.fullmatch(r"[\w.~+/=%-]+", word, re.ASCII)):
        return False
    runs = re.findall(r"[A-Za-z0-9]+", word)
    has_digits = sum(map(str.isdigit, word)) >= (1 if len(word) >= 16 and "/" not in word else 3)
    return any(len(run) >= 16 for run in runs) or (has_digits and sum(map(str.isalpha, word)) >= 3)


def _encodings_of(secret: str) -> list[str]:
    """The secret and its common encodings: percent-encoded, JSON-escaped and base64."""
    data, encodings = secret.encode(errors="replace"), {secret}
    encodings |= {quote(data, safe=""), to_json(secret)[1:-1]}  # the commonest, which then need no pattern
    if len(secret) >= _SHORT:
        encodings |= {b64encode(data).decode(), "".join(f"%{byte:02X}" for byte in data[:_MAX_LENGTH])}
        for skipped in range(3):  # within a longer text, as after "user:", its base64 depends on where it begins
            inner = b64encode(data[skipped : len(data) - (len(data) - skipped) % 3]).decode()
            encodings |= {inner, inner.replace("+", "-").replace("/", "_")}
    return [secret, *sorted(encodings - {secret})]


def _escaped_pattern(encoding: str) -> re.Pattern[str]:
    """A pattern that matches the text with any of its symbols escaped, since encoders differ in which they escape."""
    parts = _SYMBOL.split(encoding, _MAX_SYMBOLS)
    return re.compile("".join(_symbol_pattern(part) if n % 2 else re.escape(part) for n, part in enumerate(parts)))


def _symbol_pattern(symbol: str) -> str:
    """A pattern that matches one symbol, plain or escaped for a URL, JSON or HTML."""
    if symbol.startswith("\\"):
        return r"(?:\\|%(?:25)?5[cC]){1,64}+"
    code, percent = ord(symbol), "".join(f"%(?:25)?{byte:02x}" for byte in symbol.encode(errors="replace"))
    name = "apos" if symbol == "'" else codepoint2name.get(code, f"#{code}")
    plain = {" ": "[ +]", "\n": r"\n|\\+n"}.get(symbol, rf"\\{{0,7}}{re.escape(symbol)}")
    return rf"(?>(?i:{percent}|\\{{0,4}}u{code:04x}|&(?:#x0*{code:x}|#0*{code}|{name});)|{plain})"


def _find_all(part: str, text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := text.find(part, end)) >= 0:
        yield start, (end := start + len(part))


def _is_whole_word(text: str, start: int, end: int) -> bool:
    before = re.sub(r"(?:%[0-9A-Fa-f]{2}|\\[nt])\Z", " ", text[max(0, start - 3) : start])
    return not re.search("[A-Za-z0-9]", before[-1:] + text[end : end + 1])
