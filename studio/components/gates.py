"""A flow's gate in the Evaluations panel, the form that sets it, and the Publish dialog."""

import reflex as rx

from engine.services.publishing import MAX_REASON_LENGTH, PublishWarning
from studio.components.basics import actions, after_save_button, button, callout, icon, labelled, status, submit
from studio.components.widgets import Form, Modal
from studio.states.gate import GateState, MinimumField
from studio.states.publishing import PublishState, VerdictView
from studio.states.versions import VersionsState


def gate_section() -> rx.Component:
    gate = GateState.gate
    none = rx.fragment(
        rx.el.p(
            "With a gate, a version is published only if it reaches minimum scores on a dataset.", class_name="muted"
        ),
        after_save_button(icon("shield-check"), "Set a gate…", on_ready=GateState.edit),
    )
    dataset = rx.cond(
        gate.verdict.status == "no dataset",
        gate.dataset_name,
        rx.el.a(gate.dataset_name, href=f"/datasets/{gate.dataset}"),
    )
    next_step = rx.cond(gate.verdict.status == "not evaluated", "Evaluate and publish…", "Publish the draft")
    present = rx.fragment(
        rx.el.p("To be published, a version needs ", rx.el.strong(gate.minimums), " on ", dataset, "."),
        rx.el.small(f"The scorers are pinned as they were in version {gate.scorers_version}."),
        rx.foreach(gate.notes, lambda note: callout(note, "warning")),
        _verdict(gate.verdict),
        after_save_button(
            icon("rocket"),
            rx.cond(gate.is_published, "The draft is published", next_step),
            disabled=gate.is_published,
            on_ready=VersionsState.publish,
            snapshots=True,
        ),
        actions(
            rx.cond(
                gate.may_override, button("Remove the gate", variant="quiet small", on_click=GateState.remove(False))
            ),
            after_save_button("Change the gate…", variant="small", on_ready=GateState.edit),
        ),
    )
    is_loaded = GateState.router.url.path.split("/")[2] == gate.flow_id
    content = rx.el.section(
        rx.el.h3("Gate"), rx.cond(gate.dataset, present, none), class_name="stack publish-gate", aria_label="Gate"
    )
    return rx.cond(is_loaded, content)


def gate_dialog() -> rx.Component:
    dataset = rx.el.select(
        rx.foreach(GateState.datasets, lambda one: rx.el.option(one.title, value=one.id, key=one.id)),
        value=GateState.dataset,
        on_change=GateState.choose_dataset,
    )
    column = rx.el.select(
        rx.el.option("The whole row, as an object", value=""),
        rx.foreach(GateState.columns, lambda name: rx.el.option(name, value=name)),
        value=GateState.column,
        on_change=GateState.choose_column,
    )
    repin = rx.el.div(
        rx.el.label("Pin the draft's scorers instead", html_for="repin"),
        rx.el.input(id="repin", type="checkbox", checked=GateState.repin, on_change=GateState.toggle_repin),
        rx.el.small(f"They differ from those of version {GateState.gate.scorers_version}, which the gate has now."),
        class_name="field",
        data_control="switch",
    )
    form = Form.create(
        labelled("Dataset", dataset),
        labelled("Input", column),
        rx.cond(GateState.gate.has_other_scorers, repin),
        rx.foreach(GateState.minimums, _minimum_field),
        rx.el.small(
            "A minimum is a mean from 0 to 1, so write 0.9 for 90%. An empty one is not checked. The gate pins the "
            "scorers, so no version passes by changing them. Only an admin can weaken or remove a gate."
        ),
        callout(GateState.error),
        actions(button("Cancel", on_click=GateState.close), submit("Save the gate", "save", "primary")),
        on_send=GateState.save,
    )
    lacking = rx.el.p("A gate needs a dataset and a scorer. Choose Evaluate… to add them.", class_name="muted")
    is_ready = rx.Var.create(GateState.datasets) & (rx.Var.create(GateState.minimums) | GateState.repin)
    return Modal.create(
        rx.cond(is_ready, form, lacking),
        open=GateState.is_editing,
        heading="Gate on publishing",
        on_close=GateState.close,
    )


def publish_dialog() -> rx.Component:
    state, verdict = PublishState, PublishState.verdict
    can_evaluate = (state.estimate != "") & ((verdict.status == "not evaluated") | (verdict.status == "failed"))
    evaluate = rx.el.div(
        rx.el.small(state.estimate),
        rx.cond(
            verdict.status == "failed",
            button(icon("gauge"), "Evaluate again", on_click=state.evaluate),
            button(icon("gauge"), "Run the evaluation", variant="primary", on_click=state.evaluate),
        ),
        class_name="line",
    )
    gate = rx.el.section(
        rx.el.h3("Gate"), _verdict(verdict), rx.cond(can_evaluate, evaluate), class_name="publish-gate"
    )
    problems = rx.el.section(
        rx.el.h3("Problems"),
        rx.el.ul(rx.foreach(state.problems, _problem_row), class_name="list", tab_index=0, aria_label="Problems"),
    )
    cancel = button("Cancel", on_click=state.close)
    reason = rx.el.input(name="reason", max_length=MAX_REASON_LENGTH, auto_complete="off")
    override = Form.create(
        labelled("Reason to override", reason, "As an admin, you can publish it anyway. The audit log will say so."),
        actions(cancel, submit("Publish anyway", "override", "danger")),
        on_send=state.confirm,
    )
    ask_admin = rx.fragment(rx.el.small("Only an admin can publish it as it is."), actions(cancel))
    go_on = rx.cond(
        state.problems, submit("Publish anyway", "publish", "danger"), submit("Publish", "publish", "primary")
    )
    return Modal.create(
        rx.cond(
            state.fails_tests,
            rx.el.p("It fails a saved test. Mend the flow, or remove the test if it is out of date."),
            rx.cond(~state.is_held_back, rx.el.p("Outside callers would get it as it is.")),
        ),
        rx.cond(verdict.status, gate),
        rx.cond(state.problems, problems),
        callout(state.error),
        rx.cond(
            state.is_held_back,
            rx.cond(state.may_override, override, ask_admin),
            Form.create(actions(cancel, go_on), on_send=state.confirm),
        ),
        open=(state.version != 0) & (state.router.url.path.split("/")[2] == state.flow_id),
        heading=f"Publish version {state.version}?",
        class_name="confirmation",
        on_close=state.close,
    )


def _verdict(verdict: VerdictView) -> rx.Component:
    badge = rx.match(
        verdict.status,
        ("passed", status("completed", "Passed")),
        ("failed", status("failed", "Not passed")),
        ("running", status("running", "Running")),
        ("no dataset", status("failed", "No dataset")),
        status("paused", "Not evaluated"),
    )
    link = rx.el.a("Open the comparison", href=verdict.link, target="_blank")  # the dialog stays, to publish from
    return rx.el.div(
        rx.el.div(badge, rx.cond(verdict.link, link)),
        rx.el.p(verdict.message, role="status"),
        rx.foreach(verdict.scores, lambda score: rx.el.small(score)),
        class_name="gate-verdict",
    )


def _minimum_field(minimum: MinimumField) -> rx.Component:
    control = rx.el.input(
        name=f"minimum {minimum.scorer}", type="number", min=0, max=1, step="any", default_value=minimum.value
    )
    return rx.el.div(labelled(f"Minimum for {minimum.scorer}", control, minimum.latest), key=minimum.scorer)


def _problem_row(problem: PublishWarning) -> rx.Component:
    return rx.el.li(rx.el.div(rx.el.div(rx.el.strong(problem.title), rx.el.small(problem.detail))))
