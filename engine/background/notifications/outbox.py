"""Sends the notifications that are due in the outbox."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from threading import Thread

from engine.background.notifications import people
from engine.background.notifications.audience import destinations_of
from engine.background.notifications.channels import Channel
from engine.background.notifications.messages import build_message
from engine.background.notifications.sending import DeliveryError, InvalidTargets
from engine.background.notifications.targets import ReachedTargets
from engine.connectors.mail.errors import MailError
from engine.errors import StoreError
from engine.runs.runner import Runner
from engine.store import Store
from engine.store.deliveries import Delivery, Notification
from engine.store.destinations import WEBHOOK, mailbox_of

MAX_MESSAGES_PER_ROUND = 10  # from one queue

_senders: dict[str, Thread] = {}  # by queue


async def start_due_senders(runner: Runner) -> None:
    """Start a sender for each channel and mailbox that has something due.

    Each has a thread, so a dead one holds up no other, nor the process's end.
    """
    await asyncio.to_thread(announce, runner.store)
    for name in await asyncio.to_thread(runner.store.deliveries.channels_due, time.time()):
        if name not in _senders or not _senders[name].is_alive():
            _senders[name] = Thread(target=deliver, args=[runner.store, name], name="wayline-notify", daemon=True)
            _senders[name].start()


def announce(store: Store, now: float | None = None) -> None:
    """Put into the outbox the mail to people, and the reminders, that are due."""
    if due := store.announcements.due(now := now or time.time()):
        store.announcements.make([(one, destinations_of(store, one)) for one in due], now)


def deliver(store: Store, queue: str, now: float | None = None) -> None:
    """Send what is due in the queue of one channel or mailbox."""
    with suppress(StoreError):  # what was claimed falls due again
        if (mailbox := mailbox_of(queue)) is not None:
            _deliver_by_mailbox(store, queue, mailbox, now)
        elif channel := store.connections.find(Channel, queue):
            _deliver_to_channel(store, channel, now)


def _deliver_to_channel(store: Store, channel: Channel, now: float | None) -> None:
    def is_wanted(_delivery: Delivery, notification: Notification) -> bool:
        return channel.name in store.deliveries.channels_for(notification)

    for delivery in _claim_each(store, channel.name, is_wanted, now, gather=channel.kind != WEBHOOK):
        targets = ReachedTargets(channel.service, delivery.reached)
        try:
            channel.send(build_message(delivery), targets)
        except DeliveryError as failure:
            is_final = isinstance(failure, InvalidTargets)
            store.deliveries.record_attempt(
                delivery, str(failure), now or time.time(), targets.reached, is_final=is_final
            )
            if not targets.reached:  # the channel is down, and not just one of its targets
                return
        else:
            store.deliveries.record_attempt(delivery, None, now or time.time())


def _deliver_by_mailbox(store: Store, queue: str, mailbox: str, now: float | None) -> None:
    for delivery in _claim_each(store, queue, partial(people.is_wanted, store, mailbox), now, gather=True):
        try:
            people.send(store, mailbox, delivery)
        except MailError as failure:
            store.deliveries.record_attempt(delivery, str(failure), now or time.time(), is_final=failure.is_permanent)
            if not isinstance(failure, people.RecipientError):
                return
        else:
            store.deliveries.record_attempt(delivery, None, now or time.time())


def _claim_each(
    store: Store, queue: str, is_wanted: Callable[[Delivery, Notification], bool], now: float | None, *, gather: bool
) -> Iterator[Delivery]:
    """Claim a round's deliveries one at a time, without what their readers are no longer to be told."""
    for _ in range(MAX_MESSAGES_PER_ROUND):
        if not (delivery := store.deliveries.claim(queue, now or time.time(), gather=gather)):
            return
        while delivery and (unwanted := [one for one in delivery.notifications if not is_wanted(delivery, one)]):
            delivery = store.deliveries.drop(delivery, unwanted)
        if delivery:
            yield delivery
