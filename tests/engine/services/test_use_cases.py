"""Every use case states its permission, checks it first, and names its principal in what it records."""

import asyncio
import inspect
import json
import math
from functools import cached_property

import pytest

from engine import Flow, Forbidden, NotFound
from engine.runs.decisions import Decision
from engine.services import ANONYMOUS, LOCAL_USER, Principal, Services
from engine.services.permissions import ANY_PROJECT, LEAST_ROLE, ROLES, STUDIO, rule_of
from engine.services.tables import TableRunOptions
from engine.sheets import read_sheet
from engine.store import open_store
from tests.support.flows import approval, raw, text
from tests.support.team import PASSWORD

KIM = Principal("kim", "admin")


@pytest.fixture
def services(database):
    return Services(database)


def use_cases(services):
    parts = [getattr(services, name) for name, part in vars(Services).items() if isinstance(part, cached_property)]
    return [
        getattr(part, name)
        for part in parts
        if type(part).__name__.endswith("Service")
        for name, _ in inspect.getmembers(type(part), inspect.isfunction)
        if not name.startswith("_")
    ]


def test_only_identifying_a_caller_change_signals_and_what_takes_its_own_key_need_no_permission(services):
    assert {use_case.__qualname__ for use_case in use_cases(services) if rule_of(use_case) is None} == {
        "AccountService.exist",
        "AccountService.authenticate",
        "AccountService.authenticate_local",
        "AccountService.authenticate_page",
        "AccountService.sign_in",
        "AccountService.sign_out",
        *(f"SingleSignOnService.{name}" for name in ("start_url", "begin", "finish")),
        "ChangeService.subscribe",
        "ChangeService.watch_forever",
        "PresenceService.relay_forever",
        "TriggerService.receive_webhook",
        *(f"AccountInvitationService.{name}" for name in ("find", "accept")),
        *(f"InvitationService.{name}" for name in ("view", "get_file", "decide")),
        *(f"VisitService.{name}" for name in ("page", "begin", "read_body", "send", "answer", "rate")),
        *(f"VisitService.{name}" for name in ("transcript", "follow", "file")),
    }


def test_every_use_case_refuses_a_lesser_role_before_it_looks_at_its_arguments(services):
    for use_case in filter(rule_of, use_cases(services)):
        least = LEAST_ROLE[rule_of(use_case).permission]
        with pytest.raises(Forbidden, match="Sign in first"):
            use_case(ANONYMOUS)
        for role in ROLES[: ROLES.index(least)]:
            with pytest.raises(Forbidden, match=f"needs the role {least}"):
                use_case(Principal("lee", role))


def test_a_use_case_that_is_given_an_id_is_checked_in_that_things_project(services):
    def takes_an_id(use_case):
        return {"id", "run", "flow_id"} & inspect.signature(use_case).parameters.keys()

    unchecked = [one for one in filter(rule_of, use_cases(services)) if rule_of(one).target in (STUDIO, ANY_PROJECT)]
    assert {use_case.__qualname__ for use_case in unchecked if takes_an_id(use_case)} == {
        # These answer "there is none" in place of a refusal, and test_projects.py tries them.
        "EvaluationService.exists",
        "FileService.find",
        "FlowService.draft_version",
        "HistoryService.is_run_of",
        "TableService.exists",
        # This checks the flow's project itself, since a flow file is in none.
        "EvaluationService.prepare",
        # These check the rights of the token's account, which need not be the caller's.
        "AccountService.add_own_token",
        "AccountService.add_token",
        # These ids are not of anything in a project.
        "AccountInvitationService.revoke",
        "AccountService.revoke_own_token",
        "AccountService.revoke_token",
        "FileService.get_upload",
    }


def test_a_backup_a_copy_and_a_prune_are_in_the_audit_log(services, database, tmp_path, monkeypatch):
    Flow.from_json(json.dumps(raw([text("a")]))).run("x", store=database)
    services.maintenance.back_up(KIM, tmp_path / "backup.db")
    services.maintenance.copy_to(KIM, str(tmp_path / "copy.db"))
    monkeypatch.setattr("engine.store.runs.retention._cutoff", lambda days: math.inf)
    services.maintenance.prune(KIM, 30, dry_run=True)
    services.maintenance.prune(KIM, 30)
    logged = [(entry.who, entry.action) for entry in open_store(database).audit.page(10)]
    assert logged == [("kim", "pruned"), ("kim", "copied the database"), ("kim", "backed up the database")]


def test_the_audit_log_names_the_principal(services):
    flow = services.flows.create(KIM, raw([text("a")])).id
    services.publishing.publish(KIM, flow, 1)
    services.triggers.remove(KIM, services.triggers.add_webhook(KIM, flow)[0].id)
    services.triggers.add_schedule(KIM, flow, "0 9 * * *", "UTC", "")
    assert [trigger.created_by for trigger in services.triggers.of_flow(KIM, flow)] == ["kim"]
    assert [version.published_by for version in services.flows.history(KIM, flow)] == ["kim"]
    services.publishing.withdraw(KIM, flow)
    services.flows.delete(KIM, flow)
    services.accounts.add(KIM, "lee", PASSWORD)
    services.accounts.add_token(KIM, "lee", "Nightly import")
    assert [entry.who for entry in services.accounts.audit_log(LOCAL_USER, 99)] == ["kim"] * 8


def test_a_run_a_fork_a_tables_rows_and_a_decision_name_their_principals(services):
    flow = services.flows.create(KIM, raw([text("a"), approval("ok")])).id
    lee, ada, bo = Principal("lee", "editor"), Principal("ada", "editor"), Principal("bo", "approver")

    async def scene():
        runs, tables = services.runs, services.tables
        first = await runs.wait(KIM, await runs.start(KIM, flow, "draft", ""))
        fork = await runs.wait(KIM, await runs.fork(lee, first.run, "a"))
        table = await tables.start(ada, flow, "draft", read_sheet("t.csv", b"a,b\n1,2\n"), "t.csv", TableRunOptions())
        await (await tables.resume(KIM, table))
        row = await runs.result(KIM, tables.row_runs(KIM, table)[0].id)
        await runs.wait(bo, await services.inbox.decide(bo, first.interrupts[0].id, Decision(decision="approve")))
        return [result.started_by for result in (first, fork, row)]

    assert asyncio.run(scene()) == ["kim", "lee", "ada"]
    assert [(entry.who, entry.action) for entry in services.accounts.audit_log(KIM, 9)] == [("bo", "approved")]


def test_only_its_caller_can_continue_from_a_run(services):
    flow = services.flows.create(KIM, raw([text("a")], name="Echo"))
    services.publishing.publish(KIM, flow.id, flow.version)

    async def ask():
        run = await services.runs.start_published(KIM, services.publishing.find(KIM, "echo"), "x", origin="openai")
        return (await services.runs.wait(KIM, run)).run

    run = asyncio.run(ask())
    assert [said["content"] for said in services.runs.conversation_up_to(KIM, run, origin="openai")] == ["x", "a(x)"]
    with pytest.raises(NotFound):
        services.runs.conversation_up_to(Principal("lee", "admin"), run, origin="openai")
