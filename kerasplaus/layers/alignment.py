"""Word-by-word comparison of a sentence with the other one."""

from typing import Any

import keras
from keras import ops

from kerasplaus.layers.attention_parts import Shape, Tensor, masked_softmax, register


@register
class WordAlignment(keras.layers.Layer):
    """Find each token's counterpart in the other sentence, and say how the two differ.

        eᵢⱼ = hᵢᵀh′ⱼ / √width + λ·cos(wᵢ, w′ⱼ)        aᵢ = Σⱼ softmax(eᵢ)ⱼ·h′ⱼ
        mᵢ = relu(W·[hᵢ; hᵢ − aᵢ; hᵢ·aᵢ] + V·[maxⱼ cos(wᵢ, w′ⱼ); wᵢ is in the other sentence] + b)

    This follows ESIM (Chen and others, 2017). The word vectors' cosine makes the alignment sensible from the first
    step, which matters on a small corpus. λ is learned.

    Takes `[sentence, other]`, each `[ids (batch, time), states (batch, time, width), word vectors of length 1]`, and
    returns (batch, time, units). Padding (id 0) of the other sentence is ignored; the sentence's own is left for the
    next layer to mask.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape: list[list[Any]]) -> None:
        self.width = input_shape[0][1][-1]
        self.cosine_scale = self.add_weight(shape=(), initializer=keras.initializers.Constant(5.0), name="cosine_scale")
        self.kernel = self.add_weight(shape=(3 * self.width, self.units), name="kernel")
        self.match_kernel = self.add_weight(shape=(2, self.units), name="match_kernel")
        self.bias = self.add_weight(shape=(self.units,), initializer="zeros", name="bias")

    def call(self, inputs: list[list[Tensor]]) -> Tensor:
        (ids, states, words), (other_ids, other_states, other_words) = inputs
        other_real = ops.not_equal(other_ids, 0)[:, None, :]
        cosines = ops.einsum("biw,bjw->bij", words, other_words)
        scores = ops.einsum("biw,bjw->bij", states, other_states) * self.width**-0.5 + self.cosine_scale * cosines
        aligned = ops.matmul(masked_softmax(scores, other_real), other_states)

        best = ops.max(ops.where(other_real, cosines, -1.0), axis=-1)
        # The cosine of equal ids, not a bare 1: unknown words share an id and have a zero vector, so never match.
        same = ops.max(ops.where(ops.equal(ids[:, :, None], other_ids[:, None, :]), cosines, 0.0), axis=-1)

        compared = ops.matmul(ops.concatenate([states, states - aligned, states * aligned], axis=-1), self.kernel)
        return ops.relu(compared + ops.matmul(ops.stack([best, same], axis=-1), self.match_kernel) + self.bias)

    def compute_output_shape(self, input_shape: list[list[Shape]]) -> Shape:
        return (*input_shape[0][0], self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
