import pytest

from engine.store import open_store
from tests.support.web_server import WebServer


@pytest.fixture
def store(database):
    return open_store(database)


@pytest.fixture
def web(monkeypatch):
    with WebServer() as server:
        monkeypatch.setenv("WAYLINE_ALLOW_HOSTS", server.host)
        yield server
