"""`describe`: what is in a corpus, before any model is fitted to it or scored on it."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS, Pair, label_numbers
from kerasplaus.data.parts_of_speech import HOW_TO_INSTALL, tag_sentences
from kerasplaus.data.texts import SIDES, Highlights, TokenizedPairs
from kerasplaus.reading.corpus import read_corpus
from kerasplaus.serving.folder import read_folder

FORMAT = 1
COMMONEST = 15  # unknown words that are listed


def describe(
    data: str | Path,
    *,
    model: str | Path | None = None,
    against: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Sizes, label balance, lengths and highlights of a corpus, as a dictionary ready for JSON.

    With `model`, it also counts the words that the model does not know; with `against`, those that other data lacks.
    `columns` and `label_order` are as in `read_pairs`, and apply to `data` only. Highlight figures are annotator 1's,
    over all tokens of the pairs that have highlights. What is undefined is None. TensorFlow is not imported.

    >>> describe("sample", against="sample")["unknown_to_other_data"]["tokens"]
    0
    """
    vocabulary = None if model is None else read_folder(model).vocabulary
    corpus = read_corpus(data, columns=columns, label_order=label_order)
    other = None if against is None else read_corpus(against)
    tokens = TokenizedPairs.of(corpus.pairs)
    highlights = Highlights.of(corpus.pairs, tokens)
    annotated = np.flatnonzero(highlights.annotators)
    marks = highlights.marks[0, tokens.tokens_of(annotated)]
    parts_of_speech = _parts_of_speech([corpus.pairs[n] for n in annotated], marks) if len(annotated) else None

    notes = []
    if str(data) == "sample":
        notes.append("The sample is model-labelled: a language model wrote its sentences, labels and highlights.")
    if len(annotated) and parts_of_speech is None:
        notes.append(HOW_TO_INSTALL)
    return {
        "format": FORMAT,
        "data": corpus.name,
        "data_sha256": corpus.sha256,
        "rows": corpus.rows,
        "pairs": len(corpus.pairs),
        "skipped": corpus.skipped,
        "unaligned": corpus.unaligned,
        "distinct_premises": int(tokens.premise_groups.max()) + 1,
        "tokens": tokens.sentences.size,
        "distinct_words": len(tokens.words),
        "labels": _labels(label_numbers(corpus.pairs), tokens, highlights),
        "lengths": {side: _spread(tokens.sentences.lengths[n::2]) for n, side in enumerate(SIDES)},
        "annotated_pairs": len(annotated),
        "annotators": int(highlights.annotators.max()),
        "highlight_rate": _mean(marks),
        "parts_of_speech": parts_of_speech,
        "unknown_to_model": None if vocabulary is None else _unknown(tokens, vocabulary, str(model)),
        "unknown_to_other_data": other and _unknown(tokens, set(TokenizedPairs.of(other.pairs).words), other.name),
        "notes": notes,
    }


def _labels(numbers: Array, tokens: TokenizedPairs, highlights: Highlights) -> dict[str, Any] | None:
    if (numbers < 0).all():
        return None
    labels = {}
    for number, label in enumerate(LABELS):
        has_label = numbers == number
        annotated = np.flatnonzero(has_label & (highlights.annotators > 0))
        rate = _mean(highlights.marks[0, tokens.tokens_of(annotated)])
        labels[label] = {"pairs": int(has_label.sum()), "share": _mean(has_label), "highlight_rate": rate}
    return labels


def _spread(lengths: Array) -> dict[str, float]:
    return {
        "mean": float(lengths.mean()),
        "median": float(np.median(lengths)),
        "percentile_95": float(np.percentile(lengths, 95)),
        "min": int(lengths.min()),
        "max": int(lengths.max()),
    }


def _parts_of_speech(pairs: list[Pair], marks: Array) -> dict[str, Any] | None:
    """By tag, the most highlighted first. None without spaCy."""
    sentences = tag_sentences([text for pair in pairs for text in (pair.premise, pair.hypothesis)])
    if sentences is None:
        return None
    names, tags = np.unique([tag for sentence in sentences for tag in sentence], return_inverse=True)
    return {
        str(names[tag]): {
            "share_of_highlights": _mean(tags[marks] == tag),
            "share_of_tokens": _mean(tags == tag),
            "highlight_rate": _mean(marks[tags == tag]),
        }
        for tag in np.argsort(-np.bincount(tags, weights=marks), kind="stable")
    }


def _unknown(tokens: TokenizedPairs, known: Container[str], name: str) -> dict[str, Any]:
    counts = np.bincount(tokens.codes) * np.array([word not in known for word in tokens.words])
    commonest = np.argsort(-counts, kind="stable")[:COMMONEST]
    return {
        "name": name,
        "tokens": int(counts.sum()),
        "token_share": float(counts.sum() / tokens.sentences.size),
        "words": int(np.count_nonzero(counts)),
        "word_share": _mean(counts > 0),
        "commonest": [{"word": tokens.words[code], "count": int(counts[code])} for code in commonest if counts[code]],
    }


def _mean(flags: Array) -> float | None:
    return float(flags.mean()) if flags.size else None
