"""The page of one evaluation."""

import reflex as rx

from studio import confirmations
from studio.components.basics import icon, icon_button, loading
from studio.components.confirmation import confirmation
from studio.components.evaluation_widgets import Comparison
from studio.components.shell import crumb, not_found, shell
from studio.components.widgets import Download, Popover
from studio.states.evaluation import EvaluationState

is_ready = ~EvaluationState.is_missing & (EvaluationState.router.url.path.split("/")[2] == EvaluationState.id)

_FORMATS = {"csv": "CSV", "xlsx": "Excel", "jsonl": "JSON Lines"}


def evaluation_page() -> rx.Component:
    edit = rx.el.a(
        icon("pencil"),
        rx.el.span("Edit the flow", class_name="optional"),
        aria_label="Edit the flow",
        href=f"/flows/{EvaluationState.flow_id}",
        class_name="button",
    )
    gone = rx.cond(
        EvaluationState.is_missing,
        not_found("evaluation", "It may have been deleted."),
        rx.el.main(loading(), class_name="page"),
    )
    return shell(
        rx.cond(is_ready, _comparison(), gone),
        confirmation(confirmations.prompt_to_delete_evaluation, EvaluationState.delete(True)),
        title_content=[rx.cond(is_ready, crumb(rx.el.h1(EvaluationState.name)))],
        tools=[rx.cond(is_ready & EvaluationState.flow_id, edit)],
        refresh=[EvaluationState.refresh],
    )


def _comparison() -> rx.Component:
    downloads = (
        Download.create(label, path=f"/api/evaluations/{EvaluationState.id}/results?as={form}", class_name="quiet")
        for form, label in _FORMATS.items()
    )
    return Comparison.create(
        Popover.create(rx.el.span(icon("download"), "Download"), *downloads, class_name="button"),
        icon_button("trash-2", "Delete this evaluation", on_click=EvaluationState.delete(False)),
        evaluation=EvaluationState.evaluation,
        variants=EvaluationState.variants,
        matrices=EvaluationState.matrices,
        rows=EvaluationState.rows,
        params=EvaluationState.params,
        on_narrow=EvaluationState.narrow,
        on_stop=EvaluationState.stop,
        on_resume=EvaluationState.resume,
    )
