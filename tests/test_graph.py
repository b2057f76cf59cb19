"""Linking and judging, on a file and on the same graph behind a SPARQL endpoint."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, Store, parse, serialize
from services import ask, engine, make, page, rulings, serve

from dlos.errors import ConfigError
from dlos.sources.graph import LocalGraph, SparqlEndpoint
from dlos.sources.graph.sparql import MAX_ROWS, labels

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "graph.ttl"
TURTLE = (
    EXAMPLE.read_text("utf-8")
    + """
ex:Georgia a ex:Nation ; rdfs:label "Georgia"@en ; ex:capital ex:Tbilisi ; ex:population 3700000 ; ex:area 69700 .
ex:GeorgiaState rdfs:label "Georgia"@en ; ex:capital ex:Atlanta ; ex:population 11000000 .
ex:Tbilisi a ex:City ; rdfs:label "Tbilisi"@en . ex:Atlanta a ex:City ; rdfs:label "Atlanta"@en .
ex:SouthAfrica rdfs:label "South Africa"@en ; ex:capital ex:Pretoria, ex:CapeTown .
ex:Pretoria a ex:City ; rdfs:label "Pretoria"@en . ex:CapeTown a ex:City ; rdfs:label "Cape Town"@en .
ex:Trinidad rdfs:label "Trinidad and Tobago"@en ; ex:population 1500000 .
ex:Taipei rdfs:label "臺北"@zh-tw ; ex:population 2500000 .
ex:France owl:sameAs <https://elsewhere.example/France> .
ex:France ex:p1 ex:Vichy . ex:Vichy rdfs:label "Vichy" . ex:p1 rdfs:label "capital (former)" .
ex:Lutetia a ex:City ; rdfs:label "Lutetia"@en ; owl:sameAs ex:Paris .
ex:Heron rdfs:label "Heron Labs"@en, "苍鹭实验室"@zh ; schema:founder ex:Ada, ex:Bo ; ex:acquired ex:Wren ;
    schema:foundingDate "1998-09-04"^^xsd:date ; ex:employees 120 ; ex:basedIn ex:Paris .
ex:basedIn a owl:FunctionalProperty .
ex:Wren rdfs:label "Wren Works"@en ; schema:foundingDate "2005"^^xsd:gYear .
ex:Ada rdfs:label "Ada Lin"@en, "林艾达"@zh . ex:Bo rdfs:label "Bo Chen"@en . ex:Cy rdfs:label "Cy Wu"@en .
ex:phone rdfs:label "Finch 5"@en ; ex:weightInGrams 180 ; ex:battery "5000 mAh" ; ex:storage "128 GB", "256 GB" ;
    ex:price 499 ; ex:currency "USD" ; ex:width 7 ; ex:modelYear 2023 ; ex:range "up to 30 m" .
