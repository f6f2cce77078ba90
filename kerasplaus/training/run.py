"""One run of training, from the examples to the published model folder."""

import dataclasses
import json
import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Numbers, hash_of_weights
from kerasplaus.backend import in_float32
from kerasplaus.data.task import noun
from kerasplaus.data.vectors import WordVectors
from kerasplaus.drawing.saving import save_figure
from kerasplaus.drawing.training_curve import draw_training_curve
from kerasplaus.errors import KerasplausError, listed
from kerasplaus.files import publishing
from kerasplaus.models.network_inputs import Lexicon
from kerasplaus.models.stored.folder import CURVE, KEYS, PIECES, WORDS, ModelFolder, example_hashes
from kerasplaus.models.stored.migrations import IN_DEV, run_record
from kerasplaus.models.stored.saved_model import export
from kerasplaus.resuming import cannot_resume, require_same_run
from kerasplaus.settings import Settings
from kerasplaus.training.backbone_files import BackboneFiles
from kerasplaus.training.baseline import baseline_accuracy, say_if_behind
from kerasplaus.training.checkpoints import (
    CHECKPOINT,
    Begun,
    Progress,
    load_checkpoint,
    save_checkpoint,
)
from kerasplaus.training.courses import reader_course, selector_course, threshold_of
from kerasplaus.training.example_arrays import Examples
from kerasplaus.training.judging import judge_of_classifier
from kerasplaus.training.loop import Course, free_memory, train
from kerasplaus.training.splits import Split
from kerasplaus.training.starting_point import StartingPoint, plan_pretrained_starts, plan_starting_points
from kerasplaus.training.strategies import all_agree, describe_devices, is_chief

log = logging.getLogger(__name__)

_STARTING_WEIGHTS = "the hash of --vectors and --init"


