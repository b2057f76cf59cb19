"""Reads connectives, quantifiers and conditions. One grammar serves both languages."""

from itertools import combinations, pairwise

from dlos.checks.logic.formulas import (
    ANYONE,
    TRUE,
    USER,
    Formula,
    Meaning,
    Quantified,
    both,
    either,
    implies,
    leaves,
    negated,
    opposite,
)
from dlos.checks.logic.literals import OPENERS, Unreadable, read_literal
from dlos.checks.logic.tokens import Token, Tokens, find, listed, made, without

CONDITIONS = ("if", "only_if", "iff", "unless")
AUXILIARIES = ("be", "was", "have", "do", "done", "can", "must", "will", "not", "degree", "news", "each")
_PAIRED = ("either", "neither", "both")
_JOINERS = ("and", "or", "nor")
_QUANTIFIERS = ("all", "every", "no", "some")
_VERBS = listed("verbs")
_MOST_PARTS = 12
_X = made("party", ANYONE)


def read_clause(tokens: Tokens) -> Meaning:
    """What a clause without a condition says, or `Unreadable`."""
    if not tokens:
        raise Unreadable
    first = tokens[0].kind
    if first == "not" and len(tokens) > 1 and tokens[1].kind in ("all", "every"):
        return opposite(read_clause(tokens[1:]))
    if first == "untrue":
        return opposite(read_clause(tokens[1:]))
    if first == "only":
        kind, body = _kind_and_body(tokens[1:], singular=False)
        return Quantified(True, negated(kind), negated(body))
    if first == "exist":
        return read_clause([made("some"), *without(tokens[1:], "who")])
    if (
        tokens[0].text == "没有" and tokens[-1].is_chinese and (find(tokens, "be", "can", "will") or 0) > 2
    ):  # 没有鱼会飞
        return read_clause([made("no"), *tokens[2:]])
    if first in _QUANTIFIERS:
        kind, body = _kind_and_body(tokens[1:], singular=first == "every")
        return Quantified(first != "some", kind, negated(body) if first == "no" else body)
    return _compound(tokens, asserted=True)


def read_generic(tokens: Tokens) -> Quantified | None:
    """The reading of "cats are animals" or 猫是动物 that is about every cat."""
    if not tokens or tokens[0].kind not in ("word", "a", "person", "done", "have", "not", "value"):
        return None
    try:
        subject = tokens[: _subject_end(tokens)]
        plural = any(token.ends_in_s for token in subject) or tokens[0].kind in ("a", "person")
        if not (plural or (tokens[-1].is_chinese and find(tokens, "be", "each", "of", "can", "must", "will"))):
            return None
        singular = tokens[0].kind == "a"
        kind, body = _kind_and_body(tokens[singular:], singular)
    except Unreadable:
        return None
    return Quantified(True, kind, body)


def read_conditional(tokens: Tokens) -> Meaning:
    """What a sentence with "if", "only if" or "unless" says, or `Unreadable`."""
    at = find(tokens, *CONDITIONS)
    assert at is not None
    mode, before, rest = tokens[at].kind, list(tokens[:at]), tokens[at + 1 :]
    if before and not tokens[at].is_chinese:
        result, condition = _clauses(before, rest)
    else:  # a Chinese subject may stand before 如果
        pauses = [place for place, token in enumerate(rest[:-1]) if token.kind == "pause"]
        cuts = [place for place in pauses if rest[place + 1].kind not in _JOINERS]
        then = find(rest, "then")
        cut = max((place for place in cuts if then is None or place < then), default=then)
        if not cut or (then is None and len(cuts) > 1):
            raise Unreadable
        if mode == "only_if" and not before and cut == then and find(rest[:cut], *AUXILIARIES) is None:
            return read_clause([made("only"), *without(rest, "then")])  # 只有会员才能投票
        condition, result = _clauses([*before, *rest[:cut]], rest[cut:])
    return conditional(_compound(condition), _compound(result, asserted=True), mode)


def conditional(condition: Formula, result: Formula, mode: str = "if") -> Meaning:
    """The rule that a condition and its result make."""
    if mode == "only_if":
        condition, result = negated(condition), negated(result)
    elif mode == "unless":
        condition = negated(condition)
    rule = implies(condition, result)
    if mode == "iff":
        rule = both(rule, implies(result, condition))
    if not any(leaf.words[0] == ANYONE for leaf, _ in leaves(rule)):
        return rule
    return Quantified(True, TRUE, rule) if mode == "iff" else Quantified(True, condition, result)


