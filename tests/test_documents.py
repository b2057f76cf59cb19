"""Pages, Markdown, PDF, Word and JSON-LD files as other programs write them."""

import json

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PageObject, PdfWriter
from services import make, rulings

from dlos.errors import ConfigError, InputError
from dlos.sources.graph import LocalGraph
from dlos.sources.knowledge.markup import read_html, read_markdown
from dlos.sources.knowledge.office import read_docx, read_pdf
from dlos.sources.knowledge.passages import passages


def texts(blocks):
    return [passage.text for passage in passages(blocks)]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<p>Now <del>$20</del> <ins>$15</ins>.", ["Now $15."]),
        ("<p>It is 330<sup>1</sup> or 10<sup>6</sup> m<sup>2</sup>.", ["It is 330¹ or 10⁶ m²."]),
        ("<p>Soft&shy;ware costs 5&#8203;00.", ["Software costs 500."]),
        ("<select><option>38<option>40</select>", ["38 40"]),
        ("<nav>Home<p>Tea costs $3.", ["Home\nTea costs $3."]),
        ("<p><![endif><![x]>Tea costs $3.", ["Tea costs $3."]),
        ("<table><tr><th>Colour<td>white<tr><th>Price<td>$5</table>", ["Colour | white", "Price | $5"]),
        ("<table><tr><td>Plan<td>Fee<td>Seats<tr><td>Gold<td>$5<td>3</table>", ["Plan: Gold; Fee: $5; Seats: 3"]),
        ("<table><tr><th colspan=2>Fees<tr><th>Plan<th>Fee<tr><td>Gold<td>$5</table>", ["Fees", "Plan: Gold; Fee: $5"]),
        (
            "<table><tr><th rowspan=2>Zone<th colspan=2>Price<tr><th>Small<th>Large<tr><td>EU<td>$5<td>$9</table>",
            ["Zone: EU; Price Small: $5; Price Large: $9"],
        ),
    ],
)
def test_a_page_is_read_as_it_is_shown(page, expected):
    assert texts(read_html(page)) == expected


def test_markdown_with_front_matter_struck_text_and_placeholders():
    text = "---\ntitle: Returns\nlayout: page\n---\n# Time\nYou have ~~14~~ 30 days.\n\nUse <id> or <style>.\n\nBye."
    assert [passage[:3] for passage in passages(read_markdown(text))][1:] == [
        (":6", "You have 30 days.", "Returns / Time"),
        (":8", "Use <id> or <style>.", "Returns / Time"),
        (":10", "Bye.", "Returns / Time"),
    ]


TAGS = ["<table>", "</table>", "<tr>", "<td>", "<th rowspan=2>", "<td colspan=3>", "<h1>", "<p>", "<![x]>", "1", "\n"]


@given(st.lists(st.sampled_from(TAGS)), st.lists(st.sampled_from(TAGS)))
def test_broken_markup_is_read_to_its_end(before, after):
    page = "".join([*before, "zebra", *after, "</table><p>The end."])
    assert all(texts(read(page))[-1].endswith("The end.") for read in (read_html, read_markdown))


def test_a_pdf_s_glyphs_become_letters(tmp_path, monkeypatch):
    writer = PdfWriter()
    writer.add_blank_page(600, 800)
    writer.write(tmp_path / "a.pdf")
    monkeypatch.setattr(
        PageObject, "extract_text", lambda page: "The \ufb01rst is well-\nknown.\n\u2f08\u2f1d增\u2ed3。"
    )
    assert texts(read_pdf(tmp_path / "a.pdf")) == ["The first is well-known.", "人口增长。"]
    writer.encrypt("secret", algorithm="RC4-128")
    writer.write(tmp_path / "locked.pdf")
    with pytest.raises(InputError, match="needs a password"):
        texts(read_pdf(tmp_path / "locked.pdf"))


def test_word_files_with_tracked_changes_controls_boxes_and_merged_cells(tmp_path):
    def element(name, inner):
        return parse_xml(f"<w:{name} {nsdecls('w')}>{inner}</w:{name}>")

    document = docx.Document()
    fee = document.add_paragraph("The fee is ")._p
    fee.append(element("del", "<w:r><w:delText>$5.</w:delText></w:r>"))
    fee.append(element("ins", "<w:r><w:t>$7.</w:t></w:r>"))
    fee.append(element("r", "<w:pict><w:txbxContent><w:p><w:r><w:t>Boxed.</w:t></w:r></w:p></w:txbxContent></w:pict>"))
    fee.addnext(element("sdt", "<w:sdtContent><w:p><w:r><w:t>Notice is 30 days.</w:t></w:r></w:p></w:sdtContent>"))
    grid = document.add_table(4, 2)
    grid.cell(0, 0).merge(grid.cell(0, 1)).text = "Prices"
    grid.cell(2, 0).merge(grid.cell(3, 0)).text = "Lamp"
    grid.cell(1, 0).text, grid.cell(1, 1).text, grid.cell(2, 1).text = "Item", "Price", "$9"
    grid.cell(3, 1).add_table(1, 1).cell(0, 0).text = "$8"
    document.save(tmp_path / "a.docx")
    rows = ["Prices", "Item: Lamp; Price: $9", "Item: Lamp; Price: $8"]
    assert texts(read_docx(tmp_path / "a.docx")) == ["The fee is $7.", "Boxed.", "Notice is 30 days.", *rows]


def catalogue(folder, context):
    product = {"name": "Heron K2", "price": "$5"}
    (folder / "a.jsonld").write_text(json.dumps(context | {"@graph": [product]}).replace("/", "\\/"))
    return make(LocalGraph, graph=folder / "a.jsonld")


@pytest.mark.parametrize(
    "context", ["http://schema.org", ["https://schema.org/", {}], "https://schema.org/docs/jsonldcontext.json"]
)
def test_schema_org_s_context_however_it_is_spelt(tmp_path, context):
    assert rulings(catalogue(tmp_path, {"@context": context}), "Heron K2 costs $7.") == ["$7"]


@pytest.mark.parametrize(("context", "cause"), [({}, "needs a context"), ({"@context": "urn:x:c"}, "not fetched")])
def test_json_without_a_context_at_hand_is_refused(tmp_path, context, cause):
    with pytest.raises(ConfigError, match=cause):
        catalogue(tmp_path, context)
