"""From words to the network's ids, the same in Python and in a SavedModel."""

import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.data.tokens import EMPTY
from kerasplaus.data.vocabulary import UNKNOWN, Vocabulary
from kerasplaus.layers.attention_parts import Tensor

_BUCKETS = 2**30


def token_ids(texts: Texts, vocabulary: Vocabulary) -> Array:
    """The flat ids of all the tokens."""
    ids = vocabulary.ids_of(texts.words)
    if len(unknown := np.flatnonzero(ids == UNKNOWN)):
        words = tf.constant([texts.words[i].encode(errors="replace") for i in unknown])
        ids[unknown] = unknown_ids(words, vocabulary)
    return ids[texts.codes]


def unknown_ids(words: Tensor, vocabulary: Vocabulary) -> Tensor:
    """An id past the vocabulary for each word, by a hash that TensorFlow promises never to change."""
    own = len(vocabulary) + tf.cast(tf.strings.to_hash_bucket_fast(words, _BUCKETS), tf.int32)
    return tf.where((words != EMPTY) & bool(vocabulary.unknown_scale), own, UNKNOWN)
