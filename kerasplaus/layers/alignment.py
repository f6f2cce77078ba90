"""Word-by-word comparison of a sentence with the other one."""

from typing import Any

import keras
from keras import ops

from kerasplaus.layers.attention_parts import Shape, Tensor, masked_softmax, register


@register
class WordAlignment(keras.layers.Layer):
    """Find each token's counterpart in the other sentence, and say how the two differ.

        eᵢⱼ = hᵢᵀh′ⱼ / √width + λ·cos(wᵢ, w′ⱼ)        aᵢ = Σⱼ softmaxⱼ(eᵢⱼ)·h′ⱼ        rᵢ = Σⱼ softmaxᵢ(eᵢⱼ)
        mᵢ = relu(W·[hᵢ; hᵢ − aᵢ; hᵢ·aᵢ] + V·[maxⱼ cos(wᵢ, w′ⱼ); wᵢ is in the other sentence; log(1 + rᵢ)] + b)

    This follows ESIM (Chen and others, 2017). The word vectors' cosine makes the alignment sensible from the first
    step, which matters on a small corpus. λ is learned. rᵢ counts the other sentence's tokens that choose token i.
    Each side has its own b: a word with no counterpart matters in a hypothesis, and seldom in a premise.

    Takes `[premise, hypothesis]`, each `[ids (batch, time), states (batch, time, width), word vectors of length 1]`,
    and returns (batch, time, units) for each. Padding (id 0) affects no real token, and its own rows are left for the
    next layer to mask.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape: list[list[Any]]) -> None:
        self.width = input_shape[0][1][-1]
        self.cosine_scale = self.add_weight(shape=(), initializer=keras.initializers.Constant(5.0), name="cosine_scale")
        self.kernel = self.add_weight(shape=(3 * self.width, self.units), name="kernel")
        self.match_kernel = self.add_weight(shape=(3, self.units), name="match_kernel")
        self.bias = self.add_weight(shape=(2, self.units), initializer="zeros", name="bias")

    def call(self, inputs: list[list[Tensor]]) -> list[Tensor]:
        (ids, states, words), (other_ids, other_states, other_words) = inputs
        cosines = ops.einsum("biw,bjw->bij", words, other_words)
        scores = ops.einsum("biw,bjw->bij", states, other_states) * self.width**-0.5 + self.cosine_scale * cosines
        real = ops.not_equal(ids, 0)[:, :, None] & ops.not_equal(other_ids, 0)[:, None, :]
        # The cosine of equal ids, not a bare 1: unknown words share an id and have a zero vector, so never match.
        same = ops.where(ops.equal(ids[:, :, None], other_ids[:, None, :]), cosines, 0.0)
        cosines = ops.where(real, cosines, -1.0)
        choices = masked_softmax(scores, real), masked_softmax(*(ops.swapaxes(x, 1, 2) for x in (scores, real)))

        compared = []
        for side, (h, other_h, axis) in enumerate([(states, other_states, 2), (other_states, states, 1)]):
            a, chosen = ops.matmul(choices[side], other_h), ops.sum(choices[1 - side], axis=1)
            match = ops.stack([ops.max(cosines, axis), ops.max(same, axis), ops.log1p(chosen)], axis=-1)
            differences = sum(map(ops.matmul, (h, h - a, h * a), ops.split(self.kernel, 3)))  # quicker than joining
            compared.append(ops.relu(differences + ops.matmul(match, self.match_kernel) + self.bias[side]))
        return compared

    def compute_output_shape(self, input_shape: list[list[Shape]]) -> list[Shape]:
        return [(*ids, self.units) for ids, _, _ in input_shape]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
