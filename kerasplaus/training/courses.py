"""What the two passes of a spans-only model each learn from.

    text ─► selector ─► attention ─► spans ─► reader ─► label

A selector that learnt from the labels could pass a shortcut on through *which* words it keeps. So its examples, its
epoch and its threshold know nothing of them.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import keras
import numpy as np

from kerasplaus.data.task import noun
from kerasplaus.metrics.kept import kept_tokens
from kerasplaus.models.selector import Selector
from kerasplaus.models.stored.folder import usual_threshold
from kerasplaus.models.views import assign_weights
from kerasplaus.settings import Settings
from kerasplaus.training.checkpoints import Progress
from kerasplaus.training.example_arrays import Examples
from kerasplaus.training.judging import judge_of_classifier, judge_of_selector
from kerasplaus.training.loop import Course
from kerasplaus.training.splits import nothing_to_teach
from kerasplaus.training.starting_point import StartingPoint

log = logging.getLogger(__name__)

_ENOUGH_BATCHES = 50  # in an epoch of the selector
_FEW_EXAMPLES = 10_000  # with fewer, the reader sees each at several thresholds
_THRESHOLD_FACTORS = (1.0, 0.5, 2.0)


def selector_course(start: StartingPoint, examples: Examples, dev: Examples, settings: Settings) -> Course:
    """It learns from the examples that have highlights, a teacher's map or the heuristic.

    Where those are a few among many, an epoch repeats them, so that the selector is not left with a handful of steps.
    """
    if not (settings.highlight_weight or settings.heuristic_weight):
        settings = replace(settings, highlight_weight=1.0)
    targets = settings.highlight_weight * examples.highlights + settings.heuristic_weight * examples.heuristic
    taught = np.flatnonzero(examples.texts.examples.max(targets) > 0)
    if not len(taught):
        raise nothing_to_teach(examples.task)
    repeats = max(min(_ENOUGH_BATCHES * settings.batch_size, len(examples.texts)) // len(taught), 1)
    log.info(f"The selector learns from {len(taught):,} {noun(examples.task.fields)}s, and from no label.")

    own = examples.without_labels().take(np.tile(taught, repeats))
    judge_of = partial(judge_of_selector, vocabulary=start.vocabulary, dev=dev.without_labels(), settings=settings)
    return Course(start, own, settings, judge_of, title="Selector, epoch")


def reader_course(
    starts: Sequence[StartingPoint],
    selector: Progress,
    examples: Examples,
    dev: Examples,
    settings: Settings,
    callbacks: Sequence[keras.callbacks.Callback],
) -> Course:
    """It learns the labels of all the examples, from the words that the finished selector keeps.

    Cut down to their spans, a few thousand examples leave little to learn from. So a BiLSTM then sees each of them
    three times an epoch: as it will be read, with a few more words, and with a few less.
    """
    selector_start, start = starts
    network, _ = selector_start.build(settings, examples.task)
    assign_weights(network, selector.best)
    marker, threshold = Selector(network, start.vocabulary), threshold_of(selector, settings)
    factors = _THRESHOLD_FACTORS if len(examples.texts) < _FEW_EXAMPLES and not settings.encoder else (1.0,)
    examples = _spans_of(examples, marker, [factor * threshold for factor in factors])
    dev = _spans_of(dev, marker, [threshold])
    settings = replace(settings, highlight_weight=0.0, heuristic_weight=0.0, entropy_weight=0.0, diversity_weight=0.0)
    judge_of = partial(judge_of_classifier, vocabulary=start.vocabulary, dev=dev)
    return Course(start, examples, settings, judge_of, callbacks, "Reader, epoch")


def _spans_of(examples: Examples, selector: Selector, thresholds: Sequence[float]) -> Examples:
    """A copy of the examples for each threshold, with only the words that the selector keeps at it."""
    texts = examples.texts
    attention = selector.attention(texts)
    kept = np.concatenate([kept_tokens(attention, texts.sentences, threshold) for threshold in thresholds])
    return examples.take(np.tile(np.arange(len(texts)), len(thresholds))).keep(kept)


def threshold_of(progress: Progress, settings: Settings) -> float:
    """The one that dev chose for the best epoch, or else the usual one."""
    chosen = progress.best_entry.get("threshold")
    return usual_threshold(settings) if chosen is None else chosen
