"""Digests that say whether two evaluations tested the same flow with the same tools, or scored it alike."""

import hashlib
import inspect
import json
from pathlib import Path
from typing import Any

from engine.flow.document import RawJson
from engine.flow.writing import canonical
from engine.runtime.definition.tools import ToolFunction
from engine.workbench.evaluations.scorers import pin_scorers

_IGNORED_BY_RUNS = {"format", "$schema", "layout", "notes", "tests", "scorers"}


def content_digest(flow: RawJson) -> str:
    """The digest of all that a run of the flow depends on."""
    return digest(_without_ignored(canonical(flow)))


def scorers_digest(flow: RawJson) -> str:
    """The digest of the flow's scorers, with their judges."""
    return digest(
        [
            pinned.model_dump(exclude={"judge"}) | {"judge": pinned.judge and content_digest(pinned.judge)}
            for pinned in pin_scorers(flow)
        ]
    )


def tool_digest(tool: ToolFunction[..., Any]) -> str | None:
    """The digest of the file that defines a tool, which also has its helpers and constants. It blocks."""
    try:
        return hashlib.sha256(Path(inspect.getfile(inspect.unwrap(tool.function))).read_bytes()).hexdigest()
    except (OSError, TypeError):  # it was not defined in a file
        return None


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _without_ignored(flow: RawJson) -> RawJson:
    kept = {key: value for key, value in flow.items() if key not in _IGNORED_BY_RUNS}
    return kept | {"flows": {name: _without_ignored(inner) for name, inner in flow.get("flows", {}).items()}}
