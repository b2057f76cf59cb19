"""The bodies of requests and responses, as the OpenAPI document describes them."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field

from dlos.audit import Filter
from dlos.audit.log import MAX_NOTE_CHARS, MAX_PAGE
from dlos.audit.records import AnyCaseDecision
from dlos.case import Case
from dlos.repair.result import Method
from dlos.settings import Weights
from dlos.types import Failure, Verdict, Versions


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckResult(Verdict):
    """A verdict, with its id in the audit log."""

    check_id: str


class Batch(BaseModel):
    """Cases to check. A bare list does as well."""

    cases: list[Case]


class BadRow(BaseModel):
    """A case that could not be checked."""

    line: int = Field(description="Its place in the batch, from 1.")
    id: str | int | None
    error: str


class BatchResult(BaseModel):
    """One result for each case, in their order."""

    results: list[CheckResult | BadRow]


class Attempt(BaseModel):
    """A repair that was tried."""

    check_id: str
    text: str
    verdict: Verdict


class RepairResult(BaseModel):
    """The text to release in place of a reply, and how it came about."""

    check_id: str = Field(description="Of the original reply. Its entry in the audit log lists the attempts.")
    text: str = Field(description="The only field that is fit to show to the end user.")
    method: Method = Field(description="With `fallback`, the reply's tool calls must not be run.")
    verdict: Verdict = Field(description="On the original reply.")
    final: Verdict | None = Field(description="On `text`. The fallback message has none.")
    attempts: list[Attempt]
    errors: list[Failure] = Field(description="Failures of the rewriting model.")


class PageQuery(Filter, frozen=True, extra="forbid"):
    limit: int = Field(50, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class OverviewQuery(Filter, frozen=True, extra="forbid"):
    bucket_seconds: int | None = Field(None, ge=1, description="By default, wide enough for about 60 buckets at most.")


class Correction(BaseModel, extra="forbid"):
    """The decision that a reviewer expected."""

    expected: AnyCaseDecision = Field(examples=["PASS"])
    note: str | None = Field(None, max_length=MAX_NOTE_CHARS, examples=["The price is in the catalogue."])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Info(BaseModel):
    """What this server checks with."""

    version: str = Field(description="Of DLOS.")
    versions: Versions
    rewrite_from: float
    block_from: float
    weights: Weights
    audit_text: bool = Field(description="Whether the audit log keeps text.")


_BEIJING = {
    "output": "北京是中国的首都，人口超过1亿。",
    "context": {"documents": ["北京是中华人民共和国的首都。北京市常住人口约2185万人。"]},
}
_BILL = {
    "output": "As we discussed, you have already paid the bill, so nothing is due.",
    "conversation_id": "ticket-17",
    "context": {"history": [{"role": "user", "content": "I haven't paid this month's bill yet."}]},
}
_RETURNS = {
    "output": "You can return it within 30 days.",
    "context": {"facts": ["Items can be returned within 30 days."]},
}


def _body(model: type[BaseModel], examples: dict[str, Any]) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    named = {name: {"value": value} for name, value in examples.items()}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema, "examples": named}}}}


# Routes read cases with `parse_case`, as every interface does, so FastAPI must be told what they take.
CASE_BODY = _body(Case, {"A wrong number": _BEIJING, "A conflict with the user": _BILL, "A sound reply": _RETURNS})
BATCH_BODY = _body(Batch, {"Two cases": {"cases": [_BEIJING, _RETURNS]}})


def case_schemas() -> dict[str, Any]:
    """The components that `CASE_BODY` and `BATCH_BODY` refer to."""
    batch = Batch.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas: dict[str, Any] = batch.pop("$defs") | {"Batch": batch}
    schemas["Case"]["required"] = ["output"]
    return schemas
