# %% [markdown]
# # 1. The attention block, by hand
#
# A network that reads a sentence holds one vector for each token, and a classifier wants one vector in all. Attention
# gets there by a weighted average, and works out the weights from the sentence itself. Those weights are a map of where
# the model looked.
#
# You will learn how to:
#
# - build attention from seven ordinary Keras layers, and what shape each one gives;
# - read the weights out of a trained model, on a task where we know what they should be;
# - keep padding from breaking it, in two separate places;
# - get the same numbers from one call to `kerasplaus.attention_3d_block`;
# - put the block in a `Sequential`, as the layer `kerasplaus.Attention3D`.
#
# You need to know Keras's functional API. There is nothing to download.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("01")  # options such as --quick come from the command line, or go here: Lesson("01", "--quick")

import keras
import matplotlib.pyplot as plt
import numpy as np
from keras import layers, ops

import kerasplaus

keras.utils.set_random_seed(0)

# %% [markdown]
# ## The hidden states
#
# Our sentences list six facts and end with a question: `c=7 a=2 f=5 h=0 b=2 e=9 f?`. The answer is 5. Each fact is one
# token, and only one holds the answer, so we know where attention should go.
#
# The block takes a tensor of shape (batch, time, width): a vector $h_i$ for each token $i$. They usually come from a
# recurrent layer, as in tutorial 2. Here they are plain embeddings, so $h_i$ knows about token $i$ and no other. The
# answer can reach the output only if attention goes and fetches it.

# %%
LETTERS, FACTS, WIDTH, PAD = "abcdefgh", 6, 32, 0
WORDS = ["pad", *(f"{letter}={digit}" for letter in LETTERS for digit in range(10)), *(f"{x}?" for x in LETTERS)]

tokens = keras.Input((FACTS + 1,), dtype="int32", name="tokens")
embed = layers.Embedding(len(WORDS), WIDTH, name="embedding")
h = embed(tokens)
print("h", h.shape)  # None is the batch, 7 is time and 32 is the width

# %% [markdown]
# ## Step 1: what each token offers
#
# One matrix $W$ turns each state into a **key**, the form in which it will be compared with what we are looking for.
# `Dense` works on the last axis, so every token goes through the same $W$.
#
# $$k_i = W h_i$$

# %%
make_keys = layers.Dense(WIDTH, use_bias=False, name="attention_score_vec")
keys = make_keys(h)
print("keys", keys.shape)

# %% [markdown]
# ## Step 2: what we are looking for
#
# The **query** is the last of the $T$ states. Here that is the question. After a recurrent layer, it is the state that
# has read the whole sentence.
#
# $$q = h_T$$

# %%
query = layers.Lambda(lambda states: states[:, -1], name="last_hidden_state")(h)
print("query", query.shape)

# %% [markdown]
# ## Step 3: how well each token matches
#
# A token's **score** is the dot product of its key and the query. The width axis is summed away, and one number a token
# is left. This is the "general" score of Luong, Pham and Manning (2015).
#
# $$s_i = k_i^\top q$$

# %%
scores = layers.Dot(axes=(2, 1), name="attention_score")([keys, query])
print("scores", scores.shape)

# %% [markdown]
# ## Step 4: scores become weights
#
# A softmax over time makes the scores positive and makes them sum to 1. Tokens now compete: one can gain weight only if
# the others lose it. These **weights** are the attention map.
#
# $$\alpha_i = \frac{\exp s_i}{\sum_j \exp s_j}$$

# %%
weights = layers.Softmax(name="attention_weight")(scores)
print("weights", weights.shape)

# %% [markdown]
# ## Step 5: the weighted average
#
# This time the dot product sums away the time axis. The **context vector** has the same size for a sentence of any
# length. Taking the best token outright would have no gradient. An average has one, so training can move the weights.
#
# $$c = \sum_i \alpha_i h_i$$

# %%
context = layers.Dot(axes=(1, 1), name="context_vector")([h, weights])
print("context", context.shape)

# %% [markdown]
# ## Steps 6 and 7: what was found, and what was asked
#
# The context and the query are joined, and a last layer mixes them into the block's output.
#
# $$a = \tanh(W_c [c; q])$$

# %%
joined = layers.Concatenate(name="attention_output")([context, query])
mix = layers.Dense(128, activation="tanh", use_bias=False, name="attention_vector")
vector = mix(joined)
print("joined", joined.shape)
print("vector", vector.shape)

# %% [markdown]
# ## Two models on the same layers
#
# A softmax over the ten digits completes the model that we train. A second `keras.Model` has the same input and also
# returns $\alpha$. It shares the first one's layers, so it needs no training and shows the very weights that gave each
# answer. In the summary, see that only two of the block's seven layers have parameters: $W$ and $W_c$.

