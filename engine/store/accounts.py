"""Accounts, signing in to them, and the tokens that stand for them."""

import re
import secrets
import time
from dataclasses import dataclass

from sqlalchemy import delete, func
from sqlmodel import Session, col, select

from engine.addresses import network_of
from engine.errors import Conflict, Forbidden, NotFound, RateLimited, WaylineError
from engine.store.audit import record
from engine.store.db.account_tables import (
    AccountInvitationRow,
    GroupMemberRow,
    IdentityRow,
    LoginAttemptRow,
    SignOnRow,
    TokenRow,
    UserRow,
)
from engine.store.db.database import Database
from engine.store.db.debug_tables import DebugMarkRow
from engine.store.db.project_tables import GrantRow
from engine.store.digests import digest_of
from engine.store.passwords import hash_password, verify_password
from engine.times import format_time
from engine.values import shorten

SESSION_SECONDS = 14 * 24 * 3600
LOGIN_WINDOW = 15 * 60
MAX_ATTEMPTS_FROM_ONE_ADDRESS = 5  # at one name
MAX_ATTEMPTS = 50  # at one name, or from one address
NO_PASSWORD = ""  # in place of a hash: the account is entered only by single sign-on
_NAME = re.compile(r"\w[\w.@+-]{0,99}")
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@(?=.{3,189}$)[\w-]+(\.[\w-]+)+")


@dataclass(frozen=True)
class Account:
    """A person or program that can sign in."""

    name: str
    role: str
    email: str | None = None
    has_password: bool = True

    @classmethod
    def of(cls, row: UserRow) -> "Account":
        email = row.email or (row.name if is_address(row.name) else None)
        return cls(row.name, row.role, email, row.password_hash != NO_PASSWORD)


@dataclass(frozen=True)
class TokenHolder:
    """The account that a token stands for."""

    name: str
    role: str
    only_flow: str | None
    expires: bool  # of an API token; a session always does


