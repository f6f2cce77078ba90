"""Asking a classifier how sure it stays when words are deleted."""

import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.maps.classifier import Classifier
from kerasplaus.progress import progress

log = logging.getLogger(__name__)

SAMPLES = 500


class Probe:
    """A classifier with the examples that it is to explain, and the settings of the explainers.

    Its confidence is the probability of its predicted class.
    """

    def __init__(
        self,
        classifier: Classifier,
        texts: Texts,
        probabilities: Array,
        *,
        seed: int = 0,
        samples: int = SAMPLES,
        merge: str = "max",
    ) -> None:
        self.classifier, self.texts, self.probabilities = classifier, texts, probabilities
        self.seed, self.samples, self.merge = seed, samples, merge
        self.classes = probabilities.argmax(axis=1).astype(np.int32)
        self.confidence = probabilities.max(axis=1).astype(np.float64)
        self._keys, firsts = np.unique(classifier.keys(texts), return_index=True)
        self._answers = probabilities[firsts]

    def falls(self, title: str, masks: Iterable[Array], passes: int) -> Iterator[Array]:
        """For each example, (copies, tokens) flags of the tokens kept → (copies,) how far the confidence falls.

        The copies of many examples go to the classifier together. `passes` is how many there are in all.
        """
        self.announce(title, passes)
        waiting: list[Array] = []
        size = 0
        with progress(title, passes, "passes") as advance:
            for last, mask in enumerate(masks, 1):
                waiting.append(mask)
                size += mask.size
                if size >= self.classifier.tokens_at_once or last == len(self.texts):
                    copies = [len(each) for each in waiting]
                    examples = np.repeat(np.arange(last - len(waiting), last), copies)
                    falls = self._falls(examples, np.concatenate(waiting, axis=None), advance)
                    yield from np.split(falls, np.cumsum(copies)[:-1])
                    waiting, size = [], 0

    def announce(self, title: str, passes: int) -> None:
        log.info(f"{title}: up to {passes:,} passes of {self.classifier.name}.")

    def _falls(self, examples: Array, kept: Array, advance: Callable[[int], object]) -> Array:
        """One long example can have thousands of copies, so even those are made a part at a time."""
        bounds = np.append(0, self.texts.examples.lengths[examples].cumsum())
        falls = self.confidence[examples]
        for part in np.array_split(np.arange(len(examples)), max(len(kept) // self.classifier.tokens_at_once, 1)):
            if len(part):
                copies = self.texts.take(examples[part]).keep(kept[bounds[part[0]] : bounds[part[-1] + 1]])
                falls[part] -= self._recall(copies)[part - part[0], self.classes[examples[part]]]
                advance(len(part))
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
