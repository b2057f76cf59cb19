"""Fixed inputs: samples that show the int8 graph its ranges, and a probe with known outputs."""

import numpy as np

from dlos.models import marks
from dlos.models.engine import Engine
from dlos.models.tokens import Vocabulary
from dlos.models.weights import Floats

PROBE = ("document: The shop opens at nine. 会员费每年99元。", "It opens at ten. 年费是99元。")
SAMPLES = [
    (
        "document: Orders over $50 ship free within 3 to 5 business days. Returns need a receipt. "
        "user: Where is my parcel? I ordered it on March 4. call: get order, id: 8812 tool: status: delayed, fee: 7.5",
        "I'm sorry about the wait! Your parcel was delivered yesterday, and shipping was free. Can I help with more?",
    ),
    (
        "document:该市去年生产总值为1.2万亿元，同比增长5.4%，其中服务业占六成。 "
        "user:我还没有收到退款，能帮我查一下吗？",
        "您好，退款已经原路退回，预计两个工作日到账。去年该市经济增长了百分之五，请问还有其他问题吗？",
    ),
    (
        "The river rises in the northern hills and flows for 340 kilometres before it reaches the sea. "
        "Scientists who studied its delta in 1998 found that salt had moved inland, although fish stocks were stable.",
        "According to the passage, the river is not very long, and researchers reported that most fish had died.",
    ),
]

_TOLERANCE = 0.2


def encode_pair(vocabulary: Vocabulary, record: str, reply: str) -> list[list[int]]:
    """The two halves of an input as tokens."""
    first, second = (vocabulary.encode(text).ids for text in (record, reply))
    return [[vocabulary.cls, *first, vocabulary.sep], [*second, vocabulary.sep]]


def run_pair(engine: Engine, pair: list[list[int]]) -> list[Floats]:
    """The graph's outputs for an encoded pair."""
    ids, first = pair[0] + pair[1], len(pair[0])
    return engine.outputs(
        ids, marks.finished(marks.plain(len(ids)), ids, first) if engine.about["tagger"] else None, first
    )


def passes_probe(engine: Engine) -> bool:
    """Whether this processor gives nearly the logits that full precision gave when the graph was built."""
    known = np.array(engine.about["answers"])
    return bool(
        np.linalg.norm(run_pair(engine, engine.about["probe"])[0] - known) <= _TOLERANCE * np.linalg.norm(known)
    )
