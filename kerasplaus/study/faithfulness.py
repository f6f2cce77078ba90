"""Whether the prediction depends on the words that a map picks. The model comes in as a plain function."""

from collections.abc import Callable

import numpy as np

from kerasplaus.arrays import Array, figure
from kerasplaus.data.segments import Segments
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.metrics.bootstrap import Estimate, Resampler, with_intervals
from kerasplaus.metrics.ranks import places
from kerasplaus.metrics.seeds import generator
from kerasplaus.study.result import Scores

PERCENTAGES = (1, 5, 10, 20, 50)
SHUFFLES = 5

Classifier = Callable[[TokenizedPairs], Array]  # pairs → (pairs, 3) probabilities
Intervention = Callable[[Array], Array]  # flat attention, in place of the model's own → (pairs, 3) probabilities


def deletion_effects(
    classifier: Classifier, tokens: TokenizedPairs, probabilities: Array, weights: Array, *, seed: int
) -> dict[str, Array]:
    """Each pair's comprehensiveness and sufficiency, as means over the `PERCENTAGES` k.

    The top k of a sentence of n tokens are its ceil(k·n) highest, ties broken by a seeded shuffle. Comprehensiveness
    is the fall in the predicted class's probability when they are deleted from both sentences, leaving at least one
    token in each. Sufficiency is the fall when only they are kept.
    """
    sentences, predicted = tokens.sentences, probabilities.argmax(axis=1)
    place = places(weights, sentences, tie_breaker=generator(seed, "ties").random(sentences.size))
    tops = [-(-percent * sentences.lengths // 100) for percent in PERCENTAGES]  # in integers: 0.1 · 30 is over 3
    without = [place >= sentences.spread(np.minimum(top, sentences.lengths - 1)) for top in tops]
    only = [place < sentences.spread(top) for top in tops]
    return {
        "comprehensiveness": _mean_fall(classifier, tokens, probabilities, predicted, without),
        "sufficiency": _mean_fall(classifier, tokens, probabilities, predicted, only),
    }


def _mean_fall(
    classifier: Classifier, tokens: TokenizedPairs, probabilities: Array, predicted: Array, selections: list[Array]
) -> Array:
    """In a short sentence several percentages select the same tokens. A pair is run again only when they differ."""
    before = probabilities[np.arange(len(tokens)), predicted].astype(np.float64)
    after, total = before.copy(), np.zeros(len(tokens))
    previous = np.ones(tokens.sentences.size, bool)
    for kept in selections:
        changed = np.flatnonzero(tokens.sentences.max(kept != previous).reshape(-1, 2).any(axis=1))
        if len(changed):
            after[changed] = classifier(tokens.keep(kept).take(changed))[np.arange(len(changed)), predicted[changed]]
        total += before - after
        previous = kept
    return total / len(selections)


def shuffle_attention(
    intervene: Intervention,
    attention: Array,
    sentences: Segments,
    probabilities: Array,
    resampler: Resampler,
    *,
    seed: int,
) -> Scores:
    """How far the prediction moves when each sentence's attention is dealt out to its tokens at random.

    The shift is the total variation distance, ½ Σ |p − p′|. Both figures are means over pairs and `SHUFFLES` shuffles.
    """
    random = generator(seed, "shuffled attention")
    orders = (np.lexsort((random.random(sentences.size), sentences.owner)) for _ in range(SHUFFLES))
    shuffled = np.array([intervene(attention[order]) for order in orders], np.float64)  # (shuffles, pairs, 3)
    shift = np.abs(shuffled - probabilities).sum(axis=2).mean(axis=0) / 2
    changes = shuffled.argmax(axis=2) != probabilities.argmax(axis=1)
    return {
        **with_intervals({"shuffled_attention_shift": resampler.mean(shift)}),
        "shuffled_attention_label_changes": figure(changes.mean()),
    }


def flatten_attention(
    intervene: Intervention, tokens: TokenizedPairs, gold: Array, predicted: Array, *, seed: int
) -> Scores:
    """The accuracy, over the labelled pairs, when every token of a sentence gets the same attention."""
    labelled = gold >= 0
    accuracy, lost = np.nan, Estimate.alone()
    if labelled.any():
        uniform = tokens.sentences.spread(1 / tokens.sentences.lengths).astype(np.float32)
        still_right = (intervene(uniform).argmax(axis=1) == gold)[labelled].astype(np.float64)
        accuracy = still_right.mean()
        lost = Resampler(tokens.premise_groups[labelled], seed=seed).mean((predicted == gold)[labelled] - still_right)
    return {"uniform_attention_accuracy": figure(accuracy), **with_intervals({"uniform_attention_accuracy_lost": lost})}
