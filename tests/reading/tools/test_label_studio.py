import pytest

from kerasplaus import KerasplausError, read_pairs
from kerasplaus.reading.corpus import read_corpus
from kerasplaus.reading.rows import read_rows

# Each text, and each annotator's label and word.
WORK = {
    "  Cold soup": [("good", ""), ("bad", "Cold"), ("bad", "soup")],
    "Fine tea": [("good", "Fine"), ("bad", "tea")],
    "Nobody saw it": [],
    "Warm bread": [("good", "Warm")],
}
EXPECTED = [(0, "bad", ["", "cold", "soup"]), (3, "good", ["warm"])]
SKIPPED = {"no majority for a label": 1, "no label": 1}


def region(text, word):
    return {"start": text.index(word), "end": text.index(word) + len(word), "text": word, "labels": ["WHY"]}


def annotation(text, label, word, *, on="label"):
    result = [{"from_name": "sentiment", "type": "choices", "value": {"choices": [label]}}]
    if word:
        result.append({"from_name": on, "type": "labels", "value": region(text, word)})
    return {"result": result, "was_cancelled": False}


TASKS = [
    {"id": number, "annotations": [annotation(text, *each) for each in work], "data": {"text": text}}
    for number, (text, work) in enumerate(WORK.items())
]


def minimal():
    for number, (text, work) in enumerate(WORK.items()):
        if not work:
            yield {"text": text, "id": number, "annotator": None, "annotation_id": None}
        for k, (label, word) in enumerate(work):
            spans = {"label": [region(text, word)]} if word else {}
            yield {"text": text, "id": number, "sentiment": label, **spans, "annotator": k, "annotation_id": k + 1}


@pytest.fixture
def read(marked):
    def read(source, **options):
        corpus = read_corpus(source, **options)
        return [(int(text.id), text.label, marked(text)) for text in corpus.examples], corpus.skipped

    return read


@pytest.mark.parametrize("columns", [{"label": "sentiment"}, {"label": "sentiment", "text_spans": "label"}])
def test_the_rows_of_a_task_become_its_annotators_wherever_they_stand(save, read, columns):
    rows = sorted(minimal(), key=lambda row: row["annotator"] or 0)
    assert read(save(rows), columns=columns) == (EXPECTED, SKIPPED)


@pytest.mark.parametrize("save", ["JSON", "dictionaries", "Parquet", "DataFrame of arrays"], indirect=True)
def test_the_full_export_needs_no_options(save, read, caplog):
    assert read(save(TASKS)) == (EXPECTED, SKIPPED)
    assert "not read" not in caplog.text
    assert [row.example.text for row in read_rows(save(TASKS), with_annotations=False)] == list(WORK)


def test_cancelled_annotations_and_predictions_are_not_gold(read):
    cancelled = annotation("Cold soup", "good", "soup") | {"was_cancelled": True}
    task = {"id": 1, "data": {"text": "Cold soup"}, "predictions": [annotation("Cold soup", "good", "soup")]}
    tasks = [task | {"annotations": [cancelled, annotation("Cold soup", "bad", "Cold")]}]
    tasks.append(task | {"id": 2, "annotations": [cancelled]})
    assert read(tasks) == ([(1, "bad", ["cold"])], {"a cancelled annotation": 1})


def test_of_two_controls_for_spans_neither_is_guessed(read):
    work = [annotation("Cold soup", "bad", word, on=on) for word, on in [("Cold", "why"), ("soup", "dish")]]
    tasks = [{"id": 1, "data": {"text": "Cold soup"}, "annotations": work}]
    with pytest.raises(KerasplausError, match=r'"why", "dish" could hold.* text_spans=why'):
        read(tasks)
    assert read(tasks, columns={"text_spans": "why"})[0] == [(1, "bad", ["cold", ""])]


def test_a_pairs_spans_need_their_names():
    data = {"premise": "A dog", "hypothesis": "A pet"}
    tasks = [{"id": 1, "data": data, "annotations": [annotation("A pet", "same", "pet", on="second")]}]
    with pytest.raises(KerasplausError, match="hypothesis_spans=NAME"):
        read_pairs(tasks)
    assert read_pairs(tasks, columns={"hypothesis_spans": "second"})[0].hypothesis_highlights == ((False, True),)


def test_a_broken_task_names_its_line():
    with pytest.raises(KerasplausError, match="line 2: this is not a record as Label Studio exports it"):
        read_pairs([TASKS[0], {"data": {"text": "a"}, "annotations": [{"results": []}]}])


def imported(text, label, word):
    result = [{"from_name": "label", "type": "labels", "value": region(text, word)}] if word else []
    return {"id": len(text), "data": {"text": text, "label": label}, "annotations": [{"result": result}]}


@pytest.mark.parametrize("columns", [None, {"text_spans": "label"}])
def test_an_imported_label_stays_beside_a_control_of_its_name(read, columns):
    tasks = [imported("A meal", "good", ""), imported("Cold soup", "bad", "Cold")]
    assert read(tasks, columns=columns) == ([(6, "good", [""]), (9, "bad", ["cold"])], {})


@pytest.mark.parametrize("control", ["label", "why"])
def test_an_imported_label_and_a_choice_need_the_users_word(read, control):
    task = imported("Cold soup", "good", "") | {"annotations": [annotation("Cold soup", "bad", "Cold", on=control)]}
    with pytest.raises(KerasplausError, match=r'label", "sentiment"|"sentiment", "data.label"'):
        read([task])
    assert read([task], columns={"label": "sentiment"})[0] == [(9, "bad", ["cold"])]


def test_a_flat_export_that_has_lost_its_imported_labels_is_refused():
    cells = {"A meal": "good", "Cold soup": [region("Cold soup", "Cold")]}
    rows = [{"text": text, "label": cell, "annotator": 1, "annotation_id": 1} for text, cell in cells.items()]
    with pytest.raises(KerasplausError, match="Export the project as JSON"):
        read_pairs(rows)


@pytest.mark.parametrize("with_annotations", [True, False])
@pytest.mark.parametrize(
    "text",
    ["/data/upload/7/0a1b-my file.txt", "/data/local-files/?d=a.txt", "s3://bucket/a", "https://example.org/a/1"],
)
def test_the_address_of_a_document_is_not_taken_for_it(text, with_annotations):
    for row in (imported(text, "good", ""), {"text": text, "annotator": 1, "annotation_id": 1}):
        with pytest.raises(KerasplausError, match=r"line 1: .* is the path or address"):
            list(read_rows([row], with_annotations=with_annotations))


def test_a_post_may_be_a_bare_link():
    assert len(read_pairs([imported("https://example.org/a", "spam", ""), imported("Hello", "mail", "")])) == 2


def test_regions_that_are_not_of_plain_text_are_counted_and_are_no_empty_annotation():
    task = imported("Cold soup", "bad", "Cold")
    task["annotations"][0]["result"][0]["type"] = "hypertextlabels"
    corpus = read_corpus([task])
    assert (corpus.examples[0].text_highlights, "hypertextlabels" in corpus.cautions[0]) == ((), True)
