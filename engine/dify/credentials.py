"""Takes keys and passwords out of a Dify file, before anything else reads it. A marker stands in the place of each."""

import re
from collections.abc import Callable
from typing import Any

from engine import limits
from engine.dify.app import refuse
from engine.dify.python import COMMENT_OR_STRING
from engine.dify.settings import REFERENCE, Settings
from engine.redaction import REMOVED_SECRET, Redactor, is_secret_name, looks_like_key

_MAYBE_SECRET_NAME = re.compile(r"(?:key|sign?|signature|secret_?id|(?<![a-z])(?:ak|sk)|密钥|秘钥)\Z", re.IGNORECASE)
_PASSWORD_NAME = re.compile(r"(?:pwd|(?<![a-z])pass|密码)\Z", re.IGNORECASE)
_VALUE_KEYS = ("value", "default", "value_selector")
_UNLABELLED_KEY = re.compile(r"(?:[\w-]{1,10}[-_])?(?=.*[0-9])[A-Za-z0-9]{20,}")
_SCHEME = r"(?:(?i:bearer|basic|token|bot) )?"
_WELL_KNOWN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:sk|pk|app|dataset|tvly|fc|pplx|xai|xox[a-z])-|(?:sk|gh[a-z]|github_pat|hf|jina|gsk|ntn)_"
    r"|AKIA|AKID|LTAI|AIza|eyJ|(?<=[Bb]earer ))(?=[\w.-]{0,200}?[A-Za-z0-9]{12})[\w.~+/-]{12,}+=*"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*+(?:-----END [A-Z ]{0,20}KEY-----)?",
    re.ASCII,
)
_NAME = r"(?<![\w-])(?P<name>[\w-]{1,60}+)"
_ASSIGNED = r"""(?:\\?["']\]?|: ?str)? {0,9}[:=] {0,9}[bfr]?"""
_QUOTED = re.compile(rf"""{_NAME}{_ASSIGNED}(?:["']{{3}}|\\?["']){_SCHEME}(?P<value>[^\s"'\\]++)(?=\\?["'])""")
_BACKQUOTED = re.compile(rf"{_NAME}{_ASSIGNED}`{_SCHEME}(?P<value>[^\s`]++)(?=`)")
_PASSPHRASE = re.compile(rf"""{_NAME}(?<=(?i:password)){_ASSIGNED}["'](?P<value>[^\n"'\\]{{1,200}}+)(?=["'])""")
_LOGIN_CALL = re.compile(r"""(?:\bauth ?= ?|Auth|\.login)\([^,()\n]{1,100}+, ?["'](?P<value>[^\n"']{1,200}+)(?=["'])""")
_CODE_TEXT = re.compile(rf"//[^\n]*+|{COMMENT_OR_STRING.pattern}", re.DOTALL)  # of Python or JavaScript
_DEFAULTED = re.compile(rf"""(?:getenv|environ\.get)\(["']{_NAME}["'], ?["'](?P<value>[^\s"']++)""")
_BARE = re.compile(rf"{_NAME}(?: ?[:=：] ?|>){_SCHEME}(?P<value>[A-Za-z0-9_.~+/%!@$*-]++=*)")
_LINE = re.compile(rf"^[ \t]*+{_NAME}[ \t]*+:[ \t]*+{_SCHEME}(?P<value>[^\r\n]++)", re.MULTILINE)
_URL = re.compile(r"""(?<![\w+])[\w+]{2,30}+://[^\s"'<>]++""")
_URL_PASSWORD = re.compile(r"(?<=://)([^\s/:@]{0,100}:)([^\s/]{1,200})(?=@)")
_URL_FIELD = re.compile(rf"(?<=[?&]){_NAME}=(?P<value>[^&#\s\"')]++)")
_SECRET_ADDRESS = re.compile(r"hook|/bot|mcp|/sse|\.send|push", re.IGNORECASE)  # where a path is the credential
_PATH_KEY = re.compile(r"(?<=[^/]/)(?:bot[0-9]+:)?[\w-]{16,}+", re.ASCII)
_PLAIN_HEADER = re.compile(r"accept.*|content-.*|user-agent|referer|origin|host|.*version", re.IGNORECASE)


def without_credentials(export: Settings) -> Settings:
    """The file, with a marker for each key and password, and for the value of each secret environment variable."""
    finder = _Finder()
    raw = finder.clean(export.raw, "")
    for variable in Settings(raw).section("workflow").sections("environment_variables"):
        name, value = variable.text("name"), str(variable.get("value", ""))
        if variable.text("value_type") == "secret" or finder.is_secret_variable(name, value):
            finder.mark(value)
            variable.raw.update(value=f"[removed secret {re.sub(r'[^A-Za-z0-9]', '_', name)}]", value_type="secret")
    # A key may stand a second time, where nothing says what it is.
    return Settings(Redactor(filter(looks_like_key, finder.numbers), "[removed secret]").redact_value(raw))


def variable_name(marker: str) -> str:
    """The name for the secret behind a marker, if it was an environment variable, or else nothing."""
    name = marker.removeprefix("[removed secret").strip(" _]").lower()
    return "" if name.isdigit() else name


def _is_secret_name(name: str) -> bool:
    return is_secret_name(name) or bool(_PASSWORD_NAME.search(name[-30:]))


def _has_key_form(value: Any) -> bool:
    return isinstance(value, str) and bool(_UNLABELLED_KEY.fullmatch(value[:200]))


