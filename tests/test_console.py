"""The console in Chromium, against the real server, model and database."""

import ast
import inspect
import json
import re

import pytest
from browsing import CHROMIUM, chromium
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from serving import serve as serve

from dlos.case import parse_case
from dlos.learn import gate
from dlos.server.app import CONSOLE
from dlos.settings import load_settings
from dlos.types import CODES, DECISIONS

LANGUAGES = ("en", "zh")
TEXTS = {name: json.loads((CONSOLE / f"texts/{name}.json").read_text("utf-8")) for name in LANGUAGES}
EXAMPLES = {
    name: [json.loads(line) for line in (CONSOLE / f"examples/{name}.jsonl").read_text("utf-8").splitlines()]
    for name in LANGUAGES
}
CASES = {case["id"]: case for case in EXAMPLES["en"]}
TRANSLATIONS = {name: texts.pop("translations") for name, texts in TEXTS.items()}
HOSTILE = '<img src=x onerror="document.title=1"><b>bold</b>'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on the PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, serve):
    """`visit(server, "review")` opens a page. No script may fail, break the CSP or call another host."""
    contexts, faults = [], []

    def start(server, name="check", locale="en", **options):
        contexts.append(context := browser.new_context(locale=locale, **options))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda request: server.url in request.url or faults.append(request.url))
        page = context.new_page()
        page.goto(f"{server.url}/#/{name}")
        return page

    yield start
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def server(serve):
    return serve()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def check(page, reply):
    """Check a reply by keyboard, and return the case that was sent."""
    page.get_by_role("textbox", name="Reply to check").fill(reply)
    with page.expect_request("**/v1/check") as sent:
        page.keyboard.press("Control+Enter")
    expect(page.locator(".result .reply .text")).to_have_text(reply)
    return sent.value.post_data_json


def log(server, *names):
    return [server.client.post("/v1/check", json=CASES[name]).json()["check_id"] for name in names]


def label(server, name, expected, times):
    """Log a case in many conversations, each with feedback."""
    trace = server.service.guard.trace(parse_case(CASES[name]))
    for at in range(times):
        trace.reading.case = trace.case.model_copy(update={"conversation_id": f"{name}{at}"})
        server.service.audit.feedback(server.service.audit.record(trace), expected)


def flat(texts, prefix=""):
    for name, text in texts.items():
        yield from flat(text, f"{prefix}{name}.") if isinstance(text, dict) else [(prefix + name, text)]


def test_both_languages_have_every_text():
    en, zh = ({name: set(re.findall(r"{\w+}", text)) for name, text in flat(TEXTS[one])} for one in LANGUAGES)
    assert en == zh
    assert tuple(TEXTS["en"]["codes"]) == tuple(TEXTS["en"]["meanings"]) == CODES
    assert tuple(TEXTS["en"]["decisions"]) == DECISIONS
    scripts = "".join(file.read_text("utf-8") for file in CONSOLE.rglob("*.js"))
    assert set(re.findall(r'\bt\(\s*"([\w.]+)"', scripts)) <= en.keys()
    assert not re.search("innerHTML|outerHTML|insertAdjacentHTML", scripts)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_example_gets_its_decision_with_one_click(visit, server, language):
    page = visit(server, locale=language)
    for example in EXAMPLES[language]:
        press(page, example["title"])
        expect(page.locator(".reply .text")).to_have_text(example["output"])
        expect(page.locator(".banner strong")).to_have_text(TEXTS[language]["decisions"][example["expected"]])
        assert bool(page.locator(".findings blockquote, .findings .text").count()) == (example["expected"] != "PASS")


