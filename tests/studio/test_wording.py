"""Times and excerpts, as a person reads them."""

from contextvars import copy_context
from types import SimpleNamespace

import pytest

from engine.labels import changes_between
from engine.store.db.search import PhraseSearch
from engine.times import format_time, parse_zone, reader_zone
from studio.cli.output import describe_interrupt
from studio.states.excerpts import Excerpt
from studio.states.wording import time_ago

MOMENT = 1_700_000_000  # 22:13 UTC on 14 November 2023


@pytest.mark.parametrize(
    ("zone", "time", "day"),
    [
        ("Asia/Tokyo", "07:13 JST", "15 Nov 2023"),
        ("Asia/Dubai", "02:13 UTC+04", "15 Nov 2023"),
        *((name, "22:13 UTC", "14 Nov 2023") for name in ("", "undefined", "Europe")),
    ],
)
def test_a_time_is_in_the_readers_zone_and_names_it(zone, time, day):
    reader = copy_context()
    reader.run(reader_zone.set, parse_zone(zone))
    assert (reader.run(format_time, MOMENT), reader.run(time_ago, MOMENT)) == (f"{time} on {day}", f"{day}, {time}")


@pytest.mark.parametrize(
    "value", ["hay " * 9000 + "a NEEDLE here", {"needle": "hay " * 99, "notes": [{"deep": 'say "so"\na NEEDLE here'}]}]
)
def test_an_excerpt_begins_just_before_its_match(value):
    excerpt = Excerpt.of(value, PhraseSearch("needle"), 240)
    assert (len(excerpt.before) < 50, excerpt.match, excerpt.after) == (True, "NEEDLE", " here")


def test_an_excerpt_of_an_object_reads_like_its_labelled_fields():
    value = {"order_number": None, "is_paid": False, "lines": [{"item": "Ink", "n": 2}, "Post"], "to": {"tags": []}}
    line = "Order number: None · Is paid: No · Lines: Item: Ink, N: 2; Post · To: (Tags: No items)"
    assert Excerpt.of(value, PhraseSearch(""), 240).before == line


def test_each_change_of_an_edit_is_named_however_small_or_far_in():
    def rows(before, now):
        return [tuple(row.values()) for row in changes_between(before, now, {})]

    before = {"lines": [{"unit_price": 3}], "paid": 1, "code": 5, "note": "hay " * 900 + "yes"}
    now = {"lines": [{"unit_price": 4}, {"item": "Ink"}], "paid": True, "code": "5", "note": "hay " * 900 + "no"}
    *short, (_, old, new) = rows(before, now)
    assert short == [
        ("Lines 1, Unit price", "3", "4"),
        ("Lines 2", "—", "Item: Ink"),
        ("Paid", "1", "Yes"),
        ("Code", "5", "(Replaced) 5"),
    ]
    assert (old[-7:], new[-6:]) == ("hay yes", "hay no")
    assert [row[0] for row in rows([0] * 99, [1] * 99)][19:] == ["Item 20", "And more"]


def test_the_command_line_shows_what_is_invisible_in_a_value_to_approve():
    value = "é\u202e005\u200b\u2028\nnext"
    asked = SimpleNamespace(node="ok", type="approval", message="Pay?", show=None, quorum=1, value=value)
    assert describe_interrupt(asked) == '"ok" asks: Pay?\n  │ é\\u202e005\\u200b\\u2028\n  │ next'
