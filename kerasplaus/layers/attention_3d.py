"""The attention block as one layer."""

from typing import Any

import keras
from keras import ops

from kerasplaus.layers import padding
from kerasplaus.layers.attention import key_layer, real_tokens, require_sequence, vector_layer
from kerasplaus.layers.attention_parts import (
    AttentionScore,
    AttentionWeight,
    Shape,
    Tensor,
    last_state,
    register,
    require_known_score,
)


@register
class Attention3D(keras.layers.Layer):
    """Sum up a sequence of states in one vector, by attending to them (Luong and others, 2015).

    Each state is scored against the last real one, a softmax turns the scores into weights, and the weighted average
    of the states is mixed with that last state. These are the steps of `attention_3d_block`, in one layer that fits a
    `Sequential`, a functional model or a subclass.

    Padding gets the weight 0. The layer takes Keras's own mask, as `Embedding(mask_zero=True)` makes it, and has the
    recurrent layers of its model hand that mask on. It warns if a step such as `Conv1D` drops it: then pass `mask`.

    Args:
        units: the width of the result.
        score: how a state is compared with the last one: `general`, `dot`, `cosine` or `additive`.
        return_weights: also return the attention map, to look at or to teach with `highlight_loss`.

    Call arguments:
        inputs: the states, (batch, time, width).
        mask: (batch, time), true at real tokens. By default it is Keras's, and with none every token is real.

    Returns:
        The attention vector, (batch, units). With `return_weights` it is `(vector, weights)`, where the weights are
        (batch, time) and sum to 1 over each row's real tokens. They stay float32 under mixed precision.

    Examples:
        >>> model = keras.Sequential([
        ...     keras.layers.Embedding(100, 8, mask_zero=True),
        ...     keras.layers.GRU(8, return_sequences=True),
        ...     Attention3D(16),
        ... ])
        >>> tuple(model(ops.array([[4, 9, 0]])).shape)
        (1, 16)
    """

    def __init__(
        self, units: int = 128, *, score: str = "general", return_weights: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        require_known_score(score)
        if units < 1:
            raise ValueError(f"units must be 1 or more, not {units}.")
        self.units = units
        self.score = score
        self.return_weights = return_weights
        # `wrap` finds the map by this name. In float16 a small weight would round to 0, and a loss takes its log.
        self.attention_weight = AttentionWeight(dtype=self.variable_dtype, name="attention_weight")

    def build(self, input_shape: tuple[Any, ...]) -> None:
        require_sequence(input_shape)
        width = input_shape[-1]
        self.input_spec = keras.InputSpec(ndim=3, axes={-1: width})

        # The parts have the names of the function's layers, and their weights come in the same order.
        keys_shape = input_shape
        self.attention_score_vec = key_layer(self.score, width, self.units, dtype=self.dtype_policy)
        if self.attention_score_vec is not None:
            self.attention_score_vec.build(input_shape)
            keys_shape = self.attention_score_vec.compute_output_shape(input_shape)
        self.attention_score = AttentionScore(self.score, dtype=self.dtype_policy, name="attention_score")
        self.attention_score.build([keys_shape, (None, width)])
        self.attention_weight.build([input_shape[:2], input_shape[:2]])
        self.attention_vector = vector_layer(self.units, dtype=self.dtype_policy)
        self.attention_vector.build((None, 2 * width))

    def __call__(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Any:
        """Keras's own call, after seeing to it that the mask arrives."""
        is_symbolic = isinstance(inputs, keras.KerasTensor)
        if is_symbolic:
            padding.hand_masks_on_to(inputs)
        if not args and kwargs.get("mask") is None:
            padding.warn_if_unreliable(inputs, self.name)
            if not is_symbolic:
                kwargs["mask"] = padding.mask_of(inputs)
        return super().__call__(inputs, *args, **kwargs)

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor | tuple[Tensor, Tensor]:
        mask = real_tokens(inputs, mask)
        query = last_state([inputs, mask])  # (batch, width)
        keys = inputs if self.attention_score_vec is None else self.attention_score_vec(inputs)
        weights = self.attention_weight([self.attention_score([keys, query]), mask])  # (batch, time)
        context = ops.squeeze(ops.matmul(ops.cast(weights, inputs.dtype)[:, None, :], inputs), axis=1)
        vector = self.attention_vector(ops.concatenate([context, query], axis=-1))
        if self.return_weights:
            return vector, weights
        return vector

    def compute_mask(self, inputs: Tensor, previous_mask: Any = None) -> None:
        return None  # the vector has no time axis, and a loss on the weights gives one value a sentence

    def compute_output_shape(self, input_shape: Shape) -> Shape | tuple[Shape, Shape]:
        batch, time, _ = input_shape
        if self.return_weights:
            return (batch, self.units), (batch, time)
        return (batch, self.units)

    def compute_output_spec(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        vector = keras.KerasTensor((inputs.shape[0], self.units), self.compute_dtype)
        if self.return_weights:
            return vector, keras.KerasTensor(inputs.shape[:2], self.variable_dtype)
        return vector

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "score": self.score, "return_weights": self.return_weights}


padding.hand_masks_on_in_models_with(Attention3D)
