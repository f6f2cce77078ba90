"""The examples that `fit` trains on, and those that it measures on. Reading them needs no TensorFlow."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import Example
from kerasplaus.data.names import label_key
from kerasplaus.data.task import NLI, PAIR, Task, noun, require_fields
from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError, listed
from kerasplaus.models.stored.folder import example_hashes
from kerasplaus.reading.corpus import Corpus, read_corpus
from kerasplaus.reading.formats.tables import is_table
from kerasplaus.reading.sources import CORPORA, Source
from kerasplaus.training.teacher import TeacherAnswer, key_of, read_teacher

log = logging.getLogger(__name__)

_HELD_OUT_SHARE, _HELD_OUT_MOST = 0.1, 3000  # of premises, or of single texts


@dataclass(frozen=True)
class Split:
    task: Task
    examples: list[Example]  # each has a label, a teacher's answer or both
    answers: list[TeacherAnswer | None]
    sources: list[dict[str, Any]]  # the name, hash and size of each input
    in_dev: int = 0  # how many labelled examples were left out, because the dev data has them too

    @cached_property
    def texts(self) -> Texts:
        return Texts.of(self.examples)

    @property
    def has_maps(self) -> bool:
        """Whether any example has a highlight, or a teacher's map that weighs a word."""
        marked = (any(flags) for example in self.examples for field in example.highlights for flags in field)
        return any(marked) or any(each.weights.any() for each in self.answers if each and each.weights is not None)

    def take(self, chosen: Array) -> "Split":
        numbers = np.flatnonzero(chosen)
        return replace(self, examples=[self.examples[i] for i in numbers], answers=[self.answers[i] for i in numbers])


def read_splits(
    data: Source | None,
    dev: Source | None,
    *,
    seed: int,
    limit: int | None = None,
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
    offsets: str | None = None,
    encoding: str | None = None,
    teacher: str | Path | None = None,
    task: Task | None = None,
    keep_overlap: bool = False,
) -> tuple[Split, Split]:
    """`limit` keeps the first examples of each `data`. `task` is that of a model to continue.

    Examples that are in `dev` too are not trained on, unless a resumed run began with them: that is `keep_overlap`.
    """
    options: dict[str, Any] = {"columns": columns, "label_order": label_order, "offsets": offsets, "encoding": encoding}
    inputs = _inputs(data)
    if dev is None:
        dev = next((each for each in inputs if isinstance(each, str) and each in CORPORA), None)
    corpora = [read_corpus(_split(each, "train"), limit=limit, model=task, **options) for each in inputs]
    if not corpora and teacher is None:
        raise KerasplausError("There is nothing to train on. Give --data, --teacher or both.")
    training = _joined(corpora, task or _common_task(corpora), teacher, encoding)
    if dev is None:
        return _hold_out(training, seed)
    held = [read_corpus(_split(each, "dev"), model=training.task, **options) for each in _inputs(dev)]
    measured = _joined(held, training.task)
    if teacher is not None:
        training = _apart_from(training, measured)
    return _without_copies(training, measured, keep=keep_overlap), measured


def nothing_to_teach(task: Task) -> KerasplausError:
    ways = "Add highlights to some rows, or give a --teacher that has maps"
    if task.fields == PAIR:
        ways += ", or a --heuristic-weight"
    return KerasplausError(f"--spans-only has nothing to teach its selector, which never learns from labels. {ways}.")


def _inputs(data: Any) -> list[Source]:
    if data is None or isinstance(data, str | Path) or is_table(data):
        return [] if data is None else [data]
    items = list(data)
    return items if all(isinstance(item, str | Path) or is_table(item) for item in items) else [items]


def _split(source: Source, split: str) -> Source:
    return f"{source}:{split}" if isinstance(source, str) and source in CORPORA else source


def _common_task(corpora: list[Corpus]) -> Task | None:
    """Files may each lack some of the labels."""
    labelled = [corpus for corpus in corpora if corpus.examples[0].label is not None]
    if not labelled:
        return None
    tasks = list(dict.fromkeys(corpus.task for corpus in labelled))
    labels = {label_key(label): label for task in reversed(tasks) for label in task.labels}
    if len(tasks) > 1 and (NLI in tasks or len({task.fields for task in tasks}) > 1):
        shown = "; ".join(f"{c.name} has {noun(c.task.fields)}s labelled {listed(c.task.labels)}" for c in labelled)
        raise KerasplausError(f"The files are of different tasks: {shown}. Use one task, or pass --label-order.")
    if len(labels) < 2:
        advice = "If the file is sorted by label, shuffle it or raise --limit."
        raise KerasplausError(
            f"{labelled[0].name}: training needs two labels, and has {listed(tasks[0].labels)}. {advice}"
        )
    return tasks[0] if len(tasks) == 1 else Task(tasks[0].fields, tuple(labels[key] for key in sorted(labels)))


