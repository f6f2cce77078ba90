# %% [markdown]
# # 3. Translation: global, local and hard attention
#
# Attention was invented for translation. An encoder reads an English sentence and a decoder writes the French. Without
# attention, all that the decoder knows of the English is one vector, however long the sentence. With attention, it
# looks back at the English words before it writes each French one.
#
# You will learn how to:
#
# - write the additive score, and turn it into global, local or hard attention;
# - train through a choice that has no gradient;
# - measure with BLEU what attention is worth as sentences get longer;
# - read an alignment picture.
#
# The data is Multi30k (Elliott, Frank, Sima'an and Specia, 2016; French by Elliott and others, 2017): captions of
# photographs, already lower-cased and split into tokens. BLEU needs `pip install sacrebleu`.

# %%
import argparse
import gzip
import html
import json
import os
import sys
import time
import warnings
from collections import Counter
from itertools import takewhile
from pathlib import Path

NOTEBOOK_OPTIONS: list[str] = []  # a notebook has no command line: put options here, such as ["--quick"]
IN_NOTEBOOK = "ipykernel" in sys.modules

parser = argparse.ArgumentParser(description="Translate English to French with and without attention.")
parser.add_argument("--data", type=Path, metavar="PATH", help="folder of Multi30k's tokenised files, gzipped or not")
size = parser.add_mutually_exclusive_group()
size.add_argument("--quick", action="store_true", help="tiny models on made-up captions, offline")
size.add_argument("--full", action="store_true", help="train for all the epochs")
parser.add_argument("--out", type=Path, metavar="DIR", default=Path("out/tutorials/03"), help="folder for the results")
args = parser.parse_args(NOTEBOOK_OPTIONS if IN_NOTEBOOK else None)
args.out.mkdir(parents=True, exist_ok=True)

# TensorFlow reads these when it is imported. oneDNN is no help on models this small, and announces itself at length.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import matplotlib.pyplot as plt
import numpy as np
import requests
import sacrebleu
import tensorflow as tf
from keras import layers, ops

# Keras warns that a recurrent layer does not hand its mask on. We pass the mask ourselves, as in tutorial 1.
warnings.filterwarnings("ignore", message=".*does not support masking")

EPOCHS = 5 if args.full else 2
EMBEDDING = 32 if args.quick else 192
UNITS = 64 if args.quick else 256  # of the decoder; each direction of the encoder has half
SCORE_UNITS = 32 if args.quick else 64
BATCH_TOKENS = 200 if args.quick else 800
LEARNING_RATE = 0.02 if args.quick else 0.004
WINDOW = 2 if args.quick else 5  # local attention sees this many words on each side of its centre
DROPOUT = 0.1


def show(figure: plt.Figure, name: str) -> None:
    figure.savefig(args.out / name, dpi=100)
    print("Saved", args.out / name)
    if IN_NOTEBOOK:
        plt.show()
    plt.close(figure)


# %% [markdown]
# ## The captions
#
# `--quick` makes its own from a toy grammar. It keeps one thing that makes French interesting: the colour comes after
# the noun.

# %%
Sentence = list[str]
Pair = tuple[Sentence, Sentence]  # English, French

URL = "https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/tok/"


def read_sentences(name: str) -> list[Sentence]:
    if args.data:
        if (args.data / name).is_file():
            content = (args.data / name).read_bytes()
        elif (args.data / f"{name}.gz").is_file():
            content = gzip.decompress((args.data / f"{name}.gz").read_bytes())
        else:
            sys.exit(f"Error: {args.data} has neither {name} nor {name}.gz. Give --data a copy of {URL}")
    else:
        try:
            response = requests.get(URL + name, timeout=30)
            response.raise_for_status()
        except requests.RequestException as error:
            sys.exit(f"Error: could not download {URL + name} ({type(error).__name__}). Use --data with a local copy.")
        content = response.content
    return [html.unescape(line.decode()).split() for line in content.splitlines()]  # the files spell ' as &apos;


def read_pairs(split: str) -> list[Pair]:
    english, french = (read_sentences(f"{split}.lc.norm.tok.{language}") for language in ("en", "fr"))
    return list(zip(english, french, strict=True))


