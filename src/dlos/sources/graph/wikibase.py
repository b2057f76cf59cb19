"""Wikidata's model: ranked statements with qualifiers, units and precision. No query needs Blazegraph."""

import datetime
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from heapq import nlargest
from itertools import groupby

from pyoxigraph import Literal, NamedNode

from dlos.sources.graph import values
from dlos.sources.graph.graph import Graph, Property, Statement, Things
from dlos.sources.graph.names import key, property_key
from dlos.sources.graph.sparql import Row, Select, iris, labels, readable
from dlos.sources.graph.vocabulary import RELATIONS, UNKNOWN, unit_named

_ENTITY = "http://www.wikidata.org/entity/"
_PREFIXES = {
    "wdt": "http://www.wikidata.org/prop/direct/",
    "p": "http://www.wikidata.org/prop/",
    "ps": "http://www.wikidata.org/prop/statement/",
    "psv": "http://www.wikidata.org/prop/statement/value/",
    "psn": "http://www.wikidata.org/prop/statement/value-normalized/",
    "pq": "http://www.wikidata.org/prop/qualifier/",
    "wikibase": "http://wikiba.se/ontology#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
}
_UNITLESS, _JULIAN = "Q199", "Q1985786"
_YEAR_PRECISION = 9
_NAMESAKES = 20
_COMMON: dict[str, set[Property]] = defaultdict(set)
for _known in RELATIONS.values():
    for _name in _known.keys if _known.wikidata else ():
        _COMMON[_name].add(Property(_known.wikidata, _known.shown, _known, _known.single))


class Wikibase(Graph):
    def __init__(self, select: Select) -> None:
        header = "".join(f"PREFIX {prefix}: <{iri}> " for prefix, iri in _PREFIXES.items())
        self._select: Select = lambda query: select(header + query)

    def things(self, names: Collection[str]) -> Mapping[str, Things]:
        """Nearly every name has namesakes. The likely ones have at least half as many articles as the best known."""
        fame: dict[str, dict[str, int]] = defaultdict(dict)
        for name, item, row in self._named(names, "Q"):
            fame[name][_ENTITY + item] = int(_text(row, "links") or 0)
        found = {}
        for name, own in fame.items():
            known = nlargest(_NAMESAKES, sorted(own), key=own.__getitem__)
            found[name] = {item: 2 * own[item] >= own[known[0]] for item in known}
        return found

    def properties(self, names: Collection[str], subjects: Collection[str]) -> Mapping[str, Collection[Property]]:
        found: dict[str, set[Property]] = defaultdict(set)
        for _, identifier, row in self._named(names, "P"):
            name = _text(row, "name")
            found[property_key(name)].add(Property(identifier, (name,), UNKNOWN, single=False))
        return found | _COMMON

    def statements(self, subjects: Collection[str], about: Property) -> list[Statement]:
        p = about.iri
        rows = self._select(
            f"""SELECT * {{ VALUES ?s {{ {iris(subjects)} }} ?s p:{p} ?claim . ?claim wikibase:rank ?rank
            FILTER(?rank != wikibase:DeprecatedRank)
            OPTIONAL {{ ?claim ps:{p} ?o OPTIONAL {{ ?o rdfs:label ?label FILTER{readable("?label")} }} }}
            OPTIONAL {{ ?claim pq:P582 ?end }} OPTIONAL {{ ?claim pq:P585 ?when }} OPTIONAL {{ ?claim pq:P518 ?part }}
            OPTIONAL {{ ?claim psv:{p} ?q . ?q wikibase:quantityAmount ?amount ; wikibase:quantityUnit ?unit
                OPTIONAL {{ ?q wikibase:quantityUpperBound ?upper }} }}
            OPTIONAL {{ ?claim psn:{p} ?n . ?n wikibase:quantityAmount ?normal ; wikibase:quantityUnit ?normalUnit }}
            OPTIONAL {{ ?claim psv:{p} ?t . ?t wikibase:timeValue ?time ; wikibase:timePrecision ?precision
                OPTIONAL {{ ?t wikibase:timeCalendarModel ?calendar }} }} }}"""
        )
        rows.sort(key=lambda row: (_text(row, "s"), _text(row, "claim")))
        return [one for _, own in groupby(rows, lambda row: row["s"]) for one in _statements(list(own), about)]

    def one_each(self, about: Property) -> bool:
        return False  # Wikidata is never complete

    def rivals(self, actual: str, claimed: Collection[str], typed: bool) -> bool:
        one, others = iris([actual]), f"VALUES ?s {{ {iris(claimed)} }}"
        near = "(wdt:P131|wdt:P361|wdt:P460)"
        rows = self._select(
            f"SELECT DISTINCT ?s ?kind {{ {{ {others} {one} wdt:P31 ?kind . ?s wdt:P31 ?kind }} UNION "
            f"{{ {others} {one} {near}+ ?s }} UNION {{ {others} ?s {near} {one} }} }}"
        )
        return bool(rows) and all("kind" in row for row in rows)

    def cite(self, subject: str) -> str:
        return subject.replace(_ENTITY, "https://www.wikidata.org/wiki/")

    def _named(self, names: Collection[str], letter: str) -> Iterator[tuple[str, str, Row]]:
        """The items (Q) or properties (P) with these labels or aliases: the name's key, the id and the row."""
        for row in self._select(
            f"SELECT DISTINCT ?s ?name ?links {{ VALUES ?name {{ {labels(names)} }} ?s rdfs:label|skos:altLabel ?name "
            "OPTIONAL { ?s wikibase:sitelinks ?links } }"
        ):
            if re.fullmatch(rf"{letter}\d+", identifier := _text(row, "s").removeprefix(_ENTITY)):
                yield key(_text(row, "name")), identifier, row


