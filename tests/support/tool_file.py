"""A file for --tools."""

from engine import Context, tool


@tool
def shout(text: str) -> str:
    """Put a text in capitals."""
    print("shouting")
    return text.upper()


@tool
def repeat(text: str, times: int) -> str:
    """Say it again."""
    return text * times


@tool
def confirm(text: str, ctx: Context) -> list:
    """Check with a person."""
    return [text, ctx.interrupt({"about": text})]
