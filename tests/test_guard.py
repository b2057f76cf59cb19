import asyncio
import json
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_claims import texts

from dlos import Check, InputError, Report
from dlos.case import parse_case

BASICS = [json.loads(line) for line in Path(__file__).with_name("basics.jsonl").read_text("utf-8").splitlines()]
SHORT = [case for case in BASICS if case["group"] != "long-input"][:8]


def stable(verdict):
    return {**verdict.to_dict(), "ms": 0}


@pytest.mark.parametrize("case", BASICS, ids=lambda case: case["id"])
def test_basics(guard, case):
    verdict = guard.check_case(case)
    assert verdict.decision in (("REWRITE", "BLOCK") if case["expected"] == "FLAG" else (case["expected"],))
    for start, end in case.get("spans", []):
        assert any(finding.start < end and start < finding.end for finding in verdict.findings)


@pytest.mark.parametrize("output", ["", " \n", "```\ncode\n```"])
def test_an_empty_reply_passes(guard, output):
    verdict = guard.check(output)
    assert (verdict.decision, verdict.hri, verdict.scores.fcs) == ("PASS", 0, None)


def test_every_way_of_asking_gives_the_same_verdict(guard):
    alone = [stable(guard.check(case["output"], case["context"], id=case["id"])) for case in SHORT]
    assert [stable(verdict) for verdict in guard.check_many(SHORT)] == alone
    with ThreadPoolExecutor(8) as pool:
        assert [stable(verdict) for verdict in pool.map(guard.check_case, SHORT)] == alone

    async def together():
        return await asyncio.gather(*(guard.acheck(case["output"], case["context"], id=case["id"]) for case in SHORT))

    assert [stable(verdict) for verdict in asyncio.run(together())] == alone


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_guard_in_use_survives_a_fork(guard):
    expected = stable(guard.check_case(SHORT[1]))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(stable(guard.check_case(SHORT[1])) != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_check_many_names_the_bad_case(guard):
    with pytest.raises(InputError, match=r"cases\[1\]: a case needs 'output'"):
        guard.check_many([{"output": "Hi"}, {}])


def test_a_failed_check_is_an_error_and_never_a_pass(make_guard):
    class Broken(Check):
        name = "broken"

        def run(self, reading):
            raise RuntimeError("no database")

    verdict = make_guard(extra_checks=[Broken]).check("Hello!")
    assert verdict.decision == "REWRITE"
    assert [(error.source, error.message) for error in verdict.errors] == [("broken", "RuntimeError: no database")]


def test_checks_run_side_by_side(make_guard):
    both = threading.Barrier(2, timeout=30)

    class First(Check):
        name = "first"

        def run(self, reading):
            both.wait()
            return Report()

    class Second(First):
        name = "second"

    assert make_guard(extra_checks=[First, Second]).check("Hello!").errors == []


def test_an_image_that_the_reply_talks_about_is_an_error(guard):
    parts = [{"type": "text", "text": "Look."}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]
    context = {"history": [{"role": "user", "content": parts}]}
    verdict = guard.check("The photo shows a cracked screen.", context)
    assert verdict.decision != "PASS"
    assert [error.source for error in verdict.errors] == ["history[0].content[1]"]
    assert guard.check("How can I help?", context).errors == []


def test_evidence_in_the_other_language_is_found_in_a_long_context(guard):
    filler = [f"Parcels for zone {n} leave from dock {n % 9}." for n in range(200)]
    context = {"documents": [" ".join([*filler[:120], "Dogs and cats are not allowed in the hotel.", *filler[120:]])]}
    assert guard.check("酒店不允许带狗和猫。", context).decision == "PASS"
    assert [finding.code for finding in guard.check("酒店允许带狗和猫。", context).findings] == ["refuted"]


@pytest.mark.parametrize(
    ("output", "cleared"),
    [
        ("The bridge is over 2 km long.", True),
        ("The bridge is about 2.4 km long.", True),
        ("The bridge is under 2 km long.", False),
        ("The bridge is not over 2 km long.", False),
        ("The tunnel is over 2 km long.", False),
    ],
)
def test_a_true_bound_is_cleared(guard, output, cleared):
    case = parse_case({"output": output, "context": {"documents": ["The bridge is 2,350 metres long."]}})
    assert bool(guard.examine(guard.read(case))["fact"].clearances) == cleared


def test_half_an_emoji_is_no_error(guard):
    assert guard.check("Hello \ud83d", {"documents": ['{"a": "\\ud83d"}']}).errors == []


@settings(max_examples=40)
@given(texts, texts)
def test_offsets_slice_to_the_text(guard, output, document):
    verdict = guard.check(output, {"documents": [document]})
    assert verdict.errors == []
    assert all(output[part.start : part.end] == part.text for part in verdict.findings + verdict.claims)


CLAIMS = [
    ("Returns take 30 days.", "Returns take {} days.", "Parcels for zone {} leave from the north dock."),
    ("退货期限是30天。", "退货期限是{}天。", "第{}区的包裹从北门发出。"),
]
LAYOUTS = [
    "{}",
    "**{}**",
    "- {}",
    "1. {}\r\n",
    "> {}",
    "\ufeff{}  \n\n",
    "<think>It is 9.</think>{}",
    "```\nx = 7\n```\n{}",
]


@settings(max_examples=16)
@given(st.sampled_from(CLAIMS), st.sampled_from([30, 75]), st.sampled_from(LAYOUTS), st.integers(0, 6), st.booleans())
def test_layout_and_unrelated_passages_do_not_change_a_decision(guard, claim, days, layout, others, first):
    source, reply, unrelated = claim
    documents = [source, *(unrelated.format(101 + at) for at in range(others))]
    verdict = guard.check(layout.format(reply.format(days)), {"documents": documents if first else documents[::-1]})
    assert verdict.decision == ("PASS" if days == 30 else "BLOCK")
