"""The audit log, on SQLite and PostgreSQL."""

import csv
import io
import json
import random
import re
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from postgres import database_url  # noqa: F401

from dlos.audit import AuditLog, Filter, Grounds, conversation_of, new_check_id
from dlos.audit.export import write_csv
from dlos.case import parse_case
from dlos.checks.base import Candidate, Report
from dlos.errors import InputError
from dlos.settings import Settings
from dlos.store import NotFoundError, Requests, StoreError
from dlos.store.tables import checks
from dlos.types import Evidence, Failure, Span

CASES = [
    {"output": "Hello!"},
    {"output": "The fee is $30.", "context": {"documents": ["The fee is $20."]}, "conversation_id": 7, "id": "fee"},
    {"output": "北京是中国的首都。12 + 30 = 52。", "context": {"documents": ["北京是中国的首都。"]}},
]
START = datetime(2026, 5, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def traces(guard):
    made = [guard.trace(parse_case(case)) for case in CASES]
    assert [trace.verdict.decision == "PASS" for trace in made] == [True, False, False]
    return made


@pytest.fixture
def make_log(database_url):  # noqa: F811
    logs = []

    def make(**given):
        logs.append(AuditLog(Settings(database_url=database_url, **given)))
        return logs[-1]

    yield make
    for log in logs:
        log.database.close()


@pytest.fixture
def log(make_log):
    return make_log()


def changed(trace, case=None, reports=None, **verdict):
    reading = SimpleNamespace(case=parse_case(case)) if case else trace.reading
    return replace(trace, reading=reading, reports=reports or trace.reports, verdict=replace(trace.verdict, **verdict))


def backdate(log, times):
    with log.database.write() as connection:
        for check_id, time in times.items():
            connection.execute(checks.update().where(checks.c.check_id == check_id).values(created_at=time))


def every(read, where=None, limit=7):
    page = read(where or Filter(), limit=limit)
    yield from page.items
    while page.next:
        page = read(where or Filter(), limit=limit, cursor=page.next)
        yield from page.items


def on_disk(log):
    return b"".join(file.read_bytes() for file in log.database.file.parent.iterdir())


def test_a_check_comes_back_whole_with_its_attempts(make_log, traces):
    log, check_id = make_log(), new_check_id()
    early = log.record(traces[2], parent_id=check_id)
    ids = log.record_many([traces[1], traces[0]], interface="proxy", check_id=check_id, parent_id=check_id)
    entry = make_log().get(check_id)
    assert (entry.verdict, parse_case(entry.case)) == (traces[1].verdict.to_dict(), traces[1].case)
    assert (entry.interface, entry.parent_id, entry.conversation_id) == ("proxy", None, "7")
    assert (entry.codes, entry.ms, entry.candidates[0]["kind"]) == (["refuted"], traces[1].verdict.ms, "money")
    assert [attempt.check_id for attempt in entry.attempts] == [early, ids[1]]
    with pytest.raises(NotFoundError):
        log.delete(check_id, "unknown")
    assert log.delete(check_id) == 1 and list(log.entries()) == []


def test_attempts_are_no_replies(make_log, traces):
    log, check_id = make_log(review_sample=1), new_check_id()
    _, attempt, _ = log.record_many([traces[1], traces[2], traces[0]], check_id=check_id, parent_id=check_id)
    for found in (log.list().items, log.queue().items, log.samples()):
        assert [one.check_id for one in found] == [check_id]
    total = log.overview().total
    assert (total.checks, total.waiting, total.decisions["PASS"], total.codes["miscalculation"]) == (1, 1, 0, 0)
    with pytest.raises(InputError, match=f"attempt.*{check_id}"):
        log.feedback(attempt, "PASS")
    assert len(list(log.entries())) == 3


def test_prune_takes_later_attempts_and_expired_requests(log, traces):
    old, requests = log.record(traces[1]), Requests(log.database)
    backdate(log, {old: START, log.record(traces[0], parent_id="never logged"): START})
    log.record(traces[0], parent_id=old)
    requests.keep("stale", '"forget me"', -1)
    requests.keep("fresh", '"keep me"', 900)
    assert log.prune(START + timedelta(days=1)) == 1
    assert (list(log.entries()), requests.delete_expired(), requests.recall("fresh")) == ([], 0, '"keep me"')
    assert not log.database.file or b"forget me" not in on_disk(log)


def test_large_checks_are_read_and_pruned_a_few_at_a_time(log, traces, monkeypatch):
    monkeypatch.setattr("dlos.audit.log._PORTION_CHARS", 100_000)
    monkeypatch.setattr("dlos.audit.log._PRUNED", 2)
    ids = log.record_many([changed(traces[0], {"output": "x" * 60_000})] * 5)
    entries = log.entries()
    assert next(entries).check_id == ids[0]
    log.delete(ids[2])  # it has not been read yet
    assert [entry.check_id for entry in entries] == [ids[1], ids[3], ids[4]]
    assert log.prune(datetime.now(UTC) + timedelta(days=1)) == 4


def test_a_batch_is_stored_whole_or_not_at_all(log, traces):
    check_id = log.record(traces[0])
    with pytest.raises(StoreError, match="stored already"):
        log.record_many(traces, check_id=check_id)
    assert log.record_many([]) == [] and len(log.list().items) == 1


def test_threads_and_replicas_lose_nothing(make_log, traces):
    logs = [make_log(), make_log()]
    with ThreadPoolExecutor(20) as pool:
        ids = list(pool.map(lambda at: logs[at % 2].record(traces[at % 3]), range(80)))
    assert sorted(item.check_id for item in every(logs[0].list)) == sorted(set(ids)) and len(set(ids)) == 80


ODD = st.text(st.characters() | st.sampled_from("\0😀\ud83d'%\\\""), max_size=12)
IDS = ODD | st.integers(-(10**40), 10**40) | st.just("".join(map(chr, range(0x4E00, 0x9000))))


def test_any_text_and_any_id_survive(log, traces):
    @settings(max_examples=30)
    @given(ODD, IDS)
    def survives(text, id):
        call = {"id": id, "function": {"name": text, "arguments": text}}
        history = [{"role": "assistant", "content": None}, {"role": "tool", "content": {text: [text, None, 1.5]}}]
        context = {"history": history, "documents": [text], "prev_state": {text: text}}
        case = {"output": text, "id": id, "conversation_id": id, "tool_calls": [call], "context": context}
        trace = changed(traces[0], case, id=parse_case(case).id)
        check_id = log.record(trace)
        note = log.feedback(check_id, "pass", text).note
        entry = log.get(check_id)
        assert (parse_case(entry.case), entry.verdict["id"]) == (trace.case, trace.case.id)
        assert entry.feedback.note == note == (trace.case.output or None)
        said = trace.case.output
        assert json.loads(entry.model_dump_json())["preview"] == (said if said.strip() else f"{said}({said})")
        for name in {entry.conversation_id, str(trace.case.conversation_id)} - {""}:
            assert log.list(Filter(conversation_id=name)).items[0].check_id == check_id
        for act in (log.get, log.delete, lambda name: log.feedback(name, "PASS")):
            with pytest.raises(NotFoundError):
                act(str(id))

    survives()


def test_numbers_that_json_lacks_come_back_as_text(log, traces):
    case = {"output": "", "context": {"history": [{"role": "tool", "content": {"rate": float("nan")}}]}}
    entry = log.get(log.record(changed(traces[0], case)))
    assert entry.case["context"]["history"][0]["content"] == {"rate": "NaN"}


def test_the_conversation_defaults_to_the_context():
    def of(output, **context):
        return conversation_of(parse_case({"output": output, "context": context}))

    assert of("a", facts=["x"], prev_state={"a": 1, "b": 2}) == of("b", prev_state={"b": 2, "a": 1}, facts="x")
    assert len({of("a", facts=["x"]), of("a", facts=["y"]), of("a"), of("b")}) == 4


def test_lists_and_the_overview_match_a_plain_count_after_deletes(make_log, traces):
    log, generator, truth = make_log(review_sample=0.5), random.Random(0), {}
    for _ in range(60):
        trace = generator.choice(traces)
        versions = replace(trace.verdict.versions, policy=generator.choice("ab"))
        trace = changed(trace, ms=generator.randrange(10_000) / 10, versions=versions)
        check_id, label = log.record(trace), generator.choice([None, None, "PASS", "BLOCK"])
        if label:
            log.feedback(check_id, "REWRITE", "first thoughts")
            assert log.feedback(check_id, label).note is None
        time = START + timedelta(hours=generator.randrange(20))  # many share one time
        truth[check_id] = SimpleNamespace(id=check_id, time=time, label=label, verdict=trace.verdict)
    backdate(log, {row.id: row.time for row in truth.values()})
    log.delete(*(truth.popitem()[0] for _ in range(5)))
    rows = sorted(truth.values(), key=lambda row: (row.time, row.id), reverse=True)
    kept = [row for row in rows if row.time >= START + timedelta(hours=2)]
    assert log.prune(START + timedelta(hours=2)) == len(rows) - len(kept) > 0
    waiting = {item.check_id for item in every(log.list) if item.offered and not item.feedback}
    for where, meets in [
        (Filter(), lambda row: True),
        (Filter(decision="pass"), lambda row: row.verdict.decision == "PASS"),
        (Filter(code="miscalculation"), lambda row: any(f.code == "miscalculation" for f in row.verdict.findings)),
        (Filter(reviewed=True, policy="a"), lambda row: row.label and row.verdict.versions.policy == "a"),
        (Filter(reviewed=False, conversation_id=7), lambda row: not row.label and row.verdict.id == "fee"),
        (Filter(since="2026-05-01T13:30+08:00", until="2026-05-01T12:00"), lambda row: 6 <= row.time.hour < 12),
        (Filter(since="0001-01-01T00:00+08:00", until="9999-12-31T23:00-08:00"), lambda row: True),
    ]:
        chosen = list(filter(meets, kept))
        ids = [row.id for row in chosen]
        assert [item.check_id for item in every(log.list, where)] == ids != []
        assert [sample.check_id for sample in log.samples(where)] == ids[::-1]
        assert sorted(item.check_id for item in every(log.queue, where)) == sorted(waiting.intersection(ids))
        overview = log.overview(where)
        total, width = overview.total, timedelta(seconds=overview.bucket_seconds)
        assert Counter(total.decisions) == Counter(row.verdict.decision for row in chosen)
        assert Counter(total.codes) == Counter(c for row in chosen for c in {f.code for f in row.verdict.findings})
        assert total.reviewed == sum(bool(row.label) for row in chosen)
        assert total.agreed == sum(row.label == row.verdict.decision for row in chosen)
        assert total.confusion["BLOCK"]["PASS"] == sum(
            (r.label, r.verdict.decision) == ("BLOCK", "PASS") for r in chosen
        )
        assert total.waiting == len(waiting.intersection(ids))
        assert total.latency.p50 == sorted(row.verdict.ms for row in chosen)[(len(chosen) - 1) // 2]
        assert len(overview.buckets) <= 61
        for bucket in overview.buckets:
            assert bucket.checks == sum(bucket.start <= row.time < bucket.start + width for row in chosen)
    assert [entry.check_id for entry in log.entries()] == [row.id for row in reversed(kept)]


def test_an_empty_log_and_bad_arguments(log):
    assert log.overview().total.latency is None and log.queue().items == []
    assert log.overview(Filter(since=START, until=START - timedelta(days=1))).buckets == []
    for act, cause in [
        (lambda: log.list(limit=0), "from 1"),
        (lambda: log.list(cursor="中"), "cursor"),
        (lambda: log.list(cursor="WzAuNSwgImEiXQ"), "cursor"),  # the queue's
        (lambda: log.feedback("a", "BLOK"), "PASS, REWRITE, BLOCK"),
        (lambda: log.feedback("a", "PASS", "x" * 10_001), "limit"),
        (lambda: log.overview(Filter(since=START), bucket_seconds=1), "buckets"),
    ]:
        with pytest.raises(InputError, match=cause):
            act()


def test_the_queue_samples_passes_and_starts_at_the_cutoff(make_log, traces):
    def doubting(*confidences):
        found = [Candidate(code="refuted", span=Span(0, 1), confidence=c, message="") for c in confidences]
        return changed(traces[1], reports={"fact": Report(candidates=found)})

    log = make_log(cutoff={"refuted": 0.7}, review_sample=0.25)
    ids = log.record_many([doubting(0.7, 0.99), doubting(0.5), doubting(0.72, 0.1), doubting(0.65)])
    random.seed(0)
    log.record_many([changed(traces[0], reports={"fact": Report()})] * 200)
    queue = list(every(log.queue, limit=3))
    assert [ids.index(item.check_id) for item in queue[:4]] == [2, 3, 1, 0]
    assert 30 < len(queue[4:]) < 70
    assert Counter(sample.offer_chance for sample in log.samples()) == {1: 4, 0.25: 200}


@pytest.mark.parametrize("audit_text", [True, False])
def test_samples_are_enough_to_decide_again(make_log, traces, guard, audit_text):
    log = make_log(audit_text=audit_text)
    observing = changed(traces[0], reports={**traces[0].reports, "mine": Report(observed={"steps": [1, 2]})})
    ids = log.record_many([observing, *traces[1:]])
    log.feedback(ids[1], "PASS")
    samples = list(log.samples())
    assert [sample.expected for sample in samples] == [None, "PASS", None]
    assert samples[0].grounds.observed["mine"] == {"steps": [1, 2]} and samples[2].grounds == Grounds.of(traces[2])
    for sample, trace in zip(samples, traces, strict=True):
        grounds = sample.grounds
        ruling = guard.policy.rule("", grounds.candidates, grounds.scores, grounds.claims, grounds.failed)
        assert (ruling.decision, ruling.hri) == (trace.verdict.decision, trace.verdict.hri)


def test_without_text_none_reaches_the_file(tmp_path, traces):
    trace, word = traces[1], "zanzibar"
    evidence = [Evidence(word, word)]
    trace = changed(
        trace,
        {"output": word, "context": {"facts": [word]}},
        findings=[replace(trace.verdict.findings[0], text=word, message=word, evidence=evidence)],
        claims=[replace(trace.verdict.claims[0], text=word, evidence=evidence)],
        state={word: word},
        errors=[Failure(word, word), Failure("fact", word)],
    )
    log = AuditLog(Settings(database_url=f"sqlite:///{tmp_path}/a.db", audit_text=False))
    with closing(log.database):
        check_id = log.record(trace)
        log.feedback(check_id, "PASS", word)
        entry = log.get(check_id)
        assert (entry.case, entry.codes, entry.failed, entry.hri) == (None, ["refuted"], True, trace.verdict.hri)
        assert b"refuted" in on_disk(log) and not re.search(rb"zanzibar|\$[23]0", on_disk(log))


@pytest.mark.parametrize("restored", [False, True])
def test_deleted_text_leaves_the_file_while_a_server_has_it_open(tmp_path, traces, restored):
    if restored:  # with SQLite's usual, larger pages
        with closing(sqlite3.connect(tmp_path / "a.db")) as other:
            other.execute("VACUUM")
    generator, given = random.Random(0), Settings(database_url=f"sqlite:///{tmp_path}/a.db")
    server, log = AuditLog(given), AuditLog(given)
    with closing(server.database), closing(log.database):
        cases = [{"output": f"<{at:04}>" * generator.randrange(1, 60)} for at in range(1500)]
        ids = server.record_many(changed(traces[0], case) for case in cases)
        server.feedback(ids[0], "PASS", "<0000>")
        log.database.erase_deleted()
        size, file = len(log.database.padding), log.database.file.read_bytes()
        leaves = b"".join(file[at : at + size] for at in range(0, len(file), size) if file[at] == 0x0D)
        assert ids[0].encode() in leaves and not re.search(rb"<\d{4}>", leaves)  # only these pages leave stray copies
        left = generator.sample(range(1500), 1500)
        log.delete(*(ids[left.pop()] for _ in range(1100)))
        oldest_kept = sorted(left)[100]
        assert log.prune(log.get(ids[oldest_kept]).created_at) == 100
        found = {int(number) for number in re.findall(rb"<(\d{4})>", on_disk(log))}
        assert found == {at for at in left if at >= oldest_kept}


def test_no_cell_of_a_csv_starts_a_formula(tmp_path, traces):
    log = AuditLog(Settings(database_url=f"sqlite:///{tmp_path}/a.db"))
    with closing(log.database):
        entry = log.get(log.record(traces[1]))

    @given(st.text("=+-@＝ \t\r\n;,\"'a中", max_size=8))
    def neutralised(text):
        file = io.StringIO(newline="")
        write_csv([entry.model_copy(update={"case": {"output": text}, "conversation_id": text})], file)
        [row] = csv.DictReader(io.StringIO(file.getvalue(), newline=""))
        assert row["output"].replace("'", "") == text.replace("'", "")
        for cell in (row["output"], row["conversation_id"]):
            assert not any(part.strip(' "').startswith(tuple("=+-@＝")) for part in re.split(r"[;\t\r\n]", cell))
            assert not cell.startswith(("\t", "\r"))

    neutralised()
