"""The page of Settings for accounts, invitations and groups."""

from typing import Any

import reflex as rx

from engine.services.account_invitations import DEFAULT_DAYS, MAX_DAYS
from engine.services.accounts import PASSWORD_LENGTHS
from studio import confirmations
from studio.components.basics import actions, button, callout, icon, icon_button, labelled, submit, tag
from studio.components.confirmation import confirmation, subject
from studio.components.last_loaded import keep_last_loaded
from studio.components.settings import form_panel, nothing_yet, settings_section
from studio.components.widgets import Copyable, Form, KindIcon, Modal
from studio.settings_pages import PEOPLE
from studio.states.auth_middleware import SIGN_IN_PATH
from studio.states.people import MEMBER_FIELD, GroupItem, GroupsState, InviteState, PeopleState, Person

_ROLE_LABELS = {"approver": "Approver", "editor": "Editor", "admin": "Admin", "none": "Projects only"}
_ROLES_HELP = (
    "An approver decides. An editor also draws, runs and publishes. An admin also has all of Settings. "
    "Someone with projects only has just the roles that projects give them."
)


def people() -> rx.Component:
    is_loaded = PeopleState.is_loaded
    accounts, tokens = keep_last_loaded(PeopleState.people, is_loaded), keep_last_loaded(PeopleState.tokens, is_loaded)
    invitations = keep_last_loaded(InviteState.invitations, is_loaded)
    groups = keep_last_loaded(GroupsState.groups, is_loaded)
    fields = rx.el.div(
        labelled("Account name", rx.el.input(name="name", required=True, auto_complete="off")),
        labelled("Role", _role_select(name="role")),
        password_input("password", "First password"),
        labelled("Email (optional)", _email_input()),
        class_name="two-columns",
        key=PeopleState.form_key,
    )
    form = Form.create(
        fields,
        rx.el.small(_ROLES_HELP),
        callout(PeopleState.error),
        actions(submit("Add account", "add", "primary")),
        on_send=PeopleState.add,
    )
    everyone = rx.fragment(
        rx.el.ul(rx.foreach(accounts, _account_row), class_name="list people", aria_label="Accounts"),
        form_panel("New account", form),
        _subsection(
            "Invitations",
            "A link with which one colleague makes their own account.",
            button(icon("user-plus"), "Invite a colleague", on_click=InviteState.open),
        ),
        _revocable_list(invitations, InviteState.revoke, "mail", "Invitations", "Revoke the invitation of"),
        _subsection(
            "Groups",
            "An approval or a project can name a group, as in @finance.",
            button(icon("plus"), "New group", on_click=GroupsState.open("")),
        ),
        rx.cond(groups, rx.el.ul(rx.foreach(groups, _group_row), class_name="list people", aria_label="Groups")),
        rx.cond(tokens, _subsection("API tokens", "Each person makes their own, under My account.")),
        token_list(tokens, PeopleState.revoke),
    )
    return settings_section(
        "People",
        "Who can sign in to this studio, and what each may do.",
        rx.cond(accounts, everyone, no_accounts()),
        *_account_dialogs(),
        _details_dialog(),
        _invitation_dialog(),
        *_group_dialogs(),
    )


def no_accounts() -> rx.Component:
    href = f"{SIGN_IN_PATH}?next={PEOPLE.path}"
    link = rx.el.a(icon("user-plus"), "Make the first account", href=href, class_name="button")
    advice = "On your own machine you need none. To share this studio, make the first."
    return nothing_yet(PEOPLE.icon, "There are no accounts", advice, link)


def password_input(name: str, label: str) -> rx.Component:
    shortest = PASSWORD_LENGTHS[0]
    control = rx.el.input(
        name=name,
        type="password",
        required=True,
        min_length=shortest,
        auto_complete="new-password",
        placeholder=f"At least {shortest} characters",
    )
    return labelled(label, control)


def token_list(tokens: Any, revoke: Any) -> rx.Component:
    return _revocable_list(tokens, revoke, "key-round", "API tokens", "Revoke")


def _revocable_list(items: Any, revoke: Any, icon_name: str, label: str, verb: str) -> rx.Component:
    """Each item is an id, a title and details."""

    def entry(item: tuple[str, str, str]) -> rx.Component:
        text = rx.el.div(rx.el.strong(item[1]), rx.el.small(item[2]))
        end = button("Revoke", variant="quiet danger", aria_label=f"{verb} {item[1]}", on_click=revoke(item[0]))
        return rx.el.li(rx.el.div(KindIcon.create(icon=icon_name, kind="tool"), text, end), key=item[0])

    return rx.cond(items, rx.el.ul(rx.foreach(items, entry), class_name="list", aria_label=label))


def _subsection(title: str, about: str, *buttons: rx.Component) -> rx.Component:
    return rx.el.div(rx.el.div(rx.el.h2(title), rx.el.small(about)), *buttons, class_name="subsection")


def _role_select(**props: Any) -> rx.Component:
    return rx.el.select(*(rx.el.option(label, value=role) for role, label in _ROLE_LABELS.items()), **props)


def _email_input(**props: Any) -> rx.Component:
    return rx.el.input(name="email", type="email", auto_complete="off", placeholder="kim@example.com", **props)


