"""Wikidata's RDF model, served by a real engine on loopback."""

import itertools

import pytest
from services import ask, engine, make, rulings, serve

from dlos.errors import ConfigError
from dlos.settings import load_settings
from dlos.sources.graph import Wikidata

HEADER = """
@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix p: <http://www.wikidata.org/prop/> . @prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix psv: <http://www.wikidata.org/prop/statement/value/> . @prefix pq: <http://www.wikidata.org/prop/qualifier/> .
@prefix psn: <http://www.wikidata.org/prop/statement/value-normalized/> .
@prefix wikibase: <http://wikiba.se/ontology#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
NUMBERS = itertools.count()


def claim(item, prop, value, rank="Normal", more=""):
    node = f"<http://www.wikidata.org/entity/statement/{item}-{next(NUMBERS)}>"
    return f"wd:{item} p:{prop} {node} . {node} wikibase:rank wikibase:{rank}Rank ; ps:{prop} {value} ; {more} .\n"


def amount(item, prop, number, unit="Q199", rank="Normal", more=""):
    node = f'[ wikibase:quantityAmount "+{number}"^^xsd:decimal ; wikibase:quantityUnit wd:{unit} ]'
    return claim(item, prop, f'"+{number}"^^xsd:decimal', rank, f"psv:{prop} {node} ; {more}")


def day(written):
    return f'"{written}T00:00:00Z"^^xsd:dateTime'


def time(item, prop, written, precision, calendar="Q1985727"):
    node = f"wikibase:timeValue {day(written)} ; wikibase:timePrecision {precision}"
    return claim(item, prop, day(written), more=f"psv:{prop} [ {node} ; wikibase:timeCalendarModel wd:{calendar} ]")


DUMP = HEADER + "".join(
    [
        """
        wd:Q1 rdfs:label "Germany"@en, "德國"@zh, "Allemagne"@fr ; wikibase:sitelinks 400 .
        wd:Q2 rdfs:label "Berlin"@mul, "柏林"@zh-hans ; wikibase:sitelinks 300 ; wdt:P31 wd:Q515 .
        wd:Q3 rdfs:label "Bonn"@mul, "波恩"@zh-cn ; wikibase:sitelinks 150 ; wdt:P31 wd:Q515 .
        wd:Q4 rdfs:label "Berlin"@en ; wikibase:sitelinks 20 .
        wd:Q5 rdfs:label "Berlin"@en ; wikibase:sitelinks 9 .
        wd:Q6 rdfs:label "Mitte"@en ; wikibase:sitelinks 40 ; wdt:P31 wd:Q515 ; wdt:P131 wd:Q2 .
        wd:Q7 rdfs:label "Isaac Newton"@en ; skos:altLabel "牛頓"@zh-hk .
        wd:Q8 rdfs:label "Heron Labs"@en . wd:Q9 rdfs:label "Atlantis"@en . wd:Q10 rdfs:label "Spree"@en .
        wd:P206 rdfs:label "located in or next to body of water"@en ; skos:altLabel "river"@en .
        """,
        claim("Q1", "P36", "wd:Q2", "Preferred"),
        claim("Q1", "P36", "wd:Q3", more=f"pq:P582 {day('1990-10-03')}"),
        claim("Q2", "P206", "wd:Q10"),
        claim("Q9", "P36", "<http://www.wikidata.org/.well-known/genid/abc>"),
        amount("Q2", "P1082", 3_700_000, more=f"pq:P585 {day('2023-01-01')}"),
        amount("Q2", "P1082", 1_900_000, more=f"pq:P585 {day('1900-01-01')}"),
        amount("Q2", "P1082", 9_000_000, rank="Deprecated"),
        amount("Q2", "P1082", 700_000, more=f"pq:P518 wd:Q6 ; pq:P585 {day('2024-01-01')}"),
        amount("Q4", "P1082", 10_000),
        amount("Q2", "P2046", 891, "Q712226"),
        amount(
            "Q3", "P2046", 14100, "Q35852",
            more="psn:P2046 [ wikibase:quantityAmount 141000000 ; wikibase:quantityUnit wd:Q25343 ]",
        ),
        time("Q7", "P569", "1643-01-04", 11, "Q1985786"),
        time("Q7", "P570", "1727-03-31", 11, "Q1985786"),
        time("Q8", "P571", "1998-01-01", 9),
        time("Q2", "P571", "1200-01-01", 7),
        time("Q9", "P571", "-9599-01-01", 9),
    ]
)  # fmt: skip
CASES = {
    "柏林是德国的首都，人口超过1亿": [True, "超过1亿"],
    "Germany's capital is Berlin.": [True],
    "Bonn is the capital of Germany.": ["Bonn"],
    "波恩曾是德国的首都": [True],
    "Mitte is the capital of Germany.": [None],
    "The capital of Atlantis is Bonn.": [None],
    "Berlin's river is the Spree.": [True],
    "Berlin's river is Bonn.": [None],
    "Berlin has 3.7 million inhabitants.": [True],
    "Berlin has 1.9 million inhabitants.": [None],
    "Berlin has 9 million inhabitants.": ["9 million"],
    "Berlin has 700,000 inhabitants.": ["700,000"],
    "Berlin has 10,000 inhabitants.": [None],
    "Berlin had a population of over 1 million.": [True],
    "Bonn has 9 million inhabitants.": [None],
    "柏林面积891平方公里": [True],
    "柏林面积891平方米": ["891平方米"],
    "Bonn has an area of 141 km².": [True],
    "Heron Labs was founded in 1998.": [True],
    "Heron Labs was founded on 1 January 1998.": [None],
    "Heron Labs was founded on 4 September 1998.": [None],
    "Heron Labs was founded in 1999.": ["1999"],
    "Berlin was founded in 1237.": [None],
    "Atlantis was founded in 1999.": [None],
    "Isaac Newton was born on 25 December 1642.": [None],
    "Isaac Newton died on 20 March 1727.": [None],
    "牛顿逝世于1727年": [True],
}


def test_rulings():
    with serve(engine(DUMP)) as server:
        source = make(Wikidata, wikidata=True, wikidata_url=server.url, remote_rate=10_000)
        assert {text: found for text in CASES if (found := rulings(source, text)) != CASES[text]} == {}
        (cited,) = ask(source, "柏林人口900万")[0].evidence
    assert (cited.source, cited.text) == ("https://www.wikidata.org/wiki/Q2", "柏林 — 人口: 3700000 (2023)")
    assert all("(ops@example.org) httpx/" in request.headers["User-Agent"] for request in server.requests)


@pytest.mark.parametrize("service", ["wikidata", "wikipedia"])
def test_wikimedia_needs_a_contact(service):
    with pytest.raises(ConfigError, match="DLOS_CONTACT"):
        load_settings(**{service: True})
