"""A chat's memory. In Dify, each model sees the whole chat. Here, an agent remembers only its own turns.

The two are the same in a chat with one such model and one answer. Any other keeps the chat in its state.
"""

from engine.dify.app import App, DifyNode
from engine.dify.scope import Place, Scope
from engine.dify.values import tag
from engine.flow.document import RawJson

_TURNS = 50
_HISTORY = "@history"


def memory_fields(place: Place, instructions: str) -> RawJson:
    """An agent's `memory`, and its `instructions` with the chat so far if that is kept in the state."""
    app, window = place.conversion.app, place.settings.section("memory").section("window")
    if not _remembers(app, place.node):
        return {"instructions": instructions, "memory": False}
    turns = max(window.number("size", _TURNS), 1) if window.get("enabled") else _TURNS
    if not _shares_history(app):
        if window.get("enabled"):
            place.note(f"It remembers as much of the chat as fits the model, and not only the last {turns} turns.")
        return {"instructions": instructions}
    history = f"state.{place.conversion.declare(_HISTORY, 'history', [], 'array[object]')}"
    transcript = (
        f"{{% if {history} %}}\n\nThe conversation so far:{{% for turn in {history}[-{turns}:] %}}\n"
        "User: {{ turn.user }}\nAssistant: {{ turn.assistant }}{% endfor %}{% endif %}"
    )
    return {"instructions": instructions + transcript, "memory": False}


def remembering_node(scope: Scope) -> RawJson | None:
    """The last node of a chat that keeps its history in the state."""
    conversion = scope.conversion
    if not (_shares_history(conversion.app) and (query := scope.inputs.system("query"))):
        return None
    key = conversion.declare(_HISTORY, "history", [], "array[object]")
    turns = tag(f'state.{key}[-{_TURNS - 1}:] + [{{"user": {query.expression}, "assistant": input}}]')
    return {"id": conversion.new_id("remember"), "kind": "set", "label": "Remember this turn", "values": {key: turns}}


def _remembers(app: App, node: DifyNode) -> bool:
    if node.type == "agent":  # which has the setting even when it is off
        return app.is_chat and node.settings.section("memory").is_on("window")
    return app.is_chat and node.type in ("llm", "parameter-extractor") and bool(node.settings.get("memory"))


def _shares_history(app: App) -> bool:
    nodes = [node for node in app.nodes.values() if _remembers(app, node)]
    is_simple = len(nodes) == len(app.of_type("answer")) == 1 and nodes[0].type != "parameter-extractor"
    return bool(nodes) and not (is_simple and not nodes[0].parent)