class AccountStore:
    """Stores accounts and tokens, and limits attempts to sign in."""

    def __init__(self, database: Database) -> None:
        self._database, self._exist = database, False

    def exist(self) -> bool:
        """Whether there is any account. Once true, always true: the last admin cannot be removed."""
        if not self._exist:
            with self._database.read() as session:
                self._exist = session.exec(select(UserRow.name).limit(1)).first() is not None
        return self._exist

    def all(self) -> list[Account]:
        with self._database.read() as session:
            return [Account.of(row) for row in session.exec(select(UserRow).order_by(UserRow.name))]

    def get(self, name: str) -> Account:
        with self._database.read() as session:
            return Account.of(get_user(session, name))

    def add(
        self, name: str, password: str | None, role: str, *, actor: str | None, email: str | None = None
    ) -> Account:
        """Add an account. One without a password waits for its owner's first single sign-on."""
        name, email = check_name(name), check_address(email)
        hashed = NO_PASSWORD if password is None else hash_password(password)
        with self._database.write() as session:
            return Account.of(insert_account(session, name, hashed, role, email, actor=actor))

    def add_first(self, name: str, password: str, email: str | None, address: str) -> str:
        """Add the first admin, and return the token of their session. Of several at once, all but one get Conflict."""
        name, email, hashed = check_name(name), check_address(email), hash_password(password)
        with self._database.write() as session:
            if session.exec(select(UserRow.name).limit(1)).first():
                raise Conflict("This studio has its first account already. Sign in, or ask its admin to invite you.")
            insert_account(session, name, hashed, "admin", email, actor=name)
            return start_session(session, name, address)

    def set_role(self, name: str, role: str, *, actor: str | None) -> None:
        with self._database.write() as session:
            row = get_user(session, name)
            row.role = role
            _check_admin_exists(session)
            if role != "admin":
                session.exec(delete(AccountInvitationRow).filter_by(invited_by=row.name))
            record(session, actor, "changed the role of", row.name, role)

    def set_email(self, name: str, email: str | None, *, actor: str | None) -> None:
        email = check_address(email)
        with self._database.write() as session:
            row = get_user(session, name)
            check_address_is_free(session, email, row.name)
            row.email = email
            record(session, actor, "changed the mail address of", row.name, email or "none")

    def set_password(self, name: str, password: str, *, actor: str | None) -> None:
        """Change a password, sign the account out of every browser, and lift a lock-out. Its API tokens stay."""
        hashed = hash_password(password)
        with self._database.write() as session:
            row = get_user(session, name)
            row.password_hash = hashed
            end_sessions(session, row.name)
            _clear_attempts(session, row.name)
            record(session, actor, "changed the password of", row.name)

    def remove(self, name: str, *, actor: str | None) -> None:
        """Remove an account and all that it was given, so that a new one of that name inherits none of it."""
        with self._database.write() as session:
            session.delete(row := get_user(session, name))
            for table, column in [
                (TokenRow, "holder"),
                (GroupMemberRow, "account"),
                (GrantRow, "member"),
                (IdentityRow, "account"),
                (DebugMarkRow, "account"),
                (SignOnRow, "account"),
                (AccountInvitationRow, "invited_by"),
            ]:
                session.exec(delete(table).filter_by(**{column: row.name}))
            _check_admin_exists(session)
            record(session, actor, "removed the account", row.name)

    def check_password(self, name: str, password: str, address: str) -> str:
        """Verify a password, and return its hash. Raises Forbidden or RateLimited.

        The attempt is counted first, so that many at once cannot pass the limit.
        """
        name = normalize_name(name)
        # Only the name's digest is kept, since a password may be typed as a name.
        attempt = LoginAttemptRow(name=digest_of(name), address=address, time=time.time())
        same_name, same_address = col(LoginAttemptRow.name) == attempt.name, col(LoginAttemptRow.address) == address
        with self._database.write() as session:
            session.exec(delete(LoginAttemptRow).where(col(LoginAttemptRow.time) < attempt.time - LOGIN_WINDOW))
            forget_ended_sessions(session)
            limits = [
                (same_name & same_address, MAX_ATTEMPTS_FROM_ONE_ADDRESS),
                (same_name, MAX_ATTEMPTS),
                (same_address, MAX_ATTEMPTS),
            ]
            if any(session.exec(select(func.count()).where(these)).one() >= most for these, most in limits):
                raise RateLimited(
                    f"There have been too many attempts. Try again in {LOGIN_WINDOW // 60} minutes.", LOGIN_WINDOW
                )
            session.add(attempt)
            user = session.get(UserRow, name) if name.isprintable() else None
        fits = verify_password(password, user.password_hash if user else None)
        if not (user and user.password_hash and fits):
            raise Forbidden("That name and password do not match. Check both, or ask an admin for a new password.")
        with self._database.write() as session:
            session.exec(delete(LoginAttemptRow).where(same_name, same_address))
        return user.password_hash

    def sign_in(self, name: str, password: str, address: str) -> str:
        """Check the password, and return the token of a new session."""
        hashed = self.check_password(name, password, network_of(address))
        with self._database.write() as session:
            if (user := get_user(session, name)).password_hash != hashed:
                raise Forbidden("The password has just been changed. Sign in with the new one.")
            return start_session(session, user.name, address)

    def sign_out(self, token: str) -> None:
        with self._database.write() as session:
            session.exec(
                delete(TokenRow).where(col(TokenRow.digest) == digest_of(token), col(TokenRow.label).is_(None))
            )

    def holder_of(self, token: str) -> TokenHolder | None:
        """The account that a token belongs to, unless the token has expired."""
        is_valid = col(TokenRow.expires).is_(None) | (col(TokenRow.expires) > time.time())
        expires = col(TokenRow.label).is_not(None) & col(TokenRow.expires).is_not(None)
        query = select(UserRow.name, UserRow.role, TokenRow.flow_id, expires)
        query = query.join(TokenRow, col(TokenRow.holder) == UserRow.name)
        with self._database.read() as session:
            found = session.exec(query.where(TokenRow.digest == digest_of(token), is_valid)).first()
        return TokenHolder(*found) if found else None

    def local_account(self, token: str | None) -> str | None:
        """The account that WAYLINE_API_TOKEN names, given its value."""
        if not token:
            return None
        if not (account := self.holder_of(token)):
            raise Forbidden("WAYLINE_API_TOKEN is not a valid token. Make a new one, or unset it.")
        if account.only_flow:
            raise Forbidden("WAYLINE_API_TOKEN is limited to running one flow over HTTP. Use another, or unset it.")
        return account.name

    def add_token(
        self, name: str, label: str, *, actor: str | None, flow_id: str | None = None, expires: float | None = None
    ) -> str:
        """Create an API token, which acts as the account. It cannot be shown again."""
        if not (0 < len(label := label.strip()) <= 100 and label.isprintable()):
            raise WaylineError("Say what the token is for, in 1 to 100 characters.")
        with self._database.write() as session:
            name = get_user(session, name).name
            limits = [flow_id and f"only for the flow {flow_id}", expires and f"until {format_time(expires)}"]
            record(session, actor, "made a token for", name, ", ".join(filter(None, [label, *limits])))
            return issue_token(session, name, label, expires, flow_id)

    def tokens(self, name: str | None = None) -> list[TokenRow]:
        query = select(TokenRow).where(col(TokenRow.label).is_not(None)).order_by(col(TokenRow.created))
        with self._database.read() as session:
            return list(session.exec(query.where(TokenRow.holder == name) if name else query))

    def revoke(self, id: str, only_of: str | None = None, *, actor: str | None) -> None:
        with self._database.write() as session:
            row = session.get(TokenRow, id) if id.isprintable() else None
            if row is None or only_of not in (None, row.holder):
                raise NotFound(f'There is no token "{id}". `wayline token list` shows those that there are.')
            session.delete(row)
            record(session, actor, "revoked a token of", row.holder, row.label or "")


