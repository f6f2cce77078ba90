"""The siamese BiLSTM with cross-attention."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from kerasplaus.data.examples import LABELS
from kerasplaus.data.texts import SIDES
from kerasplaus.data.vocabulary import PADDING
from kerasplaus.layers.alignment import WordAlignment
from kerasplaus.layers.attention import build_cross_attention
from kerasplaus.layers.attention_parts import Tensor, last_bidirectional_state
from kerasplaus.layers.packed_encoder import PackedEncoder
from kerasplaus.layers.rereader import Rereader
from kerasplaus.settings import Settings


def build_nli_model(
    settings: Settings,
    vocabulary_size: int,
    vector_size: int,
    *,
    packed: bool | None = None,
    table_dtype: str = "float32",
) -> keras.Model:
    """[premise ids, hypothesis ids] → the probabilities of entailment, neutral and contradiction.

    `packed` and `table_dtype` are those of `PackedEncoder`. They change how the model runs, not which weights it has.
    """
    premise, hypothesis = (keras.Input((None,), dtype="int32", name=side) for side in SIDES)
    premise_mask, hypothesis_mask = ops.not_equal(premise, PADDING), ops.not_equal(hypothesis, PADDING)
    width = 2 * settings.units

    encode = PackedEncoder(  # one encoder for both sentences: the siamese part
        vocabulary_size,
        vector_size,
        settings.units,
        dropout=settings.dropout,
        packed=packed,
        train_vectors=settings.train_vectors,
        return_vectors=settings.align,
        table_dtype=table_dtype,
        name="encoder",
    )
    encoded = encode([premise, hypothesis])
    if settings.align:
        encoded = _compare(settings, [premise, hypothesis], [premise_mask, hypothesis_mask], encoded, packed)
    premise_states, hypothesis_states = _named("states", *encoded)

    last = layers.Lambda(last_bidirectional_state, output_shape=(width,), name="last_hidden_state")
    premise_last, hypothesis_last = last([premise_states, premise_mask]), last([hypothesis_states, hypothesis_mask])

    # Each sentence is read in the light of the other one.
    weigh, pool = build_cross_attention(width, settings)
    premise_weights, hypothesis_weights = _named(
        "attention",
        weigh([premise_states, premise_mask, hypothesis_last]),
        weigh([hypothesis_states, hypothesis_mask, premise_last]),
    )
    p = pool([premise_states, premise_weights, premise_last])
    q = pool([hypothesis_states, hypothesis_weights, hypothesis_last])

    features = layers.Concatenate(name="features")([p, q, ops.abs(p - q), p * q] if settings.align else [p, q])
    hidden = layers.Dropout(settings.dropout, name="features_dropout")(features)
    hidden = layers.Dense(settings.hidden_units, activation=settings.activation, name="hidden")(hidden)
    logits = layers.Dense(len(LABELS), name="logits")(hidden)

    return keras.Model([premise, hypothesis], layers.Softmax(name="probabilities")(logits), name="nli")


def _compare(
    settings: Settings, ids: list[Tensor], masks: list[Tensor], encoded: list[Tensor], packed: bool | None
) -> list[Tensor]:
    """Set each token beside its counterpart in the other sentence, read the result, and compare once more."""
    states, vectors = zip(*encoded, strict=True)
    words = _named("words", *map(layers.UnitNormalization(name="unit_vectors"), vectors))

    def align(states: Sequence[Tensor], units: int, name: str) -> list[Tensor]:
        return WordAlignment(units, name=name)([list(sentence) for sentence in zip(ids, states, words, strict=True)])

    premise, hypothesis = align(states, settings.units, "alignment")
    reread = Rereader(settings.units, dropout=settings.dropout, packed=packed, name="rereader")
    read = reread([[premise, masks[0]], [hypothesis, masks[1]]])

    # People highlight a word together with its counterpart, so each token learns what was made of the other.
    again = align(read, 2 * settings.units, "second_alignment")
    return [read[0] + again[0], read[1] + again[1]]


def _named(what: str, *tensors: Tensor) -> list[Tensor]:
    """A shared layer has two outputs and one name. These name each, as `premise_…` and `hypothesis_…`."""
    return [layers.Identity(name=f"{side}_{what}")(tensor) for side, tensor in zip(SIDES, tensors, strict=True)]


def named_outputs(model: keras.Model, what: str) -> list[Tensor]:
    """The premise's and the hypothesis's `states`, `attention` or `words`, for building a view of the model."""
    return [model.get_layer(f"{side}_{what}").output for side in SIDES]


def attention_submodel(model: keras.Model) -> keras.Model:
    """The same inputs and weights → [premise α, hypothesis α]: the very maps that the classifier used."""
    return keras.Model(model.inputs, named_outputs(model, "attention"), name="attention")


def weights_in_order(model: keras.Model) -> list[keras.Variable]:
    """The order in which model folders store weights. Renaming a layer would change it, and so the format."""
    return sorted(model.weights, key=lambda weight: weight.path)


def embedding_table(model: keras.Model) -> keras.Variable:
    return model.get_layer("encoder").embedding.embeddings
