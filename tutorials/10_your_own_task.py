# %% [markdown]
# # 10. Your own task: a classifier that marks its reasons
#
# Nothing in the last tutorials needs two sentences, or those three labels. Say that you sort restaurant reviews into
# good and bad, and want to show the reader which words decide it. You will learn how to:
#
# - build a classifier on `attention_3d_block`, and score its attention against people;
# - teach the attention from highlights, with an ordinary `compile` and `fit`;
# - check it against a baseline that only knows which words people tend to mark;
# - turn the map into spans of the original text.
#
# The data is Yelp-HAT (Sen and others, 2020), whose annotators highlighted the words that show a review's sentiment.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("10")  # options such as --quick come from the command line, or go here: Lesson("10", "--quick")

import keras
import matplotlib.pyplot as plt
import numpy as np
from keras import layers, ops

import kerasplaus

# %% [markdown]
# ## The classifier
#
# Frozen word vectors, a BiLSTM, the block of tutorial 1 and a sigmoid. The map is a second output, so that it can have
# a loss of its own.

# %%
vectors, UNITS = kerasplaus.load_vectors(), 16 if lesson.quick else 64
table, PAD, UNKNOWN = np.pad(vectors.table, [(2, 0), (0, 0)]), 0, 1  # two rows of zeros, then one for each word


def build_model() -> keras.Model:
    ids = keras.Input((None,), dtype="int32")
    mask = ops.not_equal(ids, PAD)
    words = layers.Dropout(0.3)(layers.Embedding(*table.shape, weights=table, trainable=False)(ids))
    states = layers.Bidirectional(layers.LSTM(UNITS, return_sequences=True))(words, mask=mask)
    positive = layers.Dense(1, "sigmoid", name="positive")(kerasplaus.attention_3d_block(states, mask=mask))
    classifier = keras.Model(ids, positive)
    return keras.Model(ids, [positive, classifier.get_layer("attention_weight").output])


print("probability, map:", build_model().output_shape)

# %% [markdown]
# ## The reviews
#
# A review is a `kerasplaus.Text`: a string, a label, and for each annotator one flag a token. For a task of your own,
# write one line like this for each text, and read the file with `kerasplaus.read_pairs`. The spans count characters, as
# annotation tools export them, and only some of the texts need any.
#
# ```json
# {"text": "Cold soup, rude staff.", "label": "negative", "text_spans": [[0, 4], [11, 15]]}
# ```
#
# The target for the map is the share of annotators who marked each token. (With `--quick` the reviews are the
# model-labelled sample.)

# %%
train, dev, test = (lesson.yelp_hat(split) for split in ("train", "dev", "test"))
LABELS, IDS = ["negative", "positive"], {word: row for row, word in enumerate(vectors.words, 2)}


def encode(tokens: list[str]) -> list[int]:
    return [IDS.get(token, UNKNOWN) for token in tokens]


ids = keras.utils.pad_sequences([encode(review.text_tokens) for review in train], padding="post")
labels = np.array([LABELS.index(review.label) for review in train])
shares = [np.mean(review.text_highlights or [[0]], axis=0) for review in train]  # no annotator: nothing is marked
highlights = keras.utils.pad_sequences(shares, ids.shape[1], padding="post", dtype="float32")

print(f"{len(train):,} training, {len(dev):,} dev and {len(test):,} test reviews")
print("Ids, labels and highlights:", ids.shape, labels.shape, highlights.shape)
print(f"{highlights.sum() / np.sum(ids != PAD):.0%} of the tokens are highlighted")

# %% [markdown]
# ## Train on the labels
#
# The loss is that of tutorial 8, and `loss_weights` is its $\lambda$. We start at 0, so the highlights play no part.
#
# $$L = L_\text{label} + \lambda \, L_\text{highlight}$$
#
# `wrap` then hands the Keras model to `score`. The truth is the majority of a review's annotators, and `prior` adds a
# baseline that we come to below.

# %%
EPOCHS, BATCH_SIZE = (8, 16) if lesson.quick else (5, 32)
models, scores = {}, {}


