"""The manual's examples run, and its tables match the code."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from engine import Flow
from engine.examples import FOLDER
from engine.runtime.node import KINDS
from studio.api import create_api
from studio.cli import app
from tests.support.processes import ROOT, Studio

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ACKNOWLEDGED = {
    "name": "Hello",
    "input": "Hello",
    "path": [{"step": "sort#1", "port": "other"}, {"step": "thanks#1", "port": "out"}],
    "output": "Thanks, we got your message: Hello",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture
def desk(tmp_path, model, monkeypatch):
    """A folder with an exported flow, and a model that answers."""
    model.answer = lambda request: "An answer"
    flow = json.loads((FOLDER / "triage.json").read_text(encoding="utf-8"))
    (tmp_path / "triage.json").write_text(json.dumps(flow | {"tests": [ACKNOWLEDGED]}))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pages_with("python")
def test_python_examples(page, desk, home, request):
    def run(script):
        Path("example.py").write_text(script, encoding="utf-8")
        runner = ["-m", "pytest"] if "import pytest" in script else []
        done = subprocess.run([sys.executable, *runner, "example.py"], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")

    script = "\n".join(blocks(page, "python"))
    if ":3100" not in script:
        return run(script)
    request.getfixturevalue("built_site")
    with Studio(home) as studio:
        return run(script.replace(":3100", f":{studio.port}"))


@pages_with("sh")
def test_shell_examples(page, desk):
    done = subprocess.run(["sh", "-ec", "\n".join(blocks(page, "sh"))], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("json")
def test_flow_examples_have_no_problems(page):
    assert [problem for block in blocks(page, "json") for problem in Flow.from_json(block).check()] == []


def test_the_node_reference_is_current():
    written = (ROOT / "docs/nodes.md").read_text(encoding="utf-8")
    assert written == runpy.run_path(str(ROOT / "docs/generate.py"))["reference"](), "Run docs/generate.py."


def test_every_route_and_command_is_in_the_manual():
    paths = create_api().openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert set(re.findall(r"^\| `([A-Z]+ /\S+)`", manual, re.MULTILINE)) == routes
    assert set(get_command(app).commands) <= set(re.findall(r"`wayline ([\w-]+)", manual))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_kinds_icon_is_drawn():
    drawn = (ROOT / "assets/ui/KindIcon.jsx").read_text()
    assert [kind.icon for kind in KINDS.values() if not re.search(rf'\b{kind.icon}"?:', drawn)] == []
