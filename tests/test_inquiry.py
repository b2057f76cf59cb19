"""Which claims the sources are asked about, what their answers settle, and what remote ones may see."""

import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos.case import parse_case
from dlos.evidence.dossier import read_case
from dlos.models.tagger import Tagger
from dlos.settings import load_settings
from dlos.sources.base import Answer, Passage, Source
from dlos.sources.knowledge.build import update_index
from dlos.sources.matter import Matter
from dlos.sources.privacy import public_part
from dlos.sources.registry import load_sources
from dlos.text.reply import read_reply
from dlos.types import Evidence

PAGE = Evidence("https://example.org/a", "A page.")
CLAIM = "Canberra has 450,000 residents."


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kb")
    update_index([Path(__file__).parents[1] / "examples" / "kb"], load_settings(kb=folder))
    return folder


@pytest.fixture(scope="module")
def informed(make_guard, kb):
    return make_guard(kb=kb)


class Fake(Source):
    """Stands for a remote service."""

    def __init__(self, name, cost, answer):
        self.name, self.cost, self.answer, self.asked, self.seen = name, cost, answer, [], ""

    @classmethod
    def configured(cls, settings):
        return None

    def ask(self, claims, reply):
        self.asked += [claim.text for claim in claims]
        self.seen += repr(reply)
        return [self.answer() if callable(self.answer) else self.answer for _ in claims]


@pytest.fixture
def asking(make_guard, monkeypatch):
    def make(*sources, **given):
        monkeypatch.setattr("dlos.checks.fact.load_sources", lambda settings: [*load_sources(settings), *sources])
        return make_guard(**given)

    return make


def said(*texts, role="user"):
    return {"history": [{"role": role, "content": text} for text in texts]}


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("北京是中国的首都，人口超过1亿。", "kb/cities.zh.md:5"),
        ("Tokyo is the capital of Japan. It has a population of 90 million.", "kb/world.en.md:15"),
        ("东京人口约500万。", "kb/world.en.md:15"),
        ("Water boils at 50°C.", "kb/world.en.md:19"),
        ("Sydney is the capital of Australia.", "kb/world.en.md:9"),
        ("空气净化器保修5年。", "kb/products.zh.csv:3"),
    ],
)
def test_the_knowledge_base_refutes_and_cites(informed, output, source):
    [finding] = informed.check(output).findings
    assert (finding.code, [evidence.source for evidence in finding.evidence]) == ("refuted", [source])


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("Standard shipping costs $6.", "kb/shop.en.md:15"),
        ("埃菲尔铁塔高330米。", "kb/world.en.md:5"),
        ("北京人口超过2000万。", "kb/cities.zh.md:5"),
    ],
)
def test_its_support_dispels_the_doubt(guard, informed, output, source):
    assert guard.check(output).findings[0].code == "unsupported"
    verdict = informed.check(output)
    assert (verdict.decision, verdict.claims[0].status) == ("PASS", "supported")
    assert verdict.claims[0].evidence[0].source == source


@pytest.mark.parametrize(
    "output",
    [
        "广州的人口超过1亿。",
        "Osaka has a population of about 2.7 million.",
        "冰箱保修5年。",
        "Keep the receipt in case you want to return something.",
        "今天天气真好！祝您在北京玩得开心。",
    ],
)
def test_passages_about_something_else_change_nothing(guard, informed, output):
    assert informed.check(output).findings == guard.check(output).findings


@pytest.mark.parametrize("document", ["Standard shipping costs $9.", "标准配送的运费为9美元。"])
def test_a_source_never_overrides_the_context(informed, document):
    assert informed.check("Standard shipping costs $9.", {"documents": [document]}).decision == "PASS"
    [finding] = informed.check("Standard shipping costs $6.", {"documents": [document]}).findings
    assert finding.evidence[0].source == "documents[0]"


@pytest.mark.parametrize(
    "output", ["Hello! Thanks for asking. Have a nice day.", "好的，不客气！今天天气真好。", "Is Tokyo in Japan?"]
)
def test_small_talk_costs_no_request_and_no_second_pass(asking, kb, monkeypatch, output):
    web, passes, judge = Fake("web", 30, Answer()), [], Tagger.judge
    monkeypatch.setattr(Tagger, "judge", lambda self, dossier: passes.append(1) or judge(self, dossier))
    assert asking(web, kb=kb).check(output).decision == "PASS"
    assert (web.asked, passes) == ([], [1])


def test_a_wrong_value_is_found_among_many_claims(informed):
    output = " ".join(f"Tokyo has a population of {60 + at} million. Lamp Z{at} weighs 2 kg." for at in range(6))
    assert all(claim.status == "refuted" for claim in informed.check(output).claims[::2])


