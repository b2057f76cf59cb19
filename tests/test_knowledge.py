"""The knowledge base: reading files, keeping the index, and finding passages."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import docx
import numpy as np
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from dlos import ConfigError, Guard, InputError
from dlos.models.embedder import Embedder, load_embedder
from dlos.models.hub import fetch
from dlos.settings import load_settings
from dlos.settings.knowledge import DEFAULT_EMBEDDER
from dlos.sources.knowledge import KnowledgeBase
from dlos.sources.knowledge.build import update_index
from dlos.sources.knowledge.passages import Block, paragraphs, passages
from dlos.sources.knowledge.readers import READERS

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "evidence.md").read_text("utf-8")


class Library:
    """A folder of files with its index."""

    def __init__(self, root):
        self.docs, self.kb = root / "docs", root / "kb"
        self.docs.mkdir()

    def put(self, name, content):
        (self.docs / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.docs / name

    def index(self, *paths, **given):
        return update_index(paths or [self.docs], load_settings(kb=self.kb), **given)

    def find(self, query):
        return KnowledgeBase(self.kb, DEFAULT_EMBEDDER).searcher().search(query, 3)


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


def read(file):
    return [tuple(passage[:3]) for passage in passages(READERS[file.suffix](file))]


def pdf(*pages):
    from io import BytesIO

    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, out = PdfWriter(), BytesIO()
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        stream.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    writer.write(out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.txt",
            "The fee is\nfive dollars.\n\n会员费每年99元。\n运费6元。\n",
            [(":1", "The fee is five dollars.", ""), (":4", "会员费每年99元。", ""), (":5", "运费6元。", "")],
        ),
        (
            "a.md",
            "# Shop\nOpen **daily**.\n## Plans\n\n| Plan | Note | Fee |\n|-|-|-|\n| Gold | | $5 |\n\n"
            "# Pay\nWe take:\n- cash.",
            [
                (":2", "Open daily.", "Shop"),
                (":7", "Plan: Gold; Fee: $5", "Shop / Plans"),
                (":10", "We take:\ncash.", "Pay"),
            ],
        ),
        (
            "a.html",
            "<style>p{}</style><nav><a>Home</a></nav>\n<h1>Fees</h1>\n<p>Tea &amp; cake\ncost <b>$5</b>."
            "<script>x()</script>\n<table><tr><th>Size<th>Fee\n<tr><td><p>Big</p><td>$9</table>",
            [(":3", "Tea & cake cost $5.", "Fees"), (":6", "Size: Big; Fee: $9", "Fees")],
        ),
        ("a.csv", 'item,price\n"Lamp, big",9\n', [(":2", "item: Lamp, big; price: 9", "")]),
        (
            "a.csv",
            "Prices;;\n\nitem;price;size\n;;\nLamp;9,50;M\n",
            [(":1", "Prices", ""), (":5", "item: Lamp; price: 9.50; size: M", "")],
        ),
        ("a.csv", "Lamp,$9\nDesk,$80\n", [(":1", "Lamp | $9", ""), (":2", "Desk | $80", "")]),
        (
            "a.csv",
            "Fees,By year,\n,2023,2024\nGold,5,6\n",
            [(":1", "Fees | By year", ""), (":3", "Gold; 2023: 5; 2024: 6", "")],
        ),
        ("a.csv", "ID,Title,Text\nq1,Fees,It is free.\n", [(":2 (q1)", "It is free.", "Fees")]),
        ("a.jsonl", '\n{"id": 7, "title": "Fees", "text": "It is free."}\n', [(":2 (7)", "It is free.", "Fees")]),
    ],
)
def test_text_files_give_passages_with_their_place_and_title(library, name, content, expected):
    assert read(library.put(name, content)) == expected
    assert read(library.put(name, "\ufeff" + content.replace("\n", "\r\n"))) == expected


def test_pdf_and_word_files(library):
    file = library.put("a.pdf", pdf("Contents", "The fee is five dollars."))
    assert read(file) == [(", page 1", "Contents", ""), (", page 2", "The fee is five dollars.", "")]
    document = docx.Document()
    document.add_heading("费用", 1)
    document.add_paragraph("会员费每年99元。")
    for cell, text in zip(document.add_table(2, 2)._cells, ["商品", "价格", "台灯", "79元"], strict=True):
        cell.text = text
    document.save(library.docs / "a.docx")
    assert read(library.docs / "a.docx") == [
        (", paragraph 2", "会员费每年99元。", "费用"),
        (", table 1, row 2", "商品: 台灯; 价格: 79元", "费用"),
    ]


@given(st.lists(st.sampled_from(["word ", "Stop. ", "北京", "。", "\n", "\n\n", "- ", "1.5", "x" * 300]), max_size=80))
def test_passages_are_short_and_lose_no_word(parts):
    text = "".join(parts)
    cut = [passage.text for passage in passages(Block(f":{line}", own) for line, own in paragraphs(text))]
    assert re.findall(r"\w", "".join(cut)) == re.findall(r"\w", text)
    assert all(len(passage.encode()) <= 800 for passage in cut)


def test_the_embedder_agrees_with_transformers():
    import torch
    from transformers import BertModel

    from dlos.models.embedder import _REVISIONS

    folder = fetch(DEFAULT_EMBEDDER, _REVISIONS[DEFAULT_EMBEDDER])
    model, embedder = BertModel.from_pretrained(folder), load_embedder(DEFAULT_EMBEDDER)
    for text in ("The parcel arrives on Monday.", "北京市常住人口约2185万人。"):
        with torch.no_grad():
            exact = model(torch.tensor([embedder._tokenizer.encode(text).ids])).last_hidden_state[0].mean(0).numpy()
        assert embedder.embed(text) @ exact / np.linalg.norm(exact) > 0.97


def test_search_goes_by_words_and_by_meaning_across_languages(library, monkeypatch):
    monkeypatch.setattr("dlos.sources.knowledge.search._SHORTLIST", 25)
    library.put("parts.txt", "".join(f"Part QX{700 + at} is kept on shelf {at}.\n" for at in range(60)))
    library.put("rules.txt", "Dogs are not allowed in the library.\n图书馆每周一闭馆。\n")
    library.index()
    assert library.find("Where is QX731 kept")[0].source == "docs/parts.txt:32"
    assert library.find("不能带狗进图书馆")[0].source == "docs/rules.txt:1"
    assert library.find("The library is closed on Mondays")[0].source == "docs/rules.txt:2"
    assert library.find('dogs" OR NEAR(x) * -allowed: ^')[0].source == "docs/rules.txt:1"


def test_an_update_embeds_only_what_is_new_and_drops_what_is_gone(library, monkeypatch):
    library.put("a.txt", "Tea costs $3.\nCake costs $4.\n")
    gone = library.put("b.txt", "The cellar code is zebra.")
    library.put("c.txt", "We open at nine.")
    library.index()
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, text: embedded.append(text) or embed(self, text))
    library.put("a.txt", "Tea costs $3.\nCake costs $5.\n")
    gone.unlink()
    outcome = library.index()
    assert (outcome.indexed, outcome.unchanged, outcome.dropped, outcome.passages) == (1, 1, 1, 3)
    assert embedded == ["Cake costs $5."]
    assert b"zebra" not in (library.kb / "index.sqlite").read_bytes()
    before = (library.kb / "index.sqlite").stat()
    assert library.index(library.docs).unchanged == 2
    assert (library.kb / "index.sqlite").stat().st_ino == before.st_ino
    shutil.rmtree(library.docs)
    assert (library.index().passages, library.find("tea")) == (0, [])


def test_a_kill_leaves_the_old_index_and_a_running_guard_picks_up_the_new_one(library, make_guard):
    library.put("a.txt", "The Gold plan costs $30 a month.")
    library.index()
    guard, reply = make_guard(kb=library.kb), "The Gold plan costs $30 a month."
    library.put("a.txt", "The Gold plan costs $45 a month.")
    code = (
        "import os, sys, pathlib, dlos.settings, dlos.sources.knowledge.build as b;"
        "b.update_index([pathlib.Path(sys.argv[1])], dlos.settings.load_settings(kb=sys.argv[2]),"
        "lambda *_: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", code, library.docs, library.kb]).returncode == -9
    assert guard.check(reply).decision == "PASS"
    library.index()
    [finding] = guard.check(reply).findings
    assert (finding.code, finding.evidence[0].text) == ("refuted", "The Gold plan costs $45 a month.")
    shutil.rmtree(library.kb)
    verdict = guard.check(reply)
    assert (verdict.decision, verdict.errors[0].source) == ("REWRITE", "kb")


def test_unreadable_files_are_named_and_skipped(library):
    library.put("old.txt", "We open at nine.")
    library.index()
    library.put("old.txt", "我们九点开门。".encode("gbk"))
    library.put("rows.jsonl", '{"text": "Tea costs $3."}\n{"txt": 1}\n[\n')
    library.put("scan.pdf", pdf(""))
    library.put("torn.docx", b"PK")
    library.put("logo.png", b"")
    command = [sys.executable, "-m", "dlos", "index", library.docs, "nowhere.md", "--kb", library.kb]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    for named in ("old.txt: not UTF-8", "jsonl: line 2", "jsonl: line 3", "OCR", "torn.docx", "nowhere.md", ".png"):
        assert named in result.stderr
    assert {passage.text for passage in library.find("tea")} == {"We open at nine.", "Tea costs $3."}
    assert len(library.index().problems) == 5


def test_an_index_of_format_1_opens_whole_and_can_be_updated(library, make_guard):
    """`index_1.sqlite` was written by the first release. Never make it anew."""
    library.kb.mkdir()
    shutil.copy(Path(__file__).with_name("index_1.sqlite"), library.kb / "index.sqlite")
    assert [(hit.source, hit.title, hit.text) for hit in library.find("图书馆不能带狗")[:1]] == [
        ("docs/faq.jsonl:1 (q1)", "Pets", "Dogs are not allowed in the library.")
    ]
    verdict = make_guard(kb=library.kb).check("The Gold plan costs $45 a month. 台灯的保修期是2年。")
    cited = [(claim.status, claim.evidence[0].source) for claim in verdict.claims]
    assert cited == [("refuted", "docs/shop.md:3"), ("supported", "docs/商品.csv:2")]
    library.put("a.txt", "We open at nine.")
    outcome = library.index()
    assert (outcome.indexed, outcome.dropped, library.find("opening time")[0].source) == (1, 3, "docs/a.txt:1")


def test_an_update_reads_again_what_an_earlier_reader_read(library, monkeypatch):
    library.put("a.txt", "We open at nine.")
    library.index()
    monkeypatch.setattr("dlos.sources.knowledge.build.EDITION", 0)
    outcome = library.index()
    assert (outcome.indexed, outcome.unchanged, outcome.passages) == (1, 0, 1)


def test_an_index_that_does_not_fit_is_refused(library):
    with pytest.raises(ConfigError, match=r"no knowledge base in .*dlos index"):
        Guard(kb=library.kb)
    with pytest.raises(InputError, match="no text"):
        library.index()
    library.put("a.txt", "We open at nine.")
    library.index()
    with FileLock(library.kb / "index.sqlite.lock"), pytest.raises(ConfigError, match="another dlos index"):
        library.index()
    with pytest.raises(ConfigError, match=r"made with the embedder .*MiniLM"):
        Guard(kb=library.kb, embedder="other/model")
    with closing(sqlite3.connect(library.kb / "index.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    for use in (library.index, lambda: Guard(kb=library.kb)):
        with pytest.raises(ConfigError, match="format 2"):
            use()
    (library.kb / "index.sqlite").write_text("not a database" * 100)
    with pytest.raises(ConfigError, match="damaged"):
        Guard(kb=library.kb)


def test_the_page_s_examples(tmp_path, make_guard, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for line in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)[0].splitlines():
        result = subprocess.run(line, shell=True, capture_output=True, text=True)
        assert result.returncode == line.endswith("# REWRITE"), result.stderr
    assert "kb/cities.zh.md:5" in result.stdout
    monkeypatch.setattr("dlos.Guard", make_guard)
    usage, source = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(usage, {})
    exec(source, names := {})
    monkeypatch.setattr("dlos.checks.fact.load_sources", lambda settings: [names["Recalls"].configured(settings)])
    [finding] = make_guard().check("The K2 kettle was recalled in 2019.").findings
    assert (finding.code, finding.evidence[0].source) == ("refuted", "recalls.txt:1")
