"""Invitations to colleagues: links with which one person can make one account."""

import json
import secrets
import time

from sqlalchemy import delete
from sqlmodel import Session, col, select

from engine.errors import Conflict, NotFound
from engine.store.accounts import (
    check_address,
    check_address_is_free,
    check_name,
    check_name_is_free,
    insert_account,
    start_session,
)
from engine.store.audit import record
from engine.store.db.account_tables import AccountInvitationRow, UserRow
from engine.store.db.database import Database
from engine.store.db.tables import InterruptRow
from engine.store.db.team_tables import AuditRow
from engine.store.digests import digest_of
from engine.store.passwords import hash_password
from engine.values import shorten


class AccountInvitationStore:
    """Stores invitations until they are accepted, revoked or past their time."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, role: str, name: str | None, email: str | None, expires: float, *, actor: str | None) -> str:
        """Make an invitation, and return its token. It cannot be shown again."""
        name, email = check_name(name) if name and name.strip() else None, check_address(email)
        token, now = secrets.token_urlsafe(32), time.time()
        row = AccountInvitationRow(
            id=secrets.token_hex(6),
            digest=digest_of(token),
            role=role,
            name=name,
            email=email,
            invited_by=actor,
            created=now,
            expires=expires,
        )
        with self._database.write() as session:
            if not session.exec(select(UserRow.name).limit(1)).first():
                raise Conflict("There are no accounts yet. Make your own first, with: wayline user add NAME")
            session.exec(delete(AccountInvitationRow).where(col(AccountInvitationRow.expires) <= now))
            if name:
                check_name_is_free(session, name)
            check_address_is_free(session, email, None)
            if promised := next((text for text in (name, email) if text and is_promised(session, text)), None):
                raise Conflict(f"There is an invitation for {promised} already. Revoke it first.")
            session.add(row)
            record(session, actor, "invited", _invitee(row), f"{role}, invitation {row.id}")
        return token

    def all(self) -> list[AccountInvitationRow]:
        """Those that can still be accepted, oldest first."""
        query = select(AccountInvitationRow).where(col(AccountInvitationRow.expires) > time.time())
        with self._database.read() as session:
            return list(session.exec(query.order_by(col(AccountInvitationRow.created))))

    def find(self, token: str) -> AccountInvitationRow:
        with self._database.read() as session:
            return open_invitation(session, digest=digest_of(token))

    def revoke(self, id: str, *, actor: str | None) -> None:
        with self._database.write() as session:
            if not (row := session.get(AccountInvitationRow, id) if id.isprintable() else None):
                raise NotFound(f'There is no invitation "{shorten(id)}". `wayline user invitations` lists them.')
            session.delete(row)
            record(session, actor, "revoked the invitation of", _invitee(row), f"invitation {row.id}")

    def is_spoken_for(self, name: str) -> bool:
        """Whether a name is or was an account's, is promised in an invitation, or may decide a request that waits."""
        was_removed = select(AuditRow.id).filter_by(action="removed the account", subject=name)
        requests = select(InterruptRow.request).where(
            InterruptRow.status == "open", col(InterruptRow.request).contains('"approvers"')
        )
        with self._database.read() as session:
            return bool(
                session.get(UserRow, name)
                or is_promised(session, name)
                or session.exec(was_removed.limit(1)).first()
                or any(
                    name in map(str.casefold, json.loads(request).get("approvers") or ())
                    for request in session.exec(requests.execution_options(yield_per=50))
                )
            )

    def accept(self, token: str, name: str, password: str, address: str) -> str:
        """Use an invitation up, make its account, and return the token of a session for that."""
        hashed = hash_password(password)
        with self._database.write() as session:
            account = use_invitation(session, open_invitation(session, digest=digest_of(token)), name, hashed)
            return start_session(session, account.name, address)


def open_invitation(session: Session, **key: str) -> AccountInvitationRow:
    """The invitation with this `id` or `digest`, if it can still be accepted. Raises NotFound."""
    row = session.exec(select(AccountInvitationRow).filter_by(**key)).first()
    if row is None or row.expires <= time.time():
        raise NotFound("This invitation has been used, has expired, or was revoked. Ask for a new one.")
    return row


def use_invitation(
    session: Session, invitation: AccountInvitationRow, name: str, password_hash: str, email: str | None = None
) -> UserRow:
    """Turn an invitation into its account. `name` and `email` count only where the invitation has none."""
    session.delete(invitation)
    name, email = invitation.name or name, invitation.email or email
    record(session, name, "accepted an invitation from", invitation.invited_by or "this machine", invitation.id)
    return insert_account(session, name, password_hash, invitation.role, email, actor=name)


def is_promised(session: Session, text: str) -> bool:
    """Whether an open invitation has this name or address."""
    has_it = (col(AccountInvitationRow.name) == text) | (col(AccountInvitationRow.email) == text)
    query = select(AccountInvitationRow.id).where(has_it, col(AccountInvitationRow.expires) > time.time())
    return session.exec(query).first() is not None


def _invitee(row: AccountInvitationRow) -> str:
    return row.name or row.email or "a colleague"
