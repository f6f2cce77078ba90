"""An audit's findings in plain words. A `Record` is the content of `audit.json` or of `scores.json`."""

import math

from kerasplaus.data.task import noun
from kerasplaus.report.audit_record import (
    FEWEST_TEXTS,
    FLIPS_BOUND,
    Record,
    failed_suspects,
    leans_on_length,
    untested_suspects,
)
from kerasplaus.report.map_names import set_apart

TOLD = 3  # phrases that get a sentence, where none is hidden


def audit_summary(record: Record) -> str:
    """One line on what was audited."""
    count = f"{record['pairs']:,} {_kind(record)}{'' if record['pairs'] == 1 else 's'}"
    accuracy = "" if record["accuracy"] is None else f", of which it gets {record['accuracy']:.1%} right"
    skipped = f" Rows skipped: {sum(record['skipped'].values()):,}." if record["skipped"] else ""
    return f"Model {set_apart(record['model'])} on {record['data']}: {count}{accuracy}.{skipped}"


def audit_headline(record: Record) -> str:
    """The one sentence to read. It clears only what was tested."""
    model, limit = f"the model {set_apart(record['model'])}", f"{100 * record['max_flips']:g}%"
    if failed := failed_suspects(record):
        turn = "turns" if len(failed) == 1 else "each turn"
        return f"Failed: {_names(failed)} {turn} more than {limit} of the answers of {model}."
    if record["hides_reasons"]:
        return f"Failed: {model} {what_is_hidden(record)}."
    if untested := untested_suspects(record):
        cause = record["audit"]["cannot_tell"] or "The texts are too few or too long, or the budget too small."
        return f"Cannot tell: {_names(untested)} could not be tested. {cause}"

    if record["suspects"]:
        also = ", and no hidden reason was found" if record["hides_reasons"] is False else ""
        return f"Passed: no suspect turns more than {limit} of the answers of {model}{also}."
    return ("Passed. " if record["hides_reasons"] is False else "") + without_alarm(record)


def without_alarm(record: Record) -> str:
    """What the search comes to, where it raised no alarm."""
    model = f"the model {set_apart(record['model'])}"
    if record["hides_reasons"] is False:
        return f"No hidden reason was found in {model}."
    if record["audit"]["cannot_tell"]:
        return f"Cannot tell. {record['audit']['cannot_tell']}"
    if not record["shortcuts"] and not leans_on_length(record["audit"]["length"]):
        return f"Cannot tell. No phrase was found that sways {model}, and nothing says which words are fair."
    return f"You must judge: {model} leans on {_leanings(record, record['shortcuts'])}."


def what_is_hidden(record: Record) -> str:
    """The end of a sentence about a model that raised the alarm."""
    unseen = "its map does not show" if record["audit"]["judge"] == "map" else "people do not mark"
    return f"leans on what {unseen}: {_leanings(record, hidden_rows(record))}"


def hidden_rows(record: Record) -> list[Record]:
    return [row for row in record["shortcuts"] if row["hidden"]]


def told_rows(record: Record) -> list[Record]:
    """Those that get a sentence."""
    return hidden_rows(record)[: TOLD + 2] or record["shortcuts"][:TOLD]


def audit_findings(record: Record) -> list[str]:
    """All but the suspects."""
    details = record["audit"]
    sentences: list[str | None] = [about_phrase(record, row) for row in told_rows(record)]
    sentences.insert(0 if leans_on_length(details["length"]) else len(sentences), about_length(record))
    return [sentence for sentence in (*sentences, about_fields(record), about_reach(record)) if sentence]


