"""Splits a line into numbers and operators, and finds the runs of them that may be equations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from dlos.checks.arithmetic.words import LEADS_IN, NOT_LABEL, SYMBOLS
from dlos.text import lexicon
from dlos.text.amounts import UNIT_NAMES
from dlos.text.lexicon import any_of
from dlos.text.numerals import NUMBER, read_number
from dlos.text.script import HAN
from dlos.text.value import UNITS, Unit

EQUALS = ("=", "≈", "is")
OPERATORS = ("+", "-", "*", "/", "^")
_OPENERS = ("number", "(", "frac", "root")
_SIGNS = lexicon.meanings("currency_signs")
_ABOUT = [word for word, bound in lexicon.meanings("bounds_before").items() if bound == "about" and word != "≈"]
_GLYPHS = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4"}
_PUNCTUATION = frozenset(',，.。:;；、•|!！?？"“—')
_LONGEST_LABEL = 4
_TOKEN = re.compile(
    r"(?P<skip> +|\\(?:text|mathrm|textbf)(?=\{))"
    r"|(?P<stop>[<>!=]=+|=[<>]|\d{19,}|\d+(?::\d+)+|\d+(?:\.\d+){2,}|\d[\d.]{0,20}e[-+]?\d+)"
    rf"|(?P<number>(?:\\?(?P<sign>{any_of(_SIGNS)}) ?)?"
    rf"(?:(?P<glyph>\d{{0,9}}[½⅓⅔¼¾])|(?P<digits>\d{{1,3}}(?:\{{,\}}\d{{3}}){{1,5}}(?:\.\d{{1,12}})?|{NUMBER}))"
    rf"(?: ?(?P<tenths>折)| ?\\?(?P<unit>{any_of(UNIT_NAMES.keys() - SYMBOLS.keys())}))?)"
    rf"|(?P<symbol>{any_of(SYMBOLS)})|(?P<about>{any_of(_ABOUT)})|(?P<power>[²³])"
    rf"|(?P<word>[a-z]+(?:['-][a-z]+)*+|[{HAN}])|(?P<other>.)",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Token:
    """`kind` is "number", "word", "about", "stop", or the name of a list under `symbols` in `words.toml`."""

    kind: str
    start: int
    end: int
    text: str = ""
    amount: Fraction = Fraction(0)
    step: Fraction = Fraction(1)
    unit: Unit | None = None
    label: str = ""
    """The words after a number, such as "apples per day"."""


@dataclass(frozen=True, slots=True)
class Run:
    """Numbers and operators in a row. `whole` is false if the text before them may belong to the calculation."""

    tokens: Sequence[Token]
    whole: bool


def runs(text: str, start: int, end: int) -> Iterator[Run]:
    """The runs in a stretch of folded text."""
    tokens = _tidied(list(_tokens(text, start, end)))
    run: list[Token] = []
    whole, at = True, 0
    while at < len(tokens):
        token, after = tokens[at], at + 1
        if token.kind == "number":
            token, after = _labelled(tokens, at)
        elif token.kind == "word" and (named := _named_number(tokens, at, run)):
            at = named
            continue
        if token.kind in ("word", "stop") or (token.kind == "about" and not run):
            if run:
                yield Run(run, whole)
            run = []
        else:
            if not run:
                whole = _starts_afresh(text, tokens, at)
            run.append(token)
        at = after
    if run:
        yield Run(run, whole)


def _tokens(text: str, start: int, end: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(text, start, end):
        kind = SYMBOLS[match[0]] if match["symbol"] else match.lastgroup or "stop"
        if kind == "number":
            yield _number(match)
        elif kind == "power":
            yield Token("^", *match.span())
            yield Token("number", *match.span(), amount=Fraction(2 if match[0] == "²" else 3))
        elif kind != "skip" and match[0] != "\n":
            yield Token("stop" if kind == "other" else kind, *match.span(), match[0])


def _number(match: re.Match[str]) -> Token:
    unit = UNITS.get(_SIGNS.get(match["sign"]) or UNIT_NAMES.get(match["unit"], ""))
    if glyph := match["glyph"]:
        return Token("number", *match.span(), glyph, int(glyph[:-1] or 0) + Fraction(_GLYPHS[glyph[-1]]), unit=unit)
    number = read_number(match["digits"].replace("{,}", ","))
    if number is None:
        return Token("word", *match.span(), match[0])
    amount, step = map(Fraction, number)
    if match["tenths"]:
        amount, unit = amount if amount > 10 else amount * 10, UNITS["percent"]
    elif match["sign"] and match["unit"] == "m":
        amount, step = amount * 10**6, step * 10**6
    return Token("number", *match.span(), match["digits"], amount, step, unit)


def _tidied(tokens: list[Token]) -> list[Token]:
    """Settle what depends on the neighbours: "x" and "of" as times, "/day" and "(tax)" as labels."""
    kinds = ["stop", *(token.kind for token in tokens), "stop", "stop"]
    tidy: list[Token] = []
    bracket = -1
    for at, token in enumerate(tokens):
        before, after = kinds[at], kinds[at + 2]
        share = before == "number" and (tidy[-1].unit == UNITS["percent"] or kinds[at - 1] == "/")
        glued = before == "number" and tidy[-1].end == token.start and after != "stop"
        spaced = after in _OPENERS and tokens[at + 1].start > token.end
        if (
            token.text == "x"
            and before in ("number", "word", ")")
            and after in _OPENERS
            and not (glued and after == "(")
        ):
            token = replace(token, kind="*")
        elif token.text == "times" and after not in _OPENERS:
            token = replace(token, kind="word")
        elif token.text == "of" and share and spaced:
            token = replace(token, kind="*")
        elif (
            token.text == "/" and after == "word" and len(tokens[at + 1].text) > 1 - (not tokens[at + 1].text.isascii())
        ):
            token = replace(token, kind="word", text="per")
        elif token.kind == "(":
            bracket = len(tidy)
        elif token.kind == ")" and 0 <= bracket < len(tidy) - 1:
            inside, opened, bracket = tidy[bracket + 1 :], bracket, -1
            if all(part.kind == "word" for part in inside):
                del tidy[opened]
                continue
        tidy.append(token)
    return tidy


def _labelled(tokens: Sequence[Token], at: int) -> tuple[Token, int]:
    """The number with the words after it, and where to go on: past them if the calculation continues there."""
    end = at + 1
    while end < len(tokens) and tokens[end].kind == "word" and end - at <= 2 * _LONGEST_LABEL:
        end += 1
    words = [token.text for token in tokens[at + 1 : end]]
    label = re.sub(f"(?<=[{HAN}]) ", "", " ".join(words))
    plain = sum(1 if word.isascii() else 0.5 for word in words) <= _LONGEST_LABEL and not _is_opaque(label)
    continues = end < len(tokens) and tokens[end].kind in (*OPERATORS, *EQUALS, ")")
    return replace(tokens[at], label=label), end if plain and continues else at + 1


def _named_number(tokens: Sequence[Token], at: int, run: Sequence[Token]) -> int:
    """Where the number is that the words at `at` name, as in "+ shipping $5"; or 0."""
    end = next((end for end in range(at, min(len(tokens), at + _LONGEST_LABEL + 1)) if tokens[end].kind != "word"), 0)
    if not end or tokens[end].kind != "number" or not tokens[end].unit or len(run) < 2:
        return 0
    name = re.sub(f"(?<=[{HAN}]) ", "", " ".join(token.text for token in tokens[at:end]))
    # A lone minus before English words is more often a dash.
    subtracts = run[-1].kind == "-" and (not name.isascii() or run[-3:][0].kind in OPERATORS)
    changes = _is_opaque(name) or LEADS_IN.search(name)
    return end if (run[-1].kind == "+" or subtracts) and not changes else 0


def _is_opaque(label: str) -> bool:
    """Whether a label is a variable, or changes the number's worth as "squared" does."""
    return bool(re.match(r"[b-z](?![a-z'])|a$", label) or NOT_LABEL.search(label))


def _starts_afresh(text: str, tokens: Sequence[Token], at: int) -> bool:
    if not at:
        return True
    before = tokens[at - 1]
    if before.end == tokens[at].start and re.fullmatch(r"[^\W_]|[.^'\\|_]", before.text[-1:], re.ASCII):
        return False  # part of a name, such as B12
    if before.kind != "word":
        return before.text in _PUNCTUATION
    near = [token.kind for token in tokens[max(0, at - 3) : at]]
    if any(kind in OPERATORS for kind in near):  # 5 + the other 3 + 2
        return False
    lead = LEADS_IN.search(text, max(0, before.end - 12), before.end)
    return not lead or (lead[0] in ("of", "to", "from", "by", "的") and not _follows_amount(tokens, at))


def _follows_amount(tokens: Sequence[Token], at: int) -> bool:
    """Whether the word before `at` ties an amount to what follows, as in "half of" and "3 bags of"."""
    return any(
        token.kind == "number" or (token.text not in ("and", "or") and NOT_LABEL.fullmatch(token.text))
        for token in tokens[max(0, at - 3) : at - 1]
    )
