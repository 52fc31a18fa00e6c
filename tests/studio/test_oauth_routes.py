"""Saving the kinds of secret on the command line, and signing in through the studio's routes."""

from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.oauth_server import CLIENT_SECRET, OAuthServer


@pytest.fixture
def provider():
    with OAuthServer() as server:
        yield server


def test_the_command_saves_each_kind_of_secret(wayline, provider):
    oauth = "--host", provider.url, "--oauth2", f"{provider.url}/token", "--client-id", "basic"
    wayline("secret", "set", "crm", *oauth, "--scope", "a", "--scope", "b", stdin=f"{CLIENT_SECRET}\n".encode())
    wayline("secret", "set", "maps", "--host", "example.com", "--query", "key", stdin=b"planted")
    wayline("secret", "set", "chat", "--url", stdin=b"https://example.com/hooks/planted\n")
    assert provider.web.requests == []
    assert wayline("secret", "list").out.splitlines() == [
        "chat  URL  https://example.com",
        f"crm  Authorization  {provider.url}",
        "maps  ?key  https://example.com",
    ]
    assert "new token" in wayline("connection", "test", "secret", "crm").out
    assert "scope=a+b" in provider.web.requests[0].body
    assert "planted" not in wayline("connection", "list", "--json").out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "Say which hosts"),
        (["--host", "a.example", "--oauth2", "https://a.example/token"], "--client-id"),
        (["--host", "a.example", "--oauth2", "a.example", "--client-id", "me"], "Write each OAuth address"),
        (["--host", "a.example", "--query", "k", "--header", "X-Key"], "Choose one"),
        (["--host", "a.example", "--url"], "takes no other option"),
    ],
)
def test_the_command_refuses_options_that_do_not_fit(wayline, options, words):
    assert words in wayline("secret", "set", "crm", *options, stdin=b"value").err


def test_a_sign_in_leads_back_to_settings_which_shows_the_outcome(client, provider):
    def sign_in():
        address = client.post("/api/oauth/sign-in", json={"type": "secret", "name": "crm"}).json()["url"]
        back = urlsplit(httpx.get(address, trust_env=False).headers["location"])
        answer = client.get(f"{back.path}?{back.query}", follow_redirects=False)
        assert (answer.status_code, answer.headers["location"]) == (303, "/settings/secrets")
        assert client.get(f"{back.path}?{back.query}").status_code == 404
        shown = client.get("/api/connections/secret/crm")
        assert "planted" not in shown.text + address
        return shown.json()["connection"]

    endpoints = {"authorization_url": f"{provider.url}/authorization", "token_url": f"{provider.url}/token"}
    values = {"name": "crm", "origins": provider.url, "client_id": "post", "client_secret": CLIENT_SECRET, **endpoints}
    client.post("/api/connections/secret?form=sign-in", json=values).raise_for_status()
    provider.user = None
    refused = sign_in()
    assert not refused["is_signed_in"] and "access_denied" in refused["token_trouble"]
    provider.user = "ada"
    assert sign_in()["is_signed_in"]
    assert client.get("/api/audit").json()[0]["action"] == "signed in to the secret"
