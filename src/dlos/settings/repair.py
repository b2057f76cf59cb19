"""Settings of repair. `docs/repair.md` describes them."""

from pydantic import BaseModel


class RepairSettings(BaseModel):
    repair_url: str | None = None
