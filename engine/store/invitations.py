"""Stores the links with which invited people decide. A copy of the database opens none of them."""

import secrets
import time

from engine.store.db.database import Database
from engine.store.db.invitation_tables import InvitationRow, invitation_links
from engine.store.digests import digest_of


class InvitationStore:
    """The table of invitations' links."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, run: str, interrupt: str, address: str) -> str:
        """A new token for this address and interrupt. It cannot be read again, and the earlier ones stay valid."""
        token = secrets.token_hex(24)  # no mail program ends a link early at one of its characters
        link = {"digest": digest_of(token), "run_id": run, "interrupt_id": interrupt, "address": address}
        with self._database.transaction("write", notify=False) as connection:
            connection.execute(invitation_links.insert().values(**link, created=time.time()))
        return token

    def find(self, token: str) -> InvitationRow | None:
        with self._database.read() as session:
            return session.get(InvitationRow, digest_of(token))
