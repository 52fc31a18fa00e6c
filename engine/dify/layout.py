"""Positions on the canvas. Dify's are kept, but cards are taller here, so one that would be covered moves down."""

from engine.flow.document import RawJson
from engine.graph.topology import END, START

Position = tuple[int, int]
COLUMN, ROW = 300, 130
_WIDTH, _GAP = 240, 16
_CARD, _PORT, _TERMINAL = 116, 26, 44  # heights
_NOTE_LINE, _NOTE_LINE_BYTES, _TALLEST_NOTE = 20, 32, 420


def spread_out(flow: RawJson) -> None:
    """Move a flow's nodes and notes down, as far as is needed for none to overlap."""
    notes = {note["id"]: note for note in flow.get("notes", [])}
    heights = {node["id"]: _node_height(node) for node in flow["nodes"]} | {START: _TERMINAL, END: _TERMINAL}
    heights |= {id: _note_height(note["text"]) for id, note in notes.items()}
    positions = flow["layout"] | {id: note["position"] for id, note in notes.items()}
    placed: list[tuple[int, int]] = []  # the left and the bottom of each
    for id, (x, y) in sorted(positions.items(), key=lambda item: item[1][1]):
        y = max([y, *(bottom + _GAP for left, bottom in placed if abs(left - x) < _WIDTH - _GAP)])
        placed.append((x - (_WIDTH // 2 if id == START else 0), y + heights[id]))  # Start is narrow
        if id in notes:
            notes[id]["position"] = [x, y]
        else:
            flow["layout"][id] = [x, y]


def _node_height(node: RawJson) -> int:
    ports = len(node.get("routes", ())) + len(node.get("branches", ())) + ("default" in node)
    return _CARD + ports * _PORT + sum(_node_height(step) + _GAP for step in node.get("steps", ()))


def _note_height(text: str) -> int:
    lines = sum(len(line.encode()) // _NOTE_LINE_BYTES + 1 for line in text.splitlines())
    return min(max(lines + 2, 5) * _NOTE_LINE, _TALLEST_NOTE)
