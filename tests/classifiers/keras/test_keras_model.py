import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, ops
from keras_toys import LABELS, WORDS, assert_close, encode, id_input, mean_model, randomised, row, weights_of
from toys import probe_of

import kerasplaus
from kerasplaus import wrap
from kerasplaus.data.task import SINGLE
from kerasplaus.data.texts import Texts
from kerasplaus.maps.gradients import integrated_gradients_map

pytestmark = pytest.mark.slow


def classifier(length=None):
    ids = keras.Input((length,), dtype="int32")
    mask = ops.not_equal(ids, 0)
    states = layers.LSTM(3, return_sequences=True)(layers.Embedding(10, 4)(ids), mask=mask)
    vector = kerasplaus.attention_3d_block(states, mask=mask, units=4)
    return randomised(keras.Model(ids, layers.Dense(1, activation="sigmoid")(vector), name="mine"))


def own_map(model, ids):
    return keras.Model(model.input, model.get_layer("attention_weight").output)(np.array([ids])).numpy()[0]


@pytest.fixture(scope="module")
def network():
    return classifier()


@pytest.fixture(scope="module")
def vectorizer():
    return layers.TextVectorization(vocabulary=WORDS)


def test_a_vectorizers_words_are_found_among_our_tokens(network, vectorizer):
    [found, _] = wrap(network, LABELS, encode=vectorizer).explain(
        ["It isn't - GOOD!", "a much longer text about a dog"]
    )
    it, isnt, good = own_map(network, [2, 3, 4])
    expected = np.array([it, isnt, isnt, 0, good, 0])
    np.testing.assert_allclose(found.text_weights, expected / expected.sum(), atol=1e-6)
    positive = network(np.array([[2, 3, 4]])).numpy()[0, 0]
    np.testing.assert_allclose(found.probabilities, [1 - positive, positive], atol=1e-6)


def test_a_model_that_takes_strings_needs_no_encoder(network, vectorizer):
    text = keras.Input((), dtype="string")
    whole, parts = wrap(keras.Model(text, network(vectorizer(text))), LABELS), wrap(network, LABELS, encode=vectorizer)
    np.testing.assert_allclose(*(model.explain(["A good dog."])[0].text_weights for model in (whole, parts)), atol=1e-6)


def test_padding_and_cutting_at_the_start_are_followed_and_said(caplog):
    network = classifier(length=3)
    model = wrap(network, LABELS, encode=lambda lists: keras.utils.pad_sequences(encode(lists), 3))
    short, long = model.explain(["good dog", "the dog runs it good"])
    np.testing.assert_allclose(short.text_weights, own_map(network, [0, 4, 5])[1:], atol=1e-6)
    np.testing.assert_allclose(long.text_weights, [0, 0, *own_map(network, [9, 2, 4])], atol=1e-6)
    assert "1 of 2 texts are longer than mine reads" in caplog.text


def test_integrated_gradients_add_up_and_the_model_is_left_as_it_was(network, tmp_path):
    model = wrap(network, LABELS, encode=lambda tokens: [{"a": 6, "it": 2}.get(token, 4) for token in tokens])
    probe = probe_of(Texts.from_strings(["a good dog runs", "it"], SINGLE), model)
    weights, _ = integrated_gradients_map(probe, tries=((32, np.inf),))
    table = next(layer for layer in network.layers if isinstance(layer, layers.Embedding)).embeddings
    kept = table.numpy()
    table.assign(0 * kept)
    blank = model.probabilities(probe.texts)[[0, 1], probe.classes]
    table.assign(kept)
    np.testing.assert_allclose(probe.texts.examples.sum(weights), probe.confidence - blank, atol=1e-4)
    assert np.abs(weights).min() > 0
    network.save(tmp_path / "mine.keras")


def test_a_siamese_model_with_shared_and_nested_layers_gives_each_field_its_map(model):
    def ids(token_lists):
        return [model.folder.vocabulary.ids_of(tokens) for tokens in token_lists]

    pair = [("A dog runs in the park.", "It moves.")]
    [ours], [wrapped] = model.explain(pair), wrap(model.keras_model, kerasplaus.LABELS, encode=ids).explain(pair)
    for name in ("probabilities", "premise_weights", "hypothesis_weights"):
        np.testing.assert_allclose(getattr(wrapped, name), getattr(ours, name), atol=1e-5)


