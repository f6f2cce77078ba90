"""Making batches for a user's Keras model, and keeping track of the rows of ids in them."""

import string
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encoder import Encoder, Example, as_tensor
from kerasplaus.classifiers.keras.inputs import Form
from kerasplaus.classifiers.keras.piece_owners import Origins
from kerasplaus.data.batches import in_parts
from kerasplaus.data.texts import Texts
from kerasplaus.layers.attention_parts import Tensor

_ROOM = 16_384  # ids in a batch
_ENCODED_AT_ONCE = 4096  # examples
_UNKNOWN_WORD = "xqzv"


@dataclass(frozen=True)
class Channel:
    """One row of ids for each example, which the model may look up: one part of what an encoder makes of some fields.

    Most models have one for each field. BERT has one for both, and a model of words and characters two for each.
    """

    encoder: Encoder
    fields: tuple[int, ...]
    part: int
    width: int | None = None  # where the model's input cuts it off


@dataclass(frozen=True)
class Encoded:
    """One example: a value for each input of the model, and its ids in each channel."""

    inputs: Sequence[Array | str]
    rows: Sequence[Array]


@dataclass(frozen=True)
class Batch:
    """The model's inputs, and the (batch, time) ids in each channel. Rows after the first `size` are no examples."""

    size: int
    inputs: list[Tensor]
    ids: list[Array]


class Feed(ABC):
    """One way to give examples to a model. It never makes a row of only padding, which gives NaN or stops cuDNN.

    Attributes:
        form: the model's inputs.
        field_count: 1 for single texts, 2 for pairs.
        channels: the rows of ids that the model is given, or is expected to make.
        encoders: all that it uses.
        shortest: what a shorter text is padded to, as a convolution needs.
        room: about how many ids go into a batch.
    """

    form: Form
    field_count: int
    channels: list[Channel]
    encoders: list[Encoder]
    shortest = 1
    room = _ROOM

    @abstractmethod
    def encode(self, examples: Sequence[Example]) -> list[Encoded]:
        """Each example as it would be if it came alone."""

    @abstractmethod
    def stack(self, encoded: Sequence[Encoded]) -> Batch:
        """Shorter examples are padded at the end."""

    def batch_of(self, examples: Sequence[Example]) -> Batch:
        return self.stack(self.encode(examples))

    def origins(self, number: int, examples: Sequence[Example]) -> Iterator[Origins]:
        """For each example, which token each id of this channel came from."""
        channel = self.channels[number]
        for part in in_parts(np.ones(len(examples), int), _ENCODED_AT_ONCE):
            chosen = _only(channel.fields, examples[part[0] : part[-1] + 1])
            for origins in channel.encoder.origins(chosen, channel.part):
                kept = [pair for pair in origins.pairs if channel.width is None or pair[0] < channel.width]
                yield replace(origins, pairs=kept, is_cut=origins.is_cut or len(kept) < len(origins.pairs))

    def batches(self, texts: Texts, copies: int = 1) -> Iterator[tuple[Array, Array, Batch]]:
        """Each example `copies` times: for each row the number of its example, that of its copy, and the batch.

        Only examples of one shape share a batch. So we add no padding, and even a model that does not mask it gives
        each example the answer that it gives it alone.
        """
        strings, lengths = texts.strings(), texts.examples.lengths
        by_length = np.argsort(lengths, kind="stable")
        for part in in_parts(np.ones(len(texts), int), _ENCODED_AT_ONCE):
            numbers = by_length[part].tolist()
            encoded = dict(zip(numbers, self.encode([strings[number] for number in numbers]), strict=True))
            by_shape = defaultdict(list)
            for number, each in encoded.items():
                by_shape[tuple(getattr(values, "shape", ()) for values in [*each.inputs, *each.rows])].append(number)
            for alike in by_shape.values():
                examples = np.repeat(alike, copies)
                sizes = np.maximum(lengths[examples], sum(map(len, encoded[alike[0]].rows)))
                for rows in in_parts(sizes, self.room):
                    yield examples[rows], rows % copies, self.stack([encoded[number] for number in examples[rows]])


