"""Starting flows by the clock."""

from engine.runs.runner import Runner


async def start_due(runner: Runner) -> None:
    """Called once a second."""