# %%
classify = layers.Dense(10, activation="softmax", name="answer")
probabilities = classify(vector)
model = keras.Model(tokens, probabilities, name="by_hand")
inspector = keras.Model(tokens, [probabilities, weights])
model.summary()

# %% [markdown]
# ## Train, and see where the weight goes
#
# The model is trained on the answers alone, and is never told where to look. We measure the answers and the map
# separately. Guessing gets one answer in ten, and equal weights give the right fact one seventh.


# %%
def make_examples(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Token ids of shape (count, FACTS + 1), the answers, and the place of the fact that holds each answer."""
    digits, places = rng.integers(10, size=(count, FACTS)), rng.integers(FACTS, size=count)
    sentences = []
    for row, place in zip(digits, places, strict=True):
        letters = rng.choice(list(LETTERS), FACTS, replace=False)
        facts = [f"{letter}={digit}" for letter, digit in zip(letters, row, strict=True)]
        sentences.append([WORDS.index(word) for word in [*facts, f"{letters[place]}?"]])
    return np.array(sentences), digits[np.arange(count), places], places


train_ids, train_answers, _ = make_examples(6_000 if lesson.quick else 20_000, np.random.default_rng(0))
test_ids, test_answers, test_places = make_examples(1_000, np.random.default_rng(1))
measured, maps = {}, {}


def measure(name: str, inspector: keras.Model, ids: np.ndarray) -> None:
    predicted, maps[name] = (output.numpy() for output in inspector(ids))
    measured[name] = {
        "accuracy": np.mean(predicted.argmax(axis=1) == test_answers),
        "weight_on_right_fact": maps[name][np.arange(len(ids)), test_places].mean(),
        "weight_on_padding": (maps[name] * (ids == PAD)).sum(axis=1).mean(),
    }
    print(f"{name}:", ", ".join(f"{key.replace('_', ' ')} {value:.3g}" for key, value in measured[name].items()))


measure("untrained", inspector, test_ids)
model.compile(keras.optimizers.Adam(0.005), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(train_ids, train_answers, batch_size=64, epochs=4, verbose=2)
measure("trained", inspector, test_ids)

print(*(f"{WORDS[i]:>4}" for i in test_ids[0]))
print(*(f"{weight:4.2f}" for weight in maps["trained"][0]))

# %% [markdown]
# ## Padding breaks it in two places
#
# Real sentences differ in length, so a batch pads the short ones on the right. Padding means nothing and should change
# nothing. To test that, we put the trained layers in a function that accepts any length, and pad every test sentence
# with five tokens.

# %%
padded_ids = np.pad(test_ids, [(0, 0), (0, 5)], constant_values=PAD)

tokens = keras.Input((None,), dtype="int32")
h = embed(tokens)


def attend(query: keras.KerasTensor, mask: keras.KerasTensor | None = None) -> keras.Model:
    """The same steps and the same trained layers, with a choice of query and of mask."""
    scores = layers.Dot(axes=(2, 1))([make_keys(h), query])
    weights = layers.Softmax()(scores, mask=mask)
    context = layers.Dot(axes=(1, 1))([h, weights])
    return keras.Model(tokens, [classify(mix(layers.Concatenate()([context, query]))), weights])


measure("padded", attend(query=h[:, -1]), padded_ids)

# %% [markdown]
# No error was raised, but `h[:, -1]` is now padding, so the model never sees the question. **The first repair** is to
# take the query at each sentence's last real token. For that we need the **mask**, which is true on real tokens.
#
# $$q = h_n \qquad n = \text{the number of real tokens}$$

# %%
mask = ops.not_equal(tokens, PAD)  # (batch, time)
last = ops.sum(ops.cast(mask, "int32"), axis=1) - 1  # (batch,)
last_real_state = ops.take_along_axis(h, last[:, None, None], axis=1)[:, 0]

measure("query_repaired", attend(last_real_state), padded_ids)

# %% [markdown]
# The other fault is quieter, and accuracy may not show it. The exponential of a score is never zero, so padding takes
# some of the weight, and more padding takes more. A sentence's map then depends on how long its neighbours in the batch
# are. **The second repair** is to leave padding out of the softmax, as if its score were $-\infty$:
#
# $$\alpha_i = \frac{m_i \exp s_i}{\sum_j m_j \exp s_j} \qquad m_i = 1 \text{ on a real token, } 0 \text{ on padding}$$
#
# Pass the mask yourself, as here. `Embedding(mask_zero=True)` attaches one, but not every layer hands it on, and a
# softmax that gets no mask does not complain.

# %%
masked = attend(last_real_state, mask)
measure("masked", masked, padded_ids)

for name in ("padded", "query_repaired", "masked"):
    change = np.abs(maps[name][:, : FACTS + 1] - maps["trained"]).max()
    print(f"{name}: padding changes a real token's weight by up to {change:.1e}")

# %% [markdown]
# ## The maps
#
# Each row is a test sentence, darker where the weight is higher. The box marks the fact that holds the answer.

# %%
ROWS = 5
TITLES = {
    "untrained": "Before training",
    "padded": "Trained, padded, no mask",
    "trained": "After training",
    "masked": "Trained, padded, with the mask",
}
figure, panels = plt.subplots(2, 2, figsize=(11, 4.6), width_ratios=[7, 12], layout="constrained")
for axes, (name, title) in zip(panels.flat, TITLES.items(), strict=True):
    image = axes.imshow(maps[name][:ROWS], cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), weight in np.ndenumerate(maps[name][:ROWS]):
        word, colour = WORDS[padded_ids[row, column]], "white" if weight > 0.6 else "black"
        axes.text(column, row, word, ha="center", va="center", color=colour, parse_math=False)
    for row, place in enumerate(test_places[:ROWS]):
        axes.add_patch(plt.Rectangle((place - 0.5, row - 0.5), 1, 1, fill=False, edgecolor="darkorange", linewidth=2))
    axes.set(title=f"{title}: {measured[name]['accuracy']:.0%} correct", xticks=[], yticks=[])
figure.colorbar(image, ax=panels, label="Attention weight", pad=0.02)
lesson.show(figure, "attention.png")

# %% [markdown]
# ## The same block in one call
#
# `kerasplaus.attention_3d_block` makes these seven layers, under the same names and with both repairs. Given our two
# trained matrices, it should return our numbers.

# %%
vector = kerasplaus.attention_3d_block(h, mask=mask)
packaged = keras.Model(tokens, classify(vector))
for name in ("attention_score_vec", "attention_vector"):
    packaged.get_layer(name).set_weights(model.get_layer(name).get_weights())
packaged_inspector = keras.Model(tokens, [packaged.outputs[0], packaged.get_layer("attention_weight").output])

ours, theirs = masked(padded_ids), packaged_inspector(padded_ids)
print(f"Largest difference in a probability {np.abs(ours[0] - theirs[0]).max():.0e}")
print(f"Largest difference in a weight {np.abs(ours[1] - theirs[1]).max():.0e}")

# %% [markdown]
# ## Ask your own question
#
# The model trained on six facts at a time, but nothing in the block depends on the length. Here are eight.

# %%
sentence = "a=3 b=1 c=4 d=1 e=5 f=9 g=2 h=6 f?"
ids = np.array([[WORDS.index(word) for word in sentence.split()]])
predicted, alpha = (output[0].numpy() for output in packaged_inspector(ids))
print(*(f"{word:>4}" for word in sentence.split()), "->", predicted.argmax())
print(*(f"{weight:4.2f}" for weight in alpha))

# %% [markdown]
# ## The block as one layer
#
# The function makes seven new layers each time it is called, so it fits only the functional API.
# `kerasplaus.Attention3D` holds the same steps in one layer, which goes wherever a Keras layer goes. It needs no `mask`
# argument: it takes the one that `mask_zero=True` attaches.
#
# Here is the whole model again, trained from the start. Padding should change none of its answers.

# %%
sequential = keras.Sequential(
    [
        layers.Embedding(len(WORDS), WIDTH, mask_zero=True),
        kerasplaus.Attention3D(128),
        layers.Dense(10, activation="softmax"),
    ]
)
sequential.compile(keras.optimizers.Adam(0.005), "sparse_categorical_crossentropy", metrics=["accuracy"])
sequential.fit(train_ids, train_answers, batch_size=64, epochs=4, verbose=2)

plain, padded = sequential(test_ids).numpy(), sequential(padded_ids).numpy()
measured["sequential"] = {"accuracy": np.mean(padded.argmax(axis=1) == test_answers)}
print(f"Accuracy on the padded sentences {measured['sequential']['accuracy']:.3g}")
print(f"Padding changes a probability by up to {np.abs(padded - plain).max():.0e}")

lesson.save(**measured)

# %% [markdown]
# ## Things to try
#
# 1. Ask about a letter that is not in the sentence. The weights must still sum to 1: where do they go?
# 2. Replace step 5 with `layers.GlobalAveragePooling1D()(h)`, which weights all tokens alike, and train again.
# 3. Put `layers.LSTM(WIDTH, return_sequences=True)` after the embedding, in both places where `h` is made (one layer,
#    called twice). A state can now carry earlier facts. Must a model that answers correctly still look at the right
#    one? The later tutorials are about that question.