def test_a_model_without_attention_is_scored_by_its_gradients():
    stack = [
        keras.Input((None,), dtype="int32"),
        layers.Embedding(10, 4, mask_zero=True),
        layers.GlobalAveragePooling1D(),
    ]
    model = wrap(randomised(keras.Sequential([*stack, layers.Dense(2, activation="softmax")])), LABELS, encode=encode)
    scores = kerasplaus.score("sample:reviews", model=model, limit=10, explainers="gradient", faithfulness=True)
    assert scores["main_map"] == "gradient" and "attention" not in scores["maps"]
    assert "offers no attention" in " ".join(scores["notes"])


def test_every_map_of_a_sequential_with_attention_3d_equals_plain_autograd():
    embedding, reader = layers.Embedding(10, 4, mask_zero=True), layers.Dense(3, "tanh")
    attention, dense = kerasplaus.Attention3D(4, score="dot"), layers.Dense(2, "softmax")
    model = wrap(randomised(keras.Sequential([id_input(), embedding, reader, attention, dense])), LABELS, encode=encode)

    for text in ("a good dog runs", "the park"):
        vectors = embedding(row(text))[0]
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            states = reader(vectors[None])[0]
            alpha = tf.nn.softmax(tf.linalg.matvec(states, states[-1]))
            both = tf.concat([tf.linalg.matvec(states, alpha, transpose_a=True), states[-1]], axis=0)
            best = tf.reduce_max(dense(attention.attention_vector(both[None])))
        by_vectors, by_alpha = tape.gradient(best, [vectors, alpha])
        assert_close(weights_of(model, text, "attention"), alpha)
        assert_close(weights_of(model, text, "gradient"), np.sum(by_vectors * vectors, axis=1))
        assert_close(weights_of(model, text, "gradient-norm"), np.linalg.norm(by_vectors, axis=1))
        assert_close(weights_of(model, text, "attention-gradient"), alpha * by_alpha)


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_gradients_cover_every_embedding_of_the_ids(is_shared):
    ids, tables, dense = id_input(), [layers.Embedding(10, 3), layers.Embedding(10, 3)], layers.Dense(2, "softmax")
    if is_shared:
        tables[1] = tables[0]

    def decide(first, second):
        return dense(ops.mean(ops.tanh(ops.concatenate([first, second], axis=-1)), axis=1))

    model = wrap(randomised(keras.Model(ids, decide(*(table(ids) for table in tables)))), LABELS, encode=encode)
    vectors = [table(row("a good dog")) for table in (tables[:1] if is_shared else tables)]
    with tf.GradientTape() as tape:
        tape.watch(vectors)
        best = tf.reduce_max(decide(vectors[0], vectors[-1]))
    gradient, vector = (np.concatenate(each, axis=-1)[0] for each in (tape.gradient(best, vectors), vectors))
    assert_close(weights_of(model, "a good dog", "gradient"), np.sum(gradient * vector, axis=1))
    assert_close(weights_of(model, "a good dog", "gradient-norm"), np.linalg.norm(gradient, axis=1))


def test_integrated_gradients_add_up_with_special_ids_and_n_grams():
    bigrams = layers.TextVectorization(vocabulary=[*WORDS, "good dog"], ngrams=2)
    for encoder in (bigrams, lambda tokens: [10, *encode([tokens])[0], 11]):
        model = wrap(mean_model(), LABELS, encode=encoder)
        probe = probe_of(Texts.from_strings(["a good dog", "it", "it runs far"], SINGLE), model)
        assert integrated_gradients_map(probe)[1]["completeness_error"]["max"] < 1e-4


def test_a_model_in_mixed_precision_has_the_maps_of_one_in_float32():
    def weights(policy):
        steps = [layers.Embedding(10, 4, dtype=policy), kerasplaus.Attention3D(3, dtype=policy)]
        network = keras.Sequential([id_input(), *steps, layers.Dense(2, "softmax", dtype=policy)])
        model = wrap(randomised(network), LABELS, encode=encode)
        return [weights_of(model, "a good dog", name) for name in ("attention", "gradient-norm", "attention-gradient")]

    np.testing.assert_allclose(weights("mixed_float16"), weights("float32"), atol=0.01)
