"""The HTTP request node."""

import re
from typing import Any

from engine.dify.nodes.http_secrets import use_secret
from engine.dify.scope import Place
from engine.dify.settings import REFERENCE, Settings, Unconvertible
from engine.dify.values import tag
from engine.flow.document import RawJson
from engine.redaction import REMOVED_SECRET
from engine.values import shorten

_CONTENT_TYPES = {"json": "application/json", "raw-text": "text/plain", "form-data": "multipart/form-data"}
_STRING_OR_LAST_COMMA = re.compile(r'"(?:\\.|[^"\\])*+"?|,(?=\s*+[\]}])', re.DOTALL)
_ESCAPES = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})
_IS_FILE = 'output is mapping and "$file" in output'
_OUTPUTS = {
    "body": f"{{% if output is not none and not ({_IS_FILE}) %}}{{{{ output }}}}{{% endif %}}",
    "status_code": "{{ response.status }}",
    "headers": "{{ response.headers }}",
    "files": tag(f"[output] if {_IS_FILE} else []"),
}
# An error without a status, such as a refused connection, has none to parse, and so still fails the step.
_AFTER_ERROR_STATUS = {
    "body": """{{ error | regex_search('(?s) It said: "(.*)"') or "" }}""",
    "status_code": '{{ error | regex_search(" answered ([0-9]{3})") | fromjson }}',
    "headers": {},
    "files": [],
}


def request(place: Place) -> RawJson:
    settings, body = place.settings, place.settings.section("body")
    headers = dict(_pairs(place, _lines(settings.text("headers")))) | _authorization(place)
    if (type := _CONTENT_TYPES.get(body.text("type"))) and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = type
    names = [name for name in _OUTPUTS if place.is_read(name)] or ["body"]
    fields = {
        "kind": "http",
        "method": settings.text("method").upper() or "GET",
        "url": _url(place),
        "query": _by_name(_pairs(place, _lines(settings.text("params")))),
        "headers": headers,
        "timeout": max(settings.section("timeout").number("read"), 0) or None,
        "output": {name: _OUTPUTS[name] for name in names},
        **_body(place, body),
    }
    # Unless it handles errors, Dify's node succeeds with any status, for a later node to test.
    handles_errors = settings.text("error_strategy") or settings.section("retry_config").get("retry_enabled")
    if "status_code" in names and not handles_errors:
        fields["fallback"] = {name: _AFTER_ERROR_STATUS[name] for name in names}
    if settings.get("ssl_verify") is False:
        place.note("Dify did not verify the server's certificate. Here it is always verified.")
    use_secret(place, fields)
    return fields


def _url(place: Place) -> str:
    """The URL. A value in it is percent-encoded, so an environment variable in its middle is written out."""

    def constant(reference: re.Match[str]) -> str:
        value = place.conversion.app.environment.get(reference[1], "")
        return value if value and (reference.start() or REMOVED_SECRET.search(value)) else reference[0]

    source = REFERENCE.sub(constant, place.settings.text("url").strip())
    if REFERENCE.search(source.partition("?")[0], 1):
        place.note("A value in the URL's path is percent-encoded, slashes too. Check that it is meant as one part.")
    return place.text(source)


def _lines(text: str) -> list[tuple[str, str]]:
    return [(name, value) for name, _, value in (line.partition(":") for line in text.splitlines())]


def _pairs(place: Place, pairs: list[tuple[str, str]]) -> list[tuple[str, Any]]:
    if any(REFERENCE.search(name) for name, _ in pairs):
        raise Unconvertible("a request with a variable as a field's name", "Put an http node here, with fixed names.")
    return [(name.strip(), place.text(value.strip())) for name, value in pairs if name.strip()]


def _by_name(pairs: list[tuple[str, Any]]) -> RawJson:
    """The fields, with a list for a name that is repeated."""
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: found if len(found) > 1 else found[0] for name, found in values.items()}


def _authorization(place: Place) -> dict[str, str]:
    if (authorization := place.settings.section("authorization")).text("type") != "api-key":
        return {}
    config = authorization.section("config")
    type, key = config.text("type"), place.text(config.text("api_key").strip()) or "[removed secret]"
    if type == "basic" and not REMOVED_SECRET.search(key):
        place.note("Its basic authentication is sent as it is, so the variable must hold it in base64.")
    scheme = {"bearer": "Bearer ", "basic": "Basic "}.get(type, "")
    return {config.text("header").strip() or "Authorization": scheme + key}


def _body(place: Place, body: Settings) -> RawJson:
    """A `body` or a `form`. An old file has the body as one text, with a line for each field of a form."""
    type, is_old = body.text("type"), isinstance(body.get("data"), str)
    parts = [Settings({"value": body.text("data")})] if is_old else body.sections("data")
    if type in ("none", "") or not parts:
        return {}
    if type in ("json", "raw-text"):
        text = parts[0].text("value")
        return {"body": place.text(_strict_json(text) if type == "json" else text) or None}
    if type == "binary":
        return {"body": place.template(parts[0].selector("file"))}
    if type not in ("form-data", "x-www-form-urlencoded"):
        raise Unconvertible(f'a request with a body of the type "{shorten(type)}"', "Put an http node here.")
    texts = [(part.text("key"), part.text("value")) for part in parts if part.text("type") != "file"]
    files = [(part.text("key"), place.template(part.selector("file"))) for part in parts if part.text("type") == "file"]
    return {"form": _by_name(_pairs(place, _lines(body.text("data")) if is_old else texts) + files)}


def _strict_json(text: str) -> str:
    """JSON without the line breaks in strings, and the commas before a closing bracket, that Dify repairs."""
    return _STRING_OR_LAST_COMMA.sub(lambda found: "" if found[0] == "," else found[0].translate(_ESCAPES), text)