def _joined(
    corpora: list[Corpus], task: Task | None, teacher_file: str | Path | None = None, encoding: str | None = None
) -> Split:
    """The corpora's examples, and after them those that only the teacher has."""
    teacher = None if teacher_file is None else read_teacher(teacher_file, task, encoding)
    task = teacher.task if teacher else task
    sources = [{"name": corpus.name, "sha256": corpus.sha256, "pairs": len(corpus.examples)} for corpus in corpora]
    examples: list[Example] = []
    answers: list[TeacherAnswer | None] = []
    for corpus in corpora:
        taught = [teacher.answers.get(key_of(each)) if teacher else None for each in corpus.examples]
        if not task or any(
            each.label is None and not answer for each, answer in zip(corpus.examples, taught, strict=True)
        ):
            advice = "Add a `label` column, name it with --columns, or give a --teacher that has every example."
            raise KerasplausError(f"{corpus.name}: training needs labels. {advice}")
        require_fields(task.fields, corpus.task.fields, name=corpus.name)
        spelt = {label: task.find(label) for label in corpus.task.labels}
        examples += [
            e if e.label is None or spelt[e.label] == e.label else replace(e, label=spelt[e.label])
            for e in corpus.examples
        ]
        answers += taught
    if task is None:
        raise KerasplausError("There are no examples. Pass a file, or a list of labelled examples.")
    if teacher:
        used = set(map(id, answers))
        others = [answer for answer in teacher.answers.values() if id(answer) not in used]
        log.info(f"The teacher covers {sum(map(bool, answers)):,} examples of the data, and adds {len(others):,}.")
        sources.append({"name": teacher.name, "sha256": teacher.sha256, "pairs": len(teacher.answers)})
        examples, answers = examples + [answer.example for answer in others], [*answers, *others]
    return Split(task, examples, answers, sources)


def _apart_from(training: Split, dev: Split) -> Split:
    """A teacher may have read the dev data too. That must not bring it into training."""
    groups = Texts.of(dev.examples + training.examples).groups
    leaks = np.isin(groups[len(dev.examples) :], groups[: len(dev.examples)])
    leaks &= np.array([example.label is None for example in training.examples])
    if leaks.all():
        raise KerasplausError("Every example of the teacher is in --dev. Give it others to train on.")
    if leaks.any():
        log.info(
            f"{leaks.sum():,} of the teacher's examples share their {training.task.fields[0]} with --dev: left out."
        )
    return training.take(~leaks)


def _without_copies(training: Split, dev: Split, *, keep: bool) -> Split:
    """Dev numbers on examples that were learnt by heart would choose the wrong epoch, and make the model too sure."""
    copies = np.isin(example_hashes(training.texts), example_hashes(dev.texts))
    count, kind = int(copies.sum()), noun(training.task.fields)
    if not count:
        return training
    if keep:
        log.warning(f"This run began with {count:,} {kind}s of --dev among its data, so its dev numbers are too good.")
        return training
    if copies.all():
        raise KerasplausError(f"Every {kind} of --data is in --dev too. Leave --dev out, and a tenth is held out.")
    log.info(f"{count:,} of {len(copies):,} {kind}s of --data are in --dev too: left out of training.")
    return replace(training.take(~copies), in_dev=count)


def _hold_out(split: Split, seed: int) -> tuple[Split, Split]:
    """By premise: pairs that share one are so alike that splitting them would flatter the dev numbers.

    The dev examples have gold labels, unless only a teacher labelled the data.
    """
    groups, field = split.texts.groups, split.task.fields[0]
    has_gold = np.array([example.label is not None for example in split.examples])
    eligible = has_gold if len(np.unique(groups[has_gold])) > 1 else np.ones(len(groups), bool)
    candidates = np.unique(groups[eligible])
    if len(candidates) < 2:
        raise KerasplausError(f"All the examples share one {field}, so none can be held out. Add some, or pass --dev.")
    count = np.clip(round(_HELD_OUT_SHARE * len(candidates)), 1, _HELD_OUT_MOST)
    held = np.isin(groups, candidates[np.random.default_rng(seed).permutation(len(candidates)) < count])
    dev = split.take(held & eligible)
    premises = f" ({count:,} premises)" if split.task.fields == PAIR else ""
    log.info(f"No --dev, so {len(dev.examples):,} {noun(split.task.fields)}s{premises} are held out.")
    return split.take(~held), replace(dev, sources=[{"name": "held out", "sha256": None, "pairs": len(dev.examples)}])