def test_a_fault_after_emoji_is_marked_with_its_evidence_and_html_stays_text(visit, server):
    page = visit(server)
    page.get_by_role("textbox", name="Document").fill(f"Delivery costs $6. {HOSTILE}")
    page.get_by_role("textbox", name="User").fill(HOSTILE)
    check(page, f"Hello! 👨‍👩‍👧😊𠮷 Delivery costs $60.\n{HOSTILE}")
    (item,) = server.client.get("/v1/checks").json()["items"]
    findings = server.client.get(f"/v1/checks/{item['check_id']}").json()["verdict"]["findings"]
    assert "$60" in findings[0]["text"]
    expect(page.locator("mark")).to_have_text([finding["text"] for finding in findings])
    page.locator("mark").first.press("Enter")
    expect(page.locator(".findings blockquote").first).to_contain_text("Delivery costs $6.", use_inner_text=True)
    page.get_by_text("Raw JSON").click()
    expect(page.locator("pre")).to_contain_text(item["check_id"])
    assert page.locator("main img, main b").count() == 0
    page.get_by_role("link", name="Review").click()
    page.get_by_text("Whole context").click()
    expect(page.locator(".is-document")).to_contain_text(HOSTILE)
    assert page.locator("main img, main b").count() == 0


def test_pieces_cover_exactly_their_spans(visit, server):
    page = visit(server)
    cut = page.evaluate_handle("import('./console/lib/highlight.js')")

    @settings(max_examples=40)
    @given(st.text("a字😊𠮷\u200d\n", max_size=12), st.data())
    def holds(text, data):
        places = st.integers(0, len(text))
        spans = data.draw(st.lists(st.tuples(places, places).map(sorted), max_size=4))
        given_spans = [{"start": start, "end": end} for start, end in spans]
        pieces = cut.evaluate("(module, given) => module.pieces(...given)", [text, given_spans])
        assert "".join(piece["text"] for piece in pieces) == text
        for at, (start, end) in enumerate(spans):
            assert "".join(piece["text"] for piece in pieces if at in piece["covering"]) == text[start:end]
            assert sum(at in piece["ending"] for piece in pieces) == (start < end)

    holds()


def test_pressing_overlapping_findings_shows_each_in_turn(visit, server):
    def overlap(route):
        verdict = route.fetch().json()
        first = verdict["findings"][0]
        second = first | {"start": first["end"] - 1, "code": "record-conflict", "message": "The other one."}
        route.fulfill(json=verdict | {"findings": [first, second]})

    page = visit(server)
    page.route("**/v1/check", overlap)
    press(page, "Bad arithmetic")
    expect(page.locator("mark")).to_have_text(["$38.5", "0"])
    expect(page.get_by_text("The other one.")).to_be_hidden()
    page.locator("mark").last.click()
    expect(page.get_by_text("The other one.")).to_be_visible()
    page.locator("mark").last.click()
    expect(page.get_by_text("This should be $37.50").first).to_be_visible()


def test_a_conversation_accumulates_context_and_state(visit, server):
    page = visit(server)
    page.get_by_role("textbox", name="User").fill("It's still not working.")
    press(page, "Add: Fact or rule")
    page.keyboard.type("Ann is a member.")
    press(page, "Add: Tool result")
    page.keyboard.type("get_ticket")
    page.get_by_role("textbox", name="Tool result").fill('{"id": 7}')
    check(page, "Your issue has been resolved.")
    expect(page.locator(".banner strong")).to_have_text("BLOCK")

    sent = check(page, "Sorry about that.")
    assert [message["role"] for message in sent["context"]["history"]] == ["user", "assistant", "tool"]
    assert sent["context"]["history"][1]["tool_calls"][0]["function"] == {"name": "get_ticket", "arguments": "{}"}
    expect(page.get_by_text("Replaced by the next reply")).to_have_count(1)

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Check", exact=True).click()
    page.get_by_role("textbox", name="User").last.fill("It works now.")
    context = check(page, "Glad it is resolved.")["context"]
    assert [message["content"] for message in context["history"][3:]] == ["Sorry about that.", "It works now."]
    assert (context["facts"], context["prev_state"]["issue_resolved"]["0"]) == (["Ann is a member."], 1)
    expect(page.locator(".banner strong")).to_have_text("PASS")


