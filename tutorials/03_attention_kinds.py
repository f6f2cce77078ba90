# %% [markdown]
# # 3a. Global, local and hard attention
#
# Attention was invented for translation. An encoder reads an English sentence, and a decoder looks back at it before it
# writes each French word. Must it look at every word? Here we write three answers, and try them on scores that we make
# up. Tutorial 3b puts them in a translator.
#
# You will learn how to:
#
# - write the additive score, with one query for each word written;
# - turn scores into global, local or hard attention;
# - train through a choice that has no gradient.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("03a")  # options such as --quick come from the command line, or go here: Lesson("03a", "--quick")

import keras
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
from keras import layers, ops

keras.utils.set_random_seed(0)

# %% [markdown]
# ## The additive score
#
# The encoder gives a state $h_i$ for each English word. The decoder has a state $q_t$ when it is about to write French
# word $t$: that is the query. Tutorial 1 had one query a sentence. Here there is one for every word written, so the
# scores form a matrix. The additive score (Bahdanau, Cho and Bengio, 2015) is a network with one hidden layer:
#
# $$s_{ti} = v^\top \tanh(W_1 h_i + W_2 q_t)$$


# %%
class AdditiveScore(layers.Layer):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.w1 = layers.Dense(units, use_bias=False)
        self.w2 = layers.Dense(units, use_bias=False)
        self.v = layers.Dense(1, use_bias=False)

    def call(self, h: tf.Tensor, q: tf.Tensor) -> tf.Tensor:
        hidden = ops.tanh(self.w1(h)[:, None, :, :] + self.w2(q)[:, :, None, :])  # (batch, French, English, units)
        return ops.squeeze(self.v(hidden), axis=-1)


print("3 French words, 9 English words:", AdditiveScore(4)(h=ops.ones((1, 9, 8)), q=ops.ones((1, 3, 8))).shape)

# %% [markdown]
# The three kinds of attention share this score. They differ in how scores become weights $\alpha_{ti}$. We will try
# each on one made-up row: eight words and one place of padding.
#
# ## Global attention
#
# A softmax over all the real words:
#
# $$\alpha_{ti} = \frac{\exp s_{ti}}{\sum_j \exp s_{tj}}$$


