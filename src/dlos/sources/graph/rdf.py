"""A graph in any vocabulary, read by SPARQL."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby

from pyoxigraph import Literal, NamedNode

from dlos.sources.graph import values
from dlos.sources.graph.graph import Graph, Property, Statement, Things
from dlos.sources.graph.names import key, local_name, property_key
from dlos.sources.graph.sparql import Row, Select, iris, labels, readable
from dlos.sources.graph.vocabulary import RELATIONS, relation_named, split_unit

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_SKOS, _QUDT = "http://www.w3.org/2004/02/skos/core#", "http://qudt.org/schema/qudt/"
_XSD = "http://www.w3.org/2001/XMLSchema#"


def _schema(*names: str) -> list[str]:
    return [f"{scheme}://schema.org/{name}" for scheme in ("http", "https") for name in names]


LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
LABELS = [
    LABEL,
    f"{_SKOS}prefLabel",
    "http://xmlns.com/foaf/0.1/name",
    "http://purl.org/dc/terms/title",
    "http://purl.org/dc/elements/1.1/title",
    *_schema("name"),
]
ALIASES = [f"{_SKOS}altLabel", *_schema("alternateName")]
UNITS = [f"{_QUDT}unit", f"{_QUDT}hasUnit", *_schema("unitCode", "unitText", "priceCurrency", "currency")]
FUNCTIONAL = "http://www.w3.org/2002/07/owl#FunctionalProperty"
_AMOUNTS = [f"{RDF}value", f"{_QUDT}numericValue", f"{_QUDT}value", *_schema("value", "price")]
_DATES = {f"{_XSD}{name}" for name in ("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth")}
_SAMPLE = 500

Details = Mapping[str, list[Literal | NamedNode]]
"""What a graph says of one node, by predicate."""


class Rdf(Graph):
    """Finds names by their exact labels, which an engine looks up in its index."""

    def __init__(self, select: Select) -> None:
        self._select = select

    def things(self, names: Collection[str]) -> Mapping[str, Things]:
        found: dict[str, dict[str, bool]] = defaultdict(dict)
        query = (
            f"SELECT DISTINCT ?s ?name {{ VALUES ?name {{ {labels(names)} }} ?s ?p ?name "
            f"FILTER(isIRI(?s) && {_among('?p', LABELS + ALIASES)}) }}"
        )
        for row in self._select(query):
            found[key(row["name"].value)][row["s"].value] = True
        return found

    def properties(self, names: Collection[str], subjects: Collection[str]) -> Mapping[str, Collection[Property]]:
        query = (
            f"SELECT ?p ?k ?v {{ {{ SELECT DISTINCT ?p {{ VALUES ?s {{ {iris(subjects)} }} ?s ?p ?o }} }} "
            f"OPTIONAL {{ ?p ?k ?v FILTER({_among('?k', [*LABELS, *ALIASES, *UNITS, f'{RDF}type'])}) }} }}"
        )
        return by_name(_details(self._select(query), "p"))

    def statements(self, subjects: Collection[str], about: Property) -> list[Statement]:
        query = (
            f"SELECT ?s ?o ?k ?v {{ VALUES ?s {{ {iris(subjects)} }} ?s {iris([about.iri])} ?o "
            f"OPTIONAL {{ ?o ?k ?v FILTER({_among('?k', LABELS + _AMOUNTS + UNITS)} && "
            f"(!isLiteral(?v) || {readable('?v')})) }} }}"
        )
        rows = sorted(self._select(query), key=lambda row: (row["s"].value, str(row["o"])))
        found = []
        for (subject, term), own in groupby(rows, lambda row: (row["s"].value, row["o"])):
            details = _details(own, "s")[subject]
            unit = _first(details, UNITS) or about.unit or self._currency(subject, about)
            found.append(_statement(subject, term, details, unit))
        return found

    def one_each(self, about: Property) -> bool:
        predicate = iris([about.iri])
        return not self._select(
            f"SELECT ?s {{ {{ SELECT ?s ?o {{ ?s {predicate} ?o }} LIMIT {_SAMPLE} }} FILTER EXISTS {{ "
            f"?s {predicate} ?other FILTER(!sameTerm(?o, ?other) && (!isLiteral(?o) || LANG(?o) = LANG(?other))) }} }}"
        )

    def rivals(self, actual: str, claimed: Collection[str], typed: bool) -> bool:
        both = f"VALUES ?s {{ {iris([actual, *claimed])} }}"
        kinds = _details(self._select(f"SELECT ?s ?k ?v {{ {both} ?s a ?v BIND(<{RDF}type> AS ?k) }}"), "s")
        own, theirs = _types(kinds, [actual]), _types(kinds, claimed)
        if not (own & theirs if own or theirs or typed else True):
            return False
        one = iris([actual])
        # A chain of one predicate is how a graph says that a place lies within another.
        chains = [f"{one} ?p ?s", f"?s ?p {one}", f"{one} ?p ?a . ?a ?p ?s", f"{one} ?p ?a . ?a ?p ?b . ?b ?p ?s"]
        ties = (f"{{ {chain.replace('?s', iris([thing]))} }}" for thing in sorted(claimed) for chain in chains)
        return not self._select(f"SELECT DISTINCT ?p {{ {' UNION '.join(ties)} }}")

    def cite(self, subject: str) -> str:
        return subject

    def _currency(self, subject: str, about: Property) -> str:
        """The currency that a catalogue gives beside a price."""
        if about.relation is not RELATIONS["price"]:
            return ""
        named = self.properties(["currency"], [subject]).get("currency", ())
        found = {name for one in named for given in self.statements([subject], one) for name in given.names}
        return found.pop() if len(found) == 1 else ""


def by_name(predicates: Mapping[str, Details]) -> dict[str, set[Property]]:
    """Predicates under the keys of their labels, their IRIs' last parts, and the usual words for the same."""
    found = defaultdict(set)
    for iri, details in predicates.items():
        given = _texts(details, LABELS)
        written = [*given, *_texts(details, ALIASES), local_name(iri)]
        names, units = zip(*map(split_unit, written), strict=True)
        relation = relation_named(names)
        single = relation.single or NamedNode(FUNCTIONAL) in details.get(f"{RDF}type", ())
        unit = _first(details, UNITS) or max(units)
        shown = names[: len(given)] or relation.shown or (names[-1].lower(),)
        for name in {*map(property_key, [*written, *names]), *relation.keys}:
            found[name].add(Property(iri, shown, relation, single, unit))
    return dict(found)


