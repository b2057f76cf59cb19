"""The settings that `dlos learn` can fit. `docs/settings.md` and `docs/learning.md` describe them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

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

    @model_validator(mode="before")
    @classmethod
    def _by_score(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            raise ValueError("expected a weight for each score, as in weights.fcs")
        return {str(name).lower(): weight for name, weight in table.items()}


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
    def _by_code_and_kind(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, Mapping):
            raise ValueError(f"expected a value for each finding code, as in {info.field_name}.refuted")
        flat = _flat(table)
        for key in flat:
            code, _, kind = key.partition(".")
            if code not in CODES:
                raise ValueError(unknown("finding code", code, CODES))
            if kind and kind not in VALUE_KINDS:
                raise ValueError(unknown("kind of value", kind, VALUE_KINDS))
        return flat


def is_given(table: Mapping[str, Any], key: str) -> bool:
    """Whether a table of severities or cut-offs settles a key, by itself or by its code."""
    return key in table or key.partition(".")[0] in table


def overlaid(lower: Mapping[str, Any], higher: Mapping[str, Any]) -> dict[str, Any]:
    """Two tables of severities or cut-offs as one. A code in the higher one covers its kinds in the lower."""
    higher = _flat(higher)
    return {key: value for key, value in _flat(lower).items() if not is_given(higher, key)} | higher


def _flat(table: Mapping[str, Any]) -> dict[str, Any]:
    """Keys are a code, or `code.kind`, which TOML gives as a table within the table, and a variable with `__`."""
    flat = {}
    for outer, inner in table.items():
        for kind, value in inner.items() if isinstance(inner, Mapping) else [("", inner)]:
            flat[f"{outer}.{kind}".rstrip(".").lower().replace("__", ".").replace("_", "-")] = value
    return flat
