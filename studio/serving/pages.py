"""Serves the built site. Every page's address gets the same file, and the browser's router does the rest."""

import base64
import hashlib
import mimetypes
import re
from pathlib import Path

from starlette.responses import HTMLResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send


class StaticSite:
    """The ASGI app for the built site's files."""

    def __init__(self, folder: Path) -> None:
        # The registry of Windows often has other types for these, and a browser then refuses the file.
        mimetypes.add_type("text/javascript", ".js")
        mimetypes.add_type("text/javascript", ".mjs")
        mimetypes.add_type("text/css", ".css")
        self._files = StaticFiles(directory=folder)
        self._known = {f"/{path.relative_to(folder).as_posix()}" for path in folder.rglob("*.*")} - {"/index.html"}
        self._page = (folder / "index.html").read_text(encoding="utf-8")
        self._headers = {
            "Content-Security-Policy": _content_security_policy(self._page),
            "Cache-Control": "no-cache",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif path in self._known and scope["method"] in ("GET", "HEAD"):
            await self._files(scope, receive, send)
        else:
            is_page = re.fullmatch(
                r"/((flows|runs|tables|evaluations|datasets|inbox|join|settings)/[^/]+"
                r"|overview|datasets|runs|inbox|settings|account|audit|sign-in|welcome)?/?",
                path,
            )
            await HTMLResponse(self._page, 200 if is_page else 404, self._headers)(scope, receive, send)


def _content_security_policy(page: str) -> str:
    """The Content-Security-Policy.

    Nothing loads from elsewhere, no script runs but ours, and no other site can frame an Approve button.
    """
    scripts = filter(None, re.findall(r"<script[^>]*>(.*?)</script>", page, re.DOTALL))
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in hashes)
    return (
        f"default-src 'self'; script-src 'self' {allowed}; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data:; font-src 'self' data:; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
    )