def make_up_pairs(count: int, rng: np.random.Generator) -> list[Pair]:
    nouns = [("dog", "chien"), ("cat", "chat"), ("horse", "cheval"), ("bird", "oiseau"), ("rabbit", "lapin")]
    colours = [("black", "noir"), ("white", "blanc"), ("brown", "brun"), ("grey", "gris")]
    verbs = [("runs", "court"), ("sleeps", "dort"), ("jumps", "saute"), ("is eating", "mange")]
    pairs = []
    for _ in range(count):
        noun, colour, verb = (rng.choice(words) for words in (nouns, colours, verbs))
        pairs.append((f"a {colour[0]} {noun[0]} {verb[0]} .".split(), f"un {noun[1]} {colour[1]} {verb[1]} .".split()))
    return pairs


if args.quick and not args.data:
    train, validation, test = (make_up_pairs(count, np.random.default_rng(count)) for count in (1500, 24, 60))
else:
    train, validation, test = (read_pairs(split) for split in ("train", "val", "test_2016_flickr"))
    if args.quick:
        train, validation, test = train[:500], validation[:24], test[:60]

print(f"{len(train):,} training, {len(validation):,} validation and {len(test):,} test captions")
print(*(" ".join(sentence) for sentence in train[0]), sep="\n")

# %% [markdown]
# ## Words to numbers
#
# The decoder's softmax over the French vocabulary is the costliest part of the model, so words seen fewer than three
# times become `<unk>`. The references keep their real words: every `<unk>` that a model writes counts as a mistake.

# %%
PAD, UNKNOWN, START, END = range(4)


class Vocabulary:
    def __init__(self, sentences: list[Sentence]) -> None:
        counts = Counter(word for sentence in sentences for word in sentence)
        self.words = ["<pad>", "<unk>", "<start>", "<end>", *(word for word, n in counts.most_common() if n >= 3)]
        self.ids = {word: index for index, word in enumerate(self.words)}

    def encode(self, sentences: list[Sentence]) -> np.ndarray:
        """Ids of shape (sentences, longest + 1): each row ends with END, then padding."""
        rows = [[*(self.ids.get(word, UNKNOWN) for word in sentence), END] for sentence in sentences]
        return keras.utils.pad_sequences(rows, padding="post", value=PAD)


english_vocabulary = Vocabulary([english for english, _ in train])
french_vocabulary = Vocabulary([french for _, french in train])
print(f"{len(english_vocabulary.words):,} English and {len(french_vocabulary.words):,} French words")
print(english_vocabulary.encode([train[0][0]]))

# %% [markdown]
# ## Long sentences
#
# Captions are short, and the case for attention is about long sentences, so we join captions end to end. The models
# train on joined captions too. Otherwise they would learn to stop at the first full stop, and we would measure that
# habit and not their memory.
#
# An epoch uses each caption once: half of them alone, the rest in twos, threes and fours, drawn afresh each time. A
# batch holds sentences of similar length, so that little work goes into padding.

# %%
SHARES = {1: 0.5, 2: 0.2, 3: 0.15, 4: 0.15}  # captions in a sentence: share of the captions


def join(pairs: list[Pair], count: int) -> list[Pair]:
    groups = (pairs[start : start + count] for start in range(0, len(pairs), count))
    return [
        ([word for english, _ in group for word in english], [word for _, french in group for word in french])
        for group in groups
    ]


