"""Settings of repair. `docs/repair.md` describes them."""

from typing import Annotated

from pydantic import BaseModel, StringConstraints

_Message = Annotated[str, StringConstraints(pattern=r"\S")]


class RepairSettings(BaseModel):
    fallback_en: _Message | None = None
    fallback_zh: _Message | None = None
