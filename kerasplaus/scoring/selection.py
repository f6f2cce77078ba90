"""The second step of `score`: which examples are scored, and what counts as the truth about their words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.task import PAIR, Task, noun
from kerasplaus.data.texts import Highlights, Texts
from kerasplaus.errors import KerasplausError, choices
from kerasplaus.maps.heuristic import Similarity
from kerasplaus.reading.corpus import Corpus
from kerasplaus.reading.pretrained_vectors import load_vectors
from kerasplaus.scoring.language import NOT_ENGLISH, looks_english
from kerasplaus.scoring.request import TRUTHS, Options, some_of

TRUTH_EPSILON = 0.5


@dataclass(frozen=True)
class Selection:
    """The scored examples. Flat arrays here cover all the examples, and `array[places]` is their scored part."""

    all_texts: Texts
    similarity: Similarity | None  # it needs two sentences, in English
    labels: list[str]
    scored: Array  # bool, one an example
    selected_by: str
    truth_name: str
    truth: Array  # the highlights, or for pairs without any, `heuristic > ε`
    other_annotator: Array | None  # annotator 2, where they saw every scored example and are no part of the truth
    notes: list[str]
    counted: Array  # the tokens that the model read, in sentences that somebody annotated
    is_english: bool

    @cached_property
    def texts(self) -> Texts:
        """Of the scored examples alone."""
        return self.all_texts.take(np.flatnonzero(self.scored))

    @cached_property
    def places(self) -> Array:
        return self.all_texts.examples.tokens_of(np.flatnonzero(self.scored))

    @cached_property
    def judged(self) -> Array:
        """For each token of `texts`, whether the maps are judged on it."""
        return self.counted[self.places]

    @property
    def has_highlights(self) -> bool:
        return self.truth_name in TRUTHS

    def widen(self, scored_values: Array) -> Array:
        """Undo `array[places]`, with zeros for the examples that are not scored."""
        values = np.zeros(len(self.truth), scored_values.dtype)
        values[self.places] = scored_values
        return values


def select(corpus: Corpus, predicted: Array | None, options: Options, cut_off: Array | None = None) -> Selection:
    """The examples that have one of the chosen labels. If any of them has highlights, only those that do.

    `cut_off` flags the tokens that the model never reads.
    """
    task, texts, truth = corpus.task, corpus.texts, options.truth
    labels = some_of(task.default_labels if options.labels is None else options.labels, task.find, task.labels, "label")
    if task.labels and not labels:
        raise KerasplausError(f"No label is chosen. Use {choices(task.labels)}.")
    scored, selected_by, notes = _by_label(corpus.task, corpus.gold, predicted, labels)
    is_english, similarity = looks_english(texts), None
    if not is_english:
        notes.append(NOT_ENGLISH)
    elif task.fields == PAIR:
        similarity = Similarity.of(texts, load_vectors(options.vectors, words=texts.words, encoding=options.encoding))
    kind = noun(task.fields)
    highlights = Highlights.of(corpus.examples, texts)
    annotated = scored & (highlights.annotators > 0)
    other_annotator, counted = None, np.ones(texts.sentences.size, bool)
    if annotated.any():
        counted = highlights.annotated
        if left_out := int(scored.sum() - annotated.sum()):
            notes.append(
                f"{left_out:,} of {scored.sum():,} {kind}s with these labels were never annotated: not scored."
            )
        scored, flags = annotated, combine(highlights, texts, truth)
        seen_once = int((highlights.annotators[scored] == 1).sum())
        if truth == "first" and not seen_once:
            other_annotator = highlights.marks[1]
        elif truth == "first" and seen_once < scored.sum():
            notes.append(f"No other_annotator baseline: {seen_once:,} scored {kind}s have only one annotator.")
        elif truth != "first" and seen_once:
            notes.append(f"{seen_once:,} scored {kind}s have only one annotator, who alone is their {truth}.")
    elif corpus.unaligned:
        raise KerasplausError(
            f"{corpus.name}: no {kind} with these labels has highlights that can be aligned with its words, and "
            f"{corpus.unaligned:,} have some that cannot. Mend those, or remove their column."
        )
    elif similarity is None:
        truth, flags = "none", highlights.marks[0] & False
        columns = choices([f"{task.fields[-1]}_{form}" for form in ("marked", "spans", "phrases", "mask")])
        notes.append(f"These {kind}s have no highlights, so plausibility is undefined. Add {columns}.")
    else:
        truth, flags = "heuristic", similarity.heuristic > TRUTH_EPSILON
        notes.append(
            f"These pairs have no highlights, so the truth is `heuristic > {TRUTH_EPSILON}`: "
            "the numbers measure agreement with word similarity, not with people."
        )
    if truth != "none" and not (flags & texts.examples.spread(scored)).any():
        notes.append("No scored token is in the truth, so the measures of agreement are undefined.")
    of_scored = texts.examples.spread(scored)
    if unseen := (of_scored & ~counted).sum():
        notes.append(f"{unseen:,} of {of_scored.sum():,} tokens are in sentences that nobody annotated: not scored.")
    if cut_off is not None and (unread := (of_scored & cut_off).sum()):
        notes.append(f"{unread:,} of {of_scored.sum():,} tokens were cut off by the model: not scored, for any map.")
        counted = counted & ~cut_off
    return Selection(
        texts, similarity, labels, scored, selected_by, truth, flags, other_annotator, notes, counted, is_english
    )


def combine(highlights: Highlights, texts: Texts, truth: str) -> Array:
    """The tokens marked by annotator 1 (`first`), by over half of the pair's annotators, or by any of them."""
    if truth == "first":
        return highlights.marks[0]
    return highlights.share(texts) > (0.5 if truth == "majority" else 0)


def _by_label(task: Task, gold: Array, predicted: Array | None, labels: Sequence[str]) -> tuple[Array, str, list[str]]:
    wanted, kind = " or ".join(labels), noun(task.fields)
    if (gold >= 0).any():
        given, selected_by, notes = gold, "gold", []
    elif predicted is not None:
        given, selected_by = predicted, "predicted"
        notes = [f"The data has no labels, so the scored {kind}s are those predicted as {wanted}."]
    else:
        return np.ones(len(gold), bool), "all", [f"There are no labels and no model, so every {kind} is scored."]
    scored = np.isin(given, task.numbers(labels))
    if not scored.any():
        names = [task.labels[number] for number in np.unique(given[given >= 0])]
        present = ",".join(f'"{name}"' if "," in name else name for name in names)
        raise KerasplausError(f"No {kind}'s {selected_by} label is {wanted}. Choose others: --labels {present}")
    return scored, selected_by, notes
