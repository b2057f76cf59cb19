"""Derives faulty replies, with the fault's place known, from sound ones."""

import re

from dlos.case import parse_case
from dlos.evidence.dossier import read_case

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*")
NEGATIONS = [
    (r"\b(is|are|was|were|will|does|did|has|have) not\b", r"\1"),
    (r"\b(is|are|was|were|will)\b(?! not| no\b| ?n.t)", r"\1 not"),
    ("不能|不可以", "可以"),
    ("(?<![不也都还])可以", "不可以"),
    ("没有", "有"),
    ("(?<![不但于就只还或总而])是(?![否不])", "不是"),
]
OPPOSITES = """increase/decrease increased/decreased higher/lower more/less before/after first/last largest/smallest
won/lost north/south east/west best/worst positive/negative include/exclude includes/excludes early/late high/low
增加/减少 提高/降低 上升/下降 增长/下降
最高/最低 最大/最小 高于/低于 之前/之后 以上/以下 促进/抑制 成功/失败 必须/不必"""
OPPOSITE = {word: other for pair in OPPOSITES.split() for word, other in (pair.split("/"), pair.split("/")[::-1])}


def edited(row, start, end, text, code):
    output = row["output"][:start] + text + row["output"][end:]
    return {**row, "output": output, "expected": "FLAG", "spans": [[start, start + len(text)]], "codes": [code]}


def code_for(piece):
    return "refuted" if piece.role in ("document", "system") else "record-conflict"


def grounded(dossier):
    """The claims that stay close to a document, so that turning one round makes it false."""
    known = {term for piece in dossier.record.pieces if piece.role == "document" for term in piece.terms}
    claims = [claim for claim in dossier.reply.claims if len(claim.terms) >= 4 and not claim.question]
    return [claim for claim in claims if len(claim.terms & known) >= 0.8 * len(claim.terms)]


def other_field(row, dossier, chance):
    """Give a field's value from another object of the results, as a slot swap does."""
    fields = [(p, p.text.partition(": ")[2]) for p in dossier.record.pieces if p.role == "tool" and p.key]
    said = [(piece, text) for piece, text in fields if len(text) > 3 and text in row["output"]]
    if not said:
        return None
    piece, text = chance.choice(said)
    groups = {other.group for other, written in said if written == text}
    others = [t for p, t in fields if p.key == piece.key and p.group not in groups and t not in row["output"]]
    # A reply that names one thing and says nothing of it may rightly name another.
    if not others or (len({written for _, written in said}) < 2 and re.search("name|poi|名称", piece.key)):
        return None
    start = row["output"].index(text)
    return edited(row, start, start + len(text), chance.choice(others), "record-conflict")


def other_value(row, dossier, chance):
    """Put another value of the record, or one with a changed digit, in place of a sourced one."""
    sourced = [a for a in dossier.alignments if a.is_sourced and a.is_specific and a.support.piece.rank > 1]
    sourced = [a for a in sourced if a.value.bound == "exact" and a.support.fit >= 0.3]
    if not sourced:
        return None
    found = chance.choice(sourced)
    value, rival, written = found.value, found.rival, row["output"][found.value.start : found.value.end]
    if rival and (rival.value.kind, rival.value.unit) == (value.kind, value.unit) and rival.fit < found.support.fit:
        text = rival.piece.text[rival.value.start : rival.value.end]
    elif digit := re.search(r"[1-9](?=0*\D*$)", written):
        text = written[: digit.start()] + chance.choice("123456789".replace(digit[0], "")) + written[digit.end() :]
    else:
        return None
    return edited(row, value.start, value.end, text, code_for(found.support.piece))


def other_name(row, dossier, chance):
    source = " ".join(piece.text for piece in dossier.record.pieces if piece.role == "document")
    names = [name for name in NAME.finditer(row["output"]) if name[0] in source]
    if not names:
        return None
    name = chance.choice(names)
    others = sorted({other for other in NAME.findall(source) if not set(other.split()) & set(row["output"].split())})
    return edited(row, *name.span(), chance.choice(others), "refuted") if others else None


def turned_round(row, dossier, chance):
    """Insert or remove a negation, or use a word's opposite."""
    rules = NEGATIONS + [(rf"(?<![a-z-]){word}(?![a-z-])", other) for word, other in OPPOSITE.items()]
    edits = [
        (match, match.expand(into))
        for claim in grounded(dossier)
        for pattern, into in rules
        for match in re.compile(pattern).finditer(row["output"], claim.start, claim.end)
    ]
    if not edits:
        return None
    match, text = chance.choice(edits)
    return edited(row, *match.span(), text, "refuted")


def derive(row, chance):
    """One faulty twin of a sound row, or None if no edit applies."""
    dossier = read_case(parse_case(row))
    edits = [other_field, other_value, other_name, turned_round]
    return next(filter(None, (edit(row, dossier, chance) for edit in chance.sample(edits, len(edits)))), None)
