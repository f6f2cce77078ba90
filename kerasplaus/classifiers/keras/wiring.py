"""How a user's Keras model is wired: which `Embedding` reads which ids, and which attention map lies over which.

It is read from trial runs. Where those leave two readings, the map is withheld, with the cause.
"""

from collections.abc import Callable
from functools import cached_property

import keras
import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encoder import PADDING
from kerasplaus.classifiers.keras.feeding import OWN_INPUTS, trial_examples
from kerasplaus.classifiers.keras.feeds import ArrayFeed, Feed
from kerasplaus.classifiers.keras.passes import Passes, Seen, is_attention, is_embedding
from kerasplaus.classifiers.keras.taps import layers_in, layers_out_of_sight
from kerasplaus.data.tokens import tokenize
from kerasplaus.errors import KerasplausError, listed

_PLAIN, _BACKWARDS = 0, 2  # among the trial examples
_NUDGED_PLACES, _DRAWS = 8, 32
_CLEAR_LEAD = 1.5  # in the logarithm of a squared change, so about twice the change
_NO_CHANGE = 1e-10  # a squared change in a weight's logarithm that rounding could have made


class Unavailable(Exception):
    """A kind of map cannot be had. The message is the cause."""


class Wiring:
    """What the trial examples show of one model.

    Attributes:
        seen: the pass on the trial examples.
        readers: for each call of an `Embedding` on the ids of a channel, that channel.
    """

    def __init__(self, model: keras.Layer, feed: Feed, passes: Passes) -> None:
        self._model, self._feed, self._passes = model, feed, passes
        self._examples = trial_examples(feed)
        self._batch = feed.batch_of(self._examples)
        self.seen = passes.forward(self._batch.inputs)
        self.readers: dict[int, int] = {}
        for call, ids in enumerate(self.seen.ids):
            for channel, rows in enumerate(self._batch.ids):
                if np.array_equal(ids, rows):
                    self.readers.setdefault(call, channel)

    def require_two_sentences(self, name: str) -> None:
        """Refuse two inputs that were taken for a pair, if only one of them is looked up in a table of words."""
        feed = self._feed
        if not isinstance(feed, ArrayFeed) or feed.field_count == feed.encoders[0].field_count or not self.readers:
            return
        sizes = [0, 0]
        for call, channel in self.readers.items():
            sizes[channel] = max(sizes[channel], int(self.seen.table_sizes[call]))
        if 2 * min(sizes) <= max(sizes):
            names = listed([each.name for each in feed.form.inputs])
            raise KerasplausError(
                f"{name} reads only one of its inputs {names} as words, so they are no pair. {OWN_INPUTS}"
            )

    def require_gradients(self) -> None:
        """Raise `Unavailable` unless every way from the words to the answer leads through the `readers`."""
        self._require_in_sight(is_embedding, "Embedding", "it has no Embedding layer", len(self.seen.ids))
        for call, ids in enumerate(self.seen.ids):
            has_rows = ids.shape.rank > 0 and len(ids) == len(self._batch.inputs[0])
            if call not in self.readers and has_rows and not np.array_equal(ids[_PLAIN], ids[_BACKWARDS]):
                raise Unavailable(self._other_ids())
        if set().union(*map(self._fields_in, self.readers.values())) != set(range(self._feed.field_count)):
            raise Unavailable(self._other_ids())

    def find_maps(self) -> dict[int, int]:
        """For each channel that has a map, the call of an attention layer that gives it. Later calls come first."""
        missing = "it has no Attention3D, and no layer whose name ends in attention_weight"
        self._require_in_sight(is_attention, "attention layer", missing, len(self.seen.maps))
        if _reverses_its_states(self._model):
            raise Unavailable("a recurrent layer with go_backwards=True gives its states in reverse order")
        if self.seen.ids and not self.readers:
            raise Unavailable(self._other_ids())

        channels = sorted(set(self.readers.values())) or range(len(self._feed.channels))
        maps, left = {}, set(range(self._feed.field_count))
        for call in reversed(range(len(self.seen.maps))):
            fitting = [each for each in channels if np.size(self.seen.maps[call]) == self._batch.ids[each].size]
            if fitting:
                channel = fitting[0] if len(fitting) == 1 else self._channel_under(call, fitting)
                if self._fields_in(channel) <= left:
                    maps[channel] = call
                    left -= self._fields_in(channel)
            if not left:
                return maps
        if maps:
            raise Unavailable("only one sentence of the pair has an attention map")
        raise Unavailable("its attention layer does not give one weight for each id, as after a convolution or pooling")

    def _require_in_sight(self, is_kind: Callable[[keras.Layer], bool], kind: str, missing: str, calls: int) -> None:
        layers = layers_in(self._model)
        if any(map(is_kind, layers_out_of_sight(self._model))):
            raise Unavailable(f"its {kind} runs inside a `call` under tf.function. Remove that decorator")
        if not any(map(is_kind, layers)):
            is_sealed = any(isinstance(layer, keras.layers.TFSMLayer) for layer in layers)
            raise Unavailable("the layers inside a TFSMLayer cannot be seen" if is_sealed else missing)
        if not calls:
            raise Unavailable(f"its {kind} is not called, or only inside a tf.function or a loop, or on ragged ids")

    def _other_ids(self) -> str:
        if isinstance(self._feed, ArrayFeed):
            return "an Embedding in it reads other ids than those that `encode` gives"
        return (
            "an Embedding in it reads other ids than a TextVectorization makes of the text as it is. Do any cleaning "
            "in the vectoriser's `standardize`"
        )

    def _fields_in(self, number: int) -> set[int]:
        """The fields whose words are in a channel. An encoder of both may give each a channel of its own."""
        channel, example = self._feed.channels[number], self._examples[_PLAIN]
        [origins] = self._feed.origins(number, [example])
        if origins.is_untraced:
            raise Unavailable("its ids cannot be traced to words, since a word has other ids alone than in a text")
        if len(channel.fields) == 1 or not origins.pairs:
            return set(channel.fields)
        return {int(token >= len(tokenize(example[0]))) for _, token in origins.pairs}

    def _channel_under(self, call: int, channels: list[int]) -> int:
        """Which of several channels of one width a map lies over. It may well depend on all of them."""
        weights = self.seen.maps[call].numpy().reshape(len(self._batch.inputs[0]), -1)
        masked_alike = [each for each in channels if np.array_equal(weights > 0, self._batch.ids[each] != PADDING)]
        if len(masked_alike) == 1 and not weights.all():
            return masked_alike[0]

        places = np.flatnonzero(weights[_PLAIN] > 0)[:_NUDGED_PLACES]
        changes = {each: self._changes(call, each, places) for each in channels}
        moving = [each for each in channels if changes[each].max(initial=0) > 100 * _NO_CHANGE]
        if len(moving) == 1:
            return moving[0]
        # A word of the map's own sentence moves its own weight most. One of the other sentence has no such favourite.
        leads = {each: np.log(changes[each]).diagonal().mean() - np.log(changes[each]).mean() for each in moving}
        ranked = sorted(moving, key=leads.__getitem__, reverse=True)
        if ranked and leads[ranked[0]] > max(leads[ranked[1]], 0) + _CLEAR_LEAD:
            return ranked[0]
        raise Unavailable(
            "its inputs have one fixed length, and nothing shows which of them a map lies over. Mask the padding, or "
            "give the inputs the shape (None,)"
        )

    def _changes(self, call: int, channel: int, places: Array) -> Array:
        """(places, places): how far noise in the word vector at one place moves the map at each, as a mean square."""
        size = 1 + len(places) * _DRAWS  # the first row gets no noise
        encoded = self._feed.encode(self._examples)
        batch = self._feed.stack([encoded[_PLAIN]] * size + encoded)  # the others keep the batch at its width
        noisy = [np.zeros(ids.shape, np.float32) for ids in batch.ids]
        noisy[channel][np.arange(1, size), np.repeat(places, _DRAWS)] = 1
        weights = self._nudged(batch.inputs, noisy).maps[call].numpy().reshape(len(noisy[channel]), -1)
        logs = np.log(np.maximum(weights[:size, places], 1e-30))
        moves = logs[1:] - logs[0]
        moves -= np.median(moves, axis=1, keepdims=True)  # a softmax moves all weights when one score moves
        squares = np.square(moves).reshape(len(places), _DRAWS, len(places))
        return squares.mean(axis=1) + _NO_CHANGE

    @cached_property
    def _nudged(self) -> Callable[..., Seen]:
        return self._passes.build_nudged(self.readers, len(self._feed.channels))


def _reverses_its_states(model: keras.Layer) -> bool:
    """`Bidirectional` turns the states of its backward layer round again."""
    layers = layers_in(model)
    turned = [each for layer in layers if isinstance(layer, keras.layers.Bidirectional) for each in layers_in(layer)]
    recurrent = [layer for layer in layers if isinstance(layer, keras.layers.RNN) and layer not in turned]
    return any(layer.go_backwards and layer.return_sequences for layer in recurrent)