@dataclass(frozen=True)
class TrainingRun:
    out: Path
    settings: Settings
    training: Split
    dev: Split
    vectors: WordVectors
    parent: ModelFolder | None  # the model to continue
    callbacks: Sequence[keras.callbacks.Callback] = ()
    begun: Begun | None = None  # of the run that this one resumes
    dropped: Mapping[str, float] = field(default_factory=dict)  # suggested weights that had nothing to act on
    encoder_files: BackboneFiles | None = None  # of a pretrained encoder, unless the parent has all that is needed

    @in_float32()
    def carry_out(self, strategy: tf.distribute.Strategy) -> None:
        out = self.out
        if self.settings.encoder:
            starts = plan_pretrained_starts(self.encoder_files, self.settings, self.training.task, self.parent)
        else:
            starts = plan_starting_points(self.training.texts, self.vectors, self.settings, self.parent, self.begun)
        identity = self._identity(starts)
        progress = Progress(identity, selector=Progress(identity) if self.settings.spans_only else None)
        if self.begun and (out / CHECKPOINT).exists():
            progress = self._resumed(self.begun, identity, starts)
        elif self.begun:
            require_same_run(run_record(self.begun.run), identity, out)
            log.info(f"{out} is already finished.")
            return

        try:
            done = len(progress.history) + len(progress.selector.history if progress.selector else [])
            if not all_agree(strategy, zlib.crc32(json.dumps([identity, done]).encode())):
                raise KerasplausError("The workers differ in data, settings or checkpoint. Give all one command.")
            examples, dev = self._examples(starts[0].vocabulary)
            self._train(starts, examples, dev, progress, strategy)
            if is_chief(strategy):
                baseline = baseline_accuracy(examples.texts, examples.labels, dev.texts, dev.labels, self.settings)
                self._publish(starts[-1], progress, baseline)
                say_if_behind(progress.best_entry["dev_accuracy"], baseline, examples.texts, self.settings)
            all_agree(strategy, 0)  # the other workers wait here for the chief's folder
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
            raise KerasplausError("Lost contact with another worker. Start them all again with --resume.") from error
        except tf.errors.ResourceExhaustedError as error:
            smaller = "use a smaller --encoder" if self.settings.encoder else "--units"
            raise KerasplausError(f"Out of memory. Lower --batch-size, or {smaller}.") from error

        if unused := progress.best_entry.get("never_predicted"):
            log.warning(
                f"On dev the model never predicts {listed(unused)}. Train it for more epochs, or on more such examples."
            )

    def _examples(self, vocabulary: Lexicon) -> tuple[Examples, Examples]:
        """Those to train on, and those of dev."""
        vectors = self.vectors if self.settings.heuristic_weight else None
        return Examples.of(self.training, vocabulary, self.settings, vectors), Examples.of(
            self.dev, vocabulary, self.settings
        )

    def _train(
        self,
        starts: list[StartingPoint],
        examples: Examples,
        dev: Examples,
        progress: Progress,
        strategy: tf.distribute.Strategy,
    ) -> None:
        settings, vocabulary = self.settings, starts[0].vocabulary
        devices = describe_devices(strategy, settings.encoder)
        log.info(f"Training on {len(examples.texts):,} {noun(examples.task.fields)}s, on {devices}.")

        def checkpoint() -> None:
            if is_chief(strategy):
                save_checkpoint(progress, vocabulary, self.out)

        if progress.selector is None:
            judge_of = partial(judge_of_classifier, vocabulary=vocabulary, dev=dev)
            course = Course(starts[0], examples, settings, judge_of, self.callbacks)
        else:
            train(selector_course(starts[0], examples, dev, settings), strategy, progress.selector, checkpoint)
            progress.selector.state = []  # it is finished, and later checkpoints need only its best weights
            course = reader_course(starts, progress.selector, examples, dev, settings, self.callbacks)
        train(course, strategy, progress, checkpoint)
        progress.state = []
        free_memory(settings)

    def _resumed(self, begun: Begun, identity: dict[str, Any], starts: list[StartingPoint]) -> Progress:
        progress = load_checkpoint(self.out)
        if self.parent and not self.parent.has_weights:  # they cannot be hashed, so the word table's shape must do
            if not any(array.shape == starts[0].table.shape for array in progress.best):
                raise cannot_resume(self.out, "it began with another --init or other --vectors")
            identity = identity | {_STARTING_WEIGHTS: progress.run.get(_STARTING_WEIGHTS)}
        require_same_run(run_record(begun.run), identity, self.out)
        progress.run = identity
        if progress.selector and not progress.history:
            log.info(f"Resuming after epoch {len(progress.selector.history)} of the selector.")
        else:
            log.info(f"Resuming after epoch {len(progress.history)}.")
        return progress

    def _identity(self, starts: list[StartingPoint]) -> dict[str, Any]:
        """What a resumed run must repeat."""

        def contents(split: Split) -> str:
            kind = noun(split.task.fields)
            return " + ".join(
                f"{each['pairs']} {kind}s ({(each['sha256'] or 'held out')[:12]})" for each in split.sources
            )

        starting_weights = hash_of_weights(array for start in starts for array in start.arrays)
        return {
            **dataclasses.asdict(self.settings),
            "--data": contents(self.training),
            "--dev": contents(self.dev),
            "the labels": ",".join(self.training.task.labels),
            IN_DEV: self.training.in_dev,
            _STARTING_WEIGHTS: starting_weights[:12],
        }

    def _publish(self, start: StartingPoint, progress: Progress, baseline: Numbers) -> None:
        best, parent, selector = progress.best_entry, self.parent, progress.selector
        record = {
            "data": self.training.sources,
            "dev_data": self.dev.sources,
            "in_dev": self.training.in_dev,
            "dropped": dict(self.dropped),
            "vectors": None if start.backbone and not self.settings.heuristic_weight else self.vectors.name,
            "init": parent and parent.path.resolve().name,
            "best": best,
            **baseline,
            "history": progress.history,
            "run": progress.run,
        }
        weights = [progress.best]
        if selector:
            of_the_map = {key: value for key, value in selector.best_entry.items() if key not in ("epoch", "loss")}
            record["best"] = best | of_the_map | {"selector_epoch": selector.best_epoch}
            record["selector_history"] = selector.history
            weights.insert(0, selector.best)

        seen = [example_hashes(self.training.texts)]
        if parent:
            seen.append(parent.training_hashes)
        with publishing(self.out, keys=KEYS, outdated=(WORDS, PIECES)) as draft:
            folder = ModelFolder(
                path=draft,
                settings=self.settings,
                vocabulary=start.vocabulary,
                vector_size=start.table.shape[1],
                training_hashes=np.concatenate(seen),
                training=record,
                task=self.training.task,
                backbone=start.backbone,
                threshold=threshold_of(selector or progress, self.settings),
            )
            export(folder, weights, temperature=best.get("temperature", 1.0))
            save_figure(draw_training_curve(progress.history, progress.best_epoch), draft / CURVE)
        (self.out / CHECKPOINT).unlink(missing_ok=True)
