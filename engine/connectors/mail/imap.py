"""Reads a folder by IMAP, and changes nothing in it. Everything here blocks, and raises MailError."""

import hashlib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.parser import HeaderParser
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from engine import limits
from engine.chunking import chunked
from engine.connectors.mail.client_threads import close_on_cancel
from engine.connectors.mail.errors import SIGN_IN_REFUSED, connection_error, quote_reply, server_error
from engine.connectors.mail.servers import MailServer
from engine.text import decode

_IDENTIFYING_HEADERS = ("Message-ID", "Date", "From", "Subject")
_HEADER_BYTES, _SAMPLE_BYTES = 4096, 65536
_UIDS_PER_COMMAND = 500
_DAY = 24 * 3600


class MessageInfo(NamedTuple):
    """What is known of a message before it is downloaded."""

    uid: int
    digest: str  # which, unlike the UID, stays the same if the server renumbers the folder
    received: float | None
    size: int
    sender: str  # these two as they stand in the header
    subject: str


class Folder:
    """An open folder. Its UIDs mean the same for as long as its `epoch` does."""

    def __init__(self, client: Any, server: MailServer) -> None:
        self._client, self._server = client, server
        try:
            status = client.select_folder(server.folder, readonly=True)
        except IMAPClient.AbortError:
            raise
        except IMAPClientError as error:
            cause = f'The folder "{server.folder}" cannot be opened ("{quote_reply(server, str(error))}").'
            raise server_error(server, f"{cause} Check its name.") from None
        self.count: int = status.get(b"EXISTS", 0)
        identity = server.host_and_port, server.user, server.folder, status.get(b"UIDVALIDITY")
        self.epoch = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    def latest_uids(self, count: int) -> list[int]:
        """The UIDs of the last so many messages."""
        return self._search([f"{max(1, self.count - count + 1)}:*"])

    def uids_after(self, uid: int) -> list[int]:
        return [one for one in self._search(["UID", f"{uid + 1}:*"]) if one > uid]  # n:* always holds the last one

    def uids_since(self, moment: float) -> list[int]:
        """The messages that arrived since then, and maybe a day's more, since servers go by their own date."""
        return self._search(["SINCE", datetime.fromtimestamp(moment - _DAY, UTC).date()])

    def existing_uids(self, uids: Sequence[int]) -> set[int]:
        """Those of these messages that are still in the folder."""
        groups = chunked(uids, _UIDS_PER_COMMAND)
        return {uid for group in groups for uid in self._search(["UID", ",".join(map(str, group)), "UNDELETED"])}

    def fetch_info(self, uids: Sequence[int]) -> list[MessageInfo]:
        """What is known of these messages, apart from any that have gone."""
        headers = f"BODY.PEEK[HEADER.FIELDS ({' '.join(_IDENTIFYING_HEADERS)})]<0.{_HEADER_BYTES}>"
        fetched = self._fetch(uids, headers, "INTERNALDATE", "RFC822.SIZE")
        return [self._to_info(uid, fields) for uid, fields in fetched.items()]

    def download(self, uid: int, most_bytes: int) -> bytes:
        """A message, or as much of it as that."""
        if not (content := _content_of(self._fetch([uid], f"BODY.PEEK[]<0.{most_bytes}>").get(uid, {}))):
            raise server_error(self._server, "The server gave nothing for this message.")
        return content

    def _to_info(self, uid: int, fields: dict[bytes, Any]) -> MessageInfo:
        headers = HeaderParser().parsestr(decode(_content_of(fields), "utf-8", "replace"))
        id, date, sender, subject = values = [" ".join(headers.get(name, "").split()) for name in _IDENTIFYING_HEADERS]
        size, received = fields.get(b"RFC822.SIZE", 0), fields.get(b"INTERNALDATE")
        identity = repr(values).encode()
        if size and not (id and date):  # such as a scanner's, which the headers may not tell apart
            identity += b"%d %b" % (size, self.download(uid, _SAMPLE_BYTES))
        digest = hashlib.sha256(identity).hexdigest()[:32]
        return MessageInfo(uid, digest, received and received.timestamp(), size, sender, subject)

    def _search(self, criteria: list[Any]) -> list[int]:
        with _translate_errors(self._server):
            return sorted(self._client.search(criteria)) if self.count else []

    def _fetch(self, uids: Sequence[int], *items: str) -> dict[int, dict[bytes, Any]]:
        with _translate_errors(self._server):
            return self._client.fetch(uids, items)


@contextmanager
def open_folder(server: MailServer) -> Iterator[Folder]:
    """Sign in, and open the server's folder for reading."""
    tls = None if server.encryption == "insecure" else ssl.create_default_context()
    with _translate_errors(server):
        client: Any = IMAPClient(
            server.host,
            server.port,
            ssl=server.encryption == "ssl",
            ssl_context=tls,
            timeout=limits.MAIL_SILENCE_SECONDS,
        )
    try:
        with _translate_errors(server):
            close_on_cancel(client.socket)
            client.normalise_times = False
            if server.encryption == "starttls":
                client.starttls(tls)
            _sign_in(client, server)
            folder = Folder(client, server)
        yield folder
        with suppress(OSError, IMAPClientError):
            client.logout()
    finally:
        with suppress(OSError):
            client.shutdown()


def _sign_in(client: Any, server: MailServer) -> None:
    try:
        # LOGIN cannot carry anything but ASCII, and imaplib does not quote its user name.
        is_simple = (server.user + server.password).isascii() and not set(server.user) & set(' "\\(){%*]')
        (client.login if is_simple else client.plain_login)(server.user, server.password)
    except LoginError as error:
        if isinstance(error.__context__, IMAPClient.AbortError) or "[UNAVAILABLE]" in str(error):
            raise
        cause = f'{SIGN_IN_REFUSED} It said "{quote_reply(server, str(error))}".'
        raise server_error(server, cause, is_permanent=True) from None


@contextmanager
def _translate_errors(server: MailServer) -> Iterator[None]:
    try:
        yield
    except (OSError, IMAPClientError, ValueError) as error:
        raise connection_error(server, error) from None


def _content_of(fields: dict[bytes, Any]) -> bytes:
    """The one section that was fetched. Servers differ in how they spell its name."""
    return next(
        (value for name, value in fields.items() if name.startswith(b"BODY[") and isinstance(value, bytes)), b""
    )
