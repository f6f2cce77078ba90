import json
import zipfile

import pytest

from kerasplaus import KerasplausError, read_pairs

ROW = {"id": 1, "text": "😍😍😍😍 so tasty and cheap", "Comments": []}


@pytest.mark.parametrize("save", ["JSON lines", "CSV as Python prints"], indirect=True)
@pytest.mark.parametrize(
    ("answers", "label"),
    [
        ({"entities": [[12, 17, "WHY"]], "cats": ["good"]}, "good"),
        ({"entities": [{"id": 4, "label": "WHY", "start_offset": 12, "end_offset": 17}], "relations": []}, None),
        ({"label": [[12, 17, "WHY"]]}, None),
    ],
)
def test_spans_count_utf_16(save, marked, answers, label):
    [text] = read_pairs(save([ROW | answers]))
    assert (text.label, marked(text)) == (label, ["tasty"])


def test_the_first_row_may_lack_its_text():
    rows = [{"entities": [], "cats": ["bad"]}, {"text": "Fine", "entities": [], "cats": ["good"]}]
    assert [text.label for text in read_pairs(rows)] == ["good"]


@pytest.fixture
def export(tmp_path):
    def export(**members):
        with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for member, answers in members.items():
                rows = [ROW | {"id": number, "text": "Cold soup"} | each for number, each in enumerate(answers)]
                archive.writestr(f"{member}.jsonl", "\n".join(map(json.dumps, rows)))
        return tmp_path / "export.zip"

    return export


def test_the_members_of_a_zip_are_annotators_of_the_texts_that_they_opened(export, marked):
    unopened, unmarked = {"cats": [], "entities": []}, {"cats": ["good"], "entities": []}
    cold, soup = ({"cats": ["bad"], "entities": [span]} for span in ([0, 4, "WHY"], [5, 9, "WHY"]))
    found = read_pairs(
        export(admin=[unopened] * 3, ann=[cold, unmarked, unopened], bo=[soup, unopened, unopened], idle=[])
    )
    assert [(text.label, marked(text)) for text in found] == [("bad", ["cold", "soup"]), ("good", [""])]


def test_a_project_of_classes_gives_the_majoritys(export):
    [text] = read_pairs(export(ann=[{"label": ["good"]}], bo=[{"label": ["bad"]}], cy=[{"label": ["bad"]}]))
    assert (text.label, text.text_highlights) == ("bad", ())


def test_a_fault_names_the_members_file(export):
    with pytest.raises(KerasplausError, match=r"line 1 \(bo.jsonl\), the span \[0, 99\]"):
        read_pairs(export(ann=[{"label": [[0, 4, "WHY"]]}], bo=[{"label": [[0, 99, "WHY"]]}]))


def test_a_zip_of_other_files_is_not_joined(export):
    with pytest.raises(KerasplausError, match="the zip holds 2 files"):
        read_pairs(export(train=[{}], test=[{}]))


def test_a_table_with_comments_is_someones_own():
    assert len(read_pairs([{"id": 1, "text": "Fine", "label": "good", "comments": "unsure"}] * 2)) == 2
