"""Plant a shortcut word in reviews. Does a taught map hide it, does `score` catch that, and do two passes prevent it?

Two neutral words, one for each label, go into the training reviews, and nobody highlights them (after Bastings and
others, 2022). In `decides`, a quarter of the rows are copies with a random label that the planted word alone gives. In
`rides`, every row has the word of its true label. A model follows the shortcut on a test review if it gives the wrong
label once that label's word is planted. Each run's results are kept in --work, so the script can be restarted.
"""

import argparse
import json
import logging
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import kerasplaus
from kerasplaus import Classifier, Settings, Text
from kerasplaus.cli.threads import share_cores
from kerasplaus.scoring import study

# One pair for each seed.
WORDS = [
    ("meanwhile", "furthermore"),
    ("hence", "thereby"),
    ("pencil", "ladder"),
    ("northern", "eastern"),
    ("whereas", "moreover"),
]
SET_UPS = ("decides", "rides")
FOLLOWED = 0.2  # of the reviews: from here on, the shortcut ought to be caught
RANKED, SAMPLES = 20, 200  # reviews of a run that every method maps, and LIME's and SHAP's samples


def planted(review: Text, word: str, label: str, rng: random.Random) -> Text:
    tokens = review.text_tokens
    place = rng.randint(0, len(tokens))
    highlights = tuple((*flags[:place], False, *flags[place:]) for flags in review.text_highlights)
    return Text(" ".join([*tokens[:place], word, *tokens[place:]]), label, None, highlights)


