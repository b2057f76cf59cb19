"""Settings of the HTTP service. `docs/api.md` describes them."""

from pydantic import BaseModel, SecretStr


class ServerSettings(BaseModel):
    api_key: SecretStr | None = None
