"""Losses on attention. Each is `loss(y_true, y_pred)` → one value a sentence, so `model.compile` accepts it."""

from keras import ops

from kerasplaus.layers.attention_parts import Tensor, register, unit_length

_TINY = 1e-12


@register
def highlight_loss(highlights: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy from people's highlights to the map: −Σ tᵢ·log αᵢ, with t the highlights scaled to sum 1.

    Both are (batch, time). `highlights` may be 0 and 1, or the share of annotators who marked each token. A sentence
    with nothing marked costs 0, so annotated and plain pairs can share a batch.

    >>> round(float(highlight_loss([[0.0, 1.0]], [[0.5, 0.5]])[0]), 3)
    0.693
    """
    return -ops.sum(_distribution(highlights) * _log(weights), axis=-1)


@register
def heuristic_loss(heuristic: Tensor, weights: Tensor) -> Tensor:
    """KL(t ‖ α) = Σ tᵢ·log(tᵢ / αᵢ), with t the heuristic map scaled to sum 1.

    Both are (batch, time). A map of zeros costs 0, which is how neutral pairs are left out.
    """
    target = _distribution(heuristic)
    return ops.sum(target * (_log(target) - _log(weights)), axis=-1)


@register
def entropy_loss(mask: Tensor, weights: Tensor) -> Tensor:
    """The map's entropy over the log of its length: 1 if it is uniform, 0 if it picks one token or has only one.

    Both are (batch, time); `mask` is true at real tokens.
    """
    mask = ops.cast(mask, "float32")
    entropy = -ops.sum(mask * ops.cast(weights, "float32") * _log(weights), axis=-1)
    return entropy / ops.log(ops.maximum(ops.sum(mask, axis=-1), 2.0))


@register
def diversity_loss(mask: Tensor, states: Tensor) -> Tensor:
    """Conicity: the mean cosine of a sentence's states to their mean (Mohankumar and others, 2020).

    Where all states point the same way, any map gives the same context vector, so the map explains nothing.
    `mask` is (batch, time) and `states` (batch, time, width).
    """
    mask, states = ops.cast(mask, "float32"), ops.cast(states, "float32")
    centre = unit_length(ops.einsum("bt,btw->bw", mask, states))
    cosines = ops.einsum("btw,bw->bt", states, centre) * ops.rsqrt(ops.sum(ops.square(states), axis=-1) + _TINY)
    return ops.sum(mask * cosines, axis=-1) / ops.maximum(ops.sum(mask, axis=-1), 1.0)


def _distribution(values: Tensor) -> Tensor:
    values = ops.cast(values, "float32")
    return values / ops.maximum(ops.sum(values, axis=-1, keepdims=True), _TINY)


def _log(values: Tensor) -> Tensor:
    return ops.log(ops.cast(values, "float32") + _TINY)
