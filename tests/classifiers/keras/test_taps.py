"""Wrapping a model, and explaining it, changes nothing for its owner or for another wrapper."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from keras_toys import LABELS, assert_close, encode, id_input, mean_model, mean_steps, randomised, row, weights_of

from kerasplaus import wrap
from kerasplaus.classifiers.keras.taps import call_tapped

TEXT = "a good dog"


def test_the_owner_on_another_thread_is_not_tapped():
    network, tapped_on, answers = mean_model(), set(), []
    expected, untapped = network(row(TEXT)), keras.Operation.__call__

    def silence(layer, _, output):
        tapped_on.add(threading.get_ident())
        with ThreadPoolExecutor(1) as owner:
            answers.append(owner.submit(network, row(TEXT)).result())
        return 0 * output

    assert not call_tapped(network, tf.constant(row(TEXT)), silence).numpy().any()
    assert_close(answers, [expected] * 4)
    assert tapped_on == {threading.get_ident()} and keras.Operation.__call__ is untapped


@pytest.mark.slow
def test_threads_that_each_wrap_one_model_get_the_same_maps():
    network = mean_model()

    def explain(_):
        return weights_of(wrap(network, LABELS, encode=encode), TEXT, "gradient")

    untapped = keras.Operation.__call__
    with ThreadPoolExecutor(4) as threads:
        assert_close(list(threads.map(explain, range(4))), [explain(None)] * 4)
    assert keras.Operation.__call__ is untapped


def test_the_models_losses_and_state_stay_and_noise_is_reported(caplog):
    class Noisy(layers.Dropout):
        def call(self, inputs, training=False):
            return super().call(inputs, training=True)

    embedding, mean, _ = mean_steps()
    dense = layers.Dense(2, "softmax", activity_regularizer="l2")
    network = randomised(keras.Sequential([id_input(), embedding, Noisy(0.5, seed=0), mean, dense]))
    network(row(TEXT))
    [loss], state = network.losses, [each.numpy() for each in network.variables]
    weights_of(wrap(network, LABELS, encode=encode), TEXT, "gradient")
    assert len(network.losses) == 1 and network.losses[0] is loss
    assert all(map(np.array_equal, state, (each.numpy() for each in network.variables)))
    assert "different answers to one input" in caplog.text


def test_a_wrapper_follows_later_training_and_forgets_earlier_calls():
    network, vocabulary = mean_model(), {"dog": 2}
    model = wrap(network, LABELS, encode=lambda tokens: [vocabulary.get(token, 1) for token in tokens])
    weights_of(model, TEXT, "gradient")
    before = model.record()
    randomised(network, seed=1)
    assert model.record()["model_sha256"] != before["model_sha256"]  # so `resume` refuses
    vocabulary |= {"a": 6, "good": 4, "dog": 5}
    assert_close(*(weights_of(each, TEXT, "gradient") for each in (model, wrap(network, LABELS, encode=encode))))


IN_THE_USERS_SCRIPT = """
import sys
import tensorflow as tf
[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
sys.path.insert(0, sys.argv[1])
from keras_toys import *
from kerasplaus import KerasplausError, wrap

plain = wrap(mean_model(), LABELS, encode=vectorizer())
expected = weights_of(plain, "a dog", "gradient")
with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    inside = wrap(mean_model(), LABELS, encode=vectorizer())
    assert_close([weights_of(model, "a dog", "gradient") for model in (inside, plain)], [expected] * 2)
assert_close(weights_of(inside, "a dog", "gradient"), expected)

tf.compat.v1.disable_eager_execution()
for step in (lambda: wrap(plain.model, LABELS, encode=encode), lambda: plain.predict(["a dog"])):
    try:
        step()
    except KerasplausError as error:
        print(error)
"""


@pytest.mark.slow
def test_a_strategy_scope_works_and_graph_mode_is_refused(pytestconfig):
    command = [sys.executable, "-c", IN_THE_USERS_SCRIPT, str(pytestconfig.rootpath / "tests")]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    assert len(lines) == 2 and all("eager" in line.lower() for line in lines)
