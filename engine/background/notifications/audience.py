"""Who is told of a request: those who may decide it, and have not yet."""

from collections.abc import Mapping
from typing import Any

from engine.errors import Forbidden
from engine.runs.deciders import Deciders, Person
from engine.store import Store
from engine.store.announcements import Announcement
from engine.store.destinations import MAILBOX, Destination, mailbox_queue


class Audience:
    """The people to mail about one request, as accounts, projects and approvals stand now. Its methods block."""

    def __init__(self, store: Store, request: Mapping[str, Any], run: str) -> None:
        self._store, self._deciders = store, Deciders(store, request, run)
        self._invited: list[str] = request.get("invite", [])
        self._votes = store.interrupts.approvals(request["id"])

    def invitees(self) -> list[str]:
        return [address for address in self._invited if self._is_awaited(address)]

    def accounts(self) -> dict[str, str]:
        """The mail address of each account. One whose address is invited gets the invitation instead."""
        eligible, invited = set(self._deciders.accounts()), {address.casefold() for address in self._invited}
        return {
            account.name: account.email
            for account in self._store.accounts.all()
            if account.email and account.email.casefold() not in invited and account.name in eligible
            if not self._deciders.has_approved(Person(account.name), self._votes)
        }

    def _is_awaited(self, address: str) -> bool:
        try:
            return not self._deciders.has_approved(self._deciders.invitee(address), self._votes)
        except Forbidden:
            return False


def destinations_of(store: Store, announcement: Announcement) -> list[Destination]:
    """Where an announcement goes. Blocks."""
    if not (request := announcement.request):
        return []
    found, named = list(announcement.channels), request.get("mailbox")
    if not (named or announcement.mailbox):
        return found
    audience = Audience(store, request, announcement.run)
    if named:
        queue = mailbox_queue(named)
        found += [Destination(queue, one, is_invitation=True, is_gathered=False) for one in audience.invitees()]
    is_usable = named and store.projects.may_use(MAILBOX, named, announcement.flow_id)
    if mailbox := named if is_usable else announcement.mailbox:
        found += [Destination(mailbox_queue(mailbox), account) for account in audience.accounts()]
    return found
