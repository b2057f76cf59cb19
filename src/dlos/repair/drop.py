"""Drops faulty clauses with those that lean on them, and joins up what is left."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from dlos.repair.clauses import Clause, has_verb
from dlos.repair.draft import Draft
from dlos.repair.words import ENDINGS, INSIDE, OPENERS
from dlos.text.script import fold
from dlos.types import Span

_PRONOUN = re.compile(r"it's(?= (?!got|been))|they're|it(?= )|they(?= )|它们?")
_SINGULAR = re.compile(r" *(?:also |only |now |still )?(?:\w+s|isn't|doesn't|hasn't|wasn't)\b")
_PLURAL = re.compile(r" *(?:also |only |now |still )?(?:are|were|have|do|come|include|take|need|require)(?:n't)?\b")
_NAMED = re.compile(r"[a-z]|^[这该本]..")
_NOT_ONLY = re.compile("not only |不仅|不但")
_DATED = re.compile(r"\d+[年月]")
_SHORT = 8
_ELLIPTIC = 2  # "Shall I?"


class Dropper:
    """Edits the clauses of one line. `faulty` gives the fault in each clause that must go, by the clause's index."""

    def __init__(
        self, draft: Draft, clauses: Sequence[Clause], faulty: dict[int, Span], is_sourced: Callable[[Span], bool]
    ) -> None:
        self.draft, self.clauses, self.faulty, self.is_sourced = draft, clauses, faulty, is_sourced
        self.gone = set(faulty)
        self.subjects: dict[int, str] = {}
        """For a clause that follows dropped ones, the subject that they had."""

    def run(self) -> set[Span]:
        """Make the cuts within sentences. Returns the sentences that go whole."""
        for at in range(1, len(self.clauses)):
            if at - 1 in self.gone:
                self._follow(at)
        kept = None
        for at in reversed(range(len(self.clauses) - 1)):
            if at + 1 not in self.gone:
                kept = self.clauses[at + 1]
            elif at not in self.gone and not self._survives(at, kept):
                self.gone.add(at)
        whole = set()
        for sentence, members in groupby(range(len(self.clauses)), lambda at: self.clauses[at].sentence):
            own = list(members)
            if self.gone.issuperset(own):
                whole.add(sentence)
            else:
                self._join(own)
        return whole

    def _gap(self, left: Clause, right: Clause) -> str:
        return self.draft.reply.prose[left.end : right.start]

    def _follow(self, at: int) -> None:
        """Note the subject that the dropped clause leaves behind, and drop the next clause if it cannot do without."""
        dropped, clause = self.clauses[at - 1], self.clauses[at]
        fault = self.faulty.get(at - 1)
        subject = dropped.subject(fault)
        if subject and not (fault and self._taints(fault, subject, dropped)):
            self.subjects[at] = self.draft.reply.text[subject.start : subject.end]
        elif dropped.lacks_subject and at - 1 in self.subjects:
            self.subjects[at] = self.subjects[at - 1]
        elliptic = clause.is_question and self._starts(at) and len(re.findall(r"[a-z']+|\w", clause.text)) <= _ELLIPTIC
        if not self.is_sourced(clause.span) and (elliptic or clause.opens("consequence") or clause.opens("backward")):
            self.gone.add(at)
        elif dropped.sentence == clause.sentence and not re.search("[;；]", self._gap(dropped, clause)):
            scoped = dropped.opens("condition") or clause.opens("then")
            remark = clause.opens("remark") and len(clause.text) <= _SHORT
            orphan = not clause.is_chinese and clause.lacks_subject and not clause.is_question
            if not self._starts(at - 1) and at - 2 not in self.gone and has_verb(self.clauses[at - 2].text):
                orphan = orphan and has_verb(dropped.text) and not dropped.lacks_subject  # else its subject stays
            phrase = not clause.is_chinese and not has_verb(clause.body) and len(clause.body.split()) < 4
            if scoped or remark or phrase or clause.opens("dependent") or (orphan and at not in self.subjects):
                self.gone.add(at)

    @staticmethod
    def _taints(fault: Span, subject: Span, clause: Clause) -> bool:
        """Whether the fault is in the subject, and not in what is said of it."""
        return fault.overlaps(subject) and (fault.end <= subject.end + 1 or any(map(subject.overlaps, clause.values)))

    def _survives(self, at: int, kept: Clause | None) -> bool:
        """Whether a clause can stay though the next one goes. `kept` is the next one that stays."""
        clause, following = self.clauses[at], self.clauses[at + 1]
        if clause.is_answer:
            return following.body_start > following.start and not re.match("because|since|as |因为", following.text)
        if clause.sentence != following.sentence:
            return True
        if (opener := OPENERS["concession"].match(clause.text)) and self._starts(at):
            if has_verb(clause.text[opener.end() :]) or clause.is_chinese:
                self.draft.cut(clause.start, clause.start + opener.end())
                self.draft.capitalise(clause.start + opener.end())
                return True
            return False
        if clause.stands_before(following, self._gap(clause, following)):
            if paired := _NOT_ONLY.search(clause.text):
                self.draft.cut(clause.start + paired.start(), clause.start + paired.end())
            return not (paired and paired[0] == "not only " and paired.start() == 0)
        if kept is None or kept.sentence != clause.sentence or re.search("[;；]", self._gap(clause, kept)):
            return False
        if clause.values and kept.values:  # each has a scope of its own
            return False
        return not (kept.opens("condition") or kept.opens("contrast") or kept.opens("lead_in"))

    def _starts(self, at: int) -> bool:
        return not at or self.clauses[at - 1].sentence != self.clauses[at].sentence

    def _join(self, own: Sequence[int]) -> None:
        clauses, draft = self.clauses, self.draft
        if own[0] - 1 in self.gone and own[0] not in self.gone:
            self._resume(own[0], opening=True, label=False)
        for gone, members in groupby(own, self.gone.__contains__):
            run = list(members)
            if not gone:
                continue
            first, last = clauses[run[0]], clauses[run[-1]]
            if run[0] == own[0]:
                fault = self.faulty.get(run[0])
                start = first.label_end if fault and fault.start >= first.label_end else first.start
                draft.cut(start, clauses[run[-1] + 1].start)
                self._resume(run[-1] + 1, opening=True, label=start > first.start)
            elif run[-1] == own[-1]:
                self._close(clauses[run[0] - 1], last)
                if first.text.startswith("and ") and run[0] - 2 >= own[0] and run[0] - 2 not in self.gone:
                    self._end_series(clauses[run[0] - 2], clauses[run[0] - 1])
            else:
                previous, following = clauses[run[0] - 1], clauses[run[-1] + 1]
                gap = self._gap(previous, first)
                opening = not previous.stands_before(first, gap) or bool(re.search("[;；]", gap))
                if opening:
                    draft.cut(first.start, following.start)
                else:
                    draft.cut(self._end(previous), last.end)
                self._resume(run[-1] + 1, opening, label=True)

    def _end(self, clause: Clause) -> int:
        """A clause's end, after the markup that closes it."""
        reply, end = self.draft.reply, clause.end
        while reply.prose[end : end + 1] == " " and not reply.text[end].isspace():
            end += 1
        return end

    def _close(self, previous: Clause, last: Clause) -> None:
        """End the sentence with `previous`."""
        draft, end = self.draft, self._end(last)
        terminal = draft.reply.text[end : end + 1]
        draft.cut(self._end(previous), end)
        if terminal in ("?", "？") and not previous.is_question:
            draft.cut(end, end + 1, "。" if previous.is_chinese else ".")
        elif terminal == "." and previous.text.endswith("."):
            draft.cut(end, end + 1)

    def _end_series(self, earlier: Clause, last: Clause) -> None:
        """Of "A, B, and C", what is left is "A and B"."""
        gap = self._gap(earlier, last)
        unlinked = gap.strip() == "," and last.body == last.text and not last.opens("dependent")
        if unlinked and has_verb(earlier.text) and earlier.stands_before(last, gap):
            comma = earlier.end + gap.index(",")
            self.draft.cut(comma, comma + 1, " and")

    def _resume(self, at: int, opening: bool, label: bool) -> None:
        """Make a clause follow on from what now stands before it. With `opening`, that is no other clause."""
        clause, draft = self.clauses[at], self.draft
        body = clause.body_start
        if self._starts(at) and (OPENERS["lead_in"].match(clause.text) or OPENERS["concession"].match(clause.text)):
            return
        if not clause.body:  # "However, ..."
            if opening and at + 1 < len(self.clauses) and not self._starts(at + 1):
                draft.cut(clause.start, self.clauses[at + 1].start)
                draft.capitalise(self.clauses[at + 1].start)
            return
        if opening or clause.opens("consequence"):
            draft.cut(clause.start, body, "" if opening or clause.is_chinese else "and ")
        if subject := self.subjects.get(at):
            self._name(at, subject if opening and not label else _lowered(subject))
        if opening and not label:
            draft.capitalise(body)

    def _name(self, at: int, subject: str) -> None:
        """Give a clause the subject that it shared with the dropped one, or that its pronoun stood for."""
        clause, dropped, body = self.clauses[at], self.clauses[at - 1], self.clauses[at].body_start
        pronoun = _PRONOUN.match(clause.body)
        if clause.is_chinese:
            within = not self._starts(at)
            goes_on = pronoun or clause.opens("attribute") or (clause.lacks_subject and within)
            named = _NAMED.search(fold(subject)) or fold(subject).endswith(ENDINGS["name"])
            if (goes_on and named) or (within and _DATED.match(clause.body)):  # otherwise Chinese does without
                self.draft.cut(body, body + (pronoun.end() if pronoun else 0), subject)
        elif not pronoun:
            if clause.lacks_subject and not self._starts(at) and not clause.is_question:
                self.draft.insert(body, f"{subject} ")
        elif (own := dropped.subject()) and not INSIDE["impersonal"].search(clause.body, 0, 24):
            agrees = (_SINGULAR if pronoun[0].startswith("it") else _PLURAL).match(
                dropped.text, own.end - dropped.start
            )
            if agrees and re.match("the |our |your ", subject.lower()):
                verb = {"it's": " is", "they're": " are"}.get(pronoun[0], "")
                self.draft.cut(body, body + pronoun.end(), subject + verb)


def _lowered(subject: str) -> str:
    common = OPENERS["determiner"].match(subject.lower()) or subject.lower() in ("we", "you", "it", "they", "he", "she")
    return subject[0].lower() + subject[1:] if common else subject
