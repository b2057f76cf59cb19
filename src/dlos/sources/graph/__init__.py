"""Knowledge graphs: an RDF file, a SPARQL endpoint and Wikidata."""

from dlos.sources.graph.sources import LocalGraph, SparqlEndpoint, Wikidata

__all__ = ["LocalGraph", "SparqlEndpoint", "Wikidata"]
