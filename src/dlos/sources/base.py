"""What a source of evidence is, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from dlos.settings import Settings
from dlos.text.reply import Claim, Reply
from dlos.types import Evidence, Span


@dataclass(frozen=True, slots=True)
class Passage(Evidence):
    """Evidence that stands under a title. The model reads the title too; a verdict quotes only the text."""

    title: str = ""
    nearness: float = field(default=0.0, compare=False)
    """How near it is to the claim, if the source can tell: about 0.2 if unrelated, and 1 if the same."""


def titled(title: str, text: str) -> str:
    """A passage as it is searched and read."""
    return f"{title}: {text}" if title else text


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """What a source knows of one claim. With no evidence and no error, it knows nothing."""

    evidence: Sequence[Evidence] = ()
    """Passages, best first, each with its file and position or its URL."""
    holds: bool | None = None
    """Whether the claim is true, if the source can tell. Otherwise the model reads the evidence."""
    span: Span | None = None
    """The wrong words, if the claim does not hold."""
    error: str = ""
    """Why the source could not be asked. It goes into the verdict, so it must hold no key."""


class Source(ABC):
    """A source. One instance serves all replies and threads."""

    name: ClassVar[str]
    cost: ClassVar[int]
    """Cheaper sources are asked first: 10 for the knowledge base, 20 local graph, 30 web, 40 remote graph."""
    remote: ClassVar[bool] = True
    """Whether claims leave the machine. Such a source is never asked about the user or their account."""

    @classmethod
    @abstractmethod
    def configured(cls, settings: Settings) -> Self | None:
        """The source, or None if the settings do not turn it on. Raise `ConfigError` for a wrong setting."""

    def prepare(self) -> None:  # noqa: B027
        """Download or load now what the first `ask` would."""

    def likeness(self, word: str, other: str) -> float:
        """From 0 to 1, how surely a word means the same as one in the other language, if the source can tell."""
        return 0.0

    @abstractmethod
    def ask(self, claims: Sequence[Claim], reply: Reply) -> list[Answer]:
        """One answer for each claim. An exception is listed under the verdict's `errors`.

        For a remote source, `reply` holds only the sentences that may leave the machine, at their own offsets.
        """