def _clauses(first: Tokens, second: Tokens) -> tuple[list[Token], list[Token]]:
    """The two halves of a conditional, with the first one's subject in the place of pronouns."""
    first, second = without(first, "pause", "then"), without(second, "pause", "then")
    if not first or not second:
        raise Unreadable
    if first[0].kind in ("someone", "person") and find(first[:2], "who") is None:
        first[0] = _X
    elif first[0].kind == "a" and find(second, "pronoun") is not None:  # "if a cat is old, it sleeps"
        end = _subject_end(first[1:], singular=True) + 1
        noun = first[1:end]
        known = [] if [token.kind for token in noun] == ["person"] else [made("be"), *noun, made("and"), _X]
        first = [_X, *known, *first[end:]]
    subject = first[: _subject_end(first)]
    if subject and second[0].is_chinese and second[0].kind in AUXILIARIES and subject[0].kind == "party":
        second = [*subject, *second]
    if not subject or subject[0].kind in _PAIRED:
        return first, second

    def bound(tokens: Tokens) -> list[Token]:
        return [new for token in tokens for new in (subject if token.kind == "pronoun" else [token])]

    return bound(first), bound(second)


def _subject_end(tokens: Tokens, singular: bool = False) -> int:
    """Where the predicate starts, or 0 if nothing shows it."""
    if not tokens or tokens[0].kind in (*AUXILIARIES, *_PAIRED):
        return 0
    if tokens[0].kind in ("party", "pronoun", "someone"):
        return 1
    marked = find(tokens, *AUXILIARIES, *_PAIRED, "who")
    if tokens[0].is_chinese:
        return marked or 0
    first = 2 if tokens[0].kind in ("the", "own", "a") else 1
    for at in range(first, len(tokens) if marked is None else marked - 1):
        token, last = tokens[at], tokens[at - 1]
        if last.value and last.value.bound != "exact":  # "orders over $50 ship free"
            return at
        if token.kind != "word" or token.word in OPENERS or last.word in OPENERS or last.kind not in ("word", "person"):
            continue
        if marked is None and (token.word in _VERBS or token.is_past):
            return at
        if last.ends_in_s and not singular:
            return at
        if token.ends_in_s and (singular or (at == first and marked is None and not _has_verb(tokens[at + 1 :]))):
            return at
    return marked or 0


def _has_verb(tokens: Tokens) -> bool:
    return bool(tokens) and tokens[0].word in _VERBS


def _kind_and_body(tokens: Tokens, singular: bool) -> tuple[Formula, Formula]:
    """Part "people who are old sleep" into what it is about and what it says of them."""
    tokens = tokens[1:] if tokens and tokens[0].kind == "the" else tokens
    if tokens and tokens[-1].is_chinese:
        modifier, noun, body = _chinese_subject(tokens)
    else:
        modifier, noun, body = _english_subject(tokens, singular)
    if not noun or not body or find(noun, *_JOINERS) is not None:
        raise Unreadable
    kinds = [_compound([_X, *modifier])] if modifier else []
    if len(noun) > 1 and noun[0].is_past:
        kinds, noun = [*kinds, read_literal([_X, made("be"), noun[0]])], noun[1:]
    if [token.kind for token in noun] != ["person"]:
        kinds.append(read_literal([_X, made("be"), *noun]))
    return both(*kinds), _compound([_X, *body], asserted=True)


def _chinese_subject(tokens: Tokens) -> tuple[Tokens, Tokens, Tokens]:
    each, of = find(tokens, "each"), find(tokens[:-1], "of")
    if of and (of < each if each else find(tokens[1:of], "be", "can", "must", "will") is None):
        end = each or (of + 2 if tokens[of + 1].kind == "person" else find(tokens, *AUXILIARIES, start=of)) or 0
        return tokens[:of], tokens[of + 1 : end], tokens[end:]
    end = each or (1 if tokens[0].kind == "person" else find(tokens, *AUXILIARIES, *_PAIRED)) or 0
    return [], tokens[:end], tokens[end:]


def _english_subject(tokens: Tokens, singular: bool) -> tuple[Tokens, Tokens, Tokens]:
    end = _subject_end(tokens, singular) or int(bool(tokens) and tokens[0].kind == "person")
    if end and (bound := find(tokens[:end], "value")):  # "anyone under 18"
        return [made("be"), *tokens[bound:end]], tokens[:bound], tokens[end:]
    if not end or end == len(tokens) or tokens[end].kind != "who":
        return [], tokens[:end], tokens[end:]
    rest = tokens[end + 1 :]
    free = [
        at for at in range(1, len(rest)) if rest[at - 1].kind not in (*AUXILIARIES, *_JOINERS, *_PAIRED, "a", "the")
    ]
    free = [at for at in free if rest[at - 1].word not in OPENERS]
    starts = (
        [at for at in free if rest[at].kind in AUXILIARIES]
        or [at for at in free if rest[at].word in _VERBS]
        or [at for at in free if singular and rest[at].ends_in_s]
    )
    if not starts:
        raise Unreadable
    return rest[: starts[0]], tokens[:end], rest[starts[0] :]