def train_and_score(name: str, weight: float) -> None:
    keras.utils.set_random_seed(0)
    network = build_model()
    rate = keras.optimizers.schedules.CosineDecay(0.004, EPOCHS * len(train) // BATCH_SIZE)
    losses = ["binary_crossentropy", kerasplaus.highlight_loss]
    network.compile(keras.optimizers.Adam(rate), losses, loss_weights=[1.0, weight])
    network.fit(ids, [labels, highlights], batch_size=BATCH_SIZE, epochs=EPOCHS, verbose=2)

    models[name] = kerasplaus.wrap(network, LABELS, encode=encode, name=name)
    scores[name] = kerasplaus.score(test, model=models[name], truth="majority", prior=train)
    precision = scores[name]["maps"]["attention"]["average_precision"]
    print(f"{name}: accuracy {scores[name]['accuracy']:.3f}, average precision of the attention {precision:.3f}")


train_and_score("label only", weight=0.0)
print(f"Chance is {scores['label only']['highlight_rate']:.3f}")
print(f"Marking every content word gives {scores['label only']['maps']['content_words']['average_precision']:.3f}")

# %% [markdown]
# The classifier is good, and its map is not much better than a stop list. One telling word is enough to get the label
# right, so the model has no reason to look at the others, or even at that word and not its neighbour.
#
# ## Teach it from the highlights
#
# The same model, the same seed and the same reviews, with $\lambda = 2$. We write a review, and draw its map twice:
# first that of the model above, and then the taught one.

# %%
train_and_score("taught", weight=2.0)

review = "We came on a Tuesday. The soup was cold and the waiter was RUDE, so we won't be back."
for name, model in models.items():
    lesson.show(model.explain([review])[0].draw(), f"{name.replace(' ', '_')}.png")

# %% [markdown]
# ## Has it learnt more than a word list?
#
# People mark "delicious" nearly wherever it stands. So a map can be plausible with no model at all: give each word the
# rate at which it was highlighted in the training reviews. That is the **word prior**. For a word that occurs $n$ times
# and is highlighted $h$ times, with $r$ the rate over all words:
#
# $$\text{prior} = \frac{h + 2r}{n + 2}$$
#
# Only what the attention gains over the prior can be due to reading the context. Judge that gain by its own interval,
# which is made on the same resamples of the reviews: it can be clear even where the two bars' intervals overlap.

# %%
lead = scores["taught"]["differences"]["word_prior"]
low, high = lead["average_precision_interval"]
print(f"Taught attention minus the word prior: {lead['average_precision']:+.3f}, from {low:+.3f} to {high:+.3f}")

bars = {
    "Content words": scores["taught"]["maps"]["content_words"],
    "Attention, label only": scores["label only"]["maps"]["attention"],
    "Word prior": scores["taught"]["maps"]["word_prior"],
    "Attention, taught": scores["taught"]["maps"]["attention"],
}
figure, axes = plt.subplots(figsize=(8, 2.8), layout="constrained")
for name, numbers in bars.items():
    axes.barh(name, numbers["average_precision"], 0.6, color="#56b4e9" if "Attention" in name else "silver")
    axes.plot(numbers["average_precision_interval"], [name, name], color="black")
    axes.text(0.01, name, f"{numbers['average_precision']:.3f}", va="center")
axes.axvline(scores["taught"]["highlight_rate"], color="black", linestyle=":", label="chance")
axes.set(xlabel="Average precision against the annotators' majority, with 95 % intervals", xlim=(0, 1))
axes.invert_yaxis()
axes.legend(frameon=False)
axes.spines[["top", "right"]].set_visible(False)
lesson.show(figure, "plausibility.png")

# %% [markdown]
# ## Spans out
#
# An application wants places in its own string, and no list of weights. A span is a run of tokens whose rescaled weight
# is above the model's `threshold`. That is one more setting, so we choose it on dev.

# %%
model = models["taught"]
on_dev = kerasplaus.score(dev, model=model, truth="majority")
model.threshold = on_dev["maps"]["attention"]["best_threshold_on_this_data"]

[explanation] = model.explain([review])
print(f"{explanation.verdict}, with the threshold {model.threshold:.2f}")
for start, end in explanation.text_spans:
    print(f"  [{start}, {end}] {review[start:end]}")

lesson.save(scores=scores, threshold=model.threshold, spans=explanation.text_spans)

# %% [markdown]
# One command does all of this, and writes a SavedModel like that of tutorial 9:
#
# ```text
# kerasplaus fit --preset reviews --data yelp-hat --out my-model
# ```
#
# **A taught map can look right and hide the model's real reason**: nothing here makes the model decide on the words
# that it marks. Tutorial 12 shows that happen, and builds a model that reads those words alone.
#
# ## Things to try
#
# 1. Keep the highlights of only 100 training reviews, with `highlights[100:] = 0`. Does the attention still beat a
#    prior that is made from the same 100?
# 2. Pass `faithfulness=True` to `score`. Which of the two maps picks words that the prediction depends on?
# 3. Explain "The service was not bad at all." and "The service was bad." Does the map follow the "not"? Does the label?
