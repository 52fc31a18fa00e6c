"""Conversations in the editor's Chat. Each is a thread, and belongs to the account that began it."""

import json
from asyncio import to_thread
from typing import Annotated

from pydantic import BaseModel, Field

from engine.errors import Conflict, Forbidden
from engine.runs.runner import Runner
from engine.store import Store
from engine.store.audit import acting

PREFIX = "chat-"  # of a conversation's thread, before its id

_Name = Annotated[str, Field(pattern=r"^\w{1,40}$")]


class Message(BaseModel):
    key: _Name  # a message that is sent twice is run once
    conversation: _Name
    text: str
    version: int  # of the flow
    rehearse: bool = False  # counts only for a conversation's first


async def send(runner: Runner, flow_id: str, message: Message) -> str:
    """Returns the id of the message's run."""
    store, thread = runner.store, PREFIX + message.conversation
    first = await to_thread(store.threads.first, flow_id, thread)
    if first and (reason := why_not_mine(first.started_by)):
        raise Forbidden(reason)
    try:
        return await runner.start(
            lambda: json.loads(store.versions.document(flow_id, message.version)),
            message.text,
            thread=thread,
            rehearse=first.rehearsal if first else message.rehearse,
            flow_id=flow_id,
            idempotency_key=PREFIX + message.key,
        )
    except Conflict:
        raise Conflict(await to_thread(_why_held_up, store, flow_id, thread)) from None


def why_not_mine(owner: str | None) -> str:
    if owner == acting.get():
        return ""
    whose = f"is {owner}'s" if owner else "was begun before there were accounts"
    return f"This conversation {whose}. Start a new chat to write."


def _why_held_up(store: Store, flow_id: str, thread: str) -> str:
    """The engine's own words name the thread and the interrupt, which mean nothing here."""
    for run in store.threads.run_ids(flow_id, thread, 100):
        if id := store.interrupts.first_asked_after(run, 0):
            node = json.loads(store.interrupts.get(id).request)["node"]
            return f'An earlier message waits for a person at "{node}". Decide that first, or start a new chat.'
    return "An earlier message is still waiting. Let its run end, stop it, or start a new chat."
