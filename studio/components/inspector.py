"""The panel that edits the selected node, or the flow itself."""

import reflex as rx

from engine import limits
from studio.components.basics import callout, edit_button, edit_icon, icon, labelled, status
from studio.components.widgets import Download, Field, FilePicker, KindIcon
from studio.editing.form import Input, Section
from studio.states.editor import EditorState
from studio.states.history import Listed
from studio.states.run import RunState

shown = EditorState.inspection


def inspector() -> rx.Component:
    delete = edit_icon("trash-2", "Delete this node", "change", {"op": "delete", "nodes": [shown.node]})
    update = edit_button(icon("refresh-cw"), "Update from the saved flow", action="update", given={"node": shown.node})
    return rx.el.aside(
        rx.el.header(
            KindIcon.create(icon=shown.icon, kind=shown.kind),
            rx.el.div(rx.el.h2(shown.title), rx.el.p(shown.about)),
            rx.cond(shown.node, delete),
        ),
        rx.el.div(
            rx.foreach(shown.problems, lambda problem: callout(problem.message, problem.severity)),
            rx.foreach(shown.form.main, _section),
            rx.cond(shown.node == "", _skill_files()),
            callout(shown.note, "note"),
            rx.cond(shown.has_update, update),
            rx.cond(shown.can_be_tried, _try_box()),
            rx.el.details(
                rx.el.summary("Advanced", rx.cond(shown.form.uses_advanced, rx.el.span("in use", class_name="tag"))),
                rx.el.div(rx.foreach(shown.form.advanced, _section), class_name="stack"),
                key=shown.kind,
            ),
            rx.cond(shown.node == "", rx.cond(RunState.recent, _recent_runs())),
            class_name="stack",
        ),
        class_name="inspector",
        aria_label="Inspector",
    )


def _field(input: Input) -> rx.Component:
    return Field.create(
        input=input,
        node=shown.node,
        names=shown.names,
        models=EditorState.models,
        refusals=EditorState.refusals,
        key=f"{EditorState.form_key} {input.path}",
    )


def _section(section: Section) -> rx.Component:
    group = rx.el.fieldset(
        rx.el.legend(section.title),
        rx.el.small(section.help),
        rx.cond(section.row_name, _rows(section), rx.el.div(rx.foreach(section.inputs, _field), class_name="grid")),
    )
    return rx.cond(section.title, group, rx.foreach(section.inputs, _field))


def _rows(section: Section) -> rx.Component:
    def edit(action: str, index: int = 0) -> dict[str, object]:
        return {"node": shown.node, "path": [section.name], "action": action, "index": index}

    def row(inputs: list[Input], index: int) -> rx.Component:
        name = f"{section.row_name} {index + 1}"
        return rx.el.div(
            rx.el.div(rx.foreach(inputs, _field), class_name="grid"),
            rx.el.div(
                edit_icon("x", f"Remove {name}", "rows", edit("remove", index)),
                edit_icon("arrow-up", f"Move {name} up", "rows", edit("up", index), disabled=index == 0),
            ),
            class_name="row",
            role="group",
            aria_label=name,
        )

    return rx.fragment(
        rx.foreach(section.rows, row),
        edit_button(icon("plus"), f"Add {section.row_name}", look="small", action="rows", given=edit("add")),
    )


def _skill_files() -> rx.Component:
    def download(name: str) -> rx.Component:
        return Download.create(icon("download"), name, path=f"/api/flows/{EditorState.flow_id}/skills/{name}")

    pick = FilePicker.create(
        icon("upload"),
        "Import a SKILL.md or ZIP",
        limit=limits.SKILL_BYTES,
        edit="skill",
    )
    return rx.el.div(pick, rx.foreach(shown.skills, download), class_name="chips")


def _try_box() -> rx.Component:
    text = rx.el.input(
        placeholder="Type a text to see its route", on_change=EditorState.try_route, key=EditorState.form_key
    )
    return rx.el.div(labelled("Try it", text), rx.el.output(EditorState.tried), class_name="try")


def _recent_runs() -> rx.Component:
    def line(run: Listed) -> rx.Component:
        return rx.el.button(
            status(run.status),
            rx.el.span(rx.cond(run.outcome, run.outcome, run.input), class_name="outcome"),
            rx.el.small(run.when),
            on_click=RunState.show(run.id),
            aria_current=run.id == RunState.run_id,
        )

    every = rx.el.a("All runs", href=f"/runs?flow={EditorState.flow_id}", class_name="link")
    return rx.el.section(
        rx.el.header(rx.el.h3("Recent runs"), every), rx.foreach(RunState.recent, line), class_name="recent"
    )
