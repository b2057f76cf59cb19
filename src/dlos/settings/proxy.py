"""Settings of the proxy. `docs/proxy.md` describes them."""

from pydantic import BaseModel


class ProxySettings(BaseModel):
    upstream: str | None = None
