"""Keras layers that read strings, as encoders: any such layer, a `TextVectorization`, and KerasHub's."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.classifiers.keras.encoders import SAMPLE, Encoder, Example, FunctionEncoder
from kerasplaus.classifiers.keras.piece_owners import UNREAD, Chunk, Link, Pieces, chunks_of, link
from kerasplaus.errors import KerasplausError
from kerasplaus.layers.attention_parts import Tensor


def encoder_of(encode: Any) -> Encoder:
    """The encoder for what `wrap` was given as `encode`."""
    if isinstance(encode, keras.layers.TextVectorization):
        return Vectorizer(encode)
    if not isinstance(encode, keras.Layer) or isinstance(encode, keras.layers.StringLookup | keras.layers.Hashing):
        return FunctionEncoder(encode)
    return (
        HubPreprocessor(encode) if hasattr(encode, "tokenizer") and hasattr(encode, "packer") else Preprocessor(encode)
    )


def as_tensor(strings: Sequence[str]) -> Tensor:
    """TensorFlow takes no lone surrogate, so that becomes a question mark."""
    return tf.constant([string.encode(errors="replace") for string in strings], tf.string)


class Preprocessor(Encoder):
    """A layer or a model from strings to a model's inputs."""

    def __init__(self, layer: keras.Layer) -> None:
        self.layer, short, long = layer, ("good",), (" ".join(SAMPLE),)
        result = layer(as_tensor(short))
        self.names = list(result) if isinstance(result, Mapping) else []
        # The parts that it pads to the longest text of a batch, and with what.
        both = enumerate(zip(self._arrays([short]), self._arrays([short, long]), strict=True))
        self._padding = {part: rows[0, -1] for part, (alone, rows) in both if alone.shape[1:] != rows.shape[1:]}
        [self.sample] = self.encode([SAMPLE[:1]])

    def encode(self, examples: Sequence[Example]) -> list[list[Array]]:
        arrays = self._arrays(examples)
        columns = [list(rows) for rows in arrays]
        if self._padding:
            is_real = np.any([arrays[part] != value for part, value in self._padding.items()], axis=0)
            lengths = (is_real * np.arange(1, is_real.shape[1] + 1)).max(axis=1, initial=0)
            for part in self._padding:
                columns[part] = [row[:length] for row, length in zip(columns[part], lengths, strict=True)]
        return [list(parts) for parts in zip(*columns, strict=True)]

    def chunks(self, texts: list[str], field: int, part: int) -> list[list[Chunk]]:
        return chunks_of(texts, lambda strings: self._split(strings, part))

    def _split(self, strings: list[str], part: int) -> list[Pieces]:
        special, rows = self.special_ids(part), self.encode([(string,) for string in strings])
        return [[each for each in parts[part].tolist() if each not in special] for parts in rows]

    def _arrays(self, examples: Sequence[Example]) -> list[Array]:
        result = self._call(tuple(map(as_tensor, zip(*examples, strict=True))))
        parts = [result[name] for name in self.names] or (result if isinstance(result, list | tuple) else [result])
        return [keras.ops.convert_to_numpy(part) for part in parts]

    def _call(self, fields: tuple[Tensor, ...]) -> Any:
        return self.layer(*fields)


class HubPreprocessor(Preprocessor):
    """A preprocessor of KerasHub, which takes one text or a pair."""

    def mask_padding(self) -> None:
        """Leave out the padding to `sequence_length`, for a model that takes no notice of it."""
        self._padding = dict.fromkeys(range(len(self.names)), 0)
        self._padding[self.names.index("token_ids")] = self.layer.tokenizer.pad_token_id

    def special_ids(self, part: int) -> set[int]:
        tokenizer = self.layer.tokenizer
        return {tokenizer.start_token_id, tokenizer.end_token_id, tokenizer.pad_token_id}

    def _call(self, fields: tuple[Tensor, ...]) -> Any:
        return self.layer(x=fields)  # without the keyword, it would take a pair for texts and their labels

    def _split(self, strings: list[str], part: int) -> list[Pieces]:
        special, rows = self.special_ids(part), self.layer.tokenizer(as_tensor(strings))
        return [[int(each) for each in row if int(each) not in special] for row in rows]


class Vectorizer(Preprocessor):
    """A `TextVectorization`, which may standardize and split in any way, and make n-grams."""

    def __init__(self, layer: keras.layers.TextVectorization) -> None:
        if not layer.get_vocabulary(include_special_tokens=False):
            raise KerasplausError(f"The TextVectorization {layer.name} has no vocabulary. Call its `adapt` first.")
        super().__init__(layer)

    def is_traceable(self, part: int) -> bool:
        return True

    def links(self, examples: Sequence[Example], part: int) -> Iterator[list[Link]]:
        """The ids are all n-grams of the first width, then all of the next. An n-gram belongs to each of its words."""
        config, texts = self.layer.get_config(), [text for (text,) in examples]
        ngrams, length = config["ngrams"] or 1, config["output_sequence_length"] or UNREAD
        widths = range(1, ngrams + 1) if isinstance(ngrams, int) else ngrams
        for words, chunks in zip(self._split(texts, part), self.chunks(texts, 0, part), strict=True):
            owners: list[set[int]] = [set() for _ in words]
            for place, token in link(words, chunks):
                if place != UNREAD and str(words[place]).strip():  # split into characters, a text has ids for spaces
                    owners[place].add(token)
            grams = [set().union(*owners[at : at + n]) for n in widths for at in range(len(words) - n + 1)]
            yield [(place if place < length else UNREAD, token) for place, own in enumerate(grams) for token in own]

    def _split(self, strings: list[str], part: int) -> list[Pieces]:
        """What it looks up, before it makes n-grams. Keras has no public way to ask for that."""
        config = self.layer.get_config()
        splitter = keras.layers.TextVectorization(standardize=config["standardize"], split=config["split"])
        split = splitter._preprocess(as_tensor(strings))
        rows = split.to_list() if isinstance(split, tf.RaggedTensor) else split.numpy().reshape(len(strings), -1)
        return [[word.decode(errors="replace") for word in row] for row in rows]
