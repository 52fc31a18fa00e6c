"""The periodic tasks of a studio or a worker: schedules, mail triggers, notifications, batches and visits.

Any number of processes may run them at once.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from engine.background import schedules, visits
from engine.background.mail_triggers.scheduling import start_due_polls
from engine.background.notifications import outbox
from engine.errors import StoreError
from engine.runs.runner import Runner
from engine.workbench.batches import scheduling
from engine.workbench.evaluations import running as evaluations

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 1


async def run_periodic_tasks(runner: Runner) -> None:
    """Run each task once a second, or once a minute if it prunes, until cancelled. A slow one holds up no other."""
    tasks = (schedules.start_due, start_due_polls, outbox.start_due_senders, scheduling.adopt_orphans)
    await asyncio.gather(
        *(_repeat_forever(task, runner) for task in (*tasks, evaluations.adopt_orphans, visits.start_queued)),
        _repeat_forever(visits.prune, runner, visits.PRUNE_SECONDS),
    )


async def _repeat_forever(
    task: Callable[[Runner], Awaitable[None]], runner: Runner, seconds: float | None = None
) -> None:
    while True:
        await asyncio.sleep(seconds or INTERVAL_SECONDS)
        try:
            await task(runner)
        except StoreError:
            pass  # what is due stays due
        except Exception:
            logger.exception("%s failed", task.__name__)