def _account_row(person: Person) -> rx.Component:
    name = person.name
    return rx.el.li(
        rx.el.div(
            KindIcon.create(icon="user-check", kind="approval"),
            rx.el.div(rx.el.strong(name), rx.el.small(person.detail)),
            _role_select(
                value=person.role, aria_label=f"Role of {name}", on_change=lambda role: PeopleState.set_role(name, role)
            ),
            icon_button("pencil", f"Edit {name}", on_click=PeopleState.open_details(name)),
            icon_button("key-round", f"Give {name} a new password", on_click=PeopleState.open_password_reset(name)),
            icon_button("trash-2", f"Remove {name}", on_click=PeopleState.remove(name, False)),
        ),
        key=name,
    )


def _group_row(group: GroupItem) -> rx.Component:
    return rx.el.li(
        rx.el.div(
            rx.el.span(icon("users"), class_name="kind-icon", data_kind="router"),
            rx.el.div(rx.el.strong(f"@{group.name}"), rx.el.small(group.detail)),
            icon_button("pencil", f"Edit the group {group.name}", on_click=GroupsState.open(group.name)),
            icon_button("trash-2", f"Remove the group {group.name}", on_click=GroupsState.remove(group.name, False)),
        ),
        key=group.name,
    )


def _account_dialogs() -> list[rx.Component]:
    remove = confirmation(confirmations.prompt_to_remove_account, PeopleState.remove(subject[0], True))
    close = PeopleState.open_password_reset("")
    buttons = actions(button("Cancel", on_click=close), submit("Set it", "set", "primary"))
    form = Form.create(password_input("password", "New password"), buttons, on_send=PeopleState.reset_password)
    heading = f"A new password for {PeopleState.resetting}"
    return [remove, Modal.create(form, open=PeopleState.resetting != "", heading=heading, on_close=close)]


def _details_dialog() -> rx.Component:
    person, close = PeopleState.editing, PeopleState.open_details("")
    unlink = button("Unlink single sign-on", variant="quiet danger apart", on_click=PeopleState.unlink)
    form = Form.create(
        labelled(
            "Email",
            _email_input(default_value=person.email, data_autofocus=True),
            "They are told here of what waits for them. A decision from a link sent here counts as theirs.",
        ),
        callout(PeopleState.dialog_error),
        actions(rx.cond(person.is_linked, unlink), button("Cancel", on_click=close), submit("Save", "save", "primary")),
        on_send=PeopleState.set_email,
    )
    return Modal.create(form, open=person.name != "", heading=person.name, on_close=close)


def _invitation_dialog() -> rx.Component:
    lifetimes = {1: "A day", DEFAULT_DAYS: "A week", MAX_DAYS: f"{MAX_DAYS} days"}
    options = (rx.el.option(text, value=str(days)) for days, text in lifetimes.items())
    form = Form.create(
        labelled(
            "Account name (optional)",
            rx.el.input(name="name", auto_complete="off", max_length=100, data_autofocus=True),
            "Flows name their approvers by account, so it is safest to set it. If you do not, they choose one.",
        ),
        labelled("Email (optional)", _email_input(), "It becomes the account's address. You send the link yourself."),
        labelled("Role", _role_select(name="role")),
        labelled("The link works for", rx.el.select(*options, name="days", default_value=str(DEFAULT_DAYS))),
        callout(InviteState.error),
        actions(button("Cancel", on_click=InviteState.close), submit("Make the link", "add", "primary")),
        on_send=InviteState.add,
    )
    made = rx.fragment(
        rx.el.p("Send this link to your colleague, and to nobody else. It works once, and cannot be shown again."),
        Copyable.create(label="Invitation link", text=InviteState.new_link),
        actions(button("Done", variant="primary", auto_focus=True, on_click=InviteState.close)),
    )
    content = rx.cond(InviteState.new_link, made, form)
    return Modal.create(content, open=InviteState.is_open, heading="Invite a colleague", on_close=InviteState.close)


def _group_dialogs() -> list[rx.Component]:
    group = GroupsState.editing

    def member(person: Person) -> rx.Component:
        is_set, is_provided = (
            rx.Var.create(names).contains(person.name) for names in (group.by_hand, group.by_provider)
        )
        box = rx.el.input(
            type="checkbox", name=f"{MEMBER_FIELD}{person.name}", default_checked=is_set, class_name="checkbox"
        )
        return rx.el.label(box, person.name, rx.cond(is_provided, tag("In it by single sign-on")), key=person.name)

    name = rx.el.input(name="name", required=True, auto_complete="off", placeholder="finance", data_autofocus=True)
    form = Form.create(
        rx.cond(group.name == "", labelled("Group name", name)),
        rx.el.fieldset(
            rx.el.legend("Members"),
            rx.el.div(rx.foreach(PeopleState.people, member), class_name="members"),
            class_name="field",
        ),
        callout(GroupsState.error),
        actions(button("Cancel", on_click=GroupsState.close), submit("Save the group", "save", "primary")),
        on_send=GroupsState.save,
    )
    heading = rx.cond(group.name, f"The group @{group.name}", "A new group")
    return [
        Modal.create(form, open=GroupsState.is_open, heading=heading, on_close=GroupsState.close),
        confirmation(confirmations.prompt_to_remove_group, GroupsState.remove(subject[0], True)),
    ]
