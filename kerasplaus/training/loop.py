"""The epochs of one network: train, measure on dev, remember the best, checkpoint."""

import gc
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from kerasplaus.arrays import Array, Numbers
from kerasplaus.data.task import noun
from kerasplaus.errors import KerasplausError
from kerasplaus.models.views import embedding_table, weights_in_order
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
    free_memory(settings)
    keras.utils.set_random_seed(settings.seed)
    steps = math.ceil(len(examples.texts) / settings.batch_size)
    if settings.encoder:  # long texts split most of its batches, and the schedule must not end early
        steps = len(_batches_of(course, epoch=1))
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
        progress.state.clear()  # or two copies would be in memory at once
        progress.state += _values(state, model, course)
        if progress.best_epoch == epoch:
            progress.best = _values(weights_in_order(model), model, course)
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
    total, seen = 0.0, 0
    for number, batch in enumerate(tracked(_batches_of(course, epoch), name, "batches")):
        callbacks.on_train_batch_begin(number)
        total += float(step(course.examples.batch(batch))) * len(batch)
        seen += len(batch)
        if not math.isfinite(total):
            raise FloatingPointError(total)
        callbacks.on_train_batch_end(number, {"loss": total / seen})
    return total / seen


def free_memory(settings: Settings) -> None:
    """Keras models hold circles of references, so finished ones linger. That matters only if they are large."""
    if settings.encoder:
        gc.collect()


def _values(variables: Sequence[keras.Variable], model: keras.Model, course: Course) -> list[Array]:
    """Copies, but for a pretrained encoder's table, which never moves and may be most of the model."""
    frozen = embedding_table(model) if course.settings.encoder else None
    return [course.start.table if variable is frozen else variable.numpy() for variable in variables]


def _batches_of(course: Course, epoch: int) -> list[Array]:
    """The order depends on the seed and the epoch alone, so workers agree on it and a resumed run repeats it."""
    settings = course.settings
    return course.examples.inputs.batches(settings.batch_size, np.random.default_rng([settings.seed, epoch]))


def _optimizer(model: keras.Model, settings: Settings, first_row: int, steps: int) -> LazyAdam:
    """The learning rate warms up for a twentieth of the steps, and then falls along a cosine."""
    peak, warmup = settings.learning_rate, max(steps // 20, 1)
    schedule = keras.optimizers.schedules.CosineDecay(
        peak / warmup, max(steps - warmup, 1), alpha=0.01, warmup_target=peak, warmup_steps=warmup
    )
    pretrained = model.get_layer("encoder").trainable_weights if settings.encoder else []
    slow, pace = set(map(id, pretrained)), settings.encoder_learning_rate / peak
    paces = [pace if id(weight) in slow else 1.0 for weight in model.trainable_weights]
    optimizer = LazyAdam(schedule, first_row=first_row, paces=paces, weight_decay=settings.weight_decay)
    optimizer.exclude_from_weight_decay(pretrained, var_names=["embeddings", "bias", "cosine_scale"])
    optimizer.build(model.trainable_weights)
    return optimizer


def _in_words(entry: Numbers) -> str:
    shown = ("loss", "dev_accuracy", "dev_macro_f1", "dev_average_precision", "dev_token_f1", "dev_kept_share")
    return ", ".join(f"{key.replace('_', ' ')} {entry[key]:.3f}" for key in shown if entry.get(key) is not None)
