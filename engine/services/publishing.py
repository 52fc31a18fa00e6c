"""Publishing a version of a flow, and the names by which chat and MCP clients call the published flows."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from engine.blocking import block_on
from engine.errors import Conflict, FlowError, NotFound, Problem, did_you_mean
from engine.flow.document import Document, RawJson
from engine.flow.reading import name_of
from engine.flow.validation import validate
from engine.nodes.approval import approval_rules_of
from engine.runs.deciders import NEEDS_ACCOUNTS
from engine.runtime.definition.tools import Toolbox
from engine.services.flows import READ_FLOW, SavedFlow
from engine.services.permissions import ANY_PROJECT, FLOW, Permission, Principal, requires
from engine.store import Store
from engine.store.scopes import Scope
from engine.values import shorten
from engine.workbench.evaluations.verdicts import Verdict, verdict_on
from engine.workbench.testing.saved_tests import tests_of

MAX_REASON_LENGTH = 500


@dataclass(frozen=True)
class PublishedFlow:
    """The version of a flow that outside callers get."""

    id: str
    name: str  # such as ticket-triage; it ends in the id if another has the same title
    flow: RawJson
    since: float

    @cached_property
    def document(self) -> Document:
        return validate(self.flow)[0]

    @property
    def takes_fields(self) -> bool:
        """Whether its input is an object."""
        return (self.document.input_schema or {}).get("type") == "object"


@dataclass(frozen=True)
class PublishWarning:
    """A reason to think twice about publishing a version. It does not prevent it."""

    title: str
    detail: str


@dataclass(frozen=True)
class PublishReview:
    """What stands in the way of publishing a version, and what is only worth a second thought."""

    is_held_by_gate: bool
    failing_tests: list[PublishWarning]
    warnings: list[PublishWarning]


class PublishRefused(Conflict):
    """A version has not passed its gate, or fails a saved test where those must pass."""


class PublishingService:
    """Publishes and withdraws versions, and looks up what is published."""

    def __init__(self, store: Store, tools: Toolbox) -> None:
        self._store, self._tools = store, tools

    @requires(Permission.PUBLISH, on=FLOW)
    def review(self, principal: Principal, id: str, version: int) -> PublishReview:
        """What `publish` would find. Raises FlowError if the version has errors."""
        flow = self._load_publishable(id, version)
        verdict = self._verdict(id, version, flow)
        return PublishReview(
            bool(verdict and verdict.status != "passed"), list(_failing_tests(flow)), self._warnings(flow)
        )

    @requires(Permission.PUBLISH, on=FLOW)
    def publish(
        self,
        principal: Principal,
        id: str,
        version: int,
        *,
        reviewed: bool = False,
        tests_must_pass: bool = False,
        override: bool = False,
        reason: str = "",
    ) -> list[PublishWarning]:
        """Give outside callers this version, and return its warnings, unless the caller has `reviewed` those.

        Raises FlowError if it has errors. Raises PublishRefused if it has not passed its gate, or if `tests_must_pass`
        and one fails. An admin can `override` that, which is audited with the `reason`.
        """
        if override:
            principal.require(Permission.MANAGE_PROJECT, self._store.projects.of_flow(id))
        # A version never changes, so it is checked before the write, for which every run's commit would wait.
        flow = self._load_publishable(id, version)
        verdict = self._verdict(id, version, flow)
        tests = list(_failing_tests(flow)) if tests_must_pass or not reviewed else []
        obstacles = [verdict.message] if verdict and verdict.status != "passed" else []
        obstacles += [f"{test.title}." for test in tests[:10] if tests_must_pass]
        if obstacles and not override:
            raise PublishRefused(" ".join([*obstacles, _remedy(id, version, verdict)]))
        passed = f"Evaluation {verdict.evaluation}: {verdict.message}" if verdict and verdict.status == "passed" else ""
        why = [f"Reason: {shorten(reason, MAX_REASON_LENGTH)}"] if reason.strip() else []
        overridden = " ".join([*obstacles, *why]) if obstacles else ""
        self._store.versions.publish(id, version, actor=principal.account, note=passed, overridden=overridden)
        notes = [PublishWarning("It was published by an override", " ".join(obstacles))] if obstacles else []
        return [] if reviewed else [*notes, *tests, *self._warnings(flow)]

    @requires(Permission.PUBLISH, on=FLOW)
    def withdraw(self, principal: Principal, id: str) -> None:
        self._store.versions.publish(id, None, actor=principal.account)

    @requires(Permission.READ, on=ANY_PROJECT, limited_token=True)
    def all(self, principal: Principal) -> list[PublishedFlow]:
        return all_published(self._store, principal.scope(Permission.READ))

    @requires(Permission.READ, on=ANY_PROJECT, limited_token=True)
    def find(self, principal: Principal, name: str, idempotency_key: str | None = None) -> PublishedFlow:
        """Look a flow up by its name, or by anything that ends in its id. A shared name leads to neither flow.

        If the key has started a run under that name, the result is the flow as that run pinned it.
        """
        keyed = self._store.starts.with_key_in_any_flow(idempotency_key) if idempotency_key else []
        earlier = [run for run in keyed if READ_FLOW.allows(principal, self._store, run.flow_id)]
        for run in earlier:
            if name == _slug({"name": run.flow_name}) or name.rpartition("-")[2] == run.flow_id:
                return PublishedFlow(run.flow_id, name, json.loads(run.document), 0)
        found = _find_by_name(self.all(principal), name)  # it may have been renamed
        pinned = (replace(found, flow=json.loads(run.document)) for run in earlier if run.flow_id == found.id)
        return next(pinned, found)

    @requires(Permission.READ, on=FLOW)
    def preview(self, principal: Principal, flow: SavedFlow) -> PublishedFlow:
        """The flow as it is published, or else as its draft would be."""
        known, draft = self.all(principal), flow.raw()
        is_taken = any(_slug(other.flow) == _slug(draft) for other in known)
        would_be = PublishedFlow(flow.id, _slug(draft) + (f"-{flow.id}" if is_taken else ""), draft, flow.updated)
        return next((one for one in known if one.id == flow.id), would_be)

    def _load_publishable(self, id: str, version: int) -> RawJson:
        """Load a version, and raise FlowError if it has errors.

        Only an error in the file itself is refused, so the answer is the same in every process.
        """
        flow = json.loads(self._store.versions.document(id, version))
        if errors := _flow_errors(flow, None):
            raise FlowError(errors)
        return flow

    def _verdict(self, id: str, version: int, flow: RawJson) -> Verdict | None:
        return verdict_on(self._store, id, gate, version, flow) if (gate := self._store.gates.get(id)) else None

    def _warnings(self, flow: RawJson) -> list[PublishWarning]:
        tools = [
            PublishWarning("It cannot run with the tools loaded here", e.message)
            for e in _flow_errors(flow, self._tools)
        ]
        accounts = {account.name for account in self._store.accounts.all()}
        groups = {f"@{name}" for name, members in self._store.groups.all().items() if members}
        return [*tools, *_unknown_approvers(flow, accounts, groups)]


def all_published(store: Store, scope: Scope) -> list[PublishedFlow]:
    """The published flows, oldest first. One outside the scope has no part in their names."""
    found = [(row, json.loads(row.document)) for row in store.versions.all_published(scope)]
    slugs = [_slug(flow) for _, flow in found]
    counts = Counter(slugs)
    return [
        PublishedFlow(
            row.flow_id, slug if counts[slug] == 1 else f"{slug}-{row.flow_id}", flow, row.published or row.saved
        )
        for (row, flow), slug in zip(found, slugs, strict=True)
    ]


def _find_by_name(known: list[PublishedFlow], name: str) -> PublishedFlow:
    if found := next((one for one in known if name == one.name or name.rpartition("-")[2] == one.id), None):
        return found
    hint = did_you_mean(name[:80], (one.name for one in known)) or " Publish it in the studio, or check the name."
    raise NotFound(f'No published flow is called "{shorten(name)}".{hint}')


def _slug(flow: RawJson) -> str:
    """The flow's name in the characters that every client accepts, with room for an id within their limit of 64."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name_of(flow).casefold()) if not unicodedata.combining(c))
    return "-".join(re.findall(r"[a-z0-9]+", bare))[:50].rstrip("-") or "flow"


