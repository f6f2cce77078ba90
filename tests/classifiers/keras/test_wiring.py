"""Each map is the right one, or is withheld with the true cause."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, ops
from keras_toys import (
    LABELS,
    Subclass,
    assert_close,
    encode,
    id_input,
    mean_model,
    mean_steps,
    randomised,
    row,
    vectorizer,
    weights_of,
)

from kerasplaus import Attention3D, KerasplausError, wrap

PAIR = ("a dog runs the park", "it isnt good")


def cross_attention(reader, order, seed):
    """No mask, one fixed length, and each sentence's query comes from the other."""
    inputs, embedding = [id_input(6), id_input(6)], layers.Embedding(12, 4)
    states, weigh = [reader(embedding(each)) for each in inputs], layers.Softmax(name="attention_weight")
    maps = {f: weigh(ops.einsum("btw,bw->bt", states[f], ops.mean(states[1 - f], axis=1))) for f in order}
    vectors = layers.Concatenate()([ops.einsum("bt,btw->bw", maps[f], states[f]) for f in order])
    return randomised(keras.Model(inputs, [layers.Dense(2, "softmax")(vectors), maps[0], maps[1]]), seed)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(
    "reader",
    [
        lambda: layers.Dense(4, "tanh"),
        lambda: layers.Conv1D(4, 3, padding="same"),
        pytest.param(lambda: layers.Bidirectional(layers.LSTM(2, return_sequences=True)), marks=pytest.mark.slow),
    ],
    ids=["dense", "convolution", "BiLSTM"],
)
def test_an_unmasked_pair_of_fixed_length_gives_each_sentence_its_own_map(reader, order):
    network = cross_attention(reader(), order, seed=order[0])
    _, premise, hypothesis = (each.numpy()[0] for each in network([row(text, 6) for text in PAIR]))
    expected = np.concatenate([premise[:5] / premise[:5].sum(), hypothesis[:3] / hypothesis[:3].sum()])
    assert_close(weights_of(wrap(network, LABELS, encode=encode), PAIR, "attention"), expected)


@pytest.mark.parametrize("mask_zero", [False, True])
def test_one_attention_layer_may_serve_both_sentences_in_either_order(mask_zero):
    inputs, embedding = [id_input(6), id_input(6)], layers.Embedding(12, 4, mask_zero=mask_zero)
    attention = Attention3D(3, return_weights=True)
    (q, hypothesis), (p, premise) = (attention(embedding(each)) for each in reversed(inputs))
    network = randomised(keras.Model(inputs, [layers.Dense(2, "softmax")(q - p), premise, hypothesis]))
    expected = network([row(text, 6) for text in PAIR])[2].numpy()[0, :3]
    assert_close(weights_of(wrap(network, LABELS, encode=encode), PAIR, "attention")[5:], expected / expected.sum())


def test_maps_that_lie_over_both_sentences_alike_are_withheld():
    inputs, embedding = [id_input(6), id_input(6)], layers.Embedding(12, 4)
    both = embedding(inputs[0]) + embedding(inputs[1])
    network = keras.Model(inputs, layers.Dense(2, "softmax")(Attention3D(3)(both) + Attention3D(3)(both)))
    assert "nothing shows which" in wrap(randomised(network), LABELS, encode=encode).why_not("attention")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda: layers.Conv1D(4, 2), "one weight for each id"),
        (lambda: layers.SimpleRNN(4, return_sequences=True, go_backwards=True), "reverse order"),
    ],
)
def test_attention_that_is_not_over_the_words_in_their_order_is_withheld(step, cause):
    steps = [id_input(), layers.Embedding(12, 4), step(), Attention3D(3), layers.Dense(2, "softmax")]
    model = wrap(keras.Sequential(steps), LABELS, encode=encode)
    assert cause in model.why_not("attention") and model.offers("gradients")


def test_an_embedding_of_other_ids_withholds_the_gradients():
    ids = id_input()
    vectors = layers.Embedding(12, 4)(ids) + layers.Embedding(12, 4)(ops.flip(ids, axis=1))
    network = keras.Model(ids, layers.Dense(2, "softmax")(layers.GlobalAveragePooling1D()(vectors)))
    assert "reads other ids" in wrap(network, LABELS, encode=encode).why_not("gradients")


def test_a_text_that_is_changed_before_the_vectorizer_gets_no_map_on_the_wrong_words():
    def cleaning(pattern):
        clean = layers.Lambda(lambda text: tf.strings.regex_replace(text, pattern, " "), output_shape=())
        steps = Subclass([clean, vectorizer(), *mean_steps()])
        steps(tf.constant(["a dog"]))
        return wrap(steps, LABELS)

    assert "standardize" in cleaning("<br />").why_not("gradients")
    with pytest.raises(KerasplausError, match="cannot be traced"):
        weights_of(cleaning("@[a-z]+"), "@ann a dog", "gradient")


def test_a_call_under_tf_function_has_probabilities_and_says_why_no_more():
    class Compiled(Subclass):
        @tf.function
        def call(self, values):
            return self.steps[2](self.steps[1](self.steps[0](values)))

    network = Compiled([layers.Embedding(12, 4), Attention3D(3), layers.Dense(2, "softmax")])
    expected = network(row("a dog"))
    model = wrap(network, LABELS, encode=encode)
    assert_close(model.predict(["a dog"]), expected)
    assert "tf.function" in model.why_not("gradients") and "tf.function" in model.why_not("attention")
    assert_close(network(row("a dog"), training=False), expected)


def test_a_gradient_that_is_stopped_is_not_reported_as_zero():
    embedding, *rest = mean_steps(mask_zero=False)
    network = keras.Sequential([id_input(), embedding, layers.Lambda(ops.stop_gradient), *rest])
    with pytest.raises(KerasplausError, match="no gradient reaches"):
        weights_of(wrap(network, LABELS, encode=encode), "a dog", "gradient")


def test_a_call_that_needs_numpy_has_every_map():
    class StepByStep(Subclass):
        def call(self, values):
            return super().call(tf.constant(values.numpy()))

    plain = mean_model()
    models = [wrap(network, LABELS, encode=encode) for network in (plain, StepByStep(plain.layers))]
    assert_close(*(weights_of(model, "a good dog", "gradient") for model in models))
