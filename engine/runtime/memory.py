"""What an agent keeps from one visit to the next, and a thread from one run to the next."""

from typing import TypedDict

from engine.runtime.chat import Message
from engine.runtime.events import Event

CHAT = ""  # the place of a thread's own inputs and outputs
KEPT_MESSAGES = 1000


class Memory(TypedDict):
    messages: list[Message]
    active: str | None
    skills: list[str]


Memories = dict[str, Memory]  # by the place of the node where the conversation begins


def recall(memories: Memories, place: str) -> Memory:
    return memories.get(place) or Memory(messages=[], active=None, skills=[])


def remember(memories: Memories, turns: Event) -> None:
    earlier = [] if turns.get("replaces") else recall(memories, turns["place"])["messages"]
    messages = [*earlier, *turns["messages"]]
    first = next((n for n, m in enumerate(messages) if m["role"] == "user" and len(messages) - n <= KEPT_MESSAGES), 0)
    memories[turns["place"]] = Memory(
        messages=messages[first:], active=turns.get("active"), skills=turns.get("skills", [])
    )