ex:tablet rdfs:label "Finch Pad"@en ; ex:storage "64 GB" .
"""
)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    file = tmp_path_factory.mktemp("graph") / "graph.ttl"
    file.write_text(TURTLE, "utf-8")
    return make(LocalGraph, graph=file)


@pytest.fixture(scope="module")
def endpoint():
    with serve(engine(TURTLE)) as server:
        yield make(SparqlEndpoint, sparql_url=server.url)


CASES = {
    # both directions, scripts and aliases
    "巴黎是法国的首都": [True],
    "法國的首都是巴黎。": [True],
    "France's capital is Paris.": [True],
    "Yes, **Peking** is the capital of the People's Republic of China.": [True],
    "台北人口250万": [True],
    "The capital of France is Lyon.": ["Lyon"],
    "里昂是法国的首都": ["里昂"],
    "France is the capital of Paris.": [None],
    "Paris is a city.": [True],
    "巴黎位于法国": [True],
    "Trinidad and Tobago has a population of 1.5 million.": [True],
    "Heron Labs acquired Wren Works.": [True],
    "Wren Works was acquired by Heron Labs.": [True],
    "Heron Labs was acquired by Wren Works.": [None],
    "Ada Lin founded Heron Labs.": [True],
    "苍鹭实验室由林艾达创立": [True],
    # a subject in an earlier clause
    "北京是中国的首都，人口超过1亿": [True, "超过1亿"],
    "北京是一座历史悠久的城市，人口超过2000万": [None, True],
    "Beijing is the capital of China and has a population of over 100 million.": ["over 100 million"],
    "Beijing, the capital of China, has about 22 million people.": [True],
    "Beijing is the capital of China. Its population is 5 million.": [True, "5 million"],
    "中国的首都是北京，人口超过1亿": [True, None],
    "Paris is the capital of France, and its population is 68 million.": [True, None],
    "北京是中国的首都，天津是直辖市，人口1300万": [True, None, None],
    "北京大学是名校，人口5万": [None, None],
    "Paris, France has a population of 2.1 million.": [None],
    "Heron Labs was founded in 1998, with 3 employees.": [True, None],
    # namesakes
    "Georgia's capital is Atlanta.": [True],
    "Georgia's capital is Lyon.": ["Lyon"],
    "Georgia has a population of over 5 million.": [None],
    "Georgia has a population of 50 million.": ["50 million"],
    "Georgia has an area of 150,000 km².": [None],
    "Georgia's capital is not Atlanta.": [None],
    # negation, hedges and the past
    "Lyon is not the capital of France.": [True],
    "巴黎不是法国的首都": ["巴黎不是法国的首都"],
    "北京人口没有超过1亿": [True],
    "Beijing's population is not more than 100 million.": [None],
    "English is not an official language of France.": [None],
    "Lyon might be the capital of France.": [None],
    "据说，里昂是法国的首都": [None, None],
    "法国的首都是里昂，这是错的": [None, None],
    "The capital of France is Lyon, some say.": [None],
    "Is Lyon the capital of France?": [None],
    "法国的首都是里昂？": [None],
    "Lyon was the capital of France.": [None],
    "Paris was the capital of France.": [None],
    "1950年，北京人口400万": [None, None],
    "北京人口400万，那是在1950年": [None, None],
    "Beijing had a population of 4 million.": [None],
    "Beijing's population in 2020": [None],
    "The Heron K2 costs ¥250, with the coupon.": [None, None],
    # the whole claim, or nothing
    "Paris is the oldest capital of France.": [None],
    "Paris is the capital of France and Canada.": [None],
    "Paris is the capital of France and is made of cheese.": [None],
    "The Heron K2 costs ¥299 per month.": [None],
    "加拿大的官方语言只有英语": [None],
    "苍鹭K2的售价仅299元": [True],
    "France's capital is Vichy.": [None],
    # what excludes nothing
    "The official language of France is English.": [None],
    "加拿大的官方语言是英语和法语": [True],
    "Heron Labs was founded by Ada Lin and Bo Chen.": [True],
    "Heron Labs was founded by Ada Lin and Cy Wu.": [None],
    "The capital of South Africa is Lyon.": [None],
    "Lyon has a population of 9 million.": [None],
    "The capital of France is the City of Light.": [None],
    "The capital of France is Lutetia.": [None],
    "The capital of France is a city.": [None],
    "Heron Labs is based in France.": [None],
    "Heron Labs is based in Lyon.": ["Lyon"],
    "The Finch 5 has 512 GB of storage.": [None],
    "The Finch Pad has 128 GB of storage.": [None],
    "苍鹭K2的颜色是红色": [None],
    "苍鹭K2的颜色是白色": [True],
    # numbers, bounds and units
    "北京有2185万人口": [True],
    "北京人口大约是2200万": [True],
    "Beijing's population is between 20 and 25 million.": [True],
    "北京人口2150万": [None],
    "北京市面积约1.64万平方公里": [True],
    "Beijing has an area of 16,410 square metres.": ["16,410 square metres"],
    "苍鹭K2售价399元，重1200克，保修期为24个月": ["399元", True, True],
    "The Heron K2 weighs 2.6 lb and has a 2-year warranty.": [True],
    "The Heron K2 weighs 1,230 g.": [None],
    "The Heron K2 costs $299.": [None],
    "The Heron K2 has a warranty of up to 5 years.": [None],
    "The Finch 5 costs $499.": [True],
    "The Finch 5 costs $499.40.": ["$499.40"],
    "The Finch 5 weighs 0.5 kg.": ["0.5 kg"],
    "The Finch 5 has a battery of 6000 mAh.": ["6000 mAh"],
    "The Finch 5 has a width of 7 cm.": [None],
    "The Finch 5 has a range of 30 m.": [None],
    "The Finch 5's model year is 2023.": [True],
    "Heron Labs has 500 employees.": ["500"],
    # dates, down to their precision
    "Heron Labs was founded in 1998.": [True],
    "苍鹭实验室成立于1998年9月4日": [True],
    "苍鹭实验室于1998年10月成立": ["1998年10月"],
    "Wren Works was founded in March 2005.": [None],
    "Wren Works was founded on 3 March 2006.": ["3 March 2006"],
    "Wren Works was founded before 2006.": [None],
}


@pytest.mark.parametrize("kind", ["local", "endpoint"])
def test_rulings(kind, request):
    source = request.getfixturevalue(kind)
    assert {text: found for text in CASES if (found := rulings(source, text)) != CASES[text]} == {}


def test_evidence_cites_the_statement_in_the_claims_language(local, endpoint):
    (cited,) = ask(local, "The capital of France is Lyon.")[0].evidence
    assert cited.source.endswith("graph.ttl <https://example.org/France>")
    assert cited.text == "France — capital: Paris"
    (cited,) = ask(endpoint, "法国的首都是里昂")[0].evidence
    assert (cited.source, cited.text) == ("https://example.org/France", "法国 — 首都: 巴黎")


@pytest.mark.parametrize("suffix", ["nt", "nq", "trig", "n3", "rdf", "owl", "jsonld", "TTL"])
def test_every_syntax_with_a_bom_and_crlf(suffix, tmp_path):
    content = serialize(parse(path=EXAMPLE), format=RdfFormat.from_extension(suffix.replace("owl", "rdf")))
    file = tmp_path / f"graph.{suffix}"
    file.write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    assert rulings(make(LocalGraph, graph=file), "巴黎是法国的首都。苍鹭K2售价399元。") == [True, "399元"]


def test_a_catalogue_in_json_ld_with_blank_nodes(tmp_path):
    lamp = {"@type": "Product", "name": "Lark Lamp", "offers": {"price": "19.99", "priceCurrency": "USD"}}
    file = tmp_path / "shop.json"
    file.write_text(json.dumps({"@context": "https://schema.org", "@graph": [lamp]}))
    source = make(LocalGraph, graph=file)
    assert rulings(source, "The lark lamp costs $19.99. LARK-LAMP的价格是25美元") == [True, "25美元"]
    assert ask(source, "Lark Lamp costs $5.")[0].evidence[0].source == str(file)


def test_named_graphs_own_naming_and_no_labels(tmp_path):
    file = tmp_path / "own.trig"
    file.write_text(
        """@prefix : <urn:own:> . :g { :New_Zealand :hasCapital :Wellington . :Auckland :population 1700000 .
        :p1 :名称 "云雀台灯" ; :别名 "小云雀" ; :功率 "8瓦" . }""",
        "utf-8",
    )
    text = "New Zealand's capital is Auckland. The capital of New Zealand is in Auckland. 小云雀的功率是12瓦。"
    assert rulings(make(LocalGraph, graph=file), text) == ["Auckland", None, "12瓦"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("none.ttl", None, "cannot read the graph"),
        ("bad.ttl", b"<urn:a> <urn:b>\n oops .", "line 2"),
        ("gbk.ttl", '<urn:a> <urn:b> "北京" .'.encode("gbk"), "UTF-8"),
        ("graph.csv", b"a,b,c", "expected a .ttl"),
    ],
)
def test_a_bad_file_is_named(name, content, cause, tmp_path):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ConfigError, match=f"(?=.*{name}).*{cause}"):
        make(LocalGraph, graph=tmp_path / name)


def test_a_cut_off_list_of_values_refutes_nothing(tmp_path):
    file = tmp_path / "many.ttl"
    file.write_text(f"<urn:Oslo> <urn:population> {', '.join(map(str, range(MAX_ROWS + 1)))} .")
    assert rulings(make(LocalGraph, graph=file), "Oslo has a population of 700,000.") == [None]


@given(st.text(st.sampled_from("\"'\\{}<>#.@^?$\n u02北aZ"), min_size=1).filter(str.strip))
def test_text_stays_one_literal(name):
    found = {row["name"].value for row in Store().query(f"SELECT * {{ VALUES ?name {{ {labels([name])} }} }}")}
    assert {text.lower() for text in found} == (set() if "\\" in name else {" ".join(name.lower().split())})


@settings(max_examples=60)
@given(st.lists(st.sampled_from(sorted({word for text in CASES for word in re.findall(r"[\w']{1,9} ?|\W", text)}))))
def test_any_text_gets_one_answer_a_clause_and_spans_within_it(local, words):
    assert all(found in (True, None) or found.strip() for found in rulings(local, "".join(words)))


@given(st.integers(1, 10**9), st.sampled_from(["Beijing has {} people.", "北京人口{}人"]))
def test_a_bound_is_judged_by_arithmetic(local, bound, shape):
    (found,) = rulings(local, shape.format(f"more than {bound}" if shape.isascii() else f"超过{bound}"))
    assert (found is True) == (bound < 21_850_000)
    assert isinstance(found, str) or bound < 25_000_000


def test_the_endpoint_gets_its_token_and_long_queries_by_post():
    with serve(engine(TURTLE)) as server:
        source = make(SparqlEndpoint, sparql_url=f"{server.url}?dataset=shop", sparql_token="t0ken")
        assert rulings(source, "中华人民共和国的首都是北京市") == [True]
    assert {request.method for request in server.requests} == {"GET", "POST"}
    assert {(one.headers["Authorization"], one.params["dataset"]) for one in server.requests} == {
        ("Bearer t0ken", "shop")
    }


@pytest.mark.parametrize(
    "reply",
    [
        page(b'{"head": {"vars": ["s"]}, "results": {"bindings": [{"s": {"type": "uri", "val'),
        page(b"<html>Welcome</html>"),
        page({"head": {}, "boolean": True}),
        page(b"java.util.concurrent.TimeoutException", 500),
    ],
)
def test_an_outage_is_an_error(reply):
    with serve(lambda request: reply) as server:
        (answer,) = ask(make(SparqlEndpoint, sparql_url=server.url), "Paris is the capital of France.")
    assert answer.error and answer.holds is None


def test_nothing_heavy_is_imported_until_configured():
    code = "import sys, dlos.sources.graph, dlos.sources.web; assert not {'httpx', 'pyoxigraph'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
