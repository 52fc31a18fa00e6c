"""Files that a person gives to a run from the pages, and how a line of text names them."""

import asyncio

import pytest

from engine import File
from engine.errors import NotFound, WaylineError
from engine.files.display import with_file_names
from engine.files.messages import chat_input, split_chat_input
from engine.services import Principal, Services
from engine.services.conversations import ConversationMessage
from engine.values import to_json
from studio.states.history import _summarize_stored_json
from tests.support.flows import raw, text

ADA, BO = Principal("ada", "editor"), Principal("bo", "editor")
NOTE, OTHER = File("note.txt", "Hello"), File("other.txt", "Bye")
REFERENCE = NOTE.as_json()
FILE, FILES = {"format": "file"}, {"type": "array", "items": {"format": "file"}}


@pytest.mark.parametrize(
    ("schema", "words", "input"),
    [
        (None, "Hi", {"text": "Hi", "files": [REFERENCE]}),
        ({"type": "string"}, "Hi", f"Hi\n\n{to_json(REFERENCE)}"),
        (FILE, "", REFERENCE),
        (FILES, "", [REFERENCE]),
        ({"properties": {"scans": {"anyOf": [FILES, {"type": "null"}]}}}, "", {"scans": [REFERENCE]}),
        ({"properties": {"scan": FILE, "ask": {"type": "string"}}}, "Hi", {"ask": "Hi", "scan": REFERENCE}),
    ],
)
def test_a_message_takes_the_shape_of_the_flows_input(schema, words, input):
    assert chat_input(words, [REFERENCE], schema) == input
    assert split_chat_input(input) == (words, [REFERENCE])


def test_a_message_that_would_lose_a_part_is_refused():
    with pytest.raises(WaylineError, match="no place for a text"):
        chat_input("Hi", [REFERENCE], FILES)
    with pytest.raises(WaylineError, match="one file at a time"):
        chat_input("", [REFERENCE, OTHER.as_json()], FILE)


@pytest.mark.usefixtures("on_both_databases")
def test_only_its_uploader_attaches_a_file_and_another_runs_again_with_it(database):
    async def check():
        services = Services(database)
        flow = services.flows.create(ADA, raw([text("a")])).id
        for file in (NOTE, OTHER):
            services.files.upload(ADA, file)
        message = ConversationMessage(key="k", conversation="c", text="Hi", files=[NOTE.id, OTHER.id], version=1)
        with pytest.raises(NotFound, match="Attach it again"):
            await services.conversations.send(BO, flow, message)
        first = await services.conversations.send(ADA, flow, message)
        assert services.history.last_input(BO, flow).run == first
        again = await services.runs.start(BO, flow, 1, REFERENCE, files_from=first)
        unrelated = await services.runs.start(BO, flow, 1, REFERENCE)
        for run in (first, again, unrelated):
            await services.runs.wait(BO, run)
        return [set(services.files.find(BO, message.files, run)) for run in (first, again, unrelated, None)]

    assert asyncio.run(check()) == [{NOTE.id, OTHER.id}, {NOTE.id}, set(), set()]


def test_a_line_names_a_file_and_prefers_its_real_name():
    forged = REFERENCE | {"name": "../agreed\u202e.pdf"}
    value = {"scan": forged, "note": f"See {to_json(OTHER.as_json())}."}
    assert with_file_names(value) == {"scan": "agreed.pdf", "note": "See other.txt."}
    assert with_file_names(value, {NOTE.id: NOTE}) == {"scan": "note.txt", "note": "See (a missing file)."}
    assert _summarize_stored_json(to_json({"scan": REFERENCE, "note": "Long"})[:-4]) == "Scan: note.txt · Note: Lo"
    assert _summarize_stored_json('{"order_number": 7, "items": ["tea", "cu') == "Order number: 7 · Items: tea; cu"
