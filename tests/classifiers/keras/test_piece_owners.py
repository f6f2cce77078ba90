"""Each id is traced to the words that it came from, however the encoder made it."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras_toys import LABELS, encode, ids_of, mean_model, vectorizer, weights_of

from kerasplaus import wrap
from kerasplaus.classifiers.keras.encode_function import FunctionEncoder
from kerasplaus.classifiers.keras.preprocessor import PreprocessorEncoder
from kerasplaus.classifiers.keras.vectorizer import VectorizerEncoder
from kerasplaus.data.tokens import tokenize


def without_tags(text):
    return tf.strings.regex_replace(tf.strings.regex_replace(tf.strings.lower(text), "<br ?/>", " "), r"[^\w\s]", "")


def words_of_ids(encoder, text):
    [origins], [[ids, *_]], tokens = encoder.origins([(text,)], 0), encoder.encode([(text,)]), tokenize(text)
    return ["+".join(tokens[token] for at, token in origins.pairs if at == place) for place in range(len(ids))]


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({}, "It isn't - well-known, well", ["it", "is+n't", "well+known", "well"]),
        ({}, "no\xa0break \ud800 É", ["no+break", "é"]),
        ({"standardize": None}, "Good. :)", ["good", ":+)"]),
        ({"standardize": without_tags}, "So good.<br /><br />Bread, it's ok", ["so", "good", "bread", "it+'s", "ok"]),
        ({"standardize": without_tags}, "good.<br/>See", ["good", "see"]),
        ({"standardize": lambda text: tf.strings.regex_replace(text, r"\d+", "a number")}, "7 up", ["7", "7", "up"]),
        ({"ngrams": 2}, "a dog, runs", ["a", "dog", "runs", "a+dog", "dog+runs"]),
        ({"ngrams": (2,), "output_sequence_length": 2}, "a dog runs far", ["a+dog", "dog+runs"]),
        ({"split": "character"}, "Oh, I'm", ["oh", "oh", "", "i", "'m"]),
        ({"ragged": True}, "a dog", ["a", "dog"]),
    ],
)
def test_the_ids_of_a_vectorizer(options, text, expected):
    assert words_of_ids(VectorizerEncoder(vectorizer(**options)), text) == expected


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda tokens: [10, *ids_of(tokens), 11], ["", "a", "zebra", ",", "dog", ""]),
        (lambda tokens: ids_of(tokens) or [1], ["a", "zebra", ",", "dog"]),
        (lambda tokens: [each for each in ids_of(tokens) if each > 1], ["a", "dog"]),
        (
            lambda tokens: [ord(letter) for token in tokens for letter in token[:2]][:5],
            ["a", *["zebra"] * 2, ",", "dog"],
        ),
        (lambda tokens: (ids_of(tokens) + [11] * 6)[:6], ["a", "zebra", ",", "dog", "", ""]),
    ],
    ids=["start and end", "never empty", "drops words", "pieces, cut", "another padding"],
)
def test_the_ids_of_a_function(function, expected):
    assert words_of_ids(FunctionEncoder(function), "A zebra, dog") == expected


def test_the_ids_of_a_preprocessor_that_makes_a_dictionary():
    text = keras.Input((), dtype="string")
    ids = vectorizer(output_sequence_length=3)(text)
    encoder = PreprocessorEncoder(keras.Model(text, {"ids": ids, "mask": ids > 0}))
    assert words_of_ids(encoder, "Don't, zebra") == ["do+n't", "zebra", ""]
    assert [each.is_cut for each in encoder.origins([("Don't go far",), ("a b c d",)], 0)] == [False, True]


def test_only_the_word_that_matters_gets_a_gradient_and_nothing_is_said_to_be_cut(caplog):
    network = mean_model()
    table = network.layers[0].embeddings
    table.assign(table * (np.arange(12) == ids_of(["good"]))[:, None])
    model = wrap(network, LABELS, encode=vectorizer(standardize=without_tags))
    assert np.flatnonzero(weights_of(model, "It was good.<br /><br />See it", "gradient")).tolist() == [2]
    assert not caplog.text


def test_ids_that_belong_to_no_word_are_reported(caplog):
    def with_bigrams(tokens):
        return ids_of(tokens) + [10] * (len(tokens) - 1)

    assert "cannot be traced to words" in wrap(mean_model(), LABELS, encode=with_bigrams).why_not("gradients")
    shouting = wrap(mean_model(), LABELS, encode=lambda tokens: encode([tokens])[0] + [10] * (tokens.count("!") > 1))
    shouting.predict(["good !", "good ! !"])
    assert "In 1 of 2 texts, some ids of mine could not be traced" in caplog.text
