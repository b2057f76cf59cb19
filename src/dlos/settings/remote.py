"""Settings of graphs and web search. `docs/graphs-and-web.md` describes them."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, SecretStr, model_validator

from dlos.settings.fields import Header, Key, Url


class RemoteSettings(BaseModel):
    graph: Path | None = None
    sparql_url: Url | None = None
    sparql_token: Key | None = None
    wikidata: bool = False
    wikidata_url: Url = SecretStr("https://query.wikidata.org/sparql")

    serpapi_key: Key | None = None
    serpapi_url: Url = SecretStr("https://serpapi.com")
    searxng_url: Url | None = None
    wikipedia: bool = False
    wikipedia_url: Url = SecretStr("https://{language}.wikipedia.org/w/api.php")

    contact: Header | None = None
    remote_timeout: Annotated[float, Field(gt=0, le=600)] = 10
    remote_rate: Annotated[int, Field(gt=0, le=1_000_000)] | None = None
    remote_cache_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 3600

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if (self.wikipedia or self.wikidata) and not self.contact:
            raise ValueError("Wikipedia and Wikidata need `contact` (DLOS_CONTACT): your own email address or URL")
        return self
