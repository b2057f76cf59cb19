"""Settings of repair. `docs/repair.md` describes them."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, model_validator

from dlos.settings.fields import Key, Url


def _said(text: str) -> str:
    if not text.strip():
        raise ValueError("expected some text")
    return text


_Text = Annotated[str, AfterValidator(_said)]


class RepairSettings(BaseModel):
    repair_url: Url | None = None
    repair_model: _Text | None = None
    repair_key: Key | None = None
    repair_attempts: Annotated[int, Field(ge=1, le=10)] = 2
    repair_timeout: Annotated[float, Field(gt=0, le=600)] = 30

    fallback_en: _Text | None = None
    fallback_zh: _Text | None = None

    @model_validator(mode="after")
    def _model_is_named(self) -> Self:
        if bool(self.repair_url) != bool(self.repair_model):
            raise ValueError("a rewriting model needs both repair_url and repair_model")
        url = urlsplit(self.repair_url.get_secret_value() if self.repair_url else "")
        if url.query or url.fragment or "@" in url.netloc:  # HTTP libraries log whole URLs
            raise ValueError("repair_url takes no password or query: put the key in repair_key")
        return self
