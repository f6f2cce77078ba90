# %% [markdown]
# # 2. Does attention help? Sentiment on IMDB
#
# An LSTM reads a film review and says whether it is positive. A plain one decides from its last state, so whatever
# matters must survive to the end of the review. With attention, it can look back at every state. Is that better?
#
# You will learn how to:
#
# - put the attention block on an LSTM, with a mask;
# - compare two models fairly: the same size, several seeds, and an epoch that is not chosen on the test set;
# - read learning curves;
# - draw attention over a review, and what such a picture does not tell you.
#
# The data is the IMDB reviews of Maas, Daly, Pham, Huang, Ng and Potts (2011): 25,000 to train on and 25,000 to test.

# %%
import argparse
import gzip
import json
import os
import sys
import warnings
from collections import Counter
from pathlib import Path

NOTEBOOK_OPTIONS: list[str] = []  # a notebook has no command line: put options here, such as ["--quick"]
IN_NOTEBOOK = "ipykernel" in sys.modules

parser = argparse.ArgumentParser(description="Compare LSTMs with and without attention on IMDB reviews.")
parser.add_argument(
    "--data", type=Path, metavar="PATH", help="folder with train.jsonl and test.jsonl (text, label), gzipped or not"
)
size = parser.add_mutually_exclusive_group()
size.add_argument("--quick", action="store_true", help="a few made-up reviews, offline")
size.add_argument("--full", action="store_true", help="three seeds and ten epochs")
parser.add_argument("--out", type=Path, metavar="DIR", default=Path("out/tutorials/02"), help="folder for the results")
args = parser.parse_args(NOTEBOOK_OPTIONS if IN_NOTEBOOK else None)
args.out.mkdir(parents=True, exist_ok=True)

# TensorFlow reads these when it is imported. oneDNN is no help on models this small, and announces itself at length.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import matplotlib.pyplot as plt
import numpy as np
from keras import layers, ops

import kerasplaus

# Keras warns that a recurrent layer does not hand its mask on. We pass the mask ourselves, as in tutorial 1.
warnings.filterwarnings("ignore", message=".*does not support masking")

SEEDS = [0, 1, 2] if args.full else [0]
EPOCHS = 10 if args.full else 5
MAX_TOKENS = 24 if args.quick else 200
BATCH_SIZE = 32 if args.quick else 128
LEARNING_RATE = 0.01 if args.quick else 0.002
VOCABULARY, EMBEDDING, UNITS = 14_650, 16, 32  # about 250,000 parameters, most of them in the embedding


def show(figure: plt.Figure, name: str) -> None:
    figure.savefig(args.out / name, dpi=100)
    print("Saved", args.out / name)
    if IN_NOTEBOOK:
        plt.show()
    plt.close(figure)


# %% [markdown]
# ## The reviews
#
# We hold out a tenth of the training reviews, and use them to choose the epoch at which each model is kept. Reporting
# the best of ten test scores would flatter both models, and the less steady one most. The test reviews play no part in
# any choice.

# %%
Review = tuple[str, int]  # the text, and 1 if it is positive
LABELS = {"neg": 0, "pos": 1}


def read_reviews(split: str) -> list[Review]:
    path = next((p for p in (args.data / f"{split}.jsonl", args.data / f"{split}.jsonl.gz") if p.is_file()), None)
    if path is None:
        sys.exit(f"Error: {args.data} has neither {split}.jsonl nor {split}.jsonl.gz. Give --data their folder.")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        try:
            return [(row["text"], LABELS[row["label"]]) for row in map(json.loads, lines)]
        except (KeyError, TypeError, ValueError):
            sys.exit(f'Error: {path}: every line must be JSON like {{"text": "...", "label": "pos"}}, or "neg".')


def download_reviews(split: str) -> list[Review]:
    import tensorflow_datasets as tfds  # slow to import, and needed only here

    try:
        reviews = tfds.load("imdb_reviews", split=split, as_supervised=True)
    except Exception as error:  # the downloader's errors have no common base
        sys.exit(f"Error: could not download the IMDB reviews ({type(error).__name__}). Use --data with a local copy.")
    return [(text.decode(), int(label)) for text, label in reviews.as_numpy_iterator()]


