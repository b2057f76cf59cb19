"""Tool results and a call's arguments, as facts for the conditions of rules."""

from collections.abc import Iterator
from dataclasses import replace

from dlos.checks.logic.formulas import BE, USER, Atom, Formula, Measure, Premise, Words, negated
from dlos.checks.logic.limits import LOOKUPS
from dlos.checks.logic.literals import number, quantity
from dlos.checks.logic.theory import Theory
from dlos.checks.logic.tokens import listed, words_of
from dlos.record import Call, Piece, Record
from dlos.record.flatten import fields, in_words
from dlos.text.amounts import UNIT_NAMES
from dlos.text.script import simplify

_STATUS = listed("status")
_TRUTHS = {"true": True, "false": False}
_LONGEST_VALUE = 60


def arguments_of(call: Call, max_depth: int) -> list[Piece]:
    """The call's arguments as pieces, which know their values."""
    return [
        Piece(at, call.source + found.path, "call", call.turn, 0, 0, simplify(text), text, simplify(found.key))
        for at, found in enumerate(fields(call.arguments, max_depth))
        if found.key and (text := f"{found.key}: {found.text}")
    ]


def object_of(tool: str) -> Words:
    """What a tool is about: "order" for `get_order`."""
    return tuple(word for word in words_of(in_words(tool)) if word not in LOOKUPS)


def read_field(piece: Piece, owner: Words) -> Iterator[tuple[Words, Formula]]:
    """What a field says, under each name that a rule may have for it: "total", "order total"."""
    text = piece.text[len(piece.key) + len(": ") :]
    value = piece.values[0] if len(piece.values) == 1 else None
    numeric = value and value.amount is not None and value.end - value.start >= len(text)
    stem, _, suffix = piece.key.rpartition(" ")
    key = words_of(piece.key)
    names = [key, *([words_of(stem)] if numeric and stem and suffix.lower() in UNIT_NAMES else [])]
    for name in (name for name in names if name and len(text) <= _LONGEST_VALUE):
        for subject in dict.fromkeys([name, owner + name, (USER, *name)]):
            if numeric and value and value.amount is not None:
                yield subject, Measure(quantity(subject), "=", replace(number(value.amount), unit=value.unit))
                continue
            said = words_of(text)
            yield subject, Atom((*subject, BE, *said))
            if (truth := _TRUTHS.get(text.lower())) is not None:
                yield subject, negated(Atom((*subject, BE, *words_of(str(not truth)))))
                for words in (subject, (*subject[: -len(name)], BE, *name)):
                    yield subject, Atom(words) if truth else negated(Atom(words))
            elif said:
                yield subject, Atom(subject + said)
                if subject[-1] in _STATUS and subject[:-1]:  # "the order has shipped"
                    yield from ((subject, Atom((*subject[:-1], *link, *said))) for link in ((), (BE,)))


def results_of(record: Record) -> Theory:
    """The latest value of each field. One that has different values for different things is left out."""
    calls = {call.result_turn: call for call in record.calls}
    found: dict[Words, dict[tuple[str, str], Piece]] = {}
    owners: dict[int, tuple[Words, str]] = {}
    for piece in record.pieces:
        if piece.key and piece.role in ("tool", "fact", "state"):
            call = calls.get(piece.turn) if piece.role == "tool" else None
            if piece.block not in owners:
                owners[piece.block] = (object_of(call.name), f"{call.name} {call.arguments}") if call else ((), "")
            path = piece.source.partition("]")[2]
            found.setdefault(words_of(piece.key), {})[owners[piece.block][1], path] = piece
    theory = Theory()
    for sources in found.values():
        pieces = list(sources.values())
        if len({piece.text for piece in pieces}) == 1:
            piece = pieces[-1]
            for _, formula in read_field(piece, owners[piece.block][0]):
                theory.add(Premise(formula, piece.role, piece.evidence, firm=False))
    return theory
