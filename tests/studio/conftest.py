import pytest

from tests.support.processes import Studio


@pytest.fixture(scope="session")
def shared_studio(built_site, tmp_path_factory):
    with Studio(tmp_path_factory.mktemp("studio") / "home") as studio:
        yield studio


@pytest.fixture
def studio(shared_studio):
    yield shared_studio
    assert shared_studio.log == ""


@pytest.fixture
def api(studio):
    return studio.api