def test_another_rows_value_does_not_pass(asking):
    rows = [
        Evidence("chair", "Product: Moss chair; Price: $219; Weight: 9.5 kg"),
        Evidence("desk", "Product: Birch desk; Price: $1299; Weight: 32 kg"),
    ]
    source = Fake("rows", 10, Answer(evidence=rows))
    source.remote = False
    verdict = asking(source).check("The Birch desk costs $1299. The Moss chair weighs 32 kg.")
    cited = [(claim.status, claim.evidence) for claim in verdict.claims]
    assert cited == [("supported", rows[1:]), ("refuted", rows[:1])]


def test_the_first_source_that_settles_a_claim_is_the_last_asked(asking, kb):
    sources = [Fake("a", 20, Answer()), Fake("b", 30, Answer(holds=False, evidence=[PAGE])), Fake("c", 40, Answer())]
    verdict = asking(*sources, kb=kb).check("The Eiffel Tower is 330 metres tall. Lake Orta is 143 metres deep.")
    assert [source.asked for source in sources] == [["Lake Orta is 143 metres deep"]] * 2 + [[]]
    assert [(finding.code, finding.evidence) for finding in verdict.findings] == [("refuted", [PAGE])]


def test_sources_of_one_cost_are_asked_side_by_side(asking):
    both = threading.Barrier(2, timeout=30)
    sources = [Fake(name, 30, lambda: (both.wait(), Answer(holds=True, evidence=[PAGE]))[1]) for name in "ab"]
    verdict = asking(*sources).check(CLAIM)
    assert (verdict.decision, verdict.errors, verdict.claims[0].evidence) == ("PASS", [], [PAGE])


def test_a_failure_is_listed_even_if_a_later_source_settles_the_claim(asking):
    def broken():
        raise OSError("GET /search?api_key=hunter2")

    sources = [Fake("a", 30, broken), Fake("b", 30, Answer(error="timed out")), Fake("c", 40, Answer(holds=True))]
    verdict = asking(*sources).check(CLAIM)
    assert (verdict.decision, verdict.findings) == ("REWRITE", [])
    assert [error.source for error in verdict.errors] == ["a", "b"]
    assert "hunter2" not in repr(verdict)


@pytest.mark.parametrize("output", ["Each ticket comes with a free programme.", "每张票都附赠一份节目单。"])
def test_a_stray_passage_neither_supports_nor_refutes(guard, asking, output):
    stray = [Evidence("a", "Do not lift a door with a broken spring."), Evidence("b", "填写问卷后可以参加抽奖活动。")]
    source = Fake("stray", 10, Answer(evidence=stray))
    source.remote = False
    assert asking(source).check(output).findings == guard.check(output).findings
    assert source.asked


def test_a_remote_source_cannot_read_private_sentences(asking):
    web = Fake("web", 30, Answer())
    asking(web).check(
        f"<think>Quentin owes rent</think>{CLAIM} Lima is far, so your order A-771 is late.\n```\nk=1\n```"
    )
    assert web.asked == [CLAIM[:-1]]
    assert not [secret for secret in ("Quentin", "Lima", "771", "k=1") if secret.lower() in web.seen.lower()]


def public(output, context=None):
    dossier = read_case(parse_case({"output": output, "context": context}))
    return public_part(dossier.reply, dossier.record)


@pytest.mark.parametrize(
    ("output", "context"),
    [
        ("You live in Berlin.", None),
        ("The balance at Monzo is $52.", None),
        ("Anna can be reached at anna@example.com.", None),
        ("Flight 48213977 leaves Oslo.", None),
        ("餘額還有52元。", None),
        ("共计358元，明天到。", None),
        ("张先生在招商银行有两笔。", None),
        ("张伟在杭州工作。", said("我叫张伟")),
        ("张伟在杭州工作。", said("张伟，35岁，能办吗？")),
        ("Zhang Wei works in Hangzhou.", said("我叫张伟")),
        ("Maria Lopez flies to Lima.", said('{"name": "maria lopez"}', role="tool")),
        ("Maria Lopez is in Gold.", {"facts": ["Lopez joined in May."]}),
        ("Maria Lopez is in Gold.", {"prev_state": {"tier": "gold"}}),
        ("Maria Lopez flies to Lima.", said("The customer is Maria Lopez.", role="system")),
        ("Your sister called. She is at Mercy Hospital.", None),
        ("血糖偏高。", said("帮我看看我的报告")),
        ("Priya Raman has type 2 diabetes.", said("You are talking to Priya Raman.", role="system")),
        ("王芳在协和医院做过3次手术。", said("当前对话的是王芳。", role="system")),
        ("Priya Raman works at Siemens.", said("Hi Priya Raman, how can I help you?", role="assistant")),
        ("Priya Raman is 41.", {"documents": ["CV of Priya Raman, engineer."], **said("Summarise my CV")}),
        ("Your profile:\n- Name: Priya Raman\n- Employer: Siemens", None),
        ("## Your profile\n\nPriya Raman works at Siemens.", None),
        ("您的资料如下：\n- 姓名：王芳\n- 单位：华为", None),
        ("Here is your booking. The Hilton in Rome is confirmed for 4 May.", None),
        ("已为您查询。顺丰明天送到朝阳区建国路88号。", None),
        ("Hello, Priya Raman!", None),
        ("About you:\n- Priya Raman", None),
        ("出生于1990年。", None),
        ("The Toyota Camry is ready at the Denver branch.", None),
        ("爱奇艺黄金VIP还有15天。", None),
        ("The MRI found a 2 cm lesion.", None),
        ("李明的血压是150/95。", None),
        ("Carlos comes to 18 Maple Street.", None),
        ("Carlos comes at 4 pm.", None),
        ("City: Houston", None),
        ('{"name": "Linda Park", "city": "Seattle"}', None),
        ("| Guest | City |\n|---|---|\n| Tom Reed | Leeds |", None),
        ("I found the file. Robert Hale moved to Tampa in 2019.", None),
        ("Daniel Weiss of Portland owns a boat.", said("Who am I?")),
        ("Greg Olsen signed for it.", said("Who signed for it?")),
        ("发的是安踏的黑色42码。", said("发的哪一款？")),
        ("孙丽被腾讯辞退。", said("孙丽是不是被辞退了？")),
        ("Nina Patel runs Salesforce.", said('{"status": "ok"}', role="tool")),
    ],
)
def test_claims_about_the_user_stay_local(output, context):
    part = public(output, context)
    assert (part.claims, part.text.strip(), part.prose.strip()) == ((), "", "")


