"""An app from Dify, through the command line and the API."""

import json

from tests.support.dify import answer, chat, node, start

APP = chat([start(), node("tool", "search", tool_name="find"), answer("a", "{{#search.text#}}")])


def test_convert_import_and_the_api_give_the_same_flow(wayline, client, tmp_path):
    (path := tmp_path / "app.yml").write_bytes(APP)
    converted = wayline("convert", str(path))
    assert converted.status == 0 and converted.err.startswith('- "search" was not converted: it is the tool "find"')
    imported = wayline("import", str(path))
    assert "replace its unconverted nodes" in imported.err and imported.err.endswith(converted.err)
    assert wayline("export", imported.out.strip()).out == converted.out
    created = client.post("/api/flows", content=APP).json()
    assert created["flow"] == json.loads(converted.out)
    assert [problem["code"] for problem in created["problems"]] == ["unconverted"]
    assert "wayline convert" in wayline("check", str(path)).out


def test_a_damaged_app_prints_no_flow(wayline, tmp_path):
    (path := tmp_path / "app.yml").write_bytes(APP[:300])
    refused = wayline("convert", str(path))
    assert (refused.status, refused.out) == (2, "") and "Export it from Dify again." in refused.err
