"""Links to the studio. Opening one decides nothing."""

from functools import cache

from engine.settings import Settings

_USUAL = "http://127.0.0.1:3100"


def studio() -> str:
    """Never taken from a request, whose Host header is the caller's to choose."""
    return (Settings().url or _local_address()).rstrip("/")


def to_run(run: str) -> str:
    return f"{studio()}/runs/{run}"


def to_request(interrupt: str) -> str:
    return f"{studio()}/inbox/{interrupt}"


def to_webhook(id: str) -> str:
    return f"{studio()}/api/hooks/{id}"


@cache
def _local_address() -> str:
    """Where this process listens. A worker or a command listens nowhere, and assumes a studio on its usual port."""
    import psutil

    sockets = psutil.Process().net_connections("tcp")
    if not (listening := [found for found in sockets if found.status == psutil.CONN_LISTEN and found.laddr]):
        return _USUAL
    host, port = min(listening, key=lambda found: found.fd).laddr  # the studio's is opened first
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
