"""Telling people that something waits, or has failed."""

from engine.runs.runner import Runner


async def send_due(runner: Runner) -> None:
    """Called once a second."""
