"""The chat beside the canvas, showing the conversation that the address names. assets/ui/chat sends its messages."""

from dataclasses import dataclass
from typing import Any

import reflex as rx

from engine.files.display import with_file_names
from engine.files.messages import split_chat_input
from engine.flow.validation import validate
from engine.services import Principal
from engine.services.conversations import Turn
from engine.values import as_text, pluralize, shorten
from studio.backend import services
from studio.states.live import backing_off_refresh
from studio.states.run import RunState
from studio.states.shell import NextEvents, call_service, id_from_url
from studio.states.side import is_panel_open

_NEW_CONVERSATION = "new"  # in place of an id, until the first message
_THREAD_BUSY_MESSAGE = (
    "This message was not answered, since an earlier one had to wait. Send it again once that has ended."
)


@dataclass
class ChatExchange:
    """A message and its answer."""

    run: str
    question: str
    files: list[dict[str, Any]]
    status: str
    answer: str
    request: str  # the interrupt that it waits for

    @classmethod
    def of(cls, turn: Turn) -> "ChatExchange":
        if turn.error:
            answer = _THREAD_BUSY_MESSAGE if turn.error.type == "thread" else turn.error.message
        else:
            answer = as_text(turn.output) if turn.status == "completed" else ""
        return cls(turn.run, *split_chat_input(turn.input), turn.status, answer, turn.request or "")


@dataclass
class ConversationItem:
    """An entry in the list of earlier conversations."""

    id: str
    title: str
    detail: str
    latest: float


class ChatState(rx.State):
    """The Chat panel: the open conversation, and the earlier ones."""

    flow_id: str = ""
    conversation: str = ""
    exchanges: list[ChatExchange] = []
    earlier: list[ConversationItem] = []  # this account's, latest first
    forbidden_reason: str = ""  # why this account may not write in it
    is_rehearsal: bool = False
    lacks_model: bool = False

    @rx.event
    async def refresh(self) -> NextEvents:
        return await self._refresh()

    @rx.event
    def toggle_rehearsal(self) -> None:
        self.is_rehearsal = not self.is_rehearsal

    async def _refresh(self) -> NextEvents:
        """Read the conversation again, and show on the canvas the message whose turn it is."""
        if not is_panel_open(self, "chat"):
            return None
        flow_id, named = id_from_url(self), self.router.url.query_parameters.get("chat")
        async with backing_off_refresh(self):
            earlier = await call_service(self, _list_conversations, flow_id)
        if earlier != self.earlier:
            self.earlier = earlier
        if flow_id != self.flow_id:
            self.flow_id, self.is_rehearsal = flow_id, False
            self.conversation = self.earlier[0].id if self.earlier else _NEW_CONVERSATION
        self.conversation = named or self.conversation
        found = await call_service(self, services().conversations.find, flow_id, self.conversation)
        self.forbidden_reason = (found and found.forbidden_reason) or ""
        self.lacks_model = not found and await call_service(self, _lacks_model, flow_id)
        self.is_rehearsal = found.rehearsal if found else self.is_rehearsal or self.lacks_model
        if (exchanges := list(map(ChatExchange.of, found.turns if found else []))) == self.exchanges:
            return None
        self.exchanges = exchanges
        current = [one for one in exchanges if one.status in ("running", "paused")] or exchanges[-1:]
        return RunState.show(current[0].run) if current else None


def _list_conversations(principal: Principal, flow_id: str) -> list[ConversationItem]:
    return [
        ConversationItem(
            one.id,
            _title_of(one.opening),
            pluralize(one.messages, "message"),
            one.latest,
        )
        for one in services().conversations.own(principal, flow_id)
    ]


def _title_of(opening: Any) -> str:
    text, files = split_chat_input(opening)
    return shorten(text or ", ".join(with_file_names(files)) or "A file")


def _lacks_model(principal: Principal, flow_id: str) -> bool:
    flows = services().flows
    if not flows.draft_version(principal, flow_id):
        return False
    return services().runs.lacks_model(principal, flow_id, validate(flows.get(principal, flow_id).raw())[0])
