"""Who has a flow open, as the editor's WebSocket tells it."""

import asyncio
from contextlib import aclosing

import pytest

from engine.services import LOCAL_USER, Principal, Services
from engine.store import open_store, presence
from tests.support.flows import raw, text
from tests.support.team import add_team, bearer

FLOW = raw([text("a")])


def connect(client, id, page, token=None):
    url = f"ws://localhost/api/editor/{id}/presence?page={page}"
    return client.websocket_connect(url, headers=bearer(token) if token else {})


def until(socket, expected):
    while [(other["name"], other["keys"]) for other in socket.receive_json()] != expected:
        pass


def test_pages_of_one_flow_see_each_other_once_each_until_they_close_and_nothing_is_stored(client):
    id, elsewhere = (client.post("/api/flows", json=FLOW).json()["id"] for _ in range(2))
    stored = client.get(f"/api/flows/{id}").json()
    with connect(client, id, "one") as one, connect(client, elsewhere, "far") as far:
        far.send_json({"keys": ["far"]})
        one.send_json({"keys": ["own"]})
        with connect(client, id, "two") as old, connect(client, id, "two") as new:
            old.send_json({"keys": ["a"], "name": "made up"})
            until(one, [(None, ["a"])])
            new.send_json({"keys": ["b"]})
            until(one, [(None, ["b"])])
            until(new, [(None, ["own"])])
        until(one, [])
    assert client.get(f"/api/flows/{id}").json() == stored


@pytest.mark.parametrize("message", ["", "[]", '{"keys": [1]}', '{"trail": "%s"}' % ("x" * 3000)], ids=range(4))
def test_a_message_that_is_no_place_closes_the_connection(client, message):
    with connect(client, client.post("/api/flows", json=FLOW).json()["id"], "one") as socket:
        assert socket.receive_json() == []
        socket.send_text(message)
        assert socket.receive()["code"] == 1008


def test_whoever_loses_the_right_to_read_neither_sees_nor_is_seen(client, services, home):
    tokens, store = add_team(home), open_store(home / "wayline.db")
    id = store.flows.create(FLOW).id
    with connect(client, id, "one", tokens["admin"]) as admin, connect(client, id, "one", tokens["editor"]) as editor:
        editor.send_json({"keys": ["a"]})
        until(admin, [("editor", ["a"])])
        assert editor.receive_json() == []
        store.projects.add("payroll", actor=None)
        client.put(f"/api/flows/{id}/project", json={"project": "payroll"}, headers=bearer(tokens["admin"]))
        admin.send_json({"keys": ["secret"]})
        assert editor.receive()["code"] == 1008
        until(admin, [])


def test_studios_on_one_postgres_share_presence_and_forget_one_that_dies(postgres, monkeypatch):
    monkeypatch.setattr(presence, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(presence, "EXPIRY_SECONDS", 0.5)
    studios = here, there = Services(postgres), Services(postgres)
    id = here.flows.create(LOCAL_USER, FLOW).id

    async def watch():
        relays = [asyncio.create_task(studio.presence.relay_forever()) for studio in studios]
        with (
            await here.presence.join(Principal("ana", "editor"), id, "one") as ana,
            await there.presence.join(Principal("ben", "editor"), id, "two") as ben,
        ):
            async with asyncio.timeout(30), aclosing(ana.others()) as updates:

                async def until_seen(expected):
                    while [(other["name"], other["keys"]) for other in await anext(updates)] != expected:
                        pass

                for keys in (["a"], ["b"]):
                    ben.show({"keys": keys})
                    await until_seen([("ben", keys)])
                relays[1].cancel()
                await until_seen([])
        relays[0].cancel()

    asyncio.run(watch())
