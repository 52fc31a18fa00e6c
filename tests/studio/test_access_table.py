"""Every route, stream, MCP tool and page event, as each kind of caller, against `tests/support/access_table.py`."""

import asyncio
import json
import re
from contextlib import aclosing
from functools import cache
from itertools import count

import pytest
import reflex as rx
from reflex.event import Event
from reflex_base.registry import RegistrationContext

from engine.services import LOCAL_USER
from engine.services.accounts import AccountService
from engine.services.visits import VisitService
from engine.store import open_store
from engine.store.flows.gates import Gate
from studio import access, backend
from studio.api import create_api
from studio.app import app
from studio.states.auth_middleware import RULES, AuthMiddleware
from tests.support import access_table
from tests.support.access_table import ANYONE
from tests.support.evaluations import stopped_evaluation
from tests.support.flows import agent, approval, raw
from tests.support.mail import save_mailbox
from tests.support.outside import MailServer
from tests.support.team import bearer

TITLE, INVITEE = "Salaries", "auditor@example.com"
FLOW = raw(
    [agent("a", sample="x", skills=["tone"]), approval("ok", invite=[INVITEE], mailbox="office")],
    name=TITLE,
    model="openai/gpt-4o",
    skills=[{"name": "tone", "description": "How to write.", "content": "Be brief."}],
)
GRANTS = ["payroll-approver", "payroll-editor", "payroll-admin", "legal-editor"]


class Scene:
    """A team, and a flow with one of everything that belongs to a flow."""

    def __init__(self, client, home, project):
        self.client, self.store, self.project, self._numbers = client, open_store(home / "wayline.db"), project, count()
        accounts, projects = self.store.accounts, self.store.projects
        roles = {"admin": "admin", "editor": "editor", "approver": "approver", "newcomer": "none"}
        for name, role in (roles | dict.fromkeys(GRANTS, "none")).items():
            accounts.add(name, None, role, actor=None)
        for name in ("payroll", "legal"):
            projects.add(name, actor=None)
        for name in GRANTS:
            projects.grant(name.partition("-")[0], name, name.partition("-")[2], actor=None)
        self.tokens = {name: accounts.add_token(name, "tests", actor=None) for name in [*roles, *GRANTS]}
        elsewhere = self.store.flows.create(raw([])).id
        self.tokens["limited-elsewhere"] = accounts.add_token("admin", "tests", actor=None, flow_id=elsewhere)
        self.tokens["stranger"] = ""
        self.build()

    def build(self):
        def admin(method, path, **request):
            return self.client.request(method, f"/api{path}", headers=bearer(self.tokens["admin"]), **request).json()

        flow = self.store.flows.create(FLOW, self.project).id
        admin("PUT", f"/flows/{flow}/published", json={"version": 1})
        file = admin("POST", "/files", content="x")
        run = admin("POST", f"/flows/{flow}/runs", json={"input": file, "rehearse": True, "wait": True})
        self.tokens["limited"] = self.store.accounts.add_token("admin", "tests", actor=None, flow_id=flow)
        share = admin("PUT", f"/flows/{flow}/share")["url"].rpartition("/")[2]
        self.tokens["visitor"] = self.client.post(f"/p/{share}/visits").json()["visit"]
        self.tokens["invitee"] = self.store.invitations.issue(run["run"], run["interrupts"][0]["id"], INVITEE)
        self.ids = {
            "evaluation": stopped_evaluation(self.store, flow),
            "flow": flow,
            "gate_dataset": self.add_gate(flow),
            "share": share,
            "run": run["run"],
            "interrupt": run["interrupts"][0]["id"],
            "file": file["$file"],
            "seq": next(event.seq for event in self.store.journal.iterate(run["run"]) if event.type == "model_call"),
            "table": admin("POST", f"/flows/{flow}/tables?rehearse=1", content="a,b\n1,2\n")["id"],
            "trigger": admin("POST", f"/flows/{flow}/webhooks")["id"],
            "dataset": admin("POST", f"/runs/{run['run']}/example")["id"],
            "skill": "tone",
            "project": "payroll",
            "group": "@auditors",
        }

    def add_gate(self, flow):
        dataset = backend.services().datasets.create(LOCAL_USER, "Gate", project=self.project)
        sizes = {"dataset_revision": 1, "dataset_size": 0, "scorers_version": 1}
        gate = Gate(dataset=dataset.id, dataset_name="Gate", column=None, minimums={}, scorers_from={}, **sizes)
        self.store.gates.change(flow, lambda _: gate, actor=None)
        return dataset.id

    def fill(self, text):
        ids = self.ids | {"new": f"n{next(self._numbers)}"}
        return re.sub(r"{(\w+)}", lambda found: str(ids.get(found[1], access_table.ID_MAY_BE_UNKNOWN)), text)

    def call(self, caller, route, body=None):
        method, path = self.fill(route).split()
        headers = {"Accept": "application/json, text/event-stream"} | (
            bearer(self.tokens[caller]) if self.tokens[caller] else {}
        )
        request = {"json": json.loads(self.fill(json.dumps(body)))} if isinstance(body, dict) else {"content": body}
        return self.client.request(method, path, headers=headers, follow_redirects=False, **request)

    def lets_in(self, caller, route, body=None):
        if route.startswith("WS "):
            headers = bearer(self.tokens[caller]) if self.tokens[caller] else {}
            with self.client.websocket_connect(f"ws://localhost{self.fill(route[3:])}", headers=headers) as socket:
                return socket.receive()["type"] == "websocket.send"
        response = self.call(caller, route, body)
        assert response.status_code < 500 and response.status_code != 429, (route, caller, response.text)
        names_a_real_thing = any(f"{{{name}}}" in f"{route} {body}" for name in self.ids)
        is_missing = response.status_code == 404 and names_a_real_thing
        if response.status_code in (401, 403) or is_missing:
            assert TITLE.lower() not in response.text.lower()
            return False
        if names_a_real_thing and (route.startswith("DELETE") or route.endswith("/cancel")):
            self.build()
        return True