class ArrayFeed(Feed):
    """For a model that takes what `encode` makes.

    Args:
        form: the model's inputs.
        encoder: the user's.
        sources: for each input, the fields that the encoder reads, and which of its parts is meant.
        has_ids: whether whole numbers are ids. To a model that looks nothing up they are counts.
    """

    def __init__(
        self, form: Form, encoder: Encoder, sources: list[tuple[tuple[int, ...], int]], *, has_ids: bool
    ) -> None:
        self.form, self.encoders, self._encoder, self._sources = form, [encoder], encoder, sources
        self.field_count = 1 + max(max(fields) for fields, _ in sources)
        self._id_inputs = [n for n, (_, part) in enumerate(sources) if has_ids and part in encoder.id_parts]
        self.channels = [Channel(encoder, *sources[n], form.inputs[n].width) for n in self._id_inputs]

    def encode(self, examples: Sequence[Example]) -> list[Encoded]:
        parts = {fields: self._parts(_only(fields, examples)) for fields in dict(self._sources)}
        columns = [
            [self._fitted(each[part], wanted.width) for each in parts[fields]]
            for (fields, part), wanted in zip(self._sources, self.form.inputs, strict=True)
        ]
        return [Encoded(each, [each[number] for number in self._id_inputs]) for each in zip(*columns, strict=True)]

    def stack(self, encoded: Sequence[Encoded]) -> Batch:
        arrays = [_stacked(column) for column in zip(*(each.inputs for each in encoded), strict=True)]
        inputs = [
            tf.constant(array.astype(spec.dtype.as_numpy_dtype))
            for array, spec in zip(arrays, self.form.specs, strict=True)
        ]
        return Batch(len(encoded), inputs, [arrays[number] for number in self._id_inputs])

    def _parts(self, examples: list[Example]) -> list[list[Array]]:
        encoded = self._encoder.encode(examples)
        for number, parts in enumerate(encoded):
            if not all(parts[channel.part].any() for channel in self.channels):
                encoded[number] = self._encoder.encode_blank(examples[number])
        return encoded

    def _fitted(self, values: Array, width: int | None) -> Array:
        if not values.ndim:
            return values.reshape(1) if width == 1 else values
        return _resized(values, width or max(len(values), self.shortest))


class StringFeed(Feed):
    """For a model that takes strings. The `encoders` are the vectorisers in it, which tell us what ids it will make.

    Attributes:
        blank: the characters of which it makes no ids, where it has no vectoriser that we can ask.
    """

    def __init__(self, form: Form, encoders: list[Encoder], fields: list[int]) -> None:
        self.form, self.encoders, self._field_of_input, self.field_count = form, encoders, fields, len(fields)
        self.channels = [
            Channel(encoder, (field,), part)
            for encoder in encoders
            for field in range(self.field_count)
            for part in encoder.id_parts
        ]
        self.blank = "" if encoders else string.whitespace

    def encode(self, examples: Sequence[Example]) -> list[Encoded]:
        encoded = self._encode(examples)
        for number, example in enumerate(examples):
            rows = zip(self.channels, encoded[number].rows, strict=True)
            blank = {channel.fields[0] for channel, row in rows if not row.any()}
            if self.blank:
                blank |= {field for field, text in enumerate(example) if not text.strip(self.blank)}
            if blank:
                filled = [f"{text} {_UNKNOWN_WORD}" if f in blank else text for f, text in enumerate(example)]
                [encoded[number]] = self._encode([tuple(filled)])
        return encoded

    def stack(self, encoded: Sequence[Encoded]) -> Batch:
        size = len(encoded)
        if self.shortest > 1:  # the model pads to the longest text, so one is added that is just long enough
            encoded = [*encoded, *self._encode([(("x " * self.shortest)[: self.shortest],) * self.field_count])]
        columns = zip(*(each.inputs for each in encoded), strict=True)
        inputs = [
            tf.reshape(as_tensor(list(map(str, column))), (-1, 1) if wanted.shape else (-1,))
            for column, wanted in zip(columns, self.form.inputs, strict=True)
        ]
        return Batch(size, inputs, [_stacked(rows) for rows in zip(*(each.rows for each in encoded), strict=True)])

    def _encode(self, examples: Sequence[Example]) -> list[Encoded]:
        columns = [
            [parts[channel.part] for parts in channel.encoder.encode(_only(channel.fields, examples))]
            for channel in self.channels
        ]
        return [
            Encoded([example[field] for field in self._field_of_input], [column[number] for column in columns])
            for number, example in enumerate(examples)
        ]


def _only(fields: tuple[int, ...], examples: Sequence[Example]) -> list[Example]:
    return [tuple(example[field] for field in fields) for example in examples]


def _resized(values: Array, length: int) -> Array:
    """Cut at the end, or padded there with zeros."""
    if len(values) >= length:
        return values[:length]
    resized = np.zeros((length, *values.shape[1:]), values.dtype)
    resized[: len(values)] = values
    return resized


def _stacked(rows: Sequence[Array]) -> Array:
    if not rows[0].ndim:
        return np.array(rows)
    longest = max(map(len, rows))
    return np.array([_resized(row, longest) for row in rows])
