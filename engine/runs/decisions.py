"""A person's answer to an interrupt, and whether it fits what was asked."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from engine.errors import WaylineError, did_you_mean
from engine.files.display import with_file_names
from engine.labels import in_words
from engine.runtime.definition.schemas import schema_mismatch
from engine.runtime.journal.decisions import BREAKPOINT
from engine.values import to_json, validate_argument

UNEDITED: Any = object()  # the default of an argument that replaces a value, since None is a value too


class Decision(BaseModel):
    """A person's approval, rejection, choice or answer.

    Leave `value` out to approve what was shown. A `value` of null is an edit like any other. To choose, give the name
    of one of the request's `choices` as the `value`. A rejection or a choice can carry a `suggestion`: what the value
    should have been.

    At a breakpoint, "approve" goes on, and "step" stops again before the next node. `value` replaces the node's input,
    and `state` sets variables. `breakpoints` replaces the run's own: each is a node's id, after the names of the
    sub-flows that it is in.
    """

    model_config = ConfigDict(extra="forbid", defer_build=True)

    decision: Literal["approve", "reject", "answer", "choose", "step"]
    value: JsonValue = None
    comment: str | None = None
    suggestion: JsonValue = None
    state: dict[str, JsonValue] | None = None
    breakpoints: list[list[str]] | None = None

    def validate_against(self, request: dict[str, Any], by: str) -> dict[str, Any]:
        """The fields of the `decision` event. Raises WaylineError unless it fits the `interrupt` event."""
        node, kind, has_value = f'"{request["node"]}"', request["kind"], "value" in self.model_fields_set
        record = {"decision": self.decision, "comment": validate_argument(self.comment or "", "The comment"), "by": by}
        value = validate_argument(self.value, "The decision")
        if kind == BREAKPOINT:
            return record | self._pass_breakpoint(request, value if has_value else request["value"])
        if self.decision == "step" or self.state is not None or self.breakpoints is not None:
            raise WaylineError(f"{node} is not at a breakpoint. Only there can one step, or change the state.")
        if self.suggestion is not None:
            if self.decision not in ("reject", "choose"):
                raise WaylineError('A "suggestion" goes with a rejection or a choice. Give an edit as the "value".')
            suggestion = validate_argument(self.suggestion, "The suggestion")
            words = in_words(with_file_names(suggestion), "\n")
            comment = f"{record['comment']}\n\nSuggested edit:\n{words}"
            record |= {"suggestion": suggestion, "comment": validate_argument(comment.lstrip(), "The comment")}
        if self.decision == "reject":
            return record
        if self.decision == "choose":
            return {**record, "choice": _validate_choice(value, request.get("choices", []), node)}
        if kind in ("approval", "tool"):
            if self.decision == "answer":
                raise WaylineError(f"{node} asks for approval, not for an answer. Approve or reject it.")
            has_value = has_value and to_json(value) != to_json(request["value"])
            if has_value and not request["editable"]:
                raise WaylineError(f"{node} does not allow edits. Approve the value as it is, or reject it.")
            if has_value and (reason := schema_mismatch(value, request.get("schema"))):
                raise WaylineError(f"The edited arguments do not fit the tool: {reason}.")
            if has_value and request.get("quorum", 1) > 1:  # the others have yet to see it
                record["decision"] = "edit"
        elif kind == "ask" and self.decision == "approve":
            raise WaylineError(f"{node} asks a question, so there is nothing to approve. Answer it, or reject it.")
        elif self.decision == "answer" and not has_value:
            raise WaylineError('An answer needs a "value".')
        elif reason := schema_mismatch(value, request.get("schema")):
            raise WaylineError(f"The answer does not fit what {node} asks for: {reason}.")
        return {**record, "value": value} if has_value else record

    def _pass_breakpoint(self, request: dict[str, Any], value: JsonValue) -> dict[str, Any]:
        """The fields of a decision at a breakpoint. It is never "approve", so nothing takes it for a yes."""
        if self.decision not in ("approve", "step"):
            raise WaylineError(f'"{request["node"]}" is at a breakpoint. Approve it to go on, or cancel the run.')
        fields: dict[str, Any] = {"decision": "step" if self.decision == "step" else "continue"}
        if to_json(value) != to_json(request["value"]):
            if not request["editable"]:
                raise WaylineError("A join takes what its edges bring. Edit a value at a breakpoint before it.")
            fields["value"] = value
        if self.state:
            fields["state"] = validate_argument(self.state, "The state")
        if self.breakpoints is not None:
            fields["breakpoints"] = validate_argument(self.breakpoints, "The list of breakpoints")
        return fields


def _validate_choice(value: JsonValue, choices: list[str], node: str) -> str:
    if not choices:
        raise WaylineError(f"{node} offers no further choices.")
    if not isinstance(value, str) or value not in choices:
        hint = did_you_mean(value, choices) if isinstance(value, str) else ""
        raise WaylineError(f"{node} has no such choice.{hint} Its choices are: {', '.join(choices)}.")
    return value
