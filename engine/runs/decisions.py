"""A person's answer to an interrupt, and whether it fits what was asked."""

import getpass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from engine.errors import WaylineError
from engine.values import checked, to_json


class Decision(BaseModel):
    """Leave `value` out to approve what was shown. A `value` of null is an edit like any other."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    decision: Literal["approve", "reject", "answer"]
    value: JsonValue = None
    comment: str | None = None

    def as_record(self, asked: dict[str, Any], by: str) -> dict[str, Any]:
        """What goes into the journal. `asked` is the `interrupt` event."""
        if self.decision == "answer":
            raise WaylineError(f'"{asked["node"]}" asks for approval, not for an answer. Approve or reject it.')
        try:
            record = {"decision": self.decision, "comment": checked(self.comment or ""), "by": by}
            value = checked(self.value)
        except ValueError as error:
            raise WaylineError(f"The decision {error}.") from None
        is_edit = "value" in self.model_fields_set and to_json(value) != to_json(asked["value"])
        if self.decision == "reject" or not is_edit:
            return record
        if not asked["editable"]:
            raise WaylineError(f'"{asked["node"]}" does not allow edits. Approve the value as it is, or reject it.')
        return {**record, "value": value}


def local_user() -> str:
    """Without accounts, whoever decides is the person who runs this process."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "someone"
