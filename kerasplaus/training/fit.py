"""`kerasplaus fit`: files in, a model folder out. All that can be checked is checked before TensorFlow is imported."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from kerasplaus.backend import require_eager_tensorflow
from kerasplaus.classifiers.ours.trained import Trained
from kerasplaus.data.task import PAIR, Task
from kerasplaus.data.vectors import WordVectors
from kerasplaus.errors import KerasplausError
from kerasplaus.files import require_apart, require_local, require_unused, writing_in
from kerasplaus.models.stored.folder import FILES, ModelFolder, holds_model, read_folder
from kerasplaus.models.stored.migrations import IN_DEV, run_record
from kerasplaus.reading.pretrained_vectors import load_vectors
from kerasplaus.reading.sources import Source
from kerasplaus.resuming import unfinished
from kerasplaus.settings import ARCHITECTURE, Settings, Suggested, Usual
from kerasplaus.training.backbone_files import BackboneFiles
from kerasplaus.training.checkpoints import CHECKPOINT, Begun, read_beginning
from kerasplaus.training.earlier_runs import keeping_earlier_defaults, read_parent
from kerasplaus.training.splits import Split, nothing_to_teach, read_splits

log = logging.getLogger(__name__)

_LITTLE_DATA = 1000  # examples. With fewer, the usual epochs of a pretrained encoder are too few steps


def fit(
    data: Source | None,
    out: str | Path,
    *,
    dev: Source | None = None,
    settings: Settings | None = None,
    vectors: str | Path = "bundled",
    init: str | Path | None = None,
    teacher: str | Path | None = None,
    limit: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    strategy: Any = "auto",
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
    offsets: str | None = None,
    encoding: str | None = None,
    callbacks: Sequence[Any] | None = None,
) -> "Trained | Any":
    """Train a model, keep the best epoch on dev, and write it to a folder.

    Args:
        data: a file, several files, a name such as `esnli`, a table, or a list of `Pair`s or `Text`s.
        out: the model folder to write.
        dev: examples that choose the epoch, the threshold and the temperature. By default, a tenth of `data`.
            Any that are in `data` too are not trained on.
        settings: the model's shape and how it is trained. By default `Settings()`, or those of `init`, or
            those that a resumed run began with.
        vectors: the word vectors: `bundled`, `glove.840B` or a file.
        init: a model to continue from.
        teacher: a file of another model's predictions, as `kerasplaus predict` writes it.
        limit: use only the first so many examples of each `data`.
        resume: continue an interrupted run in `out`.
        overwrite: replace the model in `out`, once the new one is finished.
        strategy: `auto`, `mirrored`, `multi-worker`, or a `tf.distribute.Strategy`.
        columns: other names for the data's columns, as for `read_pairs`.
        label_order: the labels in the order of their numbers, as for `read_pairs`.
        offsets: what the data's spans count, as for `read_pairs`.
        encoding: of the data's files, as for `read_pairs`.
        callbacks: Keras's callbacks. Their `logs` have `loss`, `dev_loss`, `dev_accuracy` and `dev_macro_f1`, and with
            dev highlights `dev_average_precision` and `dev_token_f1`. `val_` may stand for `dev_`. In a spans-only run
            they follow the reader.

    Returns:
        The model, as `load` gives it.

    Examples:
        ```python
        settings = kerasplaus.Settings(units=16, epochs=2, highlight_weight=1.0)
        model = kerasplaus.fit("sample", "my-model", settings=settings)
        ```
    """
    out = Path(out)
    require_local(out)
    begun = beginning(out, resume=resume, overwrite=overwrite)
    parent = None if init is None else read_parent(init, begun)
    if begun:
        settings = keeping_earlier_defaults(settings or begun.settings, begun.settings)
    settings = _settings_for(settings, parent)
    if settings.encoder and vectors != "bundled" and not settings.heuristic_weight:
        raise KerasplausError("A pretrained encoder has vectors of its own. Leave out --vectors, or --encoder.")
    chief = True
    # Only TensorFlow can tell which of several workers writes. Once it is imported, the caller may be in a scope too.
    if strategy not in ("auto", "mirrored") or "tensorflow" in sys.modules:
        require_eager_tensorflow()
        from kerasplaus.training import strategies

        strategy = strategies.choose_strategy(strategy)
        chief = strategies.is_chief(strategy)

    with writing_in(out) if chief else nullcontext():
        inputs = [item for each in (data, dev) for item in (each if isinstance(each, list | tuple) else [each])]
        require_apart([*inputs, vectors, teacher], [out / name for name in (*FILES, CHECKPOINT)])
        if chief and not begun:
            _require_room(out, overwrite=overwrite)
        options: dict[str, Any] = {"limit": limit, "columns": columns, "label_order": label_order, "teacher": teacher}
        options |= {"offsets": offsets, "encoding": encoding}
        options |= {"keep_overlap": begun is not None and not run_record(begun.run)[IN_DEV]}
        training, held = read_splits(data, dev, seed=settings.seed, task=parent.task if parent else None, **options)
        word_vectors = _vectors_for(vectors, training, held, encoding)
        _require_possible(settings, training.task, word_vectors)
        if settings.spans_only and not (settings.heuristic_weight or training.has_maps):
            raise nothing_to_teach(training.task)
        dropped = _idle_weights(settings, training, begun)
        if dropped:
            settings = replace(settings, highlight_weight=0.0)
        if isinstance(settings.epochs, Usual):
            settings = replace(settings, epochs=settings.epochs * (2 if len(training.texts) < _LITTLE_DATA else 1))
        encoder_files = _encoder_files(settings, parent)

        require_eager_tensorflow()
        from kerasplaus.classifiers.ours.opening import open_folder
        from kerasplaus.models.ids import require_short_enough
        from kerasplaus.models.stored.saved_model import require_savable
        from kerasplaus.training.callbacks import checked_callbacks
        from kerasplaus.training.run import TrainingRun
        from kerasplaus.training.strategies import choose_strategy

        require_savable(out)
        require_short_enough(training.texts, align=settings.align, name="A training example")
        require_short_enough(held.texts, align=settings.align, name="A dev example")
        watchers = checked_callbacks(callbacks or [], judges_attention=held.has_maps and not settings.spans_only)
        run = TrainingRun(out, settings, training, held, word_vectors, parent, watchers, begun, dropped, encoder_files)
        run.carry_out(choose_strategy(strategy))
        return open_folder(read_folder(out))


def beginning(out: Path, *, resume: bool, overwrite: bool) -> Begun | None:
    """What the run to resume began with, if there is one. A finished run is one, unless it is to be replaced."""
    return read_beginning(out) if resume and ((out / CHECKPOINT).exists() or not overwrite) else None


def _settings_for(settings: Settings | None, parent: ModelFolder | None) -> Settings:
    if parent is None:
        return settings or Settings()
    settings = settings or parent.settings.continued()
    for name in ARCHITECTURE:
        if (asked := getattr(settings, name)) != (has := getattr(parent.settings, name)):
            raise KerasplausError(f"The model to continue has {name} {has}, which cannot change to {asked}.")
    if parent.settings.spans_only and not settings.spans_only:
        raise KerasplausError("The model to continue is spans-only, and must stay so. Add --spans-only.")
    return settings


def _require_room(out: Path, *, overwrite: bool) -> None:
    finished = holds_model(out)
    if not overwrite and (out / CHECKPOINT).exists():
        raise unfinished(out)
    if not overwrite and finished:
        raise KerasplausError(f"{out} already holds a model. Choose another --out, or replace it with --overwrite.")
    require_unused([out / name for name in FILES], overwrite=overwrite)


def _idle_weights(settings: Settings, training: Split, begun: Begun | None) -> dict[str, float]:
    """A highlight weight with no highlight to act on. A model must not be saved as taught when it was not."""
    weight = settings.highlight_weight
    if not weight or training.has_maps or (begun and begun.settings.highlight_weight):
        return {}
    if not isinstance(weight, Suggested):
        columns = " and ".join(f"{field}_marked" for field in training.task.fields)
        raise KerasplausError(
            f"--highlight-weight is {weight:g}, and no training example has highlights. Add {columns}, name your "
            "columns with --columns, or leave the weight out."
        )
    log.warning(f"No training example has highlights, so the map is not taught: the weight of {weight:g} is dropped.")
    return {"highlight_weight": float(weight)}


def _encoder_files(settings: Settings, parent: ModelFolder | None) -> BackboneFiles | None:
    """A model to continue has its encoder in it. Only a selector that it lacks needs the original again."""
    if not settings.encoder or (parent and parent.settings.spans_only == settings.spans_only):
        return None
    return BackboneFiles.find(settings.encoder)


def _vectors_for(source: str | Path, training: Split, dev: Split, encoding: str | None) -> WordVectors:
    """Of a large file, keep the data's words and common English."""
    words, bundled = {*training.texts.words, *dev.texts.words}, load_vectors("bundled")
    return bundled if source == "bundled" else load_vectors(source, words=words | set(bundled.words), encoding=encoding)


def _require_possible(settings: Settings, task: Task, vectors: WordVectors) -> None:
    if task.fields != PAIR and (settings.align or settings.heuristic_weight):
        option = "--align" if settings.align else "--heuristic-weight"
        raise KerasplausError(f"{option} compares two sentences, and these are single texts. Try --preset reviews.")
    # At the least: the LSTM and the dense layers, in float32, with their gradients, Adam's moments and the best epoch.
    units, attention = settings.units, settings.attention_units
    weights = 8 * units * (vectors.table.shape[1] + units) + attention * (4 * units + settings.hidden_units)
    needed = 4 * 5 * weights
    if hasattr(os, "sysconf") and needed > (memory := os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")):
        raise KerasplausError(
            f"This model needs over {needed / 1e9:,.0f} GB to train, and there are {memory / 1e9:,.0f}. Lower --units."
        )