def make_batches(rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    counts = rng.choice(list(SHARES), size=len(train), p=list(SHARES.values()))
    pairs = []
    for count in SHARES:
        pairs += join([train[index] for index in rng.permutation(np.flatnonzero(counts == count))], count)

    groups: list[list[Pair]] = [[]]
    for english, french in sorted(pairs, key=lambda pair: (len(pair[1]), len(pair[0]))):
        if len(groups[-1]) * (len(french) + 1) >= BATCH_TOKENS:
            groups.append([])
        groups[-1].append((english, french))
    rng.shuffle(groups)
    return [
        (english_vocabulary.encode([pair[0] for pair in group]), french_vocabulary.encode([pair[1] for pair in group]))
        for group in groups
    ]


rng = np.random.default_rng(0)
epochs = [make_batches(rng) for _ in range(EPOCHS)]  # made once: every model sees the same batches in the same order
print(f"{len(epochs[0])} batches an epoch. The first three:", *(source.shape for source, _ in epochs[0][:3]))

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
# $$\alpha_t = \text{one-hot}(i_t) \qquad i_t = \arg\max_i (s_{ti} + g_{ti})$$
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
# ## The translator
#
# A bidirectional GRU encodes the English. Its two last states, joined, are the sentence's **summary**, and the
# decoder's GRU starts from it. Each French word is predicted from the decoder's state and a context vector:
#
# $$c_t = \sum_i \alpha_{ti} h_i \qquad P(y_t) = \mathrm{softmax}(E \tanh(W_c [c_t; q_t]) + b)$$
#
# $E$ is the French embedding, used a second time as the output layer. The model without attention is the same, with
# the summary as $c_t$ at every step.
#
# The context is used after the decoder's GRU and is not fed back into it. In training the previous French words are
# known, so the GRU runs over the whole sentence in one call, and attention is computed for all the steps at once.

# %%
KINDS = ["none", "global", "local", "hard"]


class Translator(keras.Model):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind
        spread = keras.initializers.RandomNormal(stddev=0.1)
        self.english_embedding = layers.Embedding(len(english_vocabulary.words), EMBEDDING, spread)
        self.french_embedding = layers.Embedding(len(french_vocabulary.words), EMBEDDING, spread)
        self.encoder = layers.Bidirectional(layers.GRU(UNITS // 2, return_sequences=True, return_state=True))
        self.decoder = layers.GRU(UNITS, return_sequences=True)
        self.score = AdditiveScore(SCORE_UNITS) if kind != "none" else None
        self.step = layers.Dense(1, "sigmoid", kernel_initializer="zeros") if kind == "local" else None
        self.combine = layers.Dense(EMBEDDING, "tanh")
        self.dropout = layers.Dropout(DROPOUT)
        self.word_bias = self.add_weight(shape=(len(french_vocabulary.words),), initializer="zeros")

    def encode(self, source: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        real = ops.not_equal(source, PAD)
        h, forward, backward = self.encoder(self.english_embedding(source), mask=real)
        return h, real, ops.concatenate([forward, backward], axis=-1)

    def decode(
        self, encoded: tuple, previous: tf.Tensor, memory: tuple | None = None, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor | None, tuple]:
        """Predict the word after each of `previous`. Returns logits, weights, and a `memory` to carry on from."""
        h, real, summary = encoded
        state, centres = memory or (summary, ops.full_like(summary[:, :1], -1))  # before the first English word
        q = self.decoder(self.french_embedding(previous), initial_state=state)  # (batch, French, units)

        if self.kind == "none":
            weights = None
        elif self.kind == "global":
            weights = global_weights(self.score(h, q), real)
        elif self.kind == "hard":
            weights = hard_weights(self.score(h, q), real, training)
        else:
            centres = centres[:, -1:] + ops.cumsum(2 * self.step(q)[:, :, 0], axis=1)
            centres = ops.minimum(centres, ops.sum(ops.cast(real, "float32"), axis=1, keepdims=True) - 1)
            weights = local_weights(self.score(h, q), real, centres, WINDOW)
        context = ops.broadcast_to(summary[:, None, :], ops.shape(q)) if weights is None else ops.matmul(weights, h)

        vector = self.dropout(self.combine(ops.concatenate([context, q], axis=-1)), training=training)
        logits = ops.matmul(vector, ops.transpose(self.french_embedding.embeddings)) + self.word_bias
        return logits, weights, (q[:, -1], centres)

    def call(self, source: tf.Tensor, target: tf.Tensor, training: bool = False) -> tf.Tensor:
        previous = ops.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=START)
        return self.decode(self.encode(source), previous, training=training)[0]


# %% [markdown]
# ## Training
#
# The loss is the cross-entropy of each real French word, given the true words before it ("teacher forcing"). Batches
# come in many shapes, so the step is a `tf.function` whose signature leaves both sizes open: it is traced only once.
# The learning rate warms up and then decays to zero, which gets the most from a few epochs.

# %%
IDS = tf.TensorSpec((None, None), tf.int32)  # any number of sentences, of any length


def train_translator(kind: str) -> Translator:
    keras.utils.set_random_seed(0)
    model = Translator(kind)
    model(*epochs[0][0])  # the first call makes the weights
    steps = sum(len(batches) for batches in epochs)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, decay_steps=0.95 * steps, warmup_target=LEARNING_RATE, warmup_steps=0.05 * steps
    )
    optimizer = keras.optimizers.Adam(schedule, beta_2=0.98, global_clipnorm=1.0)
    optimizer.build(model.trainable_weights)

    @tf.function(input_signature=[IDS, IDS], autograph=False)
    def train_step(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(target, model(source, target, training=True))
            loss = ops.average(losses, weights=ops.cast(target != PAD, "float32"))
        # An embedding's gradient is sparse, with a row for each use of a word. Adam needs those rows summed.
        optimizer.apply([tf.convert_to_tensor(g) for g in tape.gradient(loss, model.trainable_weights)])
        return loss

    print(f"Attention: {kind}, {model.count_params():,} parameters")
    for epoch, batches in enumerate(epochs, start=1):
        started = time.monotonic()
        loss = np.mean([train_step(source, target) for source, target in batches])
        print(f"  epoch {epoch}: loss {loss:.3f}, {time.monotonic() - started:.0f} s", flush=True)
    return model


# %% [markdown]
# ## Translating, and BLEU
#
# To translate, the decoder writes its likeliest word and reads it back, until it writes `<end>` (greedy decoding).
#
# BLEU, from 0 to 100, measures how many runs of one to four words a translation shares with a reference, with a penalty
# for being short. The captions are already tokenised and lower-cased, so we turn sacrebleu's own tokeniser off. Such
# scores can be compared with each other, but not with BLEU on raw text.


# %%
def translate(model: Translator, sentences: list[Sentence]) -> list[Sentence]:
    translations = []
    for start in range(0, len(sentences), 250):
        source = english_vocabulary.encode(sentences[start : start + 250])
        limits = (source != PAD).sum(axis=1) * 3 // 2 + 3  # in case a model never writes <end>
        encoded, memory = model.encode(source), None
        written = np.full((len(source), 1), START)
        while written.shape[1] <= limits.max() and not (written == END).any(axis=1).all():
            logits, _, memory = model.decode(encoded, written[:, -1:], memory)
            written = np.concatenate([written, np.argmax(logits, axis=-1)], axis=1)
        for ids, limit in zip(written[:, 1:], limits, strict=True):
            translations.append([french_vocabulary.words[i] for i in takewhile(lambda i: i != END, ids[:limit])])
    return translations


def bleu(model: Translator, pairs: list[Pair]) -> float:
    translations = [" ".join(words) for words in translate(model, [english for english, _ in pairs])]
    references = [" ".join(french) for _, french in pairs]
    return sacrebleu.corpus_bleu(translations, [references], tokenize="none", force=True).score


# %% [markdown]
# Now train the four models. This is the slow cell. If you change a setting, judge it by the validation BLEU printed
# here, and leave the test captions for the end.

# %%
models, validation_bleu = {}, {}
for kind in KINDS:
    models[kind] = train_translator(kind)
    validation_bleu[kind] = bleu(models[kind], validation)
    print(f"  validation BLEU {validation_bleu[kind]:.1f}", flush=True)

# %% [markdown]
# ## BLEU against length
#
# We translate the same test captions four times: alone, then joined in twos, threes and fours. The words stay the same,
# so a longer sentence has no rarer words or harder grammar. Joining does add a few easy runs of words at the seams,
# such as ". un homme", which can lift BLEU a little. The row for one caption is the usual Multi30k test score.

# %%
test_sets = [join(test, count) for count in SHARES]
lengths = [float(np.mean([len(english) for english, _ in pairs])) for pairs in test_sets]
test_bleu = {kind: [bleu(model, pairs) for pairs in test_sets] for kind, model in models.items()}
lead = np.subtract(test_bleu["global"], test_bleu["none"]).tolist()

print("captions   words", *(f"{kind:>7}" for kind in KINDS), "  global - none")
for index, count in enumerate(SHARES):
    cells = (f"{test_bleu[kind][index]:7.1f}" for kind in KINDS)
    print(f"{count:8} {lengths[index]:7.1f}", *cells, f"{lead[index]:+15.1f}")

# %% [markdown]
# Each model was trained once, and briefly. The table says what each learns in that time, not the best it could do.
#
# A score hides what goes wrong. Read the translations of a long sentence, and look for words that are dropped, repeated
# or invented.

# %%
long_english, long_french = test_sets[2][0]
print(f"{'English':>9}:", *long_english)
print(f"{'reference':>9}:", *long_french)
for kind, model in models.items():
    print(f"{kind:>9}:", *translate(model, [long_english])[0])

# %% [markdown]
# ## Alignments
#
# To see where a model looked, feed it its own translation and keep the weights: a row for each French word, a column
# for each English one. Nobody told the models which word translates which. Where French changes the order, as with a
# colour after its noun, see whether the weights leave the diagonal.


# %%
def align(model: Translator, english: Sentence) -> tuple[Sentence, np.ndarray]:
    french = translate(model, [english])[0]
    previous = np.array([[START, *(french_vocabulary.ids[word] for word in french)]])
    _, weights, _ = model.decode(model.encode(english_vocabulary.encode([english])), previous)
    return french, weights[0].numpy()


def draw_alignment(axes: plt.Axes, kind: str, english: Sentence) -> None:
    french, weights = align(models[kind], english)
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(english) + 1), [*english, "<end>"], rotation=90, fontsize=9, parse_math=False)
    axes.set_yticks(range(len(french) + 1), [*french, "<end>"], fontsize=9, parse_math=False)
    axes.set_title(f"{kind.capitalize()} attention")


sentence = "a little girl in a red dress is feeding a white horse ."

figure, panels = plt.subplot_mosaic([["bleu"] * 3, KINDS[1:]], figsize=(11, 7), layout="constrained")
for kind, marker in zip(KINDS, "xos^", strict=True):
    panels["bleu"].plot(lengths, test_bleu[kind], marker=marker, label=kind)
panels["bleu"].set_xticks(lengths, [f"{length:.0f} ({count})" for length, count in zip(lengths, SHARES, strict=True)])
panels["bleu"].set(xlabel="Mean English length in tokens (captions joined)", ylabel="Test BLEU", ylim=(0, None))
panels["bleu"].legend(title="Attention", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
panels["bleu"].grid(alpha=0.3)
for kind in KINDS[1:]:
    draw_alignment(panels[kind], kind, sentence.split())
show(figure, "translation.png")

# %% [markdown]
# In a long sentence, words such as "a" and "man" come up several times. Global and hard attention must tell the copies
# apart by their states alone. Local attention also knows how far it has got.

# %%
figure, panels = plt.subplots(1, 3, figsize=(21, 9), layout="constrained")
for axes, kind in zip(panels, KINDS[1:], strict=True):
    draw_alignment(axes, kind, long_english)
show(figure, "long_alignments.png")

# %% [markdown]
# ## Is each kind what it claims to be?
#
# We check the trained models on a padded batch of long sentences. Every row of weights should sum to 1 with nothing on
# padding, local weights should be exactly zero outside the window, and hard weights should be one-hot.

# %%
source = english_vocabulary.encode([english for english, _ in test_sets[-1][:16]])
target = french_vocabulary.encode([french for _, french in test_sets[-1][:16]])
previous = np.pad(target[:, :-1], [(0, 0), (1, 0)], constant_values=START)

checks = {}
for kind in KINDS[1:]:
    _, weights, (_, centres) = models[kind].decode(models[kind].encode(source), previous)
    weights = weights.numpy()  # (batch, French, English)
    checks[kind] = {
        "largest_error_in_row_sum": float(np.abs(weights.sum(axis=-1) - 1).max()),
        "weight_on_padding": float((weights * (source == PAD)[:, None, :]).sum()),
        "most_words_read_at_once": int((weights != 0).sum(axis=-1).max()),
        "one_hot": bool((weights == np.eye(source.shape[1])[weights.argmax(axis=-1)]).all()),
    }
    if kind == "local":
        outside = np.abs(np.arange(source.shape[1], dtype="float32") - centres.numpy()[:, :, None]) > WINDOW
        checks[kind]["share_of_places_outside_window"] = float(outside.mean())
        checks[kind]["weight_outside_window"] = float(weights[outside].sum())
    print(kind, json.dumps(checks[kind], indent=2))

# %% [markdown]
# ## Translate your own sentence
#
# Write it as the captions are written: lower case, with spaces round the punctuation.

# %%
own_sentence = "a black dog is eating ."
translations = {kind: " ".join(translate(model, [own_sentence.split()])[0]) for kind, model in models.items()}
for kind, translation in translations.items():
    print(f"{kind:>6}: {translation}")

results = {
    "epochs": EPOCHS,
    "window": WINDOW,
    "parameters": {kind: model.count_params() for kind, model in models.items()},
    "validation_bleu": validation_bleu,
    "captions_joined": list(SHARES),
    "mean_length": lengths,
    "test_bleu": test_bleu,
    "global_lead": lead,
    "checks": checks,
    "straight_through_gradient": gradient.tolist(),
    "translations": translations,
}
(args.out / "results.json").write_text(json.dumps(results, indent=2) + "\n")
print("Saved", args.out / "results.json")

# %% [markdown]
# ## Things to try
#
# 1. Score the models on `join(test, 8)`, twice as long as anything they trained on. Which kind holds up?
# 2. Set `WINDOW` to 1, then to 10. How narrow can it be before adjectives and nouns can no longer swap places?
# 3. Replace the additive score with tutorial 1's, $(W h_i)^\top q_t$. Compare the BLEU and the time an epoch takes.