def make_up_reviews(split: str) -> list[Review]:
    """Filler words, with one verdict somewhere among them."""
    rng = np.random.default_rng(list(split.encode()))
    filler = ["the", "film", "plot", "cast", "was", "is", "and", "a", "it", "i", "this", "of", ",", "."]
    verdicts = [["awful", "dull", "boring"], ["wonderful", "superb", "moving"]]
    reviews = []
    for label in [0, 1] * 300:
        words = [*rng.choice(filler, rng.integers(5, 20)), rng.choice(verdicts[label])]
        reviews.append((" ".join(rng.permutation(words)), label))
    return reviews


load = read_reviews if args.data else make_up_reviews if args.quick else download_reviews
train, test = load("train"), load("test")
rng = np.random.default_rng(0)
rng.shuffle(train)  # files are often sorted by label
rng.shuffle(test)
if args.quick:
    train, test = train[:600], test[:600]
held_out, train = train[: len(train) // 10], train[len(train) // 10 :]

print(f"{len(train):,} training, {len(held_out):,} held-out and {len(test):,} test reviews")
print(f"Label {train[0][1]}: {train[0][0][:300]}")

# %% [markdown]
# ## Words to numbers
#
# The commonest words of the training reviews get an id each, and the rest share one. A long review keeps its end, where
# the verdict tends to be. A short one is padded on the right.

# %%
PAD, UNKNOWN = 0, 1


def tokenize(text: str) -> list[str]:
    return kerasplaus.tokenize(text.replace("<br />", " "))[-MAX_TOKENS:]


counts = Counter(word for text, _ in train for word in tokenize(text))
words = ["<pad>", "<unk>", *(word for word, _ in counts.most_common(VOCABULARY - 2))]
word_ids = {word: index for index, word in enumerate(words)}


def encode(texts: list[str]) -> np.ndarray:
    rows = [[word_ids.get(word, UNKNOWN) for word in tokenize(text)] for text in texts]
    return keras.utils.pad_sequences(rows, maxlen=MAX_TOKENS, padding="post", value=PAD)


def to_arrays(reviews: list[Review]) -> tuple[np.ndarray, np.ndarray]:
    return encode([text for text, _ in reviews]), np.array([label for _, label in reviews])


(x_train, y_train), (x_held_out, y_held_out), (x_test, y_test) = map(to_arrays, (train, held_out, test))
print(f"Ids of shape {x_train.shape}: {np.mean(x_train == PAD):.0%} padding, {np.mean(x_train == UNKNOWN):.0%} unknown")

# %% [markdown]
# ## Two models of the same size
#
# Both embed the words and run an LSTM, which gives states $h_1 \dots h_n$. They differ in the vector $a$ that goes to
# the classifier, $P(\text{positive}) = \mathrm{sigmoid}(w^\top a + b)$.
#
# With **attention**, $a$ comes from the block of tutorial 1:
#
# $$\alpha = \mathrm{softmax}_i\big((W h_i)^\top h_n\big)
# \qquad a = \tanh\Big(W_c \big[\textstyle\sum_i \alpha_i h_i;\, h_n\big]\Big)$$
#
# The block brings parameters of its own, and a bigger model might win for that reason alone. So its rival gets a
# **dense** layer on the last state, just wide enough to match:
#
# $$a = \tanh(W_d h_n + b_d)$$


# %%
def build_model(kind: str) -> keras.Model:
    tokens = keras.Input((MAX_TOKENS,), dtype="int32", name="tokens")
    mask = ops.not_equal(tokens, PAD)
    embedded = layers.SpatialDropout1D(0.3)(layers.Embedding(VOCABULARY, EMBEDDING)(tokens))

    if kind == "attention":
        h = layers.LSTM(UNITS, return_sequences=True)(embedded, mask=mask)  # (batch, time, units)
        a = kerasplaus.attention_3d_block(h, mask=mask)
    else:
        h_n = layers.LSTM(UNITS)(embedded, mask=mask)  # (batch, units): the state at the last real token
        to_match = UNITS * UNITS + 2 * UNITS * 128 + 128  # W, W_c and w
        a = layers.Dense(round(to_match / (UNITS + 2)), activation="tanh")(h_n)  # a unit costs UNITS + 2 parameters

    positive = layers.Dense(1, activation="sigmoid", name="positive")(layers.Dropout(0.3)(a))
    return keras.Model(tokens, positive, name=kind)


KINDS = ["attention", "dense"]
parameters = {kind: build_model(kind).count_params() for kind in KINDS}
for kind, count in parameters.items():
    print(f"{kind:>9}: {count:,} parameters")

# %% [markdown]
# ## Training
#
# Two runs of one model differ by their seed, so one run of each says little about a small gap. `--full` trains each
# model three times. `EarlyStopping` with this much patience never stops a run. It only puts back the weights of the
# epoch that did best on the held-out reviews.

# %%
models, runs = {}, {kind: [] for kind in KINDS}
for seed in SEEDS:
    for kind in KINDS:
        print(f"{kind}, seed {seed}")
        keras.utils.set_random_seed(seed)
        model = build_model(kind)
        optimizer = keras.optimizers.Adam(LEARNING_RATE, global_clipnorm=1.0)
        model.compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
        keep_best = keras.callbacks.EarlyStopping("val_accuracy", patience=EPOCHS, restore_best_weights=True)
        history = model.fit(
            x_train,
            y_train,
            batch_size=BATCH_SIZE,
            epochs=EPOCHS,
            validation_data=(x_held_out, y_held_out),
            callbacks=[keep_best],
            verbose=2,
        ).history
        _, accuracy = model.evaluate(x_test, y_test, batch_size=BATCH_SIZE, verbose=0)
        runs[kind].append({"seed": seed, "epoch": keep_best.best_epoch + 1, "test_accuracy": accuracy, **history})
        models.setdefault(kind, model)  # the first seed's models are the ones that we look into below

# %% [markdown]
# ## The result
#
# For reference, the comparison published with philipperemy/keras-attention, on models of this size but of another
# shape, has a mean test accuracy of 87.6 % with attention and 87.0 % without. Before you believe the gap below, set it
# against the spread between seeds of the same model.

# %%
mean_accuracy = {kind: float(np.mean([run["test_accuracy"] for run in runs[kind]])) for kind in KINDS}
for kind in KINDS:
    each = ", ".join(f"{run['test_accuracy']:.2%} (epoch {run['epoch']})" for run in runs[kind])
    print(f"{kind:>9}: mean test accuracy {mean_accuracy[kind]:.2%}. By seed: {each}")
print(f"attention - dense: {100 * (mean_accuracy['attention'] - mean_accuracy['dense']):+.2f} points")

# %% [markdown]
# ## Where does it look?
#
# As in tutorial 1, a second model on the same layers returns the weights. First a view of many reviews at once: which
# words draw the most attention? We multiply each weight by its review's length, so that 1 means an even share.

# %%
model = models["attention"]
inspector = keras.Model(model.inputs[0], [model.outputs[0], model.get_layer("attention_weight").output])

sample = x_test[:5000]
_, weights = inspector.predict(sample, batch_size=BATCH_SIZE, verbose=0)
real = sample != PAD
shares = weights * real.sum(axis=1, keepdims=True)
uses = np.bincount(sample[real], minlength=VOCABULARY)
mean_share = np.bincount(sample[real], weights=shares[real], minlength=VOCABULARY) / np.maximum(uses, 1)
common = np.flatnonzero(uses >= 50)  # a rare word's mean is mostly noise
most_attended = {words[i]: float(mean_share[i]) for i in sorted(common, key=lambda i: -mean_share[i])[:15]}
print(", ".join(f"{word} {share:.1f}" for word, share in most_attended.items()))

# %% [markdown]
# Now single reviews: the first four short ones of the shuffled test set, whether the model gets them right or not. The
# darkest word of each has that review's highest weight.
#
# Read these with care. The weight is on the state $h_i$, which holds word $i$ and a memory of the words before it. A
# dark "the" may be standing in for the "awful" that came earlier. A map shows which states were read. Whether it picks
# the words that a person would, and whether the answer depends on them, are things to measure, as the later tutorials
# do.


# %%
def draw_reviews(axes: plt.Axes, texts: list[str], notes: list[str]) -> list[float]:
    """Draw each text with its attention as a heat map. Returns the probability that each is positive."""
    positive, weights = (output.numpy() for output in inspector(encode(texts)))
    columns, line = 110, 0.0
    for text, note, probability, alpha in zip(texts, notes, positive[:, 0], weights, strict=True):
        axes.text(0, line, f"{note}P(positive) = {probability:.2f}", va="center", weight="bold", parse_math=False)
        column, line = 0, line + 1
        for word, shade in zip(tokenize(text), alpha / alpha.max(), strict=False):  # zip drops the padding
            if column + len(word) > columns:
                column, line = 0, line + 1
            axes.add_patch(plt.Rectangle((column, line - 0.42), len(word) + 0.8, 0.84, color=plt.cm.Blues(shade), lw=0))
            style = {"family": "monospace", "color": "white" if shade > 0.6 else "black", "parse_math": False}
            axes.text(column + 0.4 + len(word) / 2, line, word, ha="center", va="center", **style)
            column += len(word) + 1
        line += 1.4
    axes.set(xlim=(0, columns + 1), ylim=(line - 0.8, -0.6))
    axes.axis("off")
    return positive[:, 0].tolist()


lengths = (x_test != PAD).sum(axis=1)
short = [test[index] for index in np.argsort(lengths > 80, kind="stable")[:4]]
figure, axes = plt.subplots(figsize=(11, 6), layout="constrained")
draw_reviews(axes, [text for text, _ in short], [f"Labelled {list(LABELS)[label]}. " for _, label in short])
show(figure, "reviews.png")

# %% [markdown]
# ## Learning curves, and your own reviews
#
# Each line is one run, and a dot marks the epoch that was kept. Where training accuracy still climbs and held-out
# accuracy does not, the model is memorising its training reviews. Under the curves are reviews in raw text: put yours
# there.

# %%
own_reviews = [
    "I went in expecting very little, but the cast is superb and the last scene is wonderful. I will see it again.",
    "The story follows two brothers on a farm. It is dull, the dialogue is awful, and I left before the end.",
    "The trailer looked great and the book is excellent, so how did they make a film this boring?",
]

figure, panels = plt.subplot_mosaic(
    [["accuracy", "val_accuracy"], ["reviews", "reviews"]], figsize=(11, 6), height_ratios=[3, 2], layout="constrained"
)
epochs = range(1, EPOCHS + 1)
for kind, colour in zip(KINDS, ["tab:blue", "tab:orange"], strict=True):
    for run in runs[kind]:
        label = f"{kind}: {mean_accuracy[kind]:.1%} on test" if run["seed"] == SEEDS[0] else None
        panels["accuracy"].plot(epochs, run["accuracy"], color=colour, label=label)
        panels["val_accuracy"].plot(epochs, run["val_accuracy"], "-o", color=colour, markevery=[run["epoch"] - 1])
for name, title in [("accuracy", "Training accuracy"), ("val_accuracy", "Held-out accuracy")]:
    panels[name].set(title=title, xlabel="Epoch", xticks=epochs)
    panels[name].grid(alpha=0.3)
panels["accuracy"].legend(loc="lower right")
own_positive = draw_reviews(panels["reviews"], own_reviews, [""] * len(own_reviews))
show(figure, "imdb.png")

results = {
    "reviews": {"train": len(train), "held_out": len(held_out), "test": len(test)},
    "parameters": parameters,
    "mean_test_accuracy": mean_accuracy,
    "runs": runs,
    "weight_on_padding": float(weights[~real].sum()),
    "most_attended": most_attended,
    "own_reviews": dict(zip(own_reviews, own_positive, strict=True)),
}
(args.out / "results.json").write_text(json.dumps(results, indent=2) + "\n")
print("Saved", args.out / "results.json")

# %% [markdown]
# ## Things to try
#
# 1. Add a third model that takes the plain mean of the states, `GlobalAveragePooling1D()(h, mask=mask)`. It also sees
#    every state. How much of any gain is due to choosing among them?
# 2. Set `MAX_TOKENS` to 500. Which model makes better use of the longer reviews?
# 3. Delete the darkest word from one of your reviews, then a pale word. Which moves the probability more?
