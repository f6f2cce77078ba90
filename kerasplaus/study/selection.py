"""Which pairs a study scores, and what counts as the truth about their words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS, Pair, label_numbers
from kerasplaus.data.texts import Highlights, TokenizedPairs
from kerasplaus.errors import KerasplausError

TRUTHS = ("first", "majority", "union")
TRUTH_EPSILON = 0.5


@dataclass(frozen=True)
class Selection:
    """The scored pairs. Flat arrays here cover all the pairs, and `array[places]` is their scored part."""

    scored: Array  # bool, one a pair
    places: Array
    tokens: TokenizedPairs  # of the scored pairs alone
    selected_by: str
    truth_name: str
    truth: Array
    other_annotator: Array | None  # annotator 2, where they saw every scored pair and are no part of the truth
    notes: list[str]

    @property
    def has_highlights(self) -> bool:
        return self.truth_name != "heuristic"

    def widen(self, scored_values: Array) -> Array:
        """Undo `array[places]`, with zeros for the pairs that are not scored."""
        values = np.zeros(len(self.truth), scored_values.dtype)
        values[self.places] = scored_values
        return values


def select(
    pairs: Sequence[Pair],
    tokens: TokenizedPairs,
    predicted: Array | None,
    heuristic: Array,
    *,
    labels: Sequence[str],
    truth: str,
) -> Selection:
    """The pairs that have one of `labels`. If any of them has highlights, only those that do."""
    scored, selected_by, notes = _by_label(label_numbers(pairs), predicted, labels)
    highlights = Highlights.of(pairs, tokens)
    annotated = scored & (highlights.annotators > 0)
    other_annotator = None
    if annotated.any():
        if left_out := int(scored.sum() - annotated.sum()):
            notes.append(f"{left_out:,} of {scored.sum():,} pairs with these labels were never annotated: not scored.")
        scored, flags = annotated, combine(highlights, tokens, truth)
        seen_once = int((highlights.annotators[scored] == 1).sum())
        if truth == "first" and not seen_once:
            other_annotator = highlights.marks[1]
        elif truth == "first" and seen_once < scored.sum():
            notes.append(f"No other_annotator baseline: {seen_once:,} scored pairs have only one annotator.")
        elif truth != "first" and seen_once:
            notes.append(f"{seen_once:,} scored pairs have only one annotator, who alone is their {truth}.")
    else:
        truth, flags = "heuristic", heuristic > TRUTH_EPSILON
        notes.append(
            f"These pairs have no highlights, so the truth is `heuristic > {TRUTH_EPSILON}`: "
            "the figures measure agreement with word similarity, not with people."
        )
    numbers = np.flatnonzero(scored)
    places = tokens.tokens_of(numbers)
    if not flags[places].any():
        notes.append("No scored token is in the truth, so the figures of agreement are undefined.")
    return Selection(scored, places, tokens.take(numbers), selected_by, truth, flags, other_annotator, notes)


def combine(highlights: Highlights, tokens: TokenizedPairs, truth: str) -> Array:
    """The tokens marked by annotator 1 (`first`), by over half of the pair's annotators, or by any of them."""
    if truth == "first":
        return highlights.marks[0]
    return highlights.share(tokens) > (0.5 if truth == "majority" else 0)


def _by_label(gold: Array, predicted: Array | None, labels: Sequence[str]) -> tuple[Array, str, list[str]]:
    wanted = " or ".join(labels)
    if (gold >= 0).any():
        given, selected_by, notes = gold, "gold", []
    elif predicted is not None:
        given, selected_by = predicted, "predicted"
        notes = [f"The data has no labels, so the scored pairs are those predicted as {wanted}."]
    else:
        return np.ones(len(gold), bool), "all", ["There are no labels and no model, so every pair is scored."]
    scored = np.isin(given, [LABELS.index(label) for label in labels])
    if not scored.any():
        present = ",".join(LABELS[number] for number in np.unique(given[given >= 0]))
        raise KerasplausError(f"No pair's {selected_by} label is {wanted}. Choose others: --labels {present}")
    return scored, selected_by, notes
