"""The attention block's layers and their wiring. `Attention3D`, `attention_3d_block` and our network all use this."""

from typing import Any

import keras
from keras import layers, ops

from kerasplaus.layers.attention_parts import (
    AttentionScore,
    AttentionWeight,
    Shape,
    Tensor,
    TransposedDense,
    last_state,
)


class Block:
    """One set of the block's layers, to call on symbolic tensors or on real ones.

    Args:
        width: of a state.
        query_shape: (batch, width) of a query. By default a query is as wide as a state.
        score, units, prefix: as for `attention_3d_block`.
        dtype: the layers' policy.
        project_query: apply the `general` score's matrix to the query, which is cheaper than to every state.
        token_term: add a score for how much a token matters whatever the query.
        saturate: weigh by each score's sigmoid, so that many tokens can share the top weight.
    """

    def __init__(
        self,
        width: Any,
        query_shape: Shape | None = None,
        *,
        score: str,
        units: int,
        prefix: str = "",
        dtype: keras.DTypePolicy | None = None,
        project_query: bool = False,
        token_term: bool = False,
        saturate: bool = False,
    ) -> None:
        policy = dtype or keras.config.dtype_policy()
        self.saturate = saturate
        self.query_width: Any = width if query_shape is None else query_shape[-1]
        self.layers: list[keras.Layer] = []  # in the order of their weights

        def make(kind: type, name: str, *arguments: Any, built_on: Any = None, **options: Any) -> Any:
            layer = kind(*arguments, **{"dtype": policy, "name": prefix + name} | options)
            if built_on:
                layer.build(built_on)
            self.layers.append(layer)
            return layer

        def dense(name: str, size: int, input_size: int, kind: type = layers.Dense, **options: Any) -> Any:
            return make(kind, name, size, built_on=(None, input_size), use_bias=False, **options)

        self.to_keys = self.to_query = None  # `dot` and `cosine` compare the states themselves
        key_width: Any = units if score == "additive" else self.query_width
        if score == "general" and project_query:
            self.to_query = dense("attention_score_vec", width, width, TransposedDense)
        elif score in ("general", "additive"):
            self.to_keys = dense("attention_score_vec", key_width, width)
        elif self.query_width != width:
            raise ValueError(
                f"The {score} score needs a query as wide as a state, {width}, and got {query_shape}. "
                'Use score="general".'
            )
        self.last_state = make(layers.Lambda, "last_hidden_state", last_state, output_shape=(width,))
        compared = [(None, None, key_width), (None, self.query_width)]
        self.compare = make(AttentionScore, "attention_score", score, built_on=compared)
        self.token_score = dense("token_score", 1, width) if token_term else None
        # In float16 a small weight would round to 0, and a loss takes its log.
        self.softmax = make(AttentionWeight, "attention_weight", dtype=policy.variable_dtype)
        self.average = make(layers.Dot, "context_vector", axes=1, built_on=[(None, None), (None, None, width)])
        self.join = make(layers.Concatenate, "attention_output", built_on=[(None, width), (None, width)])
        self.mix = dense("attention_vector", units, 2 * width, activation="tanh")

    def __call__(self, states: Tensor, mask: Tensor, query: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The attention vector and the weights."""
        last = self.last_state([states, mask])
        weights = self.weigh(states, mask, last if query is None else query)
        return self.pool(states, weights, last), weights

    def weigh(self, states: Tensor, mask: Tensor, query: Tensor) -> Tensor:
        """The first half: from the states and a query to the weights, (batch, time)."""
        if tuple(query.shape[1:]) != (self.query_width,):
            raise ValueError(
                f"The query must be one vector for each example, (batch, {self.query_width}), and is "
                f"{tuple(query.shape)}. Pass the other sentence's last state, and not all its states."
            )
        keys = states if self.to_keys is None else self.to_keys(states)
        if self.to_query is not None:
            query = self.to_query(query)
        scores = self.compare([keys, query])
        if self.token_score is not None:
            scores += ops.squeeze(self.token_score(states), axis=-1)
        if self.saturate:  # softmax(log σ(s)) = σ(s) / Σ σ(s)
            scores = ops.log_sigmoid(scores)
        return self.softmax([scores, mask])

    def pool(self, states: Tensor, weights: Tensor, last: Tensor) -> Tensor:
        """The second half: from the states, their weights and the last of them to the vector, (batch, units)."""
        context = self.average([weights, states])
        return self.mix(self.join([context, last]))
