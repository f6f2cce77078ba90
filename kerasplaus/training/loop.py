"""The epochs of one network: train, measure on dev, remember the best, checkpoint."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Numbers
from kerasplaus.data.task import noun
from kerasplaus.errors import KerasplausError
from kerasplaus.models.batching import plan_batches
from kerasplaus.models.views import weights_in_order
from kerasplaus.progress import tracked
from kerasplaus.settings import Settings
from kerasplaus.training.callbacks import logs_of
from kerasplaus.training.checkpoints import Progress
from kerasplaus.training.example_arrays import Examples
from kerasplaus.training.judging import Judge
from kerasplaus.training.optimizer import LazyAdam
from kerasplaus.training.starting_point import StartingPoint
from kerasplaus.training.step import build_train_step
from kerasplaus.training.strategies import any_worker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    """What one network is to learn, and how it is judged."""

    start: StartingPoint
    examples: Examples
    settings: Settings
    judge_of: Callable[[keras.Model], Judge]
    callbacks: Sequence[keras.callbacks.Callback] = ()
    title: str = "Epoch"


def train(
    course: Course, strategy: tf.distribute.Strategy, progress: Progress, after_epoch: Callable[[], None]
) -> None:
    """Run the epochs that `progress` lacks, and record them in it."""
    settings, examples = course.settings, course.examples
    epochs = range(len(progress.history) + 1, settings.epochs + 1)
    if progress.stopped or not epochs:
        return
    keras.utils.set_random_seed(settings.seed)
    steps = math.ceil(len(examples.texts) / settings.batch_size)
    with strategy.scope():
        model, first_row = course.start.build(settings, examples.task)
        optimizer = _optimizer(model, settings, first_row, settings.epochs * steps)
        state = [*model.variables, *optimizer.variables]
        if progress.state:
            for variable, value in zip(state, progress.state, strict=True):
                variable.assign(value)
    step, judge = build_train_step(model, optimizer, settings, strategy), course.judge_of(model)

    model.optimizer, model.stop_training = optimizer, False  # where callbacks look for them
    callbacks = keras.callbacks.CallbackList(list(course.callbacks), model=model, epochs=settings.epochs, steps=steps)
    callbacks.on_train_begin()
    for epoch in epochs:
        name, began = f"{course.title} {epoch}/{settings.epochs}", time.perf_counter()
        callbacks.on_epoch_begin(epoch - 1)  # Keras counts from 0
        try:
            entry = {"epoch": epoch, "loss": _train_one_epoch(course, step, callbacks, epoch, name), **judge()}
        except FloatingPointError as error:
            raise KerasplausError(
                f"The loss became {error} in epoch {epoch}, so nothing from that epoch was saved. "
                "Lower --learning-rate or the loss weights."
            ) from None
        rate = len(examples.texts) / (time.perf_counter() - began)

        progress.history.append(entry)
        progress.state = [variable.numpy() for variable in state]
        if progress.best_epoch == epoch:
            progress.best = [variable.numpy() for variable in weights_in_order(model)]
        after_epoch()  # before the callbacks, so that one which fails costs no epoch
        log.info(f"{name}: {_in_words(entry)} ({rate:,.0f} {noun(examples.task.fields)}s/s)")

        callbacks.on_epoch_end(epoch - 1, logs_of(entry))
        if course.callbacks and any_worker(strategy, model.stop_training):
            progress.stopped = True
            after_epoch()
            break
    callbacks.on_train_end(logs_of(progress.history[-1]))


def _train_one_epoch(
    course: Course, step: Callable[..., tf.Tensor], callbacks: keras.callbacks.CallbackList, epoch: int, name: str
) -> float:
    """The mean loss."""
    settings, examples = course.settings, course.examples
    # The order depends on the seed and the epoch alone, so workers agree on it and a resumed run repeats it.
    batches = plan_batches(examples.texts, settings.batch_size, np.random.default_rng([settings.seed, epoch]))
    total, seen = 0.0, 0
    for number, batch in enumerate(tracked(batches, name, "batches")):
        callbacks.on_train_batch_begin(number)
        total += float(step(examples.batch(batch))) * len(batch)
        seen += len(batch)
        if not math.isfinite(total):
            raise FloatingPointError(total)
        callbacks.on_train_batch_end(number, {"loss": total / seen})
    return total / seen


def _optimizer(model: keras.Model, settings: Settings, first_row: int, steps: int) -> LazyAdam:
    """The learning rate warms up for a twentieth of the steps, and then falls along a cosine."""
    peak, warmup = settings.learning_rate, max(steps // 20, 1)
    schedule = keras.optimizers.schedules.CosineDecay(
        peak / warmup, max(steps - warmup, 1), alpha=0.01, warmup_target=peak, warmup_steps=warmup
    )
    optimizer = LazyAdam(schedule, first_row=first_row, weight_decay=settings.weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["embeddings", "bias", "cosine_scale"])
    optimizer.build(model.trainable_weights)
    return optimizer


def _in_words(entry: Numbers) -> str:
    shown = ("loss", "dev_accuracy", "dev_macro_f1", "dev_average_precision", "dev_token_f1", "dev_kept_share")
    return ", ".join(f"{key.replace('_', ' ')} {entry[key]:.3f}" for key in shown if entry.get(key) is not None)
