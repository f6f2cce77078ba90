"""What a model has to beat: TF-IDF of words and of their characters, with logistic regression."""

import logging
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression

from kerasplaus.arrays import Array, Numbers
from kerasplaus.data.task import noun
from kerasplaus.data.texts import Texts
from kerasplaus.settings import Settings

log = logging.getLogger(__name__)

# So that it stays a small part of a long run, it reads at most this share of the tokens that the epochs read.
_SHARE, _FEWEST_TOKENS, _MOST_TOKENS = 0.1, 400_000, 2_000_000
_MOST_WEIGHTS = 2_000_000  # features times labels


def baseline_accuracy(texts: Texts, labels: Array, dev: Texts, dev_labels: Array, settings: Settings) -> Numbers:
    """Its accuracy on dev, and how many examples it learnt from. Of very many it takes a random part."""
    room = np.clip(_SHARE * settings.epochs * texts.sentences.size, _FEWEST_TOKENS, _MOST_TOKENS)
    order = np.random.default_rng(settings.seed).permutation(len(texts))
    chosen = np.sort(order[texts.examples.lengths[order].cumsum() <= room])
    texts, labels = texts.take(chosen), labels[chosen]

    predicted = labels[0]
    if len(np.unique(labels)) > 1:
        features, dev_features = _features(texts, dev, most=_MOST_WEIGHTS // len(np.unique(labels)))
        predicted = LogisticRegression(C=10, tol=1e-3, max_iter=1000).fit(features, labels).predict(dev_features)
    return {"baseline_accuracy": float((predicted == dev_labels).mean()), "baseline_examples": len(chosen)}


def say_if_behind(accuracy: float, baseline: Numbers, texts: Texts, settings: Settings) -> None:
    if accuracy >= baseline["baseline_accuracy"]:
        return
    first = "another --encoder" if settings.encoder else "a pretrained --encoder, --vectors for your language"
    log.warning(
        f"The model is behind its baseline on dev: {accuracy:.3f}, against {baseline['baseline_accuracy']:.3f} for "
        f"TF-IDF with logistic regression. Try {first}, more epochs or more {noun(texts.fields)}s."
    )


def _features(texts: Texts, dev: Texts, *, most: int) -> tuple[Any, Any]:
    """For each field, its words and its runs of two to five characters. The commonest are kept."""
    words = sorted({*texts.words, *dev.words})
    # Each distinct word is cut into runs once, and a product adds them up for each text.
    runs = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5), lowercase=False, dtype=np.float32).fit_transform(
        words
    )
    blocks = []
    for field in range(len(texts.fields)):
        by_word = [_word_counts(each, field, words) for each in (texts, dev)]
        for counts, dev_counts in (by_word, [each @ runs for each in by_word]):
            seen = np.bincount(counts.indices, minlength=counts.shape[1])
            kept = np.argsort(-seen, kind="stable")[: min(most // (2 * len(texts.fields)), np.count_nonzero(seen))]
            weigh = TfidfTransformer(sublinear_tf=True)
            blocks.append((weigh.fit_transform(counts[:, kept]), weigh.transform(dev_counts[:, kept])))
    features, dev_features = (sparse.hstack(side, format="csr") for side in zip(*blocks, strict=True))
    return features, dev_features


def _word_counts(texts: Texts, field: int, words: list[str]) -> Any:
    """(examples, words)."""
    column = {word: number for number, word in enumerate(words)}
    own = texts.field == field
    cells = texts.examples.owner[own], texts.per_token(column.__getitem__, int)[own]
    return sparse.csr_matrix((np.ones(own.sum(), np.float32), cells), shape=(len(texts), len(words)))
