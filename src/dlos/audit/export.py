"""Writes logged checks as JSON Lines, as CSV, or as labelled cases."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from dlos.audit.records import Entry

FORMAT = 1

_COLUMNS = (
    *("check_id", "created_at", "interface", "parent_id", "conversation_id", "id", "decision", "hri"),
    *("fcs", "rcs", "sas", "codes", "output", "findings", "errors", "expected", "note", "policy", "model", "ms"),
)
# A spreadsheet set to split at semicolons or tabs starts a cell after those too, and at each new line.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[ \"]{0,64}[=+\-@＝＋－＠])|^(?=[\s\"])")


def write_lines(entries: Iterable[Entry], file: TextIO) -> int:
    """Everything about each check, one a line. Like the other writers, it returns how many it wrote."""
    return _lines(
        ({"format": FORMAT, **entry.model_dump(mode="json", exclude={"attempts"})} for entry in entries), file
    )


def write_cases(entries: Iterable[Entry], file: TextIO) -> int:
    """The reviewed checks that have their text, as the labelled cases that `dlos eval`, `learn` and `train` read."""
    return _lines(filter(None, map(labelled_case, entries)), file)


def write_csv(entries: Iterable[Entry], file: TextIO) -> int:
    """A table for spreadsheets, without the context."""
    file.write("\ufeff")  # without it, Excel reads Chinese in the local code page
    writer = csv.DictWriter(file, _COLUMNS, extrasaction="ignore")
    writer.writeheader()
    count = 0
    for entry in entries:
        writer.writerow({name: _cell(value) for name, value in _flat(entry).items()})
        count += 1
    return count


WRITERS: dict[str, Callable[[Iterable[Entry], TextIO], int]] = {
    "jsonl": write_lines,
    "csv": write_csv,
    "cases": write_cases,
}


def labelled_case(entry: Entry) -> dict[str, Any] | None:
    """A check as a labelled case. It has no `spans` or `codes`: the reviewer judged only the decision."""
    if not (entry.case and entry.feedback):
        return None
    case = {"id": entry.check_id, "conversation_id": entry.conversation_id, **entry.case}
    note = {"note": entry.feedback.note} if entry.feedback.note else {}
    return {**case, "expected": entry.feedback.expected, **note, "check_id": entry.check_id}


def _lines(rows: Iterable[dict[str, Any]], file: TextIO) -> int:
    count = 0
    for row in rows:
        print(json.dumps(row, ensure_ascii=False), file=file)
        count += 1
    return count


def _flat(entry: Entry) -> dict[str, Any]:
    verdict = entry.verdict
    return {
        **entry.model_dump(mode="json", include=set(_COLUMNS)),
        **verdict["scores"],
        **(entry.feedback.model_dump() if entry.feedback else {}),
        "id": verdict["id"],
        "codes": " ".join(entry.codes),
        "output": entry.case and entry.case["output"],
        "findings": "\n".join(f"{finding['code']}: {finding['text']}" for finding in verdict["findings"]),
        "errors": "\n".join(f"{error['source']}: {error['message']}" for error in verdict["errors"]),
    }


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return _FORMULA.sub("'", value.replace("\0", "\ufffd")) if isinstance(value, str) else value
