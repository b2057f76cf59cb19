"""The three graph sources. Every guard imports them, so they import the rest only when they are configured."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import SecretStr

from dlos.settings import Settings
from dlos.sources.base import Answer, Source
from dlos.sources.remote import Service, Unavailable, side_by_side
from dlos.text.reply import Claim, Reply

if TYPE_CHECKING:
    from dlos.sources.graph.graph import Graph
    from dlos.sources.graph.sparql import Select


class GraphSource(Source):
    """A graph. It tells whether a claim holds, or stays silent."""

    service: ClassVar[Service | None] = None

    @abstractmethod
    def open(self) -> "Graph":
        """The graph, for one reply. A remote one's deadline starts now."""

    def ask(self, claims: Sequence[Claim], reply: Reply) -> list[Answer]:
        from dlos.sources.graph.graph import TooMany
        from dlos.sources.graph.judge import Judge, passages

        graph = self.open()

        def judge(clauses: list[Claim]) -> dict[Claim, Answer]:
            try:
                return dict(Judge(graph, reply.prose).answers(clauses))
            except TooMany:
                return {}
            except Unavailable as error:
                return dict.fromkeys(clauses, Answer(error=str(error)))

        work = passages(claims, reply)
        judged = side_by_side(judge, work, self.service) if self.service else map(judge, work)
        answers = {claim: answer for own in judged for claim, answer in own.items()}
        return [answers.get(claim, Answer()) for claim in claims]


class LocalGraph(GraphSource):
    name = "graph"
    cost = 20
    remote = False

    def __init__(self, path: Path) -> None:
        from dlos.sources.graph.local import LocalRdf

        self._graph = LocalRdf(path.expanduser())

    @classmethod
    def configured(cls, settings: Settings) -> Self | None:
        return cls(settings.graph) if settings.graph else None

    def open(self) -> "Graph":
        return self._graph


class _RemoteGraph(GraphSource):
    cost = 40
    service: ClassVar[Service]

    def __init__(self, url: SecretStr, settings: Settings, token: SecretStr | None = None) -> None:
        from dlos.sources.http import Client

        headers = {"Accept": "application/sparql-results+json"}
        if token:
            headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        self._client = Client(self.service, url, settings, token, headers)
        self._timeout = settings.remote_timeout

    def _select(self) -> "Select":
        from dlos.sources.graph.sparql import over_http

        return over_http(self._client, time.monotonic() + self._timeout)


class SparqlEndpoint(_RemoteGraph):
    name = "sparql"
    service = Service(per_minute=6000, at_once=4)

    @classmethod
    def configured(cls, settings: Settings) -> Self | None:
        return cls(settings.sparql_url, settings, settings.sparql_token) if settings.sparql_url else None

    def open(self) -> "Graph":
        from dlos.sources.graph.rdf import Rdf

        return Rdf(self._select())


class Wikidata(_RemoteGraph):
    name = "wikidata"
    service = Service(per_minute=180, at_once=3, forbidden="it may have banned this client, or want it registered")

    @classmethod
    def configured(cls, settings: Settings) -> Self | None:
        return cls(settings.wikidata_url, settings) if settings.wikidata else None

    def open(self) -> "Graph":
        from dlos.sources.graph.wikibase import Wikibase

        return Wikibase(self._select())
