"""A flow's history beside the canvas, and the comparison of one version with the draft."""

import json
from asyncio import to_thread
from dataclasses import dataclass
from itertools import islice

import reflex as rx

from engine.errors import FlowError
from engine.flow.document import RawJson
from engine.services import Principal
from engine.services.flows import FlowVersion
from engine.times import format_time
from studio import confirmations
from studio.backend import services
from studio.editing.cards import ViewJson
from studio.editing.comparison import Change, changes_between, graph_diff
from studio.states.confirming import confirm_or_ask
from studio.states.publishing import publish_or_ask
from studio.states.shell import NextEvents, ShellState, call_service, id_from_url
from studio.states.side import is_panel_open

_CHANGES_SHOWN = 200


@dataclass
class VersionItem:
    """One line of a flow's history."""

    version: int
    when: str

    @classmethod
    def of(cls, row: FlowVersion) -> "VersionItem":
        saved = format_time(row.saved)
        return cls(row.version, f"{saved}; published by {row.published_by}" if row.published else saved)


class VersionsState(rx.State):
    """The Versions panel: compares, publishes and withdraws versions."""

    entries: list[VersionItem] = []
    draft: int = 0
    published: int = 0
    compared: int = 0
    graph: ViewJson = {}
    changes: list[Change] = []

    _flow_id: str = ""

    @rx.event
    async def refresh(self) -> None:
        await self._reload()

    @rx.event
    async def compare(self, version: int) -> None:
        """Show how the draft differs from a version. 0 goes back to the draft."""
        self.compared = 0
        if version and version != self.draft:
            old, new = await call_service(self, _load_version_and_draft, id_from_url(self), version)
            self.changes = await to_thread(lambda: list(islice(changes_between(old, new), _CHANGES_SHOWN)))
            self.graph, self.compared = await to_thread(graph_diff, old, new), version

    @rx.event
    async def publish(self, version: int) -> NextEvents:
        try:
            if not await publish_or_ask(self, version):
                return None
        except FlowError as error:
            return ShellState.show_notice(
                f"A version with errors cannot be published. {error.problems[0].message}", True
            )
        await self._reload()
        return ShellState.show_notice(f"Outside callers now get version {version}.")

    @rx.event
    async def withdraw(self, has_confirmed: bool) -> NextEvents:
        if not await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_withdraw, id_from_url(self)):
            return None
        await call_service(self, services().publishing.withdraw, id_from_url(self))
        await self._reload()
        return ShellState.show_notice("No version is published.")

    async def _reload(self) -> None:
        flows, id = services().flows, id_from_url(self)
        if not (is_panel_open(self, "versions") and await call_service(self, flows.draft_version, id)):
            self.compared = 0
            return
        flow, rows = await call_service(self, flows.get, id), await call_service(self, flows.history, id)
        if (id, flow.version) != (self._flow_id, self.draft):
            self.compared = 0
        self._flow_id, self.draft, self.published = id, flow.version, flow.published or 0
        if (entries := [VersionItem.of(row) for row in rows]) != self.entries:
            self.entries = entries


def _load_version_and_draft(principal: Principal, id: str, version: int) -> tuple[RawJson, RawJson]:
    flows = services().flows
    return json.loads(flows.document(principal, id, version)), flows.get(principal, id).raw()
