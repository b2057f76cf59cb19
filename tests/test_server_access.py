"""Who may call the server, with a key and without."""

# ruff: noqa: F811
import json
import re

import pytest
from api import (
    HELLO,
    refusal,
    shared,  # noqa: F401
)
from hypothesis import given
from hypothesis import strategies as st
from serving import serve  # noqa: F401
from starlette.datastructures import Headers

from dlos import ConfigError
from dlos.server.access import authorize
from dlos.server.errors import ApiError
from dlos.settings import load_settings

KEY = "k-3f9a71c2"


def test_with_a_key_every_route_but_health_needs_it(serve):
    client = serve(api_key=KEY).client
    document = client.get("/openapi.json").json()
    assert set(document["components"]["securitySchemes"]) == {"Bearer", "x-api-key"}
    routes = [(method, re.sub(r"\{\w+}", "1", path)) for path, item in document["paths"].items() for method in item]
    assert ("get", "/metrics") in routes
    for method, path in set(routes) - {("get", "/healthz")}:
        for headers in ({}, {"authorization": "Bearer wrong"}, {"x-api-key": KEY[:-1]}, {"x-api-key": b"\xff"}):
            refusal(client.request(method, path, headers=headers), 401)
    for headers in ({"authorization": f"bearer {KEY}"}, {"x-api-key": KEY, "host": "dlos.example"}):
        assert client.post("/v1/check", json=HELLO, headers=headers).status_code == 200
    assert [client.get(path).status_code for path in ("/", "/docs", "/healthz")] == [200] * 3


@pytest.mark.parametrize("key", ["", "  ", "密钥-secret", "secret\nsecret"])
def test_a_key_that_no_header_can_hold_is_refused_unquoted(key):
    with pytest.raises(ConfigError, match="api_key") as caught:
        load_settings(api_key=key)
    assert "secret" not in str(caught.value)


def test_kubernetes_service_links_are_not_settings(monkeypatch):
    monkeypatch.setenv("DLOS_PORT", "tcp://127.0.0.1:80")
    assert load_settings().port == 8000


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "other.example", "origin": "http://other.example", "sec-fetch-site": "same-origin"},
        {"host": "127.0.0.1.other.example"},
    ],
)
def test_without_a_key_other_sites_can_neither_read_nor_write(shared, headers):
    for method, path in (("POST", "/v1/check"), ("OPTIONS", "/v1/check"), ("GET", "/v1/checks"), ("GET", "/metrics")):
        refusal(response := shared.client.request(method, path, json=HELLO, headers=headers), 403)
        assert "access-control-allow-origin" not in response.headers


def test_without_a_key_curl_and_the_console_get_in(shared):
    def status(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return shared.client.post("/v1/check", content=json.dumps(HELLO), headers=named).status_code

    assert status(content_type="application/x-www-form-urlencoded") == 200
    assert status(origin=shared.url, sec_fetch_site="same-origin") == 200
    assert status(host="localhost:8000") == status(host="[::1]:8000") == 200
    assert status(content_type="text/plain") == 415
    assert shared.client.get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200  # a link to the console


KEYLESS = load_settings()


@given(st.sampled_from(["", "localhost", "127.0.0.1", "[::1]"]), st.text("al1.:@[]/ ", max_size=8))
def test_no_name_under_another_domain_counts_as_this_machine(start, middle):
    with pytest.raises(ApiError):
        authorize(KEYLESS, "/v1/checks", Headers({"host": f"{start}{middle}.example:8000"}))


def test_pages_come_from_the_package_under_a_strict_policy(shared):
    policy = shared.client.get("/").headers["content-security-policy"]
    assert "script-src 'self';" in policy
    assert "frame-ancestors 'none'" in policy
    for page in ("/", "/docs"):
        links = re.findall(r'<(?:script|link)[^>]* (?:src|href)="(?!data:)([^"]+)"', shared.client.get(page).text)
        assert links
        assert not any("//" in link for link in links)
        assert {shared.client.get(link).status_code for link in links} == {200}
