"""The dialog that shows how other systems use a flow."""

from asyncio import to_thread
from dataclasses import dataclass, field

import reflex as rx

from engine.errors import NotFound, WaylineError
from engine.runtime.definition.schemas import schema_mismatch
from engine.services.triggers import MAIL, SCHEDULE, WEBHOOK, Trigger
from engine.services.webhooks.receiving import OUTPUT, RECEIPT
from engine.services.webhooks.verifiers import STANDARD, VERIFIERS
from engine.values import as_text, shorten, to_json
from studio.backend import services
from studio.snippets import Snippet, sample_input, snippets_for
from studio.states.flow_limits import LIMITS, LimitsState
from studio.states.publishing import publish_or_ask
from studio.states.sharing import VISITORS, SharingState
from studio.states.shell import call_service, id_from_url, principal_of
from studio.states.wording import read_json, time_ago


@dataclass
class TriggerItem:
    """One line of the list of triggers."""

    id: str
    title: str
    detail: str
    error: str
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, row: Trigger) -> "TriggerItem":
        title, detail = row.url or "", f"Added by {row.created_by}, {time_ago(row.created)}"
        if row.mail:
            return cls(row.id, row.describe(), detail, row.trouble or "", row.mail.notes())
        if row.verify in VERIFIERS:
            detail += f" · {VERIFIERS[row.verify].title}"
            detail += " · Replies with the output" if row.reply == OUTPUT else ""
        if row.kind == SCHEDULE:
            title, detail = row.schedule_text
            detail += f" · {input}" if (input := shorten(as_text(row.input), 40)) else ""
        return cls(row.id, title, detail, f"Last time it started no run. {row.trouble}" if row.trouble else "")


