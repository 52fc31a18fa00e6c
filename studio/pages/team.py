"""The pages for signing in and joining, for one's own account, and for the audit log."""

import reflex as rx

from studio.components.basics import actions, button, callout, labelled, loading, pager, section, submit
from studio.components.last_loaded import keep_last_loaded
from studio.components.lists import search_box
from studio.components.people import no_accounts, password_input, token_list
from studio.components.session_widgets import Join, LinkSignOn
from studio.components.settings import nothing_yet, settings_frame, settings_section
from studio.components.shell import shell
from studio.components.widgets import AutoSubmitForm, Copyable, Form, Modal, SignIn
from studio.states.shell import ShellState
from studio.states.team import AuditItem, AuditState, ProfileState


def sign_in_page() -> rx.Component:
    return SignIn.create()


def join_page() -> rx.Component:
    return Join.create()


def welcome_page() -> rx.Component:
    """For someone who is signed in, and has no role anywhere. A grant takes them on from it."""
    content = rx.el.div(
        rx.icon("door-open", size=28, aria_hidden="true"),
        rx.el.h1("Welcome to Wayline"),
        rx.el.p("You are signed in as ", rx.el.strong(ShellState.account), ", and nothing is shared with you yet."),
        rx.el.p("Ask an admin to add you to a project. This page moves on by itself as soon as they have."),
        class_name="empty no-access",
    )
    is_waiting = (ShellState.role != "") & ~ShellState.may_review
    return shell(
        rx.el.main(rx.cond(is_waiting, content, loading()), class_name="page narrow"),
        refresh=[ShellState.leave_welcome],
    )


def _token_form() -> rx.Component:
    label = rx.el.input(name="label", required=True, max_length=100, placeholder="Help desk integration")
    flows = rx.foreach(ProfileState.flows, lambda flow: rx.el.option(f"Only run {flow[1]}", value=flow[0]))
    rights = rx.el.select(rx.el.option("All that I can", value=""), flows, name="flow")
    lifetimes = {
        "": "Never",
        "1": "In a day",
        "7": "In a week",
        "30": "In 30 days",
        "90": "In 90 days",
        "365": "In a year",
    }
    expiry = rx.el.select(*(rx.el.option(text, value=days) for days, text in lifetimes.items()), name="days")
    fields = rx.el.div(
        labelled("What it is for", label),
        rx.el.div(labelled("What it can do", rights), labelled("Expires", expiry), class_name="two-columns"),
        class_name="stack",
        key=ProfileState.new_token != "",
    )
    return Form.create(fields, actions(submit("Make a token", "add", "primary")), on_send=ProfileState.add_token)


def account_page() -> rx.Component:
    tokens = rx.el.section(
        rx.el.h2("API tokens"),
        rx.el.p("A program that sends one as its bearer token acts as you, within its limits.", class_name="muted"),
        token_list(ProfileState.tokens, ProfileState.revoke),
        rx.el.div(_token_form(), class_name="panel"),
        class_name="stack",
    )
    old = rx.el.input(name="old", type="password", required=True, auto_complete="current-password")
    change = Form.create(
        rx.el.div(labelled("Current password", old), password_input("new", "New password"), class_name="two-columns"),
        callout(ProfileState.error),
        actions(submit("Change it and sign out", "change")),
        on_send=ProfileState.change_password,
    )
    password = rx.el.section(rx.el.h2("Password"), rx.el.div(change, class_name="panel"), class_name="stack apart")
    sign_on = section(
        "Single sign-on",
        rx.cond(
            ProfileState.is_linked,
            "Your account is linked, so you can sign in with single sign-on.",
            "Link your account once, and you can then sign in with single sign-on.",
        ),
        LinkSignOn.create(can_link=ProfileState.has_password & ~ProfileState.is_linked),
    )
    own = rx.fragment(tokens, rx.cond(ProfileState.has_password, password), rx.cond(ProfileState.has_sign_on, sign_on))
    has_other_address = (ProfileState.email != "") & (ProfileState.email != ShellState.account)
    who = f"You are signed in as {ShellState.account}{rx.cond(has_other_address, f' ({ProfileState.email})', '')}."
    shown_once = Modal.create(
        rx.el.p("Copy it now. It cannot be shown again."),
        Copyable.create(label="Token", text=ProfileState.new_token),
        actions(button("Done", variant="primary", on_click=ProfileState.forget_token)),
        open=ProfileState.new_token != "",
        heading="Your new token",
        on_close=ProfileState.forget_token,
    )
    has_account = keep_last_loaded(ShellState.account != "", ProfileState.is_loaded)
    content = settings_section(
        "My account",
        rx.cond(has_account, who, "Your own password and API tokens."),
        rx.cond(has_account, own, no_accounts()),
    )
    return settings_frame(content, shown_once, is_loaded=ProfileState.is_loaded, refresh=[ProfileState.refresh])


def audit_page() -> rx.Component:
    def line(entry: AuditItem) -> rx.Component:
        return rx.el.tr(
            rx.el.td(entry.when),
            rx.el.td(entry.who),
            rx.el.td(entry.what),
            rx.el.td(entry.detail, class_name="muted"),
            key=entry.id,
        )

    head = rx.el.thead(rx.el.tr(*map(rx.el.th, ["When", "Who", "What", "Detail"])))
    table = rx.el.table(head, rx.el.tbody(rx.foreach(AuditState.lines, line)), class_name="grid-table audit")
    nothing = rx.cond(
        AuditState.text,
        nothing_yet("history", "No entry matches", "Try another word."),
        nothing_yet("history", "No entries yet", "They appear here as they happen."),
    )
    content = settings_section(
        "Audit log",
        "Every decision, publication and change of settings, and who made it.",
        AutoSubmitForm.create(search_box("the log", ""), on_send=AuditState.apply_filter),
        rx.cond(AuditState.lines, table, nothing),
        pager(rx.Var.create(AuditState.cursors).length() > 0, AuditState.has_more, AuditState.turn_page),
    )
    return settings_frame(content, is_loaded=AuditState.is_loaded, refresh=[AuditState.refresh])
