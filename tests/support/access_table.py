"""Who may use each route, MCP tool and page event. One that is missing here fails `test_access_table.py`.

A flow is either in no project, or in the project "payroll". The callers:

- `stranger` sends nothing. `visitor` and `invitee` send their keys as if those were tokens.
- `approver`, `editor` and `admin` have that role, and no grant. `newcomer` has the role "none", and no grant.
- `payroll-approver`, `payroll-editor` and `payroll-admin` have only that grant. `legal-editor` is of another project.
- `limited` is an admin's token that is limited to this flow. `limited-elsewhere` is limited to another.
"""

ADMINS = {"admin"}
PROJECT_ADMINS = {"payroll-admin", *ADMINS}
ANY_EDITOR = {"editor", "payroll-editor", "legal-editor", *PROJECT_ADMINS}
ANY_REVIEWER = {"approver", "payroll-approver", *ANY_EDITOR}
ANY_ACCOUNT = {"newcomer", *ANY_REVIEWER}
ANY_LIMITED = {"limited", "limited-elsewhere"}
ANYONE = {"stranger", "visitor", "invitee", *ANY_ACCOUNT, *ANY_LIMITED}

ID_MAY_BE_UNKNOWN = "1"  # on a route with this id, a 404 is no refusal


def routes(project):
    """For each route, those who are let in, and then what it needs in order to reach its service."""
    editors = {"payroll-editor", *PROJECT_ADMINS} if project else {"editor", *ADMINS}
    reviewers = {"payroll-approver" if project else "approver", *editors}
    runners, readers = editors | {"limited"}, reviewers | {"limited"}
    chat = {"model": "{flow}", "messages": [{"role": "user", "content": "x"}]}
    return {
        "GET /api/openapi.json": [ANYONE],
        "GET /api/health": [ANYONE],
        "GET /api/flow.schema.json": [ANYONE],
        "GET /public/{name}": [ANYONE],
        "POST /api/session": [ANYONE, {}],
        "DELETE /api/session": [ANYONE],
        "POST /api/hooks/{id}": [ANYONE, {}],
        "GET /api/session": [ANYONE],
        "GET /api/join/{token}": [ANYONE],
        "POST /api/join/{token}": [ANYONE, {}],
        "GET /api/sso/start": [ANYONE],
        "GET /api/sso/callback": [ANYONE],
        "GET /p/{share}": [ANYONE],
        "GET /p/{share}/embed.js": [ANYONE],
        "POST /p/{share}/visits": [ANYONE],
        # One's own account
        "GET /api/tokens": [ANY_ACCOUNT],
        "POST /api/tokens": [editors, {"label": "x", "flow": "{flow}"}],
        "DELETE /api/tokens/{id}": [ANY_ACCOUNT],
        "POST /api/sso/link": [ANY_ACCOUNT, {}],
        # Flows
        "GET /api/flows": [ANY_EDITOR],
        "POST /api/flows": [ANY_EDITOR, {"nodes": []}],
        "GET /api/flows/{flow}": [editors],
        "PUT /api/flows/{flow}": [editors, {"version": 99, "flow": {"nodes": []}}],
        "DELETE /api/flows/{flow}": [editors],
        "GET /api/flows/{flow}/export": [editors],
        "POST /api/flows/{flow}/excerpt": [editors, {"nodes": ["a"]}],
        "GET /api/flows/{flow}/versions": [editors],
        "PUT /api/flows/{flow}/published": [editors, {"version": 1}],
        "GET /api/flows/{flow}/gate": [editors],
        "PUT /api/flows/{flow}/gate": [editors, {"dataset": "{gate_dataset}", "minimums": {}}],
        "POST /api/flows/{flow}/gate/evaluations": [editors, {"version": 1}],
        "DELETE /api/flows/{flow}/gate": [PROJECT_ADMINS if project else ADMINS],
        "GET /api/flows/{flow}/skills/{skill}": [editors],
        "GET /api/flows/{flow}/triggers": [editors],
        "POST /api/flows/{flow}/webhooks": [editors, {}],
        "POST /api/flows/{flow}/schedules": [editors, {"cron": "0 9 1 1 *"}],
        "POST /api/flows/{flow}/mail-triggers": [editors, {"mailbox": "office"}],
        "DELETE /api/triggers/{trigger}": [editors],
        "GET /api/flows/{flow}/share": [editors],
        "PUT /api/flows/{flow}/share": [editors, {}],
        "DELETE /api/flows/{flow}/share": [editors],
        "GET /api/editor/{flow}/catalog": [editors],
        "GET /api/editor/{flow}/view": [editors],
        "POST /api/editor/{flow}/edits": [editors, {"sender": "a", "number": 1, "action": "undo"}],
        "WS /api/editor/{flow}/presence": [editors],
        "GET /api/editor/{flow}/marks": [editors],
        "POST /api/editor/{flow}/marks": [editors, {"action": "clear"}],
        "GET /api/editor/{flow}/pin": [editors],
        "GET /api/editor/{flow}/assistant": [editors],
        "POST /api/editor/{flow}/assistant": [editors, {"request": "x"}],
        "POST /api/editor/{flow}/hints": [editors, {"key": "a"}],
        "POST /api/editor/{flow}/variables": [editors, {"key": "a"}],
        "POST /api/editor/{flow}/preview": [editors, {"key": "a"}],
        "GET /api/editor/{flow}/models": [editors],
        "POST /api/editor/{flow}/operations": [editors, {"api": "sample-weather"}],
        "POST /api/editor/{flow}/chat": [editors, {"key": "{new}", "conversation": "{new}", "text": "x", "version": 1}],
        # Runs
        "POST /api/flows/{flow}/runs": [runners, {}],
        "POST /api/flows/{flow}/published/runs": [runners, {}],
        "GET /api/runs": [ANY_EDITOR],
        "GET /api/overview": [ANY_EDITOR],
        "GET /metrics": [ANY_EDITOR],
        "GET /api/runs/{run}": [readers],
        "GET /api/runs/{run}/events": [readers],
        "GET /api/runs/{run}/files/{file}": [readers],
        "GET /api/runs/{run}/messages/{seq}": [editors],
        "POST /api/runs/{run}/resume": [editors, {}],
        "POST /api/runs/{run}/fork": [editors, {"step": "a"}],
        "POST /api/runs/{run}/cancel": [runners],
        "POST /api/runs/resume": [ANY_EDITOR, {"runs": []}],
        "POST /api/runs/replace": [ANY_EDITOR, {"runs": []}],
        "GET /api/budgets": [ANY_EDITOR],
        "GET /api/flows/{flow}/limits": [editors],
        "PUT /api/flows/{flow}/limits": [editors, {}],
        "GET /api/interrupts": [ANY_REVIEWER],
        "GET /api/interrupts/{interrupt}": [reviewers],
        "GET /api/interrupts/{interrupt}/mail": [reviewers],
        "POST /api/interrupts/{interrupt}": [reviewers, {"decision": "answer"}],
        "POST /api/files": [ANY_REVIEWER | ANY_LIMITED, "x"],
        "GET /api/files/{id}": [ANY_REVIEWER | ANY_LIMITED],
        "GET /api/file-details": [ANY_REVIEWER | ANY_LIMITED],
        "POST /api/flows/{flow}/tables": [editors, "a,b\n1,2\n"],
        "GET /api/tables/{table}": [editors],
        "GET /api/tables/{table}/results": [editors],
        # Datasets
        "GET /api/datasets": [ANY_EDITOR],
        "POST /api/datasets": [{"editor", *ADMINS}, "a,b\n1,2\n"],
        "GET /api/datasets/{dataset}": [editors],
        "PATCH /api/datasets/{dataset}": [editors, {}],
        "DELETE /api/datasets/{dataset}": [editors],
        "GET /api/datasets/{dataset}/export": [editors],
        "POST /api/datasets/{dataset}/import": [editors, "a,b\n1,2\n"],
        "GET /api/datasets/{dataset}/files/{file}": [editors],
        "GET /api/datasets/{dataset}/rows": [editors],
        "POST /api/datasets/{dataset}/rows": [editors, {"rows": []}],
        "PATCH /api/datasets/{dataset}/rows/{row}": [editors, {"cells": {}, "revision": 1}],
        "DELETE /api/datasets/{dataset}/rows/{row}": [editors],
        "POST /api/datasets/{dataset}/columns": [editors, {"name": "a"}],
        "PATCH /api/datasets/{dataset}/columns?column=a": [editors, {"name": "a"}],
        "DELETE /api/datasets/{dataset}/columns?column=a": [editors],
        "GET /api/flows/{flow}/approvals": [editors],
        "POST /api/flows/{flow}/examples": [editors, {}],
        "POST /api/runs/{run}/example": [editors, {}],
        # Evaluations
        "POST /api/flows/{flow}/evaluations": [editors, {"dataset": "{dataset}"}],
        "POST /api/flows/{flow}/evaluations/estimate": [editors, {"dataset": "{dataset}"}],
        "GET /api/flows/{flow}/evaluations": [editors],
        "GET /api/evaluations/{evaluation}": [editors],
        "GET /api/evaluations/{evaluation}/rows": [editors],
        "GET /api/evaluations/{evaluation}/confusion": [editors],
        "GET /api/evaluations/{evaluation}/results": [editors],
        "POST /api/evaluations/{evaluation}/stop": [editors],
        "POST /api/evaluations/{evaluation}/resume": [editors],
        "DELETE /api/evaluations/{evaluation}": [editors],
        # Chat and MCP clients
        "GET /v1/models": [ANY_EDITOR | ANY_LIMITED],
        "GET /v1/models/{flow}": [runners],
        "POST /v1/chat/completions": [runners, chat],
        "POST /v1/responses": [runners, {"model": "{flow}", "input": "x"}],
        "POST /mcp": [ANY_EDITOR | ANY_LIMITED, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}],
        "POST /mcp/authoring": [ANY_EDITOR, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}],
        "GET /mcp/authoring": [ANY_EDITOR],
        "DELETE /mcp/authoring": [ANY_EDITOR],
        "GET /mcp": [ANY_EDITOR | ANY_LIMITED],
        "DELETE /mcp": [ANY_EDITOR | ANY_LIMITED],
        # Projects
        "GET /api/projects": [PROJECT_ADMINS],
        "PUT /api/projects/{project}/members/{group}": [PROJECT_ADMINS, {"role": "none"}],
        "PUT /api/flows/{flow}/project": [PROJECT_ADMINS if project else editors, {"project": project}],
        **{route: [ADMINS, {}] for route in _ONLY_FOR_ADMINS},
    }


