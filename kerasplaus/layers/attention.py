"""The attention block, for one sentence or across two."""

import keras
from keras import layers, ops

from kerasplaus.layers.attention_parts import AttentionScore, AttentionWeight, Tensor, TransposedDense, last_state
from kerasplaus.settings import Settings


def attention_3d_block(
    hidden_states: Tensor, mask: Tensor | None = None, *, score: str = "general", units: int = 128, prefix: str = ""
) -> Tensor:
    """Sum up a sequence of states hᵢ in one vector, by attending to them (Luong and others, 2015).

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
        hidden_states: (batch, time, width).
        mask: (batch, time), true at real tokens. Pass it whenever there is padding: a recurrent layer does not
            reliably hand its own mask on, and the padding would get attention.
        score: `general`, `dot`, `cosine` or `additive`.
        units: the width of the result.
        prefix: put before each layer's name, so that one model can hold several blocks.

    Returns:
        (batch, units). The map is the output of the `attention_weight` layer, (batch, time).

    >>> ids = keras.Input((None,), dtype="int32")
    >>> states = layers.LSTM(8, return_sequences=True)(layers.Embedding(100, 8, mask_zero=True)(ids))
    >>> attention_3d_block(states, mask=ops.not_equal(ids, 0)).shape
    (None, 128)
    """
    if len(hidden_states.shape) != 3:
        raise ValueError(
            f"hidden_states must be (batch, time, width), not {hidden_states.shape}. Set return_sequences=True."
        )
    mask = ops.ones_like(hidden_states[:, :, 0], dtype="bool") if mask is None else ops.cast(mask, "bool")
    width = hidden_states.shape[-1]
    query = layers.Lambda(last_state, output_shape=(width,), name=f"{prefix}last_hidden_state")([hidden_states, mask])
    weights = _weigh(hidden_states, mask, query, score=score, units=units, prefix=prefix)
    return _pool(hidden_states, weights, query, units=units, prefix=prefix)


def build_cross_attention(width: int, settings: Settings) -> tuple[keras.Model, keras.Model]:
    """The block's two halves as models, so that two sentences can share them and the map between them can be read.

    `weigh([states, mask, the other sentence's last state])` gives α, and `pool([states, α, own last state])` gives
    the attention vector.
    """
    states, last = keras.Input((None, width), name="states"), keras.Input((width,), name="last_state")
    mask, weights = keras.Input((None,), dtype="bool", name="mask"), keras.Input((None,), name="weights")
    units = settings.attention_units
    weighed = _weigh(
        states,
        mask,
        last,
        score=settings.attention_score,
        units=units,
        project_query=True,
        token_term=settings.align,
        saturate=settings.saturate,
    )
    return (
        keras.Model([states, mask, last], weighed, name="weigh"),
        keras.Model([states, weights, last], _pool(states, weights, last, units=units), name="pool"),
    )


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
    keys, width, name = states, states.shape[-1], f"{prefix}attention_score_vec"
    if score == "general" and project_query:
        query = TransposedDense(width, use_bias=False, name=name)(query)
    elif score in ("general", "additive"):
        keys = layers.Dense(width if score == "general" else units, use_bias=False, name=name)(states)
    scores = AttentionScore(score, name=f"{prefix}attention_score")([keys, query])
    if token_term:  # how much a token matters whatever the query
        scores += ops.squeeze(layers.Dense(1, use_bias=False, name=f"{prefix}token_score")(states), axis=-1)
    if saturate:  # softmax(log σ(s)) = σ(s) / Σ σ(s)
        scores = ops.log_sigmoid(scores)
    return AttentionWeight(name=f"{prefix}attention_weight")([scores, mask])


def _pool(states: Tensor, weights: Tensor, last: Tensor, *, units: int, prefix: str = "") -> Tensor:
    context = layers.Dot(axes=1, name=f"{prefix}context_vector")([weights, states])
    output = layers.Concatenate(name=f"{prefix}attention_output")([context, last])
    return layers.Dense(units, use_bias=False, activation="tanh", name=f"{prefix}attention_vector")(output)
