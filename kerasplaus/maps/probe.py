"""Asking a classifier how sure it stays when words are deleted."""

from collections.abc import Iterable, Iterator

import numpy as np
from tqdm import tqdm

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.maps.classifier import Classifier

# An example of n tokens has up to n copies for erasure, so copies are made only about this many tokens at a time.
CHUNK_TOKENS = 500_000


class Probe:
    """A classifier with the examples that it is to explain. Its confidence is its predicted class's probability."""

    def __init__(self, classifier: Classifier, texts: Texts, probabilities: Array) -> None:
        self.classifier, self.texts, self.probabilities = classifier, texts, probabilities
        self.classes = probabilities.argmax(axis=1).astype(np.int32)
        self.confidence = probabilities.max(axis=1).astype(np.float64)
        self._keys, firsts = np.unique(classifier.keys(texts), return_index=True)
        self._answers = probabilities[firsts]

    def falls(self, title: str, masks: Iterable[Array]) -> Iterator[Array]:
        """For each example, (copies, tokens) flags of the tokens kept → (copies,) how far the confidence falls."""
        waiting: list[Array] = []
        size = 0
        for last, mask in enumerate(tqdm(masks, title, len(self.texts), leave=False, disable=None), 1):
            waiting.append(mask)
            size += mask.size
            if size >= CHUNK_TOKENS or last == len(self.texts):
                copies = [len(each) for each in waiting]
                examples = np.repeat(np.arange(last - len(waiting), last), copies)
                falls = self._falls(examples, np.concatenate(waiting, axis=None))
                yield from np.split(falls, np.cumsum(copies)[:-1])
                waiting, size = [], 0

    def _falls(self, examples: Array, kept: Array) -> Array:
        bounds = np.append(0, self.texts.examples.lengths[examples].cumsum())
        falls = self.confidence[examples]
        for part in np.array_split(np.arange(len(examples)), max(len(kept) // CHUNK_TOKENS, 1)):
            if len(part):
                copies = self.texts.take(examples[part]).keep(kept[bounds[part[0]] : bounds[part[-1] + 1]])
                falls[part] -= self._recall(copies)[part - part[0], self.classes[examples[part]]]
        return falls

    def _recall(self, texts: Texts) -> Array:
        """The probabilities. No input is run twice, whichever map or measure asks for it."""
        keys, firsts, which = np.unique(self.classifier.keys(texts), return_index=True, return_inverse=True)
        places = np.searchsorted(self._keys, keys)
        new = self._keys.take(places, mode="clip") != keys
        if new.any():
            in_order = np.sort(firsts[new])
            answers = self.classifier.probabilities(texts.take(in_order))[np.searchsorted(in_order, firsts[new])]
            self._keys = np.insert(self._keys, places[new], keys[new])
            self._answers = np.insert(self._answers, places[new], answers, axis=0)
        return self._answers[np.searchsorted(self._keys, keys)[which]]
