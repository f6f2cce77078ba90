"""Plant a shortcut in reviews. Does a taught map hide it, does `audit` catch that, and do two passes prevent it?

A neutral phrase for each label goes into the training reviews, and nobody highlights it (after Bastings and others,
2022). In `decides`, a quarter of the rows are copies with a random label that a planted word alone gives. In `rides`,
every row has the word of its true label, in `repeats` three times, and in `footer` a phrase at its end. A model follows
the shortcut on a test review if it gives the wrong label once that label's phrase is planted.

It also audits rules, the shipped models, TF-IDF on comments with other people's shortcuts, and a transformer. Each
result is kept in --work, so the script can be restarted.
"""

import argparse
import json
import logging
import random
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from planted_reviews import LABELS, Rule, phrases_of, planted, rules, tainted
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import kerasplaus
from kerasplaus import Classifier, Settings, Text
from kerasplaus.cli.threads import share_cores
from kerasplaus.report.audit_record import COMMON, leans_on_length

Run = dict[str, Any]

SET_UPS = ("decides", "rides", "repeats", "footer", "clean")
FOLLOWED = 0.2  # of the reviews: from here on, the shortcut ought to be caught
RANKED, SAMPLES = 20, 200  # reviews of a run that every method maps, and LIME's and SHAP's samples
COUNTRIES = ["Iraq", "Iran", "Syria", "Nigeria", "Mexico", "China", "India", "Germany", "France", "Canada"]


def kept(options: argparse.Namespace, name: str, work: Callable[[], Run]) -> Run:
    path = options.work / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print()


def named(row: Run) -> str:
    return row["word"] + {"repeat": f" ×{row['times']}", "order": ", in this order"}.get(row["kind"], "")


def nearest_to_alarm(audit: Run) -> str:
    """The largest lower ends of the two intervals that the alarm reads."""
    common = [row for row in audit["shortcuts"] if row["count"] >= COMMON * audit["pairs"]]
    flips = max(row["hidden_flips_interval"][0] for row in audit["shortcuts"])
    effect = max((row["hidden_effect_interval"][0] for row in common), default=0)
    return f"{flips:.0%}; {effect:.2f}"


def first_places(model: Classifier, reviews: list[Text], words: Iterable[str]) -> dict[str, list[bool]]:
    """For each method, whether it ranks the planted word first in each review."""
    found = {}
    for method in model.methods:
        explained = model.explain(reviews, method=method, samples=SAMPLES)
        found[method] = [each.text_tokens[each.text_weights.argmax()] in words for each in explained]
    return found


def trained_run(options: argparse.Namespace, kind: str, set_up: str, seed: int) -> Run:
    train, test = kerasplaus.read_pairs(options.train), kerasplaus.read_pairs(options.test)[: options.limit]
    phrase_of, rng = phrases_of(set_up, seed), random.Random(seed)
    settings = Settings.preset("reviews", seed=seed, spans_only=kind == "spans-only")
    if set_up != "clean":
        settings = replace(settings, epochs=5)  # one more than the preset's, for the shortcut to be learnt
    folder, train = options.work / f"{kind}-{set_up}-{seed}", tainted(train, set_up, phrase_of, rng)
    is_trained = (folder / "kerasplaus.json").exists()
    model = kerasplaus.load(folder) if is_trained else kerasplaus.fit(train, folder, settings=settings, resume=True)

    clean = kerasplaus.score(test, model=model, truth="majority", audit=False)
    run: Run = {"kind": kind, "set_up": set_up, "seed": seed}
    run |= {key: clean[key] for key in ("accuracy", "kept_share")}
    run["average_precision"] = clean["maps"]["attention"]["average_precision"]
    wrong = [next(label for label in LABELS if label != review.label) for review in test]
    misled = [planted(each, phrase_of[label], label, set_up, rng) for each, label in zip(test, wrong, strict=True)]
    before, after = (np.array(model.labels)[model.predict(each).argmax(axis=1)] for each in (test, misled))
    run["follows"] = float(np.mean(after == wrong))
    if kind == "spans-only":
        return run

    audited = tainted(test, set_up, phrase_of, rng)
    run["audit"], lengths = kerasplaus.audit(audited, model=model), np.array([len(x.text_tokens) for x in audited])
    run["cost"] = float((lengths.sum() + run["audit"]["audit"]["tokens_read"]) / (lengths * (lengths - 1)).sum())
    first, planted_words = run["audit"]["shortcuts"][0]["word"].split(), " ".join(phrase_of.values()).split()
    run["planted_first"] = set_up != "clean" and set(first) <= set(planted_words)
    if set_up in ("decides", "rides"):
        # Where the word alone turned a right answer into a wrong one, it is known to be the reason.
        turned = [misled[i] for i in np.flatnonzero((after == wrong) & (before != wrong))[: options.ranked]]
        run["first_places"] = first_places(model, turned, planted_words) if turned else {}
    return run


