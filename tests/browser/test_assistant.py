"""The assistant in the editor, and a canvas that follows the authoring tools."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from axe_playwright_python.sync_playwright import Axe
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from playwright.sync_api import expect

from tests.support.authoring import Author, chain
from tests.support.editor import Editor
from tests.support.model_server import Reply
from tests.support.processes import WAYLINE, eventually

DRAFT = {"id": "draft", "kind": "template", "template": "Dear {{ input.name }}"}
REVIEW = {"id": "review", "kind": "approval"}
SIGN = {"id": "sign", "kind": "template", "template": "{{ input }}, yours truly"}


def test_a_change_is_stopped_dropped_accepted_and_undone_and_a_failure_is_explained(open_flow, studio, page, model):
    editor = open_flow(chain(DRAFT, REVIEW))
    id, proposal = editor.flow_id, page.get_by_role("region", name="Proposal")

    def propose(flow):
        model.script([("save_draft", {"flow": flow})], "It now signs the letter.")
        editor.button("Propose a change").click()
        expect(proposal).to_contain_text("It now signs the letter.")

    editor.button("Describe a change").click()
    expect(page.get_by_label("What should change?")).to_be_focused()
    page.keyboard.type("Sign it.")
    model.script([("describe_kinds", {})], Reply("Thinking on", hold=threading.Event()))
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Read about the kinds of node")).to_be_visible()
    eventually(lambda: len(model.requests) == 2)
    editor.button("Stop the model").click()
    assert model.hung_up.wait(30)

    propose(chain(DRAFT, SIGN))
    expect(proposal.get_by_role("alert")).to_contain_text('Approval "review" is removed.')
    expect(editor.ready().node("review")).to_have_attribute("data-change", "removed")
    expect(editor.button("Accept anyway")).to_be_enabled()
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    assert [fault["id"] for fault in found if fault["impact"] in ("serious", "critical")] == []
    editor.button("Drop").click()
    expect(editor.node("sign")).to_have_count(0)

    propose(chain(DRAFT, SIGN, REVIEW))
    expect(proposal.get_by_role("alert")).to_have_count(0)
    moved = studio.saved(id) | {"layout": {"draft": [0, 0], "review": [400, 100]}}
    studio.api.put(f"/flows/{id}", json={"version": 1, "flow": moved}).raise_for_status()
    editor.button("Accept").click()
    expect(page.get_by_text("Accepted. Undo takes it back.")).to_be_visible()
    assert [node["id"] for node in studio.saved(id)["nodes"]] == ["draft", "sign", "review"]
    expect(editor.inspector).to_be_visible()
    expect(editor.ready().node("sign")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(editor.node("sign")).to_have_count(0)

    editor.button("Describe a change").click()
    page.get_by_label("What should change?").fill("Sign it.")
    propose(chain(DRAFT, SIGN, REVIEW))
    with httpx.Client(base_url=studio.url, timeout=60, trust_env=False) as client:
        Author(client).save_draft(id=id, version=4, flow=chain(DRAFT, REVIEW, SIGN | {"id": "theirs"}))
    expect(editor.button("Accept")).to_be_disabled()
    editor.button("Drop").click()
    expect(editor.node("theirs")).to_be_visible()

    model.script("The input has no name. See [this](https://example.com).")
    page.goto(f"{studio.url}/runs/{studio.run(id, 'no name')['run']}")
    Editor(page).button("Explain this failure").click()
    panel = page.get_by_role("complementary", name="Explain this failure")
    expect(panel).to_contain_text("The input has no name. See [this](https://example.com).")
    expect(editor.status).to_have_text("failed")


def test_an_open_canvas_follows_a_separate_authoring_process(studio, open_flow):
    environment = os.environ | {"WAYLINE_HOME": str(studio.home)}
    server = StdioServerParameters(command=WAYLINE[0], args=[*WAYLINE[1:], "authoring"], env=environment)

    async def save(**arguments):
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return (await session.call_tool("save_draft", arguments)).structured_content

    editor = open_flow(chain(DRAFT))
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's loop
        saved = pool.submit(asyncio.run, save(id=editor.flow_id, version=1, flow=chain(DRAFT, SIGN))).result()
    assert saved["version"] == 2
    expect(editor.node("sign")).to_be_visible()
