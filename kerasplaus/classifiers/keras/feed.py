"""Making batches for a user's Keras model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encoders import ENCODED_AT_ONCE, Example
from kerasplaus.classifiers.keras.inputs import Source
from kerasplaus.classifiers.keras.preprocessors import as_tensor
from kerasplaus.data.batches import batches_by_length
from kerasplaus.data.texts import Texts

_UNKNOWN_WORD, _UNKNOWN_ID = "xqzv", 1


@dataclass
class Feed:
    """How one model gets its examples. It never gets a row of only padding, which gives NaN or stops cuDNN."""

    inputs: Any  # a `Source` for each, as the model takes them
    is_masked: bool  # whether padding changes nothing
    rows: list[Source] = field(default_factory=list)  # the ids of words, which the model is given or will make
    shortest: dict[Source, int] = field(default_factory=dict)  # what a convolution needs
    room: int = 8192  # how many ids go into a batch
    blank: str = ""  # the characters that make no ids, in a model of strings whose `rows` we cannot see

    def batches(self, texts: Texts, copies: int = 1) -> Iterator[tuple[Array, Array, Any, list[Array]]]:
        """Each example `copies` times: the number of each row's example and copy, the model's inputs, and the `rows`.

        Unless the model masks its padding, only examples of one shape share a batch. So each gets the answer that it
        would get alone.
        """
        strings, lengths = texts.strings(), texts.examples.lengths
        for part in np.split(np.argsort(lengths), range(ENCODED_AT_ONCE, len(texts), ENCODED_AT_ONCE)):
            columns = self._filled_columns([strings[number] for number in part])
            groups = defaultdict(list)
            for place, values in enumerate(zip(*columns.values(), strict=True)):
                groups[tuple(self._kind_of(each) for each in values if not isinstance(each, str))].append(place)
            sizes = np.max([list(map(len, columns[row])) for row in self.rows] or [lengths[part].tolist()], axis=0)
            for alike in groups.values():
                places = np.repeat(alike, copies)
                for batch in batches_by_length(sizes[places], self.room // max(len(self.rows), 1)):
                    stacked = {source: _stacked(source, column, places[batch]) for source, column in columns.items()}
                    inputs = keras.tree.map_structure(stacked.get, self.inputs)
                    yield part[places[batch]], batch % copies, inputs, [stacked[row] for row in self.rows]

    def _kind_of(self, values: Array) -> object:
        """What the examples of a batch have in common. Even masked padding takes time, so it is kept under half."""
        return max(len(values) - 1, 7).bit_length() if self.is_masked else values.shape

    def _filled_columns(self, examples: list[Example]) -> dict[Source, list[Any]]:
        """As `_columns`, but a text of which no ids are made is read as one unknown word."""
        columns = self._columns(examples)
        for number, example in enumerate(examples):
            blank = {row.field for row in self.rows if not np.count_nonzero(columns[row][number])}
            blank |= {place for place, text in enumerate(example) if self.blank and not text.strip(self.blank)}
            if blank:
                filled = [f"{text} {_UNKNOWN_WORD}" if blank & {f, None} else text for f, text in enumerate(example)]
                for source, [value] in self._columns([tuple(filled)]).items():
                    if self._ids_of(source) and not value.any():  # the encoder drops unknown words
                        value = np.pad([_UNKNOWN_ID], (0, len(value) - 1))
                    columns[source][number] = value
        return columns

    def _columns(self, examples: list[Example]) -> dict[Source, list[Any]]:
        """Each source's value for each example."""
        encoded, columns = {}, {}
        for source in dict.fromkeys([*keras.tree.flatten(self.inputs), *self.rows]):
            if source.encoder is None:
                columns[source] = [text for (text,) in source.texts_in(examples)]
                continue
            if (key := (source.encoder, source.field)) not in encoded:
                encoded[key] = source.encoder.encode(source.texts_in(examples))
            shortest = max(map(self.shortest.__getitem__, self._ids_of(source)), default=1)
            values = [np.atleast_1d(parts[source.part]) for parts in encoded[key]]
            columns[source] = [_resized(each, source.width or max(len(each), shortest)) for each in values]
        return columns

    def _ids_of(self, source: Source) -> list[Source]:
        """The row that this source is, or that it is the mask of."""
        siblings = [row for row in self.rows if (row.encoder, row.field) == (source.encoder, source.field)]
        sample = source.encoder.sample if siblings else []
        return [row for row in siblings if row == source or np.array_equal(sample[source.part], sample[row.part] != 0)]


def _stacked(source: Source, column: list[Any], places: Array) -> Any:
    """These values of a column as one batch, padded at the end."""
    values = [column[place] for place in places.tolist()]
    longest = max(map(len, values))
    batch = np.array([_resized(each, longest) for each in values]) if source.encoder else as_tensor(values)[:, None]
    if source.spec is None:
        return batch
    return tf.cast(batch if source.spec.shape.rank > 1 else batch[:, 0], source.spec.dtype)


def _resized(values: Array, length: int) -> Array:
    """Cut at the end, or padded there with zeros."""
    if len(values) >= length:
        return values[:length]
    resized = np.zeros((length, *values.shape[1:]), values.dtype)
    resized[: len(values)] = values
    return resized