def about_phrase(record: Record, row: Record) -> str:
    if row["flips"] is None:
        return f"{set_apart(row['word'])} could not be planted in {FEWEST_TEXTS} {_kind(record)}s, and is not tested."
    sentence = f"{_action(record, row)} turns {row['flips']:.0%} of {_turning(record, row['label'])}"
    if row["flips"] < 2 * FLIPS_BOUND and row["effect"] >= math.log(2):
        odds = float(f"{math.exp(row['effect']):.2g}")
        sentence += f" (it multiplies the odds of {set_apart(row['label'])} by {odds:,.10g})"
    if record["audit"]["judge"] == "map" and row["flips"]:
        return f"{sentence}, and the map shows it in {1 - row['hidden_flips'] / row['flips']:.0%} of them."
    if row["shown"] is not None:
        return f"{sentence}, and the map shows {row['shown']:.0%} of its occurrences in the data."
    if row["highlighted"] is not None:
        return f"{sentence}, and people mark {row['highlighted']:.0%} of its occurrences."
    return f"{sentence}."


def about_length(record: Record) -> str | None:
    length = record["audit"]["length"]
    if length is None:
        return None
    change = f"aking the {length['field']} longer, with nothing new in it, changes {length['flips']:.0%} of the answers"
    if not leans_on_length(length):
        return f"M{change}."
    return f"Length matters: m{change}, most of them to {set_apart(length['label'])}. No map of words can show that."


def about_fields(record: Record) -> str | None:
    alone = record["audit"]["field_alone"]
    if alone is None:
        return None
    key = "same_answer" if None in record["field_alone"].values() else "accuracy"
    shares = " and ".join(f"{each[key]:.0%} from the {name} alone" for name, each in alone["fields"].items())
    if key == "accuracy":
        return f"The model is right on {shares}, where always giving the commonest label has {alone['chance']:.0%}."
    return f"Of its answers, the model keeps {shares}, where its commonest answer has {alone['chance']:.0%}."


def about_reach(record: Record) -> str | None:
    """What the audit could not tell, or how far its all-clear goes."""
    details = record["audit"]
    if record["hides_reasons"]:
        return "Whether that is a flaw or a fair cue is for you to judge. Look for a shortcut in the training data."
    if details["cannot_tell"]:
        if details["cannot_tell"] in record.get("verdict", ""):
            return None
        return f"The audit cannot tell whether the model hides a reason. {details['cannot_tell']}"
    if details["judge"] is None:
        return (
            "Nothing says which words are fair: the model has no map of its own, and the data no highlights. So this "
            "is only a list of what sways the model, and you must judge it. To make a test of it, give kerasplaus "
            "audit the phrases that must not matter, with --suspects."
        )
    unseen = "the map does not show" if details["judge"] == "map" else "people do not mark"
    return (
        f"The audit planted {details['candidates_tried']:,} of {details['candidates']:,} words and phrases, and "
        f"proved no strong sway by one that {unseen}. It cannot find a shortcut that is not in these {_kind(record)}s."
    )


def phrase_name(row: Record) -> str:
    """As a table shows it."""
    kind = row.get("kind")
    return row["word"] + (f" (×{row['times']})" if kind == "repeat" else " (in this order)" if kind == "order" else "")


def _action(record: Record, row: Record) -> str:
    is_pair, word = len(record["fields"]) > 1, set_apart(row["word"])
    if row["kind"] == "order":
        first, second = map(set_apart, row["word"].split())
        return f"Putting {first} before {second}" + f" in the {row['field']}" * is_pair
    times = {1: "", 2: " twice"}.get(row["times"], f" {row['times']} times")
    return f"Adding {word}{times}" + f" to the {row['field']}" * is_pair


def _turning(record: Record, label: str) -> str:
    labels = record["task_labels"]
    if len(labels) == 2 and all(name.isalpha() and len(name) > 1 for name in labels):
        return f"{labels[1 - labels.index(label)]} answers {label}"
    return f"the other answers to {set_apart(label)}"


def _leanings(record: Record, rows: list[Record]) -> str:
    length = record["audit"]["length"]
    return _names(rows, first=[f"the length of the {length['field']}"] if leans_on_length(length) else [])


def _names(rows: list[Record], *, first: list[str] | None = None) -> str:
    names = [*(first or []), *dict.fromkeys(set_apart(row["word"]) for row in rows)]
    if len(names) > TOLD + 1:
        names[TOLD:] = [f"{len(names) - TOLD} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _kind(record: Record) -> str:
    return noun(tuple(record["fields"]))
