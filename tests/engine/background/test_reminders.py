"""Who is told of a request, through which mailbox or channel, and who is reminded."""

import asyncio
import json
import time

import pytest
from sqlalchemy import func, select

from engine.background.notifications.audience import destinations_of
from engine.background.notifications.channels import Channel
from engine.background.notifications.outbox import announce
from engine.runs.decisions import Decision
from engine.runs.runner import Runner
from engine.store import Store, open_store
from engine.store.copying import back_up
from engine.store.db.database import Database, resolve
from engine.store.db.invitation_tables import announcements, invitation_links
from engine.store.deliveries import MAILBOX_CLAIM_SECONDS
from engine.store.destinations import mailbox_queue
from tests.support.flows import approval, frame, raw
from tests.support.mail import links_to, save_mailbox, send_due
from tests.support.outside import MailServer
from tests.support.team import PASSWORD
from tests.support.web_server import WebServer

URL = "https://wayline.example.com"
ADA, BOB, CLIENT, TEAM = (f"{name}@example.com" for name in ("ada", "bob", "client", "team"))


@pytest.fixture
def store(database, monkeypatch):
    monkeypatch.setenv("WAYLINE_URL", URL)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    store = open_store(database)
    for name, role in (("admin", "admin"), (ADA, "approver"), (BOB, "approver")):
        store.accounts.add(name, PASSWORD, role, actor=None)
    return store


@pytest.fixture
def mail(store):
    with MailServer() as server:
        add_mailbox(store, server, "office", notifies=True)
        yield server


def add_mailbox(store, server, name, **options):
    save_mailbox(store, f"smtp://127.0.0.1:{server.port}", name=name, sender=f"{name}@example.com", **options)


def settled(store, command):
    async def follow():
        runner = Runner(store)
        return await runner.wait(await command(runner))

    return asyncio.run(follow())


def ask(store, project=None, **fields):
    flow = raw([approval("review", **fields)], name="Replies")
    id = store.flows.create(flow).id
    if project:
        store.projects.move(id, project, actor=None)
    run = settled(store, lambda runner: runner.start(flow, "UNSEEN", flow_id=id))
    assert run.status == "paused", run.error
    return run.interrupts[0].id, id


def approve(store, interrupt, account):
    settled(store, lambda runner: runner.decide(interrupt, Decision(decision="approve"), actor=account))


def recipients(mail):
    """Who got mail since the last call."""
    found, mail.envelopes, mail.mails = sorted(to for _, to in mail.envelopes), [], []
    return found


def test_those_who_may_decide_and_have_an_address_get_a_link_to_the_inbox(on_both_databases, store, mail):
    id, _ = ask(store, approvers=["admin", ADA])
    send_due(store)
    send_due(store, 3600)
    assert (links_to(mail, ADA), mail.mails[0]["subject"]) == ([f"{URL}/inbox/{id}"], "Waiting for you: Replies")
    assert "UNSEEN" not in mail.mails[0].get_content() and recipients(mail) == [ADA]


def test_only_a_mailbox_that_was_chosen_for_it_tells_people(store, mail):
    add_mailbox(store, mail, "office")
    ask(store)
    send_due(store)
    assert mail.mails == []
    add_mailbox(store, mail, "another", notifies=True)
    ask(store, mailbox="office", invite=[BOB])
    send_due(store)
    assert sorted(mail.envelopes) == [("office@example.com", ADA), ("office@example.com", BOB)]
    assert links_to(mail, BOB)[0].startswith(f"{URL}/d/")


def test_many_requests_are_one_mail_to_each_account(store, mail):
    flow = raw([frame("map", "each", approval("ok"), concurrency=100)])
    settled(store, lambda runner: runner.start(flow, list(range(12))))
    send_due(store)
    assert [sent["subject"] for sent in mail.mails] == ["12 requests are waiting"] * 2
    assert recipients(mail) == [ADA, BOB]


