"""Settings of the HTTP service. `docs/api.md` describes them."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, Field, SecretStr, field_validator

DEFAULT_PORT = 8000


class ServerSettings(BaseModel):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = DEFAULT_PORT
    api_key: SecretStr | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    max_queue: Annotated[int, Field(ge=0)] = 64
    max_batch: Annotated[int, Field(ge=1)] = 1000

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        """Kubernetes sets DLOS_PORT=tcp://… in every pod beside a service named dlos."""
        return DEFAULT_PORT if isinstance(port, str) and port.startswith("tcp://") else port

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, given: SecretStr | None) -> SecretStr | None:
        if given is None:
            return None
        key = given.get_secret_value().strip()
        if not re.fullmatch("[ -~]+", key):
            raise ValueError("the key must be one or more printable ASCII characters")
        return SecretStr(key)