def _compound(tokens: Tokens, asserted: bool = False) -> Formula:
    """Literals under "and", "or" and "nor". Later ones share the first one's subject and verb."""
    exclusive = find(tokens, "not_both") is not None
    tokens = _paired(without(tokens, "not_both", "pause"))
    cuts = [at for at, token in enumerate(tokens) if token.kind in _JOINERS]
    if not cuts:
        return read_literal(tokens)
    if find(tokens, "either") is not None:  # "either A and B, or C"
        cuts = [at for at in cuts if tokens[at].kind == "or"] or cuts
    joiners = {tokens[at].kind for at in cuts}
    first, *others = [list(tokens[start + 1 : end]) for start, end in pairwise([-1, *cuts, len(tokens)])]
    if (
        len(joiners) > 1
        or len(cuts) > _MOST_PARTS
        or not first
        or not all(others)
        or (joiners == {"or"} and asserted and find(first, "can"))
    ):
        raise Unreadable  # "you can pay by card or in cash" allows both
    pair = find(first, *_PAIRED)
    clauses, denied = _completed(first, others, pair)
    if any(len(clause) >= len(tokens) for clause in clauses):
        raise Unreadable
    parts = [_compound(clause) for clause in clauses]
    if joiners == {"nor"}:
        return both(*map(negated, parts))
    if joiners == {"and"}:
        if denied and pair is None:
            raise Unreadable
        return negated(both(*parts)) if denied else both(*parts)
    if denied:
        return both(*map(negated, parts))
    if exclusive or (asserted and pair and find(clauses[0], "be")):
        return both(either(*parts), *(negated(both(a, b)) for a, b in combinations(parts, 2)))
    return either(*parts)


def _paired(tokens: list[Token]) -> list[Token]:
    """要么…要么 as either…or, and 既不…也不 as neither…nor."""
    at = find(tokens, "either", "neither")
    if at is None or not tokens[at].is_chinese:
        return tokens
    second, joiner = ("either", "or") if tokens[at].kind == "either" else ("not", "nor")
    rest = without(tokens[at + 1 :], "and")
    return [*tokens[: at + 1], *(made(joiner) if token.kind == second else token for token in rest)]


def _completed(first: list[Token], others: list[list[Token]], pair: int | None) -> tuple[list[list[Token]], bool]:
    """Each part as a full clause, and whether a "not" that they share was taken out."""
    bare = first if pair is None else [*first[:pair], *first[pair + 1 :]]
    end = pair if pair and first[pair].is_chinese else _subject_end(bare)
    if not end and find(bare, "value", *AUXILIARIES) is None:  # "Tom and Ann are cats"
        last = others[-1]
        if not (start := _subject_end(last)):
            raise Unreadable
        return [[*subject, *last[start:]] for subject in (bare, *others[:-1], last[:start])], False
    shared = end
    while shared < len(bare) - 1 and bare[shared].kind in AUXILIARIES:
        shared += 1
    lead = bare[: max(pair or 0, shared)]
    leaning = [(part[0].kind not in AUXILIARIES or (pair or 0) > end) and not _stands_alone(part) for part in others]
    denied = all(leaning) and find(lead, "not") is not None
    if denied:
        bare, lead = [*without(lead, "not"), *bare[len(lead) :]], without(lead, "not")
    clauses = [bare]
    for part, leans in zip(others, leaning, strict=True):
        noun = part[0].kind in ("a", "the") or (len(part) == 1 and part[0].ends_in_s and bare[-1].ends_in_s)
        if leans and noun and len(lead) == end < len(bare) - 1:  # "likes cats and dogs"
            lead = bare[: end + 1]
        clauses.append([*(lead if leans else [] if _stands_alone(part) else bare[:end]), *part])
    return clauses, denied


def _stands_alone(part: Tokens) -> bool:
    """Whether the part has a subject of its own."""
    if part[0].kind in AUXILIARIES:
        return False
    if part[0].kind in ("party", "pronoun") or part[0].word == USER:
        return len(part) > 1
    if part[0].capital or part[0].kind in ("the", "own") or part[0].is_chinese:
        return bool(find(part, "value")) or 0 < _subject_end(part) < len(part)
    at = find(part, "value", "who", *AUXILIARIES)
    return (
        bool(at)
        and part[0].kind != "a"
        and not any(t.word in OPENERS or t.kind == "who" for t in part[: (at or 0) + 1])
    )
