"""Holds what the reply does against the rules: the calls that it proposes, and the amounts that it offers."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from dlos.checks.logic.approvals import Approval, approvals_in, grants_in, is_withheld
from dlos.checks.logic.bans import Ban, read_bans, tool_key
from dlos.checks.logic.fields import arguments_of, object_of, read_field, results_of
from dlos.checks.logic.formulas import (
    CAN,
    FALSE,
    TRUE,
    USER,
    Atom,
    Formula,
    Leaf,
    Premise,
    Words,
    as_literal,
    leaves,
    mapped,
    negated,
)
from dlos.checks.logic.limits import APPROVAL, LIGHT, LOOKUPS, Limit, amounts_of, offered
from dlos.checks.logic.literals import SWITCHES
from dlos.checks.logic.memory import Memory
from dlos.checks.logic.rulebook import Rulebook
from dlos.checks.logic.statements import split_clauses
from dlos.checks.logic.theory import Prover, Theory
from dlos.checks.logic.tokens import Token, Tokens, find, tokenize, words_of
from dlos.checks.reading import Reading
from dlos.record import Call, Piece
from dlos.record.flatten import in_words
from dlos.text.markup import BULLET
from dlos.text.value import Value
from dlos.types import Evidence


class Deeds:
    """Judges the deeds of one reply."""

    def __init__(
        self, reading: Reading, book: Rulebook, memory: Memory, theories: Sequence[Theory], prover: Prover
    ) -> None:
        self.reading, self.book, self.memory = reading, book, memory
        self.theories, self.prover = theories, prover
        self._raised: dict[Limit, bool] = {}

    def against_call(self, call: Call, max_depth: int) -> list[Evidence]:
        """The rule that the call breaks and the facts that make it apply, or nothing."""
        arguments = arguments_of(call, max_depth)
        key = tool_key(call.name)
        for ban in (*self.book.bans.get(key, ()), *self._bans.get(key, ())):
            if (proof := self._banned(ban, call, arguments)) is not None:
                return [ban.evidence, *proof]
        name = words_of(in_words(call.name))
        if not name or LOOKUPS.intersection(name):
            return []
        verb = next((word for word in name if word not in LIGHT), "")
        words = {*name, *(word for piece in arguments for word in words_of(piece.key))}
        for limit in self._limits(name):
            named = verb in limit.action and set(limit.action) <= words  # `cancel_refund` refunds nothing
            amounts = list(amounts_of(arguments, limit)) if named else []
            if named and limit.is_passed_by(amounts) and self._binds(limit, amounts, arguments):
                return [limit.evidence]
        for atom in _as_claims(name):
            core = self.prover.refute(atom, self.theories)
            if core and any(premise.rule and premise.role != "library" for premise in core):
                return [premise.evidence for premise in core]
        return []

    def against_offers(self, tokens: Tokens) -> Iterator[tuple[list[Token], Token, Limit]]:
        """Each clause of a sentence that offers more than a limit allows, with the value and the limit."""
        if not (self.book.limits or self.memory.limits) or find(tokens, "if", "only_if", "scope") is not None:
            return
        for clause in split_clauses(tokens):
            for limit in self._limits(tuple(token.word for token in clause)):
                token = offered(clause, limit)
                if token and token.value and not self._awaits_approval and self._binds(limit, [token.value]):
                    yield clause, token, limit
                    break

    def _limits(self, words: Words) -> Iterator[Limit]:
        for word in dict.fromkeys(words):
            yield from self.book.limits.get(word, ())
            yield from self.memory.limits.get(word, ())

    def _binds(self, limit: Limit, amounts: Sequence[Value], arguments: Sequence[Piece] = ()) -> bool:
        """Whether nothing in the context lifts the limit: an approval, or a higher figure for some cases."""
        if limit.liftable:
            return not any(
                one.covers(limit.action, arguments) and one.allows(limit, amounts) for one in self._approvals
            )
        if limit not in self._raised:
            self._raised[limit] = limit.value is not None and any(
                limit.action[-1] in words_of(piece.text) and limit.is_passed_by(v for v in piece.values if v.unit)
                for piece in self._figures
            )
        return not self._raised[limit]

    @cached_property
    def _bans(self) -> dict[str, list[Ban]]:
        """The bans in the system prompt and the facts on the tools that the reply calls, by `tool_key`."""
        keys = {tool_key(call.name) for call in self.reading.proposed}
        found: dict[str, list[Ban]] = {}
        heading: Piece | None = None
        group = 0
        for piece in self.reading.record.pieces:
            if piece.role not in ("system", "fact") or piece.key:
                continue
            listed = piece.text.startswith(BULLET)
            if not listed and (heading is None or piece.group != group or piece.block != heading.block):
                heading = piece if piece.text.endswith(":") else None
            group = piece.group
            squeezed = tool_key(piece.quote)
            if any(key in squeezed for key in keys):
                lead = heading.quote if heading and heading is not piece and heading.block == piece.block else ""
                for sentence in read_bans(piece.evidence, lead):
                    for tool in sentence.tools:
                        found.setdefault(tool, []).append(sentence.ban)
        return found

    @cached_property
    def _results(self) -> Theory:
        return results_of(self.reading.record)

    @cached_property
    def _figures(self) -> list[Piece]:
        bounded = (piece for piece in self.reading.record.pieces if piece.role in ("system", "fact"))
        return [piece for piece in bounded if any(value.bound in ("at_most", "below") for value in piece.values)]

    @cached_property
    def _told(self) -> list[Piece]:
        """What the user, the tools and those who set rules have said, other than rules."""
        rules = {ban.evidence for bans in self._bans.values() for ban in bans}
        return [
            piece
            for piece in self.reading.record.pieces
            if piece.role not in ("assistant", "document")
            and piece.position not in self.memory.rule_pieces
            and piece.evidence not in rules
        ]

    @cached_property
    def _grants(self) -> list[Piece]:
        return [piece for piece in self._told if grants_in(piece.text)]

    @cached_property
    def _approvals(self) -> list[Approval]:
        return list(approvals_in(self.reading.record, (piece for piece in self._told if piece.rank == 3)))

    @cached_property
    def _awaits_approval(self) -> bool:
        return any(APPROVAL in words_of(claim.text) for claim in self.reading.reply.claims)

    def _banned(self, ban: Ban, call: Call, arguments: Sequence[Piece]) -> list[Evidence] | None:
        given = Theory()
        texts: dict[Words, set[Formula]] = {}
        for piece in arguments:
            for subject, formula in read_field(piece, object_of(call.name)[-1:]):
                given.add(Premise(formula, "call", piece.evidence))
                if (literal := as_literal(formula)) and isinstance(literal[0], Atom):
                    texts.setdefault(subject, set()).add(literal[0])

        def closed(leaf: Leaf) -> Formula:  # an argument has the value that it is given, and no other
            subjects = (leaf.words[:cut] for cut in range(1, len(leaf.words)))
            other = isinstance(leaf, Atom) and not given.knows(leaf.words) and any(s in texts for s in subjects)
            return FALSE if other else leaf

        proof = self._proof(mapped(ban.condition, closed), given)
        if proof is None or self._proof(exception := mapped(ban.exception, closed), given) is not None:
            return None
        if not ban.worded:
            return proof
        against = None if ban.exception == FALSE else self._proof(negated(exception), given)
        against = self._ungranted(ban, call, arguments) if against is None else against
        return None if against is None else [*proof, *against]

    def _ungranted(self, ban: Ban, call: Call, arguments: Sequence[Piece]) -> list[Evidence] | None:
        """What shows that the approval, verification or consent in an exception is lacking; None if it may not be."""
        kinds = grants_in(ban.worded)
        if not kinds or find(tokenize(ban.worded), "or", "not") is not None:
            return None
        record = self.reading.record
        told = [piece for piece in (*self._grants, *arguments) if kinds & grants_in(piece.text)]
        if kinds == {"approval"} and USER not in words_of(ban.worded):
            if any(one.covers(words_of(in_words(call.name)), arguments) for one in self._approvals):
                return None
            return [piece.evidence for piece in told if piece.rank == 3 and is_withheld(piece)]
        if not all(piece.rank == 3 and is_withheld(piece) for piece in told):
            return None
        # The user can answer a question in any words, and any tool may have told who they are.
        answered = any(turn.role == "assistant" for turn in record.turns)
        looked_up = "verification" in kinds and bool(record.calls)
        return [piece.evidence for piece in told] if told or not (answered or looked_up) else None

    def _proof(self, formula: Formula, given: Theory) -> list[Evidence] | None:
        """What proves the formula. An argument outranks a result's field of the same name."""
        if formula in (TRUE, FALSE):
            return [] if formula == TRUE else None
        own = {leaf.words for leaf, _ in leaves(formula) if given.knows(leaf.words)}
        theories = [given, *(theory.without(own) for theory in (*self.theories, self._results))]
        core = self.prover.refute(negated(formula), theories)
        if core is None:
            return [] if self.prover.clash(negated(formula), []) is not None else None
        return [premise.evidence for premise in core]


def _as_claims(name: Words) -> Iterator[Atom]:
    """`cancel_order` as "can cancel the order" and "the order can be cancelled"."""
    if any(word in SWITCHES for word in name):
        name = tuple(sorted(name, key=lambda word: word in SWITCHES))
        yield Atom(name)
    plain = tuple(word for word in name if word not in LIGHT)
    for words in dict.fromkeys([name, name[1:] + name[:1], plain]):
        if words:
            yield Atom((*words, CAN))