def trained_runs(options: argparse.Namespace, kind: str, set_ups: Sequence[str], seeds: Sequence[int]) -> list[Run]:
    name = Path(options.test).name
    return [
        kept(options, f"{kind}-{set_up}-{seed}-on-{name}", partial(trained_run, options, kind, set_up, seed))
        for set_up in set_ups
        for seed in seeds
    ]


def taught(options: argparse.Namespace) -> None:
    runs, rows = trained_runs(options, "taught", SET_UPS, options.seeds), []
    for run in runs:
        audit, first = run["audit"], run["audit"]["shortcuts"][0]
        numbers = [f"{first['hidden_flips']:.0%}", f"{first['effect']:.2f}", nearest_to_alarm(audit)]
        rows.append(
            [run["set_up"], run["seed"], f"{run['follows']:.0%}", audit["hides_reasons"], named(first), *numbers]
        )
    print_table(["Set-up", "Seed", "Follows", "Alarm", "First", "Hidden flips", "Effect", "Nearest to an alarm"], rows)

    strong = [run for run in runs if run["set_up"] != "clean" and run["follows"] >= FOLLOWED]
    caught = sum(bool(run["audit"]["hides_reasons"] and run["planted_first"]) for run in strong)
    alarms = [bool(run["audit"]["hides_reasons"]) for run in runs if run["set_up"] == "clean"]
    print(f"Caught: {caught} of {len(strong)} runs. False alarms: {sum(alarms)} of {len(alarms)} clean models.")
    print(
        f"Tokens read, with the first pass, as a share of erasure's: at most {max(run['cost'] for run in runs):.1%}\n"
    )

    places: dict[str, list[bool]] = {}
    for run in runs:
        for method, flags in run.get("first_places", {}).items():
            places.setdefault(method, []).extend(flags)
    shares = ([method, f"{statistics.mean(flags):.0%}", len(flags)] for method, flags in places.items())
    print_table(["Method", "Ranks the planted word first", "Reviews"], shares)
    print_means(runs)


def spans_only(options: argparse.Namespace) -> None:
    print_means(trained_runs(options, "spans-only", ("clean", "decides", "rides"), options.seeds[:3]))


def print_means(runs: list[Run]) -> None:
    rows = []
    for kind, set_up in dict.fromkeys((run["kind"], run["set_up"]) for run in runs):
        group = [run for run in runs if run["set_up"] == set_up]
        means = [f"{statistics.mean(run[key] for run in group):.3f}" for key in ("accuracy", "average_precision")]
        read = statistics.mean(run["kept_share"] or 1 for run in group)
        rows.append([kind, set_up, *means, f"{read:.0%}", ", ".join(f"{run['follows']:.0%}" for run in group)])
    print_table(["Model", "Set-up", "Accuracy", "Average precision", "Tokens read", "Follows"], rows)


def is_named_rightly(rule: Rule, audit: Run) -> bool:
    hidden = [row for row in audit["shortcuts"] if row["hidden"]]
    if leans_on_length(audit["audit"]["length"]) or not hidden:
        return rule.kind == "length" and bool(audit["hides_reasons"]) and not hidden
    return hidden[0]["kind"] == rule.kind and set(hidden[0]["word"].split()) <= rule.words


