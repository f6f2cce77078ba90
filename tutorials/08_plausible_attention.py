# %% [markdown]
# # 8. Training attention to be plausible
#
# Many different maps lead to the same answer, and the label alone gives a model no reason to choose the one that a
# person would. But $\alpha$ is a tensor like any other, so we can put a loss on it:
#
# $$L = L_\text{label} + \lambda \, L_\text{attention}(\alpha)$$
#
# That raises a worry. A model could learn to show us a pleasing map and decide on other grounds. A map is **plausible**
# if people agree with it, and **faithful** if the prediction depends on its words. We measure both.
#
# You will learn how to:
#
# - write three losses on attention, and see what each asks for;
# - train one model with each, and compare them with a model that has none;
# - test faithfulness, by deleting words.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("08")  # options such as --quick come from the command line, or go here: Lesson("08", "--quick")

import math
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
from keras import ops
from sklearn.metrics import average_precision_score, roc_auc_score

import kerasplaus
from kerasplaus import LABELS, Pair

# %% [markdown]
# ## Three losses
#
# **With highlights**, scale them to sum to 1 and call that the target $t$. The loss is the cross-entropy, as for a
# classifier whose classes are the tokens. A sentence with no highlight costs nothing, so only some of the training
# pairs need to be annotated.
#
# $$L_\text{highlight} = -\sum_i t_i \log \alpha_i$$
#
# **Without highlights**, the heuristic of tutorial 5 can be the target. The Kullback-Leibler divergence is the same
# cross-entropy less a constant, which makes it 0 when the two maps are equal.
#
# $$L_\text{heuristic} = \sum_i t_i \log \frac{t_i}{\alpha_i}$$
#
# **With no target at all**, we can still ask for few words, as people pick few. The entropy, scaled by that of $n$
# equal weights, is 1 for a flat map and 0 for a map on one token.
#
# $$L_\text{entropy} = -\frac{1}{\log n} \sum_i \alpha_i \log \alpha_i$$

# %%
TINY = 1e-12  # padding has weight 0, and log 0 would turn the loss into NaN


def as_target(values: tf.Tensor) -> tf.Tensor:
    return values / ops.maximum(ops.sum(values, axis=-1, keepdims=True), TINY)


