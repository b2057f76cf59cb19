"""Every failure of every route becomes a response with OpenAI's error body."""

import logging
import traceback
from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from dlos.case import whole_characters
from dlos.errors import DlosError, InputError
from dlos.store import NotFoundError, StoreError

RETRY_SOON = {"Retry-After": "1"}
RETRY_LATER = {"Retry-After": "5"}

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_LONGEST_MESSAGE = 1000

_log = logging.getLogger("dlos")


class Problem(BaseModel):
    message: str = Field(description="Names the cause.")
    type: str
    param: str | None = Field(description="The parameter at fault, where it is known.")
    code: str


class ErrorBody(BaseModel):
    """An error, in OpenAI's shape."""

    error: Problem


class ApiError(HTTPException):
    """Raise it from a route to choose the status and code. `InputError` and `StoreError` need no wrapping."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None, param: str | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.problem = Problem(
            message=whole_characters(message[:_LONGEST_MESSAGE]),
            type=_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error"),
            param=param and whole_characters(param[:_LONGEST_MESSAGE]),
            code=code,
        )

    def response(self) -> JSONResponse:
        return JSONResponse({"error": self.problem.model_dump()}, self.status_code, self.headers)


def explain(error: Exception) -> ApiError:
    """What to tell the caller about an exception. Logs those that are the server's fault."""
    match error:
        case ApiError():
            return error
        case HTTPException(status_code=400):  # FastAPI could not read a body
            return ApiError(400, "invalid_input", f"not valid JSON: {error.__cause__ or error.detail}")
        case HTTPException():
            return ApiError(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers)
        case RequestValidationError():
            return _invalid(error)
        case NotFoundError():
            return ApiError(404, "not_found", str(error))
        case InputError():
            return ApiError(400, "invalid_input", str(error))
        case StoreError():
            _log.error("%s", error)
            return ApiError(503, "store_unavailable", str(error), RETRY_LATER)
    # An exception's own message may quote the reply, so the log gets only its kind and place.
    _log.error("Unexpected %s:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    cause = str(error) if isinstance(error, DlosError) else f"unexpected {type(error).__name__}: see the server's log"
    return ApiError(500, "internal_error", cause)


def _invalid(error: RequestValidationError) -> ApiError:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return ApiError(400, "invalid_input", f"not valid JSON: {first['ctx']['error']}")
    place, *path = first["loc"]
    param = ".".join(map(str, path)) or None
    return ApiError(
        400, "invalid_input", f"{param or place}: {first['msg'].removeprefix('Value error, ')}", None, param
    )
