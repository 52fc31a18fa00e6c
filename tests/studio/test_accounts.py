"""The first account, invitations to colleagues, groups, mail addresses and tokens with limits."""

import sqlite3
import time
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from engine.services import LOCAL_USER, Principal
from engine.store.digests import digest_of
from engine.store.passwords import hash_password
from studio.access import SESSION_COOKIE
from tests.support.flows import approval, raw, text
from tests.support.processes import ROOT
from tests.support.team import PASSWORD, bearer

FIRST = {"name": "Kim", "password": PASSWORD, "email": "kim@example.com"}


@pytest.fixture
def accounts(services):
    """Has an admin and an editor. They have no passwords, which take long to hash."""
    for role in ("admin", "editor"):
        services.accounts.add(LOCAL_USER, role, None, role)
    return services.accounts


@pytest.fixture
def invite(accounts, services):
    """Makes an invitation as the admin, and gives its route."""

    def add(*arguments, **options):
        admin = accounts.authenticate(accounts.add_token(LOCAL_USER, "admin", "tests"))
        return "/api/join/" + services.account_invitations.add(admin, *arguments, **options).rpartition("/")[2]

    return add


def days_later(monkeypatch, days):
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + days * 24 * 3600)


def test_the_first_account_is_an_admin_and_is_signed_in(client, services):
    assert client.post("/api/first-account", json=FIRST | {"password": "short"}).status_code == 422
    assert client.post("/api/first-account", json=FIRST).status_code == 204
    principal = services.accounts.authenticate(client.cookies[SESSION_COOKIE])
    assert (principal.account, principal.role) == ("kim", "admin")
    assert client.post("/api/first-account", json=FIRST | {"name": "lee"}).status_code == 409
    client.cookies.clear()
    assert client.post("/api/first-account", json=FIRST | {"name": "lee"}).status_code == 401


def test_nobody_who_may_be_a_stranger_makes_the_first_account(client, guarded_api, services, monkeypatch):
    monkeypatch.setattr("studio.request_guard._had_accounts.is_set", lambda: False)  # an earlier test's studio had
    from_elsewhere = TestClient(guarded_api, "http://localhost", client=("192.0.2.1", 1))
    assert from_elsewhere.post("/api/first-account", json=FIRST).status_code == 403
    assert client.post("/api/first-account", json=FIRST, headers={"Origin": "https://example.com"}).status_code == 403
    monkeypatch.setenv("WAYLINE_URL", "https://wayline.example.com")
    refused = client.post("/api/first-account", json=FIRST)
    assert refused.status_code == 403 and "wayline user add" in refused.json()["detail"]
    assert not services.accounts.exist()


def test_an_invitation_makes_one_account_as_the_admin_described_it(client, accounts, invite):
    link = invite("editor", "Lee", "lee@example.com")
    for _ in range(2):
        assert client.get(link).json().items() >= {"name": "lee", "role": "editor", "invited_by": "admin"}.items()
    assert client.post(link, json={"name": "", "password": "short"}).status_code == 422
    assert client.post(link, json={"name": "boss", "password": PASSWORD, "role": "admin"}).status_code == 204
    account = accounts.own(accounts.authenticate(client.cookies[SESSION_COOKIE]))
    assert (account.name, account.role, account.email) == ("lee", "editor", "lee@example.com")
    assert client.get(link).status_code == client.post(link, json=FIRST).status_code == 404


def test_an_invitation_ends_when_it_is_revoked_expires_or_its_admin_is_none(
    client, services, accounts, invite, monkeypatch
):
    links = [invite("approver"), invite("approver", days=1), invite("approver")]

    def statuses():
        return [client.get(link).status_code for link in links]

    services.account_invitations.revoke(LOCAL_USER, services.account_invitations.all(LOCAL_USER)[0].id)
    assert statuses() == [404, 200, 200]
    days_later(monkeypatch, 2)
    assert statuses() == [404, 404, 200]
    accounts.set_role(LOCAL_USER, "editor", "admin")
    accounts.set_role(LOCAL_USER, "admin", "editor")
    assert statuses() == [404, 404, 404]


def test_a_colleague_cannot_choose_a_name_that_carries_someone_elses_rights(client, accounts, invite):
    as_editor = bearer(accounts.add_token(LOCAL_USER, "editor", "tests"))
    client.post("/api/flows", json=raw([approval("ok", approvers=["CFO"])]), headers=as_editor).raise_for_status()
    accounts.remove(LOCAL_USER, "editor")
    invite("approver", "promised")
    link = invite("approver")
    names = ["admin", "cfo", "editor", "promised", "cfo@example.com", "lee"]
    statuses = [client.post(link, json={"name": name, "password": PASSWORD}).status_code for name in names]
    assert statuses == [409, 409, 409, 409, 422, 204]


