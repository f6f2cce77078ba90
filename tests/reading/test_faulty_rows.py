import pytest

import kerasplaus
from kerasplaus import KerasplausError, read_pairs
from kerasplaus.reading.corpus import read_corpus
from kerasplaus.training.splits import read_splits

CHINESE = "汤很好喝，我们下周再来。"
SEGMENTED = "汤 很 好喝 ， 我们 下周 再 来 。"


def rows_of(texts):
    return [{"text": text, "label": "ab"[number % 2]} for number, text in enumerate(texts)]


@pytest.mark.parametrize(
    "texts",
    [
        [CHINESE, "服务太差了"],
        ["很好吃", "太难吃了"],
        ["ขนมร้านนี้อร่อยมาก จะมาอีก", "Good"],
        ["このスープはとても美味しかった。 また来ます。"],
    ],
)
def test_text_without_spaces_is_refused(texts):
    for source in (rows_of(texts), texts):
        with pytest.raises(KerasplausError, match=r"without spaces.*list of tokens"):
            read_corpus(source)


@pytest.mark.parametrize(
    "texts",
    [
        [SEGMENTED, "这 是 中华人民共和国 最 好 的 饭店 之一"],
        [*[SEGMENTED] * 10, "不好吃"],
        [["ขนม", "ร้าน", "นี้", "อร่อย", "มาก"], ["ありがとうございました"]],
        ["We had the 宫保鸡丁套餐 with rice and some tea", "국물이 정말 맛있었습니다"],
    ],
)
def test_text_that_has_its_words_is_kept(texts):
    assert len(read_corpus(rows_of(texts)).examples) == len(texts)


def test_a_few_rows_without_spaces_are_skipped_and_counted():
    rows = rows_of(["Good soup", CHINESE, *["Good soup"] * 58])
    corpus = read_corpus(rows)
    assert (corpus.rows, corpus.skipped, corpus.row_numbers[:2]) == (60, {"no spaces between words": 1}, [0, 2])
    assert len(read_corpus(rows, limit=30).examples) == 30


def test_fit_score_and_describe_refuse_what_read_pairs_hands_over_to_be_segmented():
    rows = rows_of([CHINESE, "服务太差了，我不会再来。"])
    assert read_pairs(rows)[0].text == CHINESE
    for use in (
        lambda: kerasplaus.score(rows, model=None),
        lambda: kerasplaus.describe(rows),
        lambda: read_splits(rows, None, seed=0),
    ):
        with pytest.raises(KerasplausError, match="without spaces"):
            use()


@pytest.mark.parametrize("others", [[], [[0, 0]] * 30, [[1, 0]]], ids=["all", "but the unmarked", "but one by chance"])
def test_highlights_that_nearly_all_fail_to_align_are_refused(others):
    rows = [{"text": "so bad", "text_mask": mask} for mask in [*[[0, 1, 0]] * 12, *others]]
    with pytest.raises(KerasplausError, match=r"highlights of 12 of .* On line 1, a mask has 3 values"):
        read_corpus(rows)