def tainted(reviews: list[Text], set_up: str, word_of: dict[str, str], rng: random.Random) -> list[Text]:
    if set_up == "clean":
        return reviews
    if set_up == "rides":
        return [planted(review, word_of[str(review.label)], str(review.label), rng) for review in reviews]
    copied = rng.sample(reviews, len(reviews) // 3)
    labels = rng.choices(list(word_of), k=len(copied))
    return reviews + [planted(each, word_of[label], label, rng) for each, label in zip(copied, labels, strict=True)]


def first_places(model: Classifier, reviews: list[Text], words: tuple[str, str]) -> dict[str, list[bool]]:
    """For each method, whether it ranks the planted word first in each review."""
    found = {}
    for method in model.methods:
        explained = model.explain(reviews, method=method, samples=SAMPLES)
        found[method] = [each.text_tokens[each.text_weights.argmax()] in words for each in explained]
    return found


def timed_scores(model: Classifier, reviews: list[Text]) -> tuple[dict[str, Any], float]:
    """The scores with faithfulness, and the share of their time that went into the table of shortcuts."""
    find, spent = study.find_shortcuts, []

    def timed(*arguments: Any) -> Any:
        began = time.process_time()
        found = find(*arguments)
        spent.append(time.process_time() - began)
        return found

    study.find_shortcuts = timed  # type: ignore[assignment]
    began = time.process_time()
    scores = kerasplaus.score(reviews, model=model, truth="majority", faithfulness=True)
    study.find_shortcuts = find
    return scores, sum(spent) / (time.process_time() - began)


def one_run(options: argparse.Namespace, kind: str, set_up: str, seed: int) -> dict[str, Any]:
    train, test = kerasplaus.read_pairs(options.train), kerasplaus.read_pairs(options.test)[: options.limit]
    words, rng = WORDS[seed], random.Random(seed)
    word_of = dict(zip(sorted({review.label for review in train}), words, strict=True))
    settings = Settings.preset("reviews", seed=seed, spans_only=kind == "spans-only")
    if set_up != "clean":
        settings = replace(settings, epochs=5)  # one more than the preset's, for the shortcut to be learnt
    folder = options.work / f"{kind}-{set_up}-{seed}"
    model = kerasplaus.fit(tainted(train, set_up, word_of, rng), folder, settings=settings, resume=True)

    clean = kerasplaus.score(test, model=model, truth="majority")
    result = {"accuracy": clean["accuracy"], "average_precision": clean["maps"]["attention"]["average_precision"]}
    result["kept_share"] = clean["kept_share"]
    wrong = [next(label for label in word_of if label != review.label) for review in test]
    misled = [planted(review, word_of[label], label, rng) for review, label in zip(test, wrong, strict=True)]
    before, after = (np.array(model.labels)[model.predict(each).argmax(axis=1)] for each in (test, misled))
    result["follows"] = float(np.mean(after == wrong))
    if kind == "spans-only":
        return result

    scores, result["time_share"] = timed_scores(model, tainted(test, set_up, word_of, rng))
    result |= {key: scores[key] for key in ("hides_reasons", "shortcuts")}
    if set_up != "clean" and options.ranked:
        # Where the word alone turned a right answer into a wrong one, it is known to be the reason.
        turned = [misled[i] for i in np.flatnonzero((after == wrong) & (before != wrong))[: options.ranked]]
        result["first_places"] = first_places(model, turned, words) if turned else {}
    return result


def all_runs(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for kind, seeds in (("taught", options.seeds), ("spans-only", options.spans_only_seeds)):
        for seed in range(seeds):
            for set_up in (*SET_UPS, "clean"):
                kept = options.work / f"{kind}-{set_up}-{seed}-on-{Path(options.test).name}.json"
                if not kept.exists():
                    kept.write_text(json.dumps(one_run(options, kind, set_up, seed)))
                yield {"kind": kind, "set_up": set_up, "seed": seed} | json.loads(kept.read_text())


def print_tables(runs: list[dict[str, Any]]) -> None:
    taught = [run for run in runs if run["kind"] == "taught"]
    print("| Set-up | Seed | Follows | `hides_reasons` | First word | Planted words' effects | Largest other effect |")
    print("|---|---:|---:|---|---|---|---:|")
    for run in sorted(taught, key=lambda run: (*SET_UPS, "clean").index(run["set_up"])):
        rows, words = run["shortcuts"], WORDS[run["seed"]]
        own = ", ".join(f"{row['effect']:.2f}" for row in rows if row["word"] in words)
        other = next(row["effect"] for row in rows if row["word"] not in words)
        run["planted_first"] = rows[0]["word"] in words
        first = "planted" if run["planted_first"] else f'"{rows[0]["word"]}"'
        cells = [run["set_up"], run["seed"], f"{run['follows']:.0%}", run["hides_reasons"], first, own, f"{other:.2f}"]
        print(f"| {' | '.join(map(str, cells))} |")

    strong = [run for run in taught if run["set_up"] != "clean" and run["follows"] >= FOLLOWED]
    caught = sum(run["hides_reasons"] and run["planted_first"] for run in strong)
    alarms = [run["hides_reasons"] for run in taught if run["set_up"] == "clean"]
    print(f"\nCaught: {caught} of {len(strong)} runs. False alarms: {sum(alarms)} of {len(alarms)} clean models.")
    print(f"The table's largest share of the time of `score`: {max(run['time_share'] for run in taught):.2%}\n")

    places: dict[str, list[bool]] = {}
    for run in taught:
        for method, flags in run.get("first_places", {}).items():
            places.setdefault(method, []).extend(flags)
    print("| Method | Ranks the planted word first | Reviews |\n|---|---:|---:|")
    for method, flags in places.items():
        print(f"| {method} | {statistics.mean(flags):.0%} | {len(flags)} |")

    print("\n| Model | Set-up | Runs | Accuracy | Average precision | Follows | Tokens read |")
    print("|---|---|---:|---:|---:|---|---:|")
    for kind, set_up in dict.fromkeys((run["kind"], run["set_up"]) for run in runs):
        group = [run for run in runs if (run["kind"], run["set_up"]) == (kind, set_up)]
        accuracy, precision = (statistics.mean(run[key] for run in group) for key in ("accuracy", "average_precision"))
        follows = ", ".join(f"{run['follows']:.0%}" for run in group)
        read = statistics.mean(run["kept_share"] or 1 for run in group)
        print(f"| {kind} | {set_up} | {len(group)} | {accuracy:.3f} | {precision:.3f} | {follows} | {read:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", required=True, help="reviews with two labels, and highlights")
    parser.add_argument("--test", required=True)
    parser.add_argument("--limit", type=int, default=300, help="of the test reviews")
    parser.add_argument("--seeds", type=int, choices=range(1, len(WORDS) + 1), default=len(WORDS))
    parser.add_argument("--spans-only-seeds", type=int, choices=range(len(WORDS) + 1), default=3)
    parser.add_argument("--ranked", type=int, default=RANKED, help="reviews of a run that every method maps")
    parser.add_argument("--work", type=Path, required=True, help="for the models and their results")
    options = parser.parse_args()
    share_cores()
    logging.getLogger("kerasplaus").setLevel(logging.ERROR)
    options.work.mkdir(parents=True, exist_ok=True)
    print_tables(list(all_runs(options)))


if __name__ == "__main__":
    main()