class IntegrationsState(rx.State):
    """The Use dialog: publishing, snippets and triggers."""

    is_open: bool = False
    integration: str = "http"
    draft: int = 0  # versions; 0 while none is published
    published: int = 0
    name: str = ""
    has_accounts: bool = False
    snippets: list[Snippet] = []  # these two are of the chosen way
    triggers: list[TriggerItem] = []
    input_schema: str = ""  # as JSON, as is the next
    input: str = ""
    input_error: str = ""  # why the snippets' input has to be replaced
    secret: str = ""  # of the webhook that was just added, until the page has it
    changes: int = 0  # each hides the secret that was shown once
    error: str = ""
    is_adding: bool = False  # a schedule
    verify: str = STANDARD  # of the webhook to add
    mailboxes: list[str] = []  # that a trigger can be added on
    is_reading_mailbox: bool = False

    _added_webhook: str = ""  # the snippets keep to it, since the secret on screen is its own

    @rx.event
    def on_navigate(self) -> None:
        self.is_open, self.secret = False, ""

    @rx.event
    async def open(self) -> None:
        await self._reset_dialog()
        self.is_open = True

    @rx.event
    def close(self) -> None:
        self.is_open, self.secret = False, ""

    @rx.event
    async def choose(self, integration: str) -> None:
        self.integration = integration
        await self._reset_dialog()

    @rx.event
    async def publish(self) -> None:
        """Publish the version that the dialog showed, and not one that has been saved since."""
        self.error = ""
        try:
            if not await publish_or_ask(self, self.draft):
                return
        except WaylineError as error:
            await self._reset_dialog()
            self.error = f"It cannot be published yet. {str(error).splitlines()[0]}"
            return
        await self._reset_dialog()

    @rx.event
    async def refresh(self) -> None:
        """Follow changes from elsewhere. The schedule form and a secret that is shown once stay as they are."""
        await self._refresh_dialog()

    async def _refresh_dialog(self) -> None:
        try:
            if self.is_open:
                await self._load_dialog(keeps_form=self.is_adding)
        except NotFound:  # the flow has been deleted, which the page behind says
            self.is_open = False

    @rx.event
    def choose_sender(self, verify: str) -> None:
        self.verify, self.error = verify, ""

    @rx.event
    async def add_webhook(self, form: dict[str, str]) -> None:
        options = form["verify"], form.get("secret") or None, OUTPUT if form.get("reply") else RECEIPT
        try:
            webhook, secret = await call_service(self, services().triggers.add_webhook, id_from_url(self), *options)
        except WaylineError as error:
            self.error = str(error)
            return
        self._added_webhook = webhook.id
        await self._reset_dialog()
        self.secret, self.changes = secret, self.changes + 1

    @rx.event
    def toggle_form(self) -> None:
        self.is_adding, self.error = not self.is_adding, ""

    @rx.event
    async def add_schedule(self, form: dict[str, str]) -> None:
        if not self.is_adding:  # the second half of a double click
            return
        try:
            input = read_json(form["input"])
            await call_service(
                self, services().triggers.add_schedule, id_from_url(self), form["cron"], form["zone"], input
            )
        except WaylineError as error:
            self.error = str(error)
            return
        await self._reset_dialog()

    @rx.event(background=True)
    async def add_mail_trigger(self, form: dict[str, str]) -> None:
        """Add a mail trigger. That reads the mailbox, so it must not hold the page's other events up."""
        async with self:
            if self.is_reading_mailbox:
                return
            principal, flow_id, error = await principal_of(self), id_from_url(self), ""
            self.is_reading_mailbox, self.error = True, ""
        try:
            await services().triggers.add_mail(principal, flow_id, form["mailbox"])
        except WaylineError as refusal:
            error = str(refusal)
        finally:
            async with self:
                self.is_reading_mailbox, self.error = False, error
                await self._refresh_dialog()

    @rx.event
    def forget_secret(self) -> None:
        self.secret = ""

    @rx.event
    async def remove(self, trigger: str) -> None:
        await call_service(self, services().triggers.remove, trigger)
        self.changes += 1
        await self._reset_dialog()

    async def _reset_dialog(self) -> None:
        await self._load_dialog(keeps_form=False)
        (await self.get_state(SharingState))._clear_messages()
        (await self.get_state(LimitsState))._clear_messages()
        self.secret, self.error, self.is_adding = "", "", self.integration == SCHEDULE and not self.triggers

    async def _load_dialog(self, *, keeps_form: bool) -> None:
        row = await call_service(self, services().flows.get, id_from_url(self))
        flow = await call_service(self, services().publishing.preview, row)
        rows = [
            trigger
            for trigger in await call_service(self, services().triggers.of_flow, row.id)
            if trigger.kind == self.integration
        ]
        if self.integration == MAIL:
            used = {trigger.mail.mailbox for trigger in rows if trigger.mail}
            readable = await call_service(self, services().triggers.readable_mailboxes, id_from_url(self))
            self.mailboxes = [name for name in readable if name not in used]
        if self.integration == VISITORS:
            await (await self.get_state(SharingState))._load()
        if self.integration == LIMITS:
            await (await self.get_state(LimitsState))._load()
        self.has_accounts = await to_thread(services().accounts.exist)
        webhooks = [trigger.id for trigger in rows if trigger.kind == WEBHOOK]
        webhook = self._added_webhook if self._added_webhook in webhooks else next(reversed(webhooks), None)
        verify = next((trigger.verify for trigger in rows if trigger.id == webhook), None) or STANDARD
        snippets = await to_thread(snippets_for, flow, webhook, has_accounts=self.has_accounts, verify=verify)
        if row.version != self.draft:
            self.error = ""  # it was about another version
        self.draft, self.published, self.name = row.version, row.published or 0, flow.name
        self.snippets, self.triggers = snippets.get(self.integration, []), [TriggerItem.of(trigger) for trigger in rows]
        schema, input = flow.document.input_schema, await to_thread(sample_input, flow)
        if not keeps_form:
            self.input_schema, self.input = to_json(schema), to_json(input)
        self.input_error = await to_thread(schema_mismatch, input, schema) or ""
