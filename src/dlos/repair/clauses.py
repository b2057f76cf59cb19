"""A reply's clauses, and what their first and last words say of how they hang together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from dlos.repair.words import CLAUSES, ENDINGS, INSIDE, OPENERS
from dlos.text.reply import Claim, Reply
from dlos.text.script import HAN, fold
from dlos.text.terms import NEGATION
from dlos.types import Span

_HAN = re.compile(f"[{HAN}]")
_VERB = INSIDE["verb"].pattern
_JOINT = re.compile(r",? (?=and )|, (?!and )")
_OWN_VERB = re.compile(rf"(?:and )?(?:[^ ,]+ +){{0,3}}?\w*?{_VERB} +\S")
_VERB_FIRST = re.compile(rf"(?:also |only |now |still )?{_VERB}")
_PERSON = re.compile(r"(?:i|we|you|he|she|it|they|there|please)\b.* \w|我|你|您")
_LABEL = re.compile(r"[^:]{1,40}(?:(?<!\d):|:(?!\d))(?!//) *")
_TERMINAL = re.compile(r"[.!?。！？~]\W{0,12}$")
_TELLING = re.compile(rf"{INSIDE['telling'].pattern}(?: ?{INSIDE['hearer'].pattern}){{,2}} *$")
_BOUND = ("lead_in", "restriction", "dependent")
_INFLECTED = re.compile(r"\b[a-z]+(?:s|ed) ")
_LONGEST_SUBJECT = 6


@dataclass(frozen=True)
class Clause:
    """A clause without the punctuation around it. `text` is folded prose."""

    start: int
    end: int
    text: str
    sentence: Span
    values: tuple[Span, ...]
    in_question: bool

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @cached_property
    def body_start(self) -> int:
        """Where it starts once its conjunctions are taken off."""
        at = 0
        while link := OPENERS["consequence"].match(self.text, at) or OPENERS["link"].match(self.text, at):
            at = link.end()
        return self.start + at

    @property
    def body(self) -> str:
        return self.text[self.body_start - self.start :]

    @property
    def label_end(self) -> int:
        """The end of a label such as "Price:", or the clause's start."""
        label = _LABEL.match(self.text)
        return self.start + (label.end() if label else 0)

    @property
    def is_chinese(self) -> bool:
        return bool(_HAN.search(self.text))

    @property
    def is_answer(self) -> bool:
        return self.text.strip() in CLAUSES["answer"]

    @property
    def is_question(self) -> bool:
        return self.in_question and (self.opens("question") or self.text.endswith(ENDINGS["question"]))

    @property
    def lacks_subject(self) -> bool:
        """Whether it goes on about the subject of the clause before."""
        return bool((INSIDE["predicate"] if self.is_chinese else _VERB_FIRST).match(self.body))

    @property
    def announces(self) -> bool:
        """Whether it only says that something follows, as "提醒您" and "Please note" do."""
        tells = _TELLING.search(self.text) and not (INSIDE["event"].search(self.text) or NEGATION.search(self.text))
        return self.text.strip() in CLAUSES["lead_in"] or bool(tells and not self.values)

    def opens(self, kind: str) -> bool:
        """Whether it starts with a word of this kind, before or after its conjunctions."""
        return bool(OPENERS[kind].match(self.text) or OPENERS[kind].match(self.body))

    def stands_before(self, following: "Clause", gap: str) -> bool:
        """Whether it can end the sentence once the following clause is gone. `gap` is the punctuation between them."""
        if not self.body or self.announces or self.opens("condition"):
            return False
        if self.is_chinese:
            ends_open = self.text.endswith(ENDINGS["lead_in"]) and not re.search(r"(?:小|\d ?)时$", self.text)
            ends_open = ends_open or (self.text.endswith(ENDINGS["period"]) and not has_verb(self.text))
            ends_open = ends_open or bool(INSIDE["subordinate"].search(self.text))
            limit = OPENERS["limit"].match(self.body) and self.values and self.values[-1].end == self.end
            return not (ends_open or limit or self.opens("lead_in") or following.opens("then"))
        joined = gap.strip() != "," or following.opens("link") or following.opens("consequence")
        if self.opens("lead_in") and self.start <= self.sentence.start + 4 and not joined:
            return False
        finite = has_verb(self.text) or self.opens("pleasantry")
        return finite or joined or (following.opens("dependent") and "," not in following.text)

    def subject(self, fault: Span | None = None) -> Span | None:
        """The words before its verb, if they are few. A fault may show where an unlisted verb is."""
        start = max(self.body_start, self.label_end)
        rest = self.text[start - self.start :]
        verb = INSIDE["predicate" if self.is_chinese else "verb"].search(rest)
        attribute = OPENERS["attribute"].search(rest)
        end = min((match.start() for match in (verb, attribute) if match), default=0)
        if not end and fault and OPENERS["determiner"].match(rest) and _INFLECTED.match(rest, fault.start - start):
            end = max(0, fault.start - start)
        words = re.sub(r"(?: also| only| now| still)? *$", "", rest[:end])
        size = len(words.split()) + len(_HAN.findall(words)) // 2
        if not words or size > _LONGEST_SUBJECT or "," in words or self.opens("condition") or self.opens("lead_in"):
            return None
        return Span(start, start + len(words))


