"""Settings of the audit log. `docs/audit.md` describes them."""

from pydantic import BaseModel, SecretStr


class StorageSettings(BaseModel):
    database_url: SecretStr | None = None
