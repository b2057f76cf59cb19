"""The settings that `dlos learn` can fit. `docs/settings.md` and `docs/learning.md` describe them."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, field_validator

from dlos.errors import unknown
from dlos.types import CODES, VALUE_KINDS, Decision

Share = Annotated[float, Field(ge=0, le=1)]
Threshold = Annotated[float, Field(gt=0, le=1)]
Severity = Annotated[Decision, BeforeValidator(lambda name: name.strip().upper() if isinstance(name, str) else name)]


class Weights(BaseModel, frozen=True, extra="forbid"):
    """How much each score counts in the HRI."""

    fcs: Share = 0.4
    rcs: Share = 0.3
    sas: Share = 0.3


class Tables(BaseModel, frozen=True, extra="forbid"):
    """The tables of one state variable, written as in a state model, with the shape that they were made for."""

    values: list[str]
    parents: list[str]
    table: dict[str, list[Share]]
    after: dict[str, dict[str, list[Share]]] = {}


class PolicySettings(BaseModel):
    weights: Weights = Weights()
    rewrite_from: Threshold = 0.2
    block_from: Threshold = 0.5
    severity: dict[str, Severity] = {}
    cutoff: dict[str, Share] = {}
    state_tables: dict[str, Tables] = {}

    @field_validator("severity", "cutoff", mode="before")
    @classmethod
    def _by_code_and_kind(cls, table: Any) -> Any:
        """Keys are a code, or `code.kind`, which TOML and variables give as a table within the table."""
        if not isinstance(table, dict):
            return table
        flat = {}
        for outer, inner in table.items():
            for kind, value in inner.items() if isinstance(inner, dict) else [("", inner)]:
                flat[f"{outer}.{kind}".rstrip(".").lower().replace("_", "-")] = value
        for key in flat:
            code, _, kind = key.partition(".")
            if code not in CODES:
                raise ValueError(unknown("finding code", code, CODES))
            if kind and kind not in VALUE_KINDS:
                raise ValueError(unknown("kind of value", kind, VALUE_KINDS))
        return flat
