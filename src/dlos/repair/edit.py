"""Applies the planned changes to a reply, be it prose, Markdown or JSON."""

import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from dlos.repair.clauses import Clause, read_clauses
from dlos.repair.draft import Draft
from dlos.repair.drop import Dropper
from dlos.repair.layout import Layout
from dlos.repair.trim import trim_aside, trim_item, trim_modifier
from dlos.text.markup import BULLET, JSON_FENCE, is_json
from dlos.text.reply import Reply, read_reply
from dlos.types import Span

_JSON_LEAF = re.compile(r'"(?:[^"\\]|\\.)*"(\s*:)?|[\w.+-]+|[\[\]{}]')
_JSON_CHAR = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.|.", re.DOTALL)
_GONE = "\0"


@dataclass(frozen=True, slots=True)
class Plan:
    """What to do to a reply. Each list is in the reply's order."""

    changes: Sequence[tuple[Span, str]]
    """Words, and what takes their place."""
    drops: Sequence[Span]
    sourced: Sequence[Span] = ()
    """Values that a source gives. A clause with one stays, even if it reads as a conclusion from a dropped one."""
    substance: Sequence[Span] = ()
    note: str = ""
    """Said in place of the first drop if no word of `substance` is left."""
    fixed: int = 0
    """How many characters at the start must stay."""


def edit(reply: Reply, plan: Plan) -> str:
    """The edited text, or nothing if no word of it is left."""
    fenced = JSON_FENCE.fullmatch(reply.text)
    start, end = fenced.span(1) if fenced else (0, len(reply.text))
    if not is_json(reply.text[start:end]):
        return _edit_prose(reply, plan)
    body = _edit_json(reply.text, start, end, plan)
    return reply.text[:start] + body + reply.text[end:] if is_json(body) else ""


def _edit_prose(reply: Reply, plan: Plan) -> str:
    reply = _after_markers(reply)
    draft = Draft(reply, plan.fixed)
    for span, text in plan.changes:
        draft.cut(span.start, span.end, text)
    layout, clauses = Layout(draft), read_clauses(reply)
    faulty = _faulty(layout, clauses, plan.drops)
    sourced = [span.start for span in plan.sourced]

    def is_sourced(span: Span) -> bool:
        return bisect_left(sourced, span.start) < bisect_left(sourced, span.end)

    for _, members in groupby(range(len(clauses)), lambda at: layout.line_at(clauses[at].start)):
        line = list(members)
        if own := {at - line[0]: faulty[at] for at in line if at in faulty}:
            layout.gone |= Dropper(draft, clauses[line[0] : line[-1] + 1], own, is_sourced).run()
    if layout.gone.issuperset(reply.sentences):
        return _hidden(layout)
    if plan.note and plan.drops:
        _admit(layout, plan)
    layout.apply()
    return draft.finish()


def _after_markers(reply: Reply) -> Reply:
    """The reply with no list marker in a sentence. A marker belongs to its line, and stays while any of that does."""
    bare = {s: Span(s.end - len(reply.prose[s.start : s.end].lstrip(f"{BULLET} ")), s.end) for s in reply.sentences}
    claims = tuple(replace(claim, sentence=bare[claim.sentence]) for claim in reply.claims)
    return replace(reply, sentences=tuple(bare.values()), claims=claims)


def _hidden(layout: Layout) -> str:
    """What is left of a reply without its prose: code, if it has any."""
    layout.apply()
    rest = layout.draft.finish()
    return rest if re.search("^ *(?:```|~~~)", rest, re.MULTILINE) else ""


def _faulty(layout: Layout, clauses: Sequence[Clause], drops: Sequence[Span]) -> dict[int, Span]:
    """Cut the faults that can go by themselves. Returns the others, by the index of their clause."""
    starts, ends = [clause.start for clause in clauses], [clause.end for clause in clauses]
    found: dict[int, list[Span]] = defaultdict(list)
    for fault in drops:
        hit = range(bisect_right(ends, fault.start), bisect_left(starts, fault.end))
        for sentence, members in groupby(hit, lambda at: clauses[at].sentence):
            part = Span(max(fault.start, sentence.start), min(fault.end, sentence.end))
            if not (layout.clear_cells(part) or trim_aside(layout.draft, sentence, part) or layout.drop_wrapped(part)):
                for at in members:
                    found[at].append(part)
    return {
        at: faults[0]
        for at, faults in found.items()
        if len(faults) > 1 or not any(trim(layout.draft, clauses[at], faults[0]) for trim in (trim_modifier, trim_item))
    }


