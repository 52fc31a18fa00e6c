"""Outsiders decide by a link in a mail."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes

import pytest

from engine.store import open_store
from engine.store.db.tables import Row
from engine.store.deliveries import BACK_OFF
from studio import access
from tests.support.flows import approval, raw, text
from tests.support.mail import links_to, save_mailbox, send_due
from tests.support.outside import MailServer
from tests.support.processes import eventually
from tests.support.team import add_team, bearer

ADA, BOB = "ada@example.com", "bob@example.com"
APPROVE = {"decision": "approve"}


@pytest.fixture
def store(services, home, monkeypatch):
    monkeypatch.setenv("WAYLINE_URL", "http://localhost")
    return open_store(home / "wayline.db")


@pytest.fixture
def mail(store):
    with MailServer() as server:
        save_mailbox(store, f"smtp://127.0.0.1:{server.port}", sender="Acme <office@example.com>")
        yield server


@pytest.fixture
def ask(client, store, mail, published):
    """Starts a run that invites Ada and Bob, and sends what is due. Gives the paused run."""

    def ask(input="The offer", *, before=(), edges=None, rehearse=False, **fields):
        gate = approval("hidden_step", **{"invite": [ADA, BOB], "mailbox": "office", "message": "Sign off?"} | fields)
        id = published(raw([*before, gate], edges, name="Hidden flow"))
        run = client.post(f"/api/flows/{id}/runs", json={"input": input, "rehearse": rehearse, "wait": True}).json()
        assert run["status"] == "paused", run
        send_due(store)
        return run

    return ask


@pytest.fixture
def with_accounts(client, home):
    client.headers.update(bearer(add_team(home)["admin"]))


def shown(client, link):
    page = client.get(link, headers={"Authorization": ""}).raise_for_status()
    return json.loads(re.findall(r'id="data">(.*?)</script>', page.text)[0])


def decide(client, link, decision):
    return client.post(link, json=decision, headers={"Authorization": ""})


def ended(client, run):
    return eventually(
        lambda: (now := client.get(f"/api/runs/{run['run']}").json())["status"] not in ("paused", "running") and now
    )


def test_each_invitee_gets_a_link_of_their_own_and_the_first_decides(client, mail, ask, store):
    run = ask({"total": 12})
    [ada], [bob] = links_to(mail, ADA), links_to(mail, BOB)
    assert ada != bob and [sent["subject"] for sent in mail.mails] == ["Please decide: Sign off?"] * 2
    assert [shown(client, ada)["request"]["value"] for _ in range(2)] == [{"total": 12}] * 2
    assert decide(client, ada, APPROVE | {"value": {"total": 10}, "comment": "PRIVATE"}).json()["status"] == "approved"
    assert ended(client, run)["output"] == {"total": 10}
    late = decide(client, bob, {"decision": "reject"})
    assert (late.status_code, shown(client, bob)) == (409, {"status": "decided", "choice": None, "missing": None})
    assert "PRIVATE" not in late.text and ADA not in late.text
    entries = [(entry.who, entry.action, entry.subject) for entry in store.audit.page(10)]
    assert ("Wayline", "invited", BOB) in entries and (ADA, "approved with an edit") in [entry[:2] for entry in entries]


def test_an_invitee_learns_nothing_else_of_the_run(client, mail, ask):
    run = ask("HIDDEN input", before=[text("draft", "The offer")], show="The history")
    [link] = links_to(mail, ADA)
    seen = client.get(link).text + mail.mails[0].get_content() + decide(client, link, {"decision": "answer"}).text
    assert "The offer" in seen and "The history" in seen
    assert not [word for word in ("hidden", BOB, run["run"], run["interrupts"][0]["id"]) if word in seen.lower()]


def test_an_invitee_can_suggest_an_edit_and_has_none_of_a_breakpoints_decisions(client, mail, ask):
    run = ask({"total": 12})
    [link] = links_to(mail, ADA)
    for decision in ({"decision": "step"}, APPROVE | {"state": {"n": 1}}, APPROVE | {"breakpoints": []}):
        assert decide(client, link, decision).status_code == 422
    unknown = {"decision": "reject", "suggestion": {"$file": "0" * 32, "name": "a.txt"}}
    assert "not part of this request" in decide(client, link, unknown).json()["detail"]
    assert decide(client, link, {"decision": "reject", "suggestion": {"total": 10}}).json()["status"] == "rejected"
    assert "Total: 10" in ended(client, run)["error"]["message"]


def test_a_token_is_stored_nowhere(client, mail, ask, store, caplog):
    run = ask()
    [link] = links_to(mail, ADA)
    decide(client, link, APPROVE).raise_for_status()
    ended(client, run)
    with store.database.transaction("read") as connection:
        everything = repr([connection.execute(table.select()).all() for table in Row.metadata.sorted_tables])
    assert ADA in everything and link.rpartition("/")[2] not in everything + caplog.text


def test_the_page_keeps_text_as_text_and_cannot_be_framed(client, mail, ask):
    ask(markup := "</script><script>alert(1)</script><!--")
    page = client.get(link := links_to(mail, ADA)[0])
    assert "<script>alert" not in page.text and shown(client, link)["request"]["value"] == markup
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert (page.headers["cache-control"], page.headers["referrer-policy"]) == ("no-store", "same-origin")
    files = re.findall(r'"(/public/[^"]+)"', page.text)
    assert len(page.content) + sum(len(client.get(path).raise_for_status().content) for path in files) < 100_000


def test_a_message_cannot_add_a_header_or_come_before_the_link(mail, ask):
    ask("Hi\r\nBcc: eve@example.com\r\n\r\nhttp://localhost/d/false", message="{{ input }}", invite=[ADA])
    [sent] = mail.mails
    assert (sent["bcc"], mail.envelopes) == (None, [("office@example.com", ADA)])
    assert "false" not in links_to(mail, ADA)[0]


def test_a_wrong_link_is_a_kind_404_and_requests_are_limited_by_address(client, monkeypatch):
    page = client.get("/d/nothing")
    assert (page.status_code, decide(client, "/d/nothing", APPROVE).status_code) == (404, 404)
    assert "This link does not work" in page.text
    monkeypatch.setattr(access, "configured_rate_limit", lambda: access.parse("2/hour"))
    assert [client.get(f"/d/{number}").status_code for number in range(3)] == [404, 404, 429]


def test_only_the_files_that_are_shown_open_and_only_until_it_is_decided(client, mail, ask):
    offer, terms, other = (client.post(f"/api/files?name={name}.txt", content=name).json() for name in ("a", "b", "c"))
    before = [text("pick", "{{ input.offer }}")]
    ask({"offer": offer, "terms": terms, "other": other}, before=before, show="See {{ run.input.terms }}")
    [link] = links_to(mail, ADA)

    def statuses():
        return [client.get(f"{link}/files/{file['$file']}").status_code for file in (offer, terms, other)]

    assert (statuses(), client.get(f"{link}/files/{offer['$file']}").text) == ([200, 200, 404], "a")
    assert "not part of this request" in decide(client, link, APPROVE | {"value": other}).json()["detail"]
    decide(client, link, APPROVE).raise_for_status()
    assert statuses() == [404, 404, 404]


def test_what_does_not_fit_is_refused_in_plain_words_and_a_choice_is_taken(client, mail, ask):
    run = ask(editable=False, choices=["later"], edges="start>hidden_step.approved>end hidden_step.later>end")
    [link] = links_to(mail, ADA)
    for decision, words in [
        (APPROVE | {"value": "Another"}, "cannot be changed"),
        ({"decision": "choose", "value": "never"}, "not one of the choices"),
        (APPROVE | {"comment": "x" * 2001}, "too long"),
    ]:
        assert words in decide(client, link, decision).json()["detail"]
    assert decide(client, link, {"decision": "choose", "value": "later", "comment": "May"}).json()["choice"] == "later"
    assert ended(client, run)["output"] == {"value": "The offer", "comment": "May"}


def test_many_clicks_count_once_towards_a_quorum(client, mail, with_accounts, ask):
    run = ask(quorum=2)
    [ada], [bob] = links_to(mail, ADA), links_to(mail, BOB)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: decide(client, ada, APPROVE).status_code, range(4))) == [200, 409, 409, 409]
    assert shown(client, ada) == {"status": "waiting", "choice": None, "missing": 1}
    assert shown(client, bob)["request"]["approvals"] == 1
    decide(client, bob, APPROVE).raise_for_status()
    assert (ended(client, run)["status"], shown(client, ada)["status"]) == ("completed", "approved")


def test_after_an_edit_only_a_new_link_approves_the_new_value(client, mail, with_accounts, ask, store):
    run = ask(quorum=2)
    [ada], [bob] = links_to(mail, ADA), links_to(mail, BOB)
    assert decide(client, ada, APPROVE | {"value": "A better offer"}).json()["status"] == "edited"
    assert (shown(client, bob)["status"], decide(client, bob, APPROVE).status_code) == ("replaced", 409)
    [new] = eventually(lambda: send_due(store) or links_to(mail, BOB)[1:])
    assert (links_to(mail, ADA), mail.mails[-1]["subject"]) == ([ada], "Changed: Sign off?")
    asked = shown(client, new)["request"]
    assert (asked["value"], [change["now"] for change in asked["changes"]]) == ("A better offer", ["A better offer"])
    decide(client, new, APPROVE).raise_for_status()
    assert ended(client, run)["output"] == "A better offer"


def test_a_link_says_when_its_request_is_withdrawn_or_has_expired(client, mail, ask, monkeypatch):
    cancelled, _ = ask(), ask(expires_after=1000)
    client.post(f"/api/runs/{cancelled['run']}/cancel").raise_for_status()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 1001)
    links = links_to(mail, ADA)
    assert [shown(client, link)["status"] for link in links] == ["withdrawn", "expired"]
    assert [decide(client, link, APPROVE).status_code for link in links] == [409, 409]


def test_a_rehearsal_mails_nobody(mail, ask, store):
    ask(rehearse=True, remind_after=60)
    send_due(store, 61)
    assert mail.mails == []


def test_a_reminder_has_a_new_link_and_the_first_still_works(client, mail, with_accounts, ask, store):
    ask(quorum=2, remind_after=60)
    decide(client, links_to(mail, BOB)[0], APPROVE).raise_for_status()
    send_due(store, 61)
    first, second = links_to(mail, ADA)
    assert (len(links_to(mail, BOB)), mail.mails[-1]["subject"]) == (1, "Reminder: Sign off?")
    assert decide(client, first, APPROVE).json()["status"] == shown(client, second)["status"] == "approved"


def test_a_mail_that_cannot_be_sent_is_retried_and_shown_to_the_owner(client, mail, ask, store, wayline):
    mail.busy, mail.dead = {ADA}, {BOB}
    path = f"/api/interrupts/{ask()['interrupts'][0]['id']}/mail"
    assert [(one["sent"], bool(one["next_try"])) for one in client.get(path).json()] == [(False, True), (False, False)]
    send_due(store, BACK_OFF[0] + 1)
    ada, bob = client.get(path).json()
    assert ada["sent"] and f'for {BOB}: "550 No such user". Check the address.' in bob["error"]
    assert "1 sent, 1 given up" in wayline("mailbox", "list").out
    assert [entry.subject for entry in store.audit.page(10, text="could not invite")] == [BOB]
    mail.dead = set()
    save_mailbox(store, f"smtp://127.0.0.1:{mail.port}")
    send_due(store)
    assert [to for _, to in mail.envelopes] == [ADA, BOB]


def test_a_link_that_a_mail_server_quotes_is_left_out_of_the_error(client, mail, ask, monkeypatch):
    async def refuse(_server, _session, envelope):
        return "554 Blocked " + re.findall(r"http\S+", message_from_bytes(envelope.content).get_payload())[0]

    monkeypatch.setattr(mail, "handle_DATA", refuse)
    [sent] = client.get(f"/api/interrupts/{ask(invite=[ADA])['interrupts'][0]['id']}/mail").json()
    assert '"554 Blocked http://localhost/d/…"' in sent["error"]
