"""Turns errors into responses. Each has the same shape, and a sentence that says what to do."""

import json
from collections.abc import Sequence

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from engine.errors import (
    Conflict,
    FlowError,
    Forbidden,
    NotFound,
    OverBudget,
    Problem,
    RateLimited,
    StoreError,
    TooLarge,
    WaylineError,
)
from engine.services.permissions import Unauthenticated

# The first that fits counts, so a subclass comes before its base.
_STATUS_BY_ERROR = {
    Unauthenticated: 401,
    OverBudget: 402,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    RateLimited: 429,
    StoreError: 503,
}


class ErrorResponse(BaseModel):
    """The body of every error response."""

    detail: str
    problems: list[Problem] = []


def install_handlers(api: FastAPI) -> None:
    api.exception_handler(WaylineError)(_handle_wayline_error)
    api.exception_handler(RequestValidationError)(_handle_validation_error)


def http_status_of(error: WaylineError) -> int:
    return next((status for kind, status in _STATUS_BY_ERROR.items() if isinstance(error, kind)), 422)


async def _handle_wayline_error(_request: Request, error: WaylineError) -> Response:
    problems = error.problems if isinstance(error, FlowError) else []
    response = _error_response(http_status_of(error), str(error), problems)
    if isinstance(error, RateLimited):
        response.headers["Retry-After"] = str(round(error.retry_after))
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _handle_validation_error(_request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):
        return _error_response(415, "Send the body as JSON, with the header Content-Type: application/json.")
    faults = (f"{'.'.join(map(str, fault['loc'][:3]))}: {fault['msg']}" for fault in error.errors()[:5])
    return _error_response(422, f"The request does not fit /api/openapi.json. {'; '.join(faults)}.")


def _error_response(status: int, detail: str, problems: Sequence[Problem] = ()) -> Response:
    # Escaped to ASCII, because the message may quote text that is not valid Unicode.
    body = json.dumps({"detail": detail, "problems": [problem.as_json() for problem in problems]})
    return Response(body, status, media_type="application/json")
