"""The search clients and their HTTP client, against loopback servers."""

import gzip
import itertools
import logging
import multiprocessing
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from services import ask, make, page, serve

from dlos.errors import ConfigError
from dlos.settings import load_settings
from dlos.sources.graph import LocalGraph, SparqlEndpoint, Wikidata
from dlos.sources.web import Searxng, SerpApi, Wikipedia
from dlos.sources.web.search import plain_words
from dlos.transport import MAX_BODY

KEY = "s3cret+key/42"
CLAIM = "Beijing has a population of over 100 million."
SUCCESS = {"search_metadata": {"status": "Success"}}
HITS = {"results": [{"url": "https://example.org/1", "title": "Beijing", "content": "It has 22 million people."}]}


def serpapi(url, **given):
    return make(SerpApi, serpapi_key=KEY, serpapi_url=url, **given)


def searxng(url, **given):
    return make(Searxng, searxng_url=url, **given)


def wikipedia(url, **given):
    return make(Wikipedia, wikipedia=True, wikipedia_url=url + "/{language}/api.php", **given)


def once(client, reply, text=CLAIM, **given):
    """The last clause's answer, and the requests that were made."""
    with serve(lambda request: reply) as server:
        return ask(client(server.url, **given), text)[-1], server.requests


def in_turn(*replies):
    waiting = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda request: next(waiting)


@pytest.mark.parametrize("kind", [SerpApi, Searxng, Wikipedia, LocalGraph, SparqlEndpoint, Wikidata])
def test_off_until_configured(kind):
    assert kind.configured(load_settings()) is None


@pytest.mark.parametrize("wrap", [lambda box: box, lambda box: [{"type": "calculator_result", "result": "4"}, box]])
def test_serpapi_gives_the_top_three(wrap):
    results = [{"position": 1}, *({"link": f"https://example.org/{n}", "snippet": f"hit {n}"} for n in range(5))]
    body = SUCCESS | {
        "answer_box": wrap({"link": "https://example.org/box", "snippet": "22 million"}),
        "knowledge_graph": {"title": "Beijing", "description": "A city.", "source": {"link": "https://example.org/0"}},
        "organic_results": results,
    }
    answer, (request,) = once(serpapi, page(body))
    assert [(hit.source[20:], hit.text) for hit in answer.evidence] == [
        ("box", "22 million"),
        ("0", "A city."),
        ("1", "hit 1"),
    ]
    assert request.path.endswith("/search.json")
    assert request.params == {"engine": "google", "q": CLAIM.lower()[:-1], "hl": "en", "api_key": KEY}


def test_searxng_gets_plain_words_and_the_earlier_subject():
    body = HITS | {"answers": [{"template": "weather"}], "unresponsive_engines": [["google", "CAPTCHA"]]}
    answer, requests = once(searxng, page(body), "北京是中国的首都，人口超过1亿 !g :fr <3")
    assert [hit.source for hit in answer.evidence] == ["https://example.org/1"] and not answer.error
    assert {"q": "北京 人口超过1亿 g fr 3", "format": "json", "language": "zh"} in [one.params for one in requests]


def test_wikipedia_gets_keywords_and_gives_the_best_sentences_in_rank_order():
    extract = "北京是中國的首都。" + "這裡四季分明。" * 5 + "常住人口約2185萬。"
    articles = [
        {"index": 2, "title": "華北", "extract": "華北是地區。"},
        {"index": 1, "title": "北京 市", "extract": extract},
    ]
    answer, (request,) = once(
        wikipedia, page({"query": {"pages": [*articles, {"index": 3, "title": "空"}]}}), "北京的人口超过1亿"
    )
    assert (request.params["gsrsearch"], request.params["variant"]) == ("北京 人口", "zh-cn")
    assert request.path.endswith("/zh/api.php")
    assert re.fullmatch(r"DLOS/\S+ \(ops@example.org\) httpx/\S+", request.headers["User-Agent"])
    first, _ = answer.evidence
    assert first.source.endswith("/wiki/%E5%8C%97%E4%BA%AC_%E5%B8%82") and first.text.endswith("常住人口约2185万。")
    _, (request,) = once(wikipedia, page({}))
    assert request.params["gsrsearch"] == "beijing population" and request.path.endswith("/en/api.php")


