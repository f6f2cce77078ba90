# %% [markdown]
# # 5. A map with no model: word similarity
#
# Why does "A boy plays soccer in the park" entail "A child is outside"? Because a boy is a child, and a park is
# outside. The words that matter have a relative in the other sentence. Nguyen, Gravier and Sébillot (2021) turn that
# into a **heuristic** map, which needs word vectors and nothing else. It is a baseline for attention, and a stand-in
# for highlights where nobody has made any.
#
# You will learn how to:
#
# - build the matrix of similarities between the words of two sentences;
# - turn it into a map;
# - score any map against people's highlights, with a ROC curve that you compute yourself;
# - tell how much of a score comes from the idea, and how much from a list of stop words.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("05")  # options such as --quick come from the command line, or go here: Lesson("05", "--quick")

import re

import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import kerasplaus

# %% [markdown]
# ## Words as directions
#
# Pretrained vectors give words that occur in similar contexts similar directions. The **cosine** measures that: it is
# the dot product of the two vectors, once each has length 1. Similar contexts do not mean the same meaning, so look for
# opposites among the neighbours.
#
# $$\cos(w, v) = \frac{w^\top v}{\lVert w \rVert \, \lVert v \rVert}$$

# %%
vectors = kerasplaus.load_vectors()  # the English vectors that come with the package


def unit_vectors(words: list[str]) -> np.ndarray:
    """(words, 300), each row of length 1. A word without a vector gets zeros."""
    table = vectors.lookup(words).astype(float)
    return table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-12)


everything = unit_vectors(vectors.words)
for word in ("boy", "soccer", "outside"):
    cosines = everything @ unit_vectors([word])[0]
    print(f"{word:>8}:", ", ".join(f"{vectors.words[i]} {cosines[i]:.2f}" for i in np.argsort(-cosines)[1:6]))

# %% [markdown]
# ## Step 1: every word against every word
#
# One matrix product compares each premise word $p_i$ with each hypothesis word $h_j$. A word always has similarity 1
# to itself, even if it is a rare name with no vector.
#
# $$S_{ij} = \cos(p_i, h_j)$$


# %%
def similarity(first: list[str], second: list[str]) -> np.ndarray:
    same_word = np.array(first)[:, None] == np.array(second)
    return np.where(same_word, 1.0, unit_vectors(first) @ unit_vectors(second).T)


premise = kerasplaus.tokenize("A boy plays soccer in the park.")
hypothesis = kerasplaus.tokenize("A child is outside.")
matrix = similarity(premise, hypothesis)
print("S", matrix.shape)
lesson.show(kerasplaus.draw_similarity(premise, hypothesis, matrix), "similarity.png")

# %% [markdown]
# ## Step 2: add up, over content words
#
# "A" matches "a" perfectly and explains nothing, so only content words take part. With $c_i = 1$ for a content word and
# 0 for a stop word or punctuation, a word's score is its total similarity to the other sentence:
#
# $$u_i = c_i \sum_j c_j S_{ij}$$


# %%
def content(tokens: list[str]) -> np.ndarray:
    return np.array([token not in ENGLISH_STOP_WORDS and bool(re.search(r"\w", token)) for token in tokens], float)


def total_similarity(tokens: list[str], other: list[str]) -> np.ndarray:
    totals = content(tokens) * (similarity(tokens, other) @ content(other))
    return totals.round(12)  # words that tie must not be ranked by rounding error


def print_map(tokens: list[str], weights: np.ndarray) -> None:
    print(*(f"{token:>7}" for token in tokens))
    print(*(f"{weight:z7.2f}" for weight in weights))


print_map(premise, total_similarity(premise, hypothesis))

# %% [markdown]
# ## Step 3: rescale
#
# A longer hypothesis gives larger sums. To put all sentences on one scale, we stretch each from 0 to 1. Attention maps
# will get the same treatment, since their weights shrink as a sentence grows.
#
# $$m_i = \frac{u_i - \min u}{\max u - \min u}$$


# %%
def min_max(scores: np.ndarray) -> np.ndarray:
    """A constant sentence ranks no word above another, so it maps to zeros."""
    return (scores - scores.min()) / (np.ptp(scores) or 1)


def heuristic(premise: list[str], hypothesis: list[str]) -> tuple[np.ndarray, np.ndarray]:
    return min_max(total_similarity(premise, hypothesis)), min_max(total_similarity(hypothesis, premise))


example = heuristic(premise, hypothesis)
print_map(premise, example[0])
print_map(hypothesis, example[1])

rows = {
    "all words, summed": (matrix.sum(axis=1), matrix.sum(axis=0)),
    "content words": (content(premise), content(hypothesis)),
    "heuristic": example,
}
lesson.show(kerasplaus.draw_maps(premise, hypothesis, rows), "heuristic_map.png")

# %% [markdown]
# ## Does it pick the words that people pick?
#
# We take the entailment pairs of e-SNLI's test set, and pool their tokens. Each token then has a weight in every map,
# and a **truth**: whether the first annotator highlighted it. (With `--quick` the pairs and their highlights come from
# the model-labelled sample, and the figures are only a demonstration.)
#
# Two baselines keep us honest. One is noise. The other gives 1 to every content word, so it is the heuristic with the
# similarity taken out.