def issue_token(
    session: Session, name: str, label: str | None, expires: float | None, flow_id: str | None = None
) -> str:
    token = f"wl_{secrets.token_urlsafe(32)}"
    times = {"created": time.time(), "expires": expires}
    session.add(
        TokenRow(id=secrets.token_hex(6), digest=digest_of(token), holder=name, label=label, flow_id=flow_id, **times)
    )
    return token


def start_session(session: Session, name: str, address: str, seconds: float = SESSION_SECONDS, how: str = "") -> str:
    """Sign an account in, and return the session's token."""
    record(session, name, "signed in", f"from {address}", how)
    return issue_token(session, name, None, time.time() + seconds)


def forget_ended_sessions(session: Session) -> None:
    """An API token that has expired stays in the list, so that its owner can see why a program stopped."""
    session.exec(delete(TokenRow).where(col(TokenRow.expires) < time.time(), col(TokenRow.label).is_(None)))


def end_sessions(session: Session, name: str) -> None:
    session.exec(delete(TokenRow).where(col(TokenRow.holder) == name, col(TokenRow.label).is_(None)))


def insert_account(
    session: Session, name: str, password_hash: str, role: str, email: str | None, *, actor: str | None
) -> UserRow:
    """Add an account, whose name and address have been checked for their form. Raises Conflict if either is taken."""
    check_name_is_free(session, name)
    check_address_is_free(session, email, name)
    session.add(row := UserRow(name=name, role=role, password_hash=password_hash, email=email, created=time.time()))
    _check_admin_exists(session, "The first account must be an admin.")
    _clear_attempts(session, name)
    record(session, actor, "added the account", name, ", ".join(filter(None, [role, email])))
    return row


def is_valid_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name != "expiry"  # which is who decides when a request expires


def check_name(name: str) -> str:
    """A new account's name, as it is stored."""
    if not is_valid_name(name := normalize_name(name)):
        raise WaylineError("Give the account a name of letters, digits and . @ + - _, such as a mail address.")
    return name


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))


def check_address(email: str | None) -> str | None:
    """A mail address as it is stored, or None for an empty one."""
    if (email := (email or "").strip().lower()) and not is_address(email):
        raise WaylineError(f'"{shorten(email)}" is not a mail address. Write one like kim@example.com.')
    return email or None


def check_name_is_free(session: Session, name: str) -> None:
    if session.get(UserRow, name):
        raise Conflict(f'There is an account "{name}" already. Choose another name.')
    check_address_is_free(session, name, name)


def check_address_is_free(session: Session, email: str | None, account: str | None) -> None:
    """An address stands for its account in a decision, so no two accounts share one."""
    if email and (owner := owner_of_address(session, email)) and owner.name != account:
        raise Conflict(f'The address {email} belongs to the account "{owner.name}". Two accounts cannot share one.')


def owner_of_address(session: Session, email: str) -> UserRow | None:
    is_owner = (col(UserRow.email) == email) | (col(UserRow.name) == normalize_name(email))
    return session.exec(select(UserRow).where(is_owner)).first()


def _clear_attempts(session: Session, name: str) -> None:
    """Delete a name's failed sign-ins, which were guesses at another password than the one it has now."""
    session.exec(delete(LoginAttemptRow).where(col(LoginAttemptRow.name) == digest_of(name)))


def get_user(session: Session, name: str) -> UserRow:
    if row := session.get(UserRow, key) if (key := normalize_name(name)).isprintable() else None:
        return row
    raise NotFound(f'There is no account "{shorten(name, 120)}". `wayline user list` shows those that there are.')


def _check_admin_exists(session: Session, refusal: str = "That would leave no admin. Make another one first.") -> None:
    if session.exec(select(UserRow.name).where(UserRow.role == "admin")).first() is None:
        raise Conflict(refusal)


def normalize_name(name: str) -> str:
    return name.strip().casefold()
