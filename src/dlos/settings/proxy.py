"""Settings of the proxy. `docs/proxy.md` describes them."""

from typing import Annotated

from pydantic import BaseModel, Field

from dlos.settings.remote import _Key, _Url


class ProxySettings(BaseModel):
    upstream: _Url | None = None
    upstream_key: _Key | None = None
    upstream_timeout: Annotated[float, Field(gt=0, le=86_400)] = 600
    shadow: bool = False
