# %% [markdown]
# # 6. Two sentences, one encoder: the siamese model
#
# To decide whether a premise entails a hypothesis, a model must read each in the light of the other. We build the
# architecture that Nguyen, Gravier and Sébillot (2021) studied, at a small size, from ordinary Keras layers.
#
# You will learn how to:
#
# - share layers between two inputs, and check that they really are shared;
# - turn the block of tutorial 1 into **cross-attention**, by changing where the query comes from;
# - write a training step that gives the same loss on one device or several, with `tf.distribute`;
# - keep the model, so that tutorial 7 can study it.
#
# You need no GPU. Without two of them, we split the CPU into two devices.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("06")  # options such as --quick come from the command line, or go here: Lesson("06", "--quick")

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

import kerasplaus
from kerasplaus import LABELS, Pair

# Devices are fixed by TensorFlow's first operation, so this must come before any.
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
keras.utils.set_random_seed(0)

# %% [markdown]
# ## The encoder
#
# A bidirectional LSTM reads the word vectors both ways, so each state $h_i$ knows the whole sentence. The **last
# state** $\ell$ joins the two places where reading ends: the last real token going forward, and the first going back.
#
# $$h_i = [\overrightarrow{h}_i; \overleftarrow{h}_i] \qquad \ell = [\overrightarrow{h}_n; \overleftarrow{h}_1]$$
#
# `states[:, -1]` would be wrong twice: it is often padding, and the backward LSTM starts there. Given the mask,
# `return_state` finds the right places. We keep the word vectors frozen, which leaves far less to learn.

# %%
vectors, UNITS = kerasplaus.load_vectors(), 16 if lesson.quick else 64
table, PAD, UNKNOWN = np.pad(vectors.table, [(2, 0), (0, 0)]), 0, 1  # two rows of zeros, then one for each word


def build_encoder() -> keras.Model:
    ids = keras.Input((None,), dtype="int32")
    words = layers.Embedding(*table.shape, weights=table, trainable=False, name="embedding")(ids)
    bilstm = layers.Bidirectional(layers.LSTM(UNITS, return_sequences=True, return_state=True), name="bilstm")
    states, forward, _, backward, _ = bilstm(words, mask=ops.not_equal(ids, PAD))  # _ is an LSTM's cell state
    return keras.Model(ids, [states, layers.Concatenate(name="last_hidden_state")([forward, backward])], name="encoder")


print("states, last state:", build_encoder().output_shape)

# %% [markdown]
# ## Cross-attention
#
# These are the steps of tutorial 1, with one change. There the query was the sentence's own last state. Here it is the
# other sentence's, $\ell'$, so the map answers: which of my words matter, given what the other sentence says?
#
# $$s_i = (W h_i)^\top \ell' \qquad \alpha = \operatorname{softmax}(s) \qquad c = \sum_i \alpha_i h_i \qquad
# a = \tanh(W_c [c; \ell])$$
#
# The block returns $\alpha$ as well as $a$. A tensor inside a nested model cannot be reached from outside, so whatever
# we want to see later has to be an output.


# %%
def build_attention() -> keras.Model:
    states, mask = keras.Input((None, 2 * UNITS)), keras.Input((None,), dtype="bool")
    own_last, other_last = keras.Input((2 * UNITS,)), keras.Input((2 * UNITS,))

    keys = layers.Dense(2 * UNITS, use_bias=False, name="attention_score_vec")(states)
    scores = layers.Dot(axes=(2, 1), name="attention_score")([keys, other_last])
    weights = layers.Softmax(name="attention_weight")(scores, mask=mask)
    context = layers.Dot(axes=(1, 1), name="context_vector")([states, weights])
    joined = layers.Concatenate(name="attention_output")([context, own_last])
    vector = layers.Dense(128, activation="tanh", use_bias=False, name="attention_vector")(joined)
    return keras.Model([states, mask, own_last, other_last], [vector, weights], name="attention")


print("vector, weights:", build_attention().output_shape)

# %% [markdown]
# ## The model
#
# In Keras, weights belong to the layer object. Make it once and call it twice, and both sentences go through the same
# weights. That is all that **siamese** means. The two lines that cross are the only way in which a sentence's map can
# depend on the other sentence.
#
# ```text
# premise ───► encoder ─┬─ states ───────► attention ─► p ─┐
#                       └─ last state ─╲ ╱                 │
#                                       ╳  the queries     ├─► classifier
#                       ┌─ last state ─╱ ╲                 │
# hypothesis ► encoder ─┴─ states ───────► attention ─► q ─┘
# ```
#
# The classifier gets the two attention vectors, $p$ and $q$. The paper joins them and no more. We add their difference
# and their product, so that a small model need not learn how to compare them.
#
# $$P(\text{label}) = \operatorname{softmax}\big(\text{MLP}([p;\ q;\ |p - q|;\ p \odot q])\big)$$


