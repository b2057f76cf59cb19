"""Writes SPARQL 1.1 and runs it over HTTP. Text enters a query only as a term that pyoxigraph has escaped."""

from collections.abc import Callable, Iterable
from functools import cache
from string import capwords
from typing import TYPE_CHECKING, Any

from opencc import OpenCC
from pyoxigraph import Literal, NamedNode, QueryResultsFormat, QuerySolutions, parse_query_results

from dlos.sources.graph.graph import TooMany

if TYPE_CHECKING:
    from dlos.sources.http import Client

Row = dict[str, Any]
"""The terms of a row's bound variables."""
Select = Callable[[str], list[Row]]

MAX_ROWS = 5000
_ENGLISH = ("en", "en-us", "en-gb", "mul", None)
_CHINESE = ("zh", "zh-hans", "zh-cn", "zh-hant", "zh-tw", "zh-hk", "mul", None)
_converter = cache(OpenCC)


def iris(things: Iterable[str]) -> str:
    """IRIs for a VALUES block."""
    return " ".join(str(NamedNode(thing)) for thing in sorted(things))


def labels(names: Iterable[str]) -> str:
    """Literals for a VALUES block: each name in the cases, scripts and languages that its label may be in."""
    found = set()
    # Some engines undo \u escapes before they parse, which would let a backslash end the string.
    for name in (" ".join(name.split()) for name in names if "\\" not in name):
        spellings = {name, name.lower(), capwords(name), name[0].upper() + name[1:]}
        if not name.isascii():
            spellings |= {_converter(variant).convert(name) for variant in ("s2t", "s2tw")}
        tags = _CHINESE if max(name) >= "\u3400" else _ENGLISH
        found |= {str(Literal(spelling, language=tag)) for spelling in spellings for tag in tags}
    return " ".join(sorted(found))


def readable(variable: str) -> str:
    """A condition that keeps the labels in the languages that claims are in."""
    tag = f"LANG({variable})"
    return f'({tag} = "" || {tag} = "mul" || LANGMATCHES({tag}, "en") || LANGMATCHES({tag}, "zh"))'


def limited(query: str) -> str:
    return f"{query} LIMIT {MAX_ROWS}"


def rows(solutions: object) -> list[Row]:
    """The rows of a `limited` query."""
    if not isinstance(solutions, QuerySolutions):
        raise TypeError("expected rows")
    names = [variable.value for variable in solutions.variables]
    try:
        found = list(solutions)
    finally:
        del solutions  # only this thread may free it, and a traceback would carry it to another
    if len(found) >= MAX_ROWS:
        raise TooMany
    return [{name: row[name] for name in names if row[name] is not None} for row in found]


def over_http(client: "Client", deadline: float) -> Select:
    """Runs queries at the client's endpoint."""

    def read(body: bytes) -> list[Row]:
        return rows(parse_query_results(body, QueryResultsFormat.JSON))

    return lambda query: client.get(client.address(), {"query": limited(query)}, read, deadline)