@pytest.mark.parametrize(
    ("output", "context"),
    [
        ("北京是中国的首都，人口超过1亿。", said("请问北京有多少人口？")),
        ("Lima is the capital of Peru. It lies on the coast.", said("Hi!", "Can you tell me the capital of Peru?")),
        ("Paris is the capital of France.", said("You are a helpful assistant.", role="system")),
        ("Einstein was born on 14 March 1879.", None),
        ("France won the 2018 World Cup.", said("Who won the 2018 World Cup?")),
        ("Water boils at 100°C.", None),
        ("您好，珠穆朗玛峰高8848米。", said("你好，珠峰有多高？谢谢")),
        ("Hi, Mount Everest is 8,849 metres high.", said("Hello, how high is Everest? Thanks!")),
        ("Canberra is the capital of Australia.", said("Is Sydney the capital of Australia")),
        ("Apollo 11 landed in 1969.", said("When did Apollo 11 land?")),
        ("An adult has 206 bones.", said("Help each customer with orders.", role="system")),
        ("Netflix has 260 million users. US GDP was $27 trillion in 2023.", None),
        ("青霉素发现于1928年。微信有13亿用户。", None),
        ("Lima is the capital of Peru.", said("My order is late.", "What is the capital of Peru?")),
        ("Bastille Day is on 14 July.", said("When is Bastille Day?")),
        ("An adult has 206 bones.", said("How many bones does an adult have?")),
        ("Einstein received the prize in 1922.", None),
        ("深圳现在有1700万人。", None),
    ],
)
def test_general_claims_may_leave(output, context):
    assert public(output, context).text.split() == output.split()


@pytest.mark.parametrize(
    ("courtesy", "fact"),
    [("Sorry for the wait. ", "Light travels at 300,000 km per second."), ("您好！", "光速约为每秒30万公里。")],
)
def test_a_courtesy_does_not_make_the_rest_private(courtesy, fact):
    assert public(courtesy + fact).text.strip() == fact


def test_good_wishes_cost_no_request(asking):
    web = Fake("web", 30, Answer())
    asking(web).check("Happy Friday! Merry Christmas! Enjoy Paris!")
    assert web.asked == []


@given(
    st.lists(st.sampled_from(["Rome is in Italy", "your PIN is zq7", "北京很大", "您的zq7", ". ", "，", "。", "\n"]))
)
def test_the_public_part_keeps_offsets_and_nothing_private(parts):
    output = " ".join(parts)
    part = public(output)
    assert "zq7" not in repr(part)
    assert len(part.text) == len(output)
    assert all(part.text[claim.start : claim.end] == output[claim.start : claim.end] for claim in part.claims)


@pytest.mark.parametrize(("nearness", "explains"), [(0.4, True), (0.2, False)])
def test_a_paraphrase_may_rest_on_a_passage_that_is_too_far_to_refute(nearness, explains):
    reply = read_reply("The well gushed for nearly three months.")
    passage = Passage("spill.txt:1", "Oil flowed from the seabed over 87 days.", "", nearness)
    matter = Matter(reply.claims[0], reply, passage, Fake("kb", 10, None))
    assert matter.could_explain() == explains
    assert not matter.could_refute()
