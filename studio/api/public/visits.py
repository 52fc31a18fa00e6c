"""The routes that visitors use: a shared flow's page, and their own conversation with it."""

import json
from asyncio import to_thread
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel, Field, ValidationError
from sse_starlette import EventSourceResponse

from engine import limits
from engine.errors import NotFound, StoreError, WaylineError
from engine.services.visits import PartialOutput, Rating, Transcript, VisitMessage
from engine.values import parse_json, to_json
from studio.api.bodies import RequestBody
from studio.api.files import body_chunks, openapi_request_body
from studio.api.public.files import FOLDER
from studio.api.public.pages import PRIVATE_HEADERS, render_notice, render_page
from studio.api.routing import PooledRoute
from studio.api.rules import ANYONE, client_address
from studio.api.uploads import file_response
from studio.backend import services

Body = TypeVar("Body", bound=BaseModel)

_VISIT = "/p/{token}/visits/{visit}"


class VisitorRoute(PooledRoute):
    """A route whose responses are never cached, and never tell what is wrong with the database."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_privately(request: Request) -> Response:
            try:
                response = await handle(request)
            except StoreError:
                raise StoreError("We cannot take this right now. Please try again in a moment.") from None
            for name, value in PRIVATE_HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return handle_privately


router = APIRouter(tags=["visitors"], route_class=VisitorRoute, dependencies=[ANYONE])


class MessageRequest(RequestBody):
    """A visitor's message."""

    input: Any


class AnswerRequest(RequestBody):
    """A visitor's answer to a question."""

    value: Any


class RatingRequest(RequestBody):
    """What a visitor thinks of an output. Null takes a rating back."""

    rating: Rating | None


class NewVisit(BaseModel):
    """A conversation that has just begun."""

    visit: str = Field(description="The visitor's only key. It is given only this once.")


def _documented(body: type[BaseModel]) -> dict[str, object]:
    """For a route that reads its own body, since FastAPI would read all of it before any limit."""
    return openapi_request_body("application/json", body.model_json_schema())


@router.get("/p/{token}", response_class=Response)
def get_page(token: str) -> Response:
    """The page of a shared flow: a chat or a form."""
    try:
        page = services().visits.page(token)
    except NotFound:
        advice = "Its link may have ended. Ask whoever gave it to you."
        # A site may still show the bubble, whose frame would hold the browser's own error.
        return render_notice("This page is not available", advice, 404, frame_ancestors=["*"])
    data = asdict(page) | {"limit": limits.VISITOR_MESSAGE_BYTES}
    return render_page(
        page.title, "visit.js", data, styles=["visit.css"], accent=page.colour, frame_ancestors=page.origins
    )


@router.get("/p/{token}/embed.js", response_class=Response)
def get_embed_script(token: str) -> Response:
    """The script that puts the page into another site, behind a bubble."""
    page = services().visits.page(token)
    settings = json.dumps({"title": page.title, "colour": page.colour})
    script = (FOLDER / "embed.js").read_text(encoding="utf-8").replace("/* settings */ {}", settings)
    headers = {"Cache-Control": "max-age=300", "Cross-Origin-Resource-Policy": "cross-origin"}
    return Response(script, media_type="text/javascript", headers=headers)


@router.post("/p/{token}/visits", status_code=201)
async def begin_visit(token: str, request: Request) -> NewVisit:
    """Begin a conversation."""
    return NewVisit(visit=await services().visits.begin(token, client_address(request)))


@router.post(_VISIT, status_code=202, openapi_extra=_documented(MessageRequest))
async def send_message(
    token: str, visit: str, request: Request, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
) -> dict[str, str]:
    """Store a message, to be taken after the earlier ones. A repeat with its Idempotency-Key is no second message."""
    message = await _read(token, request, MessageRequest)
    await services().visits.send(token, visit, client_address(request), message.input, idempotency_key or None)
    return {}


@router.get(_VISIT, response_class=Response)
def get_visit(token: str, visit: str) -> Response:
    """The `status` (idle, working, waiting or failed), and the `messages`, each with `from` and `value`."""
    transcript = services().visits.transcript(token, visit)
    body = {"status": transcript.status, "messages": [_as_json(message) for message in transcript.messages]}
    return Response(to_json(body), media_type="application/json")


@router.get(_VISIT + "/events", response_class=EventSourceResponse)
async def follow_visit(token: str, visit: str, request: Request) -> Response:
    """Server-sent events: `visit` at once and after each change, and `text` while an output is written."""
    events = _as_events(services().visits.follow(token, visit, client_address(request)))
    first = await anext(events, b"")  # before the response begins, so that a refusal has its status

    async def all_events() -> AsyncIterator[bytes]:
        with suppress(StoreError):  # the page connects again
            async with aclosing(events):
                yield first
                async for event in events:
                    yield event

    return EventSourceResponse(all_events(), sep="\n")


@router.post(_VISIT + "/questions/{question}", status_code=202, openapi_extra=_documented(AnswerRequest))
async def answer_question(token: str, visit: str, question: str, request: Request) -> dict[str, str]:
    """Answer a question that the flow has put to this visitor."""
    answer = await _read(token, request, AnswerRequest)
    await services().visits.answer(token, visit, client_address(request), question, answer.value)
    return {}


@router.post(_VISIT + "/ratings/{turn}", status_code=204, openapi_extra=_documented(RatingRequest))
async def rate_output(token: str, visit: str, turn: int, request: Request) -> None:
    """Rate the output of a turn."""
    rating = (await _read(token, request, RatingRequest)).rating
    await to_thread(services().visits.rate, token, visit, turn, rating)


@router.get(_VISIT + "/files/{file}", response_class=Response)
def get_visit_file(token: str, visit: str, file: str) -> Response:
    """A file in one of this conversation's outputs."""
    return file_response(services().visits.file(token, visit, file))


async def _read(token: str, request: Request, shape: type[Body]) -> Body:
    length = request.headers.get("content-length", "")
    body = await services().visits.read_body(token, body_chunks(request), int(length) if length.isdecimal() else 0)
    try:
        return shape.model_validate(parse_json(body.decode()))
    except (ValueError, ValidationError):
        [field] = shape.model_fields
        raise WaylineError(f'Send a JSON object with only a valid "{field}".') from None


def _as_json(message: VisitMessage) -> dict[str, Any]:
    optional = {"state": message.state, "key": message.key, "schema": message.schema, "rating": message.rating}
    optional |= {"question": message.question and asdict(message.question)}
    always = {"from": message.sender, "value": message.value, "turn": message.turn, "kind": message.kind}
    return always | {name: value for name, value in optional.items() if value}


async def _as_events(updates: AsyncGenerator[Transcript | PartialOutput]) -> AsyncGenerator[bytes]:
    """Of a transcript, only the messages from the first that differs are sent. `kept` counts those before it."""
    status, sent = None, list[int]()
    async with aclosing(updates):
        async for update in updates:
            if isinstance(update, PartialOutput):
                yield _event("text", {"turn": update.turn, "text": update.text, "first": update.is_first})
                continue
            messages = [_as_json(message) for message in update.messages]
            hashes = [hash(to_json(message)) for message in messages]
            if (update.status, hashes) != (status, sent):
                differing = (at for at, (now, before) in enumerate(zip(hashes, sent, strict=False)) if now != before)
                kept = next(differing, min(len(hashes), len(sent)))
                status, sent = update.status, hashes
                yield _event("visit", {"status": status, "kept": kept, "messages": messages[kept:]})


def _event(name: str, data: dict[str, Any]) -> bytes:
    return f"event: {name}\ndata: {to_json(data)}\n\n".encode(errors="replace")
