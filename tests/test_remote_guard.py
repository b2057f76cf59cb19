"""Graphs and web search through the guard, with the real model."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from services import engine, page, serve
from test_docs import ROOT, blocks

from dlos.settings import load_settings

GRAPH = ROOT / "examples" / "graph.ttl"
PAGE = ["docs/graphs-and-web.md"]
TOWER = {
    "url": "https://example.org/tower",
    "title": "Eiffel Tower",
    "content": "The Eiffel Tower is 330 metres tall and stands in Paris.",
}


@pytest.mark.parametrize("kind", ["graph", "sparql_url"])
def test_a_graph_settles_claims(kind, make_guard):
    with serve(engine(GRAPH.read_text("utf-8"))) as server:
        guard = make_guard(**{kind: GRAPH if kind == "graph" else server.url})
        verdict = guard.check("北京是中国的首都，人口超过1亿。")
        assert guard.check("巴黎是法国的首都。").decision == "PASS"
    (finding,) = verdict.findings
    assert (verdict.decision, finding.code, verdict.errors) == ("REWRITE", "refuted", [])
    assert "超过1亿" in finding.text and "https://example.org/Beijing" in finding.evidence[0].source


def test_the_model_reads_search_results(make_guard):
    with serve(lambda request: page({"results": [TOWER]})) as server:
        guard = make_guard(searxng_url=server.url)
        assert guard.check("The Eiffel Tower is 330 metres tall.").decision == "PASS"
        (finding,) = guard.check("The Eiffel Tower is 950 metres tall.").findings
    assert (finding.code, finding.evidence[0].source) == ("refuted", TOWER["url"])


def test_an_outage_is_an_error_without_the_key_and_never_a_pass(make_guard):
    with serve(lambda request: page({"error": f"Invalid key {request.params['api_key']}"}, 401)) as server:
        verdict = make_guard(serpapi_key="s3cret", serpapi_url=server.url).check("The Eiffel Tower is 330 metres tall.")
    assert [error.source for error in verdict.errors] == ["serpapi"]
    assert verdict.decision != "PASS" and "s3cret" not in str(verdict.to_dict())


def test_settled_and_personal_claims_stay_on_the_machine(make_guard):
    with serve(lambda request: page({})) as server:
        guard = make_guard(graph=GRAPH, searxng_url=server.url, sparql_url=server.url)
        guard.check("Paris is the capital of France. Your order A1234 shipped to Lyon, and it weighs 3 kg.")
    assert server.requests == []


def test_the_manuals_examples(guard, monkeypatch, tmp_path):
    guard.prepare()
    monkeypatch.setattr("dlos.guard.load_verifier", lambda settings: guard._loaded)
    monkeypatch.chdir(ROOT)
    exec(blocks("python", PAGE)[0], {})
    (tmp_path / "dlos.toml").write_text(blocks("toml", PAGE)[0])
    assert load_settings(tmp_path / "dlos.toml").wikidata
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(blocks("sh", PAGE)[0], shell=True, env=env, capture_output=True, text=True)
    assert result.returncode == 1 and "21850000" in result.stdout, result.stdout + result.stderr