def test_an_edit_offers_another_check_and_a_repair_joins_the_conversation(visit, server):
    page = visit(server)
    press(page, "Bad arithmetic")
    page.get_by_role("textbox", name="Assistant").fill("That is 3 × $12.50 = $39.50 in total.")
    press(page, "Check again")
    expect(page.locator("mark")).to_have_text("$39.50")
    (checked,) = server.service.audit.list(limit=1).items
    press(page, "Repair")
    expect(page.locator(".repair .text")).to_have_text("That is 3 × $12.50 = $37.50 in total.")
    assert server.service.audit.list(limit=1).items == [checked] and server.service.audit.get(checked.check_id).attempts
    press(page, "Use this reply")
    expect(page.locator(".banner strong")).to_have_text("PASS")
    expect(page.get_by_role("button", name="Check again")).to_have_count(0)
    press(page, "Refund that failed")
    press(page, "Repair")
    expect(page.locator(".repair h3")).to_have_text("No safe repair")


def test_errors_name_their_cause_and_lose_nothing(visit, serve):
    page = visit(serve(max_output_chars=10))
    reply = page.get_by_role("textbox", name="Reply to check")
    press(page, "Check")
    expect(page.get_by_role("alert")).to_contain_text("Write the reply")
    reply.fill("Good morning to you!")
    press(page, "Check")
    expect(page.get_by_role("alert")).to_contain_text("the limit is 10")
    expect(reply).to_have_value("Good morning to you!")
    page.context.set_offline(True)
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.get_by_text("No checks yet")).to_be_visible()


def test_the_key_is_asked_once_and_kept_for_the_tab(visit, serve):
    key = "a-long-enough-test-key"
    page = visit(serve(api_key=key), "policy")
    for refusals, attempt in enumerate(("wrong", key)):
        expect(page.get_by_role("alert")).to_have_count(refusals)
        page.get_by_role("textbox", name="API key").fill(attempt)
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Default policy")).to_be_visible()
    page.reload()
    expect(page.get_by_text("No checks yet")).to_be_visible()
    assert key not in page.url + json.dumps(page.context.storage_state())
    tab = page.context.new_page()
    tab.goto(page.url)
    press(tab, "Cancel")
    expect(tab.get_by_role("alert").first).to_contain_text("without the API key")


def test_one_key_confirms_or_corrects_and_filters_narrow_the_log(visit, server):
    sound, phantom, total = log(server, "sound", "phantom", "sum")
    page = visit(server, "review")
    reply = page.locator(".reply .text")
    expect(reply).to_have_text(CASES["sum"]["output"])
    page.keyboard.press("c")
    expect(reply).to_have_text(CASES["phantom"]["output"])
    page.keyboard.type("nchecked 123")
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    expect(reply).to_have_text(CASES["sound"]["output"])
    page.keyboard.press("k")
    expect(page.locator(".banner")).to_contain_text("Corrected to REWRITE")
    found = {item["check_id"]: item["feedback"] for item in server.client.get("/v1/checks").json()["items"]}
    assert (found[total]["expected"], found[sound]) == ("REWRITE", None)
    assert (found[phantom]["expected"], found[phantom]["note"]) == ("REWRITE", "checked 123")

    page.get_by_role("combobox", name="Finding").select_option("miscalculation")
    page.reload()
    expect(page.locator(".preview")).to_have_text([CASES["sum"]["output"]])
    page.get_by_role("combobox", name="Show").select_option("queue")
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.locator(".preview")).to_have_count(3)

    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tile > strong")).to_contain_text(["3", "66.7%", "50%"])
    page.get_by_role("link", name="Phantom action").click()
    expect(page.locator(".preview")).to_have_text([CASES["phantom"]["output"]])


