"""Settings of the proxy. `docs/proxy.md` describes them."""

from typing import Annotated

from pydantic import BaseModel, Field

from dlos.settings.fields import Key, Url


class ProxySettings(BaseModel):
    upstream: Url | None = None
    upstream_key: Key | None = None
    upstream_timeout: Annotated[float, Field(gt=0, le=86_400)] = 600
    shadow: bool = False