# %%
def build_model() -> keras.Model:
    """[premise ids, hypothesis ids] -> [probabilities, premise weights, hypothesis weights]."""
    premise, hypothesis = (keras.Input((None,), dtype="int32", name=name) for name in ("premise", "hypothesis"))

    encoder = build_encoder()
    premise_states, premise_last = encoder(premise)
    hypothesis_states, hypothesis_last = encoder(hypothesis)

    attend = build_attention()
    p, premise_weights = attend([premise_states, ops.not_equal(premise, PAD), premise_last, hypothesis_last])
    q, hypothesis_weights = attend([hypothesis_states, ops.not_equal(hypothesis, PAD), hypothesis_last, premise_last])

    features = layers.Concatenate(name="features")([p, q, ops.abs(p - q), p * q])
    hidden = layers.Dense(128, activation="relu", name="hidden")(features)
    probabilities = layers.Dense(len(LABELS), activation="softmax", name="probabilities")(hidden)
    return keras.Model([premise, hypothesis], [probabilities, premise_weights, hypothesis_weights], name="siamese")


model = build_model()
model.summary(expand_nested=True)

# %% [markdown]
# ## Are the weights really shared?
#
# The summary counts the encoder and the attention once each. And if the two sentences change places, their maps should
# change places and nothing else. The probabilities may change, and need to: a dog is an animal, but an animal need not
# be a dog. To try it we need ids: a word's id is its row in the table of vectors.

# %%
IDS = {word: row for row, word in enumerate(vectors.words, 2)}
run = tf.function(lambda *both: model(both), input_signature=[tf.TensorSpec((None, None), tf.int32)] * 2)


def encode(sentences: list[str]) -> np.ndarray:
    ids = [[IDS.get(token, UNKNOWN) for token in kerasplaus.tokenize(sentence)] for sentence in sentences]
    return keras.utils.pad_sequences(ids, padding="post", value=PAD)


dog, animal = encode(["A dog runs in the snow."]), encode(["An animal is outside."])
as_premise, as_hypothesis = run(dog, animal)[1][0].numpy(), run(animal, dog)[2][0].numpy()
padded = run(np.pad(dog, [(0, 0), (0, 2)]), animal)[1][0].numpy()
print("As premise:   ", as_premise.round(3))
print("As hypothesis:", as_hypothesis.round(3))
print("With padding: ", padded.round(3))

# %% [markdown]
# ## Training on several devices
#
# `MirroredStrategy` keeps a copy of the model, a **replica**, on each device. It splits each batch among them, adds up
# their gradients, and applies the same update to every copy. Weights that are made inside its scope are mirrored.
#
# We give the mirrored model the weights of the plain one, so that we can compare the two. The pairs are tutorial 4's.


# %%
def as_arrays(pairs: list[Pair]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    labels = np.array([LABELS.index(pair.label) for pair in pairs])
    return encode([pair.premise for pair in pairs]), encode([pair.hypothesis for pair in pairs]), labels


train = as_arrays(lesson.esnli("train", None if lesson.full else 50_000))
dev, test = as_arrays(lesson.esnli("dev")), as_arrays(lesson.esnli("test"))
EPOCHS, BATCH_SIZE = (5, 16) if lesson.quick else (4, 64)

if len(tf.config.list_logical_devices("GPU")) > 1:
    strategy = tf.distribute.MirroredStrategy()
else:
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())

