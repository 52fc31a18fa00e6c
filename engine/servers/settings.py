"""An MCP server, as the operator has set it up. A flow can only name one."""

import os
import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from engine.errors import WaylineError

SAMPLE = "sample-clock"


@dataclass(frozen=True)
class Server:
    name: str
    target: list[str]  # an address, or a command and its arguments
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
    def shown(self) -> str:
        """Without a query or arguments, which may hold a key."""
        parts = urlsplit(self.url or "")
        return (
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if self.url else Path(self.target[0]).name
        )
