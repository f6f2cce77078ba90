"""The attention block, for one sentence or across two."""

import warnings
from typing import Any

import keras
from keras import layers, ops

from kerasplaus.layers import padding
from kerasplaus.layers.attention_parts import (
    AttentionScore,
    AttentionWeight,
    Shape,
    Tensor,
    TransposedDense,
    last_state,
)
from kerasplaus.settings import Settings


def attention_3d_block(
    hidden_states: Tensor, mask: Tensor | None = None, *, score: str = "general", units: int = 128, prefix: str = ""
) -> Tensor:
    """Sum up a sequence of states hᵢ in one vector, by attending to them (Luong and others, 2015).

    Each call adds new layers to a functional model, so that every step can be read by its name. For a `Sequential`
    or a subclass, use `Attention3D`, which is the same block as one layer.

    | Layer | Computes |
    |---|---|
    | `attention_score_vec` | W·hᵢ (the `dot` and `cosine` scores have no W) |
    | `last_hidden_state` | q, the state at the last real token |
    | `attention_score` | sᵢ = (W·hᵢ)ᵀq |
    | `attention_weight` | α = softmax(s), over real tokens only |
    | `context_vector` | c = Σ αᵢhᵢ |
    | `attention_output` | [c; q] |
    | `attention_vector` | tanh(W_c·[c; q]) |

    Args:
        hidden_states: (batch, time, width), computed from a `keras.Input`.
        mask: (batch, time), true at real tokens. Pass it whenever there is padding, or the padding gets attention:
            the function does not read Keras's own mask.
        score: `general`, `dot`, `cosine` or `additive`.
        units: the width of the result.
        prefix: put before each layer's name, so that one model can hold several blocks.

    Returns:
        (batch, units). The map is the output of the `attention_weight` layer, (batch, time).

    Examples:
        >>> ids = keras.Input((None,), dtype="int32")
        >>> states = layers.LSTM(8, return_sequences=True)(layers.Embedding(100, 8, mask_zero=True)(ids))
        >>> attention_3d_block(states, mask=ops.not_equal(ids, 0)).shape
        (None, 128)
    """
    require_sequence(hidden_states.shape)
    if not isinstance(hidden_states, keras.KerasTensor):
        warnings.warn(
            "attention_3d_block was given a real tensor. It makes new random weights on every call, so nothing is "
            "learned. In a Sequential, a Lambda or a subclass, use the layer kerasplaus.Attention3D.",
            stacklevel=2,
        )
    elif mask is None and padding.is_masked_on_the_way_to(hidden_states):
        warnings.warn(
            "attention_3d_block was given masked states and no mask=, so the padding will get attention. Pass "
            "mask=keras.ops.not_equal(ids, 0), or use the layer kerasplaus.Attention3D, which takes Keras's own mask.",
            stacklevel=2,
        )
    mask = real_tokens(hidden_states, mask)
    width = hidden_states.shape[-1]
    query = layers.Lambda(last_state, output_shape=(width,), name=f"{prefix}last_hidden_state")([hidden_states, mask])
    weights = _weigh(hidden_states, mask, query, score=score, units=units, prefix=prefix)
    return _pool(hidden_states, weights, query, units=units, prefix=prefix)


def build_cross_attention(width: int, settings: Settings) -> tuple[keras.Model, keras.Model]:
    """The block's two halves as models, so that two sentences can share them and the map between them can be read.

    `weigh([states, mask, the other sentence's last state])` gives the weights, and
    `pool([states, weights, own last state])` gives the attention vector.
    """
    states = keras.Input((None, width), name="states")
    last = keras.Input((width,), name="last_state")
    mask = keras.Input((None,), dtype="bool", name="mask")
    weights = keras.Input((None,), name="weights")
    weighed = _weigh(
        states,
        mask,
        last,
        score=settings.attention_score,
        units=settings.attention_units,
        project_query=True,
        token_term=settings.align,
        saturate=settings.saturate,
    )
    weigh = keras.Model([states, mask, last], weighed, name="weigh")
    pooled = _pool(states, weights, last, units=settings.attention_units)
    pool = keras.Model([states, weights, last], pooled, name="pool")
    return weigh, pool


def require_sequence(shape: Shape) -> None:
    """Refuse states that have no time axis, which is what a recurrent layer gives by default."""
    if len(shape) != 3:
        raise ValueError(f"The states must be (batch, time, width), not {shape}. Set return_sequences=True.")


def real_tokens(states: Tensor, mask: Tensor | None) -> Tensor:
    """The mask as booleans, (batch, time). With no mask, every token is real."""
    if mask is None:
        return ops.ones_like(states[:, :, 0], dtype="bool")
    return ops.cast(mask, "bool")


def key_layer(score: str, width: int, units: int, *, prefix: str = "", dtype: Any = None) -> layers.Dense | None:
    """The layer that turns each state into a key. `dot` and `cosine` have none: they compare the states themselves."""
    if score in ("dot", "cosine"):
        return None
    key_width = width if score == "general" else units
    return layers.Dense(key_width, use_bias=False, dtype=dtype, name=f"{prefix}attention_score_vec")


def vector_layer(units: int, *, prefix: str = "", dtype: Any = None) -> layers.Dense:
    """The layer that mixes the context vector and the last state into the block's result."""
    return layers.Dense(units, use_bias=False, activation="tanh", dtype=dtype, name=f"{prefix}attention_vector")


def _weigh(
    states: Tensor,
    mask: Tensor,
    query: Tensor,
    *,
    score: str,
    units: int,
    prefix: str = "",
    project_query: bool = False,
    token_term: bool = False,
    saturate: bool = False,
) -> Tensor:
    """The block's first half: from the states and a query to the weights, (batch, time).

    Args:
        project_query: apply the `general` score's matrix to the query, which is cheaper than to every state.
        token_term: add a score for how much a token matters whatever the query.
        saturate: weigh by each score's sigmoid, so that many tokens can share the top weight.
    """
    keys, width = states, states.shape[-1]
    if score == "general" and project_query:
        query = TransposedDense(width, use_bias=False, name=f"{prefix}attention_score_vec")(query)
    else:
        make_keys = key_layer(score, width, units, prefix=prefix)
        if make_keys is not None:
            keys = make_keys(states)
    scores = AttentionScore(score, name=f"{prefix}attention_score")([keys, query])
    if token_term:
        scores += ops.squeeze(layers.Dense(1, use_bias=False, name=f"{prefix}token_score")(states), axis=-1)
    if saturate:  # softmax(log σ(s)) = σ(s) / Σ σ(s)
        scores = ops.log_sigmoid(scores)
    return AttentionWeight(name=f"{prefix}attention_weight")([scores, mask])


def _pool(states: Tensor, weights: Tensor, last: Tensor, *, units: int, prefix: str = "") -> Tensor:
    """The block's second half: from the states and their weights to the attention vector, (batch, units)."""
    context = layers.Dot(axes=1, name=f"{prefix}context_vector")([weights, states])
    output = layers.Concatenate(name=f"{prefix}attention_output")([context, last])
    return vector_layer(units, prefix=prefix)(output)