def has_verb(text: str) -> bool:
    """Whether folded text is a clause and no mere phrase, as far as word lists can tell."""
    return bool(INSIDE["predicate" if _HAN.search(text) else "verb"].search(text) or _PERSON.match(text))


def read_clauses(reply: Reply) -> list[Clause]:
    """The reply's claims, split further where one holds two clauses, and joined where one only ends a list."""
    claims: list[Claim] = []
    for claim in reply.claims:
        last = claims[-1] if claims and claims[-1].sentence == claim.sentence else None
        if last and ", " in last.text and claim.text.startswith("and ") and not has_verb(fold(claim.text)[4:]):
            text = reply.prose[last.start : claim.end]
            claims[-1] = replace(last, end=claim.end, text=text, values=last.values + claim.values)
        else:
            claims.append(claim)
    return [clause for claim in claims for clause in _split(reply, claim)]


def _split(reply: Reply, claim: Claim) -> Iterator[Clause]:
    text = fold(claim.text)
    terminal = _TERMINAL.search(reply.prose, claim.start, claim.sentence.end)
    text = text[: terminal.start() - claim.start] if terminal else text
    start, asks = 0, bool(terminal and terminal[0][0] in "?？")
    for joint in _JOINT.finditer(text):
        left = text[start : joint.start()]
        series = " and " in reply.prose[claim.start + joint.end() : claim.sentence.end]
        if _is_joint(left, joint[0], text[joint.end() :], series):
            yield _clause(claim, left, start, asks)
            start = joint.end()
    yield _clause(claim, text[start:], start, asks)


def _is_joint(left: str, joint: str, right: str, series: bool) -> bool:
    """Whether a comma or an "and" stands between two clauses. In a `series`, an "and" is still to come."""
    if not _OWN_VERB.match(right) or OPENERS["condition"].match(left):
        return False
    if not right.startswith("and "):
        listed = series and not any(OPENERS[kind].match(part) for kind in _BOUND for part in (left, right))
        return has_verb(left) and bool(OPENERS["concession"].match(left) or listed)
    finite = has_verb(left) or (_VERB_FIRST.match(right, len("and ")) and len(left.split()) > 2)
    return bool(finite) and ("," in joint or not INSIDE["binding"].search(left))


def _clause(claim: Claim, text: str, offset: int, asks: bool) -> Clause:
    start = claim.start + offset
    span = Span(start, start + len(text))
    return Clause(span.start, span.end, text, claim.sentence, tuple(filter(span.overlaps, claim.values)), asks)
