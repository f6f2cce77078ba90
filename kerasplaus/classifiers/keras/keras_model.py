"""A Keras model that someone built, as a classifier.

`keras_feeding` finds how to give it texts, `keras_outputs` which output is its answer, and `keras_wiring` where its
word vectors and its attention are. This file runs it on examples, and carries the results from its ids to our tokens.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array, hash_of_weights
from kerasplaus.backend import require_eager_tensorflow
from kerasplaus.classifiers.classifier import Classifier
from kerasplaus.classifiers.keras.encoder import Example
from kerasplaus.classifiers.keras.failures import cause_of
from kerasplaus.classifiers.keras.feeding import find_feed, study_hidden_vectorizer, trial_examples
from kerasplaus.classifiers.keras.feeds import Batch, StringFeed
from kerasplaus.classifiers.keras.outputs import find_head
from kerasplaus.classifiers.keras.passes import Slopes
from kerasplaus.classifiers.keras.taps import layers_in
from kerasplaus.classifiers.keras.wiring import Unavailable, Wiring
from kerasplaus.data.task import PAIR, SINGLE, noun
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, quoted
from kerasplaus.layers.attention_parts import Tensor
from kerasplaus.maps.pieces import Links

ChannelLinks = dict[int, list[Links]]  # for each channel and example, from the places of its ids to our tokens


class KerasClassifier(Classifier):
    """A functional, sequential or subclassed model. It is only read: its owner may go on using and training it.

    Args:
        model: it takes strings, or what `encode` makes, for one text or a pair.
        labels: the names of its outputs.
        name: what the results call it.
        encode: a `TextVectorization` or a function, as for `wrap`; None for a model that takes strings.
    """

    tokens_at_once = 200_000

    def __init__(self, model: keras.Layer, labels: tuple[str, ...], name: str, encode: Any) -> None:
        require_eager_tensorflow()
        for layer in layers_in(model):
            if isinstance(layer, keras.layers.RNN) and layer.stateful:
                raise KerasplausError(
                    f"The layer {layer.name} of {name} is stateful, so each answer would depend on the texts before "
                    "it. Build the same model with stateful=False, and copy the weights with set_weights."
                )
        self.model = model
        self._feed, self._passes = find_feed(model, name, encode)
        super().__init__(labels, name=name, fields=PAIR if self._feed.field_count == len(PAIR) else SINGLE)

        wiring = Wiring(model, self._feed, self._passes)
        wiring.require_two_sentences(name)
        self._head = find_head(model, name, wiring.seen, len(self.labels))
        self.compute_probabilities(Texts.from_strings(trial_examples(self._feed)[0], self._fields))  # checks them
        first, again = self._head.probabilities(wiring.seen).numpy()[:2]
        self._is_random = not np.allclose(first, again, rtol=0, atol=self.rounding)
        if isinstance(self._feed, StringFeed) and not wiring.readers:
            study_hidden_vectorizer(self._feed, self._answer)

        self._readers = wiring.readers
        self._maps: dict[int, int] = {}
        self._linked: set[int] = set()  # the channels that some map lies over
        try:
            self._maps = wiring.find_maps()
            self._linked |= self._maps.keys()
        except Unavailable as cause:
            self._withhold("attention", "attention_gradients", because=str(cause))
        try:
            wiring.require_gradients()
            self._linked |= set(self._readers.values())
        except Unavailable as cause:
            self._withhold("gradients", "gradient_norms", because=str(cause))

    def compute_probabilities(self, texts: Texts) -> Array:
        probabilities = np.empty((len(texts), len(self.labels)))
        for examples, _, batch in self._feed.batches(texts):
            with self._running(texts, examples):
                answer = self._head.probabilities(self._passes.forward(batch.inputs))
            probabilities[examples] = self._checked(answer.numpy()[: batch.size], texts, examples)
        return probabilities

    def compute_attention(self, texts: Texts, merge: str) -> tuple[Array, Array]:
        probabilities, weights = np.empty((len(texts), len(self.labels))), np.zeros(texts.sentences.size)
        links = self._links(texts, self._maps)
        for examples, _, batch in self._feed.batches(texts):
            with self._running(texts, examples):
                seen = self._passes.forward(batch.inputs)
                self._require_expected_ids(seen.ids, batch)
                for channel, call in self._maps.items():
                    for example, row in zip(examples, _rows(seen.maps[call], batch, channel), strict=True):
                        links[channel][example].merge(row, merge, out=weights)
            answer = self._head.probabilities(seen).numpy()[: batch.size]
            probabilities[examples] = self._checked(answer, texts, examples)
        return probabilities, weights

    def compute_gradients(self, texts: Texts, classes: Array, scales: Array, shares: Array) -> tuple[Array, Array]:
        """A word's vectors in every `Embedding` are scaled together. Padding and special ids stay as they are."""
        return self._sum_slopes(texts, classes, lambda slopes: slopes.by_scale, scales, shares)

    def compute_gradient_norms(self, texts: Texts, classes: Array) -> Array:
        return self._sum_slopes(texts, classes, lambda slopes: slopes.norms, np.ones(1), np.ones(1))[0]

    def compute_attention_gradients(self, texts: Texts, classes: Array) -> Array:
        def products(slopes: Slopes) -> dict[int, Tensor]:
            return {channel: slopes.by_attention[call] for channel, call in self._maps.items()}

        return self._sum_slopes(texts, classes, products, np.ones(1), np.ones(1))[0]

    def cautions(self, texts: Texts) -> list[str]:
        require_eager_tensorflow()
        is_cut, is_untraced = np.zeros(len(texts), bool), np.zeros(len(texts), bool)
        for number in self._linked or range(len(self._feed.channels)):
            with self._turn:
                found = list(self._feed.origins(number, texts.strings()))
            for example, origins in enumerate(found):
                is_cut[example] |= origins.is_cut
                is_untraced[example] |= origins.is_untraced

        cautions, of_all = [], f"of {len(texts):,} {noun(texts.fields)}s"
        if is_cut.any():
            cautions.append(
                f"{is_cut.sum():,} {of_all} are longer than {self.name} reads. The words that were cut off get the "
                "weight 0 in its attention and gradients."
            )
        if self._linked and is_untraced.any():
            cautions.append(
                f"In {is_untraced.sum():,} {of_all}, some ids of {self.name} could not be traced to a word. Their "
                "attention and gradients are left out. Erasure, LIME and SHAP are not affected."
            )
        if self._is_random:
            cautions.append(
                f"{self.name} gives different answers to one input, as when a Dropout is called with training=True. "
                "Its maps hold that noise."
            )
        return cautions

    def record(self) -> dict[str, Any]:
        return super().record() | {"model_sha256": hash_of_weights(map(np.asarray, self.model.get_weights()))}

    def _sum_slopes(
        self, texts: Texts, classes: Array, choose: Callable[[Slopes], dict[int, Tensor]], scales: Array, shares: Array
    ) -> tuple[Array, Array]:
        """The map that `choose` takes from a pass back, and the probabilities, each averaged over the `scales`."""
        weights, values = np.zeros(texts.sentences.size), np.zeros(len(texts))
        links = self._links(texts, self._linked)
        for examples, steps, batch in self._feed.batches(texts, copies=len(scales)):
            scale_of_id = [np.ones(ids.shape, np.float32) for ids in batch.ids]
            for channel, own in links.items():
                for row, (example, step) in enumerate(zip(examples, steps, strict=True)):
                    scale_of_id[channel][row, own[example].pieces] = scales[step]
            wanted = np.resize(classes[examples], len(batch.inputs[0])).astype(np.int32)

            with self._running(texts, examples):
                slopes = self._backward(batch.inputs, wanted, scale_of_id)
                self._require_expected_ids(slopes.ids, batch)
                for channel, found in choose(slopes).items():
                    for example, row in zip(examples, shares[steps, None] * _rows(found, batch, channel), strict=True):
                        links[channel][example].share(row, out=weights)
            np.add.at(values, examples, shares[steps] * slopes.values.numpy()[: batch.size])
        return weights, values

    @cached_property
    def _backward(self) -> Callable[..., Slopes]:
        readers = self._readers if self.offers("gradients") else {}
        calls = list(self._maps.values())
        return self._passes.build_backward(self._head.probabilities, readers, calls, len(self._feed.channels))

    def _links(self, texts: Texts, channels: Iterable[int]) -> ChannelLinks:
        strings, starts = texts.strings(), texts.by_example(texts.sentences.starts)
        links: ChannelLinks = {}
        for channel in channels:
            firsts = starts[:, self._feed.channels[channel].fields[0]]
            pairs = (np.array(each.pairs, int).reshape(-1, 2) for each in self._feed.origins(channel, strings))
            links[channel] = [Links(each[:, 0], first + each[:, 1]) for each, first in zip(pairs, firsts, strict=True)]
        return links

    def _answer(self, examples: list[Example]) -> Array:
        return self._head.probabilities(self._passes.forward(self._feed.batch_of(examples).inputs)).numpy()

    def _require_expected_ids(self, looked_up: list[Tensor], batch: Batch) -> None:
        """A model may change some texts or ids on their way, though it left those of the trial alone."""
        if not all(np.array_equal(looked_up[call], batch.ids[channel]) for call, channel in self._readers.items()):
            raise ValueError("its Embedding got other ids than its encoder gives, so they cannot be traced to words")

    @contextmanager
    def _running(self, texts: Texts, examples: Array) -> Iterator[None]:
        require_eager_tensorflow()
        try:
            yield
        except (ValueError, LookupError, tf.errors.OpError) as error:
            [first] = texts.take(examples[:1]).strings()
            raise KerasplausError(
                f"The model {self.name} failed on a batch that starts with {' / '.join(map(quoted, first))} "
                f"({cause_of(error)}). Check that `encode` fits it, or wrap a function that runs it."
            ) from error


def _rows(values: Tensor, batch: Batch, channel: int) -> Array:
    """(examples, time), from a tensor that has one number for each id of a channel."""
    return values.numpy().reshape(batch.ids[channel].shape)[: batch.size]
