"""The Use dialog's tab with a flow's monthly budget and its limit on runs at once."""

from dataclasses import dataclass

import reflex as rx

from engine.errors import WaylineError
from engine.services.flow_limits import WARNING_SHARE, FlowLimits, LimitSettings
from studio.backend import services
from studio.states.shell import call_service, id_from_url

LIMITS = "limits"  # the tab's name


@dataclass
class BudgetView:
    """What a flow has spent, against its budget."""

    flow_id: str = ""
    flow: str = ""
    text: str = ""
    has_budget: bool = False
    share: float = 0
    level: str = ""  # "near" or "reached"

    @classmethod
    def of(cls, limits: FlowLimits) -> "BudgetView":
        share = 1 if limits.is_used_up else limits.spent / limits.monthly_budget if limits.monthly_budget else 0
        level = "reached" if limits.is_used_up else "near" if share >= WARNING_SHARE else ""
        text = limits.describe_spending() + (". New runs are refused." if limits.is_used_up else "")
        return cls(limits.flow_id, limits.flow, text, limits.monthly_budget is not None, share, level)


class LimitsState(rx.State):
    """Sets the open flow's limits."""

    budget: BudgetView = BudgetView()
    runs: str = ""
    saved: dict[str, str] = {}  # the form's fields
    form_key: str = ""  # with another, the form is drawn anew
    error: str = ""
    is_saved: bool = False

    @rx.event
    async def save(self, form: dict[str, str]) -> None:
        """Only a field that was changed is saved, so that another tab's change to the other one stands."""
        changes = {name: form[name].strip() or None for name, was in self.saved.items() if form[name] != was}
        try:
            await call_service(self, services().limits.set, id_from_url(self), changes)
        except WaylineError as error:
            self.error, self.is_saved = str(error), False
            return
        await self._load()
        self.error, self.is_saved = "", True

    async def _load(self) -> None:
        limits = await call_service(self, services().limits.of_flow, id_from_url(self))
        self.budget, self.runs = BudgetView.of(limits), limits.describe_runs()
        values = {name: getattr(limits, name) for name in LimitSettings.model_fields}
        self.saved = {name: "" if value is None else f"{value:.15g}" for name, value in values.items()}
        self.form_key = f"{limits.flow_id} {values}"

    def _clear_messages(self) -> None:
        self.error, self.is_saved = "", False