# %%
def global_weights(scores: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
    """`scores` is (batch, French, English). `real` is (batch, English), and false on padding."""
    return ops.softmax(ops.where(real[:, None, :], scores, -1e9))


row = tf.constant([[[0.0, 1.0, 2.0, 0.5, 0.0, 1.5, 0.0, 1.0, 9.0]]])
row_is_real = tf.constant([[True] * 8 + [False]])
np.set_printoptions(precision=2, suppress=True, floatmode="fixed")
print("scores", row[0, 0].numpy())
print("global", global_weights(row, row_is_real)[0, 0].numpy())

# %% [markdown]
# ## Local attention
#
# The decoder predicts a position $p_t$ and looks only at the words within $D$ of it (Luong, Pham and Manning, 2015).
# A window's edge has no gradient, so a Gaussian with $\sigma = D/2$ favours the words near the centre. Moving $p_t$
# then changes the weights smoothly, and the model can learn where to put it.
#
# $$\alpha_{ti} \propto \exp\left(s_{ti} - \frac{(i - p_t)^2}{2\sigma^2}\right) \text{ if } |i - p_t| \le D,
# \text{ else } 0 \qquad p_t = p_{t-1} + 2\,\mathrm{sigmoid}(w^\top q_t + b)$$
#
# Two things differ from that paper. Our weights are normalised after the Gaussian, so they sum to 1. And our decoder
# predicts a step forward, of zero to two words, where theirs predicts a fraction of the sentence's length: English and
# French run in much the same order, and a step means the same in a sentence of any length.
#
# For clarity we score every word and then mask. Gathering the window first would give the same weights, at a cost that
# does not grow with the English sentence.


# %%
def local_weights(scores: tf.Tensor, real: tf.Tensor, centres: tf.Tensor, window: int) -> tf.Tensor:
    """`centres` is (batch, French): pₜ for each word written."""
    distance = ops.arange(ops.shape(scores)[-1], dtype="float32") - centres[:, :, None]
    scores = scores - ops.square(distance) / (2 * (window / 2) ** 2)
    return global_weights(ops.where(ops.abs(distance) <= window, scores, -1e9), real)


print("local ", local_weights(row, row_is_real, centres=tf.constant([[4.0]]), window=2)[0, 0].numpy())

# %% [markdown]
# ## Hard attention
#
# The decoder reads exactly one English state. When translating, it takes the one with the best score. In training it
# draws one from the softmax, so that words it does not yet favour get a chance to prove useful:
#
# $$\alpha_t = \text{one-hot}(i_t) \qquad i_t = \operatorname{argmax}_i (s_{ti} + g_{ti})$$
#
# Here $g$ is Gumbel noise in training, which makes the arg max a draw from $\mathrm{softmax}(s_t)$, and zero otherwise.
#
# An arg max has no gradient, so the score would never learn. We use the **straight-through estimator** (with this
# noise, Jang, Gu and Poole, 2017): the forward pass uses the one-hot weights, and the backward pass uses the gradient
# of the softmax. In code, add `soft - stop_gradient(soft)`, whose value is zero and whose gradient is the softmax's.
# That gradient is biased. The usual alternative, REINFORCE (Xu and others, 2015), is unbiased and noisier.


# %%
def hard_weights(scores: tf.Tensor, real: tf.Tensor, training: bool = False) -> tf.Tensor:
    if training:
        scores = scores - ops.log(-ops.log(tf.random.uniform(ops.shape(scores), minval=1e-9, maxval=1.0)))
    soft = global_weights(scores, real)
    one_hot = tf.one_hot(ops.argmax(soft, axis=-1), depth=ops.shape(soft)[-1])
    return one_hot + (soft - ops.stop_gradient(soft))


with tf.GradientTape() as tape:
    tape.watch(row)
    chosen = hard_weights(row, row_is_real)[0, 0]
    third_weight = chosen[2]
gradient = tape.gradient(third_weight, row)[0, 0].numpy()
print("hard  ", chosen.numpy())
print("gradient of the third weight with respect to the scores:", gradient)

# %% [markdown]
# The third word's weight would grow with its own score and shrink with every other real word's, as under a softmax.
# Padding gets no gradient.
#
# ## The three side by side
#
# Now a whole matrix, for a sentence in which "a" and "white" each come twice. Our made-up scores are high wherever a
# French word meets its translation, so they cannot tell the two copies apart. The centre of the local window moves on
# by one word at each step.

# %%
english = "a white dog follows a white horse .".split()
french = "un chien blanc suit un cheval blanc .".split()
meaning = {"un": "a", "chien": "dog", "blanc": "white", "suit": "follows", "cheval": "horse", ".": "."}

matches = np.array([[[meaning[written] == read for read in english] for written in french]], "float32")
scores, real = 4 * matches + keras.random.normal(matches.shape, stddev=0.3), tf.ones((1, len(english)), tf.bool)
maps = {
    "global": global_weights(scores, real)[0].numpy(),
    "local": local_weights(scores, real, centres=ops.arange(len(french), dtype="float32")[None], window=2)[0].numpy(),
    "hard": hard_weights(scores, real)[0].numpy(),
}

figure, panels = plt.subplots(1, 3, figsize=(11, 3.6), sharey=True, layout="constrained")
for axes, (kind, weights) in zip(panels, maps.items(), strict=True):
    image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(english)), english, rotation=90)
    axes.set_yticks(range(len(french)), french)
    axes.set_title(f"{kind.capitalize()} attention")
figure.colorbar(image, ax=panels, label="Attention weight", pad=0.02)
lesson.show(figure, "kinds.png")

lesson.save(maps=maps, straight_through_gradient=gradient)

# %% [markdown]
# Global attention shares its weight between the copies. Hard attention must choose, and chooses by the noise. Local
# attention finds the right copy, because it also knows how far it has got.
#
# ## Things to try
#
# 1. Set the window to 1, then to 0.5. How narrow can it be before "chien" and "blanc" can no longer swap places?
# 2. Call `hard_weights(row, row_is_real, training=True)` a thousand times, and take the mean. Which row above is it?
# 3. Return `one_hot` alone from `hard_weights`. What becomes of the gradient?
