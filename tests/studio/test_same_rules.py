"""The pages, the HTTP API and the command line follow the same rules, since only the services reach the store."""

import asyncio
import base64

import httpx
import pytest
import reflex as rx
from reflex.event import Event

from engine.services import LOCAL_USER
from engine.sheets import read_sheet
from studio.api import create_api
from studio.states.auth_middleware import AuthMiddleware
from studio.states.integrations import IntegrationsState
from studio.states.launch import LaunchState
from studio.states.publishing import PublishState
from studio.states.run import RunState
from studio.states.tables import TableLaunchState
from studio.states.versions import VersionsState
from tests.support.flows import approval, node, raw, text

TABLE = b"a,b\n1,2\n"


async def request(method, path, **options):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(create_api()), base_url="http://test/api") as api:
        return await api.request(method, path, **options)


async def in_editor(flow, state_class):
    """A state of a tab that has the flow open."""
    root = rx.State(_reflex_internal_init=True)
    root.router_data = root._update_router_vars({"asPath": f"/flows/{flow}", "token": "t"}, root.router_data)
    await AuthMiddleware().preprocess(None, root, Event(name=f"{rx.State.get_full_name()}.hydrate"))
    return await root.get_state(state_class)


async def agree_if_asked(state):
    """Go on without an override, if the dialog is open. Returns what it said."""
    dialog = await state.get_state(PublishState)
    if not dialog.version:
        return ""
    listed = " ".join([dialog.verdict.message, *(warning.title for warning in dialog.problems)])
    await dialog.confirm({"action": "publish"})
    return listed


async def publish_from_versions(flow, wayline):
    state = await in_editor(flow, VersionsState)
    notice = await state.publish(1)
    return await agree_if_asked(state) or str(notice.args)


async def publish_from_use(flow, wayline):
    state = await in_editor(flow, IntegrationsState)
    await state.open()
    await state.publish()
    return await agree_if_asked(state) or state.error


async def publish_by_api(flow, wayline):
    return (await request("PUT", f"/flows/{flow}/published", json={"version": 1})).text


async def publish_by_command(flow, wayline):
    return wayline("publish", flow).err


DOORS = [publish_from_versions, publish_from_use, publish_by_api, publish_by_command]


@pytest.mark.parametrize("publish", DOORS)
@pytest.mark.parametrize(
    ("flow", "published", "words"),
    [
        (raw([text("a")]), 1, ""),
        (raw([node("no_such_kind", "a")]), None, "no_such_kind"),
        (raw([node("tool", "a", tool="absent")]), 1, "It cannot run with the tools loaded here"),
        (raw([approval("ok", approvers=["lee"])]), 1, "No account is called lee"),
    ],
    ids=["sound", "an error", "a missing tool", "an unknown approver"],
)
def test_publishing_refuses_errors_and_warns_of_the_rest(services, wayline, publish, flow, published, words):
    id = services.flows.create(LOCAL_USER, flow).id
    assert words in asyncio.run(publish(id, wayline))
    assert services.flows.get(LOCAL_USER, id).published == published


@pytest.mark.parametrize(("publish", "published"), list(zip(DOORS, [None, None, 1, 1], strict=True)))
def test_a_failing_test_stops_publishing_in_the_studio_and_warns_elsewhere(services, wayline, publish, published):
    id = services.flows.create(LOCAL_USER, raw([text("a")], tests=[{"name": "Broken", "path": 1}])).id
    assert "The test “Broken” fails" in asyncio.run(publish(id, wayline))
    assert services.flows.get(LOCAL_USER, id).published == published


@pytest.mark.parametrize("publish", DOORS)
def test_a_gate_holds_at_every_door(services, wayline, publish):
    id = services.flows.create(LOCAL_USER, raw([text("a")], scorers=[{"name": "fine", "score": "true"}])).id
    dataset = services.datasets.create(LOCAL_USER, "Rows", read_sheet("rows.csv", TABLE))
    services.gates.set(LOCAL_USER, id, dataset.id, {"fine": 1})
    assert "Version 1 has no finished evaluation" in asyncio.run(publish(id, wayline))
    assert services.flows.get(LOCAL_USER, id).published is None


async def run_by_api(flow, earlier):
    await request("POST", f"/flows/{flow}/runs", json={"wait": True})


async def run_draft_by_api(flow, earlier):
    await request("POST", f"/flows/{flow}/runs", json={"draft": True, "wait": True})


async def fork_by_api(flow, earlier):
    await request("POST", f"/runs/{earlier}/fork", json={"step": "a", "draft": True, "wait": True})


async def run_table_by_api(flow, earlier):
    await request("POST", f"/flows/{flow}/tables", content=TABLE)


async def send_in_chat(flow, earlier):
    await request("POST", f"/editor/{flow}/chat", json={"key": "k", "conversation": "c", "text": "", "version": 3})


async def run_from_dialog(flow, earlier):
    state = await in_editor(flow, LaunchState)
    await state.open()
    await state.start({"version": "3", "input": '""', "action": "run"})


async def fork_from_page(flow, earlier):
    state = await in_editor(flow, RunState)
    await state.rerun_from_step({"version": "3", "run": earlier, "path": "a", "action": "fork"})


async def run_table_from_dialog(flow, earlier):
    state = await in_editor(flow, TableLaunchState)
    await state.pick("rows.csv", base64.b64encode(TABLE).decode())
    await state.start({"version": "3", "column": "", "concurrency": "1", "action": "run"})


@pytest.mark.parametrize(
    "run",
    [
        run_by_api,
        run_draft_by_api,
        fork_by_api,
        run_table_by_api,
        send_in_chat,
        run_from_dialog,
        fork_from_page,
        run_table_from_dialog,
    ],
)
def test_the_history_keeps_a_version_that_was_run(services, run):
    flows = services.flows
    flow = flows.create(LOCAL_USER, raw([text("a", "1")])).id

    def edit(*versions):
        for version in versions:
            flows.save(LOCAL_USER, flow, raw([text("a", str(version))]), version - 1)

    async def scene():
        earlier = await services.runs.wait(LOCAL_USER, await services.runs.start(LOCAL_USER, flow, "draft", ""))
        edit(2, 3)
        await run(flow, earlier.run)
        await services.close()

    asyncio.run(scene())
    edit(4, 5)
    assert [entry.version for entry in flows.history(LOCAL_USER, flow)] == [5, 3, 1]
