"""The editor's Evaluations panel, and the dialog that starts an evaluation."""

import reflex as rx

from engine.sheets import TABLE_BYTES
from studio.components.basics import actions, after_save_button, button, callout, icon, labelled, status, submit, tag
from studio.components.evaluation_widgets import ModelNameInput, Scorers
from studio.components.gates import gate_section
from studio.components.side import side_panel
from studio.components.tables import concurrency_field
from studio.components.widgets import FilePicker, Form, Modal, TimeAgo
from studio.states.evaluate import EvaluateState, Rival
from studio.states.evaluations import EvaluationItem, EvaluationsState

_CONTAINED = "Off, nothing is sent or written: mail, SQL writes and the like give their sample, or fail the row."
_LIVE = (
    "Every row will really send its mail, write to its databases and call its tools. "
    "A row still ends at its first approval."
)


def evaluations_panel() -> rx.Component:
    none = rx.el.p(
        "Run the flow over a table of examples and score each answer. After a change, see which rows got better or "
        "worse, and whether that could be chance.",
        class_name="muted",
    )
    older = button("Show older ones", variant="quiet small", on_click=EvaluationsState.show_older)
    listed = rx.fragment(
        rx.el.div(rx.foreach(EvaluationsState.items, _evaluation_link), class_name="choices evaluations"),
        rx.cond(EvaluationsState.has_older, older),
    )
    is_loaded = EvaluationsState.router.url.path.split("/")[2] == EvaluationsState.flow_id
    content = rx.fragment(
        after_save_button(icon("gauge"), "Evaluate…", variant="primary", on_ready=EvaluateState.open),
        rx.cond(is_loaded, rx.cond(EvaluationsState.items, listed, none)),
        gate_section(),
    )
    return side_panel("evaluations", "gauge", "Evaluations", "Is the new version better?", content)


def evaluate_dialog() -> rx.Component:
    scorers = Scorers.create(datasets=EvaluateState.datasets[:1])
    return Modal.create(
        _dataset_fields(),
        rx.cond(EvaluateState.datasets, rx.fragment(scorers, _variants(), _start_form()), callout(EvaluateState.error)),
        open=EvaluateState.is_open,
        heading="Evaluate this flow",
        on_close=EvaluateState.close,
        class_name="wide evaluate",
    )


def _evaluation_link(item: EvaluationItem) -> rx.Component:
    return rx.el.a(
        rx.el.div(
            rx.el.strong(item.variants),
            rx.foreach(item.scores, lambda score: rx.el.span(score)),
            rx.cond(item.progress, rx.el.span(status(item.status), " ", item.progress)),
            rx.el.small(item.source, " · ", TimeAgo.create(time=item.created)),
        ),
        icon("chevron-right"),
        href=f"/evaluations/{item.id}",
    )


def _dataset_fields() -> rx.Component:
    upload = FilePicker.create(icon("upload"), "Upload a table", limit=TABLE_BYTES, on_pick=EvaluateState.upload)
    chosen = EvaluateState.datasets[0]
    dataset = rx.el.select(
        rx.foreach(EvaluateState.datasets, lambda one: rx.el.option(one.title, value=one.id, key=one.id)),
        value=chosen.id,
        on_change=EvaluateState.choose_dataset,
    )
    column = rx.el.select(
        rx.el.option("The whole row, as an object", value=""),
        rx.foreach(chosen.columns, lambda name: rx.el.option(name, value=name)),
        value=EvaluateState.column,
        on_change=EvaluateState.choose_column,
    )
    first = rx.el.p(
        "Start with a CSV, Excel or JSON Lines file that has one example in each row: an input, and perhaps the right "
        "answer. It is saved as a dataset.",
        class_name="muted",
    )
    return rx.fragment(
        rx.el.div(rx.cond(EvaluateState.datasets, labelled("Dataset", dataset), first), upload, class_name="line"),
        rx.foreach(EvaluateState.notes, lambda note: callout(note, "warning")),
        rx.cond(EvaluateState.datasets, labelled("Input", column)),
    )


def _variants() -> rx.Component:
    def chip(rival: Rival) -> rx.Component:
        return rx.el.button(
            rival.title,
            icon("x"),
            type="button",
            class_name="tag",
            aria_label=f"Remove {rival.title}",
            on_click=EvaluateState.remove_rival(rival.title),
            key=rival.title,
        )

    versions = rx.foreach(
        EvaluateState.versions, lambda one: rx.el.option(f"{one.title}, {one.saved}", value=f"version {one.version}")
    )
    add = rx.el.select(
        rx.el.option("Compare with…", value=""),
        rx.cond(EvaluateState.versions, rx.el.optgroup(versions, label="Another version")),
        rx.el.option("Another model…", value="other"),
        value="",
        on_change=EvaluateState.add_rival,
        aria_label="Compare with",
    )
    return rx.el.section(
        rx.el.h3("Variants"),
        rx.el.div(tag("Draft"), rx.foreach(EvaluateState.rivals, chip), add, class_name="chips"),
        rx.cond(
            EvaluateState.is_naming_model,
            ModelNameInput.create(on_name=lambda name: EvaluateState.add_rival(f"model {name}")),
        ),
        class_name="variants",
        aria_label="Variants",
    )


def _start_form() -> rx.Component:
    effects = rx.el.div(
        rx.el.label("Let it act on other systems", html_for="effects"),
        rx.el.input(
            id="effects", type="checkbox", checked=EvaluateState.effects, on_change=EvaluateState.toggle_effects
        ),
        rx.cond(~EvaluateState.effects, rx.el.small(_CONTAINED)),
        class_name="field",
        data_control="switch",
    )
    return Form.create(
        effects,
        rx.cond(EvaluateState.effects, rx.el.div(callout(_LIVE, "warning"))),
        rx.el.details(rx.el.summary("Advanced"), concurrency_field()),
        callout(rx.cond(EvaluateState.has_scorers, EvaluateState.estimate, "Add a scorer first."), "note"),
        callout(rx.cond(EvaluateState.error, EvaluateState.error, EvaluateState.blocker)),
        actions(submit("Start the evaluation", "start", "primary", "play", disabled=EvaluateState.estimate == "")),
        on_send=EvaluateState.start,
        uses_draft=True,
    )
