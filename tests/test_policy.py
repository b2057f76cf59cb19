import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos import Candidate, Clearance, ConfigError, Report
from dlos.checks.combine import combine
from dlos.policy import Policy
from dlos.settings import load_settings
from dlos.types import CODES, ClaimResult, Scores, Span

SUPPORTED = [ClaimResult(start=0, end=1, text="x", status="supported", score=1, evidence=[])]


def candidate(code, confidence=0.9, **more):
    return Candidate(code=code, span=Span(0, 4), confidence=confidence, message="m", **more)


def rule(*candidates, claims=SUPPORTED, failed=False, scores=None, **settings):
    named = [("fact", one) for one in candidates]
    return Policy(load_settings(**settings)).rule("text", named, scores or Scores(), claims, failed)


def test_nothing_to_check_passes_with_no_risk():
    assert (rule().decision, rule().hri) == ("PASS", 0)


def test_one_fault_among_many_true_claims_does_not_pass():
    assert rule(candidate("refuted"), scores=Scores(fcs=0.99)).decision == "REWRITE"


def test_refuted_blocks_when_nothing_is_supported():
    assert rule(candidate("refuted"), claims=[]).decision == "BLOCK"


def test_severity_is_set_by_code_and_kind():
    severity = {"unsupported": "pass", "unsupported.money": "BLOCK"}
    assert rule(candidate("unsupported"), severity=severity).decision == "PASS"
    assert rule(candidate("unsupported", kind="money"), severity=severity).decision == "BLOCK"


@pytest.mark.parametrize("on_error", ["PASS", "REWRITE", "BLOCK"])
def test_an_error_sets_a_floor_whatever_the_thresholds(on_error):
    assert rule(failed=True, on_error=on_error, rewrite_from=0.7, block_from=0.9).decision == on_error


shares = st.floats(0.01, 1)


@given(st.lists(st.builds(candidate, st.sampled_from(CODES), shares), max_size=4), shares, shares, shares)
def test_the_decision_is_the_thresholds_applied_to_the_hri(candidates, fcs, one, other):
    low, high = sorted((one, other))
    moved = rule(*candidates, scores=Scores(fcs=fcs), rewrite_from=low, block_from=high)
    assert moved.hri == rule(*candidates, scores=Scores(fcs=fcs)).hri
    assert moved.decision == ("BLOCK" if moved.hri >= high else "REWRITE" if moved.hri >= low else "PASS")
    assert moved.decision == "PASS" or moved.findings


def test_a_clearance_dispels_a_doubt_but_not_a_proof():
    doubt, proof = candidate("unsupported", hinges_on=[Span(1, 3)]), candidate("refuted")

    def standing(found, span, **more):
        reports = {"a": Report(candidates=[found]), "b": Report(clearances=[Clearance(span=span, **more)])}
        return combine(reports)["a"].candidates

    assert standing(doubt, Span(1, 3)) == []
    assert standing(doubt, Span(1, 2)) == [doubt]
    assert standing(doubt, Span(0, 4), codes=["miscalculation"]) == [doubt]
    assert standing(proof, Span(0, 4)) == [proof]


def test_a_mild_proof_hides_no_graver_doubt():
    def standing(doubted, proven):
        doubt = candidate(doubted, hinges_on=[Span(1, 3)])
        return combine({"a": Report(candidates=[doubt]), "b": Report(candidates=[candidate(proven)])})["a"].candidates

    assert standing("rule-violation", "unsupported")
    assert not standing("unsupported", "unsupported")
    assert not standing("record-conflict", "miscalculation")
    assert standing("phantom-action", "miscalculation")
    assert standing("record-conflict", "self-contradiction")
    assert not standing("refuted", "miscalculation")
    assert not standing("record-conflict", "phantom-action")


def test_arguments_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    file = tmp_path / "dlos.toml"
    file.write_bytes(
        b'\xef\xbb\xbfthreads = 1\r\nblock_from = 0.6\r\nrewrite-from = 0.3\r\n[severity]\r\nrefuted.money = "block"'
    )
    monkeypatch.setenv("DLOS_THREADS", "2")
    monkeypatch.setenv("DLOS_BLOCK_FROM", "0.7")
    monkeypatch.setenv("DLOS_SEVERITY__RECORD_CONFLICT", "REWRITE")
    settings = load_settings(file, threads=3)
    assert (settings.threads, settings.block_from, settings.rewrite_from) == (3, 0.7, 0.3)
    assert settings.severity == {"refuted.money": "BLOCK", "record-conflict": "REWRITE"}


@pytest.mark.parametrize(
    ("given_settings", "message"),
    [
        ({"treads": 1}, "did you mean 'threads'"),
        ({"severity": {"refutd": "PASS"}}, "did you mean 'refuted'"),
        ({"rewrite_from": 0.9}, "above block_from"),
        ({"checks": []}, "unread"),
        ({"config": "missing.toml"}, "cannot read missing.toml"),
    ],
)
def test_bad_settings_name_the_cause(given_settings, message):
    with pytest.raises(ConfigError, match=message):
        load_settings(**given_settings)
