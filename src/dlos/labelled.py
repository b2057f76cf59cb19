"""A case with the answer that it should get."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from dlos.case import Case, Limits, parse_case
from dlos.errors import InputError, describe
from dlos.types import Code

Expected = Literal["PASS", "REWRITE", "BLOCK", "FLAG"]


class Labelled(BaseModel):
    """`expected` is FLAG where either REWRITE or BLOCK is right. `codes` go with `spans`, one each."""

    case: Case
    expected: Annotated[Expected, BeforeValidator(lambda label: str(label).strip().upper())]
    spans: list[tuple[int, int]] = []
    codes: list[Code] = []
    lang: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] = ""


def parse_labelled(data: Any, limits: Limits = Limits()) -> Labelled:  # noqa: B008
    """Validate plain data as a labelled case, or raise `InputError`."""
    case = parse_case(data, limits)
    try:
        return Labelled.model_validate({**{k: v for k, v in data.items() if v is not None}, "case": case})
    except ValidationError as error:
        raise InputError(describe(error)) from None
