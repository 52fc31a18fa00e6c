"""Random edits in two tabs, over lines that are slow and are cut. RANDOM_EDITS=2000 is the long form."""

import os
import random
import re
from collections import Counter
from contextlib import suppress

import pytest
from playwright.sync_api import TimeoutError, expect

from studio.editing.flow_json import edge_id, walk
from tests.support.flows import approval, pipeline, raw, text

EDITS_IN_A_ROUND = 50
SWITCH = "Not one's own run"
LAYOUT = {"start": [0, 20], "a": [150, 0], "ok": [450, 0], "p": [750, 0], "end": [1050, 20]}
CARDS = """canvas => [...canvas.querySelectorAll(".card")].map((card) =>
    ({ id: card.dataset.card, key: card.dataset.key, title: card.querySelector("h2").textContent }))"""


class Person:
    """Edits without waiting for anything, and remembers each word that it typed, with the node that it was for."""

    def __init__(self, name, editor, dice):
        self.name, self.editor, self.page, self.dice = name, editor, editor.page, dice
        self.words, self.added, self.removed, self.done = {}, set(), set(), Counter()

    def act(self):
        actions = [self.add, self.rename, self.toggle, self.wire, self.nest, self.select, self.delete, self.undo]
        action = self.dice.choice([*actions, self.add, self.publish, *[self.type] * 5])
        with suppress(TimeoutError):  # what it reached for has gone
            action()
            self.done[action.__name__] += 1
        if self.editor.dialog.count():
            self.page.keyboard.press("Escape")

    def cards(self):
        return self.editor.canvas.evaluate(CARDS)

    def select(self, kind=""):
        cards = self.editor.canvas.locator(f'.card[data-kind*="{kind}"]' if kind else ".card")
        card = cards.nth(self.dice.randrange(cards.count() or 1)).element_handle(timeout=300)
        card.query_selector("h2").dispatch_event("click")
        if card.get_attribute("data-selected") != "true":
            raise TimeoutError("It was removed or moved meanwhile.")
        return card.get_attribute("data-key")

    def add(self):
        self.editor.button(f"Add {self.dice.choice(['Template', 'Approval', 'Pipeline'])}").click()
        self.added.add(self.editor.canvas.locator('[data-selected="true"]').get_attribute("data-key", timeout=300))

    def rename(self):
        self.select()
        self.editor.field("Id").fill(f"{self.name}{self.done.total()}", timeout=300)
        self.page.keyboard.press("Enter")

    def type(self):
        key, word = self.select(), f"{self.name.upper()}{self.done['type']}."
        self.editor.field("Label").press("End", timeout=300)
        self.page.keyboard.type(word)
        self.words[word] = key

    def toggle(self):
        self.select("approval")
        self.editor.field(SWITCH).click(timeout=1000)

    def wire(self):
        self.select()
        self.editor.command(f"connect to {self.dice.choice(self.cards())['id']}")

    def nest(self):
        self.removed.add(self.select())  # since it goes if its frame does
        self.editor.command("move into")

    def delete(self):
        self.removed.add(self.select())
        self.editor.canvas.locator(".react-flow__node-terminal").first.focus()
        self.page.keyboard.press("Delete")

    def undo(self):
        self.editor.canvas.locator(".react-flow__node-terminal").first.focus()
        self.page.keyboard.press("Control+z")

    def publish(self):
        self.editor.command("publish the draft")

    def come_to_rest(self):
        """Gives the texts that the page says are not saved, and discards them."""
        self.page.evaluate("document.activeElement.blur()")
        self.page.wait_for_function("() => (sessionStorage.edits ?? '[]') === '[]'")
        refused = self.page.locator(".unsaved-text")
        kept = " ".join(refused.locator("textarea").evaluate_all("boxes => boxes.map((box) => box.value)"))
        while refused.count():
            refused.first.locator("button").dispatch_event("click")
        self.editor.saved()
        return kept

    def expect_to_see(self, flow):
        nodes, editor = [node for node, _ in walk(flow["nodes"])], self.editor
        for node in nodes:
            editor.title(node["id"]).dispatch_event("click")
            expect(editor.field("Id")).to_have_value(node["id"])
            expect(editor.field("Label")).to_have_value(node.get("label", ""))
            if node["kind"] == "approval":
                expect(editor.field(SWITCH)).to_be_checked(checked=node.get("not_own", False))
        expect(editor.canvas.locator(".card")).to_have_count(len(nodes))
        for edge in flow.get("edges", []):
            expect(editor.canvas.locator(f'[data-edge-id="{edge_id(edge)}"]')).to_be_attached()
        expect(editor.canvas.locator("[data-edge-id]")).to_have_count(len(flow.get("edges", [])))


@pytest.mark.timeout(240)
@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_EDITS", 50)) // EDITS_IN_A_ROUND))
def test_both_screens_and_the_stored_flow_agree_and_nothing_typed_is_lost(studio, open_through_proxy, seed):
    dice, id = (
        random.Random(seed),
        studio.add(raw([text("a"), approval("ok"), pipeline("p", text("b"))], layout=LAYOUT)),
    )
    people = [Person(name, open_through_proxy(id), random.Random(f"{name}{seed}")) for name in "xy"]
    at_first = {card["id"]: card["key"] for card in people[0].cards()}
    for _ in range(EDITS_IN_A_ROUND):
        person = dice.choice(people)
        proxy, roll = person.editor.proxy, dice.random()
        proxy.cut() if roll < 0.08 else proxy.restore() if roll < 0.3 else None
        proxy.delay = dice.choice([0, 0.03, 0.12])
        person.act()
    for person in people:
        person.editor.proxy.delay = 0
        person.editor.proxy.restore()
    kept = [person.come_to_rest() for person in people]
    flow = studio.saved(id)
    for person in people:
        person.expect_to_see(flow)

    labels = {node["id"]: node.get("label", "") for node, _ in walk(flow["nodes"])}
    by_key = {card["key"]: labels[card["id"]] for card in people[0].cards()}
    words = people[0].words | people[1].words
    assert all(words[word] == key for key, label in by_key.items() for word in re.findall(r"\w+\.", label))
    removed = people[0].removed | people[1].removed
    removed |= {at_first["b"]} if at_first["p"] in removed else set()
    assert set(at_first.values()) - removed <= by_key.keys()
    for person, not_saved in zip(people, kept, strict=True):
        gone = {key for word, key in person.words.items() if word not in by_key.get(key, "") + not_saved}
        undone = (gone | person.added - by_key.keys()) - (removed - by_key.keys())
        assert len(undone) <= person.done["undo"], "more has gone than was deleted or undone"
    assert sum(person.done.total() for person in people) > EDITS_IN_A_ROUND * 0.6
    assert words
