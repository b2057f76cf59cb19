"""Settings of graphs and web search. `docs/graphs-and-web.md` describes them."""

from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator


def _address(url: SecretStr) -> SecretStr:
    written = url.get_secret_value().strip()
    try:
        parts = urlsplit(written)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError("expected a URL that starts with http:// or https://")
    return SecretStr(written)


def _header(text: str) -> str:
    text = text.strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("expected one line of ASCII text")
    return text


# A URL may hold a password or a token.
_Url = Annotated[SecretStr, AfterValidator(_address)]
_Key = Annotated[SecretStr, AfterValidator(lambda key: SecretStr(_header(key.get_secret_value())))]


class RemoteSettings(BaseModel):
    graph: Path | None = None
    sparql_url: _Url | None = None
    sparql_token: _Key | None = None
    wikidata: bool = False
    wikidata_url: _Url = SecretStr("https://query.wikidata.org/sparql")

    serpapi_key: _Key | None = None
    serpapi_url: _Url = SecretStr("https://serpapi.com")
    searxng_url: _Url | None = None
    wikipedia: bool = False
    wikipedia_url: _Url = SecretStr("https://{language}.wikipedia.org/w/api.php")

    contact: Annotated[str, AfterValidator(_header)] | None = None
    remote_timeout: Annotated[float, Field(gt=0, le=600)] = 10
    remote_rate: Annotated[int, Field(gt=0, le=1_000_000)] | None = None
    remote_cache_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 3600

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if (self.wikipedia or self.wikidata) and not self.contact:
            raise ValueError("Wikipedia and Wikidata need `contact` (DLOS_CONTACT): your own email address or URL")
        return self
