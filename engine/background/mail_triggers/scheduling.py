"""Adds mail triggers, and polls those that are due."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from engine.background.mail_triggers.poll import CLOCK_MARGIN_SECONDS, POLL_SECONDS, Poll, imap_server_of
from engine.connectors.mail.client_threads import run_in_thread
from engine.connectors.mail.errors import MailError
from engine.errors import StoreError, WaylineError
from engine.flow.document import RawJson
from engine.runs.runner import Runner
from engine.store import Store
from engine.store.db.team_tables import TriggerRow
from engine.store.flows.mail_triggers import CursorConflict, MailCursor
from engine.store.flows.triggers import MAIL
from engine.store.runs.run_store import Origin

logger = logging.getLogger(__name__)

SIGN_IN_RETRY_SECONDS = 300  # a server may lock an account that keeps failing
ADD_SECONDS, MAX_POLL_SECONDS = 90, 900  # against a server that answers a byte at a time
_REMEMBERED_OLD_MESSAGES = 200  # earlier ones are known by their date alone

_polls: dict[str, asyncio.Task[None]] = {}  # by trigger


async def add(store: Store, flow_id: str, mailbox: str, *, actor: str | None) -> TriggerRow:
    """Add a trigger for the mail that arrives from now on. It reads the folder, to know which mail is old."""

    def find_end() -> tuple[MailCursor, list[str]]:
        from engine.connectors.mail.imap import open_folder

        store.flows.get(flow_id)
        now = time.time()
        with open_folder(imap_server_of(store, flow_id, mailbox)) as folder:
            uids = folder.latest_uids(_REMEMBERED_OLD_MESSAGES)
            last_uid, not_before = max(uids, default=0), now - CLOCK_MARGIN_SECONDS
            cursor = MailCursor(mailbox, folder.epoch, last_uid, not_before, now)
            return cursor, [message.digest for message in folder.fetch_info(uids)]

    try:
        async with asyncio.timeout(ADD_SECONDS):
            cursor, old_digests = await run_in_thread(find_end)
    except TimeoutError:
        raise WaylineError(
            f'The mailbox "{mailbox}" did not answer in time. Test it in Settings, under Mailboxes.'
        ) from None
    return await asyncio.to_thread(store.mail_triggers.add, flow_id, cursor, old_digests, actor=actor)


async def start_due_polls(runner: Runner) -> None:
    """Start a poll for each trigger that is due. Each has a task and a thread, so a dead server holds up no other."""
    for trigger in await asyncio.to_thread(runner.store.triggers.due, time.time(), MAIL):
        if trigger.id not in _polls:
            _polls[trigger.id] = asyncio.create_task(poll(runner, trigger))
            _polls[trigger.id].add_done_callback(lambda _, id=trigger.id: _polls.pop(id))


async def poll(runner: Runner, trigger: TriggerRow) -> None:
    """Start a run for each of a trigger's new messages, unless another process has taken this turn."""
    triggers, loop = runner.store.mail_triggers, asyncio.get_running_loop()

    def start_run(flow: RawJson, input: Any, key: str) -> None:
        start = runner.start(flow, input, flow_id=trigger.flow_id, idempotency_key=key, origin=Origin(MAIL))
        asyncio.run_coroutine_threadsafe(start, loop).result()

    with suppress(StoreError, CursorConflict):  # it falls due again
        if await asyncio.to_thread(triggers.claim, trigger, time.time() + POLL_SECONDS):
            trouble, delay = await _outcome_of(Poll(runner.store, trigger, start_run))
            await asyncio.to_thread(triggers.record_poll, trigger, trouble, time.time() + delay)


async def _outcome_of(poll: Poll) -> tuple[str | None, float]:
    """Run a poll. Returns why it failed, if it did, and the seconds until the next."""
    try:
        async with asyncio.timeout(MAX_POLL_SECONDS):
            return None, POLL_SECONDS if await run_in_thread(poll.run) else 0
    except (StoreError, CursorConflict):
        raise
    except TimeoutError:
        return "The IMAP server is too slow to answer. Test the mailbox in Settings, under Mailboxes.", POLL_SECONDS
    except WaylineError as error:
        is_sign_in_refused = isinstance(error, MailError) and error.is_permanent
        return str(error), SIGN_IN_RETRY_SECONDS if is_sign_in_refused else POLL_SECONDS
    except Exception as error:
        logger.exception("A mail trigger failed")
        return f"The mailbox could not be read ({type(error).__name__}). The log has the details.", POLL_SECONDS
