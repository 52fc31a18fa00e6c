"""A named secret, and the only hosts that it may be sent to."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from engine.errors import WaylineError
from engine.redaction import secrets_in_credential

DEFAULT_HEADER = "Authorization"
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Secret:
    name: str
    origins: tuple[str, ...]
    header: str
    value: str | None = field(repr=False)  # None if it can no longer be decrypted

    @classmethod
    def from_form(cls, name: str, hosts: str, value: str, header: str = "") -> "Secret":
        name, value, header = name.strip(), value.strip(), header.strip() or DEFAULT_HEADER
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise WaylineError("Give the secret a name of letters, digits, - and _.")
        if not re.fullmatch(r"[\w-]+", header, re.ASCII):
            raise WaylineError("Enter the header's name alone, such as X-Api-Key.")
        if not (value and value.isascii() and value.isprintable()):
            raise WaylineError("The secret's value is empty, or holds a character that no header can. Copy it again.")
        origins = tuple(dict.fromkeys(map(origin_of, hosts.replace(",", " ").split())))
        if not origins:
            raise WaylineError(f'Say which hosts the secret "{name}" may be sent to, such as api.example.com.')
        return cls(name, origins, header, value)

    @classmethod
    def from_environment(cls, name: str) -> "Secret | None":
        variable = f"WAYLINE_SECRET_{name.upper().replace('-', '_')}"
        value, hosts, header = (os.environ.get(variable + part, "") for part in ("", "_HOSTS", "_HEADER"))
        return cls.from_form(name, hosts, value, header) if value else None

    @property
    def secrets(self) -> list[str]:
        """What must be hidden of its value."""
        parts = list(secrets_in_credential(self.value or ""))
        if self.header.lower() == DEFAULT_HEADER.lower():
            return parts
        return [self.value or "", *(part for part in parts if len(part) >= 12)]  # its first word may be no scheme

    @property
    def header_value(self) -> str:
        """A bare token in Authorization is a bearer token. One with its scheme, as in "Basic …", is sent as it is."""
        is_bare = self.header.lower() == DEFAULT_HEADER.lower() and " " not in str(self.value)
        return f"Bearer {self.value}" if is_bare else str(self.value)


def origin_of(address: str) -> str:
    """A host without a scheme means https, so that a flow cannot have a secret sent in the clear."""
    try:
        parts = urlsplit(address if "://" in address else f"https://{address}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        parts, host, port = None, "", None
    if parts is None or parts.scheme not in _PORTS or not re.fullmatch(r"[\w.:-]+", host):
        raise WaylineError(f'"{address}" is not a host. Write it like api.example.com, or http://localhost:8080.')
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _PORTS[parts.scheme]) else f":{port}")
