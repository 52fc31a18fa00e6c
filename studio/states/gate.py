"""A flow's gate in the Evaluations panel, and the form that sets it."""

from dataclasses import dataclass, field

import reflex as rx

from engine.errors import NotFound, WaylineError
from engine.services import Principal
from studio import confirmations
from studio.backend import services
from studio.states.confirming import confirm_or_ask
from studio.states.evaluate_choices import DatasetChoice, dataset_choices, latest_scores, likeliest_input
from studio.states.publishing import VerdictView
from studio.states.shell import NextEvents, ShellState, call_service, id_from_url, query_param, set_query_params
from studio.states.side import is_panel_open


@dataclass
class GateView:
    """A gate, and how the draft stands with it. Without a gate, it has no `dataset`."""

    flow_id: str = ""
    draft: int = 0
    dataset: str = ""
    dataset_name: str = ""
    minimums: str = ""
    scorers_version: int = 0
    has_other_scorers: bool = False
    notes: list[str] = field(default_factory=list)
    verdict: VerdictView = field(default_factory=VerdictView)
    may_override: bool = False
    is_published: bool = False  # the draft


@dataclass
class MinimumField:
    """A scorer, its minimum so far, and in words what it last gave."""

    scorer: str
    value: str
    latest: str


class GateState(rx.State):
    """Shows, sets and removes the gate of the open flow."""

    gate: GateView = GateView()
    is_editing: bool = False
    datasets: list[DatasetChoice] = []
    dataset: str = ""
    columns: list[str] = []
    column: str = ""
    repin: bool = False
    minimums: list[MinimumField] = []
    error: str = ""

    @rx.event
    async def refresh(self) -> None:
        await self._reload()

    @rx.event
    async def on_navigate(self) -> None:
        """A link can open the form, with `gate` set to a dataset's id or to anything else."""
        self.is_editing = False
        wanted = await query_param(self, "gate")
        if wanted and await call_service(self, services().flows.draft_version, id_from_url(self)):
            await set_query_params(self, gate="")
            await self._reload()
            await self._open(wanted)

    @rx.event
    async def edit(self) -> None:
        await self._open("")

    @rx.event
    def close(self) -> None:
        self.is_editing = False

    @rx.event
    async def choose_dataset(self, id: str) -> None:
        await self._choose(id)
        await self._list_minimums(repin=self.repin)

    @rx.event
    def choose_column(self, column: str) -> None:
        self.column = column

    @rx.event
    async def toggle_repin(self) -> None:
        await self._list_minimums(repin=not self.repin)

    @rx.event
    async def save(self, form: dict[str, str]) -> NextEvents:
        if not self.is_editing:
            return None
        given = {one.scorer: form.get(f"minimum {one.scorer}", "").strip() for one in self.minimums}
        try:
            minimums = {scorer: float(text) for scorer, text in given.items() if text}
            options = {"column": self.column or None, "repin": self.repin}
            await call_service(self, services().gates.set, id_from_url(self), self.dataset, minimums, **options)
        except ValueError:
            self.error = "A minimum is a number from 0 to 1, such as 0.9."
        except WaylineError as error:
            self.error = str(error)
        else:
            self.is_editing = False
            await self._reload()
            return ShellState.show_notice("A version now needs a passing evaluation to be published.")
        return None

    @rx.event
    async def remove(self, has_confirmed: bool) -> None:
        if await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_remove_gate, id_from_url(self)):
            await call_service(self, services().gates.remove, id_from_url(self))
            await self._reload()

    async def _open(self, dataset: str) -> None:
        id = id_from_url(self)
        gate = await call_service(self, services().gates.get, id)
        self.datasets = await call_service(self, dataset_choices, id, gate.dataset if gate else dataset)
        await self._choose(self.datasets[0].id if self.datasets else "")
        await self._list_minimums(repin=False)
        self.is_editing, self.error = True, ""

    async def _choose(self, dataset: str) -> None:
        """The input is the gate's own, or else the one that an evaluation would take, so that evaluations count."""
        id, chosen = id_from_url(self), next((one for one in self.datasets if one.id == dataset), None)
        self.dataset, self.columns, self.column = (chosen.id, chosen.columns, "") if chosen else ("", [], "")
        gate = await call_service(self, services().gates.get, id)
        if gate and gate.dataset == dataset:
            self.column = gate.column if gate.column in self.columns else ""
        elif chosen:
            self.column = await call_service(self, likeliest_input, id, dataset)

    async def _list_minimums(self, *, repin: bool) -> None:
        gates, id = services().gates, id_from_url(self)
        gate = await call_service(self, gates.get, id)
        scorers = gate.scorers if gate and not repin else await call_service(self, gates.draft_scorers, id)
        known = {scorer: f"{least:g}" for scorer, least in gate.minimums.items()} if gate else {}
        latest = await call_service(self, latest_scores, id, self.dataset)
        self.repin = repin
        self.minimums = [MinimumField(scorer, known.get(scorer, ""), latest.get(scorer, "")) for scorer in scorers]

    async def _reload(self) -> None:
        id = id_from_url(self)
        if id != self.gate.flow_id:
            self.is_editing = False
        draft = is_panel_open(self, "evaluations") and await call_service(self, services().flows.draft_version, id)
        if draft and (gate := await call_service(self, _view, id, draft)) != self.gate:
            self.gate = gate


def _view(principal: Principal, id: str, draft: int) -> GateView:
    gates = services().gates
    if not (gate := gates.get(principal, id)):
        return GateView(id, draft)
    try:
        verdict = VerdictView.of(gates.verdict(principal, id, draft))
    except NotFound:  # the draft has just been replaced, which brings another refresh
        verdict = VerdictView()
    return GateView(
        id,
        draft,
        gate.dataset,
        gate.dataset_name,
        ", ".join(f"{scorer} at least {least:g}" for scorer, least in gate.minimums.items()),
        gate.scorers_version,
        gate.has_other_scorers,
        gate.notes,
        verdict,
        gates.may_override(principal, id),
        services().flows.get(principal, id).published == draft,
    )
