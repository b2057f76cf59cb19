"""What a repair yields."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from dlos.checks.messages import say
from dlos.settings import Settings
from dlos.trace import Trace
from dlos.types import Failure, Language, Verdict

Method = Literal["unchanged", "edited", "rewritten", "fallback"]


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Repair:
    """The text to release in place of a reply, and how it came about."""

    text: str
    method: Method
    """With `fallback`, the reply's tool calls must not be run. Otherwise they have passed, unchanged."""
    traces: Sequence[Trace]
    """The check of the reply, then of each attempt: `log.record_many(traces, check_id=new, parent_id=new)`."""
    errors: Sequence[Failure] = ()
    """Failures of the rewriting model."""

    @property
    def verdict(self) -> Verdict:
        """The verdict on the original reply."""
        return self.traces[0].verdict

    @property
    def final(self) -> Verdict | None:
        """The verdict on `text`, which is a PASS. The fallback message has none."""
        return None if self.method == "fallback" else self.traces[-1].verdict

    def to_dict(self) -> dict[str, Any]:
        """The repair as plain data, ready for `json.dumps`. Only `text` is fit to show to the end user."""
        return {
            "text": self.text,
            "method": self.method,
            "verdict": self.verdict.to_dict(),
            "final": self.final and self.final.to_dict(),
            "attempts": [{"text": trace.case.output, "verdict": trace.verdict.to_dict()} for trace in self.traces[1:]],
            "errors": [asdict(error) for error in self.errors],
        }

    def __repr__(self) -> str:
        return f"Repair(text={self.text!r}, method={self.method!r}, errors={list(self.errors)!r})"


def fallback(language: Language, settings: Settings, *, as_json: bool = False, like: str = "") -> str:
    """The message that stands in for a reply that cannot be released. As JSON it is `{"error": message}`.

    The built-in message takes the script of the text `like`.
    """
    from dlos.checks.arithmetic.wording import in_script

    own = settings.fallback_zh if language == "zh" else settings.fallback_en
    message = own or in_script(say("fallback", language, __package__), "", like)
    return json.dumps({"error": message}, ensure_ascii=False) if as_json else message
