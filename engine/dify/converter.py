"""The conversion from end to end: read the file, build the flow, check it, and set aside the nodes that fail."""

from collections import Counter
from collections.abc import Iterator

from engine.dify.app import App, parse_export, refuse
from engine.dify.conversion import Conversion
from engine.dify.credentials import without_credentials
from engine.dify.endings import add_ending
from engine.dify.graph import Graph
from engine.dify.inputs import Inputs
from engine.dify.layout import COLUMN, spread_out
from engine.dify.nodes import convert_node
from engine.dify.nodes.memory import remembering_node
from engine.dify.notes import note_features, note_other_credentials, sticky_notes
from engine.dify.scope import Scope
from engine.dify.settings import Unconvertible
from engine.dify.wiring import Wiring
from engine.errors import Problem
from engine.flow.checks import check
from engine.flow.document import RawJson
from engine.flow.reading import read
from engine.flow.writing import export


def convert_file(data: bytes) -> tuple[RawJson, list[str]]:
    """The flow, which has no error but `unconverted`, and the notes on it."""
    try:
        app = App(without_credentials(parse_export(data)))
        flow, problems = _build_and_check(conversion := Conversion(app, {}))
        if refused := dict(_refusals(conversion, problems)):
            flow, problems = _build_and_check(conversion := Conversion(app, refused))
    except Unconvertible as error:
        refuse(f"is damaged: it has {error.original.replace('a node', 'a part', 1)}")
    if errors := [problem for problem in problems if _is_unexpected(problem)]:
        refuse(f"cannot be made into a flow. {errors[0].message.rstrip('.')}", "Mend the app in Dify.")
    # The notes say more about a removed secret than its warning does.
    return flow, [problem.message for problem in problems if problem.code != "removed-secret"] + conversion.notes()


def _is_unexpected(problem: Problem) -> bool:
    return problem.severity == "error" and problem.code != "unconverted"


def _refusals(conversion: Conversion, problems: list[Problem]) -> Iterator[tuple[str, Unconvertible]]:
    for problem in filter(_is_unexpected, problems):
        if node := conversion.owners.get(problem.node or ""):
            yield node.id, Unconvertible("a node whose settings are not valid here", problem.message)


def _build_and_check(conversion: Conversion) -> tuple[RawJson, list[Problem]]:
    app = conversion.app
    scope = Scope(conversion, Inputs(conversion), Graph(app, None), convert_node)
    wiring = Wiring(scope, app.start.position)
    add_ending(scope, wiring)
    if remember := remembering_node(scope):
        wiring.append(remember)
    if conversion.on_start:
        label = app.start.title or "Start"
        wiring.prepend({"id": conversion.new_id("begin"), "kind": "set", "label": label, "values": conversion.on_start})
    flow = {
        "name": app.about.text("name"),
        "description": app.about.text("description"),
        "input_schema": scope.inputs.schema(),
        "state": conversion.state,
        "flows": conversion.flows,
        **wiring.as_flow(),
    }
    _share_the_commonest_model(flow)
    note_other_credentials(conversion)
    note_features(conversion)
    flow["notes"] = [{"id": f"note-{n}", **note} for n, note in enumerate(_all_notes(conversion, flow), 1)]
    for part in (flow, *conversion.flows.values()):
        spread_out(part)
    flow = read(export(flow))  # canonical, and within the limits of a flow file
    return flow, check(flow)[1]


def _all_notes(conversion: Conversion, flow: RawJson) -> list[RawJson]:
    """The app's sticky notes, and left of Start, one for the notes of the conversion."""
    notes, (x, y) = sticky_notes(conversion.app), flow["layout"]["start"]
    if findings := conversion.notes():
        notes.append({"text": "\n\n".join(["Converted from Dify", *findings]), "position": [x - COLUMN, y]})
    return notes


def _share_the_commonest_model(flow: RawJson) -> None:
    """Make it the flow's model, so that it can be changed in one place."""
    nodes = [node for part in (flow, *flow["flows"].values()) for node in part["nodes"]]
    for node in nodes:  # the list grows as it is read
        nodes += node.get("steps", [])
    for model, _ in Counter(node["model"] for node in nodes if node.get("model")).most_common(1):
        flow["model"] = model
        for node in nodes:
            if node.get("model") == model:
                del node["model"]
