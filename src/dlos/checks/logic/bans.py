"""Reads a sentence that forbids a tool by its name, such as "never call `delete_account` unless …"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from dlos.checks.logic.approvals import grants_in
from dlos.checks.logic.formulas import FALSE, Formula, Quantified, both, either
from dlos.checks.logic.grammar import read_clause
from dlos.checks.logic.literals import Unreadable
from dlos.checks.logic.tokens import AUTHOR, TABLE, options, tokenize
from dlos.record.flatten import in_words
from dlos.text.lexicon import any_of
from dlos.text.markup import LIST_MARKER
from dlos.text.script import fold, simplify
from dlos.types import Evidence

_W = {name: any_of(options(listed)) for name, listed in TABLE["bans"].items()}
_WORD = re.compile(r"(?<![A-Za-z\d_])([A-Za-z][A-Za-z\d]*+(?:[_.-]++[A-Za-z\d]++)*+)(`|\(\))?")
_MARKS = re.compile(r"""[`*"“”「」]|\(\)|(?<![A-Za-z])'|'(?![A-Za-z])""")
# An identifier is put in angle brackets. Any other word may be a tool's name too, but only after a verb.
_ID, _PLAIN = r"⟨[^⟩]++⟩", r"(?<![a-z\d⟨_.-])[a-z][a-z\d]*+(?:[.-][a-z\d]++)*+"
_SOFT, _NOUNS = rf" *+(?:{_W['helpers']} *+)*", rf" *+(?:(?:{_W['nouns']}|:) *+)*+"
_OR = rf"{_NOUNS},? *{_W['joiners']}{_NOUNS}"
_MORE = rf"(?:(?:{_OR}|{_NOUNS}(?:[,，] *(?:{_W['ands']})?|{_W['ands']}){_NOUNS}){_ID}|{_OR}{_PLAIN}(?! +[a-z]))*+"
_NAMES, _IDS = (rf"{_NOUNS}(?P<names>{first}{_MORE}){_NOUNS}" for first in (f"(?:{_ID}|{_PLAIN})", _ID))
_CALL = rf"{_SOFT}{_W['verbs']}"
_FORMS = (
    ("never", rf"{_W['never']}{_CALL}{_NAMES}"),
    ("never", rf"{_W['never']}{_SOFT}{_IDS}"),
    ("never", rf"(?:{_W['verbs']})?{_IDS}{_SOFT}(?:{_W['never']}{_CALL}|{_W['forbidden']})"),
    ("never", rf"{_W['verbs']}{_NAMES}{_SOFT}{_W['forbidden']}"),
    ("never", rf"{_W['nouns']}{_NAMES}{_SOFT}(?:{_W['never']}{_CALL}|{_W['forbidden']})"),
    ("only", rf"(?:{_W['only']}|{_W['allowed']}){_CALL}{_NAMES}"),
    ("only", rf"{_IDS}{_SOFT}{_W['only']}{_CALL}"),
    ("only", rf"{_W['verbs']}{_NAMES}(?={_W['only_if']})"),
    ("only", rf"{_IDS}{_CALL} *(?={_W['only_if']})"),
    ("needs", rf"(?:{_W['verbs']})?{_IDS}(?:{_W['unless_after']})?{_SOFT}{_W['needs']}(?! *no )"),
    ("only", rf"{_IDS}(?P<between>{_W['only_if']}.*?)(?:{_W['allowed']})?{_CALL}"),
)
_compiled = cache(re.compile)  # the forms are long, and most checks need none of them
_NAME = re.compile(rf"{_ID}|(?!{_W['joiners']}|{_W['ands']}|{_W['nouns']}){_PLAIN}")
_IDLE = re.compile(rf"(?:{_W['fillers']}|{_W['helpers']}|[\W\d_])*+")
_IDLE_END = re.compile(rf"(?:(?<![a-z])(?:{_W['fillers']}|{_W['helpers']})|[ ,，:])*+$")
# A Chinese word opens a condition only at the start of a clause, as it may be a part of another word.
_OPENER = re.compile(
    rf"(?:(?=[a-z])|(?<![^,，:(（ ]))(?:(?P<aside>{_W['asides']})|(?P<only>{_W['only_if']})"
    rf"|(?P<unless>{_W['unless']})|(?P<if>{_W['if']}))|[,，(（](?! *(?:{_W['ands']}|{_W['joiners']}|\d))"
)
_CLOSER = re.compile(rf"(?:(?P<unless>{_W['unless_after']})|{_W['if_after']})$")
_NEXT = re.compile(rf"(?:[;；]| [—–-] |—+)(?! *(?:{_W['unless']}))")
_JOINED = re.compile(rf"^.*(?:\band|\bbut|并且|但是|但){_SOFT}$")
_GOES_ON = re.compile(rf" *(?:{_W['ands']}|{_W['joiners']}) |[,，].*{_W['instead']}")
_EDGE = " .。!！,，:)）"


@dataclass(frozen=True, slots=True)
class Ban:
    """A tool may not be called where `condition` is proven, unless `exception` is too."""

    condition: Formula
    exception: Formula
    evidence: Evidence
    worded: str = ""
    """A sentence's exception. It can be met in ways that no proof shows, so lack of proof is not enough."""


class Sentence(NamedTuple):
    """What a sentence forbids."""

    tools: tuple[str, ...]
    """By `tool_key`."""
    ban: Ban
    certain: bool
    """Whether it has an identifier, and so cannot be about anything but a tool."""


def tool_key(name: str) -> str:
    """The same for `issue_refund` and `IssueRefund`."""
    return fold(in_words(name)).replace("-", "").replace(" ", "")


def read_bans(evidence: Evidence, heading: str = "") -> list[Sentence]:
    """The bans in a sentence. For an item of a list, `heading` is the line that leads to it."""
    text = LIST_MARKER.sub("", evidence.text)
    found = list(_read(f"{heading} {text}", evidence)) if heading else []
    scope = _marked(heading).strip(_EDGE)
    return found if found or _OPENER.match(scope) or _CLOSER.search(scope) else list(_read(text, evidence))


@lru_cache(maxsize=1 << 12)
def _marked(text: str) -> str:
    def mark(word: re.Match[str]) -> str:
        named = word[2] or in_words(word[1]) != word[1]
        return f"⟨{in_words(word[1]).replace(' ', '_')}⟩" if named else word[0]

    return fold(_MARKS.sub("", _WORD.sub(mark, simplify(text))))


def _read(text: str, evidence: Evidence) -> Iterator[Sentence]:
    if text.endswith(("?", "？")):
        return
    for part in _NEXT.split(_marked(text)):
        for kind, form in _FORMS:
            if (match := _compiled(form).search(part)) and (ban := _ban(kind, match, evidence)):
                names = _NAME.findall(match["names"]) or [match["names"]]
                yield Sentence(tuple(tool_key(name.strip("⟨⟩")) for name in names), ban, "⟨" in match["names"])
                break


def _ban(kind: str, match: re.Match[str], evidence: Evidence) -> Ban | None:
    """The ban with the conditions around its words, or None if any of them is not understood."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    if not _OPENER.match(before.lstrip()):
        before = _JOINED.sub("", before)
    before = _IDLE_END.sub("", before + (match.groupdict().get("between") or ""))
    try:
        if kind == "needs":
            if not grants_in(after):
                return None
            parts = [*_parts(before, trailing=False), ("unless", after.strip(_EDGE))]
        else:
            parts = [*_parts(before, trailing=False), *_parts(after, trailing=True)]
        lifting = ("unless", "only", "if") if kind == "only" else ("unless", "only")
        parts = parts if kind == "only" else [_turned(*part) for part in parts]
        exceptions = [text for role, text in parts if role in lifting]
        conditions = [_formula(text) for role, text in parts if role not in lifting]
    except Unreadable:
        return None
    if kind == "only" and not exceptions:  # "only use this tool" forbids the others
        return None
    try:
        exception = either(*map(_formula, exceptions)) if exceptions else FALSE
    except Unreadable:
        exception = FALSE
    return Ban(both(*conditions), exception, evidence, " ".join(exceptions))


def _parts(text: str, trailing: bool) -> Iterator[tuple[str, str]]:
    """Each condition in the text before or after a ban's words, with the kind of word that marks it."""
    text = text.strip(" .。!！")
    if _IDLE.fullmatch(text):
        return
    openers: list[re.Match[str] | None] = [None]
    for found in _OPENER.finditer(text):
        last = openers[-1]
        # Within a condition, "with" and "for" are only prepositions.
        if not (last and last.lastgroup and found.lastgroup == "if" and found[0] not in ("if", "when")):
            openers.append(found)
    for opener, following in zip(openers, [*openers[1:], None], strict=True):
        role = opener and opener.lastgroup
        end = following.start() if following else len(text)
        body = text[opener.end() if opener else 0 : end].strip(_EDGE)
        whole = text[opener.start() if opener else 0 : end]
        if role == "aside" or _IDLE.fullmatch(whole):
            continue
        if closer := _CLOSER.search(body):
            role, body = closer.lastgroup or role or "if", body[: closer.start()]
        if not role and trailing and _GOES_ON.match(whole):
            continue
        if not role or not body:
            raise Unreadable
        yield role, body


def _turned(role: str, text: str) -> tuple[str, str]:
    """ "If it is not approved" as "unless it is approved"."""
    granted, denials = re.subn(_W["not"], "", text)
    simple = role == "if" and denials == 1 and not re.search(f"{_W['ands']}|{_W['joiners']}", text)
    return ("unless", granted) if simple and grants_in(text) else (role, text)


def _formula(text: str) -> Formula:
    tokens = tokenize(in_words(re.sub("[⟨⟩]", "", text)), AUTHOR)
    if len(tokens) == 1 and tokens[0].value:  # "for more than $100"
        tokens = [*tokenize("amount", AUTHOR), *tokens]
    if isinstance(meaning := read_clause(tokens), Quantified):
        raise Unreadable
    return meaning