@pytest.fixture(params=[None, "payroll"])
def scene(request, client, home, model):
    model.answer = lambda request: "x"
    with MailServer() as mail:
        save_mailbox(open_store(home / "wayline.db"), f"smtp://127.0.0.1:{mail.port}")
        yield Scene(client, home, request.param)


def all_routes(routes, prefix=""):
    for route in routes:
        if inner := getattr(route, "original_router", None):
            yield from all_routes(inner.routes, prefix + route.include_context.prefix)
        else:
            yield from (f"{method} {prefix}{route.path}" for method in getattr(route, "methods", {"WS"}) - {"HEAD"})


def test_every_route_is_in_the_table():
    def shapes(routes):
        return sorted(re.sub(r"{.*?}", "{}", route.partition("?")[0]) for route in routes)

    assert shapes(all_routes(create_api().routes)) == shapes(access_table.routes(None) | access_table.KEYED_ROUTES)


@pytest.mark.timeout(300)
def test_each_route_and_mcp_tool_lets_in_exactly_its_callers(scene):
    def mcp(caller, method, **params):
        response = scene.call(caller, "POST /mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return response.json().get("result", {"isError": True})

    for route in ("GET /api/flows", "GET /api/runs", "GET /api/interrupts", "GET /v1/models"):
        of_one = {"flows": "flows/{flow}", "runs": "flows/{flow}", "interrupts": "interrupts/{interrupt}"}
        one = f"GET /api/{of_one[name]}" if (name := route.split("/")[-1]) in of_one else "GET /v1/models/{flow}"
        listed = {caller for caller in ANYONE if TITLE.lower() in scene.call(caller, route).text.lower()}
        assert listed == access_table.routes(scene.project)[one][0], route

    tools = access_table.mcp_tools(scene.project)
    assert [tool["name"] for tool in mcp("admin", "tools/list")["tools"]] == [TITLE.lower(), "get_run"]
    assert {
        tool: {c for c in ANYONE if not mcp(c, "tools/call", name=tool, arguments=arguments).get("isError")}
        for tool, (_, arguments) in tools.items()
    } == {tool: allowed for tool, (allowed, _) in tools.items()}

    wrong, tried_in_a_project = {}, {} if scene.project else access_table.routes("payroll")
    for route, (allowed, *body) in access_table.routes(scene.project).items():
        if tried_in_a_project.get(route) == [allowed, *body]:
            continue
        let_in = {caller for caller in sorted(ANYONE) if scene.lets_in(caller, route, *body)}
        wrong |= {route: {"let in": let_in - allowed, "refused": allowed - let_in}} if let_in != allowed else {}
    assert wrong == {}


@pytest.mark.parametrize("scene", ["payroll"], indirect=True)
def test_in_a_link_any_key_but_its_own_is_as_good_as_a_made_up_one(scene, monkeypatch):
    follow = VisitService.follow

    async def first_update(*arguments):  # the test client reads a stream to its end
        async with aclosing(follow(*arguments)) as updates:
            yield await anext(updates)

    def answer(caller, route, body=None):
        response = scene.call(caller, route.replace("{key}", scene.tokens[caller] or "made-up"), body)
        assert response.status_code < 500, (route, caller, response.text)
        return response.status_code, response.text

    monkeypatch.setattr(VisitService, "follow", first_update)
    for route, (allowed, *body) in access_table.KEYED_ROUTES.items():
        refusal = answer("stranger", route, *body)
        assert refusal[0] == 404, route
        assert {caller for caller in ANYONE if answer(caller, route, *body) != refusal} == allowed, route


@pytest.mark.parametrize("scene", ["payroll"], indirect=True)
def test_each_page_event_lets_in_exactly_its_callers(scene, monkeypatch):
    [auth] = (middleware for middleware in app._middlewares if isinstance(middleware, AuthMiddleware))
    names = {name.rpartition("____")[2]: name for name in RegistrationContext.get().event_handlers}
    state, found = rx.State(_reflex_internal_init=True), {short: set() for short in names}
    once = cache(AccountService.authenticate_page)  # and not for each of the events
    monkeypatch.setattr(AccountService, "authenticate_page", once)

    async def walk(caller):
        cookie = f"a=b; {access.SESSION_COOKIE}={scene.tokens[caller]}"
        page = {"headers": {"cookie": cookie}, "asPath": "/", "token": caller}
        state.router_data = state._update_router_vars(page, state.router_data)
        await auth.preprocess(app, state, Event(name=f"{rx.State.get_full_name()}.hydrate"))
        for short, name in names.items():
            found[short] |= {caller} if await auth.preprocess(app, state, Event(name=name)) is None else set()

    for caller in ANYONE:
        asyncio.run(walk(caller))
    rows = access_table.PAGE_EVENTS.items()
    assert found == {short: next((who for key, who in rows if re.fullmatch(key, short)), "missing") for short in names}
    states = {short.partition(".")[0].title().replace("_", "") for short in names}
    assert {rule.partition(".")[0] for rule in RULES} <= states
