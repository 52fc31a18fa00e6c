"""The flow's output: a chat's answers, one after the other, or the variables of a workflow's end nodes."""

from engine.dify.app import DifyNode
from engine.dify.conversion import Conversion
from engine.dify.outputs import has_structured_output
from engine.dify.scope import Place, Scope
from engine.dify.values import Value, tag
from engine.dify.wiring import Wiring
from engine.graph.topology import END


def answers_key(conversion: Conversion, container: DifyNode) -> str:
    """The variable of the state that collects the answers which are given inside an iteration or a loop."""
    key = conversion.declare((container.id, "@answers"), f"{conversion.id_of(container)}_answers", "", "string")
    conversion.on_start[key] = ""
    return key


def add_ending(scope: Scope, wiring: Wiring) -> None:
    """Connect the top graph to End. It gets a last node only if its answers or its ends have to be put together."""
    graph, conversion, app = scope.graph, scope.conversion, scope.conversion.app
    answers = app.of_type("answer")
    holders = {app.containers_of(answer)[-1] for answer in answers if answer.parent}
    type = "answer" if answers or app.is_chat else "end"
    last = [node for node in graph.running_order() if node.type == type or node in holders]
    if not holders and _exactly_one_runs(scope, last):
        if len(last) == 1 and _only_repeats_a_model(scope, last[0]):
            wiring.replace_with_end(last[0])  # so that the model's words are streamed
        else:
            for node in last:
                wiring.connect(node.id, "source", END)
        return
    end = Place(scope, app.start, is_after_all=True)
    results = [
        Value("state").at(answers_key(conversion, node)) if node in holders else end.result_of(node) for node in last
    ]
    if type == "answer":
        template = "".join(tag(result.or_else('""')) for result in results)
    else:
        template = tag(f"dict({', '.join(f'**({result.or_else(str({}))})' for result in results)})")
    label = "All answers" if type == "answer" else "All outputs"
    wiring.gather({"id": conversion.new_id("result"), "kind": "template", "label": label, "template": template})


def _exactly_one_runs(scope: Scope, nodes: list[DifyNode]) -> bool:
    graph, ids = scope.graph, {node.id for node in nodes}
    if len(nodes) == 1 and graph.has_run(nodes[0].id, None):
        return True
    return not graph.has_parallel_branches and {id for id, _ in graph.open_handles()} == ids


def _only_repeats_a_model(scope: Scope, answer: DifyNode) -> bool:
    graph = scope.graph
    match [edge for edge in graph.edges if answer.id in (edge.source, edge.target)]:
        case [edge] if (model := graph.nodes.get(edge.source)) and model.type in ("llm", "agent"):
            is_plain = not (model.settings.text("error_strategy") or has_structured_output(model))
            repeats = answer.settings.text("answer").strip() == f"{{{{#{model.id}.text#}}}}"
            return is_plain and repeats and not answer.settings.text("desc")
    return False
