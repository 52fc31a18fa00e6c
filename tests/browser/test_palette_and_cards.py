"""Saved connections in the palette, and what cards show."""

from playwright.sync_api import expect

from tests.support.flows import agent, approval, node, raw, router, text

HOSTILE = "<img src=x onerror=alert(1)>\u202e" + "W" * 500


def test_a_connection_comes_and_goes_with_settings_and_is_added_in_every_way(studio, open_flow, page):
    editor = open_flow(raw([text("a")], "start>a", layout={"start": [0, 0], "a": [200, 0], "end": [900, 500]}))
    palette = page.get_by_role("complementary", name="Palette")
    expect(editor.button("Add SQL")).to_contain_text("Query a database")
    saved = {"name": "ledger", "url": "postgresql://u:p@127.0.0.1:9/x"}
    studio.api.post("/connections/database", json=saved).raise_for_status()

    editor.button("Connections").click()
    editor.add("SQL with ledger", editor.at(0.2, 0.8), becomes="sql")
    editor.button("Add SQL with ledger").click()
    expect(editor.node("sql_2")).to_contain_text("ledger")

    editor.drag(editor.outlet("a"), editor.at(0.7, 0.1))
    expect(page.get_by_role("region", name="Add a node here").get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("ledg\n")
    expect(editor.edge("a", "out", "sql_3")).to_be_attached()

    editor.command("add ledger")
    expect(editor.node("sql_4")).to_be_attached()
    palette.get_by_role("searchbox").fill("sql")
    for key in ("ArrowDown", "ArrowDown", "Enter"):  # past the kind itself
        page.keyboard.press(key)
    expect(editor.node("sql_5")).to_be_attached()
    editor.saved()
    assert [one.get("database") for one in studio.saved(editor.flow_id)["nodes"]] == [None, *["ledger"] * 5]

    studio.api.delete("/connections/database/ledger").raise_for_status()
    expect(editor.button("Add SQL with ledger")).to_have_count(0)


def test_cards_show_rules_people_and_locks_and_no_text_makes_them_larger(open_flow):
    def nodes(suffix, words):
        gated = [{"use": name, "approval": True} for name in (f"pay{suffix}", "calculate")]
        return [
            router(f"sort{suffix}", bug=words),
            agent(f"clerk{suffix}", model=f"x/{words.replace(' ', '')}", instructions=words * 9, tools=gated),
            approval(f"sign{suffix}", approvers=[words], quorum=2, message=words * 9),
            node("http", f"pay{suffix}", method="POST", url=f"https://bank.test/{words * 9}"),
        ]

    editor = open_flow(raw([*nodes("", "crash"), *nodes("_2", HOSTILE)], "", model="x/unused"))
    expect(editor.node("sort").locator(".ports li")).to_have_text(["contains “crash”bug", "otherwiseother"])
    expect(editor.node("clerk").get_by_title("x/crash")).to_have_text("crash")
    expect(editor.node("clerk").get_by_role("img", name="Needs approval")).to_have_count(2)
    expect(editor.node("pay").get_by_role("img", name="From clerk: Needs approval")).to_be_visible()
    expect(editor.node("pay")).to_contain_text("POST bank.test")
    expect(editor.node("sign")).to_contain_text("2 of crash")

    for id in ("sort", "clerk", "sign", "pay"):
        expect(editor.node(f"{id}_2")).to_contain_text("<img src=x")
        size = "card => [card.offsetWidth, card.offsetHeight]"
        assert editor.node(f"{id}_2").evaluate(size) == editor.node(id).evaluate(size)