def test_a_token_is_limited_to_one_flow_and_expires(client, published, services, request, monkeypatch):
    one, other = (published(raw([text("t")], name=name)) for name in ("One", "Other"))
    owner = bearer(request.getfixturevalue("accounts").add_token(LOCAL_USER, "editor", "owner"))

    def make(headers=owner, **limits):
        return client.post("/api/tokens", json={"label": "site", **limits}, headers=headers)

    def run(flow, headers):
        return client.post(f"/api/flows/{flow}/runs", json={"input": "x", "wait": True}, headers=headers).status_code

    limited, expiring = (bearer(make(**limits).json()["token"]) for limits in ({"flow": one}, {"expires_in_days": 1}))
    assert [run(one, limited), run(other, limited), run(other, expiring)] == [200, 404, 200]
    assert [make(headers).status_code for headers in (limited, expiring)] == [403, 403]
    wrong = [{"flow": "none"}, {"flow": ""}, {"expires_in_days": 0}, {"expires_in_days": 1e9}, {"expires": 1}]
    assert [make(**limits).status_code for limits in wrong] == [404, 404, 422, 422, 422]

    days_later(monkeypatch, 2)
    listed = client.get("/api/tokens", headers=owner).json()
    assert [(token["flow"], bool(token["expires"])) for token in listed] == [(None, False), (one, False), (None, True)]
    assert client.delete(f"/api/tokens/{listed[1]['id']}", headers=owner).status_code == 204
    assert [run(one, limited), run(one, expiring)] == [401, 401]


def test_nobody_sees_or_revokes_the_tokens_of_another(client, accounts):
    accounts.add_token(LOCAL_USER, "admin", "theirs")
    editor = bearer(accounts.add_token(LOCAL_USER, "editor", "mine"))
    assert [token["label"] for token in client.get("/api/tokens", headers=editor).json()] == ["mine"]
    assert client.delete(f"/api/tokens/{accounts.tokens(LOCAL_USER)[0].id}", headers=editor).status_code == 404


def test_the_accounts_tokens_and_sessions_of_an_earlier_release_keep_their_meaning(home, request):
    home.mkdir()
    with closing(sqlite3.connect(home / "wayline.db")) as old, old:
        old.executescript((ROOT / "tests/engine/store/stored/revision-0007-journal-2.sql").read_text(encoding="utf-8"))
        old.execute("INSERT INTO users VALUES ('kim', 'editor', ?, 0)", [hash_password(PASSWORD)])
        for token, label, expires in [("token", "A script", None), ("session", None, time.time() + 600)]:
            old.execute("INSERT INTO tokens VALUES (?, ?, 'kim', ?, 0, ?)", [token, digest_of(token), label, expires])
    accounts = request.getfixturevalue("services").accounts
    for token in ("token", "session", accounts.sign_in("kim", PASSWORD, "here")):
        assert accounts.authenticate(token) == accounts.authenticate_page(token) == Principal("kim", "editor")


def test_commands_keep_accounts_addresses_and_groups(wayline):
    def out(*arguments):
        done = wayline(*arguments)
        assert done.status == 0, done.err
        return done.out

    assert "must be an admin" in wayline("user", "add", "kim", "--role", "none", "--no-password").err
    out("user", "add", "kim", "--no-password", "--email", "Kim@Example.com")
    out("user", "add", "lee", "--no-password", "--role", "none")
    assert "belongs to" in wayline("user", "email", "lee", "kim@example.com").err
    assert "not a mail address" in wayline("user", "email", "lee", "lee@example.com\nBcc: x@example.com").err
    out("user", "email", "lee", "lee@example.com")
    assert out("user", "list") == "kim  admin  kim@example.com\nlee  none  lee@example.com\n"

    out("group", "set", "@Finance", "KIM", "lee")
    assert 'no account "max"' in wayline("group", "set", "finance", "max").err
    assert out("group", "list") == "finance  kim, lee\n"
    out("user", "remove", "lee")
    out("user", "add", "lee", "--no-password")
    assert out("group", "list") == "finance  kim\n"
    out("group", "remove", "finance")
    assert out("group", "list") == "" and "no group" in wayline("group", "remove", "finance").err

    assert out("user", "invite", "max", "--role", "editor").startswith("http://127.0.0.1:")
    id, role, name, *_ = out("user", "invitations").split()
    assert (role, name) == ("editor", "max")
    out("user", "uninvite", id)
    assert out("user", "invitations") == ""


def test_a_command_makes_a_token_only_for_a_flow_that_its_account_may_run(wayline, file, accounts, monkeypatch):
    wayline("import", file(raw([text("t")], name="Greeter")))
    accounts.add(LOCAL_USER, "approver", None, "approver")
    assert "may not run" in wayline("token", "add", "approver", "site", "--flow", "Greeter").err
    token = wayline("token", "add", "editor", "site", "--flow", "Greeter", "--expires-in", "1").out.strip()
    flow_id = accounts.authenticate(token).only_flow
    assert f"editor  site  only runs {flow_id}  expires" in wayline("token", "list").out
    expiring = wayline("token", "add", "editor", "brief", "--expires-in", "1").out.strip()
    assert [accounts.authenticate_page(one).role for one in (token, expiring)] == [None, None]
    monkeypatch.setenv("WAYLINE_API_TOKEN", token)
    assert "limited to running one flow" in wayline("runs").err
