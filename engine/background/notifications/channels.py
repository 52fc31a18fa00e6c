"""The connection type for notification channels. No message quotes an address, since it can hold a key."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import quote, urlencode

from pydantic import Field, SecretStr, field_validator

from engine.background.notifications.messages import NotificationMessage, build_test_message
from engine.background.notifications.sending import DeliveryError, describe_invalid_targets, parse_service, send
from engine.background.notifications.targets import ReachedTargets
from engine.connections import Connection
from engine.connectors.mail.addresses import read_addresses
from engine.connectors.mail.servers import PORTS, Encryption, encryption_labels
from engine.errors import WaylineError
from engine.redaction import secrets_in_url
from engine.store.destinations import CHANNEL, WEBHOOK
from engine.store.vault import new_signing_secret
from engine.values import shorten

APPRISE = "apprise"
_MAX_ADDRESS_LENGTH = 4000
_MAIL_PORTS = PORTS["smtp"]


class Channel(Connection):
    """Tell people when something waits for them, or a run fails. The message has a link, which decides nothing."""

    type_name = CHANNEL
    heading = "Notifications"
    icon = "bell"
    form_label = "Send by"
    test_label = "Send a test"
    shown_once = "secret"

    kind: str  # these three are also read by the store, when it fills the outbox
    on_waiting: bool = True
    on_failure: bool = True
    service: str = "Unknown"  # such as Slack: all that is ever shown of the address
    address: SecretStr
    secret: SecretStr | None = Field(
        default=None,
        title="Signing secret",
        description="The receiver checks each event with it, by Standard Webhooks.",
    )

    @field_validator("name")
    @classmethod
    def check_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w .-]{0,59}", name):
            raise WaylineError("Give the channel a name of up to 60 letters, digits, spaces, dots and hyphens.")
        return name

    @classmethod
    def create(cls, name: str, kind: str, address: str, on_waiting: bool = True, on_failure: bool = True) -> Self:
        """Validate what a person entered, and build a channel. It contacts nothing.

        A webhook gets a new signing secret.
        """
        name, address = cls.check_name(name.strip()), address.strip()
        if not (on_waiting or on_failure):
            raise WaylineError("This channel would never be told anything. Choose at least one occasion.")
        if not (0 < len(address) <= _MAX_ADDRESS_LENGTH and address.isprintable()):
            raise WaylineError(
                f"Enter the channel's address, on one line of at most {_MAX_ADDRESS_LENGTH:,} characters."
            )
        if kind == WEBHOOK:
            fields = {
                "kind": kind,
                "service": "Signed webhook",
                "address": _validate_webhook_url(address),
                "secret": new_signing_secret(),
            }
        elif (service := parse_service(address)).invalid:
            raise WaylineError(describe_invalid_targets(service.invalid))
        else:
            fields = {"kind": APPRISE, "service": service.name, "address": address}
        return cls.model_validate({"name": name, "on_waiting": on_waiting, "on_failure": on_failure, **fields})

    @classmethod
    def forms(cls) -> Mapping[str, type[Connection.Form]]:
        return {"mail": _MailForm, "slack": _SlackForm, "webhook": _WebhookForm, "apprise": _AppriseForm}

    def send(self, message: NotificationMessage, targets: ReachedTargets) -> None:
        """Send a message to the targets that have not got it. Blocks. Raises DeliveryError."""
        if self.problem:
            raise DeliveryError(self.problem)
        send(self.address.get_secret_value(), self.secret.get_secret_value() if self.secret else None, message, targets)

    async def test(self) -> str:
        """Send a message at once, and only once."""
        await asyncio.to_thread(self.send, build_test_message(self.name), ReachedTargets(self.service))
        return "The test was sent."

    def summary(self) -> str:
        occasions = ["something waits"] * self.on_waiting + ["a run fails"] * self.on_failure
        return f"{self.service}, when {' or '.join(occasions)}"

    def audit_detail(self) -> str:
        return self.summary()

    def secret_values(self) -> list[str]:
        signing = [self.secret.get_secret_value()] if self.secret else []
        return [*secrets_in_url(self.address.get_secret_value()), *signing]


class _ChannelForm(Connection.Form):
    """The fields that every channel's form has."""

    name: str = Field(title="Channel name", examples=["Support team"])
    on_waiting: bool = Field(True, title="When something waits")
    on_failure: bool = Field(True, title="When a run fails")

    def _create_channel(self, kind: str, address: str) -> Channel:
        return Channel.create(self.name, kind, address, self.on_waiting, self.on_failure)


