"""An MCP server, as the operator has set it up. A flow can only name one."""

import os
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from engine.errors import WaylineError
from engine.redaction import Redactor, secrets_in, secrets_in_arguments, secrets_in_url

SAMPLE = "sample-clock"


@dataclass(frozen=True)
class Server:
    name: str
    target: list[str] = field(repr=False)  # an address, or a command and its arguments
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]+", self.name, re.ASCII):
            raise WaylineError("Give the server a name of letters, digits, - and _.")
        if not any(self.target) or not (self.token.isascii() and self.token.isprintable()):
            raise WaylineError("Give the server's address or its command, and a token of plain characters.")

    @classmethod
    def from_environment(cls, name: str) -> "Server | None":
        if target := os.environ.get(f"WAYLINE_MCP_{name.upper().replace('-', '_')}"):
            return cls(name, shlex.split(target))
        return (
            cls(name, [sys.executable, "-I", str(Path(__file__).with_name("sample_clock.py"))])
            if name == SAMPLE
            else None
        )

    @property
    def url(self) -> str | None:
        return self.target[0] if self.target[0].startswith(("http://", "https://")) else None

    @property
    def fault(self) -> str | None:
        """Why its address cannot be used. An earlier release saved such addresses, so one must still open."""
        with suppress(ValueError):
            if not self.url or ((parts := urlsplit(self.url)).hostname and parts.port != 0 and " " not in parts.netloc):
                return None
        return f'The address of "{self.name}" cannot be read. Write it like https://example.com/mcp.'

    def check(self) -> None:
        if self.fault:
            raise WaylineError(self.fault)

    @property
    def secrets(self) -> list[str]:
        """Its token, and what may be a key in its address, its arguments or its variables."""
        found = [self.token, *secrets_in(dict(self.environment))]
        for name, value in self.environment.items():
            found += secrets_in_arguments([f"{name}={value}"])
            found += [value] if len(value) >= 12 and not Path(value).is_absolute() else []
        return [*found, *(secrets_in_url(self.url) if self.url else secrets_in_arguments(self.target[1:]))]

    @property
    def place(self) -> str:
        """Its host or its program. Any other part may hold a key."""
        parts = urlsplit(self.url or "")
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if self.url else Path(self.target[0]).name

    @property
    def shown(self) -> str:
        """For the list in Settings, where the path tells servers on one host apart."""
        if self.fault:
            return "an unreadable address"
        return self.place + Redactor(self.secrets).text(urlsplit(self.url or "").path)
