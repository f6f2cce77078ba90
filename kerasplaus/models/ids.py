"""From words to the network's ids, the same in Python and in a SavedModel."""

from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.task import max_tokens, noun
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import EMPTY
from kerasplaus.data.vocabulary import UNKNOWN, Vocabulary
from kerasplaus.errors import KerasplausError, quoted

BUCKETS = 2**30  # for the hashes of unknown words


def require_short_enough(texts: Texts, *, align: bool, name: str = "") -> None:
    """Raise if a sentence is too long for our network. `align` is its setting, and `name` says whose texts they are.

    >>> require_short_enough(Texts.from_strings(["dog " * 3000, "A pet"], ("premise", "hypothesis")), align=False)
    """
    limit = max_tokens(texts.fields, align=align)
    too_long = np.argwhere(texts.lengths > limit)
    if not len(too_long):
        return
    example, field = too_long[0]
    which = name or f"{noun(texts.fields).title()} {example + 1}"  # a split's rows are not numbered as its files' are
    advice = "Shorten or remove it, or use a model that is not ours."
    if limit < (without := max_tokens(texts.fields, align=False)):
        advice = f"Shorten or remove it, or use a model trained with --no-align, which takes {without:,}."
    raise KerasplausError(
        f"{which}: the {texts.fields[field]} has {texts.lengths[example, field]:,} tokens, over this "
        f"network's limit of {limit:,}. It starts {quoted(texts.by_example(texts.originals)[example, field])}. {advice}"
    )


def token_ids(texts: Texts, vocabulary: Vocabulary) -> Array:
    """The flat ids of all the tokens."""
    ids = vocabulary.ids_of(texts.words)
    if len(unknown := np.flatnonzero(ids == UNKNOWN)):
        ids[unknown] = unknown_ids([texts.words[i].encode(errors="replace") for i in unknown], vocabulary)
    return ids[texts.codes]


def unknown_ids(words: Any, vocabulary: Vocabulary) -> Any:
    """An id past the vocabulary for each word, by a hash that TensorFlow promises never to change."""
    import tensorflow as tf  # an exported model uses the rest of this file, and runs without it

    words = tf.convert_to_tensor(words)
    own = len(vocabulary) + tf.cast(tf.strings.to_hash_bucket_fast(words, BUCKETS), tf.int32)
    return tf.where((words != EMPTY) & bool(vocabulary.unknown_scale), own, UNKNOWN)
