"""An edit, as a page sends it. The page keeps it until it is acknowledged, so one may come twice, or after a gap."""

import base64
import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from engine.flow.document import Raw
from engine.runs.blocking import block_on
from engine.runtime.tools import Toolbox
from engine.store import Store
from engine.workbench.past import Past
from engine.workbench.recording import record, with_test
from engine.workbench.testing import tests_of
from studio.editing.entries import EditRows, SetField
from studio.editing.open_flow import OpenFlow
from studio.editing.outline import find
from studio.editing.sub_flows import CopyIn
from studio.editing.supplies import Supplies


class SentEdit(BaseModel):
    sender: str  # one load of one page
    number: int
    after: str  # the receipt of the edit before it, if its page still waits for that
    flow: str
    within: str
    seen: int  # the version that the person had before them
    action: Literal["change", "field", "rows", "update", "skill", "undo", "redo", "restore", "add test", "remove test"]
    content: dict[str, Any] = {}
    warning: str = ""  # what applying it found that the person should know

    def is_due(self, done: Mapping[str, int]) -> bool:
        """`done` has the number of each sender's last edit that was dealt with."""
        sender, _, number = self.after.partition(" ")
        return done.get(self.sender, 0) < self.number and done.get(sender, 0) >= int(number or 0)

    @property
    def receipt(self) -> str:
        return f"{self.sender} {self.number}"

    @property
    def field(self) -> str:
        return ".".join(map(str, self.content.get("path", ())))

    def apply(self, flow: OpenFlow, store: Store, tools: Toolbox) -> str | None:
        """Blocks. Returns the node to select, if there is one."""
        flow.refresh()
        # The stamp outlives a restart, after which a page's own saved edits must not look like someone else's.
        sender, number, since = (flow.row.stamp or "nobody 0 0").rsplit(" ", 2)
        is_ours = sender == self.sender
        if is_ours and int(number) >= self.number:
            return None
        seen = flow.row.version if is_ours and self.seen >= int(since) else self.seen
        flow.stamp = f"{self.receipt} {since if is_ours else flow.row.version}"
        supplies, content = Supplies(store, tools, flow), self.content
        flow.go_to(self.within)
        match self.action:
            case "change":
                return flow.edit(supplies.change(content), seen, typing_in=content.get("gesture"))
            case "field":
                return flow.edit(supplies.entry(SetField(**content)), seen, typing_in=f"{content['node']}/{self.field}")
            case "rows":
                flow.edit(EditRows(**content), seen)
            case "update":
                name = find(flow.raw(), content["node"])["flow"]
                if saved := supplies.saved(name):
                    flow.edit(CopyIn(node=content["node"], name=name, saved=saved), seen)
            case "skill":
                flow.edit(added := supplies.skill(base64.b64decode(content["file"])), seen)
                self.warning = " ".join(added.notes)
            case "undo":
                flow.undo(seen)
            case "redo":
                flow.redo(seen)
            case "restore":
                old = json.loads(store.versions.document(self.flow, content["version"]))
                flow.edit_whole(lambda whole: _become(whole, old), seen, keep_old=True)
            case "add test":
                past = Past(store, content["run"])
                test = block_on(lambda: record(past))
                flow.edit_whole(lambda whole: with_test(whole, test), seen)
            case "remove test":
                flow.edit_whole(lambda whole: _remove_test(whole, content["name"]), seen)
        return None


def _become(flow: Raw, other: Raw) -> None:
    """The tests stay, since they are what tells whether going back has helped."""
    tests = {"tests": flow["tests"]} if "tests" in flow else {}
    flow.clear()
    flow.update(other | tests)


def _remove_test(flow: Raw, name: str) -> None:
    flow["tests"] = [
        case for case, test in zip(flow.get("tests", []), tests_of(flow), strict=True) if test.name != name
    ]
