# %% [markdown]
# # 11. A transformer under the same instrument
#
# Our BiLSTM had one attention map. A transformer has one for every head of every layer, and there are other ways to ask
# it what mattered. They disagree, and a picture cannot say which to believe. You will learn how to:
#
# - get a map from a transformer's attention, and roll it out through the layers;
# - get one from gradients, and from nothing but predictions, with LIME and SHAP;
# - tell a plausible map from a faithful one;
# - report such a study.
#
# This needs PyTorch and transformers, the package's `transformers` extra. It downloads a small DeBERTa that was trained
# for natural language inference. With `--quick` it uses a tiny BERT with random weights, whose maps mean nothing.

# %%
from kerasplaus.tutorial import Lesson

lesson = Lesson("11")  # options such as --quick come from the command line, or go here: Lesson("11", "--quick")

import json

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Ridge

import kerasplaus

NAME = lesson.transformer("cross-encoder/nli-deberta-v3-xsmall")
model = kerasplaus.load(f"hf:{NAME}")

pair = kerasplaus.Pair("A boy plays soccer in the park.", "A child is outside.")
[explanation] = model.explain([pair])
print(explanation.as_text())

# %% [markdown]
# ## Which attention was that?
#
# Let us open the model. Its tokeniser joins the two sentences, cuts them into **pieces**, and adds some of its own. In
# each layer, each head gives every piece a row of weights over all the pieces. We take the mean over the heads, which
# leaves one matrix $A_l$ a layer.
#
# The classifier reads only the first piece's last state. So the usual map is the first row of the last layer's matrix.
# `explain` drops the pieces that are no words, and gives each word the weight of its largest piece.

# %%
from transformers import AutoModelForSequenceClassification, AutoTokenizer

network = AutoModelForSequenceClassification.from_pretrained(
    NAME, attn_implementation="eager"
)  # others keep no weights
inputs = AutoTokenizer.from_pretrained(NAME)(pair.premise, pair.hypothesis, return_tensors="pt")
layers = np.array(
    [layer[0].mean(dim=0).detach().numpy() for layer in network(**inputs, output_attentions=True).attentions]
)


def print_map(tokens: list[str], weights: np.ndarray) -> None:
    print(*(f"{token}:{weight:.2g}" for token, weight in zip(tokens, weights, strict=True)))


attention = layers[-1, 0]
print("layers, from piece, to piece:", layers.shape)
print_map(inputs.tokens(), attention)

# %% [markdown]
# ## Rollout
#
# By the last layer, the state at "boy" has drawn on every other word, so a weight on it need not be a weight on "boy".
# **Rollout** (Abnar and Zuidema, 2020) follows the mixing back to the input. It assumes that each layer keeps half of a
# state, through its residual connection, and takes the other half from attention. Watch how much of the weight ends up
# on punctuation, and on pieces that are no words.
#
# $$R = \tilde A_L \cdots \tilde A_1 \qquad \tilde A_l = \tfrac{1}{2} (A_l + I)$$

# %%
rollout = np.eye(layers.shape[1])
for matrix in layers:
    rollout = (matrix + np.eye(len(matrix))) / 2 @ rollout
print_map(inputs.tokens(), rollout[0])

# %% [markdown]
# ## Gradients
#
# Attention says where the model looked. A gradient says what would change its answer. With $F$ the probability of the
# predicted label, $e_i$ a piece's embedding and $b$ the padding's, **gradient times input** is a straight-line guess at
# what taking the piece away would cost:
#
# $$g_i = (e_i - b)^\top \nabla_{e_i} F$$
#
# A confident model is flat just where it stands, so the guess is rough. **Integrated gradients** take the mean slope
# along the whole way from $b$ to $e_i$, at the price of dozens of passes.

# %%
table = network.get_input_embeddings()
embeddings = table(inputs.input_ids).detach().requires_grad_()
others = {key: value for key, value in inputs.items() if key != "input_ids"}
network(inputs_embeds=embeddings, **others).logits.softmax(dim=-1).max().backward()
gradient = ((embeddings - table.weight[network.config.pad_token_id]) * embeddings.grad).sum(dim=-1)[0].detach().numpy()
print_map(inputs.tokens(), gradient)

# %% [markdown]
# ## LIME and SHAP
#
# These two need no access to the model. They delete words at random, ask for $F$ again, and fit a straight line to the
# answers. With $z_i = 1$ if word $i$ was kept, the map is the coefficients $w$:
#
# $$F(z) \approx w_0 + \sum_i w_i z_i$$
#
# They differ in how much each copy counts in the fit. **LIME** (Ribeiro, Singh and Guestrin, 2016), below, trusts the
# copies that are nearest to the whole text. **SHAP** (Lundberg and Lee, 2017) trusts those with very few or very many
# words, in just the way that makes $w_i$ the word's mean contribution over all orders of adding the words.

