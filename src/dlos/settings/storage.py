"""Settings of the audit log. `docs/audit.md` describes them."""

from typing import Annotated

from pydantic import BaseModel, Field, SecretStr


class StorageSettings(BaseModel):
    database_url: SecretStr | None = None
    audit_text: bool = True
    review_sample: Annotated[float, Field(ge=0, le=1)] = 0.1
