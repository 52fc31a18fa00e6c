"""A repeated request gives its earlier run, whatever has become of the flow."""

import asyncio
import secrets

import pytest

from engine.store import open_store
from engine.store.runs.pending import Snapshot
from engine.store.runs.run_store import MANUAL
from tests.support.flows import call, raw, text
from tests.support.outside import add_webhook, call_webhook, publish, store_of


def republish(studio, id, flow):
    store = store_of(studio)
    store.versions.publish(id, store.flows.save(id, flow, 1).version, actor=None)


CHANGES = {
    "withdrawn": lambda studio, id, name: store_of(studio).versions.publish(id, None, actor=None),
    "renamed": lambda studio, id, name: republish(studio, id, raw([text("new")], name=f"{name} two")),
    "stricter": lambda studio, id, name: republish(
        studio, id, raw([text("new")], name=name, input_schema={"type": "number"})
    ),
    "lacks a tool": lambda studio, id, name: republish(studio, id, raw([call("new", "absent")], name=name)),
    "deleted": lambda studio, id, name: store_of(studio).flows.delete(id, actor=None),
    "replaced": lambda studio, id, name: (
        store_of(studio).flows.delete(id, actor=None),
        publish(studio, raw([text("new")], name=name)),
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_on_every_way_in(studio, api, change):
    name = f"flow-{secrets.token_hex(4)}"
    id, key = publish(studio, raw([text("old")], name=name)), {"Idempotency-Key": "same"}
    webhook = add_webhook(api, id)

    def by_route(input):
        answer = api.post(f"/flows/{id}/runs", json={"input": input, "wait": True}, headers=key)
        return answer.status_code, answer.json().get("run"), answer.json().get("output")

    def by_chat(input):
        chat = {"model": name, "messages": [{"role": "user", "content": input}]}
        answer = api.post(f"{studio.url}/v1/chat/completions", json=chat, headers=key)
        body = answer.json()
        return answer.status_code, body.get("id"), answer.is_success and body["choices"][0]["message"]["content"]

    def by_webhook(input):
        answer = call_webhook(webhook, input, "same")
        return answer.status_code, answer.json().get("run"), answer.json().get("output")

    ways = [by_route, by_chat] if change in ("deleted", "replaced") else [by_route, by_chat, by_webhook]
    first = [way("7") for way in ways]
    assert {(status, output) for status, _, output in first} == {(200, "old(7)")}
    CHANGES[change](studio, id, name)
    assert [way("7") for way in ways] == first
    assert {way("8")[0] for way in ways} == {409}


def test_a_key_is_found_among_many_flows(on_both_databases, database):
    store = open_store(database)

    async def start_all():
        for flow, key in [("a", "k"), ("b", "other"), ("b", None), (None, "k"), ("c", "k")]:
            columns = {"flow_name": "f", "needs": "{}", "input": '""', "rehearsal": False}
            await store.starts.add(Snapshot("{}"), MANUAL, flow_id=flow, idempotency_key=key, **columns)

    asyncio.run(start_all())
    assert [found.flow_id for found in store.starts.with_key_in_any_flow("k")] == ["a", "c"]
