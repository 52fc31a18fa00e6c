"""The commands that serve the studio, and the authoring tools."""

from typing import Annotated

import typer

from studio import backend
from studio.cli.connect import open_services
from studio.cli.output import ToolFiles
from studio.tool_files import load_tools

DEFAULT_PORT = 3100
DEFAULT_HOST = "127.0.0.1"

Port = Annotated[int, typer.Option(min=0, max=65535, help="The studio's port; 0 takes any free one.")]
Host = Annotated[str, typer.Option(help="The address to listen on. Beyond loopback, it needs accounts.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]


def studio(
    port: Port = DEFAULT_PORT, host: Host = DEFAULT_HOST, no_browser: NoBrowser = False, tools: ToolFiles = None
) -> None:
    """Serve the studio and the HTTP API."""
    from studio.serving.server import serve

    backend.tools.update(load_tools(tools))
    serve(host, port, open_browser=not no_browser)


def authoring(tools: ToolFiles = None) -> None:
    """Let a coding assistant draw flows: an MCP server on standard input and output."""
    from engine.blocking import block_on
    from studio.authoring.mcp_server import serve_stdio

    services, _ = open_services(tools)
    block_on(lambda: serve_stdio(services))
