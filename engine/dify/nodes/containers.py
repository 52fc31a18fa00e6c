"""Iterations and loops. A body that is one chain becomes their steps, and any other a sub-flow."""

from dataclasses import replace

from engine.dify.conditions import any_or_all
from engine.dify.graph import Graph
from engine.dify.inputs import constant_of
from engine.dify.layout import COLUMN
from engine.dify.scope import Place, Scope
from engine.dify.settings import selectors_in
from engine.dify.values import tag, verbatim
from engine.dify.wiring import Wiring
from engine.flow.document import RawJson

_FLATTENED = '{0} if {0} | reject("sequence") | list else {0} | sum(start=[])'


def iteration(place: Place) -> RawJson:
    settings, body = place.settings, _body(place)
    over = tag(place.value(settings.selector("iterator_selector")).without_null("[]"))
    output = _end_of(body).value(settings.selector("output_selector"))
    steps = _steps(body, tag(output.or_else("none")))
    results = "output"
    if (mode := settings.text("error_handle_mode")) in ("continue-on-error", "remove-abnormal-output"):
        step = steps[0] if len(steps) == 1 else {"id": place.id("item"), "kind": "pipeline", "steps": steps}
        steps = [step | {"fallback": step.get("fallback") or "{{ none }}"}]
        results = '(output | reject("none") | list)' if mode == "remove-abnormal-output" else results
    if settings.get("flatten_output", True) and (output.is_list or not output.type):
        results = _FLATTENED.format(results)
    # The variables of an inner loop are in the state, which all items share.
    is_parallel = settings.get("is_parallel") and all(node.type != "loop" for node in body.graph.nodes.values())
    return {
        "kind": "map",
        "over": over,
        "concurrency": max(settings.number("parallel_nums", 10), 1) if is_parallel else 1,
        "steps": steps,
        "output": None if results == "output" else tag(results),
    }


def loop(place: Place) -> RawJson:
    """A loop, after a step that sets its variables. Each round's result says whether the loop is over."""
    settings, body = place.settings, _body(place)
    end, conditions = _end_of(body), settings.items("break_conditions")
    stops = [f"({any_or_all(end, settings, 'break_conditions')})"] if conditions else []
    stops += [end.result_of(node).or_else("false") for node in body.graph.nodes.values() if node.type == "loop-end"]
    steps = _steps(body, tag(f"true if {' or '.join(stops)} else false" if stops else "false"))
    rounds = {"kind": "loop", "steps": steps, "max_rounds": max(settings.number("loop_count", 10), 1)}
    rounds["until"] = "output" if stops else None
    initial = {
        place.loop_variable(place.node, one.text("label")): place.template(one.selector("value"))
        if one.text("value_type") == "variable"
        else verbatim(constant_of(one.get("value"), one.text("var_type")))
        for one in settings.sections("loop_variables")
    }
    before = [{"id": place.id("variables"), "kind": "set", "values": initial}] if initial else []
    if conditions and not any(owner in body.graph.nodes for owner, *_ in selectors_in(conditions)):
        rounds = _unless_done(place, rounds)
    return {"kind": "pipeline", "steps": [*before, {"id": place.id("body"), **rounds}]} if before else rounds


def _unless_done(place: Place, rounds: RawJson) -> RawJson:
    """Dify also tests before the first round. A router cannot be a step, so a map over one item or none does that."""
    if place.node.parent:  # where the map would hide the outer item
        place.note("Its condition is tested after each round, and not also before the first.")
        return rounds
    over = tag(f"[] if {any_or_all(place, place.settings, 'break_conditions')} else [input]")
    return {"kind": "map", "over": over, "steps": [{"id": place.id("rounds"), **rounds}]}


def loop_end(place: Place) -> RawJson:
    return {"kind": "template", "template": True}


def _body(place: Place) -> Scope:
    outer, graph = place.scope, Graph(place.conversion.app, place.node)
    body = Scope(outer.conversion, outer.inputs, graph, outer.convert_node, place, is_sub_flow=not graph.is_chain)
    return body if body.is_sub_flow else replace(body, tools=outer.tools)


def _end_of(body: Scope) -> Place:
    assert body.outer
    return Place(body, body.outer.node, is_after_all=True)


def _steps(body: Scope, result: str) -> list[RawJson]:
    """The steps that run a body, and then give the template `result`."""
    container = body.outer
    assert container
    last = {"id": container.id("result"), "kind": "template", "template": result}
    if not body.is_sub_flow:
        steps = [body.convert_node(Place(body, node)) for node in body.graph.running_order()]
        return steps if steps and result == tag(f"nodes.{steps[-1]['id']}") else [*steps, last]
    x, y = min((node.position for node in body.graph.nodes.values()), default=(0, 0))
    wiring = Wiring(body, (x - COLUMN * 2 // 3, y))
    wiring.gather(last)
    if body.captured:
        wiring.prepend({"id": container.id("inputs"), "kind": "template", "template": "{{ input }}"})
    body.conversion.flows[container.id()] = {"name": container.node.title, **wiring.as_flow()}
    return [{"id": container.id("flow"), "kind": "flow", "flow": container.id(), "input": body.captured or None}]
