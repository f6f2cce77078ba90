"""`kerasplaus fit`: files in, a model folder out."""

import dataclasses
import hashlib
import json
import logging
import zlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from kerasplaus.data.texts import Texts
from kerasplaus.errors import KerasplausError
from kerasplaus.files import publishing, writing_in
from kerasplaus.reading.vectors import load_vectors
from kerasplaus.report.figures.saving import save_figure
from kerasplaus.report.figures.training_curve import draw_training_curve
from kerasplaus.serving.folder import KEYS, ModelFolder, example_hashes, holds_model, read_folder
from kerasplaus.serving.saved_model import export
from kerasplaus.serving.trained import TrainedModel
from kerasplaus.settings import ARCHITECTURE, Settings
from kerasplaus.training.checkpoints import CHECKPOINT, Progress, load_checkpoint, require_same_run, save_checkpoint
from kerasplaus.training.examples import Examples
from kerasplaus.training.loop import train
from kerasplaus.training.start import Start, plan_start
from kerasplaus.training.strategies import all_agree, choose_strategy, describe_devices, is_chief
from kerasplaus.workflows.load import load
from kerasplaus.workflows.training_data import Data, Split, read_splits

log = logging.getLogger(__name__)


def fit(
    data: Data,
    out: str | Path,
    *,
    dev: Data | None = None,
    settings: Settings | None = None,
    vectors: str | Path = "bundled",
    init: str | Path | None = None,
    limit: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    strategy: str | tf.distribute.Strategy = "auto",
    columns: Mapping[str, str] | None = None,
    label_order: Sequence[str] | None = None,
) -> TrainedModel:
    """Train a model, keep the epoch with the best dev macro F1, write it to the folder `out`, and return it loaded.

    `data` and `dev` are a file, several files, `sample`, `esnli`, or a list of `Pair`s. `init` names a model to
    continue from. Every argument is an option of `kerasplaus fit`, and the commands page describes them.
    """
    out = Path(out)
    parent = None if init is None else read_folder(init)
    settings = _settings_for(settings, parent)
    if isinstance(strategy, str):
        strategy = choose_strategy(strategy)
    chief = is_chief(strategy)
    with writing_in(out) if chief else nullcontext():
        if chief:
            _check_destination(out, resume=resume, overwrite=overwrite)
        training, held = read_splits(
            data, dev, limit=limit, seed=settings.seed, columns=columns, label_order=label_order
        )
        start, examples, dev_examples, vectors_name = _prepare(training, held, vectors, settings, parent)
        run = _identify(settings, training, held, start)
        progress = Progress(run)
        if resume and (out / CHECKPOINT).exists():
            progress = load_checkpoint(out)
            require_same_run(progress.run, run, out)
            log.info(f"Resuming after epoch {len(progress.history)}.")
        elif resume and holds_model(out) and not overwrite:
            require_same_run(read_folder(out).training["run"], run, out)
            log.info(f"{out} is already finished.")
            return load(out)

        try:
            if not all_agree(strategy, zlib.crc32(json.dumps([run, len(progress.history)]).encode())):
                raise KerasplausError("The workers differ in data, settings or checkpoint. Give all one command.")
            log.info(f"Training on {len(training.pairs):,} pairs, on {describe_devices(strategy)}.")
            keep = (lambda: save_checkpoint(progress, out)) if chief else (lambda: None)
            train(start, examples, dev_examples, settings, strategy, progress, keep)
            if chief:
                hashes = example_hashes(examples.texts)
                record = {
                    "data": training.sources,
                    "dev_data": held.sources,
                    "vectors": vectors_name,
                    "init": parent and parent.path.resolve().name,
                    "best": progress.history[progress.best_epoch - 1],
                    "history": progress.history,
                    "run": run,
                }
                seen = hashes if parent is None else np.concatenate([parent.training_hashes, hashes])
                _publish(ModelFolder(out, settings, start.vocabulary, start.table.shape[1], seen, record), progress)
            all_agree(strategy, 0)  # the other workers wait here for the chief's folder
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
            raise KerasplausError("Lost contact with another worker. Start them all again with --resume.") from error
        except tf.errors.ResourceExhaustedError as error:
            raise KerasplausError("Out of memory. Lower --batch-size or --units.") from error
        return load(out)


def _settings_for(settings: Settings | None, parent: ModelFolder | None) -> Settings:
    if parent is None:
        return settings or Settings()
    settings = settings or parent.settings.continued()
    for name in ARCHITECTURE:
        if (asked := getattr(settings, name)) != (has := getattr(parent.settings, name)):
            raise KerasplausError(f"The model to continue has {name} {has}, which cannot change to {asked}.")
    return settings


def _check_destination(out: Path, *, resume: bool, overwrite: bool) -> None:
    finished = holds_model(out)
    if resume or overwrite:
        return
    if (out / CHECKPOINT).exists():
        raise KerasplausError(f"{out} holds an unfinished run. Continue it with --resume, or use --overwrite.")
    if finished:
        raise KerasplausError(f"{out} already holds a model. Choose another --out, or replace it with --overwrite.")


def _prepare(
    training: Split, dev: Split, source: str | Path, settings: Settings, parent: ModelFolder | None
) -> tuple[Start, Examples, Examples, str]:
    tokens, dev_tokens = Texts.of(training.pairs), Texts.of(dev.pairs)
    vectors = load_vectors("bundled")
    if source != "bundled":  # of a large file, keep the data's words and common English
        vectors = load_vectors(source, words={*tokens.words, *dev_tokens.words, *vectors.words})
    start = plan_start(tokens, vectors, settings.seed, parent)
    examples = Examples.of(training.pairs, tokens, start.vocabulary, vectors if settings.heuristic_weight else None)
    if settings.highlight_weight and not examples.highlights.any():
        log.warning("No training pair has highlights, so --highlight-weight does nothing. Try --heuristic-weight.")
    return start, examples, Examples.of(dev.pairs, dev_tokens, start.vocabulary), vectors.name


def _identify(settings: Settings, training: Split, dev: Split, start: Start) -> dict[str, Any]:
    def contents(split: Split) -> str:
        return " + ".join(
            f"{source['pairs']} pairs ({(source['sha256'] or 'held out')[:12]})" for source in split.sources
        )

    starting_weights = hashlib.sha256()
    for array in (start.table, *start.weights):
        starting_weights.update(array.tobytes())
    return {
        **dataclasses.asdict(settings),
        "--data": contents(training),
        "--dev": contents(dev),
        "the hash of --vectors and --init": starting_weights.hexdigest()[:12],
    }


def _publish(folder: ModelFolder, progress: Progress) -> None:
    with publishing(folder.path, keys=KEYS) as draft:
        export(dataclasses.replace(folder, path=draft), progress.best)
        save_figure(draw_training_curve(progress.history, progress.best_epoch), draft / "training_curve.png")
    (folder.path / CHECKPOINT).unlink(missing_ok=True)
