"""An RDF file, held in memory with an index of its names."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, Store, parse

from dlos.errors import ConfigError
from dlos.sources.graph.graph import Property, Things
from dlos.sources.graph.names import key, local_name
from dlos.sources.graph.rdf import ALIASES, LABEL, LABELS, Rdf, by_name
from dlos.sources.graph.sparql import limited, rows
from dlos.text import lexicon

_BLANK = "urn:dlos:blank:"
_MOST_NAMESAKES = 100
_OWN_WORDS = lexicon.packaged("dlos.sources.graph", "vocabulary.toml")["naming"]
# pyoxigraph fetches no contexts, and this one only says where the terms come from.
_SCHEMA_CONTEXT = re.compile(rb'("@context"\s*:[\s\[]*)"(https?):(?:\\?/){2}schema\.org(?:[\\/][^"]*)?"')


class LocalRdf(Rdf):
    """Finds a name in any case, script and spacing, and a thing with no label by its IRI."""

    def __init__(self, path: Path) -> None:
        self._path, self._store = path, Store()
        super().__init__(lambda query: rows(self._store.query(limited(query))))
        self._named: dict[str, set[str]] = defaultdict(set)
        self._naming: dict[NamedNode, str] = {}
        self._store.bulk_extend(self._indexed(_read(path)))
        self._properties = by_name({predicate.value: self._details(predicate) for predicate in self._naming})

    def things(self, names: Collection[str]) -> Mapping[str, Things]:
        found = {name: self._named.get(name, ()) for name in map(key, names)}
        return {name: dict.fromkeys(sorted(own), True) for name, own in found.items() if len(own) <= _MOST_NAMESAKES}

    def properties(self, names: Collection[str], subjects: Collection[str]) -> Mapping[str, Collection[Property]]:
        return self._properties

    def cite(self, subject: str) -> str:
        return str(self._path) if subject.startswith(_BLANK) else f"{self._path} <{subject}>"

    def _indexed(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        """The statements in one graph, with IRIs for blank nodes, which a query could not name."""
        blanks: dict[BlankNode, NamedNode] = {}
        labelled: set[str] = set()
        things: set[str] = set()

        def named(term: BlankNode) -> NamedNode:
            return blanks.setdefault(term, NamedNode(f"{_BLANK}{len(blanks)}"))

        for quad in quads:
            subject, predicate, term = quad.subject, quad.predicate, quad.object
            things.update(node.value for node in (subject, term) if isinstance(node, NamedNode))
            subject = named(subject) if isinstance(subject, BlankNode) else subject
            yield Quad(subject, predicate, named(term) if isinstance(term, BlankNode) else term)
            if predicate not in self._naming:
                self._naming[predicate] = _naming(predicate.value)
            if (naming := self._naming[predicate]) and isinstance(term, Literal) and isinstance(subject, NamedNode):
                self._named[key(term.value)].add(subject.value)
                labelled.add(subject.value)
                yield Quad(subject, NamedNode(naming), term)
        labels = set(self._named)
        for thing in things - labelled:
            if (name := key(local_name(thing))) not in labels:
                self._named[name].add(thing)

    def _details(self, predicate: NamedNode) -> dict[str, list[Literal | NamedNode]]:
        found = defaultdict(list)
        for quad in self._store.quads_for_pattern(predicate, None, None):
            if isinstance(quad.object, Literal | NamedNode):
                found[quad.predicate.value].append(quad.object)
        return found


def _naming(predicate: str) -> str:
    """The standard predicate for labels or for aliases, if this one gives either."""
    name = key(local_name(predicate))
    if predicate in LABELS or name in map(key, _OWN_WORDS["labels"]):
        return LABEL
    return ALIASES[0] if predicate in ALIASES or name in map(key, _OWN_WORDS["aliases"]) else ""


def _read(path: Path) -> Iterator[Quad]:
    suffix = path.suffix.lower().removeprefix(".")
    syntax = RdfFormat.from_extension("rdf" if suffix == "owl" else suffix)
    if syntax is None:
        raise ConfigError(f"graph {path}: expected a .ttl, .nt, .nq, .trig, .n3, .rdf, .owl, .xml or .jsonld file")
    try:
        content = path.read_bytes().removeprefix(BOM_UTF8)
        if syntax == RdfFormat.JSON_LD:
            content = _SCHEMA_CONTEXT.sub(rb'\1{"@vocab": "\2://schema.org/"}', content)
            if not re.search(b'"@(?:context|id|value)"', content):
                raise ConfigError(f'graph {path} needs a context, such as "@context": "https://schema.org"')
        yield from parse(content, syntax, base_iri=path.resolve().as_uri())
    except OSError as error:
        raise ConfigError(f"cannot read the graph {path}: {error.strerror}") from None
    except SyntaxError as error:
        if "remote context" in str(error.msg):
            raise ConfigError(f"graph {path}: its @context is not fetched, so put it into the file") from None
        raise ConfigError(f"graph {path} is not {syntax.name} in UTF-8: {error.msg}") from None
