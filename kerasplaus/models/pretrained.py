"""The attention block on a pretrained transformer. It has the named tensors of `siamese.py`'s network.

text ─► pieces ─► transformer ─► mean of each token's pieces ─► attention block ─► label
"""

import keras
from keras import layers

from kerasplaus.backend import in_float32
from kerasplaus.data.backbone import Backbone
from kerasplaus.data.task import Task
from kerasplaus.data.vocabulary import PADDING
from kerasplaus.layers.pretrained_encoder import PretrainedEncoder
from kerasplaus.models.siamese import label_of, shared_attention
from kerasplaus.models.views import SUMMARY, named
from kerasplaus.settings import Settings


@in_float32()
def build_on_backbone(
    settings: Settings, backbone: Backbone, task: Task, *, table_of: keras.Model | None = None
) -> keras.Model:
    """Each field's pieces, (batch, time, pieces) → the probability of each label. `table_of` lends its table."""
    encoder = PretrainedEncoder(backbone, name="encoder")
    if table_of is not None:
        encoder.embedding = table_of.get_layer("encoder").embedding
    inputs = [keras.Input((None, None), dtype="int32", name=field) for field in task.fields]
    ids = named("ids", task.fields, inputs)
    masks = [keras.ops.not_equal(each[:, :, 0], PADDING) for each in ids]

    *states, summary = encoder(ids)  # it reads a pair as one input, so each sentence's states know the other
    states, summary = named("states", task.fields, states), layers.Identity(name=SUMMARY)(summary)

    # A transformer's states are long vectors. Unscaled, their products would leave the softmax no slope to learn by.
    query = layers.Rescaling(backbone.width**-0.5, name="query")(summary)
    weigh, pool = shared_attention(backbone.width, settings, token_term=True)
    weights = named("attention", task.fields, [weigh([h, mask, query]) for h, mask in zip(states, masks, strict=True)])
    vectors = [pool([h, alpha, summary]) for h, alpha in zip(states, weights, strict=True)]
    return keras.Model(inputs, label_of(vectors, settings, task), name="classifier")
