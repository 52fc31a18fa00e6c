"""A small MCP server on stdio, so that the gallery's example works with nothing set up."""

from datetime import date

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

READ_ONLY = ToolAnnotations(read_only_hint=True)
server = MCPServer("clock", log_level="ERROR")


@server.tool(annotations=READ_ONLY)
def today() -> str:
    """Today's date."""
    return date.today().isoformat()


@server.tool(annotations=READ_ONLY)
def weekday(day: date) -> str:
    """The day of the week on which a date falls."""
    return day.strftime("%A")


@server.tool(annotations=READ_ONLY)
def days_between(first: date, last: date) -> int:
    """How many days lie between two dates."""
    return (last - first).days


if __name__ == "__main__":
    server.run()
