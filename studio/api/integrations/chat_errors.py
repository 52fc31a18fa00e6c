"""Error responses under /v1, in the shape that OpenAI's clients read."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from engine.errors import RateLimited, WaylineError
from studio.api.errors import http_status_of

_RUN_FAILED = 424  # not a 5xx, on which OpenAI's clients would send the request again
_TYPE_AND_CODE_BY_STATUS = {
    401: ("authentication_error", "invalid_api_key"),
    402: ("insufficient_quota", "insufficient_quota"),
    403: ("permission_error", None),
    404: ("invalid_request_error", "model_not_found"),
    _RUN_FAILED: ("run_error", None),
    429: ("rate_limit_error", "rate_limit_exceeded"),
    503: ("server_error", None),
}


class NoAnswerError(WaylineError):
    """A run gave no answer. `code` says why, for programs."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class BadParameter(WaylineError):
    """One parameter of a request cannot be used."""

    def __init__(self, message: str, param: str, code: str | None = None) -> None:
        super().__init__(message)
        self.param, self.code = param, code


class ChatError(BaseModel):
    """An error in OpenAI's format."""

    message: str
    type: str
    param: str | None
    code: str | None


class ChatErrorResponse(BaseModel):
    """The body of an error response under /v1."""

    error: ChatError


class OpenAIErrorRoute(APIRoute):
    """A route whose errors have OpenAI's shape, even those of authentication."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_with_errors(request: Request) -> Response:
            try:
                return await handle(request)
            except WaylineError as error:
                return error_response(error)
            except RequestValidationError as error:
                return _validation_error_response(error)
            except HTTPException as error:
                return _error_response(error.status_code, str(error.detail))

        return handle_with_errors


def error_response(error: WaylineError) -> Response:
    response = _error_response(*_error_fields(error))
    if isinstance(error, RateLimited):
        response.headers["Retry-After"] = str(round(error.retry_after))
    return response


def as_error_object(error: WaylineError) -> dict[str, str | None]:
    """An error in OpenAI's format, for a stream that has already begun."""
    return _error_object(*_error_fields(error))


def _error_fields(error: WaylineError) -> tuple[int, str, str | None, str | None]:
    """The status, message, code and parameter of an error."""
    if isinstance(error, NoAnswerError):
        return _RUN_FAILED, str(error), error.code, None
    if isinstance(error, BadParameter):
        return 400, str(error), error.code, error.param
    return 400 if http_status_of(error) == 422 else http_status_of(error), str(error), None, None


def _error_response(status: int, message: str, code: str | None = None, param: str | None = None) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 409: {"X-Should-Retry": "false"}}.get(status)
    # Escaped to ASCII, because the message may quote text that is not valid Unicode.
    body = json.dumps({"error": _error_object(status, message, code, param)})
    return Response(body, status, headers, media_type="application/json")


def _error_object(status: int, message: str, code: str | None, param: str | None) -> dict[str, str | None]:
    type, usual_code = _TYPE_AND_CODE_BY_STATUS.get(status, ("invalid_request_error", None))
    return {"message": message, "type": type, "param": param, "code": code or usual_code}


def _validation_error_response(error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    if isinstance(error.body, bytes) or fault["type"] == "json_invalid":
        return _error_response(400, "Send the body as JSON, with the header Content-Type: application/json.")
    param = ".".join(map(str, fault["loc"][1:4])) or "body"
    return _error_response(400, f"{param}: {fault['msg']}.", param=param)
