"""Web search: SerpAPI, SearXNG and Wikipedia."""

from dlos.sources.web.searxng import Searxng
from dlos.sources.web.serpapi import SerpApi
from dlos.sources.web.wikipedia import Wikipedia

__all__ = ["Searxng", "SerpApi", "Wikipedia"]
