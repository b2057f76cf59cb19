"""Documents, graphs, cases and settings as people really save them."""

import unicodedata

import pytest
from services import make, rulings

from dlos.errors import InputError
from dlos.rows import read_rows
from dlos.settings import load_settings
from dlos.sources.graph.sources import LocalGraph
from dlos.sources.knowledge.passages import passages
from dlos.sources.knowledge.readers import READERS


@pytest.fixture
def read(tmp_path):
    def texts(name, content):
        path = tmp_path / name
        path.write_text(content, "utf-8")
        return [passage.text for passage in passages(READERS[path.suffix](path))]

    return texts


@pytest.mark.parametrize(
    "content",
    [
        'Item,Price ($),Weight (kg)\nDesk,"1,299.50",1.2',
        "Item;Price ($);Weight (kg)\nDesk;1.299,50;1,2",
        "Item;Price ($);Weight (kg)\nDesk;1\u202f299,50;1,2",
        "sep=;\nItem;Price ($);Weight (kg)\nDesk;1 299.50;1.2E+00",
        'Item,Price,Weight\n,$,kg\nDesk,"1,299.50",1.2',
        "Item;Price;Weight\nDesk;$1.299,50;1,2 kg",
    ],
)
def test_figures_are_read_with_their_units_however_they_are_spelt(read, content):
    assert read("a.csv", content) == ["Item: Desk; Price: $1,299.50; Weight: 1.2 kg"]


@pytest.mark.parametrize("cells", [["1.299", "2"], ["1,299", "2"], ["38,39,40", "3.5"], ["14.03.2023", "600 123 456"]])
def test_figures_that_show_no_decimal_comma_stay_as_they_are(read, cells):
    assert read("a.tsv", "A\tB\n" + "\t".join(cells)) == ["A: {}; B: {}".format(*cells)]


def test_each_column_has_its_own_decimal_mark(read):
    assert read("a.tsv", "A\tB\n1,299\t1,5\n2\t1.299") == ["A: 1,299; B: 1.5", "A: 2; B: 1,299"]


def test_amounts_may_name_columns(read):
    assert read("a.csv", "Item,1kg,5kg\nRice,$2,$9") == ["Item: Rice; 1kg: $2; 5kg: $9"]


def test_an_open_quotation_mark_does_not_swallow_the_rows_below(read):
    with pytest.raises(InputError, match="line 2: a quotation mark"):
        read("a.csv", 'Item,Price\n"Monitor,199\nDesk,300\n')


def test_merged_cells_keep_the_columns_in_place(read):
    page = """<table><tr><th>Item<th>Size<th>Price
        <tr><td rowspan=2>Lamp<td>S<td>$5 <tr><td>L<td>$9 <tr><td colspan=2>Desk<td>$90</table>"""
    rows = ["Item: Lamp; Size: S; Price: $5", "Item: Lamp; Size: L; Price: $9", "Item: Desk; Price: $90"]
    assert read("a.html", page) == rows


def test_a_question_stays_with_its_answer(read):
    found = read("a.txt", "Q: Do you ship to Canada?\nA: No.\n\n问：包邮吗？\n\n答：是。")
    assert found == ["Q: Do you ship to Canada?\nA: No.", "问：包邮吗？\n答：是。"]


def test_accents_may_be_separate_characters(read, tmp_path):
    name = unicodedata.normalize("NFD", "Crème Brûlée")
    assert read("a.txt", name) == ["Crème Brûlée"]
    graph = tmp_path / "a.ttl"
    graph.write_text(f'@prefix : <urn:x:> . :a :productName "{name}"; :unitPrice "$5" .', "utf-8")
    assert rulings(make(LocalGraph, graph=graph), "Crème Brûlée costs $5. Crème Brûlée costs $7.") == [True, "$7"]


def test_a_folder_that_is_yet_to_be_made_counts_from_the_settings_file(tmp_path):
    (tmp_path / "dlos.toml").write_text('kb = "index"\nembedder = "some/name"')
    settings = load_settings(tmp_path / "dlos.toml")
    assert (settings.kb, settings.embedder) == (tmp_path / "index", "some/name")


def test_indented_json_is_told_from_json_lines(tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_text('[\n  {"output": "Hi"}\n]\n')
    assert "one whole object on each line" in next(read_rows(path, 1000)).error
