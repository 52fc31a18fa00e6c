"""The inbox: what waits for a person, and what has been decided."""

from typing import Any

import reflex as rx

from studio.components.approval import approval_dialog, changes_table
from studio.components.basics import (
    actions,
    button,
    callout,
    diff,
    empty,
    icon,
    labelled,
    loading,
    pager,
    status,
    submit,
    tag,
)
from studio.components.lists import dropdown_filter_spec, filter_bar
from studio.components.shell import shell
from studio.components.widgets import Checkbox, ExactValue, FileScope, Form, KindIcon, Modal, RequestMessage, TimeAgo
from studio.states.excerpts import Excerpt
from studio.states.inbox import BulkReviewItem, InboxItem, InboxState

selected = rx.Var.create(InboxState.selected)

_DECISIONS = [
    ("approve", "Approved"),
    ("reject", "Rejected"),
    ("answer", "Answered"),
    ("choose", "Another choice"),
    ("edit", "Edited for others to approve"),
]


def inbox_page() -> rx.Component:
    def tab(label: str, is_decided: bool) -> rx.Component:
        return rx.el.button(
            label, on_click=InboxState.switch_tab(is_decided), aria_pressed=InboxState.shows_decided == is_decided
        )

    entries = rx.el.ul(
        rx.foreach(InboxState.entries, lambda entry: rx.cond(entry.decision, _decided_row(entry), _waiting_row(entry))),
        class_name="list",
    )
    listed = rx.fragment(
        rx.cond(
            InboxState.shows_decided,
            filter_bar(InboxState, "requests", dropdown_filter_spec("status", "Decision", "Any decision", _DECISIONS)),
            filter_bar(InboxState, "requests"),
        ),
        rx.cond(
            InboxState.entries,
            rx.fragment(rx.cond(~InboxState.shows_decided, _bulk_actions()), entries),
            _empty_state(),
        ),
        pager(InboxState.page > 1, InboxState.has_more, InboxState.turn_page, "Previous", "Next"),
    )
    content = rx.el.main(
        rx.el.header(rx.el.h1("Inbox"), rx.el.div(tab("Waiting", False), tab("Decided", True), class_name="tabs")),
        rx.cond(InboxState.is_loaded, listed, loading()),
        class_name="page close",
    )
    return shell(content, approval_dialog(), _bulk_dialog(), refresh=[InboxState.refresh])


def _empty_state() -> rx.Component:
    return rx.cond(
        InboxState.is_filtered,
        empty("search-x", "No request matches", rx.el.p("Try another word or flow.")),
        rx.cond(
            InboxState.shows_decided,
            empty("inbox", "Nothing has been decided yet", rx.el.p("Each decision appears here, with who made it.")),
            empty(
                "inbox",
                "Nothing waits for you",
                rx.el.p("Whatever needs an approval or an answer appears here."),
            ),
        ),
    )


def _bulk_actions() -> rx.Component:
    every = Checkbox.create(
        checked=InboxState.is_all_selected,
        on_toggle=InboxState.toggle_select_all(InboxState.selectable),
    )
    buttons = rx.fragment(
        button(
            icon("x"),
            f"Reject {selected.length()}",
            variant="small danger",
            on_click=InboxState.open_bulk_dialog("reject"),
        ),
        button(
            icon("check"),
            f"Approve {selected.length()}",
            variant="small primary",
            on_click=InboxState.open_bulk_dialog("approve"),
        ),
    )
    return rx.el.div(rx.el.label(every, "Select all"), rx.cond(selected, buttons), class_name="bulk-actions")


