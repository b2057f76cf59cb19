"""A reply and its record, with the search results that the model and the checks share."""

from dataclasses import dataclass

from dlos.case import Case, Limits
from dlos.evidence.align import Alignment, align
from dlos.evidence.index import Index
from dlos.record import Record, build_record
from dlos.text.reply import Reply, read_reply


@dataclass(frozen=True, slots=True)
class Dossier:
    """Everything that is read from a case without the model."""

    reply: Reply
    record: Record
    index: Index
    alignments: list[Alignment]


def read_case(case: Case, limits: Limits = Limits()) -> Dossier:  # noqa: B008
    """Read the reply and the record, and pair their values."""
    return read_against(read_reply(case.output), Index(build_record(case.context, limits)))


def read_against(reply: Reply, index: Index) -> Dossier:
    """Pair a reply's values with those of a record that is already indexed."""
    return Dossier(reply, index.record, index, align(reply, index))