def _remedy(id: str, version: int, verdict: Verdict | None) -> str:
    if verdict and verdict.status == "not evaluated":
        return f"Evaluate it, in the studio or with `wayline gate run {id} --version {version}`. An admin can override."
    see = f"See /evaluations/{verdict.evaluation}. " if verdict and verdict.evaluation else ""
    return f"{see}An admin can override."


def _flow_errors(flow: RawJson, tools: Toolbox | None) -> list[Problem]:
    from engine.flow.checks import check  # networkx is slow to import

    return [problem for problem in check(flow, tools)[1] if problem.severity == "error"]


def _failing_tests(flow: RawJson) -> Iterator[PublishWarning]:
    for test in tests_of(flow):
        if departure := block_on(test.departure):
            yield PublishWarning(f"The test “{test.name}” fails", shorten(departure, 300))


def _unknown_approvers(flow: RawJson, accounts: set[str], groups: set[str]) -> Iterator[PublishWarning]:
    nodes = (node for _, holder in validate(flow)[0].with_sub_flows() for node in holder.all_nodes())
    for node, rules in ((one, rules) for one in nodes for rules in approval_rules_of(one)):
        if rules.quorum > 1 and not accounts:
            yield PublishWarning("It cannot run here", f"{node.title} has a quorum. {NEEDS_ACCOUNTS}")
        elif unknown := [name for name in rules.named_approvers() if name.casefold() not in accounts | groups]:
            if not accounts:
                effect = "There are no accounts yet, so anyone at this machine can decide it."
            elif unknown == rules.approvers and not rules.invite:
                effect = "Nobody can decide it. Correct the name, or have an admin add the account."
            else:
                effect = "Only its other approvers can decide it."
            noun = "account or group" if any(name.startswith("@") for name in unknown) else "account"
            yield PublishWarning(f"No {noun} is called {shorten(' or '.join(unknown), 120)}", f"{node.title}: {effect}")
