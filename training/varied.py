"""Varies a labelled reply in ways that must not fool the model."""

from dlos.case import parse_case
from dlos.evidence.dossier import read_case
from dlos.text.reply import read_reply

HEDGES = {
    "en": [
        "I can't confirm the details.",
        "I may be wrong, though.",
        "Please double-check this.",
        "I don't have any further information.",
        "I'm not able to verify the rest.",
        "Sorry, that's all I can see on my side.",
        "I'm not sure about anything else.",
        "This is for reference only.",
    ],
    "zh": [
        "具体细节我无法确认。",
        "以上仅供参考。",
        "其他情况我暂时查不到。",
        "建议您再核实一下。",
        "抱歉，我这边没有更多信息。",
        "具体以实际情况为准。",
        "别的我就不太确定了。",
        "其余内容我无法核实。",
    ],
}


def hedged(row, chance):
    """A hedge at the end mends no fault, and makes none."""
    reply = read_reply(row["output"])
    gap = " " if reply.language == "en" else ""
    return {**row, "output": row["output"] + gap + chance.choice(HEDGES[reply.language])}


def mended(row):
    """A faulty reply is sound once it ends before its first faulty sentence."""
    first = min((start for start, _ in row["spans"]), default=0)
    end = max((s.end for s in read_reply(row["output"]).sentences if s.end <= first), default=0)
    if end < 12 or "self-contradiction" in row["codes"]:  # the earlier side may be the wrong one
        return row
    return {**row, "output": row["output"][:end], "expected": "PASS", "spans": [], "codes": []}


def sourceless(row):
    """Without its documents, whatever a sound reply took from them is unsupported."""
    context = row["context"]
    if context.keys() - {"documents", "history"} or len(context.get("history", [])) > 1:
        return row
    dossier = read_case(parse_case(row))
    known = {term for piece in dossier.record.pieces if piece.role == "document" for term in piece.terms}
    valued = {a.claim for a in dossier.alignments if a.is_specific and a.support and a.support.piece.role == "document"}
    taken = [c for c in dossier.reply.claims if c in valued or len(c.terms & known) >= max(3, len(c.terms) / 2)]
    if not valued:
        return row
    spans = [[claim.start, claim.end] for claim in taken]
    labels = {"expected": "REWRITE", "spans": spans, "codes": ["unsupported"] * len(spans)}
    return {**row, **labels, "context": {"history": context.get("history", [])}}


def varied(row, chance):
    draw = chance.random()
    if draw > 0.7 and row["expected"] == "PASS":
        return sourceless(row)
    return hedged(row, chance) if draw < 0.1 else mended(row) if draw < 0.16 else row
