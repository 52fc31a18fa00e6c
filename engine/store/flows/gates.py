"""A flow's gate: what a version must score before it is published."""

import time
from collections.abc import Callable

from pydantic import BaseModel

from engine.flow.document import RawJson
from engine.store.audit import actor_name, record
from engine.store.db.database import Database
from engine.store.flows.versions import get_flow


class Gate(BaseModel):
    """A dataset, and the least mean that each of some scorers must give on it."""

    dataset: str  # its id. It may have been deleted since.
    dataset_name: str
    dataset_revision: int  # when the gate was set, as is its size
    dataset_size: int
    column: str | None  # the input, if that is not the whole row
    minimums: dict[str, float]  # by scorer
    scorers_from: RawJson  # a flow that has only the pinned scorers, with their judges
    scorers_version: int  # of the flow, from which they were pinned
    set_by: str = ""
    set_at: float = 0

    def describe(self) -> str:
        """One line for the audit log."""
        minimums = ", ".join(f"{name} at least {least:g}" for name, least in self.minimums.items())
        input = f'the column "{self.column}"' if self.column else "the whole row"
        rows = f'"{self.dataset_name}" ({self.dataset_size:,} rows, with {input} as input)'
        return f"{minimums} on {rows}, by the scorers of version {self.scorers_version}"


class GateStore:
    """Reads and changes gates. Each is kept in its flow's row."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, flow_id: str) -> Gate | None:
        with self._database.read() as session:
            return _parse(get_flow(session, flow_id).gate)

    def change(self, flow_id: str, make: Callable[[Gate | None], Gate | None], *, actor: str | None) -> None:
        """Replace a gate with what `make` gives for it, which may refuse. None stands for no gate."""
        with self._database.write() as session:
            flow = get_flow(session, flow_id)
            new = make(old := _parse(flow.gate))
            if new:
                new.set_by, new.set_at = actor_name(actor), time.time()
                detail = new.describe() + (f". Before: {old.describe()}" if old else "")
                record(session, actor, "changed the gate of" if old else "set a gate on", flow.name, detail)
            elif old:
                record(session, actor, "removed the gate of", flow.name, old.describe())
            flow.gate = new.model_dump_json() if new else None


def _parse(stored: str | None) -> Gate | None:
    return Gate.model_validate_json(stored) if stored else None
