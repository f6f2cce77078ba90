"""A selector and a reader as one Keras model."""

import keras

from kerasplaus.backend import in_float32
from kerasplaus.layers.keep_spans import KeepSpans
from kerasplaus.models.views import named


@in_float32()
def join_passes(selector: keras.Model, reader: keras.Model, threshold: float) -> keras.Model:
    """Each field's ids → the reader's probabilities on the words that the selector keeps.

    `named_outputs` finds each field's `attention`, and as `kept` the two outputs of its `KeepSpans`.
    """
    fields = tuple(each.name for each in reader.inputs)
    ids = [keras.Input(each.shape[1:], dtype="int32", name=each.name) for each in reader.inputs]
    attention = named("attention", fields, keras.tree.flatten(selector(ids)))
    kept_ids = [
        KeepSpans(threshold, name=f"{field}_kept")([own, weights])[0]
        for field, own, weights in zip(fields, ids, attention, strict=True)
    ]
    return keras.Model(ids, reader(kept_ids), name="spans_only")
