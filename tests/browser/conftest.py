from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import chromium
from tests.support.editor import Editor
from tests.support.model_server import ModelServer
from tests.support.network import FlakyProxy, ignore_connection_errors
from tests.support.processes import ROOT, TOOLS, Studio

TIMEOUT_MS = 30_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def browser(playwright):
    return chromium.launch(playwright, "--disable-gpu")  # or it emulates one, at a high cost


@pytest.fixture(scope="package")
def shared(built_site, tmp_path_factory):
    with (
        ModelServer() as model,
        Studio(tmp_path_factory.mktemp("studio") / "home", *TOOLS, **model.environment) as studio,
    ):
        yield studio, model


@pytest.fixture
def studio(shared):
    yield shared[0]
    assert shared[0].log == ""


@pytest.fixture
def model(shared):
    shared[1].reset()
    return shared[1]


@pytest.fixture
def bare_studio(built_site, home):
    """As a new user finds it: no flow, and no model."""
    with Studio(home) as studio:
        yield studio
        assert studio.log == ""


class ConsoleErrors(list):
    """Console errors, and requests to other machines."""

    ignored = ()

    def ignore(self, *texts):
        """Allow the errors that hold one of these texts. The browser may report them after the test's last line."""
        self.ignored += texts


@pytest.fixture
def console_errors():
    """A test fails if any is left in here, unless it is ignored."""
    found = ConsoleErrors()
    yield found
    assert [error for error in found if not any(text in error for text in found.ignored)] == []


@pytest.fixture
def page(browser, console_errors, request):
    # Spinners would take the processor from the studio that they wait for.
    context = browser.new_context(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    context.set_default_timeout(TIMEOUT_MS)
    context.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
    context.on("weberror", lambda error: console_errors.append(str(error.error)))
    context.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or console_errors.append(sent.url))
    page, failures = context.new_page(), request.session.testsfailed
    yield page
    if request.session.testsfailed > failures:
        page.screenshot(path=ROOT / "test-results" / f"{request.node.originalname}.png")
    context.close()


@pytest.fixture
def open_flow(studio, page):
    def open(document):
        page.goto(f"{studio.url}/flows/{studio.add(document)}")
        return Editor(page).ready()

    return open


@pytest.fixture
def open_through_proxy(studio, page, console_errors):
    """Opens a saved flow in a new tab, over a line of its own. That is the editor's `proxy`."""
    with ExitStack() as stack:

        def open(id, delay=0.06):
            editor = Editor(page if page.url == "about:blank" else page.context.new_page())
            editor.proxy = stack.enter_context(FlakyProxy(studio.port))
            stack.callback(editor.page.goto, "about:blank")
            editor.page.goto(f"{editor.proxy.url}/flows/{id}")
            editor.ready().proxy.delay = delay
            return editor

        yield open
    ignore_connection_errors(console_errors)
