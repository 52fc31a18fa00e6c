"""A designer's own breakpoints and pins."""

from collections.abc import Collection

from pydantic import JsonValue

from engine.errors import NotFound, WaylineError
from engine.services.permissions import FLOW, Permission, Principal, requires
from engine.store import Store
from engine.store.debugging import Debugging, MarkType, Pin
from engine.values import validate_argument

__all__ = ["Debugging", "DebuggingService", "MarkType", "Pin"]


class DebuggingService:
    """Keeps each account's marks on a flow's nodes, under the editor's keys. Only the editor starts runs with them."""

    def __init__(self, store: Store) -> None:
        self._store, self._marks = store, store.debug_marks

    @requires(Permission.READ, on=FLOW)
    def marks(self, principal: Principal, flow_id: str) -> list[tuple[str, str]]:
        """The key and the type of each of the principal's marks."""
        return self._marks.all(flow_id, principal.account or "")

    @requires(Permission.READ, on=FLOW)
    def get_pin(self, principal: Principal, flow_id: str, key: str) -> Pin | None:
        return self._marks.pin(flow_id, principal.account or "", key)

    @requires(Permission.RUN, on=FLOW)
    def outcome_of(self, principal: Principal, flow_id: str, run: str, path: str) -> Pin:
        """How a step of one of the flow's runs ended, as a pin."""
        if self._store.projects.locate("run", run).flow_id != flow_id:
            raise NotFound("This flow has no run with that id. Run the flow, and pin one of its steps.")
        ends = [event for event in self._store.journal.iterate(run) if event.type == "node_end" and event.path == path]
        end = ends[-1] if ends else {}
        if "port" not in end or end["port"] == "failed" or "rejected_by" in end:
            raise WaylineError("This step has no output to pin. Choose one that has finished.")
        return Pin(end["output"], end.get("ports", [end["port"]]), end.get("parts"), run)

    @requires(Permission.RUN, on=FLOW)
    def add_breakpoint(self, principal: Principal, flow_id: str, key: str) -> None:
        self._marks.put(flow_id, principal.account or "", key)

    @requires(Permission.RUN, on=FLOW)
    def add_pin(self, principal: Principal, flow_id: str, key: str, pin: Pin) -> None:
        validate_argument(pin.output, "The output")
        self._marks.put(flow_id, principal.account or "", key, pin)

    @requires(Permission.RUN, on=FLOW)
    def edit_pin(self, principal: Principal, flow_id: str, key: str, output: JsonValue) -> None:
        """Replace a pin's output. It keeps its route."""
        if (pin := self.get_pin(principal, flow_id, key)) is None:
            raise NotFound("This node is no longer pinned. Pin one of its steps first.")
        self.add_pin(principal, flow_id, key, pin._replace(output=output, parts=None))

    @requires(Permission.RUN, on=FLOW)
    def remove(
        self, principal: Principal, flow_id: str, keys: Collection[str] | None = None, type: MarkType | None = None
    ) -> None:
        """Remove the principal's marks: all, or those with these keys and this type."""
        self._marks.remove(flow_id, principal.account or "", keys, type)