def test_review_pages_through_checks_stored_without_text(visit, serve):
    server = serve(audit_text=False, rewrite_from=0.3, block_from=0.7)
    server.service.audit.record_many([server.service.guard.trace(parse_case(CASES["sum"]))] * 60)
    page = visit(server, "review")
    expect(page.locator(".findings")).to_contain_text("characters 21–27")
    expect(page.locator(".findings")).to_contain_text(TEXTS["en"]["meanings"]["miscalculation"])
    assert [line.get_attribute("x1") for line in page.locator(".hri .threshold").all()] == ["30.000%", "70.000%"]
    press(page, "Load more")
    expect(page.locator(".preview")).to_have_text(["Stored without text"] * 60)
    assert not re.search("null|undefined|NaN", page.locator("main").inner_text())


def test_a_policy_is_learned_compared_exported_activated_and_rolled_back(visit, server, tmp_path):
    page = visit(server, "policy")
    press(page, "Run learn")
    expect(page.locator(".reason")).to_contain_text("too little feedback")
    for name, expected in (("promise", "PASS"), ("sound", "PASS"), ("phantom", "BLOCK"), ("sum", "REWRITE")):
        label(server, name, expected, 20)
    press(page, "Run learn")
    press(page, "Save only")
    page.get_by_role("combobox", name="Compare with").select_option("default")
    expect(page.locator(".detail .shifts")).to_have_text("REWRITE→PASS 20")
    with page.expect_download() as download:
        press(page, "Export")
    download.value.save_as(tmp_path / "policy.json")
    assert "PASS" in load_settings(tmp_path / "policy.json").severity.values()

    for button, active, decision in (("Activate", "Version 1", "PASS"), ("Roll back", "Default policy", "REWRITE")):
        press(page, button)
        page.get_by_role("dialog").get_by_role("button", name=button).click()
        expect(page.locator(".versions li", has_text="Active")).to_contain_text(active)
        assert server.client.post("/v1/check", json=CASES["promise"]).json()["decision"] == decision


def test_the_gates_reasons_are_in_chinese(visit, server):
    page = visit(server, "policy", locale="zh")
    press(page, TEXTS["zh"]["learn"]["run"])
    expect(page.locator(".reason")).to_have_text(
        "复核太少：至少需要来自 10 段对话的 30 条复核，目前有 0 条，来自 0 段对话"
    )


def test_every_phrase_of_the_gate_is_translated():
    tree = ast.parse(inspect.getsource(gate))
    docstrings = {
        node.value for node in ast.walk(tree) if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call)
    }
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
    phrases = [text for text in texts if isinstance(text, str) and " " in text]
    assert phrases and [phrase for phrase in phrases if not any(phrase in one for one in TRANSLATIONS["zh"])] == []
    for english, text in TRANSLATIONS["zh"].items():
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", text))


def test_the_slider_previews_thresholds_and_changes_nothing(visit, server):
    log(server, "sound", "sum", "phantom")
    page = visit(server, "policy")
    page.get_by_role("slider", name="Block from").press("Home")
    expect(page.get_by_role("slider", name="Rewrite from")).to_have_value("0.01")
    expect(page.locator(".shifts")).to_contain_text("REWRITE→BLOCK 1")
    expect(page.get_by_text("DLOS_REWRITE_FROM=0.01 DLOS_BLOCK_FROM=0.01")).to_be_visible()
    assert server.client.get("/v1/info").json()["block_from"] == 0.5
    press(page, "Reset")
    expect(page.get_by_text("No verdict would change.")).to_be_visible()


def test_every_page_fits_a_phone_in_both_languages(visit, server):
    label(server, "rule", "PASS", 2)
    server.client.post("/v1/check", json={"output": "x" * 300})
    page = visit(server, viewport={"width": 340, "height": 700})
    press(page, "Forbidden tool call")
    expect(page.locator(".banner")).to_be_in_viewport()
    for language in LANGUAGES:
        for name, last in (("review", ".gauges"), ("overview", ".ranking"), ("policy", ".plot"), ("check", ".gauges")):
            page.get_by_role("navigation").get_by_text(TEXTS[language][name]["title"]).click()
            expect(page.locator("h1")).to_have_text(TEXTS[language][name]["title"])
            expect(page.locator(last)).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 340
        page.locator("#language").click()
