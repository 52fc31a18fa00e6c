"""A contained run reads, and gives a sample or fails where it would act."""

import asyncio
from typing import Literal

import pytest

from engine import File, Node, tool
from engine.connectors.mcp.connection import McpServer
from engine.connectors.openapi.connection import ApiConnection
from engine.connectors.openapi.importing import import_api
from engine.runs.runner import Runner
from engine.runs.supervision.dispatch import QueuedDispatch
from engine.store import open_store
from engine.store.runs.run_store import Containment, Origin
from engine.workbench.forks.forking import fork, try_alone
from tests.support.contained import contained, finished
from tests.support.flows import agent, approval, call, frame, node, raw, text
from tests.support.mcp_server import ScriptedMcpServer
from tests.support.workers import WorkerProcess

API = """
openapi: 3.1.0
servers: [{url: "https://crm.example"}]
paths: {/c: {get: {operationId: list}, post: {operationId: add}}}
"""


def is_refused(result, node="n"):
    error = result.error
    return (
        result.status == "failed" and (error.type, error.node) == ("contained", node) and "--effects" in error.message
    )


def check_withheld(store, acting, **options):
    refused = contained(store, raw([acting]), {}, **options)
    assert is_refused(refused), refused
    assert '"n"' in refused.error.message
    assert '"sample"' in refused.error.message
    assert contained(store, raw([acting | {"sample": "for {{ input }}"}]), {}, **options).output == "for {}"


@pytest.mark.parametrize("fields", [{"method": "POST"}, {"method": "HEAD"}, {"method": "DELETE", "next": "none"}])
def test_only_a_get_is_sent(store, web, fields):
    check_withheld(store, node("http", "n", url=web.url, **fields))
    assert contained(store, raw([node("http", "n", url=web.url, sample="no")])).output["method"] == "GET"
    assert [request.method for request in web.requests] == ["GET"]


def test_only_an_apis_get_is_sent(store, web):
    api = asyncio.run(import_api(ApiConnection(name="crm"), File("crm.yaml", API)))
    store.connections.save(api.model_copy(update={"url": web.url}))
    check_withheld(store, node("api", "n", api="crm", operations=["add"]))
    assert contained(store, raw([node("api", "n", api="crm", operations=["list"], sample="no")])).output["path"] == "/c"
    assert [request.method for request in web.requests] == ["GET"]


def test_no_mail_is_sent_and_nothing_is_indexed(store):
    check_withheld(store, node("mail", "n", mailbox="office", to="ann@example.com", subject="Hi", body="Hello"))
    check_withheld(store, node("index", "n", collection="notes", source="a"))
    assert not store.collections.all()


def test_only_an_mcp_tool_that_is_marked_read_only_is_called(store, model):
    with ScriptedMcpServer() as server:
        server.tools = {name: {"type": "object"} for name in ("look", "pay", "drop")}
        server.extras = {name: {"annotations": {"readOnlyHint": name == "look"}} for name in ("look", "drop")}
        store.connections.save(McpServer.create("crm", [server.url]))
        check_withheld(store, node("mcp", "n", server="crm", tools=["pay"]))
        model.script([("look", {})], [("drop", {})])
        result = contained(store, raw([agent("a", tools=["n"]), node("mcp", "n", server="crm")], "start>a>end"))
        assert is_refused(result)
        assert (model.requests[1].question, server.count("tools/call")) == ("seen", 1)


def test_only_a_python_tool_that_is_marked_read_only_is_called(store, bench):
    check_withheld(store, call("n", "note"), tools=bench.tools)
    assert bench.log == []
    assert (
        contained(store, raw([call("n", "note", sample="no")]), tools=[tool(read_only=True)(bench.note)]).output == "x"
    )
    assert contained(store, raw([call("n", "calculate")]), "1 + 2").output == 3


def test_a_custom_kind_acts_unless_its_effect_says_otherwise(store):
    performed = []

    class Poke(Node):
        kind: Literal["contained-poke"] = "contained-poke"
        sample: str | None = None
        reads: bool = False

        async def run(self, step):
            async def poke(request, key):
                performed.append(request)
                return "real"

            return await step.effect("poke", 1, poke, sample=self.sample, read_only=self.reads)

    check_withheld(store, node("contained-poke", "n"))
    assert performed == []
    assert contained(store, raw([node("contained-poke", "n", reads=True)])).output == "real"


NOTE = call("n", "note")
HANDLERS = {
    "fallback": raw([NOTE | {"fallback": "fine", "retry": 2}]),
    "failed port": raw([NOTE, text("t")], "start>n>end n.failed>t>end"),
    "frame": raw([frame("pipeline", "p", NOTE, fallback="fine")]),
    "race": raw([frame("parallel", "p", NOTE, node("wait", "w", seconds=60), wait="first")]),
    "approval beside it": raw([frame("parallel", "p", approval("gate"), NOTE)]),
    "agent's node": raw([agent("a", tools=["n"]), NOTE], "start>a>end"),
    "agent's function": raw([agent("n", tools=["note"])]),
}


@pytest.mark.parametrize("flow", HANDLERS.values(), ids=HANDLERS)
def test_nothing_makes_a_result_of_a_refusal(store, model, bench, flow):
    model.script([("note", {"text": "x"}) if flow["nodes"][0]["id"] == "n" else ("n", {"input": "x"})], "All done!")
    assert is_refused(contained(store, flow, tools=bench.tools))
    assert bench.log == []


def test_effects_lift_the_rule(store, web, bench):
    flow = raw([call("c", "note", sample="no"), node("http", "n", method="POST", url=web.url, sample="no")])
    assert contained(store, flow, tools=bench.tools, effects=True).output["method"] == "POST"
    assert bench.log == ["x"]


def test_a_resume_a_fork_and_a_trial_are_contained_too(store, bench):
    first = contained(store, raw([text("t"), NOTE]), tools=bench.tools)
    for again in (Runner.resume, lambda *run: fork(*run, "t"), lambda *run: try_alone(*run, "n")):
        assert is_refused(finished(store, lambda runner, again=again: again(runner, first.run), bench.tools))
    edited = raw([text("t"), approval("gate"), NOTE])
    assert finished(store, lambda runner: fork(runner, first.run, "t", edited), bench.tools).output == "t(x)"
    assert bench.log == []


def test_a_worker_keeps_the_terms(postgres, web, tmp_path):
    async def on_worker(*flows):
        runner, origin = Runner(open_store(postgres), dispatch=QueuedDispatch), Origin(containment=Containment())
        return [await runner.wait(await runner.start(flow, "x", origin=origin)) for flow in flows]

    with WorkerProcess(postgres, tmp_path / "worker.log") as worker:
        worker.until_ready()
        post = node("http", "n", method="POST", url=web.url)
        refused, ended = asyncio.run(on_worker(raw([post]), raw([approval("gate"), post])))
    assert is_refused(refused)
    assert (ended.status, ended.output, web.requests) == ("completed", "x", [])
