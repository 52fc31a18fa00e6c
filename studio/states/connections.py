"""The pages of Settings for saved connections, one for each type.

What is typed into a form passes through a handler to the service, and is never part of a page's state.
"""

import builtins
import inspect
import json
from asyncio import to_thread
from dataclasses import dataclass, field, replace

import reflex as rx
from reflex.event import EventSpec

from engine.connections import Connection, connection_type
from engine.connections.forms import FormField, fields_of, get_form, read_form
from engine.errors import WaylineError
from engine.services.connections import ConnectionInfo
from engine.services.sign_ins import redirect_uri
from engine.times import format_time
from studio import confirmations
from studio.backend import services
from studio.settings_pages import page_of_type
from studio.states.confirming import CONFIRMED_FIELD, confirm_or_ask
from studio.states.shell import call_service, principal_of

FIELD_PREFIX = "field."  # keeps a type's fields apart from the form's own


@dataclass
class ConnectionItem:
    """One saved connection in its section's list."""

    name: str
    detail: str
    problem: str
    is_default: bool
    can_be_default: bool
    test_label: str  # for screen readers; empty if it has no test
    sign_in_label: str = ""  # empty if it needs no sign-in
    test_state: str = ""  # running, success or error
    test_message: str = ""
    test_details: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class FieldGroup:
    """Fields that are drawn together, with the switches last."""

    inputs: list[FormField] = field(default_factory=list)
    switches: list[FormField] = field(default_factory=list)

    @classmethod
    def of(cls, fields: list[FormField]) -> "FieldGroup":
        return cls(
            [one for one in fields if one.control != "switch"], [one for one in fields if one.control == "switch"]
        )


@dataclass
class ConnectionSection:
    """Everything that Settings shows for one type."""

    type: str
    path: str
    noun: str
    heading: str
    about: str
    icon: str
    test_label: str  # empty if the type has no test
    tests_before_saving: bool
    save_label: str
    form_label: str
    forms: list[tuple[str, str]]  # each one's id and caption
    shown_once_label: str
    shown_once_help: str
    notice: str = ""
    saved: list[ConnectionItem] = field(default_factory=list)
    form: str = ""
    basic: FieldGroup = field(default_factory=FieldGroup)
    advanced: FieldGroup = field(default_factory=FieldGroup)
    has_advanced: bool = False
    saves: int = 0  # each empties the form
    changes: int = 0  # each hides the secret that was shown once
    is_saving: bool = False
    error: str = ""
    success: str = ""
    shown_once: str = ""  # only until the page has it

    @classmethod
    def of(cls, of_type: builtins.type[Connection]) -> "ConnectionSection":
        generated = of_type.model_fields.get(of_type.shown_once)
        last_word = of_type.noun.split()[-1]
        return cls(
            type=of_type.type_name,
            path=page_of_type(of_type.type_name).path,
            noun=of_type.noun,
            heading=of_type.heading,
            about=" ".join(inspect.cleandoc(of_type.__doc__ or "").partition("\n\n")[0].split()),
            icon=of_type.icon,
            test_label=of_type.test_label if of_type.has_test() else "",
            tests_before_saving=of_type.test_before_saving,
            save_label="Test and save" if of_type.test_before_saving else f"Save {last_word}",
            form_label=of_type.form_label,
            forms=[(id, getattr(form, "caption", "") or id) for id, form in of_type.forms().items()],
            shown_once_label=(generated and generated.title) or "Secret",
            shown_once_help=(generated and generated.description) or "",
        )

    def show_form(self, form: str) -> None:
        fields = fields_of(get_form(connection_type(self.type), form))
        self.form, self.error, self.success = form, "", ""
        self.basic = FieldGroup.of([one for one in fields if not one.is_advanced])
        self.advanced = FieldGroup.of([one for one in fields if one.is_advanced])
        self.has_advanced = any(one.is_advanced for one in fields)


