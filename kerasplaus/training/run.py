"""One run of training, from the examples to the published model folder."""

import dataclasses
import hashlib
import json
import logging
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from kerasplaus.backend import in_float32
from kerasplaus.data.task import noun
from kerasplaus.data.vectors import WordVectors
from kerasplaus.errors import KerasplausError
from kerasplaus.files import publishing
from kerasplaus.report.figures.saving import save_figure
from kerasplaus.report.figures.training_curve import draw_training_curve
from kerasplaus.serving.folder import KEYS, ModelFolder, example_hashes, holds_model, read_folder, usual_threshold
from kerasplaus.serving.saved_model import export
from kerasplaus.settings import Settings
from kerasplaus.training.checkpoints import CHECKPOINT, Progress, load_checkpoint, require_same_run, save_checkpoint
from kerasplaus.training.examples import Examples
from kerasplaus.training.loop import train
from kerasplaus.training.splits import Split
from kerasplaus.training.start import Start, plan_start
from kerasplaus.training.strategies import all_agree, describe_devices, is_chief

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    out: Path
    settings: Settings
    training: Split
    dev: Split
    vectors: WordVectors
    parent: ModelFolder | None  # the model to continue

    @in_float32()
    def carry_out(self, strategy: tf.distribute.Strategy, *, resume: bool, overwrite: bool) -> None:
        out, settings, chief = self.out, self.settings, is_chief(strategy)
        start = plan_start(self.training.texts, self.vectors, settings, self.parent)
        progress = Progress(identity := self._identity(start))
        if resume and (out / CHECKPOINT).exists():
            progress = load_checkpoint(out)
            require_same_run(progress.run, identity, out)
            log.info(f"Resuming after epoch {len(progress.history)}.")
        elif resume and holds_model(out) and not overwrite:
            require_same_run(read_folder(out).training["run"], identity, out)
            log.info(f"{out} is already finished.")
            return

        examples = Examples.of(
            self.training, start.vocabulary, settings, self.vectors if settings.heuristic_weight else None
        )
        if settings.highlight_weight and not examples.highlights.any():
            log.warning("No training example has highlights, so --highlight-weight does nothing.")
        try:
            if not all_agree(strategy, zlib.crc32(json.dumps([identity, len(progress.history)]).encode())):
                raise KerasplausError("The workers differ in data, settings or checkpoint. Give all one command.")
            log.info(
                f"Training on {len(examples.texts):,} {noun(examples.task.fields)}s, on {describe_devices(strategy)}."
            )
            keep = (lambda: save_checkpoint(progress, out)) if chief else (lambda: None)
            train(
                start, examples, Examples.of(self.dev, start.vocabulary, settings), settings, strategy, progress, keep
            )
            if chief:
                self._publish(start, progress)
            all_agree(strategy, 0)  # the other workers wait here for the chief's folder
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
            raise KerasplausError("Lost contact with another worker. Start them all again with --resume.") from error
        except tf.errors.ResourceExhaustedError as error:
            raise KerasplausError("Out of memory. Lower --batch-size or --units.") from error

    def _identity(self, start: Start) -> dict[str, Any]:
        """What a resumed run must repeat."""

        def contents(split: Split) -> str:
            kind = noun(split.task.fields)
            return " + ".join(
                f"{each['pairs']} {kind}s ({(each['sha256'] or 'held out')[:12]})" for each in split.sources
            )

        starting_weights = hashlib.sha256()
        for array in (start.table, *start.weights):
            starting_weights.update(array.tobytes())
        return {
            **dataclasses.asdict(self.settings),
            "--data": contents(self.training),
            "--dev": contents(self.dev),
            "the labels": ",".join(self.training.task.labels),
            "the hash of --vectors and --init": starting_weights.hexdigest()[:12],
        }

    def _publish(self, start: Start, progress: Progress) -> None:
        best, parent = progress.history[progress.best_epoch - 1], self.parent
        record = {
            "data": self.training.sources,
            "dev_data": self.dev.sources,
            "vectors": self.vectors.name,
            "init": parent and parent.path.resolve().name,
            "best": best,
            "history": progress.history,
            "run": progress.run,
        }
        seen = np.concatenate([example_hashes(self.training.texts), *([parent.training_hashes] if parent else [])])
        threshold = best.get("threshold") or usual_threshold(self.settings)
        with publishing(self.out, keys=KEYS) as draft:
            size, task = start.table.shape[1], self.training.task
            folder = ModelFolder(draft, self.settings, start.vocabulary, size, seen, record, task, threshold)
            export(folder, progress.best, temperature=best.get("temperature", 1.0))
            save_figure(draw_training_curve(progress.history, progress.best_epoch), draft / "training_curve.png")
        (self.out / CHECKPOINT).unlink(missing_ok=True)
