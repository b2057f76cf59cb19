"""Settings of graphs and web search. `docs/graphs-and-web.md` describes them."""

from pathlib import Path

from pydantic import BaseModel


class RemoteSettings(BaseModel):
    graph: Path | None = None