# %%
SAMPLES = 100
words, cut = np.array(pair.premise_tokens + pair.hypothesis_tokens), len(pair.premise_tokens)
rng = np.random.default_rng(0)
kept = rng.random((SAMPLES, len(words))) < rng.random((SAMPLES, 1))  # each copy keeps another share of the words
kept[:, [cut - 1, -1]] = True  # and its full stops, since `predict` takes no empty sentence
copies = [(" ".join(words[:cut][z[:cut]]), " ".join(words[cut:][z[cut:]])) for z in kept]
answers = model.predict(copies)[:, explanation.probabilities.argmax()]

distances = 100 * (1 - np.sqrt(kept.mean(axis=1)))
lime = Ridge().fit(kept, answers, sample_weight=np.exp(-((distances / 25) ** 2) / 2)).coef_
print("One copy:", copies[0], f"F = {answers[0]:.2f}")
print_map(words, lime)

# %% [markdown]
# ## All of them, measured
#
# One pair proves nothing. `score` makes each map for many, and measures it twice: **plausibility** is its average
# precision against people, as in tutorial 7, and **faithfulness** is its comprehensiveness, as in tutorial 8. This is
# the slow cell, since a pair takes some 300 passes of the model.

# %%
test = lesson.esnli("test", 450 if lesson.full else 12 if lesson.quick else 60)
scores = kerasplaus.score(
    test,
    model=model,
    labels=["entailment", "contradiction"],
    explainers=["rollout", "gradient", "lime", "shap"],
    samples=SAMPLES,
    faithfulness=True,
    out=lesson.out / "report",
)
print(f"Accuracy {scores['accuracy']:.2f} on {scores['pairs']} pairs. Maps of {scores['scored_pairs']} of them:")
for name, figures in scores["maps"].items():
    print(f"{name:>18}: plausible {figures['average_precision']:.3f}, faithful {figures['comprehensiveness']:.3f}")

# %% [markdown]
# The report has every map of every pair. Here is the first one that was scored. Gradients, LIME and SHAP can be
# negative. Each map is rescaled from 0 to 1, so their palest word is the one that speaks most against the prediction.

# %%
OWN = ["attention", "attention_rollout", "gradient", "lime", "shap"]
with open(lesson.out / "report" / "maps.jsonl", encoding="utf-8") as lines:
    first = next(record for record in map(json.loads, lines) if record["scored"])
rows = {"highlighted": (first["premise_highlights"], first["hypothesis_highlights"])}
rows |= {name.replace("_", " "): np.split(first["maps"][name], [len(first["premise_tokens"])]) for name in OWN}
title = f"Labelled {first['label']}, predicted {first['predicted_label']}"
lesson.show(kerasplaus.draw_maps(first["premise_tokens"], first["hypothesis_tokens"], rows, title=title), "maps.png")

# %% [markdown]
# ## Plausible against faithful
#
# The ideal map would be at the top right. Read each against the grey ones: random words show chance on both axes,
# and a second annotator, where there is one, shows how faithful people's own words are to this model.

# %%
figure, axes = plt.subplots(figsize=(8, 5), layout="constrained")
for name in [name for name in (*OWN, "random", "other_annotator") if name in scores["maps"]]:
    figures, colour = scores["maps"][name], "#0072b2" if name in OWN else "grey"
    x, y = figures["average_precision"], figures["comprehensiveness"]
    axes.plot(
        figures["average_precision_interval"],
        [y, y],
        [x, x],
        figures["comprehensiveness_interval"],
        c=colour,
        alpha=0.4,
    )
    axes.plot(x, y, "o", color=colour)
    axes.annotate(name.replace("_", " "), (x, y), xytext=(5, 5 if name in OWN else -13), textcoords="offset points")
axes.set(xlabel="Plausible: average precision", ylabel="Faithful: comprehensiveness")
axes.set_title(f"{scores['scored_pairs']} pairs, with 95 % intervals")
axes.spines[["top", "right"]].set_visible(False)
lesson.show(figure, "plausible_and_faithful.png")

lesson.save(scores=scores)

# %% [markdown]
# LIME and SHAP have a head start on the upward axis: they are fitted by deleting words, and it is measured by deleting
# words. People have the same head start on the other. So neither axis alone says which map is the explanation.
#
# ## What to report
#
# - **Both measures**, each with its interval, and beside `random`. Judge a gap between two maps by the interval in
#   `scores["differences"]`.
# - **Which attention**: here the last layer's, as the mean over its heads, from the first piece.
# - **What was scored**: the labels, the number of pairs, the annotator, and `highlight_rate`, which is chance.
# - **The settings that move a map**: the number of samples, and what became of negative weights (`signed`).
# - **The model**: its accuracy on those pairs, and its `model_revision`.
#
# The `report` folder has the tables as LaTeX and the figures as PDF.
#
# ## Things to try
#
# 1. Print `layers[l, 0]` for other layers. If you want to choose one, do it on `lesson.esnli("dev")`.
# 2. Pass `signed="absolute"`. Do people also mark the words that speak against the model's answer?
# 3. Add `"erasure"` and `"integrated_gradients"`, and raise `SAMPLES` to 500. What does each buy for its `seconds`?