@given(st.text())
def test_queries_hold_no_operators(text):
    assert all(word[0].isalnum() and not set(word) & set(':"*?~!|()<\\') for word in plain_words(text).split())


@pytest.mark.parametrize(
    ("client", "body"),
    [
        (serpapi, SUCCESS | {"error": "Google hasn't returned any results for this query."}),
        (searxng, {"results": [], "unresponsive_engines": []}),
        (wikipedia, {"batchcomplete": True}),
    ],
)
def test_no_hits_is_no_error(client, body):
    answer, _ = once(client, page(body))
    assert not answer.evidence and not answer.error


@pytest.mark.parametrize(
    ("client", "reply", "cause"),
    [
        (serpapi, page({"search_metadata": {"status": "Error"}, "error": "We couldn't get results"}), "couldn't get"),
        (serpapi, page({"error": "Something broke"}), "Something broke"),
        (serpapi, page({"error": "Invalid API key."}, 401), "HTTP 401 Unauthorized: Invalid API key."),
        (serpapi, page({"error": "Your account has run out of searches."}, 429), "run out of searches"),
        (searxng, page({"results": [], "unresponsive_engines": [["baidu", "验证码"]]}), "baidu (验证码)"),
        (searxng, page(b"<html>Forbidden</html>", 403), "search.formats"),
        (searxng, page(b"Too Many Requests", 429), "HTTP 429"),
        (searxng, page({"results": "none"}), "not the JSON"),
        (wikipedia, page({"error": {"code": "request_too_long", "info": "Too long"}}), "request_too_long: Too long"),
        *(
            (client, reply, cause)
            for client in (serpapi, searxng, wikipedia)
            for reply, cause in [
                (page(b"<html>Bad gateway</html>", 502), "HTTP 502"),
                (page(b"<html>Sign in</html>"), "not the JSON"),
                (page([1]), "not the JSON"),
                (page(b"", 302, {"Location": "/elsewhere"}), "redirects are not followed"),
            ]
        ),
        (searxng, page(b" " * (MAX_BODY + 1)), "over the limit"),
        (searxng, page(gzip.compress(b" " * 2 * MAX_BODY), 200, {"Content-Encoding": "gzip"}), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else getattr(value, "__name__", ""),
)
def test_a_failure_is_an_error_that_names_its_cause(client, reply, cause):
    answer, requests = once(client, reply)
    assert cause in answer.error and "<html>" not in answer.error
    assert not answer.evidence and len(requests) == 1


def drip():
    while True:
        yield b" "
        time.sleep(0.02)


@pytest.mark.parametrize("client", [serpapi, searxng, wikipedia])
def test_a_hang_ends_at_the_deadline(client):
    assert once(client, None, remote_timeout=0.2)[0].error == "no answer within 0.2 s"


def test_a_dripping_body_ends_at_the_deadline():
    assert once(searxng, page(drip()), remote_timeout=0.3)[0].error == "no answer within 0.3 s"


def test_a_refused_connection_is_an_error():
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        (answer,) = ask(serpapi(f"http://127.0.0.1:{unopened.getsockname()[1]}"), CLAIM)
    assert "ConnectError" in answer.error


def test_requests_run_side_by_side_up_to_the_limit():
    together, running, peaks = threading.Barrier(4, timeout=10), [], []

    def answer(request):
        running.append(request)
        peaks.append(len(running))
        together.wait()
        running.pop()
        return page(HITS)

    with serve(answer) as server, ThreadPoolExecutor() as pool:
        source = searxng(server.url)
        replies = [" ".join(f"Oslo has {n} {things}." for n in range(4)) for things in ("parks", "bridges")]
        answers = [one for own in pool.map(lambda text: ask(source, text), replies) for one in own]
    assert all(one.evidence for one in answers) and max(peaks) == 4


@pytest.mark.parametrize(
    ("client", "busy", "then"),
    [
        (searxng, page(b"<html>Slow down</html>", 429, {"Retry-After": "1"}), HITS),
        (wikipedia, page({"error": {"code": "maxlag"}}, 200, {"Retry-After": "0"}), {}),
    ],
)
def test_a_short_retry_after_is_waited_for(client, busy, then):
    answer, times = in_turn(busy, page(then)), []
    with serve(lambda request: times.append(time.monotonic()) or answer(request)) as server:
        assert not ask(client(server.url), CLAIM)[0].error
    assert times[1] - times[0] >= int(busy[1]["Retry-After"])


@pytest.mark.parametrize("headers", [{"Retry-After": "120"}, {"Retry-After": formatdate(2**32, usegmt=True)}, {}])
def test_a_service_that_asks_for_a_pause_gets_no_request_from_any_guard(headers):
    with serve(in_turn(page(b"", 429, headers), page(HITS))) as server:
        first, second = (ask(searxng(server.url), CLAIM)[0].error for _ in range(2))
    assert "HTTP 429" in first and "rate limit" in second and len(server.requests) == 1


def test_the_rate_limit_is_kept():
    with serve(lambda request: page(HITS)) as server:
        answers = ask(searxng(server.url, remote_rate=2), "Oslo has 1 park. Oslo has 2 parks. Oslo has 3 parks.")
    assert len(server.requests) == 2 and sum("rate limit" in answer.error for answer in answers) == 1


def test_answers_are_cached_until_they_expire_and_failures_never():
    with serve(in_turn(page({"results": [], "unresponsive_engines": [["a", "b"]]}), page(HITS))) as server:
        source = searxng(server.url)
        assert ask(source, CLAIM)[0].error
        assert all(answer.evidence for _ in range(2) for answer in ask(source, f"{CLAIM} {CLAIM}"))
        assert len(server.requests) == 2
        source = searxng(server.url, remote_cache_seconds=0.01)
        ask(source, CLAIM)
        time.sleep(0.02)
        ask(source, CLAIM)
    assert len(server.requests) == 4


@pytest.mark.parametrize("status", [200, 302, 401])
def test_keys_stay_out_of_answers_logs_and_settings(status, caplog):
    caplog.set_level(logging.DEBUG)
    echo = f"{KEY} s3cret%2Bkey%2F42"
    hit = {"link": "https://example.org/?k=s3cret%2Bkey%2F42", "snippet": echo}
    answer, _ = once(serpapi, page({"error": echo, "organic_results": [hit]}, status, {"Location": f"/?k={KEY}"}))
    with serve(lambda request: page({"error": "bad password s3cret"}, 401)) as server:
        url = server.url.replace("//", "//me:s3cret@")
        (refused,) = ask(searxng(url), CLAIM)
    assert server.requests[0].headers["Authorization"].startswith("Basic ") and refused.error
    settings = load_settings(serpapi_key=KEY, searxng_url=url)
    assert "s3cret" not in f"{answer} {refused} {caplog.text} {settings!r} {settings.model_dump_json()}"


@pytest.mark.parametrize("bad", [{"searxng_url": "me:s3cret@localhost"}, {"serpapi_key": "s3cret\n钥匙"}])
def test_a_bad_setting_is_named_but_not_shown(bad):
    with pytest.raises(ConfigError, match=next(iter(bad))) as caught:
        load_settings(**bad)
    assert "s3cret" not in str(caught.value)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_source_works_after_a_fork():
    with serve(lambda request: page(HITS)) as server:
        source = searxng(server.url, remote_cache_seconds=0)
        ask(source, CLAIM)
        child = multiprocessing.get_context("fork").Process(target=ask, args=(source, CLAIM), daemon=True)
        child.start()
        child.join(20)
    assert child.exitcode == 0 and len(server.requests) == 2
