"""`wayline studio`: pages are served at once, while the API and Reflex load behind them."""

import asyncio
import contextvars
import errno
import gc
import os
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from engine import limits
from engine.errors import WaylineError
from engine.garbage_collection import collector_paused
from engine.hosts import is_loopback
from studio import backend
from studio.event_loop import run_event_loop
from studio.request_guard import NEEDS_ACCOUNTS_MESSAGE, RequestGuard, has_accounts
from studio.serving import site
from studio.serving.pages import StaticSite

_BACK_END_PREFIXES = ("/api/", "/v1/", "/mcp", "/metrics", "/p/", "/d/", "/public/", "/_event")


def serve(host: str, port: int, *, open_browser: bool) -> None:
    """Serve the studio until SIGINT or SIGTERM, which stop it cleanly at any stage."""
    with suppress(KeyboardInterrupt), _open_listener(host, port) as listener:
        site.ensure_built()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # one that a browser can open
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Wayline is at {address}  (Ctrl-C stops it)", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        run_event_loop(_serve_on_socket(listener, address))


def _open_listener(host: str, port: int) -> socket.socket:
    if not (is_loopback(host) or has_accounts()):
        raise WaylineError(f"The studio cannot listen on {host}. {NEEDS_ACCOUNTS_MESSAGE}")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise WaylineError(
                f"Port {port} is in use, perhaps by another Wayline. Stop that, or choose another: --port {port + 1}"
            ) from None
        cause = os.strerror(error.errno) if error.errno else error
        raise WaylineError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux drops a caller who has stopped reading, from whatever route
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, limits.STALLED_SECONDS * 1000)
    return listener


async def _serve_on_socket(listener: socket.socket, address: str) -> None:
    pages = StaticSite(site.PAGES)
    back_end: asyncio.Future[ASGIApp] = asyncio.Future()

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        app = await asyncio.shield(back_end) if scope["path"].startswith(_BACK_END_PREFIXES) else pages
        await app(scope, receive, send)

    config = uvicorn.Config(
        RequestGuard(route),
        lifespan="off",
        ws="wsproto",
        ws_max_size=limits.REQUEST_BYTES,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    # uvicorn raises a signal again once it has stopped. By default that would end the process before it has cleaned up.
    _set_stop_handler(lambda *_: setattr(server, "should_exit", True))
    serving, context = asyncio.create_task(server.serve([listener])), contextvars.copy_context()
    loading = asyncio.ensure_future(asyncio.to_thread(context.run, _load_back_end, address))
    try:
        while not (loading.done() or serving.done() or server.should_exit):
            await asyncio.wait([loading], timeout=0.1)
        if loading.done() and not server.should_exit:
            app = loading.result()
            for variable, value in context.items():  # Reflex keeps its registry of states in context variables
                variable.set(value)
            async with app.router.lifespan_context(app):
                back_end.set_result(app)
                await serving
                _set_stop_handler(signal.SIG_DFL)  # for someone who will not wait for the clean-up
    finally:
        server.should_exit = True
        loading.cancel()
        if not back_end.done():
            back_end.set_result(_unavailable_app)
        await serving


def _set_stop_handler(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


async def _unavailable_app(scope: Scope, receive: Receive, send: Send) -> None:
    """The back end of a studio that stops before its own has loaded."""
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
    else:
        await JSONResponse({"detail": "The studio is stopping. Try again once it is back."}, 503)(scope, receive, send)


@contextmanager
def _pause_then_freeze_gc() -> Iterator[None]:
    """What is imported in the block is frozen, so that no later collection stalls the server to visit it."""
    with collector_paused():
        yield
        gc.freeze()


@_pause_then_freeze_gc()
def _load_back_end(address: str) -> Starlette:
    backend.services()  # first, so that a bad database is reported at once
    from engine.background.notifications import links
    from studio.access import configured_rate_limit
    from studio.serving.reflex_glue import using_built_site

    links.local_address = address
    configured_rate_limit()  # and a bad limit
    with using_built_site(site.FOLDER):
        from studio.app import app

        return cast(Starlette, app())