def _text(row: Row, variable: str) -> str:
    return str(row[variable].value) if variable in row else ""


def _statements(rows: list[Row], about: Property) -> Iterator[Statement]:
    """One subject's statements. The current ones are those of the best rank and latest date that have not ended."""
    today = datetime.date.today().isoformat()

    def standing(row: Row) -> tuple[bool, str]:
        # A second official language is no less one for its rank. A figure gives way to a preferred or later one.
        ranked = about.single or "amount" in row
        return (_text(row, "rank").endswith("PreferredRank"), _text(row, "when")) if ranked else (False, "")

    lasting = [row for row in rows if "part" not in row and ("end" not in row or _ends_later(row, today))]
    best = max(map(standing, lasting), default=None)
    current = {row["claim"] for row in lasting if standing(row) == best}
    for claim, group in groupby(rows, lambda row: row["claim"]):
        own = list(group)
        if "part" not in own[0]:
            names = tuple(_text(row, "label") for row in own if "label" in row)
            yield _statement(own[0], names)._replace(current=claim in current)


def _ends_later(row: Row, today: str) -> bool:
    return isinstance(row["end"], Literal) and _text(row, "end") > today


def _statement(row: Row, names: tuple[str, ...]) -> Statement:
    subject, term = _text(row, "s"), row.get("o")
    if "amount" in row:
        return _quantity(row)
    if "time" in row:
        parts = min(3, int(_text(row, "precision")) - _YEAR_PRECISION + 1)
        day = _text(row, "time").removeprefix("+")[:10]
        # A Julian day is given as the Gregorian one, up to two weeks after the day that books name.
        if parts == 3 and _text(row, "calendar").endswith(_JULIAN):
            parts = 0 if day[5:7] == "01" else 1
        value = values.date(day, parts) if parts > 0 else None
        return Statement(subject, (day[: 1 + 3 * parts],) if value else (), value=value)
    if isinstance(term, NamedNode) and term.value.startswith(_ENTITY):
        return Statement(subject, names, term.value)
    return Statement(subject, (term.value,) if isinstance(term, Literal) else ())


def _quantity(row: Row) -> Statement:
    amount, unit = _text(row, "amount"), _text(row, "unit").removeprefix(_ENTITY)
    margin = Decimal(_text(row, "upper") or amount) - Decimal(amount)
    if unit != _UNITLESS and not unit_named(unit) and "normal" in row:
        amount, unit, margin = _text(row, "normal"), _text(row, "normalUnit").removeprefix(_ENTITY), Decimal(0)
    value = values.quantity(amount, "" if unit == _UNITLESS else unit)
    if not value:
        return Statement(_text(row, "s"))
    when = f"({_text(row, 'when')[:4]})" if isinstance(row.get("when"), Literal) else ""
    shown = " ".join(filter(None, [f"{value.amount:f}", value.unit and value.unit.name, when]))
    return Statement(_text(row, "s"), (shown,), value=replace(value, step=max(value.step, 2 * margin)))
