"""Settings of the local knowledge base. `docs/evidence.md` describes them."""

from pathlib import Path

from pydantic import BaseModel


class KnowledgeSettings(BaseModel):
    kb: Path | None = None
