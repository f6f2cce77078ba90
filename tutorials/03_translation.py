# %% [markdown]
# # 3b. Translation: what is attention worth?
#
# Without attention, all that a decoder knows of the English is one vector, however long the sentence. We train one such
# translator, and one with each kind of attention from tutorial 3a. You will learn how to:
#
# - build an encoder-decoder, train it, and make it write;
# - measure with BLEU what attention is worth as sentences get longer;
# - read an alignment picture.
#
# The data is Multi30k (Elliott, Frank, Sima'an and Specia, 2016; French by Elliott and others, 2017): captions of
# photographs, already lower-cased and split into tokens. BLEU needs `pip install sacrebleu`.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("03")  # options such as --quick come from the command line, or go here: Lesson("03", "--quick")

from collections import Counter
from itertools import takewhile

import keras
import matplotlib.pyplot as plt
import numpy as np
import sacrebleu
import tensorflow as tf
from keras import layers, ops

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
# The context is not fed back into the decoder's GRU. In training the previous French words are known, so that GRU runs
# over the whole sentence in one call, and attention is computed for all the steps at once.

# %%
KINDS, (PAD, UNKNOWN, START, END) = ["none", "global", "local", "hard"], range(4)
EMBEDDING, UNITS, SCORE_UNITS, WINDOW = (32, 64, 32, 2) if lesson.quick else (192, 256, 64, 5)


