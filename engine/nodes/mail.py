"""The `mail` kind, which sends a message from a saved mailbox."""

import asyncio
import re
from collections.abc import Iterator
from functools import partial
from itertools import count, takewhile
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue

from engine import limits
from engine.connectors.mail.addresses import parse_addresses
from engine.connectors.mail.client_threads import run_in_thread
from engine.connectors.mail.connection import Mailbox
from engine.connectors.mail.errors import MailError
from engine.connectors.mail.robots import robot_addresses
from engine.documents.mail_headers import message_ids_in
from engine.errors import Problem, StepError, WaylineError
from engine.files import File
from engine.runtime.definition.fields import ADVANCED, MULTILINE, Template
from engine.runtime.definition.node import Node
from engine.runtime.execution.effects import Effect
from engine.runtime.execution.step import Step
from engine.templates.rendering import strings_with_tags
from engine.values import as_text, shorten

_RECIPIENT_FIELDS = ("to", "cc", "bcc")
_MAX_SUBJECT_LENGTH = 1000
_REHEARSAL_ID = "<rehearsal@example.com>"


class Mail(Node):
    """Send an email from a mailbox, or reply to one.

    The result has the message's `id`, `to`, `cc`, `subject` and `text`. If the server refuses a recipient, the step
    fails, and a retry sends only to those who have not got the message. It does not answer a message that a machine
    has sent. A rehearsal sends nothing.
    """

    icon: ClassVar[str] = "mail"
    starter: ClassVar[dict[str, JsonValue]] = {"mailbox": ""}
    has_effects: ClassVar[bool] = True
    default_timeout: ClassVar[float | None] = limits.MAIL_SECONDS

    kind: Literal["mail"] = "mail"
    mailbox: Annotated[str, Mailbox.reference()] = Field(description="A mailbox from Settings.")
    to: Template = Field(default=None, description="Addresses, with commas between them. A reply can leave this out.")
    cc: Annotated[Template, ADVANCED] = Field(default=None, description="Further recipients.")
    bcc: Annotated[Template, ADVANCED] = Field(default=None, description="Recipients whom the others do not see.")
    subject: Template = Field(default=None, description="One line. A reply can leave this out.")
    body: Annotated[Template, MULTILINE] = Field(
        default=None, description="Plain text. Left out, it is the input, if that is text."
    )
    attachments: Template = Field(default=None, description="A file or a list of files, such as {{ input }}.")
    reply_to_message: Template = Field(
        default=None,
        title="In reply to",
        description="{{ run.input }} answers the mail that started the run. A message's id will also do.",
    )
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="The result in a rehearsal. The default is the message that would be sent."
    )

    async def run(self, step: Step) -> JsonValue:
        if self.sample is not None and (step.is_rehearsal or not step.may_act):  # it may lack the message's values
            return await step.effect("send", None, partial(self._send, step), sample=self.sample, final=True)
        request = await step.amemoize("message", lambda: self._render_request(step))
        if not any(name in request for name in _RECIPIENT_FIELDS):  # it would have gone only to a robot
            return _result(request, None)
        if step.is_rehearsal:
            unsent = partial(asyncio.sleep, 0, _result(request, _REHEARSAL_ID))
            return await step.intercept(Effect("send", request, unsent, unsent, is_final=True))
        return await step.effect("send", request, partial(self._send, step), final=True)

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        def invalid(message: str) -> Problem:
            return Problem("error", "invalid-field", self.id, message)

        if not self.mailbox:
            yield invalid(f'{self.title} needs a "mailbox". Choose one, or add one in Settings, under Mailboxes.')
        if not (self.to or self.cc or self.bcc or self.reply_to_message):
            yield invalid(f'{self.title} has no recipient. Set its "to", or the message that it replies to.')
        for name in _RECIPIENT_FIELDS:
            try:
                if not any(strings_with_tags(value := getattr(self, name))):
                    self._read_recipients(name, value)
            except StepError as error:
                yield invalid(error.message)

    def summary(self) -> str:
        parts = [] if self.to or not self.reply_to_message else ["Replies to the sender"]
        for field, word in (("to", "To"), ("cc", "Cc"), ("bcc", "Bcc")):
            if addresses := _as_list(getattr(self, field)):
                parts.append(f"{word} {', '.join(map(as_text, addresses))}")
        return " · ".join(filter(None, [*parts, _text(self.subject)]))

    async def _render_request(self, step: Step) -> JsonValue:
        """Render and validate the message. A reply takes what it lacks from the message that it answers."""
        names = (*_RECIPIENT_FIELDS, "subject", "body", "attachments", "reply_to_message")
        values: Any = await step.arender({name: getattr(self, name) for name in names})
        if isinstance(original := values["reply_to_message"], dict):
            if not self.to:
                values["to"] = original.get("reply_to") or original.get("from")
            if not self.subject:
                values["subject"] = re.sub(r"(?i)^(re:\s*)?", "Re: ", _text(original.get("subject"))[:900], count=1)
        recipients = {name: self._read_recipients(name, values[name]) for name in _RECIPIENT_FIELDS}
        if not 0 < (total := sum(map(len, recipients.values()))) <= limits.MAIL_RECIPIENTS:
            too_many = f"has {total:,} recipients, and the limit is {limits.MAIL_RECIPIENTS}. Send in a map."
            raise self._invalid(too_many if total else 'has no recipient: its "to" is empty.')
        if len(subject := " ".join(_text(values["subject"]).split())) > _MAX_SUBJECT_LENGTH:
            raise self._invalid(f"has a subject of over {_MAX_SUBJECT_LENGTH:,} characters. Put the text in the body.")
        if len(attachments := _as_list(values["attachments"])) > limits.MAIL_ATTACHMENTS:
            raise self._invalid(f"has over {limits.MAIL_ATTACHMENTS} attachments, which is the limit. Send fewer.")
        request: Any = {
            "mailbox": self.mailbox,
            **self._without_robots(step, recipients, original),
            "subject": subject,
            "body": _text(step.input if self.body is None and isinstance(step.input, str) else values["body"]),
            "attachments": attachments,
            "references": self._read_references(original),
        }
        return step.validate_value({name: part for name, part in request.items() if part})

    def _read_recipients(self, field: str, value: JsonValue) -> list[str]:
        if len(entries := _as_list(value)) > limits.MAIL_RECIPIENTS:
            raise self._invalid(f"has over {limits.MAIL_RECIPIENTS} recipients, which is the limit. Send in a map.")
        if others := [entry for entry in entries if not isinstance(entry, str)]:
            raise self._invalid(f'needs addresses as text in "{field}", and was given {shorten(as_text(others[0]))}.')
        try:
            return [str(address) for address in parse_addresses(", ".join(map(as_text, entries)))]
        except WaylineError as error:
            remedy = "Write each like ada@example.com or Ada <ada@example.com>, with commas between them."
            raise self._invalid(f'has a bad "{field}": {error} {remedy}') from None

    def _without_robots(self, step: Step, recipients: dict[str, list[str]], original: JsonValue) -> dict[str, Any]:
        """Leave out the machine whose message this answers, or started the run.

        An address that is written in the node stays, or else a forged sender could keep a message from anyone.
        """
        written = set(re.split(r'[\s,;<>"]+', as_text([self.to, self.cc, self.bcc]).lower()))
        robots = (robot_addresses(original) | robot_addresses(step.history.input)) - written

        def is_kept(entry: str) -> bool:
            if (address := parse_addresses(entry)[0].addr_spec.lower()) in robots:
                step.add_notice(address, f"{self.title} did not write to {address}, whose message came from a machine.")
            return address not in robots

        return {name: list(filter(is_kept, entries)) for name, entries in recipients.items()}

    def _read_references(self, original: JsonValue) -> list[str]:
        """The Message-IDs of the thread that a reply joins. A message that came without one has no thread."""
        id, earlier = original, []
        if isinstance(original, dict) and "id" in original:
            id, earlier = original["id"], _as_list(original.get("references"))
        if not id:
            return []
        if not (isinstance(id, str) and (found := message_ids_in(id))):
            given = shorten(as_text(original))
            raise self._invalid(f'needs a message or its id in "reply_to_message", and was given {given}.')
        return [*(known for entry in earlier for known in message_ids_in(as_text(entry))), found[0]]

    async def _send(self, step: Step, request: dict[str, Any], key: str) -> JsonValue:
        from engine.connectors.mail.outgoing import OutgoingMessage

        mailbox = await step.connection(Mailbox, request["mailbox"])
        to, cc, bcc = ([parse_addresses(entry)[0] for entry in request.get(name, [])] for name in _RECIPIENT_FIELDS)
        subject, body, references = request.get("subject", ""), request.get("body", ""), request.get("references", [])
        files = await self._open_attachments(step, request.get("attachments", []))
        message = OutgoingMessage(key, to, subject, body, cc, bcc, files, references)
        # Each attempt that reached only some recipients has recorded them.
        attempts = list(takewhile(bool, (step.recorded("memo", f"accepted {number}") for number in count())))
        reached = [recipient for attempt in attempts if attempt for recipient in attempt["value"]]
        try:
            accepted, refused = await run_in_thread(partial(mailbox.send, message, reached))
        except MailError as error:
            raise StepError("mail", f"{self.title} could not send. {error}", is_permanent=error.is_permanent) from None
        if not refused:
            return _result(request, message.message_id(mailbox.address))
        if accepted:
            reached += step.memoize(f"accepted {len(attempts)}", lambda: list[JsonValue](accepted))
        reasons = shorten(", ".join(f"{recipient} ({why.reason})" for recipient, why in refused.items()), 1000)
        others = f"It was sent to {shorten(', '.join(reached), 500)}." if reached else "It was sent to nobody."
        raise StepError(
            "mail",
            f"{self.title} could not send to {reasons}. {others} Check the addresses.",
            is_permanent=all(why.is_permanent for why in refused.values()),
        )

    async def _open_attachments(self, step: Step, references: list[JsonValue]) -> list[File]:
        files = [await step.open_file(reference) for reference in references]
        if sum(file.size for file in files) > limits.FILE_BYTES:
            limit = f"{limits.FILE_BYTES // limits.MEGABYTE} MB"
            raise self._invalid(f"has over {limit} of attachments, which is the limit. Send them in several messages.")
        return files

    def _invalid(self, what: str) -> StepError:
        return StepError("mail", f"{self.title} {what}", is_permanent=True)


def _result(request: dict[str, Any], id: str | None) -> JsonValue:
    recipients = {name: request.get(name, []) for name in ("to", "cc")}
    return {"subject": request.get("subject", ""), **recipients, "text": request.get("body", ""), "id": id}


def _as_list(value: JsonValue) -> list[JsonValue]:
    """A value or a list of values, as one flat list without the blank ones."""
    if isinstance(value, list):
        return [item for entry in value for item in _as_list(entry)]
    return [] if value is None or (isinstance(value, str) and not value.strip()) else [value]


def _text(value: JsonValue) -> str:
    return "" if value is None else as_text(value)
