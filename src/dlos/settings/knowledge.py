"""Settings of the local knowledge base. `docs/evidence.md` describes them."""

from pathlib import Path

from pydantic import BaseModel

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class KnowledgeSettings(BaseModel):
    kb: Path | None = None
    embedder: str = DEFAULT_EMBEDDER
