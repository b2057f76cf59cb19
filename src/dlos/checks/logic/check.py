"""The check itself: proofs and clearances first, then the model's doubts."""

from collections.abc import Sequence

from dlos.checks.base import Candidate, Check, Clearance, Report
from dlos.checks.logic.deeds import Deeds
from dlos.checks.logic.formulas import ASSISTANT
from dlos.checks.logic.grammar import AUXILIARIES
from dlos.checks.logic.judge import Judge
from dlos.checks.logic.memory import is_question
from dlos.checks.logic.rulebook import Rulebook, library, load_rules
from dlos.checks.logic.statements import Statement, read_sentence
from dlos.checks.logic.tokens import Tokens, tokenize
from dlos.checks.messages import say
from dlos.checks.reading import Reading
from dlos.settings import Settings
from dlos.text.value import Value
from dlos.text.values import moved
from dlos.types import Code, Evidence, Span, ValueKind

_CONFIDENCE = 0.97
_CONFLICT = 0.5
_QUOTED = 4


class LogicCheck(Check):
    """Turns statements into propositions, and proves or refutes them from the record and the rules."""

    name = "logic"
    dimension = "rcs"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.library = library()
        self.book = load_rules(settings.rules) if settings.rules else Rulebook()

    def run(self, reading: Reading) -> Report:
        judge = Judge(reading, self.library, self.book)
        deeds = Deeds(reading, self.book, judge.memory, judge.trusted, judge.prover)
        proofs: list[Candidate] = []
        clearances: list[Clearance] = []
        checked = len(reading.proposed)
        for sentence, tokens in _sentences(reading):
            offers = list(deeds.against_offers(tokens))
            for clause, token, limit in offers:
                span = Span(sentence.start + clause[0].start, sentence.start + clause[-1].end)
                proofs.append(_proof(reading, "rule-violation", span, [limit.evidence], _kind([token])))
            for statement in read_sentence(tokens, is_question(reading.reply.prose[sentence.start : sentence.end])):
                if any(statement.covers(Span(token.start, token.end)) for _, token, _ in offers):
                    continue
                span = Span(sentence.start + statement.start, sentence.start + statement.end)
                own = [token for token in tokens if statement.start <= token.start < statement.end]
                ruling = judge.rule(statement, span, sentence)
                checked += bool(ruling) or any(token.kind in (*AUXILIARIES, "party") for token in own)
                if ruling and ruling.fault:
                    proofs.append(_proof(reading, ruling.fault, span, ruling.evidence, _kind(own)))
                elif ruling:
                    reach = _reach(statement, tokens, sentence)
                    clearances.append(Clearance(span=reach, evidence=ruling.evidence, codes=ruling.clears))
        for call in reading.proposed:
            if evidence := deeds.against_call(call, self.settings.max_nesting):
                evidence = [*evidence, Evidence(call.source, call.name)]
                proofs.append(_proof(reading, "rule-violation", Span(0, 0), evidence, tool=call.name))
        doubts = reading.doubts(("self-contradiction", "record-conflict", "rule-violation"))
        return Report(checked=checked, candidates=[*proofs, *doubts], clearances=clearances)

    def score(self, report: Report) -> float | None:
        """RCS = max(0, 1 − conflicts / (propositions + 1))."""
        conflicts = sum(candidate.confidence >= _CONFLICT for candidate in report.candidates)
        propositions = max(report.checked, conflicts)
        return 1 - conflicts / (propositions + 1) if propositions else None


def _sentences(reading: Reading) -> list[tuple[Span, Tokens]]:
    reply = reading.reply
    values: dict[Span, list[Value]] = {sentence: [] for sentence in reply.sentences}
    for claim in reply.claims:
        values[claim.sentence] += (moved(value, -claim.sentence.start) for value in claim.values)
    return [(span, tokenize(reply.prose[span.start : span.end], ASSISTANT, own)) for span, own in values.items()]


def _reach(statement: Statement, tokens: Tokens, sentence: Span) -> Span:
    """The statement with the words around it that say nothing."""
    start = max((token.end for token in tokens if token.end <= statement.lead), default=0)
    end = min((token.start for token in tokens if token.start >= statement.end), default=sentence.end - sentence.start)
    return Span(sentence.start + start, sentence.start + end)


def _kind(tokens: Tokens) -> ValueKind:
    return next((token.value.category for token in tokens if token.value), "text")


def _proof(
    reading: Reading, code: Code, span: Span, evidence: Sequence[Evidence], kind: ValueKind = "text", tool: str = ""
) -> Candidate:
    evidence = list(dict.fromkeys(evidence))
    quoted = [f"“{item.text}”" for item in evidence[: len(evidence) - bool(tool)]]
    proof = " + ".join(quoted[:_QUOTED] + ["…"] * (len(quoted) > _QUOTED))
    message = say("call" if tool else code, reading.reply.language, "dlos.checks.logic", proof=proof, tool=tool)
    return Candidate(code=code, span=span, confidence=_CONFIDENCE, message=message, evidence=evidence, kind=kind)
