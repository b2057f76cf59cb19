"""Judges a reply's sentences against any graph: links their words, and follows what each clause is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from dlos.sources.base import Answer
from dlos.sources.graph.grammar import Mention, Part, Triple
from dlos.sources.graph.graph import Graph, Statement, Things
from dlos.sources.graph.names import in_language, key, local_name, property_key
from dlos.sources.graph.weigh import Linked, Ruling
from dlos.text.reply import Claim, Reply
from dlos.text.script import fold, language_of
from dlos.text.terms import NEGATION
from dlos.types import Evidence

_CITED = 3
_SILENT = Answer()
_NOTHING_TO_JUDGE = Answer(holds=True)


def passages(claims: Sequence[Claim], reply: Reply) -> list[list[Claim]]:
    """The clauses to read together: each asked sentence, after those that its pronoun points back to."""
    asked = {claim.sentence for claim in claims}
    found: list[list[Claim]] = [[]]
    for _, group in groupby(reply.claims, lambda claim: claim.sentence):
        clauses = list(group)
        if Part(reply.prose, clauses[0], ()).leans_back:
            found[-1] += clauses
        else:
            found.append(clauses)
    return [clauses for clauses in found if any(clause.sentence in asked for clause in clauses)]


@dataclass
class _Sentence:
    """What the clauses so far mean for the next."""

    dated: bool = False
    """One spoke of the past, and so may the next."""
    lost: bool = False
    """One was not understood. It may set a time, a place or a subject for the rest."""
    qualified: bool = False
    """One may take back or narrow what another said."""
    framed: bool = False
    """One shows that the sentence asserts nothing."""
    needs_topic: bool = False
    """The last was a lone name. A clause with another subject shows that it was none: "Paris, Texas has ..."."""
    previous: Linked | None = None


class Judge:
    """Judges one passage."""

    def __init__(self, graph: Graph, prose: str) -> None:
        self._graph, self._prose = graph, prose
        self._things: dict[str, Things] = {}
        self._called: dict[str, str] = {}
        self._topic: Things = {}

    def answers(self, clauses: Sequence[Claim]) -> Iterator[tuple[Claim, Answer]]:
        """The answer for each clause that the graph can judge."""
        for _, group in groupby(clauses, lambda clause: clause.sentence):
            own = list(group)
            sentence = _Sentence(framed=own[-1].question)
            found = [self._clause(clause, sentence) for clause in own]
            if sentence.lost or sentence.framed:
                self._topic = {}
            for clause, answer in zip(own, found, strict=True):
                if answer.evidence and not sentence.framed and (answer.holds or not sentence.qualified):
                    yield clause, answer

    def _clause(self, clause: Claim, sentence: _Sentence) -> Answer:
        whole = Part(self._prose, clause, clause.values)
        parts = whole.split()
        if len(parts) > 1 and (answer := self._statement(whole, sentence)):
            return answer
        answers = [self._part(part, sentence, part is parts[0]) for part in parts]
        if wrong := next((answer for answer in answers if answer.holds is False), None):
            return wrong
        if not all(answer.holds for answer in answers):
            return _SILENT
        return Answer(holds=True, evidence=[evidence for answer in answers for evidence in answer.evidence])

    def _part(self, part: Part, sentence: _Sentence, first: bool) -> Answer:
        if part.is_aside:
            return _NOTHING_TO_JUDGE
        if answer := self._statement(part, sentence) or self._name(part, sentence, first):
            return answer
        sentence.previous = None
        sentence.framed |= part.has("frames")
        elsewhere = part.has("past") or any(value.kind == "date" for value in part.values)
        sentence.qualified |= elsewhere or part.has("qualifiers") or bool(NEGATION.search(fold(part.text)))
        introduced = [] if sentence.lost or elsewhere else self._link(part.introduced())
        self._topic = next((things for mention in reversed(introduced) if (things := self._meant(mention))), {})
        sentence.lost |= not self._topic
        return _SILENT

    def _name(self, part: Part, sentence: _Sentence, first: bool) -> Answer | None:
        """A lone name adds to a list ("... and Wozniak"), or is the topic ("Beijing, the capital of China, ...")."""
        named = [] if sentence.lost else [mention for mention in self._link(part.alone()) if self._meant(mention)]
        previous = sentence.previous
        if named and previous and not first and not previous.triple.negated and not previous.triple.object.value:
            triple = previous.triple.with_last(named[0])
            subjects = self._meant(triple.subject) if triple.subject is named[0] else previous.subjects
            objects = self._meant(triple.object) if triple.object is named[0] else previous.objects
            linked = Linked(triple, subjects, previous.about, objects)
            ruling = linked.weigh(self._graph)
            return self._answer(part, linked, ruling) if ruling.holds else _SILENT
        if named and not self._topic:
            self._topic, sentence.needs_topic = self._meant(named[0]), True
            return _NOTHING_TO_JUDGE
        return None

    def _statement(self, part: Part, sentence: _Sentence) -> Answer | None:
        """The answer, or None if the graph has no words for what the part says."""
        if sentence.lost or sentence.framed:
            return None
        triples = [
            triple
            for triple in part.triples()
            if not (sentence.needs_topic and triple.subject.text and triple.object.text)
        ]
        weighed = [(linked, linked.weigh(self._graph)) for linked in self._readings(triples)]
        # A reading with an unknown object may have swallowed anything: "Paris, some say".
        weighed = [
            (one, ruling) for one, ruling in weighed if ruling.statements or one.objects or one.triple.object.value
        ]
        if not weighed:
            return None
        linked, ruling = min(weighed, key=lambda pair: (True, False, None).index(pair[1].holds))
        value = linked.triple.object.value
        if ruling.holds is False and sentence.dated and not linked.about.relation.timeless:
            ruling = Ruling(None)
        sentence.dated |= linked.triple.past or bool(value and value.day)
        sentence.previous, sentence.needs_topic = linked, False
        self._topic = _topic(linked, ruling)
        return self._answer(part, linked, ruling)

    def _readings(self, triples: list[Triple]) -> list[Linked]:
        self._link([mention for triple in triples for mention in (triple.subject, triple.object)])
        triples = [triple for triple in triples if self._meant(triple.subject)]
        if not triples:
            return []
        subjects = {subject for triple in triples for subject in self._meant(triple.subject)}
        properties = self._graph.properties({triple.property for triple in triples}, subjects)
        return [
            Linked(triple, self._meant(triple.subject), about, self._meant(triple.object))
            for triple in dict.fromkeys(triples)
            for about in sorted(properties.get(property_key(triple.property), ()), key=lambda about: about.iri)
        ]

    def _link(self, mentions: list[Mention]) -> list[Mention]:
        """Look up the names that are new, in one query."""
        names = {mention.text for mention in mentions if mention.text and not mention.value} - self._things.keys()
        found = self._graph.things(names) if names else {}
        for name in sorted(names):
            self._things[name] = found.get(key(name), {})
            for thing in self._things[name]:
                self._called.setdefault(thing, name)
        return mentions

    def _meant(self, mention: Mention) -> Things:
        return {} if mention.value else self._things[mention.text] if mention.text else self._topic

    def _answer(self, part: Part, linked: Linked, ruling: Ruling) -> Answer:
        if ruling.holds is None:
            return _SILENT
        said = linked.triple.object
        span = None if ruling.holds else said.span if said.text and not linked.triple.negated else part.span
        evidence = [self._evidence(part, linked, statement) for statement in ruling.statements[:_CITED]]
        return Answer(holds=ruling.holds, evidence=evidence, span=span)

    def _evidence(self, part: Part, linked: Linked, statement: Statement) -> Evidence:
        language = language_of(part.text)
        about = in_language(linked.about.names, language)
        value = in_language(statement.names, language) or local_name(statement.thing)
        return Evidence(self._graph.cite(statement.subject), f"{self._called[statement.subject]} — {about}: {value}")


def _topic(linked: Linked, ruling: Ruling) -> Things:
    """What a clause after this statement is about: the thing named first, and less likely the other."""
    subjects, objects = linked.subjects, linked.objects
    if ruling.holds and not linked.triple.negated:  # the statement tells which of the namesakes is meant
        subjects = {one.subject: True for one in ruling.statements}
        objects = {one.thing: True for one in ruling.statements if one.thing in objects}
    if linked.triple.shape == "equations":
        return {**subjects, **objects}
    if linked.triple.object.span.start < linked.triple.subject.span.start:
        subjects, objects = objects, subjects
    return {**dict.fromkeys(objects, False), **subjects} if subjects else {}