class Translator(keras.Model):
    def __init__(self, kind: str, english_words: int, french_words: int) -> None:
        super().__init__()
        self.kind, spread = kind, keras.initializers.RandomNormal(stddev=0.1)
        self.english_embedding = layers.Embedding(english_words, EMBEDDING, spread)
        self.french_embedding = layers.Embedding(french_words, EMBEDDING, spread)
        self.encoder = layers.Bidirectional(layers.GRU(UNITS // 2, return_sequences=True, return_state=True))
        self.decoder = layers.GRU(UNITS, return_sequences=True)
        if kind != "none":
            self.w1, self.w2, self.v = (layers.Dense(units, use_bias=False) for units in (SCORE_UNITS, SCORE_UNITS, 1))
        self.step = layers.Dense(1, "sigmoid", kernel_initializer="zeros") if kind == "local" else None
        self.combine, self.dropout = layers.Dense(EMBEDDING, "tanh"), layers.Dropout(0.1)
        self.word_bias = self.add_weight(shape=(french_words,), initializer="zeros")

    def encode(self, source: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        real = ops.not_equal(source, PAD)
        h, forward, backward = self.encoder(self.english_embedding(source), mask=real)
        return h, real, ops.concatenate([forward, backward], axis=-1)

    def attend(self, h: tf.Tensor, real: tf.Tensor, q: tf.Tensor, centres: tf.Tensor, training: bool) -> tf.Tensor:
        """Tutorial 3a in one function: the additive score, then this model's kind of weights."""
        scores = self.v(ops.tanh(self.w1(h)[:, None] + self.w2(q)[:, :, None]))[..., 0]  # (batch, French, English)
        if self.kind == "local":
            distance = ops.arange(ops.shape(scores)[-1], dtype="float32") - centres[:, :, None]
            scores = ops.where(ops.abs(distance) <= WINDOW, scores - distance**2 / (2 * (WINDOW / 2) ** 2), -1e9)
        if self.kind == "hard" and training:
            scores -= ops.log(-ops.log(tf.random.uniform(ops.shape(scores), minval=1e-9, maxval=1.0)))
        soft = ops.softmax(ops.where(real[:, None, :], scores, -1e9))
        if self.kind == "hard":
            return tf.one_hot(ops.argmax(soft, axis=-1), ops.shape(soft)[-1]) + (soft - ops.stop_gradient(soft))
        return soft

    def decode(self, encoded: tuple, previous: tf.Tensor, memory: tuple | None = None, training: bool = False) -> tuple:
        """Predict the word after each of `previous`. Returns logits, weights, and a `memory` to carry on from."""
        h, real, summary = encoded
        state, centres = memory or (summary, ops.full_like(summary[:, :1], -1))  # before the first English word
        q = self.decoder(self.french_embedding(previous), initial_state=state)  # (batch, French, units)
        if self.kind == "local":
            centres = centres[:, -1:] + ops.cumsum(2 * self.step(q)[:, :, 0], axis=1)
            centres = ops.minimum(centres, ops.sum(ops.cast(real, "float32"), axis=1, keepdims=True) - 1)
        weights = None if self.kind == "none" else self.attend(h, real, q, centres, training)
        context = ops.broadcast_to(summary[:, None, :], ops.shape(q)) if weights is None else ops.matmul(weights, h)
        vector = self.dropout(self.combine(ops.concatenate([context, q], axis=-1)), training=training)
        logits = ops.matmul(vector, ops.transpose(self.french_embedding.embeddings)) + self.word_bias
        return logits, weights, (q[:, -1], centres)

    def call(self, source: tf.Tensor, target: tf.Tensor, training: bool = False) -> tf.Tensor:
        previous = ops.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=START)
        return self.decode(self.encode(source), previous, training=training)[0]


# %% [markdown]
# ## The captions, as numbers
#
# The softmax over the French words is the costliest part of the model, so words seen fewer than three times become
# `<unk>`. The references keep their real words: every `<unk>` that a model writes counts as a mistake.

# %%
Sentence = list[str]
train, validation, test = (lesson.multi30k(split) for split in ("train", "dev", "test"))  # (English, French) tokens


class Vocabulary:
    def __init__(self, sentences: list[Sentence]) -> None:
        counts = Counter(word for sentence in sentences for word in sentence)
        self.words = ["<pad>", "<unk>", "<start>", "<end>", *(word for word, n in counts.most_common() if n >= 3)]
        self.ids = {word: index for index, word in enumerate(self.words)}

    def encode(self, sentences: list[Sentence]) -> np.ndarray:
        rows = [[*(self.ids.get(word, UNKNOWN) for word in sentence), END] for sentence in sentences]
        return keras.utils.pad_sequences(rows, padding="post", value=PAD)


english, french = (Vocabulary(sentences) for sentences in zip(*train, strict=True))
print(f"{len(train):,} captions, {len(english.words):,} English and {len(french.words):,} French words")

# %% [markdown]
# ## Long sentences
#
# Captions are short, and the case for attention is about long sentences, so we join captions end to end. The models
# train on joined captions too, or they would learn to stop at the first full stop. An epoch uses each caption once:
# half of them alone, the rest in twos, threes and fours. A batch holds sentences of similar length, to save padding.

# %%
SHARES = {1: 0.5, 2: 0.2, 3: 0.15, 4: 0.15}  # captions in a sentence: share of the captions
EPOCHS, (BATCH_TOKENS, LEARNING_RATE) = 5 if lesson.full else 2, (200, 0.02) if lesson.quick else (800, 0.004)


def join(pairs: list, count: int) -> list[tuple[Sentence, Sentence]]:
    groups = (pairs[start : start + count] for start in range(0, len(pairs), count))
    return [tuple([word for pair in group for word in pair[side]] for side in (0, 1)) for group in groups]


def make_batches(rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    counts, pairs, groups = rng.choice(list(SHARES), size=len(train), p=list(SHARES.values())), [], [[]]
    for count in SHARES:
        pairs += join([train[index] for index in rng.permutation(np.flatnonzero(counts == count))], count)
    for source, target in sorted(pairs, key=lambda pair: (len(pair[1]), len(pair[0]))):
        if len(groups[-1]) * (len(target) + 1) >= BATCH_TOKENS:
            groups.append([])
        groups[-1].append((source, target))
    rng.shuffle(groups)
    return [(english.encode([pair[0] for pair in g]), french.encode([pair[1] for pair in g])) for g in groups]


rng = np.random.default_rng(0)
epochs = [make_batches(rng) for _ in range(EPOCHS)]  # made once: every model sees the same batches in the same order
print(f"{len(epochs[0])} batches an epoch. The first three:", *(source.shape for source, _ in epochs[0][:3]))

# %% [markdown]
# ## Training
#
# The loss is the cross-entropy of each real French word, given the true words before it ("teacher forcing"). Batches
# come in many shapes, so the step is a `tf.function` whose signature leaves both sizes open: it is traced only once.
# The learning rate warms up and then decays to zero, which gets the most from a few epochs. This is the slow cell.


# %%
def train_translator(kind: str) -> Translator:
    keras.utils.set_random_seed(0)
    model, steps = Translator(kind, len(english.words), len(french.words)), sum(map(len, epochs))
    model(*epochs[0][0])  # the first call makes the weights
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, 0.95 * steps, warmup_target=LEARNING_RATE, warmup_steps=0.05 * steps
    )
    optimizer = keras.optimizers.Adam(rate, beta_2=0.98, global_clipnorm=1.0)
    optimizer.build(model.trainable_weights)

    @tf.function(input_signature=[tf.TensorSpec((None, None), tf.int32)] * 2, autograph=False)
    def train_step(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(target, model(source, target, training=True))
            loss = ops.average(losses, weights=ops.cast(target != PAD, "float32"))
        # An embedding's gradient is sparse, with a row for each use of a word. Adam needs those rows summed.
        optimizer.apply([tf.convert_to_tensor(g) for g in tape.gradient(loss, model.trainable_weights)])
        return loss

    for epoch, batches in enumerate(epochs, start=1):
        print(f"{kind}, epoch {epoch}: loss {np.mean([train_step(*batch) for batch in batches]):.3f}", flush=True)
    return model


models = {kind: train_translator(kind) for kind in KINDS}

# %% [markdown]
# ## Translating, and BLEU
#
# To translate, the decoder writes its likeliest word and reads it back, until it writes `<end>` (greedy decoding).
#
# BLEU, from 0 to 100, measures how many runs of one to four words a translation shares with a reference, with a penalty
# for being short. The captions are already tokenised, so our scores can be compared with each other, but not with BLEU
# on raw text. If you change a setting, judge it by the validation BLEU, and leave the test captions for the end.


# %%
def translate(model: Translator, sentences: list[Sentence]) -> list[Sentence]:
    translations = []
    for start in range(0, len(sentences), 250):
        source = english.encode(sentences[start : start + 250])
        limits = (source != PAD).sum(axis=1) * 3 // 2 + 3  # in case a model never writes <end>
        encoded, memory, written = model.encode(source), None, np.full((len(source), 1), START)
        while written.shape[1] <= limits.max() and not (written == END).any(axis=1).all():
            logits, _, memory = model.decode(encoded, written[:, -1:], memory)
            written = np.concatenate([written, np.argmax(logits, axis=-1)], axis=1)
        for ids, limit in zip(written[:, 1:], limits, strict=True):
            translations.append([french.words[i] for i in takewhile(lambda i: i != END, ids[:limit])])
    return translations


def bleu(model: Translator, pairs: list[tuple[Sentence, Sentence]]) -> float:
    written = [" ".join(words) for words in translate(model, [source for source, _ in pairs])]
    return sacrebleu.corpus_bleu(written, [[" ".join(pair[1]) for pair in pairs]], tokenize="none", force=True).score


validation_bleu = {kind: bleu(model, validation) for kind, model in models.items()}
print("Validation BLEU:", ", ".join(f"{kind} {score:.1f}" for kind, score in validation_bleu.items()))

# %% [markdown]
# ## BLEU against length
#
# We translate the same test captions four times: alone, then joined in twos, threes and fours. The words stay the same,
# so a longer sentence has no rarer words or harder grammar, though the seams add a few easy runs such as ". un homme".
# Each model was trained once, and briefly: the table says what it learns in that time, not the best it could do.
#
# A score hides what goes wrong, so also read a long translation, for words that are dropped, repeated or invented. We
# wrote these three captions.

# %%
test_sets = [join(test, count) for count in SHARES]
lengths = [np.mean([len(source) for source, _ in pairs]) for pairs in test_sets]
test_bleu = {kind: [bleu(model, pairs) for pairs in test_sets] for kind, model in models.items()}
for name, row in {"words": lengths, **test_bleu}.items():
    print(f"{name:>7}", *(f"{value:6.1f}" for value in row))

long_sentence = (
    "an old man in a green hat is reading a book on a train . two girls are feeding a brown cow in a field . "
    "a woman with a yellow umbrella is waiting in front of a red door ."
).split()
print("English:", *long_sentence)
for kind, model in models.items():
    print(f"{kind:>7}:", *translate(model, [long_sentence])[0])

# %% [markdown]
# ## Alignments
#
# To see where a model looked, feed it its own translation and keep the weights: a row for each French word, a column
# for each English one. Nobody told the models which word translates which. Where French changes the order, as with a
# colour after its noun, see whether the weights leave the diagonal. Put a sentence of your own here.

# %%
sentence = "a little girl in a red dress is feeding a white horse .".split()

figure, panels = plt.subplot_mosaic([["bleu"] * 3, KINDS[1:]], figsize=(11, 7), layout="constrained")
for kind, marker in zip(KINDS, "xos^", strict=True):
    panels["bleu"].plot(lengths, test_bleu[kind], marker=marker, label=kind)
panels["bleu"].set_xticks(lengths, [f"{length:.0f} ({count})" for length, count in zip(lengths, SHARES, strict=True)])
panels["bleu"].set(xlabel="Mean English length in tokens (captions joined)", ylabel="Test BLEU", ylim=(0, None))
panels["bleu"].legend(title="Attention", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
panels["bleu"].grid(alpha=0.3)
for kind in KINDS[1:]:
    [written] = translate(models[kind], [sentence])
    previous = np.array([[START, *(french.ids[word] for word in written)]])
    _, weights, _ = models[kind].decode(models[kind].encode(english.encode([sentence])), previous)
    panels[kind].imshow(weights[0], cmap="Blues", vmin=0, vmax=1, aspect="auto")
    panels[kind].set_xticks(range(len(sentence) + 1), [*sentence, "<end>"], rotation=90, fontsize=9, parse_math=False)
    panels[kind].set_yticks(range(len(written) + 1), [*written, "<end>"], fontsize=9, parse_math=False)
    panels[kind].set_title(f"{kind.capitalize()} attention")
lesson.show(figure, "translation.png")
lesson.save(validation_bleu=validation_bleu, mean_length=lengths, test_bleu=test_bleu)

# %% [markdown]
# ## Things to try
#
# 1. Score the models on `join(test, 8)`, twice as long as anything they trained on. Which kind holds up?
# 2. Draw the alignments of `long_sentence`, where "a" comes up many times. Which kind tells the copies apart?
# 3. Replace the additive score with tutorial 1's, $(W h_i)^\top q_t$. Compare the BLEU and the time an epoch takes.
