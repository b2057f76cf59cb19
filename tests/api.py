"""What the tests of the HTTP API share."""

import pytest
from prometheus_client.parser import text_string_to_metric_families
from serving import running

HELLO = {"output": "Hello!"}
WRONG = {"id": "w", "output": "Delivery costs $60.", "context": {"documents": ["Delivery costs $6."]}}
WRONG_ZH = {"output": "🙂运费是60元。", "context": {"documents": ["运费是6元。"]}}


@pytest.fixture(scope="module")
def shared(make_guard, tmp_path_factory):
    """A server for tests that do not count its rows."""
    with running(make_guard(database_url=f"sqlite:///{tmp_path_factory.mktemp('server')}/dlos.db")) as server:
        yield server


def refusal(response, status):
    """The message of an error with that status, in OpenAI's shape."""
    assert response.status_code == status, response.text
    assert list(response.json()) == ["error"]
    assert list(response.json()["error"]) == ["message", "type", "param", "code"]
    return response.json()["error"]["message"]


def metric(client, name, **labels):
    samples = [s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