def test_those_who_have_not_decided_are_reminded_once(on_both_databases, store, mail, database):
    store.connections.save(Channel.create("team", "apprise", mail.address))
    id, _ = ask(store, quorum=2, invite=[CLIENT], mailbox="office", remind_after=3600)
    send_due(store)
    assert recipients(mail) == [ADA, BOB, CLIENT, TEAM]
    approve(store, id, ADA)
    send_due(store, 3500)
    assert mail.mails == []
    other, now = Store(Database(resolve(database))), time.time() + 3601
    seen_by_other = [(one, destinations_of(other, one)) for one in other.announcements.due(now)]
    send_due(store, 3601)
    other.announcements.make(seen_by_other, now)
    send_due(other, 100 * 3600)
    assert seen_by_other and all(sent["subject"].startswith("Reminder: ") for sent in mail.mails)
    assert recipients(mail) == [BOB, CLIENT, TEAM]


def test_nobody_is_reminded_of_what_is_decided_or_has_not_reached_them(store, mail):
    decided, _ = ask(store, remind_after=60, approvers=[ADA])
    ask(store, remind_after=60, approvers=[BOB])
    announce(store)
    approve(store, decided, ADA)
    send_due(store, 61)
    assert ([sent["subject"] for sent in mail.mails], recipients(mail)) == (["Waiting for you: Replies"], [BOB])


def test_a_webhook_can_tell_a_reminder_from_a_retry(store):
    with WebServer() as web:
        store.connections.save(Channel.create("ops", "webhook", f"{web.url}/events"))
        ask(store, remind_after=60)
        send_due(store)
        send_due(store, 61)
    assert [json.loads(sent.body)["type"] for sent in web.requests] == ["run.waiting", "run.reminder"]
    assert len({sent.headers["webhook-id"] for sent in web.requests}) == 2


def test_an_invitation_that_a_crash_cut_off_is_sent_by_another_process(store, mail):
    ask(store, approvers=["admin"], invite=[CLIENT], mailbox="office")
    announce(store)
    assert store.deliveries.claim(mailbox_queue("office"), time.time(), gather=True)
    send_due(store)
    assert mail.mails == []
    send_due(store, MAILBOX_CLAIM_SECONDS + 1)
    assert recipients(mail) == [CLIENT]


def test_a_project_is_told_only_to_its_members_through_what_is_kept_to_it(store, mail):
    store.projects.add("payroll", actor=None)
    store.projects.grant("payroll", ADA, "approver", actor=None)
    add_mailbox(store, mail, "wages", notifies=True)
    store.connections.save(Channel.create("team", "apprise", mail.address))
    store.connections.save(Channel.create("own", "apprise", mail.address.replace("team@", "own@")))
    for type_name, name in (("mailbox", "wages"), ("channel", "own")):
        store.projects.keep_connection_to(type_name, name, ["payroll"], actor=None)
    ask(store, "payroll", remind_after=60)
    send_due(store)
    send_due(store, 61)
    assert ("wages@example.com", ADA) in mail.envelopes and recipients(mail) == [ADA, ADA, *["own@example.com"] * 2]
    ask(store)
    send_due(store)
    assert ("office@example.com", ADA) in mail.envelopes and recipients(mail) == [ADA, BOB, TEAM]


def test_what_has_moved_into_a_project_is_left_out_of_mail_that_was_still_to_be_sent(on_both_databases, store, mail):
    store.connections.save(Channel.create("team", "apprise", mail.address))
    (_, moved), (stays, _) = ask(store), ask(store)
    announce(store)
    store.projects.add("payroll", actor=None)
    store.projects.move(moved, "payroll", actor=None)
    send_due(store)
    assert [links_to(mail, one) for one in (ADA, BOB, TEAM)] == [[f"{URL}/inbox/{stays}"]] * 3
    assert {sent["subject"] for sent in mail.mails} == {"Waiting for you: Replies"}


def test_a_backup_keeps_links_and_reminders_and_pruning_removes_them(store, mail, tmp_path, monkeypatch):
    id, _ = ask(store, approvers=["admin"], invite=[CLIENT], mailbox="office", remind_after=60)
    send_due(store)
    back_up(store.database, tmp_path / "backup.db")
    restored = open_store(tmp_path / "backup.db")
    assert restored.invitations.find(links_to(mail, CLIENT)[0].rpartition("/")[2]).interrupt_id == id
    send_due(restored, 61)
    assert recipients(mail) == [CLIENT, CLIENT]
    approve(store, id, "admin")
    assert store.retention.prune(days=-1) == 1
    with store.database.transaction("read") as connection:
        assert [
            connection.scalar(select(func.count()).select_from(one)) for one in (announcements, invitation_links)
        ] == [0, 0]
