"""The gallery: flow files that are ready to run or rehearse."""

from pathlib import Path

from engine.flow.document import RawJson
from engine.flow.reading import read_file

FOLDER = Path(__file__).parent
GROUPS = {  # by what they are for, in the gallery's order
    "Start here": ["triage", "invoices", "blog-post"],
    "Ask a person first": ["two-sign-offs", "expenses", "mail-reply", "later"],
    "Give an agent tools": ["tools", "mcp", "skills"],
    "Talk with customers": ["support", "stages", "handoffs"],
    "Let several agents work together": ["panel", "supervisor", "routing", "specialists"],
    "Check and improve an answer": ["headline", "checks", "reflexion", "maths", "scored"],
    "Work with documents and data": ["retrieval", "indexing", "spreadsheet", "database", "api", "order-total"],
}


def examples() -> dict[str, RawJson]:
    return {name: read_file(FOLDER / f"{name}.json") for names in GROUPS.values() for name in names}
