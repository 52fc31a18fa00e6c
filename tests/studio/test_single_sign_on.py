"""Single sign-on, against a real OpenID provider."""

import json
import time
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey
from joserfc.jws import extract_compact

from engine import WaylineError
from engine.connectors.oauth.identity import Identity
from engine.services import LOCAL_USER
from engine.settings import Settings
from studio.access import SESSION_COOKIE
from studio.api.sessions import PROBLEM_COOKIE
from tests.support.openid import CLIENT_SECRET, OpenIdProvider
from tests.support.team import PASSWORD

DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def running_provider(tmp_path_factory):
    with OpenIdProvider(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


@pytest.fixture
def provider(running_provider, monkeypatch):
    running_provider.reset()
    for name, value in (running_provider.environment | {"NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    return running_provider


class Browser:
    """Goes to the provider and back, with one set of cookies."""

    def __init__(self, client, services, provider):
        self.client, self._services, self._provider = client, services, provider

    def open(self, url):
        """Gives where the studio sends the browser next."""
        address = urlsplit(url)
        answer = self.client.get(f"{address.path}?{address.query}", follow_redirects=False)
        assert answer.status_code == 303
        return answer.headers["location"]

    def sign_on(self, user, query=""):
        self.client.cookies.clear()
        return self.open(self._provider.sign_in(self.open(f"/api/sso/start?{query}"), user))

    def link(self, account, user):
        self.client.cookies.clear()
        self.client.post("/api/session", json={"name": account, "password": PASSWORD}).raise_for_status()
        url = self.client.post("/api/sso/link", json={"password": PASSWORD}).json()["url"]
        return self.open(self._provider.sign_in(url, user))

    @property
    def principal(self):
        return self._services.accounts.authenticate(self.client.cookies.get(SESSION_COOKIE))

    @property
    def problem(self):
        return unquote(self.client.cookies.get(PROBLEM_COOKIE, ""))


@pytest.fixture
def browser(provider, client, services):
    services.accounts.add(LOCAL_USER, "admin", None)
    return Browser(client, services, provider)


def names(services):
    return [account.name for account in services.accounts.all(LOCAL_USER)]


def groups(services):
    return {group.name: group.members for group in services.groups.all(LOCAL_USER)}


def test_a_new_person_gets_an_account_without_a_role_and_their_groups(browser, provider, services):
    assert browser.sign_on("kim", "next=/inbox%3Fq%3D1") == "/inbox?q=1"
    assert (browser.principal.account, browser.principal.role) == ("kim@example.com", "none")
    assert browser.client.get("/api/flows").status_code == 403
    assert groups(services) == {"finance": ["kim@example.com"], "support": ["kim@example.com"]}
    asked = next(parameters for path, parameters in provider.requests if path == "/authorize")
    assert asked["code_challenge_method"] == "S256" and len({asked["state"], asked["nonce"]}) == 2

    services.projects.add(LOCAL_USER, "invoices")
    services.projects.grant(LOCAL_USER, "invoices", "@finance", "editor")
    assert browser.client.get("/api/flows").status_code == 200
    assert browser.client.post("/api/session", json={"name": "kim@example.com", "password": ""}).status_code == 403


def test_each_sign_on_replaces_the_providers_groups_and_keeps_those_set_by_hand(browser, provider, services):
    browser.sign_on("kim")
    services.groups.set(LOCAL_USER, "support", ["kim@example.com", "admin"])
    provider.id_token = {"extra": {"groups": ["legal"], "email": "kim@example.org", "email_verified": True}}
    browser.sign_on("kim")
    assert groups(services) == {"legal": ["kim@example.com"], "support": ["admin", "kim@example.com"]}
    assert names(services) == ["admin", "kim@example.com"]


def signed_with_another_key(answer):
    real = extract_compact(answer["id_token"].encode())
    return answer | {"id_token": jwt.encode(real.headers(), json.loads(real.payload), RSAKey.generate_key(2048))}


def unsigned(answer):
    return answer | {"id_token": f"eyJhbGciOiJub25lIn0.{answer['id_token'].split('.')[1]}."}  # {"alg":"none"}


def test_a_wrong_id_token_signs_nobody_in(browser, provider, services):
    faults = {
        "'iss'": ({"issuer": f"{provider.url}/other"}, {}),
        "'aud'": ({"audience": "another-client"}, {}),
        "Invalid claim: 'nonce'": ({"nonce": "of another sign-on"}, {}),
        "Missing claim: 'nonce'": ({"nonce": None}, {}),
        "expired": ({"exp_minutes": -2}, {}),
        "bad_signature": ({}, {"/token": signed_with_another_key}),
        "unsupported_algorithm": ({}, {"/token": unsigned}),
        "no ID token": ({}, {"/token": lambda answer: {k: v for k, v in answer.items() if k != "id_token"}}),
        "cannot be read": ({}, {"/token": lambda answer: [1]}),
        "invalid_userinfo": ({}, {"/userinfo": lambda answer: answer | {"sub": "lee"}}),
    }
    for reason, (provider.id_token, provider.answers) in faults.items():
        assert (browser.sign_on("kim"), browser.principal.account) == ("/sign-in", None), reason
        assert reason in browser.problem
    assert names(services) == ["admin"]
    provider.reset()
    assert (browser.sign_on("kim"), browser.principal.account) == ("/", "kim@example.com")


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(browser, provider, monkeypatch):
    def answer():
        return provider.sign_in(browser.open("/api/sso/start"), "kim")

    def refusal(url):
        assert (browser.open(url), browser.principal.account) == ("/sign-in", None)
        return browser.problem

    first, second_tab = answer(), answer()
    cookies = list(browser.client.cookies.jar)
    browser.client.cookies.clear()
    assert "another browser" in refusal(first)
    for cookie in cookies:
        browser.client.cookies.jar.set_cookie(cookie)
    assert "another browser" in refusal(first.replace("state=", "state=x"))
    for url in (first, second_tab):
        assert (browser.open(url), browser.principal.account) == ("/", "kim@example.com")
        browser.client.delete("/api/session")
    assert "expired" in refusal(first)

    # With the state of another sign-on, the provider gets the wrong verifier for its code.
    one, other = (dict(parse_qsl(urlsplit(answer()).query)) for _ in range(2))
    assert "invalid_grant" in refusal(f"/api/sso/callback?code={one['code']}&state={other['state']}")
    assert "another provider" in refusal(f"{answer()}&iss=elsewhere")
    assert "refused (access_denied)" in refusal(f"/api/sso/callback?error=access_denied&state={one['state']}")

    monkeypatch.setattr("engine.store.identities.SIGN_ON_SECONDS", 0)
    assert "expired" in refusal(answer())


def test_a_sign_on_leads_only_to_a_page_of_the_studio(browser):
    for elsewhere in ("https://example.com", "//example.com", "/%5Cexample.com", "/%09/example.com"):
        assert browser.sign_on("kim", f"next={elsewhere}") == "/"


def test_an_identity_takes_over_no_account_by_its_name_or_address(browser, provider, services):
    services.accounts.add(LOCAL_USER, "kim", PASSWORD, "admin", "kim@example.com")
    services.accounts.add(LOCAL_USER, "prepared", None, "editor", "lee@example.com")
    assert (browser.sign_on("kim"), browser.principal.account) == ("/sign-in", None)
    assert "sign in with its password" in browser.problem

    provider.answers["/userinfo"] = lambda claims: claims | {"email_verified": False, "preferred_username": "admin"}
    for user in ("kim", "lee"):
        browser.sign_on(user)
        account = services.accounts.own(browser.principal)
        assert (account.name[:6], account.role, account.email) == ("admin-", "none", None)


def test_an_account_without_a_password_goes_to_the_first_who_proves_its_address(browser, provider, services):
    services.accounts.add(LOCAL_USER, "prepared", None, "editor", "lee@example.com")
    browser.sign_on("lee")
    assert (browser.principal.account, browser.principal.role) == ("prepared", "editor")
    provider.answers["/userinfo"] = lambda claims: claims | {"email": "lee@example.com"}
    assert (browser.sign_on("kim"), browser.principal.account) == ("/sign-in", None)
    assert "belongs to another identity" in browser.problem


def test_the_owner_of_an_account_links_it_and_an_admin_unlinks_it(browser, services):
    for name in ("one", "two"):
        services.accounts.add(LOCAL_USER, name, PASSWORD, "editor")
    assert (browser.link("one", "kim"), browser.problem) == ("/settings/account", "")
    assert browser.client.post("/api/sso/link", json={"password": "a wrong one"}).status_code == 403
    browser.link("two", "kim")
    assert 'opens the account "one"' in browser.problem
    browser.sign_on("kim")
    assert (browser.principal.account, groups(services)["finance"]) == ("one", ["one"])
    services.single_sign_on.unlink(LOCAL_USER, "one")
    assert (browser.principal.account, groups(services)) == (None, {})


def test_an_invitation_is_accepted_by_signing_on(browser, services):
    token = services.account_invitations.add(LOCAL_USER, "editor", "lee").rpartition("/")[2]
    browser.sign_on("lee", f"invitation={token}")
    account = services.accounts.own(browser.principal)
    assert (account.name, account.role, account.email) == ("lee", "editor", "lee@example.com")
    assert browser.open(f"/api/sso/start?invitation={token}") == "/sign-in" and "has been used" in browser.problem


def test_the_settings_choose_the_claims_and_the_first_role(monkeypatch, browser, provider, services):
    for name, value in {"NAME_CLAIM": "login", "GROUPS_CLAIM": "realm.roles", "ROLE": "approver"}.items():
        monkeypatch.setenv(f"WAYLINE_OIDC_{name}", value)
    provider.id_token = {"extra": {"login": "KLee", "realm": {"roles": ["audit"]}}}
    browser.sign_on("kim")
    assert (browser.principal.account, browser.principal.role) == ("klee", "approver")
    assert groups(services) == {"audit": ["klee"]}


def test_a_session_from_sign_on_ends_after_twelve_hours(browser, services, monkeypatch):
    browser.sign_on("kim")
    token, now = browser.client.cookies[SESSION_COOKIE], time.time()
    for hours, account in [(11.9, "kim@example.com"), (12.1, None)]:
        monkeypatch.setattr(time, "time", lambda hours=hours: now + hours * 3600)
        assert services.accounts.authenticate(token).account == account


def test_a_provider_that_is_set_up_wrongly_is_named_as_the_cause(monkeypatch, browser, provider, caplog):
    monkeypatch.setenv("WAYLINE_OIDC_CLIENT_SECRET", f"not-{CLIENT_SECRET}")
    faults = {"WAYLINE_OIDC_ISSUER is not": {"issuer": f"{provider.url}/other"}, "https://": {"jwks_uri": "keys"}}
    for reason, change in faults.items():
        provider.answers[DISCOVERY] = lambda metadata, change=change: metadata | change
        assert browser.open("/api/sso/start") == "/sign-in" and reason in browser.problem
    provider.reset()
    assert browser.sign_on("kim") == "/sign-in" and "invalid_client" in browser.problem
    assert "invalid_client" in caplog.text and CLIENT_SECRET not in caplog.text + browser.problem


def test_nobody_becomes_the_first_account_by_signing_on(provider, client, services):
    browser = Browser(client, services, provider)
    assert browser.open("/api/sso/start") == "/sign-in" and "first account" in browser.problem
    assert provider.requests == []


def test_without_a_provider_there_is_no_sign_on(client, services, monkeypatch):
    browser = Browser(client, services, None)
    assert client.get("/api/session").json() == {"has_accounts": False, "single_sign_on": None}
    assert browser.open("/api/sso/start") == "/sign-in" and "no single sign-on" in browser.problem
    monkeypatch.setenv("WAYLINE_OIDC_CLIENT_ID", "wayline")
    with pytest.raises(WaylineError, match="Set both"):
        Settings()


@pytest.mark.parametrize(
    ("id_token", "user_info", "email"),
    [
        ({"email": "Kim@example.com", "email_verified": "true"}, {}, "kim@example.com"),
        ({"email": "kim@example.com"}, {}, None),
        ({"email": "kim@example.com"}, {"email": "lee@example.com", "email_verified": True}, "lee@example.com"),
        ({"email": "\N{KELVIN SIGN}im@example.com", "email_verified": True}, {}, None),
    ],
)
def test_an_address_counts_only_where_it_is_verified(id_token, user_info, email):
    assert Identity.of({"iss": "i", "sub": "s"} | id_token, user_info, "groups", None).email == email
