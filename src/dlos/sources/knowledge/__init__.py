"""The local knowledge base: `dlos index` builds it, and the fact check searches it."""

from dlos.sources.knowledge.source import KnowledgeBase

__all__ = ["KnowledgeBase"]
