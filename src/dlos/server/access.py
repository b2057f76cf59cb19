"""Who may call: whoever has the key or, where there is none, programs and DLOS's own pages on this machine."""

import re
import secrets

from starlette.datastructures import Headers

from dlos.server.errors import ApiError
from dlos.server.listen import is_loopback
from dlos.settings import Settings

_PUBLIC = re.compile(r"/|/healthz|/docs|/openapi\.json|/favicon\.ico|/(console|docs)/.*")
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d*)?")


def authorize(settings: Settings, path: str, headers: Headers) -> None:
    """Raise an `ApiError` if the request may not go on."""
    public = bool(_PUBLIC.fullmatch(path))
    if not settings.api_key:
        _addressed_to_loopback(headers)
        if not public:
            _not_from_another_site(headers)
    elif not public:
        _with_key(settings.api_key.get_secret_value(), headers)


def _with_key(key: str, headers: Headers) -> None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offered = (token if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
    if not any(secrets.compare_digest(one.strip().encode(), key.encode()) for one in offered):
        message = "the API key is missing or wrong: send it as 'Authorization: Bearer KEY' or 'x-api-key: KEY'"
        raise ApiError(401, "invalid_api_key", message, {"WWW-Authenticate": "Bearer"})


def _addressed_to_loopback(headers: Headers) -> None:
    """A site that points its own name at this machine (DNS rebinding) still sends that name."""
    host = _HOST.fullmatch(headers.get("host", "localhost"))
    if not host or not is_loopback(host[1] or host[2]):
        message = "without an API key, DLOS answers only to localhost: set DLOS_API_KEY to use another name"
        raise ApiError(403, "foreign_host", message)


def _not_from_another_site(headers: Headers) -> None:
    origin = headers.get("origin")
    foreign = origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()
    if foreign or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise ApiError(403, "cross_site", "without an API key, pages of other sites may not call DLOS")
    # Old browsers post forms without an Origin, and plain text is the one kind of form that can hold JSON.
    if origin is None and headers.get("content-type", "").lower().startswith("text/plain"):
        raise ApiError(415, "unsupported_media_type", "send the body with 'Content-Type: application/json'")
