import gc
import os
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from engine.connectors.models import client, rate_limits, request_options, streaming
from engine.runtime.execution import retries
from engine.store.db.database import Database, resolve
from studio.serving import site
from tests.support import dovecot, shortcuts
from tests.support.mariadb import MariaDB, server_program
from tests.support.model_server import ModelServer
from tests.support.postgres import Postgres, programs
from tests.support.tools import Bench

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

# No test may meet a real key, a real provider or the user's own flows.
for name in list(os.environ):
    if name.startswith("WAYLINE_") or name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
        del os.environ[name]


def pytest_collection_modifyitems(items):
    # The manual's tests take long. If they came last, one process would wait for the other.
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/browser/", "tests/test_docs.py")))
    gc.freeze()  # or every full collection would go through all the libraries again


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("WAYLINE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.01)
    monkeypatch.setattr("engine.services._REHEARSAL_PACE", 0.01)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    return shortcuts.migrated_file(tmp_path_factory.mktemp("migrated") / "wayline.db")


@pytest.fixture(autouse=True)
def takes_shortcuts(request, migrated_file):
    with pytest.MonkeyPatch.context() as patch:  # which a test's own `monkeypatch.undo` leaves alone
        if is_allowed := not request.node.get_closest_marker("no_shortcuts"):
            shortcuts.take(patch, migrated_file)
        yield is_allowed


@pytest.fixture
def model(monkeypatch):
    # An earlier test's server may have had this port.
    for learned in (
        streaming.omits_opening_tag,
        rate_limits.backoffs,
        client.refused_sizes,
        request_options.ollama_windows,
    ):
        learned.clear()
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture
def database(request, tmp_path):
    url = "on_both_databases" in request.fixturenames and request.getfixturevalue("on_both_databases")
    return url or tmp_path / "runs.db"


@pytest.fixture(params=["sqlite", "postgres"])
def on_both_databases(request, monkeypatch, takes_shortcuts):
    """Runs a test a second time, with PostgreSQL as its `database` and in place of every store in memory."""
    if request.param == "sqlite":
        return None
    server = request.getfixturevalue("postgres_server")
    new_database = partial(server.new_database, shortcuts.migrated_template(server) if takes_shortcuts else None)
    monkeypatch.setattr("engine.store.Database", lambda place: Database(place or resolve(new_database())))
    return new_database()


@pytest.fixture(scope="session")
def postgres_server():
    if not (programs() or os.environ.get("CI")):
        pytest.skip("PostgreSQL is not installed.")
    with Postgres(syncs=False) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of a new, empty database."""
    return postgres_server.new_database()


@pytest.fixture(scope="session")
def mariadb_server():
    if not (server_program() or os.environ.get("CI")):
        pytest.skip("MariaDB is not installed.")
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def imap_server():
    if not (dovecot.program() or os.environ.get("CI")):
        pytest.skip("Dovecot is not installed.")
    with dovecot.Dovecot() as server:
        yield server


@pytest.fixture
def imap_account(imap_server):
    """A new user of the IMAP server, with an empty folder."""
    return imap_server.new_account()


@pytest.fixture(scope="session")
def built_site():
    site.ensure_built()
