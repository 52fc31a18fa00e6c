"""The nodes that choose a branch, which become routers."""

from engine.dify.conditions import any_or_all
from engine.dify.graph import cases_of
from engine.dify.nodes.model_settings import model_name
from engine.dify.outputs import CLASS_VARIABLES
from engine.dify.scope import Place, in_text
from engine.dify.settings import REFERENCE, Unconvertible
from engine.dify.values import tag
from engine.flow.document import RawJson


def if_else(place: Place) -> RawJson:
    ports = place.scope.graph.ports[place.node.id]
    routes = [
        {
            "name": ports[case.text("case_id") or case.text("id")],
            "match": "expression",
            "value": any_or_all(place, case),
        }
        for case in cases_of(place.settings)
    ]
    return {"kind": "router", "routes": routes, "default": ports["false"]}


def question_classifier(place: Place) -> RawJson:
    """An intent router. As in Dify, what fits no class goes to the first."""
    settings, ports = place.settings, place.scope.graph.ports[place.node.id]
    if not (classes := {one.text("id"): one.text("name") for one in settings.sections("classes")}):
        raise Unconvertible("a classifier without classes", "Put a router with intent routes here.")
    # A route's description is no template, so a class that reads a variable is spelled out beside the question.
    guidance = [settings.text("instruction").strip()]
    guidance += [f"{ports[id]} means: {name}" for id, name in classes.items() if REFERENCE.search(name)]
    question = tag(in_text(place.value(settings.selector("query_variable_selector"))))
    if preamble := "\n".join(filter(None, guidance)):
        question = f"{place.text(preamble)}\n\nThe message to route:\n{question}"
    if settings.is_on("vision"):
        place.note("The router is given the text, and no images.")
    if any(map(place.is_read, CLASS_VARIABLES)):
        _name_the_classes(place)
    return {
        "kind": "router",
        "on": question,
        "routes": [
            {"name": ports[id], "match": "intent", "value": REFERENCE.sub("…", name)} for id, name in classes.items()
        ],
        "default": ports[next(iter(classes))],
        "history": bool(settings.get("memory")),
        "model": model_name(place, settings.section("model")),
    }


def _name_the_classes(place: Place) -> None:
    """A router passes its input on, so a node on each of its branches gives the class's variables."""
    for one in place.settings.sections("classes"):
        values = {name: place.text(one.text(key)) for name, key in CLASS_VARIABLES.items() if place.is_read(name)}
        id = place.id(place.scope.graph.ports[place.node.id][one.text("id")])
        place.scope.relays[place.node.id, one.text("id")] = {"id": id, "kind": "template", "template": values}
