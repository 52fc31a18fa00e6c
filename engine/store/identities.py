"""Single sign-on: the sign-ons that are under way, and which account each identity opens."""

import re
import time
from dataclasses import dataclass

from sqlalchemy import delete
from sqlmodel import Session, col, select

from engine.connectors.oauth.identity import Identity
from engine.errors import Conflict, NotFound
from engine.store.account_invitations import is_promised, open_invitation, use_invitation
from engine.store.accounts import (
    NO_PASSWORD,
    Account,
    end_sessions,
    forget_ended_sessions,
    get_user,
    insert_account,
    is_address,
    is_valid_name,
    owner_of_address,
    start_session,
)
from engine.store.audit import record
from engine.store.db.account_tables import IdentityRow, SignOnRow, UserRow
from engine.store.db.database import Database
from engine.store.digests import digest_of
from engine.store.groups import set_provider_groups

SIGN_ON_SECONDS = 15 * 60  # to get through the provider's pages
SESSION_SECONDS = 12 * 3600  # short, because only a new sign-on shows that someone has left the team or a group


@dataclass(frozen=True)
class SignOn:
    """What a sign-on was started for."""

    destination: str
    account: str | None = None  # that the identity is to be linked to
    invitation_id: str | None = None


class IdentityStore:
    """Stores identities, and signs their owners in."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, key: str, sign_on: SignOn) -> None:
        now = time.time()
        row = SignOnRow(digest=digest_of(key), expires=now + SIGN_ON_SECONDS, **vars(sign_on))
        with self._database.transaction("write", notify=False) as connection, Session(connection) as session:
            session.exec(delete(SignOnRow).where(col(SignOnRow.expires) <= now))
            session.add(row)
            session.flush()

    def take(self, key: str) -> SignOn | None:
        """The sign-on with this key, unless it has expired. Nobody gets it a second time."""
        with self._database.transaction("write", notify=False) as connection, Session(connection) as session:
            if not (row := session.get(SignOnRow, digest_of(key))):
                return None
            session.delete(row)
            session.flush()
            return SignOn(row.destination, row.account, row.invitation_id) if row.expires > time.time() else None

    def linked_accounts(self, issuer: str | None = None) -> set[str]:
        """The accounts that have an identity at this issuer, or at any."""
        query = select(IdentityRow.account)
        with self._database.read() as session:
            return set(session.exec(query if issuer is None else query.where(IdentityRow.issuer == issuer)))

    def sign_in(self, identity: Identity, role: str, address: str, invitation_id: str | None = None) -> str:
        """Start a session for an identity's account, and return its token. A new person gets an account with `role`."""
        with self._database.write() as session:
            known = session.get(IdentityRow, (identity.issuer, identity.subject))
            if known and invitation_id:
                raise Conflict(
                    f'You have the account "{known.account}" already. Sign in to it, and tell whoever invited you.'
                )
            name = known.account if known else _link(session, identity, _admit(session, identity, role, invitation_id))
            set_provider_groups(session, name, identity.groups, actor=name)
            forget_ended_sessions(session)
            return start_session(session, name, address, SESSION_SECONDS, "by single sign-on")

    def link(self, identity: Identity, account: str) -> None:
        """Let an identity sign in to an account whose owner has just proved both."""
        with self._database.write() as session:
            name = get_user(session, account).name
            if known := session.get(IdentityRow, (identity.issuer, identity.subject)):
                if known.account != name:
                    raise Conflict(
                        f'That identity opens the account "{known.account}". Ask an admin to unlink that one.'
                    )
            elif session.exec(select(IdentityRow).filter_by(issuer=identity.issuer, account=name)).first():
                raise Conflict("Your account is linked to another identity. Ask an admin to unlink it first.")
            else:
                _link(session, identity, name)
            set_provider_groups(session, name, identity.groups, actor=name)

    def unlink(self, account: str, *, actor: str | None) -> None:
        """Forget an account's identities and the groups that came with them, and sign it out."""
        with self._database.write() as session:
            name = get_user(session, account).name
            if not session.exec(delete(IdentityRow).filter_by(account=name)).rowcount:
                raise NotFound(f"{name} is not linked to single sign-on. `wayline user list` shows who is.")
            set_provider_groups(session, name, (), actor=actor)
            end_sessions(session, name)
            record(session, actor, "unlinked single sign-on from", name)


def _admit(session: Session, identity: Identity, role: str, invitation_id: str | None) -> str:
    """The account for an identity that is new here: an invitation's, one that was prepared for it, or a new one."""
    email = identity.email if identity.email and is_address(identity.email) else None
    name = next((name for name in (identity.name, email) if name and is_valid_name(name)), _generated_name(identity))
    if invitation_id:
        return use_invitation(session, open_invitation(session, id=invitation_id), name, NO_PASSWORD, email).name
    if existing := (email and owner_of_address(session, email)) or session.get(UserRow, name):
        is_meant = existing.name == identity.name or (email and Account.of(existing).email == email)
        if existing.password_hash != NO_PASSWORD:
            raise Conflict(
                "An account with your name or address is here already. If it is yours, sign in with its password, "
                "and link it to single sign-on under My account. Otherwise, ask an admin."
            )
        if not is_meant or session.exec(select(IdentityRow).filter_by(account=existing.name)).first():
            raise Conflict("An account with your name or address belongs to another identity. Ask an admin.")
        return existing.name
    if any(text and is_promised(session, text) for text in (name, email)):
        raise Conflict("An invitation waits for your name or address. Open its link, or ask an admin for a new one.")
    return insert_account(session, name, NO_PASSWORD, role, email, actor=name).name


def _generated_name(identity: Identity) -> str:
    """A name that nobody can aim at. People often choose their own user name, and flows name approvers by account."""
    stem = re.sub(r"[^a-z0-9_.]+", "-", identity.nickname.lower().partition("@")[0]).strip("-.")[:40]
    return f"{stem or 'person'}-{digest_of(f'{identity.issuer} {identity.subject}')[:8]}"


def _link(session: Session, identity: Identity, name: str) -> str:
    session.add(IdentityRow(issuer=identity.issuer, subject=identity.subject, account=name))
    record(session, name, "linked single sign-on to", name, f"{identity.subject} at {identity.issuer}")
    return name
