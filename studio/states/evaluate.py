"""The Evaluate dialog: a dataset, the variants, and what that will cost."""

import base64
import secrets
from asyncio import to_thread
from dataclasses import dataclass
from pathlib import PurePath

import reflex as rx

from engine.errors import WaylineError
from engine.services.evaluations import EvaluationRequest, Variant
from engine.sheets import read_sheet
from engine.workbench.batches import scheduling
from studio.backend import editor, services
from studio.states.evaluate_choices import (
    DatasetChoice,
    VersionChoice,
    dataset_choices,
    likeliest_input,
    version_choices,
)
from studio.states.shell import NextEvents, call_service, id_from_url, principal_of, query_param, set_query_params


@dataclass
class Rival:
    """A variant that the draft is compared with: another version, or the draft with another model."""

    title: str
    version: int = 0
    model: str = ""


class EvaluateState(rx.State):
    """The Evaluate dialog. The draft is always the first variant."""

    is_open: bool = False
    datasets: list[DatasetChoice] = []  # the chosen one first
    column: str = ""  # empty for the whole row
    notes: list[str] = []  # of the file that was uploaded
    versions: list[VersionChoice] = []
    rivals: list[Rival] = []
    is_naming_model: bool = False
    effects: bool = False
    has_scorers: bool = False
    estimate: str = ""
    blocker: str = ""  # why it cannot start
    error: str = ""  # of the last upload or start

    _key: str = ""  # so that a start that is sent twice makes one evaluation
    _version: int = 0  # of the draft that was estimated

    @rx.event
    async def on_navigate(self) -> None:
        """A link can open the dialog, with `evaluate` set to a dataset's id or to anything else."""
        self.is_open = False
        if (wanted := await query_param(self, "evaluate")) and await self._draft_version():
            await set_query_params(self, evaluate="")
            await self._open(wanted)

    @rx.event
    async def open(self) -> None:
        await self._open("")

    @rx.event
    def close(self) -> None:
        self.is_open = False

    @rx.event
    async def refresh(self) -> None:
        if self.is_open and await self._draft_version() not in (self._version, None):
            await self._estimate()

    @rx.event
    async def load_datasets(self) -> None:
        """For the scorers' forms, which offer their columns."""
        if not self.is_open:
            self.datasets = await call_service(self, dataset_choices, id_from_url(self), "")

    @rx.event
    async def choose_dataset(self, id: str) -> None:
        await self._choose_dataset(id)

    @rx.event
    async def upload(self, name: str, content: str) -> None:
        try:
            sheet = await to_thread(read_sheet, name, base64.b64decode(content))
            project = await call_service(self, services().projects.of_flow, id_from_url(self))
            dataset = await call_service(self, services().datasets.create, PurePath(name).stem, sheet, project=project)
        except WaylineError as error:
            self.error = str(error)
            return
        await self._choose_dataset(dataset.id)
        self.notes = sheet.notes

    @rx.event
    async def choose_column(self, column: str) -> None:
        self.column = column
        await self._estimate()

    @rx.event
    async def add_rival(self, choice: str) -> None:
        """`choice` is "version N", "model NAME", or "other" to name a model."""
        kind, _, name = choice.partition(" ")
        self.is_naming_model = kind == "other"
        known = [
            Rival(one.title, one.version) for one in self.versions if kind == "version" and str(one.version) == name
        ]
        if kind == "model" and name.strip():
            known = [Rival(f"Draft with {name.strip()}", model=name.strip())]
        self.rivals += [rival for rival in known if rival not in self.rivals]
        await self._estimate()

    @rx.event
    async def remove_rival(self, title: str) -> None:
        self.rivals = [rival for rival in self.rivals if rival.title != title]
        await self._estimate()

    @rx.event
    def toggle_effects(self) -> None:
        self.effects = not self.effects

    @rx.event
    async def start(self, form: dict[str, str]) -> NextEvents:
        if not (self.is_open and self.datasets):  # the second half of a double click
            return None
        at_once = int(form["concurrency"][:9]) if form["concurrency"].isdecimal() else 1
        request = self._request(int(form["version"]), min(max(at_once, 1), scheduling.MAX_CONCURRENCY))
        try:
            id = await services().evaluations.start(await principal_of(self), id_from_url(self), request)
        except WaylineError as error:
            self.error = str(error)
            return None
        self.is_open = False
        return rx.redirect(f"/evaluations/{id}")

    async def _draft_version(self) -> int | None:
        return await call_service(self, services().flows.draft_version, id_from_url(self))

    async def _open(self, dataset: str) -> None:
        flow_id = id_from_url(self)
        self.versions = await call_service(self, version_choices, flow_id)
        self.rivals = [Rival(choice.title, choice.version) for choice in self.versions if choice.is_baseline]
        self.effects, self.is_naming_model, self._key = False, False, secrets.token_hex(16)
        await self._choose_dataset(dataset)
        self.is_open = True

    async def _choose_dataset(self, id: str) -> None:
        flow_id = id_from_url(self)
        self.datasets, self.notes = await call_service(self, dataset_choices, flow_id, id), []
        self.column = await call_service(self, likeliest_input, flow_id, self.datasets[0].id) if self.datasets else ""
        await self._estimate()

    async def _estimate(self) -> None:
        flow_id = id_from_url(self)
        draft = await call_service(self, editor().drafts.latest, flow_id)
        self._version, self.has_scorers = draft.stored.version, bool(draft.document.scorers)
        self.estimate = self.blocker = self.error = ""
        if self.datasets and self.has_scorers:
            try:
                self.estimate = (
                    await call_service(self, services().evaluations.estimate, flow_id, self._request())
                ).text
            except WaylineError as error:
                self.blocker = str(error)

    def _request(self, version: int | None = None, concurrency: int = scheduling.CONCURRENCY) -> EvaluationRequest:
        draft = version or "draft"
        others = (Variant(rival.version or draft, rival.model or None) for rival in self.rivals)
        return EvaluationRequest(
            variants=[Variant(draft), *others],
            dataset=self.datasets[0].id,
            column=self.column or None,
            effects=self.effects,
            concurrency=concurrency,
            idempotency_key=self._key,
        )
