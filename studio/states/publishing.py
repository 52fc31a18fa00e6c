"""The Publish dialog, which opens when a version has warnings, fails a test, or has not passed its gate."""

from dataclasses import dataclass, field

import reflex as rx

from engine.errors import WaylineError
from engine.services import Principal
from engine.services.publishing import PublishRefused, PublishWarning
from engine.workbench.evaluations.verdicts import Verdict
from studio.backend import services
from studio.states.live import force_refresh
from studio.states.shell import NextEvents, ShellState, call_service, id_from_url, principal_of

_PROBLEMS_SHOWN = 50


@dataclass
class VerdictView:
    """How a version stands with its gate. Without a gate it has no status."""

    status: str = ""
    message: str = ""
    link: str = ""  # to the evaluation
    scores: list[str] = field(default_factory=list)  # of a version that passes, since the message has the others

    @classmethod
    def of(cls, verdict: Verdict | None) -> "VerdictView":
        if not verdict:
            return cls()
        scores = [f"{one.scorer}: {one.mean:.3g}, and needs {one.minimum:g}" for one in verdict.scores if one.passed]
        return cls(
            verdict.status, verdict.message, f"/evaluations/{verdict.evaluation}" if verdict.evaluation else "", scores
        )


class PublishState(rx.State):
    """The dialog is open while it has a `version`. A yes counts once, and only for that."""

    flow_id: str = ""
    version: int = 0
    problems: list[PublishWarning] = []
    fails_tests: bool = False
    verdict: VerdictView = VerdictView()
    estimate: str = ""
    may_override: bool = False
    error: str = ""

    @rx.var
    def is_held_back(self) -> bool:
        return self.fails_tests or self.verdict.status not in ("", "passed")

    @rx.event
    async def refresh(self) -> None:
        await self._reload()

    @rx.event
    def close(self) -> None:
        self.version = 0

    @rx.event
    async def evaluate(self) -> None:
        if self.version:
            try:
                await services().gates.evaluate(await principal_of(self), self.flow_id, self.version)
                self.error = ""
            except WaylineError as error:
                self.error = str(error)
            await self._reload()

    @rx.event
    async def confirm(self, form: dict[str, str]) -> NextEvents:
        if not (version := self.version):
            return None
        override, reason = form.get("action") == "override", form.get("reason", "")
        try:
            await call_service(self, _publish, self.flow_id, version, override, reason)
        except WaylineError as error:
            await self._reload()
            self.error = "" if isinstance(error, PublishRefused) and self.is_held_back else str(error)
            return None
        self.version = 0
        await force_refresh(self)
        return ShellState.show_notice(f"Outside callers now get version {version}.")

    async def _reload(self) -> None:
        if id_from_url(self) != self.flow_id:
            self.version = 0
        if not self.version:
            return
        verdict = VerdictView.of(await call_service(self, services().gates.verdict, self.flow_id, self.version))
        if verdict != self.verdict:
            self.verdict = verdict
        if verdict.status in ("not evaluated", "failed") and not (self.estimate or self.error):
            self.estimate, self.error = await call_service(self, _estimate_or_error, self.flow_id, self.version)


async def publish_or_ask(state: rx.State, version: int) -> bool:
    """Publish a version of the open flow, or else open the dialog. Returns whether it did the first.

    Raises FlowError if the version has errors.
    """
    id = id_from_url(state)
    review = await call_service(state, services().publishing.review, id, version)
    if not (review.warnings or review.failing_tests or review.is_held_by_gate):
        await call_service(state, _publish, id, version, False, "")
        return True
    dialog = await state.get_state(PublishState)
    dialog.flow_id, dialog.version, dialog.estimate, dialog.error = id, version, "", ""
    dialog.problems = [*review.failing_tests, *review.warnings][:_PROBLEMS_SHOWN]
    dialog.fails_tests = bool(review.failing_tests)
    dialog.may_override = await call_service(state, services().gates.may_override, id)
    await dialog._reload()
    return False


def _estimate_or_error(principal: Principal, id: str, version: int) -> tuple[str, str]:
    """What the gate's evaluation of a version would cost, or else why it cannot run."""
    try:
        return services().gates.plan(principal, id, version)[1].text, ""
    except WaylineError as error:
        return "", str(error)


def _publish(principal: Principal, id: str, version: int, override: bool, reason: str) -> None:
    services().publishing.publish(
        principal, id, version, reviewed=True, tests_must_pass=True, override=override, reason=reason
    )