def _bulk_dialog() -> rx.Component:
    is_approving = InboxState.bulk_decision == "approve"
    count = rx.cond(is_approving, rx.Var.create(InboxState.reviewed).length(), selected.length())
    too_long = rx.cond(InboxState.too_long == 1, "One is", f"{InboxState.too_long} are")
    form = Form.create(
        rx.foreach(InboxState.reviewed, _bulk_review_item),
        rx.cond(
            InboxState.too_long,
            callout(f"{too_long} too long to show here, and will keep waiting. Open a long one to decide it.", "note"),
        ),
        rx.el.p(
            rx.cond(is_approving, "Each is approved as it is shown.", "Each is rejected with your comment."),
            " A decision cannot be taken back.",
        ),
        labelled("Comment", rx.el.textarea(name="comment", placeholder="Optional")),
        actions(
            button("Cancel", on_click=InboxState.open_bulk_dialog("")),
            rx.cond(
                is_approving,
                submit("Approve", "approve", "primary", "check", disabled=count == 0),
                submit("Reject", "reject", "danger", "x"),
            ),
        ),
        on_send=InboxState.decide_selected,
    )
    return Modal.create(
        form,
        open=InboxState.bulk_decision != "",
        heading=f"{rx.cond(is_approving, 'Approve', 'Reject')} {count} {rx.cond(count == 1, 'request', 'requests')}?",
        on_close=InboxState.open_bulk_dialog(""),
        class_name="wide review",
    )


def _bulk_review_item(request: BulkReviewItem) -> rx.Component:
    return rx.el.div(
        FileScope.create(
            rx.el.p(RequestMessage.create(text=request.message), class_name="question"),
            changes_table(request.changes),
            ExactValue.create(text=request.value.text, is_json=request.value.is_json),
            rx.cond(
                request.show.text,
                rx.fragment(
                    rx.el.small("For reference"),
                    ExactValue.create(text=request.show.text, is_json=request.show.is_json),
                ),
            ),
            run=request.run,
        ),
        class_name="reviewed",
        key=request.id,
    )


def _highlight_match(excerpt: Excerpt) -> Any:
    return rx.fragment(excerpt.before, rx.cond(excerpt.match, rx.el.mark(excerpt.match)), excerpt.after)


def _context_line(entry: InboxItem) -> rx.Component:
    return rx.el.small(
        rx.el.span(_highlight_match(entry.context), " · ", TimeAgo.create(time=entry.created)),
        rx.cond(entry.rehearsal, tag("Rehearsal")),
        rx.cond(entry.origin, tag(entry.origin)),
        rx.cond(entry.forbidden_reason, tag("For someone else")),
        rx.cond(entry.quorum.count, tag(entry.quorum.count)),
        rx.cond(entry.quorum.has_own_vote, tag("You approved")),
    )


def _waiting_row(entry: InboxItem) -> rx.Component:
    tick = Checkbox.create(
        custom_attrs={"aria-label": f"Select: {entry.value.before}{entry.value.match}{entry.value.after}"},
        checked=selected.contains(entry.id),
        disabled=~rx.Var.create(entry.is_approval) | (entry.forbidden_reason != "") | entry.quorum.has_own_vote,
        on_toggle=InboxState.toggle_selected(entry.id),
    )
    icon_name = KindIcon.create(
        icon=rx.cond(entry.is_approval, "user-check", "message-circle-question"), kind="approval"
    )
    text = rx.el.div(
        rx.el.strong(_highlight_match(entry.message)), rx.el.p(_highlight_match(entry.value)), _context_line(entry)
    )
    link = rx.el.a(icon_name, text, icon("chevron-right"), href=f"/inbox/{entry.id}{InboxState.query}")
    return rx.el.li(rx.el.label(tick), link, class_name="selectable-row", key=entry.id)


def _decided_row(entry: InboxItem) -> rx.Component:
    text = rx.el.div(
        rx.el.span(
            status(
                entry.decision, rx.el.span(_highlight_match(entry.verdict), ", ", TimeAgo.create(time=entry.decided_at))
            )
        ),
        rx.el.strong(_highlight_match(entry.message)),
        rx.cond(entry.edit, diff(entry.edit)),
        rx.cond(
            (rx.Var.create(entry.edit).length() == 0) | (entry.value.match != ""),
            rx.el.p(_highlight_match(entry.value)),
        ),
        rx.cond(entry.comment.before + entry.comment.match, rx.el.q(_highlight_match(entry.comment))),
        _context_line(entry),
    )
    return rx.el.li(rx.el.a(text, icon("chevron-right"), href=f"/runs/{entry.run}"), key=entry.id)