class _MailForm(_ChannelForm):
    caption = "Email"

    to: str = Field(title="Recipients", examples=["support@example.com, ada@example.com"])
    sender: str = Field(title="From address", examples=["wayline@example.com"])
    server: str = Field(title="SMTP server", description="Add :port for another port.", examples=["smtp.example.com"])
    encryption: Encryption = Field("starttls", json_schema_extra=encryption_labels("smtp"))
    user: str = Field("", title="Account", description="If the server asks for one.")
    password: SecretStr = Field(SecretStr(""), title="Account password")

    def to_connection(self) -> Channel:
        sign_in = self.user, self.password.get_secret_value()
        return self._create_channel(APPRISE, mail_url(self.server, self.encryption, *sign_in, self.sender, self.to))


def _address_field(title: str, example: str, help: str) -> Any:
    """Declare a secret field that stays legible while it is typed."""
    description = f"{help} It is stored encrypted, and not shown again."
    return Field(title=title, description=description, examples=[example], json_schema_extra={"format": "uri"})


class _AppriseForm(_ChannelForm):
    caption = "Another service"

    address: SecretStr = _address_field(
        "Apprise URL", "ntfys://ntfy.example.com/approvals", "For Teams, Discord, Telegram and many more."
    )

    def to_connection(self) -> Channel:
        return self._create_channel(APPRISE, self.address.get_secret_value())


class _SlackForm(_AppriseForm):
    caption = "Slack"

    address: SecretStr = _address_field(
        "Slack webhook URL", "https://hooks.slack.com/services/…", "From an app's Incoming Webhooks."
    )


class _WebhookForm(_ChannelForm):
    caption = "Signed webhook"

    address: SecretStr = _address_field(
        "Webhook URL", "https://example.com/wayline", "It gets each event as signed JSON."
    )

    def to_connection(self) -> Channel:
        return self._create_channel(WEBHOOK, self.address.get_secret_value())


def mail_url(server: str, encryption: str, user: str, password: str, sender: str, recipients: str) -> str:
    """Build the Apprise URL from a mail form, so that nobody has to percent-encode a password."""
    place = re.fullmatch(r"([\w.-]+)(?::(\d{1,5}))?", server.strip())
    addresses, invalid = read_addresses(recipients, strict=True)
    senders, rest = read_addresses(sender, strict=True)
    if invalid or not addresses:
        fault = f'"{shorten(invalid[0])}" is not a mail address. ' if invalid else ""
        raise WaylineError(f"{fault}Enter the recipients' addresses, with commas between them.")
    if len(senders) != 1 or rest:
        raise WaylineError("Enter the sender's address, like wayline@example.com.")
    if not place or encryption not in _MAIL_PORTS:
        raise WaylineError("Enter the SMTP server, like smtp.example.com or smtp.example.com:2525.")
    if bool(user.strip()) != bool(password):
        raise WaylineError("Enter both the account and its password, or neither.")
    # With smtp= and mode= given, Apprise does not put its own idea of a well-known provider in their place.
    terms = {"smtp": place[1], "mode": encryption, "from": sender.strip(), "to": ",".join(map(str, addresses))}
    query = urlencode(terms, quote_via=quote, errors="replace")
    sign_in = ":".join(quote(part, safe="", errors="replace") for part in (user.strip(), password))
    scheme = "mailto" if encryption == "insecure" else "mailtos"
    return f"{scheme}://{f'{sign_in}@' if password else ''}{place[1]}:{place[2] or _MAIL_PORTS[encryption]}?{query}"


def _validate_webhook_url(address: str) -> str:
    import httpx

    try:
        url = httpx.URL(address)
        if url.scheme in ("http", "https") and re.fullmatch(r"[\w.:-]+", url.host) and 0 < (url.port or 80) < 2**16:
            return address
    except (httpx.InvalidURL, ValueError):
        pass
    raise WaylineError("A webhook's address is a URL, like https://example.com/wayline.")