def _among(variable: str, options: Iterable[str]) -> str:
    return f"{variable} IN ({iris(options).replace(' ', ', ')})"


def _details(rows: Iterable[Row], variable: str) -> dict[str, Details]:
    found: dict[str, dict[str, list[Literal | NamedNode]]] = {}
    for row in rows:
        details = found.setdefault(row[variable].value, {})
        if isinstance(row.get("v"), Literal | NamedNode):
            details.setdefault(row["k"].value, []).append(row["v"])
    return dict(found)


def _texts(details: Details, predicates: Iterable[str]) -> list[str]:
    terms = [term for predicate in predicates for term in details.get(predicate, ())]
    return sorted({term.value if isinstance(term, Literal) else term.value.rpartition("/")[2] for term in terms})


def _first(details: Details, predicates: Iterable[str]) -> str:
    return min(_texts(details, predicates), default="")


def _types(kinds: Mapping[str, Details], things: Iterable[str]) -> set[str]:
    """The things' classes, without those that every thing may have."""
    found = {term.value for thing in things for terms in kinds.get(thing, {}).values() for term in terms}
    return {kind for kind in found if local_name(kind) not in ("Thing", "Named Individual", "Resource")}


def _statement(subject: str, term: object, details: Details, unit: str) -> Statement:
    if not isinstance(term, Literal):
        if len(amounts := _texts(details, _AMOUNTS)) == 1:
            return _statement(subject, Literal(amounts[0]), {}, unit)
        thing = term.value if isinstance(term, NamedNode) else ""
        return Statement(subject, tuple(_texts(details, LABELS)), thing)
    text, datatype = term.value.strip(), term.datatype.value
    if datatype in _DATES:
        return Statement(subject, (text,), value=values.date(text))
    if not datatype.startswith((_XSD, RDF)):
        unit = local_name(datatype)
    if value := values.quantity(text, unit):
        return Statement(subject, (f"{text} {value.unit.name if value.unit else unit}".strip(),), value=value)
    return Statement(subject, (text,), value=values.written_value(text))
