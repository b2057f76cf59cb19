"""Guards a reply that came in one piece."""

from dlos.errors import InputError
from dlos.proxy.checker import Checker
from dlos.proxy.messages import Said, choices_of, silence, with_text
from dlos.proxy.outcome import Outcome, log, worst
from dlos.proxy.parties import Headers, Host
from dlos.proxy.upstream import Upstream, UpstreamError
from dlos.proxy.wire import Json, encode
from dlos.rows import parse_json


def guard_whole(host: Host, upstream: Upstream, checker: Checker, body: bytes) -> tuple[bytes, Headers]:
    """The body to send in place of the upstream's, and the headers to add. It blocks."""
    try:
        completion = parse_json(body)
        choices = list(choices_of(completion, "message"))
        if not choices and not {"choices", "error"} & completion.keys():
            raise InputError("it has no 'choices'")
    except InputError as error:
        raise UpstreamError("upstream_invalid", f"the upstream's answer is no chat completion: {error}") from None
    if not choices:  # some services send their errors with status 200
        return upstream.hide(body), []
    outcomes = [_guard_choice(host, checker, choice, message) for choice, message in choices]
    if len(choices) > 1:
        for (choice, _), outcome in zip(choices, outcomes, strict=True):
            choice["dlos"] = outcome.to_dict()
    return encode({**completion, "dlos": worst(outcomes).to_dict()}), worst(outcomes).headers()


def _guard_choice(host: Host, checker: Checker, choice: Json, message: Json) -> Outcome:
    mended = checker.repair(checker.check_said(Said.of(message)))
    if mended.method != "unchanged":
        blocked = mended.method == "fallback"
        content = mended.text if blocked else with_text(message.get("content"), mended.text)
        silence(choice, message, calls=blocked)
        choice["message"] = {**message, "content": content}
        if blocked:
            choice["finish_reason"] = "content_filter"
    return log(host, mended.traces, "proxy")
