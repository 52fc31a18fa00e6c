import subprocess
import sys

import pytest

from engine import Approval, Flow, Loop, Parallel, Route, Router, SubFlow, Template, WaylineError, tool


@tool
def double(number: int) -> int:
    return number * 2


def size(number: int) -> str:
    return "big" if number > 9 else "small"


def say(id):
    return Template(id=id, template=id + " {{ input }}")


def test_a_sequence_with_a_loop_a_parallel_and_an_approval_saves_as_a_plain_file():
    built = Flow.sequence(
        Loop(id="l", steps=[double], until="output > 9"),
        Approval(id="ok"),
        Parallel(id="p", steps=[say("a"), say("b")]),
    )
    assert built.run(2).approve().output == ["a 16", "b 16"]
    assert Flow.from_json(built.to_json()).run(2, tools=[double]).approve().output == ["a 16", "b 16"]


def test_a_graph_with_ports_and_a_cycle():
    sort = Router(id="sort", routes=[Route(name="big", match="expression", value="input > 9")], default="small")
    built = Flow().connect("start", double, sort.port("big"), "end").connect("sort.small", double)
    assert (built.run(3).output, built.check()) == (12, [])


def test_a_function_chooses_the_branch_and_the_value_goes_on_unchanged():
    built = Flow().connect("start", double).branch(double, size, {"big": say("big"), "small": "end"})
    assert (built.run(5).output, built.run(1).output) == ("big 10", 2)


def test_a_flow_is_a_sub_flow_with_its_tools():
    assert Flow.sequence(SubFlow(id="f", flow="inner"), flows={"inner": Flow.sequence(double)}).run(4).output == 8


def test_two_nodes_cannot_share_an_id():
    with pytest.raises(WaylineError, match="Two different nodes"):
        Flow.sequence(say("a"), Approval(id="a"))


PLUGIN = """
from typing import Literal
from engine import Node

class Shout(Node):
    kind: Literal["shout"] = "shout"

    async def run(self, step):
        return step.input.upper()
"""


def test_a_package_adds_a_kind_through_an_entry_point(tmp_path):
    (tmp_path / "loud.py").write_text(PLUGIN)
    (tmp_path / "loud-1.0.dist-info").mkdir()
    (tmp_path / "loud-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: loud\nVersion: 1.0\n")
    (tmp_path / "loud-1.0.dist-info/entry_points.txt").write_text("[wayline.kinds]\nshout = loud:Shout\nbad = nope:X\n")
    (tmp_path / "f.json").write_text(
        '{"nodes": [{"id": "s", "kind": "shout"}], "edges": [{"from": "start", "to": "s"}]}'
    )
    done = subprocess.run(
        [sys.executable, "-m", "studio", "run", "f.json", "hi"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, "The kind bad" in done.stderr) == ("HI\n", True)