class _Finder:
    """Finds credentials by the name of their field, by what labels them in a text, and by their well-known forms."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._credential_variables: set[str] = set()  # those of the environment that a credential is made of

    def mark(self, secret: str) -> str:
        """The marker for a secret."""
        if REMOVED_SECRET.search(secret) or not secret:
            return secret
        if len(self.numbers) >= limits.DIFY_SECRETS and secret not in self.numbers:
            refuse(f"has more than {limits.DIFY_SECRETS} keys and passwords, which is the limit", "Take them out.")
        return f"[removed secret {self.numbers.setdefault(secret, len(self.numbers) + 1)}]"

    def is_secret_variable(self, name: str, value: str) -> bool:
        """Whether an environment variable holds a credential, though it is not declared to. Ask after `clean`."""
        is_known = name in self._credential_variables or value in self.numbers or REMOVED_SECRET.fullmatch(value)
        is_key = _has_key_form(value) and not name.lower().endswith("id")
        return bool(is_known or is_key or (not value and _is_secret_name(name)))

    def clean(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            # A variable or a form's field has its name beside its value.
            own = next((value[key] for key in ("key", "variable", "name") if isinstance(value.get(key), str)), name)
            return {key: self.clean(item, own if own and key in _VALUE_KEYS else key) for key, item in value.items()}
        if isinstance(value, list):
            if _is_secret_name(name) and value[:1] == ["env"]:
                self._credential_variables.update(map(str, value[1:2]))
            holds_keys = _is_secret_name(name.removesuffix("s"))  # a variable's selector is a list too
            return [self.mark(one) if holds_keys and _has_key_form(one) else self.clean(one, "") for one in value]
        if type(value) is int and value > 999 and _is_secret_name(name) and "max" not in name.lower():
            return self.mark(str(value))
        if not isinstance(value, str):
            return value
        if name not in ("key", "class_name") and self._is_secret(name, value, is_certain=True):
            return self._mark_field(value)
        return self._clean_text(value, name)

    def _is_secret(self, name: str, value: str, *, is_certain: bool) -> bool:
        """Whether a named value is a credential. In prose, `"password": "string"` is more likely to be an example."""
        if _is_secret_name(name):
            return is_certain or looks_like_key(value) or (len(value) >= 6 and any(map(str.isdigit, value)))
        return bool(_MAYBE_SECRET_NAME.search(name[-30:])) and looks_like_key(value, 16)

    def _mark_field(self, value: str) -> str:
        """A field that holds a credential. If it reads that from a variable, only what stands around it can be one."""
        if not (selectors := REFERENCE.findall(value)):
            return self.mark(value.strip())
        self._credential_variables.update(one.removeprefix("env.") for one in selectors if one.startswith("env."))
        parts = REFERENCE.split(value)
        parts[1::2] = [f"{{{{#{selector}#}}}}" for selector in selectors]
        parts[::2] = [self.mark(part) if looks_like_key(part.strip(" :;")) else part for part in parts[::2]]
        return "".join(parts)

    def _clean_text(self, text: str, field: str) -> str:
        if field in ("headers", "params"):
            text = _LINE.sub(lambda line: self._clean_line(line, is_header=field == "headers"), text)
        text = _WELL_KNOWN.sub(lambda key: self.mark(key[0]) if _is_random(key[0]) else key[0], text)
        text = _URL.sub(lambda url: self._clean_url(url[0]), text)
        is_exact = field in ("code", "value", "data")  # code, or a request's body
        for pattern in (_QUOTED, _BACKQUOTED, _DEFAULTED):
            text = pattern.sub(self._replacer(is_certain=is_exact), text)
        if_likely = self._replacer(is_certain=False)
        if is_exact:
            text = _PASSPHRASE.sub(if_likely, text)
        if field != "code":
            return _BARE.sub(if_likely, text)
        text = _LOGIN_CALL.sub(lambda call: _with_value(call, self._mark_code(call["value"])), text)
        return _CODE_TEXT.sub(lambda part: _BARE.sub(if_likely, part[0]), text)  # elsewhere a bare word is a variable

    def _clean_line(self, line: re.Match[str], *, is_header: bool) -> str:
        name, value = line["name"], line["value"].strip()
        is_custom = is_header and not _PLAIN_HEADER.fullmatch(name) and not name.lower().endswith("id")
        is_secret = self._is_secret(name, value, is_certain=True) or name.lower() in ("key", "appid")
        if is_secret or (is_custom and looks_like_key(value, 16)):
            return _with_value(line, self._mark_field(value))
        return line[0]

    def _clean_url(self, url: str) -> str:
        url = _URL_PASSWORD.sub(lambda login: login[1] + self._mark_code(login[2]), url)
        url = _URL_FIELD.sub(self._replacer(is_certain=True), url)
        if _SECRET_ADDRESS.search(url.partition("?")[0]):
            return _PATH_KEY.sub(lambda key: self.mark(key[0]) if _is_random(key[0]) else key[0], url)
        return url

    def _replacer(self, *, is_certain: bool) -> Callable[[re.Match[str]], str]:
        def replace(found: re.Match[str]) -> str:
            name, value = found["name"], found["value"]
            is_long_enough = len(value) >= 4 and value.lower() not in (name.lower(), "bearer", "basic", "string")
            is_secret = is_long_enough and self._is_secret(name, value, is_certain=is_certain)
            return _with_value(found, self._mark_code(value)) if is_secret else found[0]

        return replace

    def _mark_code(self, value: str) -> str:
        """Like `_mark_field`, but an f-string's or a template's `{name}` is no credential."""
        is_placeholder = re.search(r"\{.*\}|^\{|^\[removed secret", value[:500]) and not REFERENCE.search(value)
        return value if is_placeholder else self._mark_field(value)


def _with_value(found: re.Match[str], value: str) -> str:
    return found.string[found.start() : found.start("value")] + value


def _is_random(word: str) -> bool:
    """Whether a word is made up like a key, and not of words."""
    return any(map(str.isdigit, word)) or sum(map(str.isupper, word)) >= 4
