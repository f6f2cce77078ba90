"""Maps from gradients: gradient times input, and integrated gradients (Sundararajan and others, 2017).

Each token's word vector xᵢ is multiplied by a gate gᵢ, and F is the probability of the predicted class. Since
∂F/∂gᵢ = xᵢᵀ·∂F/∂xᵢ, one derivative gives both maps:

    gradient times input = ∂F/∂gᵢ at g = 1          integrated gradients = ∫₀¹ ∂F/∂gᵢ dg, all gates moving together

A positive weight supports the predicted class, and a negative one speaks against it.
"""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from kerasplaus.arrays import Array
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.data.vocabulary import PADDING
from kerasplaus.layers.attention_parts import Tensor, unit_length
from kerasplaus.layers.rereader import read_vectors
from kerasplaus.models.batching import pad_pairs, plan_batches, row_cost, unpad_pairs
from kerasplaus.models.inference import IDS, Runner
from kerasplaus.models.nli import named_outputs

POINTS = (8, 24, 72)
TOLERANCE = 0.01

_BATCH_SIZE = 128
_ROOM = 4096  # tokens a side: the way back needs every gate of every LSTM step, so less fits than in inference

_TRACED: WeakKeyDictionary[Runner, Any] = WeakKeyDictionary()


def gradient_map(runner: Runner, tokens: TokenizedPairs) -> Array:
    """Gradient times input, as a flat map."""
    weights, _ = _summed_slopes(runner, tokens, _predicted(runner, tokens), np.ones(1), np.ones(1), "gradient")
    return weights


def integrated_gradients_map(
    runner: Runner, tokens: TokenizedPairs, *, points: tuple[int, ...] = POINTS, tolerance: float = TOLERANCE
) -> tuple[Array, Array]:
    """Integrated gradients from zero vectors: the flat map, and each pair's completeness error.

    A pair's weights should add up to F(its words) − F(zero vectors), and the error is how far they miss, in
    probability. The integral is a Gauss-Legendre sum over `points[0]` points. A pair whose error is above `tolerance`
    is done again with the next number in `points`, and may still be above it after the last.
    """
    classes = _predicted(runner, tokens)
    _, rise = _summed_slopes(runner, tokens, classes, np.array([0.0, 1.0]), np.array([-1.0, 1.0]), "baseline")

    weights, errors = np.zeros(tokens.sentences.size), np.zeros(len(tokens))
    pending = np.arange(len(tokens))
    for count in points:
        if not len(pending):
            break
        part = tokens.take(pending)
        nodes, shares = np.polynomial.legendre.leggauss(count)  # on [-1, 1]
        title = f"integrated gradients, {count} points"
        integral, _ = _summed_slopes(runner, part, classes[pending], (nodes + 1) / 2, shares / 2, title)
        weights[tokens.tokens_of(pending)] = integral
        errors[pending] = np.abs(part.sentences.sum(integral).reshape(-1, 2).sum(axis=1) - rise[pending])
        pending = pending[errors[pending] > tolerance]
    return weights, errors


def _predicted(runner: Runner, tokens: TokenizedPairs) -> Array:
    return runner.probabilities(tokens).argmax(axis=1).astype(np.int32)


def _summed_slopes(
    runner: Runner, tokens: TokenizedPairs, classes: Array, gates: Array, shares: Array, title: str
) -> tuple[Array, Array]:
    """Σₖ shareₖ·∂F/∂gᵢ for each token and Σₖ shareₖ·F for each pair, term k being taken with every gate at gateₖ."""
    if runner not in _TRACED:
        _TRACED[runner] = _build_slope(runner.model)
    slope, ids = _TRACED[runner], runner.vocabulary.encode(tokens)
    slopes, values = np.zeros(len(ids)), np.zeros(len(tokens))
    with tqdm(total=len(tokens), desc=title, unit="pair", leave=False, disable=None) as progress:
        for batch in _small_batches(tokens):
            padded = pad_pairs(tokens, ids, batch)
            totals = [np.zeros(side.shape) for side in padded]
            for gate, share in zip(gates, shares, strict=True):
                value, sides = slope(padded, classes[batch], np.float32(gate))
                values[batch] += share * value.numpy()
                totals = [total + share * side.numpy() for total, side in zip(totals, sides, strict=True)]
            unpad_pairs(tokens, totals, batch, out=slopes)
            progress.update(len(batch))
    return slopes, values


def _small_batches(tokens: TokenizedPairs) -> Iterator[Array]:
    longest = tokens.sentences.lengths.reshape(-1, 2).max(axis=1)
    for batch in plan_batches(tokens, _BATCH_SIZE):
        rows = max(_ROOM // row_cost(longest[batch].max()), 1)
        yield from np.array_split(batch, -(-len(batch) // rows))


def _build_slope(model: keras.Model) -> Any:
    """(ids, classes, gate) → F (batch,) and [premise ∂F/∂g, hypothesis ∂F/∂g].

    The model's own encoder shares work between equal words, which would merge their gradients. So its BiLSTM is run
    here on one vector a token, and the rest of the model is cut off just after it.
    """
    encoder = model.get_layer("encoder")
    aligns = encoder.return_vectors
    # With `return_vectors` the encoder's outputs alternate: states, vectors, states, vectors.
    cut = [*encoder.output[::2], *named_outputs(model, "words")] if aligns else encoder.output
    rest = keras.Model([*model.inputs, *cut], model.outputs[0])

    @tf.function(input_signature=[IDS, tf.TensorSpec((None,), tf.int32), tf.TensorSpec(())], autograph=False)
    def slope(ids: list[Tensor], classes: Tensor, gate: Tensor) -> tuple[Tensor, list[Tensor]]:
        vectors = [encoder.look_up(side) for side in ids]
        gates = [tf.fill(tf.shape(side), gate) for side in ids]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(gates)
            gated = [(g[:, :, None] * x, side != PADDING) for g, x, side in zip(gates, vectors, ids, strict=True)]
            inputs = [*ids, *read_vectors(encoder.bilstm, gated, packed=encoder.packed)]
            if aligns:  # gated after scaling to length 1, or the path would jump as it leaves zero
                inputs += [g[:, :, None] * unit_length(x) for g, x in zip(gates, vectors, strict=True)]
            value = tf.gather(rest(inputs), classes, batch_dims=1)
        return value, tape.gradient(value, gates)

    return slope
