"""Guards a reply that came in one piece."""

from dlos.errors import InputError
from dlos.proxy.checker import Checker
from dlos.proxy.messages import Said, choices_of, drop_strays, silence, with_text
from dlos.proxy.outcome import Outcome, log, worst
from dlos.proxy.parties import Headers, Host
from dlos.proxy.upstream import UpstreamError
from dlos.proxy.wire import Json, encode
from dlos.rows import parse_json


def guard_whole(host: Host, checker: Checker, body: bytes) -> tuple[bytes, Headers]:
    """The body to send in place of the upstream's, and the headers to add. It blocks."""
    try:
        completion = parse_json(body)
        choices = list(choices_of(completion, "message"))
        if not choices and not {"choices", "error"} & completion.keys():
            raise InputError("it has no 'choices'")
    except InputError as error:
        raise UpstreamError("upstream_invalid", f"the upstream's answer is no chat completion: {error}") from None
    if not choices:  # some services send their errors with status 200
        return body, []
    outcomes = [_guard_choice(host, checker, choice, message) for choice, message in choices]
    if len(choices) > 1:
        for (choice, _), outcome in zip(choices, outcomes, strict=True):
            choice["dlos"] = outcome.to_dict()
    return encode({**completion, "dlos": worst(outcomes).to_dict()}), worst(outcomes).headers()


def _guard_choice(host: Host, checker: Checker, choice: Json, message: Json) -> Outcome:
    said = Said.of(message)
    drop_strays(choice, "message", said)
    mended = checker.repair(checker.check_said(said))
    if mended.method != "unchanged":
        blocked = mended.method == "fallback"
        content = mended.text if blocked else with_text(message.get("content"), mended.text)
        silence(choice, message, calls=blocked)
        choice["message"] = {**message, "content": content}
        if blocked:
            choice["finish_reason"] = "content_filter"
    return log(host, mended.traces, "proxy")