# %%
pairs = [pair for pair in lesson.esnli("test") if pair.label == "entailment" and pair.premise_highlights]
truth = np.concatenate([pair.premise_highlights[0] + pair.hypothesis_highlights[0] for pair in pairs])
maps = {
    "heuristic": np.concatenate([m for pair in pairs for m in heuristic(pair.premise_tokens, pair.hypothesis_tokens)]),
    "content words": np.concatenate([content(pair.premise_tokens + pair.hypothesis_tokens) for pair in pairs]),
    "random": np.random.default_rng(0).random(len(truth)),
}
print(f"{len(pairs):,} pairs, {len(truth):,} tokens, {truth.mean():.1%} highlighted")

# %% [markdown]
# ## One threshold
#
# A threshold turns a map into a choice of words. Three ratios describe the choice:
#
# $$\text{recall} = \frac{\text{picked and highlighted}}{\text{highlighted}} \qquad
# \text{precision} = \frac{\text{picked and highlighted}}{\text{picked}}$$
#
# $$\text{false positive rate} = \frac{\text{picked, not highlighted}}{\text{not highlighted}}$$


# %%
def ratios(picked: np.ndarray) -> tuple[float, float, float]:
    """Recall, precision and false positive rate."""
    return picked[truth].mean(), truth[picked].mean(), picked[~truth].mean()


for threshold in (0.25, 0.5, 0.75):
    recall, precision, false_rate = ratios(maps["heuristic"] > threshold)
    print(f"above {threshold:.2f}: recall {recall:.2f}, precision {precision:.2f}, false positives {false_rate:.2f}")

# %% [markdown]
# ## Every threshold
#
# Any one threshold is arbitrary, so we lower it from the top weight to the bottom, and follow the ratios. Recall
# against false positive rate is the **ROC curve**. The area under it, **AUROC**, is the chance that a highlighted token
# has more weight than one that is not, a tie counting half. Chance is 0.5.
#
# **Average precision** weights the precision $P_k$ at each threshold by the recall $R_k$ gained there. It cares most
# about the top of the ranking, which is what the eye sees in a heat map. Chance is the highlight rate.
#
# $$\text{AP} = \sum_k (R_k - R_{k-1})\, P_k$$


# %%
def sweep(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three ratios at each distinct weight, from the highest down."""
    _, level = np.unique(-weights, return_inverse=True)  # tokens of equal weight are picked together
    hits, picked = np.bincount(level, truth).cumsum(), np.bincount(level).cumsum()
    return hits / truth.sum(), hits / picked, (picked - hits) / (~truth).sum()


figure, (roc, pr) = plt.subplots(1, 2, figsize=(10, 4.4), layout="constrained")
areas = {}
for (name, weights), colour in zip(maps.items(), ("#0072b2", "#e69f00", "grey"), strict=True):
    recall, precision, false_rate = sweep(weights)
    x, y = np.append(0, false_rate), np.append(0, recall)
    auroc, average_precision = np.trapezoid(y, x), np.diff(y) @ precision
    areas[name] = {"auroc": auroc, "average_precision": average_precision}
    print(f"{name:>13}: AUROC {auroc:.3f}, average precision {average_precision:.3f}")
    roc.plot(x, y, color=colour, label=f"{name}: AUROC {auroc:.3f}")
    pr.step(y, np.append(precision[0], precision), color=colour, label=f"{name}: AP {average_precision:.3f}")

if all(len(pair.premise_highlights) > 1 for pair in pairs):  # a person makes one choice, so is a point and no curve
    second = np.concatenate([pair.premise_highlights[1] + pair.hypothesis_highlights[1] for pair in pairs])
    recall, precision, false_rate = ratios(second)
    print(f"The second annotator: recall {recall:.3f}, precision {precision:.3f}")
    roc.plot(false_rate, recall, "o", color="#009e73", label="second annotator")
    pr.plot(recall, precision, "o", color="#009e73", label="second annotator")

roc.set(title="ROC curve", xlabel="False positive rate", ylabel="Recall", xlim=(0, 1), ylim=(0, 1))
pr.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
roc.legend(loc="lower right", frameon=False)
pr.legend(loc="upper right", frameon=False)
lesson.show(figure, "roc.png")

# %% [markdown]
# Read the gaps. From noise to content words is what the stop list earns. From content words to the heuristic is what
# similarity adds, and that is by far the smaller step.
#
# ## The same in two calls
#
# `kerasplaus.heuristic` makes these maps, and `kerasplaus.score` measures them. It adds a 95 % interval, by resampling
# the premises, so we can see whether the gap between two maps is more than luck.

# %%
packaged = np.concatenate([weights for both in kerasplaus.heuristic(pairs) for weights in both])
scores = kerasplaus.score(pairs, model=None)
print(f"Largest difference from our weights: {np.abs(packaged - maps['heuristic']).max():.0e}")
print("AUROC {auroc:.3f}, average precision {average_precision:.3f}".format(**scores["maps"]["heuristic"]))

lead = scores["differences"]["content_words"]
print(f"AUROC of the heuristic minus that of content words: {lead['auroc']:+.3f}")
print("95 % interval:", *(f"{end:+.3f}" for end in lead["auroc_interval"] or ()))

lesson.save(pairs=len(pairs), highlight_rate=truth.mean(), maps=areas, lead_over_content_words=lead)

# %% [markdown]
# ## Things to try
#
# 1. Score the contradiction pairs instead. Is a word that contradicts the other sentence also similar to it?
# 2. In step 2, take each word's largest similarity in place of the sum. Try such ideas on `esnli:dev`, so that the test
#    set stays a test.
# 3. Print `content(["no", "not", "two", "nobody"])`. Which hypotheses can this heuristic never explain?
