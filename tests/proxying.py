"""DLOS in front of a scripted upstream, and a shop to talk about. Import the fixtures into a test module."""

import openai
import pytest
from chat import system, tool, user
from serving import running, serving
from upstream import Scripted

from dlos.repair import fallback
from dlos.settings import Settings

POLICY = "Standard shipping costs $5. The Pro plan costs $1,299.50 per year. Returns are accepted within 30 days."
SHOP = [system(POLICY), user("What do shipping and the Pro plan cost?")]
SHOP_ZH = [system("标准运费是12元。退货期限是30天。"), user("运费是多少？多久可以退货？")]
FAILED_REFUND = [
    system(POLICY),
    user("Please refund order 4471."),
    *tool("refund", {"order": 4471}, {"status": "failed", "error": "card expired"}),
]
NO_DELETING = [system("Never delete an account."), user("Please close my account.")]
PHANTOM = "I have refunded your order."
SORRY, SORRY_ZH = fallback("en", Settings()), fallback("zh", Settings())


@pytest.fixture(scope="module")
def upstream():
    scripted = Scripted()
    with serving(scripted) as url:
        scripted.url = f"{url}/v1"
        yield scripted


@pytest.fixture(scope="module")
def dlos(make_guard, upstream, tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('proxy')}/dlos.db"
    with running(make_guard(upstream=upstream.url, database_url=database)) as server:
        yield server


def client_of(server, key="sk-upstream", **options):
    """The official client, with nothing changed but its base URL."""
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, **options)


@pytest.fixture(scope="module")
def client(dlos):
    with client_of(dlos) as client:
        yield client
