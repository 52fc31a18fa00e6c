"""The rules of an approval: who decides, how many, and by when. Approval nodes and gated tool calls share them."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue, field_validator

from engine.connectors.mail.addresses import parse_addresses
from engine.connectors.mail.connection import Mailbox
from engine.errors import StepError, WaylineError
from engine.runtime.definition.fields import (
    ADVANCED,
    MULTILINE,
    PORT,
    TEMPLATE,
    FlowElement,
    Seconds,
    Template,
    converted,
)
from engine.runtime.definition.node import FAILED, OUT, REJECTED
from engine.runtime.execution.approvals import APPROVERS_ERROR, request_approval
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import Event
from engine.templates.rendering import strings_with_tags
from engine.values import as_text, shorten

APPROVED = "approved"
MAX_INVITEES = 50


class Choice(FlowElement):
    """A further button beside Approve and Reject."""

    shorthand: ClassVar[str] = "name"

    name: Annotated[str, PORT] = Field(
        min_length=1, max_length=60, description="The button, and the port that it leaves by."
    )

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if name.casefold() in (APPROVED, REJECTED, FAILED, OUT, "approve", "reject"):
            raise ValueError(f'cannot be "{name}", which has a meaning already')
        return name


def _to_choices(choices: Sequence[str | dict[str, str] | Choice]) -> Any:
    return list(choices) if isinstance(choices, tuple) else choices


def _to_list(names: str | Sequence[str]) -> Any:
    return [names] if isinstance(names, str) else list(names) if isinstance(names, tuple) else names


class ApprovalRules(FlowElement):
    """The fields that say what is asked, and of whom."""

    message: Annotated[Template, MULTILINE] = Field(default="Approve this?", description="What the approver is asked.")
    show: Annotated[Template, MULTILINE] = Field(
        default=None, title="Show beside it", description="What helps to decide, such as the original. It is read-only."
    )
    editable: bool = Field(default=True, description="The approver may change the value before it goes on.")
    choices: list[Choice] = converted(
        converter=_to_choices, default=[], description="Further buttons, such as escalate. None is an approval."
    )
    expires_after: Annotated[Seconds | None, ADVANCED] = Field(
        default=None, description="Seconds until it is decided without anyone."
    )
    on_expiry: Annotated[Literal["reject", "approve"], ADVANCED] = Field(
        default="reject", description="What is decided then."
    )
    remind_after: Annotated[Seconds | None, ADVANCED] = Field(
        default=None, description="Seconds until those who may decide are told again."
    )
    approvers: Annotated[list[str], TEMPLATE] = converted(
        converter=_to_list,
        default=[],
        description="The accounts, or groups as @name, that may decide. Left empty, all may.",
    )
    quorum: Annotated[int, ADVANCED] = Field(
        default=1, ge=1, le=100, description="How many different people must approve the same value."
    )
    not_own: Annotated[bool, ADVANCED] = Field(
        default=False, title="Not one's own run", description="Whoever started the run may not decide."
    )
    invite: Annotated[list[str], TEMPLATE, ADVANCED] = converted(
        converter=_to_list, default=[], description="Mail addresses of people with no account. Each gets a link."
    )
    mailbox: Annotated[str, Mailbox.reference(), ADVANCED] = Field(
        default="", description="The mailbox that writes to them."
    )

    async def request_decision(
        self, step: Step, kind: str, name: str, value: JsonValue, key: str = "", **terms: Any
    ) -> Event:
        """Ask for the approval of a value, which the templates see under `name`, and return its `decision` event."""

        async def render(field: str) -> JsonValue:
            return await step.render_once(f"{key} {field}".strip(), getattr(self, field), **{name: value})

        terms = {"message": as_text(await render("message")), "editable": self.editable, **terms}
        # Only the message follows an edit. An editor must not choose who else decides, or what they compare it with.
        if self.message and (edit := step.latest_edit(key)):
            terms["message"] = await self._message_after(step, name, edit)
        if self.expires_after:
            terms |= {"expires": time.time() + self.expires_after, "on_expiry": self.on_expiry}
        if self.approvers:
            terms["approvers"] = _account_names(step, await render("approvers"))
        if self.invite:
            terms["invite"] = _addresses(step, await render("invite"))
        if self.choices:
            terms["choices"] = self.choice_names()
        if (shown := await render("show")) is not None:
            terms["show"] = shown
        terms |= self.model_dump(include={"not_own", "quorum", "mailbox", "remind_after"}, exclude_defaults=True)
        return await request_approval(step, kind, key=key, value=value, **terms)

    async def _message_after(self, step: Step, name: str, edit: Event) -> str:
        """The message for an edited value, since the first one may quote an amount that no longer holds."""

        async def render() -> str:
            try:
                return as_text(await step.arender(self.message, **{name: edit["value"]}))
            except StepError:  # the edit removed something that it reads
                return "Approve this edited version?"

        return await step.amemoize(f"message {edit['id']}", render)

    def choice_names(self) -> list[str]:
        return [choice.name for choice in self.choices]

    def named_approvers(self) -> list[str]:
        """The accounts and groups that `approvers` names without a template."""
        return _split_names(text for text in self.approvers if not any(strings_with_tags(text)))

    def rule_errors(self) -> Iterator[str]:
        """What is wrong with these rules, each as the end of a sentence."""
        if self.quorum > 1 and self.expires_after and self.on_expiry == "approve":
            yield f'has a quorum of {self.quorum}, which waiting must not get round. Set "on_expiry" to "reject".'
        if self.invite and not self.mailbox:
            yield 'needs a "mailbox" to send its invitations from. Choose one, or add one in Settings, under Mailboxes.'
        for name in (name for name, count in Counter(self.choice_names()).items() if count > 1):
            yield f'has two choices called "{name}". Rename one.'
        for text in (text for text in self.invite if not any(strings_with_tags(text))):
            try:
                parse_addresses(text)
            except WaylineError as error:
                yield f'has a bad "invite": {error}'


def describe_people(rules: ApprovalRules) -> str:
    """Who decides, in a few words, such as "2 of ana, @finance"."""
    if rules.approvers:
        names = ", ".join([*rules.approvers, *rules.invite])
        people = f"{rules.quorum} of {names}" if rules.quorum > 1 else names
    else:  # an invitation does not keep the accounts out
        people = f"Any {rules.quorum} approvers" if rules.quorum > 1 else "Any approver"
        people += f", or {', '.join(rules.invite)}" if rules.invite else ""
    return people + (", not who started it" if rules.not_own else "")


def _account_names(step: Step, rendered: JsonValue) -> list[JsonValue]:
    return _at_least_one(step, "approvers", [*_split_names(_texts(step, "approvers", rendered))])


def _split_names(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (name.strip() for text in texts for name in text.split(",")))))


def _addresses(step: Step, rendered: JsonValue) -> list[JsonValue]:
    try:
        found = parse_addresses(", ".join(_texts(step, "invite", rendered)))
    except WaylineError as error:
        raise _unusable(step, "invite", f"cannot be used: {error}") from None
    addresses: list[JsonValue] = list({one.addr_spec.casefold(): one.addr_spec for one in found}.values())
    if len(addresses) > MAX_INVITEES:
        raise _unusable(step, "invite", f"has more than {MAX_INVITEES} addresses, which is the limit. Invite fewer.")
    return _at_least_one(step, "invite", addresses)


def _texts(step: Step, field: str, rendered: JsonValue) -> Iterator[str]:
    """The texts in a rendered list, in which a template may have given a list of its own."""
    if isinstance(rendered, list):
        for item in rendered:
            yield from _texts(step, field, item)
    elif isinstance(rendered, str):
        yield rendered
    elif rendered is not None:
        raise _unusable(step, field, f"gave {shorten(as_text(rendered), 60)}. It must give a text, or a list of texts.")


def _at_least_one(step: Step, field: str, people: list[JsonValue]) -> list[JsonValue]:
    if not people:
        raise _unusable(step, field, "names nobody in this run. Check the values that it reads.")
    return people


def _unusable(step: Step, field: str, what: str) -> StepError:
    return StepError(APPROVERS_ERROR, f'The "{field}" of {step.node.title} {what}', is_permanent=True)
