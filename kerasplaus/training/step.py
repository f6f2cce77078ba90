"""One step of training, the same on one device, on several, and on several machines."""

from collections.abc import Callable

import keras
import tensorflow as tf

from kerasplaus.layers.attention_parts import Tensor
from kerasplaus.layers.keep_spans import is_token
from kerasplaus.models.views import ids_per_field, maps_per_field, named_outputs
from kerasplaus.settings import Settings
from kerasplaus.training.example_arrays import Batch
from kerasplaus.training.losses import diversity_loss, entropy_loss, heuristic_loss, highlight_loss


def build_train_step(
    model: keras.Model, optimizer: keras.Optimizer, settings: Settings, strategy: tf.distribute.Strategy
) -> Callable[[Batch], Tensor]:
    """A function that trains on one whole batch and returns its mean loss.

    Keras's own `fit` is not used: it fails on several workers, and misweights an uneven last batch on several devices.
    """
    outputs = {"attention": named_outputs(model, "attention"), "states": named_outputs(model, "states")}
    if any(layer.name == "logits" for layer in model.layers):  # a selector has none
        outputs["logits"] = model.get_layer("logits").output
    inside = keras.Model(model.inputs, outputs)

    def example_losses(batch: Batch) -> Tensor:
        found = inside(batch.ids, training=True)
        attention, states, total = found["attention"], found["states"], 0.0
        if "logits" in found:
            total = -tf.reduce_sum(batch.labels * tf.nn.log_softmax(found["logits"]), axis=1)
        masks = [is_token(ids) for ids in batch.ids]
        for weight, loss, truths, outputs in (
            (settings.highlight_weight, highlight_loss, batch.highlights, attention),
            (settings.heuristic_weight, heuristic_loss, batch.heuristic, attention),
            (settings.entropy_weight, entropy_loss, masks, attention),
            (settings.diversity_weight, diversity_loss, masks, states),
        ):
            if weight:
                total += weight * sum(map(loss, truths, outputs)) / len(masks)
        return total

    def on_replica(batch: Batch) -> Tensor:
        shard, row_weight = _shard(batch)
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(example_losses(shard)) * row_weight
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    ids, maps = ids_per_field(model), maps_per_field(model)

    @tf.function(input_signature=[Batch(tf.TensorSpec((None, None)), ids, maps, maps)], autograph=False)
    def step(batch: Batch) -> Tensor:
        return strategy.reduce("SUM", strategy.run(on_replica, args=(batch,)), axis=None)

    return step


def _shard(batch: Batch) -> tuple[Batch, Tensor]:
    """This replica's rows, and the weight of each in the loss.

    The optimiser sums over replicas, so a row weighs 1 / the size of the whole batch. A replica left with no row
    must still join that sum, so it runs one row at weight 0.
    """
    context = tf.distribute.get_replica_context()
    replica, replicas = tf.cast(context.replica_id_in_sync_group, tf.int32), context.num_replicas_in_sync
    size = tf.shape(batch.labels)[0]
    start, end = size * replica // replicas, size * (replica + 1) // replicas
    shard = tf.nest.map_structure(lambda rows: rows[start : tf.maximum(end, start + 1)], batch)
    return shard, tf.cast(end > start, tf.float32) / tf.cast(size, tf.float32)