# The routes whose path holds the caller's key. Each caller tries their own token or key there.
KEYED_ROUTES = {
    "GET /p/{share}/visits/{key}": [{"visitor"}],
    "GET /p/{share}/visits/{key}/events": [{"visitor"}],
    "GET /p/{share}/visits/{key}/files/{file}": [{"visitor"}],
    "POST /p/{share}/visits/{key}/questions/{interrupt}": [{"visitor"}, {"value": "x"}],
    "POST /p/{share}/visits/{key}/ratings/{turn}": [{"visitor"}, {"rating": None}],
    "POST /p/{share}/visits/{key}": [{"visitor"}, {"input": "x"}],
    "GET /d/{key}": [{"invitee"}],
    "GET /d/{key}/files/{file}": [{"invitee"}],
    "POST /d/{key}": [{"invitee"}, {"decision": "answer"}],
}

_ONLY_FOR_ADMINS = [
    "POST /api/first-account",
    "GET /api/audit",
    "POST /api/projects",
    "DELETE /api/projects/{name}",
    "PUT /api/project-connections/{type}/{name}",
    "GET /api/connections",
    "GET /api/settings/models",
    "GET /api/connections/{type}",
    "POST /api/connections/{type}",
    "GET /api/connections/{type}/{name}",
    "DELETE /api/connections/{type}/{name}",
    "POST /api/connections/{type}/{name}/test",
    "POST /api/connections/{type}/{name}/default",
    "POST /api/oauth/sign-in",
    "GET /api/oauth/callback",
    "GET /api/channels",
    "PUT /api/channels/{name}",
    "DELETE /api/channels/{name}",
    "POST /api/channels/{name}/test",
    "GET /api/collections",
    "GET /api/collections/{name}",
    "PUT /api/collections/{name}",
    "DELETE /api/collections/{name}",
    "PUT /api/collections/{name}/documents/{source}",
    "DELETE /api/collections/{name}/documents/{source}",
    "PUT /api/collections/{name}/folders/{folder}",
    "POST /api/collections/{name}/search",
]


