"""What each loss on attention does: the table and the figure in docs/results.md.

    python benchmarks/ablation.py --data PLAIN --data ANNOTATED --dev DEV --test TEST

Each row trains a small model on the same pairs and scores it on entailment and contradiction pairs, at the threshold
that gives its best token F1 on dev. Models are kept in --out, so an interrupted run continues. To choose the weights,
pass the dev file as --test.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

import kerasplaus
from kerasplaus import Pair, Settings
from kerasplaus.arrays import Array
from kerasplaus.data.task import NLI
from kerasplaus.data.texts import Highlights, Texts
from kerasplaus.maps.heuristic import Similarity
from kerasplaus.maps.probe import Probe
from kerasplaus.metrics import pooled
from kerasplaus.metrics.scaling import min_max
from kerasplaus.serving.predictor import Predictor
from kerasplaus.study.faithfulness import deletion_effects

SMALL = Settings(units=48, hidden_units=128, train_vectors=False, dropout=0.1, epochs=3, learning_rate=0.005)
HEURISTIC, ENTROPY, DIVERSITY = {"heuristic_weight": 0.05}, {"entropy_weight": 0.02}, {"diversity_weight": 0.1}

# Name → (loss weights, seeds). Three seeds where the results page rests a claim on the difference.
RUNS: dict[str, tuple[dict[str, float], int]] = {
    "No constraint": ({}, 3),
    "Heuristic + entropy + diversity": (HEURISTIC | ENTROPY | DIVERSITY, 3),
    "Heuristic + diversity": (HEURISTIC | DIVERSITY, 1),
    "Heuristic": (HEURISTIC, 1),
    "Entropy": (ENTROPY, 1),
    "Diversity": (DIVERSITY, 1),
    "Highlights": ({"highlight_weight": 1.0}, 1),
}
COLUMNS = ("Accuracy", "AUROC", "Average precision", "Token F1", "Comprehensiveness")


class Split:
    """A file's pairs, and those of them whose maps are scored."""

    def __init__(self, pairs: list[Pair]) -> None:
        self.pairs = pairs
        scored = [pair for pair in pairs if pair.label in NLI.explained_labels and pair.premise_highlights]
        self.tokens = Texts.of(scored)
        self.marks = Highlights.of(scored, self.tokens).marks

    def best_threshold(self, weights: Array) -> float:
        levels = pooled.Levels.of(self.marks[0], min_max(weights, self.tokens.sentences))
        return pooled.best_threshold(levels)[0]

    def plausibility(self, weights: Array, threshold: float) -> list[float]:
        truth, weights = self.marks[0], min_max(weights, self.tokens.sentences)
        f1 = f1_score(truth, weights > threshold)
        return [roc_auc_score(truth, weights), average_precision_score(truth, weights), f1]


def measure(model: Predictor, dev: Split, test: Split) -> list[float]:
    probabilities, attention = model.classifier.attention(test.tokens)
    rescaled = min_max(attention, test.tokens.sentences)
    effects = deletion_effects(Probe(model.classifier, test.tokens, probabilities), {"": rescaled}, seed=0)[""]
    accuracy = (model.predict(test.pairs).argmax(axis=1) == NLI.numbers(pair.label for pair in test.pairs)).mean()
    threshold = dev.best_threshold(model.classifier.attention(dev.tokens)[1])
    return [accuracy, *test.plausibility(attention, threshold), effects["comprehensiveness"].mean()]


def references(dev: Split, test: Split) -> dict[str, list[float]]:
    vectors = kerasplaus.load_vectors()
    threshold = dev.best_threshold(Similarity.of(dev.tokens, vectors).heuristic)
    found = {"The heuristic itself": test.plausibility(Similarity.of(test.tokens, vectors).heuristic, threshold)}
    if len(test.marks) >= 3:
        found["Annotator 2"] = test.plausibility(test.marks[1], 0)
        found["Annotators 2 and 3, summed"] = test.plausibility(test.marks[1:3].sum(axis=0), 0)
    return {name: [np.nan, *figures, np.nan] for name, figures in found.items()}


def table_row(name: str, seeds: Array) -> str:
    def cell(values: Array) -> str:
        spread = f" ± {values.std(ddof=1):.3f}" if len(values) > 1 else ""
        return "" if np.isnan(values[0]) else f"{values.mean():.3f}{spread}"

    return f"| {name} | {' | '.join(map(cell, seeds.T))} |"


def draw(results: dict[str, Array], path: Path) -> None:
    figure = Figure(figsize=(8.5, 4.5), layout="constrained")
    axes = figure.subplots()
    markers, dashes = iter("osD^v<P*X"), iter([":", "--", "-."])
    for name, seeds in results.items():
        if np.isnan(seeds[0, 0]):
            axes.axhline(seeds[0, 2], color="0.5", linestyle=next(dashes), linewidth=1, label=name)
        else:
            axes.scatter(seeds[:, 0], seeds[:, 2], marker=next(markers), s=55, label=name, zorder=3)
    axes.set(xlabel="Accuracy", ylabel="Average precision of attention", title="Plausibility against accuracy")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, title="One mark for each seed")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", action="append", required=True)
    parser.add_argument("--dev", required=True)
    parser.add_argument("--test", required=True)
    parser.add_argument("--limit", type=int, default=25_000, help="pairs of each --data (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("out/ablation"))
    options = parser.parse_args()
    training = [pair for data in options.data for pair in kerasplaus.read_pairs(data, limit=options.limit)]
    dev, test = Split(kerasplaus.read_pairs(options.dev)), Split(kerasplaus.read_pairs(options.test))

    results: dict[str, Array] = {}

    def record(name: str, seeds: list[list[float]]) -> None:
        results[name] = np.array(seeds)
        print(table_row(name, results[name]), flush=True)

    def trained(weights: dict[str, float], seed: int) -> Predictor:
        folder = options.out / "_".join([*(f"{name}={value}" for name, value in weights.items()), f"seed={seed}"])
        settings = replace(SMALL, seed=seed, **weights)  # type: ignore[arg-type]
        return kerasplaus.fit(training, folder, dev=dev.pairs, settings=settings, resume=True)

    print(f"| | {' | '.join(COLUMNS)} |\n|---|{'---:|' * len(COLUMNS)}")
    for name, (weights, seeds) in RUNS.items():
        record(name, [measure(trained(weights, seed), dev, test) for seed in range(seeds)])
    for name in ("paper", "plausible"):
        record(f"Shipped: {name}", [measure(kerasplaus.load(name), dev, test)])
    for name, figures in references(dev, test).items():
        record(name, [figures])
    draw(results, options.out / "ablation.png")


if __name__ == "__main__":
    main()
