"""Which run each attempt of a request gets, when the attempts reach different studios."""

import asyncio
import time

import pytest

from engine.store import Store
from engine.store.db.database import Database, resolve
from engine.store.runs.attempts import Attempt
from engine.store.runs.pending import Snapshot
from engine.store.runs.run_store import Origin


@pytest.fixture
def studios(on_both_databases, database):
    return [Store(Database(resolve(database))) for _ in range(2)]


def attempt(request, number, after=0):
    return Attempt(request, number, timeout=10, received=time.time() + after)


async def start(store, attempt):
    columns = {"flow_id": "f", "flow_name": "f", "needs": "{}", "input": '""', "rehearsal": False}
    return (await store.starts.add(Snapshot("{}"), Origin("openai", attempt=attempt), **columns)).run


def test_each_request_has_one_run(studios):
    one, other = studios

    async def scene():
        equal = [await start(one, attempt("equal", 0)), await start(other, attempt("equal", 0))]
        retried = await asyncio.gather(*(start(store, attempt("equal", 1)) for store in studios))
        assert len(set(equal)) == 2 and set(retried) == set(equal)

        held_up = attempt("overtaken", 0, after=-1)
        assert await start(one, attempt("overtaken", 1)) == await start(other, held_up)

        old = await start(one, attempt("old", 0))
        assert await start(other, attempt("old", 1, after=3600)) != old

        run = await start(one, first := attempt("answered", 0))
        assert await start(other, attempt("answered", 1)) == run
        one.starts.mark_delivered(run, first)  # to a proxy, whose client has gone
        last = attempt("answered", 2)
        assert await start(other, last) == run
        other.starts.mark_delivered(run, last)
        assert await start(one, attempt("answered", 3)) != run

    asyncio.run(scene())