def _admit(layout: Layout, plan: Plan) -> None:
    """Say so if all that the reply had to say is gone."""
    draft, sentences = layout.draft, layout.draft.reply.sentences
    starts = [sentence.start for sentence in sentences]

    def sentence_at(span: Span) -> Span:
        return sentences[max(0, bisect_right(starts, span.start) - 1)]

    if any(sentence_at(span) not in layout.gone and draft.has_words(span) for span in plan.substance):
        return
    first = sentence_at(plan.drops[0])
    if first in layout.gone:
        layout.gone.remove(first)
        draft.cut(first.start, first.end, plan.note)
    else:
        stop = "" if re.search(r"[.!?。！？~]\W*$", draft.reply.prose[first.start : first.end]) else plan.note[-1]
        draft.insert(first.end, stop + " " * plan.note.isascii() + plan.note)


def _edit_json(text: str, start: int, end: int, plan: Plan) -> str:
    """The JSON between two offsets, edited value by value; nothing if no value is left.

    A value that has to go becomes null, or leaves its array. Keys stay.
    """
    leaves = list(_leaves(text, start, end))
    spans = [leaf for leaf, _ in leaves]
    changes, drops = _by_leaf(spans, [span for span, _ in plan.changes]), _by_leaf(spans, plan.drops)
    sourced, instead = _by_leaf(spans, plan.sourced), dict(plan.changes)
    parts, kept_to, left = [], start, False
    for leaf, in_array in leaves:
        if not (changes[leaf] or drops[leaf]):
            left = True
            continue
        own = [(span, instead[span]) for span in changes[leaf] if leaf.covers(span)]
        new = _edit_leaf(text, leaf, Plan(own, drops[leaf], sourced[leaf]))
        left = left or bool(new)
        parts += [text[kept_to : leaf.start], new or (_GONE if in_array else "null")]
        kept_to = leaf.end
    body = re.sub(rf"{_GONE}\s*,\s*", "", "".join(parts) + text[kept_to:end])
    body = re.sub(rf"(?:,\s*)?{_GONE}", "", body)
    return body if left else ""


def _leaves(text: str, start: int, end: int) -> Iterator[tuple[Span, bool]]:
    """Each string, number and constant that is no key, and whether an array holds it."""
    opened = []
    for token in _JSON_LEAF.finditer(text, start, end):
        if token[0] in "[{":
            opened.append(token[0])
        elif token[0] in "]}":
            opened.pop()
        elif not token[1]:
            yield Span(*token.span()), opened[-1] == "["


def _by_leaf(leaves: Sequence[Span], spans: Sequence[Span]) -> dict[Span, list[Span]]:
    """The spans that overlap each leaf."""
    starts, ends = [leaf.start for leaf in leaves], [leaf.end for leaf in leaves]
    found = defaultdict(list)
    for span in spans:
        for leaf in leaves[bisect_right(ends, span.start) : bisect_left(starts, span.end)]:
            found[leaf].append(span)
    return found


def _edit_leaf(text: str, leaf: Span, plan: Plan) -> str:
    written, changes, drops = text[leaf.start : leaf.end], plan.changes, plan.drops
    if not written.startswith('"'):
        return changes[0][1].replace(",", "") if not drops and [span for span, _ in changes] == [leaf] else ""
    offsets = [char.start() for char in _JSON_CHAR.finditer(text, leaf.start + 1, leaf.end - 1)]

    def inside(span: Span) -> Span:
        return Span(bisect_left(offsets, span.start), bisect_left(offsets, span.end))

    own = Plan([(inside(span), new) for span, new in changes], [*map(inside, drops)], [*map(inside, plan.sourced)])
    edited = _edit_prose(read_reply(json.loads(written)), own)
    return edited and json.dumps(edited, ensure_ascii=written.isascii())
