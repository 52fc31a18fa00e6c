"""A guarded step runs only on a yes that counts. benchmarks/approvals.py is the long form."""

import asyncio
import json
from collections import Counter

import pytest
from sqlmodel import select

from engine.graph.lineage import ApprovalLedger
from engine.runs.deciders import Deciders
from engine.runtime.journal import durable_step
from engine.store import open_store
from engine.store.db.tables import InterruptRow
from engine.store.runs import projection
from tests.support.approval_property.oracle import Violation
from tests.support.approval_property.trial import Trial

RARE_SHAPES = [13347, 24321, 94821]  # seeds of flows that few others are like, such as a cycle entered beside its head
REVERSED_DURING_A_MAP = 67407
RARE_FORKS = [100040, 100993, 101644]  # an edit that is rejected, and a step whose yes was reversed after it ran
CAUGHT_SOON = 16  # the seed from which a store that miscounts is soonest found out


def exercised(seeds, run, has_rules=True):
    async def each():
        seen = Counter()
        for trial in (Trial(seed, has_rules) for seed in seeds):
            await run(trial)
            seen.update(trial.seen)
        return seen

    return asyncio.run(each())


def test_it_holds_for_random_flows_and_decisions():
    seen = exercised([*range(500), REVERSED_DURING_A_MAP], Trial.in_memory)
    seen += exercised(RARE_SHAPES, Trial.in_memory, has_rules=False)
    assert seen["guarded steps in flows with no warning"] > 100
    assert min(seen["choices"], seen["edits that withdrew a yes"]) > 50
    assert seen["values refused"] > 0


@pytest.fixture
def stored(database):
    return lambda trial: trial.stored_and_forked(open_store(database))


def test_it_holds_across_forks_with_the_store_counting_the_yeses(stored):
    seen = exercised(range(12), stored) + exercised(RARE_FORKS, stored, has_rules=False)
    assert min(seen["forks"], seen["guarded steps"], seen["second yeses"], seen["edits that withdrew a yes"]) > 10


def test_it_catches_a_scheduler_under_which_a_yes_never_lapses(monkeypatch):
    monkeypatch.setattr(ApprovalLedger, "lapsed_gate", lambda *_: None)
    monkeypatch.setattr(ApprovalLedger, "superseded_visits", lambda *_: {})
    with pytest.raises(Violation):
        exercised(range(3000), Trial.in_memory)


def test_it_catches_a_step_that_takes_a_choice_for_a_yes(monkeypatch):
    monkeypatch.setattr(durable_step, "REFUSALS", ["reject"])
    with pytest.raises(Violation, match="yes of"):
        exercised(range(3000), Trial.in_memory)


def test_it_catches_a_store_that_counts_one_person_twice(monkeypatch, stored):
    monkeypatch.setattr(Deciders, "_are_same", lambda *_: False)
    with pytest.raises(Violation, match="only the yes of"):
        exercised(range(CAUGHT_SOON, 300), stored)


def test_it_catches_a_store_under_which_yeses_outlive_an_edit(monkeypatch, stored):
    def with_earlier_yeses(connection, event, *rest):
        earlier = connection.scalar(select(InterruptRow.approvals).where(InterruptRow.id == event.get("replaces")))
        open_interrupt(
            connection, event | {"approvals": json.loads(earlier or "[]") + event.get("approvals", [])}, *rest
        )

    open_interrupt = projection._open_interrupt
    monkeypatch.setattr(projection, "_open_interrupt", with_earlier_yeses)
    with pytest.raises(Violation, match="only the yes of"):
        exercised(range(CAUGHT_SOON, 300), stored)
