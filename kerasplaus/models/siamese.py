"""The BiLSTM with attention: siamese and with cross-attention for pairs."""

from collections.abc import Sequence

import keras
import tensorflow as tf
from keras import layers, ops

from kerasplaus.arrays import Array
from kerasplaus.backend import in_float32
from kerasplaus.data.task import NLI, PAIR, Task
from kerasplaus.data.vocabulary import PADDING
from kerasplaus.layers.alignment import WordAlignment
from kerasplaus.layers.attention import build_cross_attention
from kerasplaus.layers.attention_parts import Tensor, last_bidirectional_state
from kerasplaus.layers.packed_encoder import PackedEncoder
from kerasplaus.layers.rereader import Rereader
from kerasplaus.settings import Settings


@in_float32()
def build_network(
    settings: Settings,
    vocabulary_size: int,
    vector_size: int,
    task: Task = NLI,
    *,
    packed: bool | None = None,
    table_dtype: str = "float32",
    unknown_scale: float = 0.0,
    table_of: keras.Model | None = None,
) -> keras.Model:
    """The ids of each field, such as [premise ids, hypothesis ids] → the probability of each label.

    The options are those of `PackedEncoder`. They change how the model runs, not which weights it has. With
    `table_of`, it has no word table of its own, and uses that other network's.
    """
    inputs = [keras.Input((None,), dtype="int32", name=field) for field in task.fields]
    ids = named("ids", task.fields, inputs)
    masks = [ops.not_equal(each, PADDING) for each in ids]
    width = 2 * settings.units

    encode = PackedEncoder(  # one encoder for every field: the siamese part
        vocabulary_size,
        vector_size,
        settings.units,
        dropout=settings.dropout,
        packed=packed,
        train_vectors=settings.train_vectors,
        return_vectors=settings.align,
        table_dtype=table_dtype,
        unknown_scale=unknown_scale,
        name="encoder",
    )
    if table_of is not None:
        encode.embedding = table_of.get_layer("encoder").embedding
    encoded = encode(ids)
    states = named(
        "states", task.fields, _compare(settings, ids, masks, encoded, packed) if settings.align else encoded
    )

    last = layers.Lambda(last_bidirectional_state, output_shape=(width,), name="last_hidden_state")
    lasts = [last([h, mask]) for h, mask in zip(states, masks, strict=True)]

    # Each sentence is read in the light of the other one, and a single text in its own.
    weigh, pool = build_cross_attention(width, settings)
    queries = lasts[::-1]
    weights = named(
        "attention", task.fields, [weigh([h, m, q]) for h, m, q in zip(states, masks, queries, strict=True)]
    )
    vectors = [pool([h, alpha, own]) for h, alpha, own in zip(states, weights, lasts, strict=True)]
    if settings.align:
        p, q = vectors
        vectors += [ops.abs(p - q), p * q]

    features = layers.Concatenate(name="features")(vectors)
    hidden = layers.Dropout(settings.dropout, name="features_dropout")(features)
    hidden = layers.Dense(settings.hidden_units, activation=settings.activation, name="hidden")(hidden)
    logits = layers.Dense(len(task.labels), name="logits")(hidden)

    return keras.Model(
        inputs, layers.Softmax(name="probabilities")(logits), name="nli" if task == NLI else "classifier"
    )


def _compare(
    settings: Settings, ids: list[Tensor], masks: list[Tensor], encoded: list[Tensor], packed: bool | None
) -> list[Tensor]:
    """Set each token beside its counterpart in the other sentence, read the result, and compare once more."""
    states, vectors = zip(*encoded, strict=True)
    words = named("words", PAIR, list(map(layers.UnitNormalization(name="unit_vectors"), vectors)))

    def align(states: Sequence[Tensor], units: int, name: str) -> list[Tensor]:
        return WordAlignment(units, name=name)([list(sentence) for sentence in zip(ids, states, words, strict=True)])

    premise, hypothesis = align(states, settings.units, "alignment")
    reread = Rereader(settings.units, dropout=settings.dropout, packed=packed, name="rereader")
    read = reread([[premise, masks[0]], [hypothesis, masks[1]]])

    # People highlight a word together with its counterpart, so each token learns what was made of the other.
    again = align(read, 2 * settings.units, "second_alignment")
    return [read[0] + again[0], read[1] + again[1]]


def named(what: str, fields: tuple[str, ...], tensors: list[Tensor]) -> list[Tensor]:
    """A shared layer has an output for each field, and one name. These name each, as in `premise_attention`."""
    return [layers.Identity(name=f"{field}_{what}")(tensor) for field, tensor in zip(fields, tensors, strict=True)]


def named_outputs(model: keras.Model, what: str) -> list[Tensor]:
    """Each field's `ids`, `states`, `attention` or `words`, for building a view of the model.

    A view that starts in the middle takes `ids`, and never the model's own inputs: Keras would rewire those, and the
    model could then not be saved.
    """
    return [model.get_layer(f"{field.name}_{what}").output for field in model.inputs]


def attention_submodel(model: keras.Model) -> keras.Model:
    """The same inputs and weights → each field's α: the very maps that the classifier used."""
    return keras.Model(model.inputs, named_outputs(model, "attention"), name="attention")


def deciding_part(model: keras.Model) -> keras.Model:
    """The end of the model: each field's ids, then each one's states, then each one's α → the probabilities."""
    given = [each for what in ("ids", "states", "attention") for each in named_outputs(model, what)]
    return keras.Model(given, model.outputs[0])


def weights_in_order(model: keras.Model) -> list[keras.Variable]:
    """The order in which model folders store weights. Renaming a layer would change it, and so the format."""
    return sorted(model.weights, key=lambda weight: weight.path)


def assign_weights(model: keras.Model, values: Sequence[Array]) -> None:
    """`values` are as in `weights_in_order`."""
    for variable, value in zip(weights_in_order(model), values, strict=True):
        variable.assign(value)


def embedding_table(model: keras.Model) -> keras.Variable:
    return model.get_layer("encoder").embedding.embeddings


def per_field(model: keras.Model, dtype: str = "int32") -> list[tf.TensorSpec]:
    """Open shapes, so that a function is traced once and not for every sentence length."""
    return [tf.TensorSpec((None, None), dtype)] * len(model.inputs)