def mcp_tools(project):
    """For each MCP tool, those who are let in, and its arguments."""
    runners = {"limited", *({"payroll-editor", *PROJECT_ADMINS} if project else {"editor", *ADMINS})}
    return {"{flow}": [runners, {"input": "x"}], "get_run": [runners, {"run": "{run}"}]}


# For the handlers that match each pattern, those who are let in. The services then keep each to their projects.
PAGE_EVENTS = {
    r".*\.setvar": set(),
    r"state\.(hydrate|hydrate_and_load|set_is_hydrated)|on_load_internal_state\..*": ANYONE,
    r"(shell|live|settings|profile|update_vars_internal|frontend_event_exception)_state\..*": ANY_ACCOUNT,
    r"(approval|inbox|run_page)_state\..*|run_state\.(show_on_run_page|refresh)": ANY_REVIEWER,
    r"(home|editor|launch|chat|versions|saved_tests|history|run|table|table_launch)_state\..*": ANY_EDITOR,
    r"(integrations|sharing)_state\..*": ANY_EDITOR,
    r"overview_state\..*": ANY_EDITOR,
    r"recovery_state\.on_navigate": ANY_REVIEWER,
    r"(recovery|limits)_state\..*": ANY_EDITOR,
    r"(publish|gate)_state\..*": ANY_EDITOR,
    r"(evaluate|evaluations?)_state\..*": ANY_EDITOR,
    r"datasets_state\..*": ANY_EDITOR,
    r"projects_state\..*": PROJECT_ADMINS,
    r"(connections|collections|people|groups|invite|audit)_state\..*": ADMINS,
}
