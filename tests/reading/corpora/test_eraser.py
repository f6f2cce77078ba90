import json
import tarfile

import pytest

from kerasplaus import KerasplausError, Pair, Text, read_pairs

DOCUMENTS = {
    "a.txt": "it is bad .\nreally bad\n",
    "b.txt": "fine",
    "c": "so so",
    "x_premise": "A dog",
    "x_hypothesis": "It is",
}


def annotation(name, query, label, *evidences, docids=None):
    groups = [[{"docid": docid, "start_token": start, "end_token": end}] for docid, start, end in evidences]
    return {"annotation_id": name, "query": query, "classification": label, "docids": docids, "evidences": groups}


@pytest.fixture(params=["docs", "docs.jsonl"])
def read(request, tmp_path):
    if request.param == "docs":
        (tmp_path / "docs").mkdir()
        for docid, document in DOCUMENTS.items():
            (tmp_path / "docs" / docid).write_text(document)
    else:
        lines = (json.dumps({"docid": docid, "document": document}) for docid, document in DOCUMENTS.items())
        (tmp_path / "docs.jsonl").write_text("\n".join(lines))

    def read(*annotations):
        (tmp_path / "val.jsonl").write_text("\n".join(map(json.dumps, annotations)))
        return read_pairs(tmp_path / "val.jsonl")

    return read


def test_one_query_makes_single_texts_whose_truth_is_the_union_of_the_groups(read):
    found = read(
        annotation("a.txt", "Good?", "NEG", ("a.txt", 2, 5), ("a.txt", 4, 6)), annotation("b.txt", "Good?", "POS")
    )
    flags = ((False, False, True, False, True, True),)
    assert found == [Text("it is bad . really bad", "NEG", "a.txt", flags), Text("fine", "POS", "b.txt")]


def test_esnlis_two_documents_are_a_pair_even_if_only_one_has_evidence(read):
    found = read(annotation("x", "Entailed?", "neutral", ("x_hypothesis", 0, 1)))
    assert found == [Pair("A dog", "It is", "neutral", "x", ((False, False),), ((True, False),))]


def test_a_changing_query_is_the_hypothesis_and_has_no_highlights(read):
    found = read(*(annotation("1", query, query, ("b.txt", 0, 1), docids=["b.txt"]) for query in ("yes", "no")))
    assert found[1] == Pair("fine", "no", "no", "1", ((True,),), ())


def test_evidence_of_length_zero_marks_nothing_and_spoils_nothing(read, marked):
    [text] = read(annotation("a.txt", "?", "NEG", ("a.txt", 2, 3), ("a.txt", 4, 4), ("a.txt", 6, 6)))
    assert marked(text) == ["bad"]


def test_faults_name_their_line(read):
    with pytest.raises(KerasplausError, match=r"On line 1, the evidence \[0, 2\] is not within"):
        read(annotation("b.txt", "?", "POS", ("b.txt", 0, 2)))
    with pytest.raises(KerasplausError, match=r'line 1: the folder has no document "\.\./val.jsonl"'):
        read(annotation("1", "?", "POS", docids=["../val.jsonl"]))


def test_a_real_folder_gives_the_words_of_its_evidence(real_data, tmp_path):
    with tarfile.open(real_data / "eraser/fever_sample.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    path = tmp_path / "fever/val.jsonl"
    for pair, line in zip(read_pairs(path), path.read_text(encoding="utf-8").splitlines(), strict=True):
        evidence = " ".join(each["text"] for group in json.loads(line)["evidences"] for each in group)
        expected = {token for token in Text(evidence).text_tokens if token.isalnum()}
        flagged = zip(pair.premise_tokens, pair.premise_highlights[0], strict=True)
        assert {token for token, flag in flagged if flag and token.isalnum()} == expected


def test_a_row_with_no_evidence_and_no_docids_finds_the_documents_that_have_its_name(read):
    assert read(annotation("c", "Good?", "POS")) == [Text("so so", "POS", "c")]
    assert read(annotation("x", "Entailed?", "neutral")) == [Pair("A dog", "It is", "neutral", "x")]


def test_a_row_whose_document_cannot_be_known_is_counted_and_left_out(read, caplog):
    unknown = [annotation(str(number), "Is it?", "NO") for number in range(30)]
    assert [pair.id for pair in read(*unknown, annotation("last", "Fine?", "YES", ("b.txt", 0, 1)))] == ["last"]
    assert "30 with no evidence and no docids (lines 1, 2, 3, …)" in caplog.text


def test_spaces_in_the_query_and_decimals_in_the_evidence_change_nothing(read):
    found = read(
        annotation("c", "Is it good?", "POS", ("c", 1.0, 2.0)), annotation("b.txt", "Is it\u00a0good? ", "POS")
    )
    assert found[0] == Text("so so", "POS", "c", ((False, True),))