class ConnectionsState(rx.State):
    """Lists, saves, tests and removes the connections of every type."""

    is_loaded: bool = False
    sections: list[ConnectionSection] = []
    # Each section's form, saves and changes, as JSON. It is in the browser, so that a restart redraws no form.
    form_keys: str = rx.SessionStorage("{}")

    @rx.event
    async def load(self) -> None:
        await self._load_sections()
        self.is_loaded = True

    @rx.event
    async def refresh(self) -> None:
        for type_name in [section.type for section in self.sections]:
            await self._load_list(type_name)

    @rx.event
    async def choose_form(self, type_name: str, form: str) -> None:
        await self._ensure_sections()
        self._find_section(type_name).show_form(form)
        self._store_form_keys()

    @rx.event(background=True)
    async def save(self, sent: dict[str, str]) -> None:
        type_name, saved, error = sent["type"], None, ""
        async with self:
            await self._ensure_sections()
            section, principal = self._find_section(type_name), await principal_of(self)
            if section.is_saving:
                return
            section.error = section.success = ""
            try:
                connection = await to_thread(_connection_from_form, sent)
            except WaylineError as exception:
                section.error = str(exception)
                return
            subject = type_name, connection.name
            if not await confirm_or_ask(
                self, CONFIRMED_FIELD in sent, confirmations.prompt_to_replace_connection, *subject
            ):
                return
            section.is_saving = True
        try:
            saved = await services().connections.save(principal, connection)
        except WaylineError as exception:
            error = str(exception)
        finally:
            async with self:
                section = self._find_section(type_name)
                section.is_saving, section.error = False, error
                if saved:
                    section.saves, section.changes = section.saves + 1, section.changes + 1
                    self._store_form_keys()
                    section.success, section.shown_once = (
                        saved.test.message if saved.test else "",
                        saved.shown_once or "",
                    )
                    self._show_test_result(type_name, connection.name, "")
                    await self._load_list(type_name)

    @rx.event(background=True)
    async def test(self, type_name: str, name: str) -> None:
        async with self:
            if any(item.name == name and item.test_state == "running" for item in self._find_section(type_name).saved):
                return
            self._show_test_result(type_name, name, "running", "Testing…")
            principal = await principal_of(self)
        state, message, details = "", "", {}
        try:
            result = await services().connections.test(principal, type_name, name)
            state, message, details = "success", result.message, result.details
        except WaylineError as failure:
            state, message = "error", str(failure)
        finally:
            async with self:
                self._show_test_result(type_name, name, state, message, details)

    @rx.event(background=True)
    async def sign_in(self, type_name: str, name: str) -> EventSpec | None:
        """Go to the service's own page. It sends the browser back here."""
        async with self:
            self._show_test_result(type_name, name, "running", "Opening the sign-in…")
            principal = await principal_of(self)
        state, message = "", ""
        try:
            return rx.redirect(await services().sign_ins.begin(principal, type_name, name))
        except WaylineError as failure:
            state, message = "error", str(failure)
            return None
        finally:
            async with self:
                self._show_test_result(type_name, name, state, message)

    @rx.event
    def forget_shown_once(self, type_name: str) -> None:
        self._find_section(type_name).shown_once = ""

    @rx.event
    async def make_default(self, type_name: str, name: str) -> None:
        await call_service(self, services().connections.make_default, type_name, name)
        await self._load_list(type_name)

    @rx.event
    async def remove(self, type_name: str, name: str, has_confirmed: bool) -> None:
        if await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_remove_connection, type_name, name):
            await call_service(self, services().connections.remove, type_name, name)
            section = self._find_section(type_name)
            section.error, section.success, section.changes = "", "", section.changes + 1
            self._store_form_keys()
            await self._load_list(type_name)

    async def _load_sections(self) -> None:
        """It also runs after a lost connection or a restart, so it leaves each form as it is.

        Going to another page cancels it at any `await`, so the state gets the sections only when they are whole.
        """
        before = json.loads(self.form_keys)
        sections = [ConnectionSection.of(one) for one in await call_service(self, services().connections.types)]
        for section in sections:
            form, section.saves, section.changes = before.get(section.type, ("", 0, 0))
            section.show_form(form if form in dict(section.forms) else section.forms[0][0])
            if forced := await call_service(self, services().connections.forced_default, section.type):
                section.notice = f"{forced[0]} is set, so {forced[1]} is the default, whatever is chosen here."
            await self._load_saved(section)
        self.sections = sections

    async def _ensure_sections(self) -> None:
        """A form that was used while the studio was down reaches it before the page has loaded again."""
        if not self.sections:
            await self._load_sections()

    def _store_form_keys(self) -> None:
        self.form_keys = json.dumps({one.type: (one.form, one.saves, one.changes) for one in self.sections})

    def _find_section(self, type_name: str) -> ConnectionSection:
        for section in self.sections:
            if section.type == type_name:
                return section
        raise WaylineError("This page is out of date. Reload it.")

    def _show_test_result(
        self, type_name: str, name: str, state: str, message: str = "", details: dict[str, str] | None = None
    ) -> None:
        for item in self._find_section(type_name).saved:
            if item.name == name:
                item.test_state, item.test_message, item.test_details = state, message, list((details or {}).items())

    async def _load_list(self, type_name: str) -> None:
        await self._load_saved(self._find_section(type_name))

    async def _load_saved(self, section: ConnectionSection) -> None:
        """The outcome of each one's last test stays. If nothing has changed, nothing is sent to the page."""
        found = await call_service(self, services().connections.all, section.type)
        before = {item.name: item for item in section.saved}
        items = [_as_connection_item(info, section.test_label, before.get(info.name)) for info in found]
        if items != list(section.saved):
            section.saved = items


def _as_connection_item(info: ConnectionInfo, test_label: str, before: ConnectionItem | None) -> ConnectionItem:
    detail, problem = info.summary, info.problem or ""
    if (deliveries := info.deliveries) and not problem:
        detail, problem = f"{detail} · {deliveries.describe()}", deliveries.error or ""
        problem += f" Next try at {format_time(deliveries.next_try)}." if problem and deliveries.next_try else ""
    label = f"Test {info.name}" if test_label == "Test" else f"{test_label}: {info.name}"
    problem, label = problem or info.token_trouble or "", label if info.has_test else ""
    item = ConnectionItem(info.name, detail, problem, info.is_default, info.can_be_default, label)
    if info.is_signed_in is not None:
        item.sign_in_label = "Sign in again" if info.is_signed_in else "Sign in"
        item.detail += " · Signed in" if info.is_signed_in else f" · Not signed in. Redirect URI: {redirect_uri()}"
    if before is None:
        return item
    details = [(term, text) for term, text in before.test_details]
    return replace(item, test_state=before.test_state, test_message=before.test_message, test_details=details)


def _connection_from_form(sent: dict[str, str]) -> Connection:
    """A browser sends nothing for a switch that is off."""
    of_type, form = connection_type(sent["type"]), sent.get("form")
    values = {
        one.name: FIELD_PREFIX + one.name in sent if one.control == "switch" else sent.get(FIELD_PREFIX + one.name)
        for one in fields_of(get_form(of_type, form))
    }
    return read_form(of_type, values, form)