with strategy.scope():
    mirrored = build_model()
    mirrored.set_weights(model.get_weights())
    steps = EPOCHS * (len(train[0]) // BATCH_SIZE)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.003, steps))
    optimizer.build(mirrored.trainable_weights)


def trim(premise: tf.Tensor, hypothesis: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Cut off the columns that are padding in every row of this batch: the LSTM would spend time on them."""
    premise_length = tf.reduce_max(tf.math.count_nonzero(premise, axis=1))
    hypothesis_length = tf.reduce_max(tf.math.count_nonzero(hypothesis, axis=1))
    return premise[:, :premise_length], hypothesis[:, :hypothesis_length], labels


batches = tf.data.Dataset.from_tensor_slices(train).shuffle(len(train[0]), seed=0)
batches = strategy.experimental_distribute_dataset(batches.batch(BATCH_SIZE, drop_remainder=True).map(trim))
first_batch = next(iter(batches))
print("One batch of premises, by replica:", [ids.shape for ids in strategy.experimental_local_results(first_batch[0])])

# %% [markdown]
# One line is easy to get wrong. The replicas' gradients are **summed**, so each must divide its loss by the size $B$ of
# the whole batch, and not take the mean of its own share $B_r$. Then the parts add up to the mean that one device would
# compute, and so do their gradients:
#
# $$L = \sum_r L_r \qquad L_r = \frac{1}{B} \sum_{k \in B_r} -\log P(y_k)$$
#
# We write the step ourselves, since this form also works across machines, where Keras's `fit` does not. The first
# step is the check: its loss should be that of the plain model on the whole batch.


# %%
def on_replica(premise: tf.Tensor, hypothesis: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        probabilities, _, _ = mirrored([premise, hypothesis], training=True)
        loss = tf.reduce_sum(keras.losses.sparse_categorical_crossentropy(labels, probabilities)) / BATCH_SIZE
    optimizer.apply(tape.gradient(loss, mirrored.trainable_weights), mirrored.trainable_weights)
    return loss


@tf.function(input_signature=[batches.element_spec], autograph=False)
def train_step(batch: tuple) -> tf.Tensor:
    return strategy.reduce("SUM", strategy.run(on_replica, args=batch), axis=None)


premises, hypotheses, labels = (strategy.gather(part, axis=0) for part in first_batch)
whole_batch = keras.losses.sparse_categorical_crossentropy(labels, run(premises, hypotheses)[0])
first_loss = {"one_device": float(tf.reduce_mean(whole_batch)), "replicas": float(train_step(first_batch))}
print("Loss on the first batch:", first_loss)

# %% [markdown]
# ## Train
#
# After each epoch we copy the weights to the plain model and measure it on dev. We keep the best epoch, and only then
# look at the test pairs. Compare the result with the hypothesis-only baseline of tutorial 4.


# %%
def accuracy(split: tuple[np.ndarray, ...]) -> float:
    chunks = tf.data.Dataset.from_tensor_slices(split).batch(256).map(trim)
    predicted = np.concatenate([run(premise, hypothesis)[0] for premise, hypothesis, _ in chunks]).argmax(axis=1)
    return float(np.mean(predicted == split[2]))


losses, dev_accuracies = [], []
for epoch in range(1, EPOCHS + 1):
    losses.append(float(np.mean([train_step(batch) for batch in batches])))
    model.set_weights(mirrored.get_weights())
    dev_accuracies.append(accuracy(dev))
    if np.argmax(dev_accuracies) == epoch - 1:
        best_weights = model.get_weights()
    print(f"Epoch {epoch}: loss {losses[-1]:.3f}, dev accuracy {dev_accuracies[-1]:.3f}")

model.set_weights(best_weights)
test_accuracy = accuracy(test)
print(f"Test accuracy at epoch {np.argmax(dev_accuracies) + 1}: {test_accuracy:.3f}")

# %% [markdown]
# ## Where does it look?
#
# Here is one premise against two hypotheses. Only the query differs, so any change in the premise's map is the work of
# cross-attention. Do such maps resemble what people highlight? We save the model, and tutorial 7 measures that.

# %%
premise = "A boy plays soccer in the park."
for number, hypothesis in enumerate(["A child is outside.", "A boy is playing chess."], 1):
    probabilities, *weights = (output[0].numpy() for output in run(encode([premise]), encode([hypothesis])))
    verdict = f"{LABELS[probabilities.argmax()]} ({probabilities.max():.0%})"
    print(hypothesis, "->", verdict, "with the premise's map", weights[0].round(2))
    tokens = kerasplaus.tokenize(premise), kerasplaus.tokenize(hypothesis)
    lesson.show(kerasplaus.draw_maps(*tokens, {"attention": weights}, title=verdict), f"attention_{number}.png")

model.save(lesson.out / "siamese.keras")
lesson.save(first_loss=first_loss, loss=losses, dev_accuracy=dev_accuracies, test_accuracy=test_accuracy)

# %% [markdown]
# `kerasplaus.fit("esnli", "my_model")` builds and trains the full-size model, with a faster encoder, checkpoints and
# export. Its `strategy` argument takes a strategy such as ours.
#
# ## Things to try
#
# 1. Call `build_encoder()` once for each sentence, giving the two different names. What happens to the number of
#    weights, to the swap check, and to accuracy?
# 2. Give the classifier only `[p, q]`, as the paper does. How far above the hypothesis-only baseline is it now?
# 3. In `on_replica`, take the mean of the losses in place of the sum over `BATCH_SIZE`. Predict the first loss before
#    you run it.