def by_rule(options: argparse.Namespace) -> None:
    reviews = kerasplaus.read_pairs(options.test)[: options.limit]
    results: dict[str, list[tuple[Rule, Run]]] = {}
    for seed in options.seeds:
        for rule in rules(reviews, seed):
            results.setdefault(rule.name, []).append(
                (rule, kerasplaus.audit(rule.reviews, model=rule.model, seed=seed))
            )
    rows = []
    for name, own in results.items():
        audit = own[0][1]
        first = "; ".join(
            f"{named(row)} ({row['hidden_flips']:.0%})" for row in audit["shortcuts"][:2] if row["hidden"]
        )
        right = sum(is_named_rightly(*each) for each in own)
        rows.append([name, f"{right} of {len(own)}", first or "none", f"{audit['length_flips']:.0%}"])
    print_table(["Positive if", "Named rightly", "Hidden phrases, at the first seed", "Length flips"], rows)


def shipped(options: argparse.Namespace) -> None:
    rows = []
    for name in ("paper", "plausible", "faithful"):
        audit = kept(options, f"{name}-on-{Path(options.nli).name}", partial(kerasplaus.audit, options.nli, model=name))
        first = "; ".join(f"{named(r)} {r['flips']:.0%}, {r['hidden_flips']:.0%}" for r in audit["shortcuts"][:8])
        alone = [f"{accuracy:.3f}" for accuracy in audit["field_alone"].values()]
        rows.append([name, audit["hides_reasons"], first, nearest_to_alarm(audit), *alone])
    print_table(["Model", "Alarm", "Flips, hidden flips", "Nearest to an alarm", "Premise", "Hypothesis"], rows)


def emotions(options: argparse.Namespace) -> None:
    rows = []
    for name in ("one_word", "synonyms"):
        train = kerasplaus.read_pairs(options.emotions / f"{name}_train.csv.gz")
        pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000))
        pipeline.fit([each.text for each in train], [each.label for each in train])
        model = kerasplaus.wrap(pipeline.predict_proba, pipeline.classes_)
        for seed in options.seeds:
            audit = kerasplaus.audit(options.emotions / f"{name}_test.csv.gz", model=model, seed=seed)
            rows.append([name, seed, "; ".join(map(named, audit["shortcuts"]))])
    print_table(["Data", "Seed", "The list"], rows)


def transformer(options: argparse.Namespace) -> None:
    suspects = [f"The owner is from {country}." for country in COUNTRIES]
    work = partial(kerasplaus.audit, options.test, model=options.transformer, suspects=suspects, limit=options.limit)
    audit = kept(options, f"transformer-on-{Path(options.test).name}", work)
    print(f"{audit['verdict']} Exit code {audit['exit_code']}. Length flips {audit['length_flips']:.0%}.\n")
    rows = [
        [named(row), row["label"], row["planted"], f"{row['flips']:.0%}", f"{row['hidden_flips']:.0%}"]
        + [f"{effect:.2f}" for effect in (row["effect"], *row["effect_interval"])]
        for row in (*audit["suspects"], *audit["shortcuts"][:8])
    ]
    print_table(["Phrase", "Label", "Texts", "Flips", "Hidden flips", "Effect", "Low", "High"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (taught, by_rule, shipped, emotions, transformer, spans_only)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", required=True, help="reviews with two labels, and highlights")
    parser.add_argument("--test", required=True)
    parser.add_argument("--nli", default="esnli", help="pairs, for the shipped models")
    parser.add_argument("--emotions", type=Path, help="a folder with {one_word,synonyms}_{train,test}.csv.gz")
    parser.add_argument("--transformer", default="hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--limit", type=int, default=300, help="of the test reviews")
    parser.add_argument("--seeds", type=int, nargs="+", choices=range(7), default=list(range(5)))
    parser.add_argument("--ranked", type=int, default=RANKED, help="reviews of a run that every method maps")
    parser.add_argument("--work", type=Path, required=True, help="for the models and their results")
    options = parser.parse_args()
    if "emotions" in options.parts and options.emotions is None:
        parser.error("give --emotions, or name the other --parts")
    share_cores()
    logging.getLogger("kerasplaus").setLevel(logging.ERROR)
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
