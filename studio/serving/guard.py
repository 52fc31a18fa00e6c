"""There are no accounts, so only this machine may call, and no web page but our own."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engine import limits

_TOO_LARGE = f"The request is larger than {limits.REQUEST_BYTES // limits.MEGABYTE} MB, which is the limit."


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    """`page_port` is for development, where the pages come from a port of their own."""

    def __init__(self, app: ASGIApp, page_port: int | None = None) -> None:
        self._app, self._page_port = app, page_port

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] != "lifespan" else None
        if refusal is None:
            await self._app(scope, _limited(receive), send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send)

    def _refusal(self, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # A foreign name that resolves to this machine is how a web page would get round the browser's rules.
        if not is_loopback(_address(f"//{host}")[0]):
            return 403, "This Host is not served. Open the studio at 127.0.0.1 or localhost."
        if origin is not None and origin != f"http://{host}" and not self._is_development_page(origin):
            return 403, "Requests from other web pages are refused. Call the API from a program, with no Origin."
        length = headers.get("content-length", "")
        return (413, _TOO_LARGE) if length.isdecimal() and int(length) > limits.REQUEST_BYTES else None

    def _is_development_page(self, origin: str) -> bool:
        host, port = _address(origin)
        return self._page_port is not None and port == self._page_port and is_loopback(host)


def _address(url: str) -> tuple[str | None, int | None]:
    try:
        parts = urlsplit(url)
        return (None, None) if "@" in url else (parts.hostname, parts.port)
    except ValueError:
        return None, None


def _limited(receive: Receive) -> Receive:
    """A chunked body states no length, so it is counted as it comes."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limits.REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counted
