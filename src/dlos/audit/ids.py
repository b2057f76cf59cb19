"""The ids of checks and conversations."""

import hashlib
import json
import secrets
import time

from dlos.case import Case

_LONGEST = 128


def new_check_id() -> str:
    """A fresh `check_id`. It starts with the time, which keeps the indexes compact, and cannot be guessed."""
    return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"


def conversation_of(case: Case) -> str:
    """The case's `conversation_id`, or else a hash of its context. With no context, the reply stands for it."""
    if case.conversation_id not in (None, ""):
        return key(str(case.conversation_id))
    context = case.context.model_dump(exclude_defaults=True)
    return _hash(json.dumps(context or case.output, sort_keys=True, default=str))


def key(name: str) -> str:
    """A name as a column can hold and index it: itself, or a hash if it is very long or unprintable."""
    return name if len(name) <= _LONGEST and name.isprintable() else _hash(name)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
