"""The overview's shape. Each `query` is the query string that makes the run list show exactly those runs."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

from engine.periods import Unit
from engine.runs.results import Status
from engine.store.runs.totals import Total

STATUSES: tuple[Status, ...] = get_args(Status)


class Figures(BaseModel):
    """Some runs: how many have each status, and what they have used."""

    runs: dict[str, int] = Field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    cost: float = 0
    tokens: int = 0
    query: str

    @property
    def count(self) -> int:
        return sum(self.runs.values())

    def add(self, total: Total) -> None:
        self.runs[total.status] += total.runs
        self.cost = round(self.cost + total.cost, 12)  # without the noise of binary fractions
        self.tokens += total.tokens


class FlowFigures(Figures):
    """The runs of one flow."""

    flow: str = Field(description="Its name.")
    flow_id: str | None
    kind: Literal["saved", "deleted", "unsaved"]


class Bucket(Figures):
    """The runs that started in one hour, day, week, month or year, or in the part of it that the period covers."""

    since: datetime
    until: datetime | None


class Failure(BaseModel):
    """The runs of one flow that failed at one node for one cause. `type`, `message` and `run` are the latest one's."""

    flow: str
    flow_id: str | None
    is_published: bool = Field(description="Whether the flow has a published version, on which these could run again.")
    node: str | None
    cause: str
    count: int
    type: str
    message: str
    run: str
    first: datetime
    last: datetime
    query: str


class Waiting(BaseModel):
    """The requests that the same people may decide. Its `query` also fits the inbox."""

    deciders: str = Field(description='Accounts and @groups, such as "@finance, ana", or "anyone".')
    count: int
    oldest: datetime
    query: str


class Overview(BaseModel):
    """The runs that started in a period, and what waits now."""

    since: datetime | None
    until: datetime | None
    total: Figures
    flows: list[FlowFigures] = Field(description="The busiest first.")
    failures: list[Failure] = Field(description="The largest groups of runs that need attention, largest first.")
    needs_attention: int = Field(description="The failed runs that were neither rejected nor replaced.")
    rejected: int
    waiting: list[Waiting] = Field(description="Whatever the period. The longest wait is first.")
    unit: Unit
    series: list[Bucket]
    evaluations: Figures = Field(description="The runs of evaluations, which are in no other figure.")