def highlight_loss(highlights: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    return -ops.sum(as_target(highlights) * ops.log(alpha + TINY), axis=-1)


def heuristic_loss(heuristic: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    t = as_target(heuristic)
    return ops.sum(t * (ops.log(t + TINY) - ops.log(alpha + TINY)), axis=-1)


def entropy_loss(mask: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    n = ops.maximum(ops.sum(mask, axis=-1), 2)  # log 1 is 0
    return -ops.sum(mask * alpha * ops.log(alpha + TINY), axis=-1) / ops.log(n)


# %% [markdown]
# ## What each loss asks for
#
# Leave the model out for a moment. We give one sentence random scores, and move them down the gradient of one loss at a
# time. The highlights here are made up for the example. Watch which word the entropy loss ends on, and why.

# %%
sentence = "A boy plays soccer in the park."
tokens = kerasplaus.tokenize(sentence)
[(heuristic, _)] = kerasplaus.heuristic([(sentence, "A child is outside.")])
toy_losses = {
    "highlight": (highlight_loss, [token in ("boy", "park") for token in tokens]),
    "heuristic": (heuristic_loss, heuristic),
    "entropy": (entropy_loss, np.ones(len(tokens))),
}
start = tf.constant(np.random.default_rng(1).normal(0, 0.3, (1, len(tokens))), tf.float32)
print(f"{'':10}", *(f"{token:>6}" for token in tokens))
print(f"{'start':10}", *(f"{weight:6.2f}" for weight in ops.softmax(start)[0]))

learnt = {}
for name, (loss, values) in toy_losses.items():
    truth, scores = tf.constant(np.array([values], np.float32)), tf.Variable(start)
    for _ in range(60):
        with tf.GradientTape() as tape:
            value = loss(truth, ops.softmax(scores))
        scores.assign_sub(2 * tape.gradient(value, scores))
    learnt[name] = ops.softmax(scores)[0].numpy()
    print(f"{name:10}", *(f"{weight:6.2f}" for weight in learnt[name]))

# %% [markdown]
# Entropy sharpens whatever was ahead at the start: it knows nothing about words. In a real model, the label's loss has
# to choose them.
#
# The package has all three under these names. Each has Keras's form `loss(y_true, y_pred)`, so you can pass it to
# `compile`, as tutorial 10 does. Here `kerasplaus.fit` adds them for us, averaged over the two sentences.
#
# ## The same model, with each loss
#
# The models differ in $\lambda$ and in nothing else. They are small, with frozen word vectors. `align=True` adds a step
# before attention that sets each word beside its counterpart in the other sentence, which helps a model with little
# data. The values of $\lambda$ are starting points, and each model is one seed.
#
# With `--quick` we train only two of them, smaller still, on the model-labelled sample.

# %%
train, dev, test = lesson.esnli("train", None if lesson.full else 20_000), lesson.esnli("dev"), lesson.esnli("test")

base = kerasplaus.Settings(align=True, units=48, train_vectors=False, learning_rate=0.004, batch_size=64, epochs=3)
if lesson.quick:
    base = replace(base, align=False, units=16, learning_rate=0.01, batch_size=16, epochs=6)
variants = {
    "label only": base,
    "+ entropy": replace(base, entropy_weight=0.1),
    "+ heuristic": replace(base, heuristic_weight=0.5),
    "+ highlights": replace(base, highlight_weight=1.5),
}
if lesson.quick:
    del variants["+ entropy"], variants["+ heuristic"]

models = {}
for name, settings in variants.items():
    folder = lesson.out / "models" / name.removeprefix("+ ").replace(" ", "_")
    print(f"Training {name!r} on {len(train):,} pairs, into {folder}", flush=True)
    models[name] = kerasplaus.fit(train, folder, dev=dev, settings=settings, overwrite=True)

# %% [markdown]
# ## Before and after
#
# Plausibility is measured as in tutorial 7: on the entailment test pairs, against the first annotator. Accuracy is over
# all the test pairs. Read the two together, since a better map may be paid for in accuracy.

# %%
Maps = list[tuple[np.ndarray, np.ndarray]]  # for each pair, the premise's weights and the hypothesis's
pairs = [pair for pair in test if pair.label == "entailment" and pair.premise_highlights]
human = np.concatenate([pair.premise_highlights[0] + pair.hypothesis_highlights[0] for pair in pairs])
gold = np.array([LABELS.index(pair.label) for pair in test])


def attention_of(name: str, pairs: list[Pair]) -> Maps:
    return [(each.premise_weights, each.hypothesis_weights) for each in models[name].explain(pairs)]


def plausibility(maps: Maps) -> dict[str, float]:
    pooled = np.concatenate([(w - w.min()) / (np.ptp(w) or 1) for both in maps for w in both])
    return {"auroc": roc_auc_score(human, pooled), "average_precision": average_precision_score(human, pooled)}


of_heuristic = plausibility(kerasplaus.heuristic(pairs))
print("The heuristic itself: AUROC {auroc:.3f}, AP {average_precision:.3f}".format(**of_heuristic))

measured = {}
for name, model in models.items():
    accuracy = np.mean(model.predict(test).argmax(axis=1) == gold)
    measured[name] = {"accuracy": accuracy, **plausibility(attention_of(name, pairs))}
    print(f"{name:>12}: accuracy {accuracy:.3f}, AP {measured[name]['average_precision']:.3f}")

pair = Pair(sentence, "A child is outside.")  # the pair from above, so that we do not pick a flattering one
rows = {name: attention_of(name, [pair])[0] for name in models}
lesson.show(kerasplaus.draw_maps(pair.premise_tokens, pair.hypothesis_tokens, rows), "before_and_after.png")

# %% [markdown]
# ## Is it faithful?
#
# If the model relies on the words that its map picks, then deleting them should shake its answer. Let $\hat y$ be the
# label it predicts for a pair $x$. We delete the top $k$ % of each sentence and ask again. The fall in probability is
# called **comprehensiveness**:
#
# $$\text{comprehensiveness}_k = P(\hat y \mid x) - P(\hat y \mid x \text{ without its top } k\,\%)$$
#
# Deleting any words damages a sentence, so the number means little alone. The control deletes as many words at random.
# We use up to 1,000 test pairs, of all three labels.

# %%
PERCENTAGES = (1, 5, 10, 20, 50)
probed = test[:1_000]


def without_top(tokens: list[str], weights: np.ndarray, percent: int) -> str:
    """The sentence without its highest tokens. At least one goes, unless it is the only one."""
    count = min(math.ceil(percent * len(tokens) / 100), len(tokens) - 1)
    return " ".join(tokens[i] for i in sorted(np.argsort(-weights)[count:]))


def comprehensiveness(name: str, maps: Maps) -> list[float]:
    """The mean fall, for each of the percentages."""
    before = models[name].predict(probed)
    answers = np.arange(len(probed)), before.argmax(axis=1)
    falls = []
    for percent in PERCENTAGES:
        shortened = [
            (without_top(pair.premise_tokens, first, percent), without_top(pair.hypothesis_tokens, second, percent))
            for pair, (first, second) in zip(probed, maps, strict=True)
        ]
        falls.append(float(np.mean(before[answers] - models[name].predict(shortened)[answers])))
    return falls


rng = np.random.default_rng(0)
noise = [(rng.random(len(pair.premise_tokens)), rng.random(len(pair.hypothesis_tokens))) for pair in probed]
print("Without its top 20 %:", without_top(pair.premise_tokens, rows["+ highlights"][0], 20))

for name in models:
    falls = {"attention": comprehensiveness(name, attention_of(name, probed)), "random": comprehensiveness(name, noise)}
    means = measured[name]["comprehensiveness"] = {key: np.mean(each) for key, each in falls.items()}
    print(f"{name:>12}: by attention {means['attention']:.3f}, at random {means['random']:.3f}")

# %% [markdown]
# ## The three measures side by side
#
# In the last panel, look at the gap between each model's two bars. If the loss had only painted a map over a model that
# reads other words, that gap would close.
#
# The test has limits. A sentence with holes is unlike any the model has seen. And a gap shows that these words matter,
# not that they are the only ones that do: the encoder has already mixed every word into every state.
# **So a taught map can pass this test and still hide the model's real reason.** Tutorial 12 shows that, and the cure.

# %%
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.4), sharey=True, layout="constrained")
places = np.arange(len(models))
for axes, key, title in ((left, "accuracy", "Accuracy"), (middle, "average_precision", "Plausible? Average precision")):
    for place, row in zip(places, measured.values(), strict=True):
        axes.barh(place, row[key], 0.6, color="#0072b2")
        axes.text(0.02, place, f"{row[key]:.3f}", color="white", va="center")
    axes.set(title=title, xlim=(0, 1))
middle.axvline(of_heuristic["average_precision"], color="#d55e00", linestyle="--", label="the heuristic")
middle.axvline(human.mean(), color="black", linestyle=":", label="chance")
for shift, key, colour in ((-0.18, "attention", "#0072b2"), (0.18, "random", "silver")):
    values = [row["comprehensiveness"][key] for row in measured.values()]
    right.bar_label(right.barh(places + shift, values, 0.36, color=colour, label=key), fmt="{:.3f}", padding=3)
right.set_title("Faithful? Comprehensiveness")
right.margins(x=0.8)
left.set(yticks=places, yticklabels=list(models))
left.invert_yaxis()
for axes in (middle, right):
    axes.legend(loc="upper right", frameon=False)
for axes in (left, middle, right):
    axes.spines[["top", "right"]].set_visible(False)
lesson.show(figure, "losses.png")

lesson.save(training_pairs=len(train), heuristic=of_heuristic, models=measured)

# %% [markdown]
# ## Things to try
#
# 1. Keep the highlights of one training pair in ten: `replace(pair, premise_highlights=(), hypothesis_highlights=())`
#    strips the others. How many annotated pairs does it take to pass the heuristic?
# 2. Multiply each $\lambda$ by ten. Which gives way first, accuracy or plausibility? Compare such choices on `dev`.
# 3. Run `kerasplaus.score(test[:300], model=models["+ highlights"], faithfulness=True)`. It adds intervals, keeps only
#    the top words (sufficiency), and shuffles the attention to see whether the answer moves.
