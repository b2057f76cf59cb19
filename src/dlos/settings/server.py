"""Settings of the HTTP service. `docs/api.md` describes them."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, field_validator

from dlos.settings.fields import Key

DEFAULT_PORT = 8000


class ServerSettings(BaseModel):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = DEFAULT_PORT
    api_key: Key | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    max_queue: Annotated[int, Field(ge=0)] = 64
    max_batch: Annotated[int, Field(ge=1)] = 1000

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        """Kubernetes sets DLOS_PORT=tcp://… in every pod beside a service named dlos."""
        return DEFAULT_PORT if isinstance(port, str) and port.startswith("tcp://") else port
