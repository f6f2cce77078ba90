"""Would a person agree with this attention map? Measure it, and train for it, in Keras.

The names in `__all__` are the whole public interface. Each is imported on first use, because TensorFlow takes
seconds to load and much of the package does not need it.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kerasplaus.data.examples import LABELS, Pair
    from kerasplaus.data.tokens import tokenize
    from kerasplaus.errors import KerasplausError
    from kerasplaus.layers.attention import attention_3d_block
    from kerasplaus.layers.packed_encoder import PackedEncoder
    from kerasplaus.maps.heuristic import heuristic
    from kerasplaus.reading.corpora.esnli_builder import EsnliHighlights
    from kerasplaus.reading.corpus import read_pairs
    from kerasplaus.reading.vectors import load_vectors
    from kerasplaus.report.figures.heat_maps import draw_maps, draw_similarity
    from kerasplaus.serving.predictor import load
    from kerasplaus.settings import Settings
    from kerasplaus.training.losses import diversity_loss, entropy_loss, heuristic_loss, highlight_loss
    from kerasplaus.workflows.compare import compare
    from kerasplaus.workflows.describe import describe
    from kerasplaus.workflows.fit import fit
    from kerasplaus.workflows.score import score

__version__ = "0.1.0"

__all__ = [
    "LABELS",
    "EsnliHighlights",
    "KerasplausError",
    "PackedEncoder",
    "Pair",
    "Settings",
    "attention_3d_block",
    "compare",
    "describe",
    "diversity_loss",
    "draw_maps",
    "draw_similarity",
    "entropy_loss",
    "fit",
    "heuristic",
    "heuristic_loss",
    "highlight_loss",
    "load",
    "load_vectors",
    "read_pairs",
    "score",
    "tokenize",
]

_HOMES = {
    "read_pairs": "reading.corpus",
    "EsnliHighlights": "reading.corpora.esnli_builder",
    "LABELS": "data.examples",
    "Pair": "data.examples",
    "tokenize": "data.tokens",
    "load_vectors": "reading.vectors",
    "KerasplausError": "errors",
    "attention_3d_block": "layers.attention",
    "PackedEncoder": "layers.packed_encoder",
    "heuristic": "maps.heuristic",
    "draw_maps": "report.figures.heat_maps",
    "draw_similarity": "report.figures.heat_maps",
    "load": "serving.predictor",
    "Settings": "settings",
    "diversity_loss": "training.losses",
    "entropy_loss": "training.losses",
    "heuristic_loss": "training.losses",
    "highlight_loss": "training.losses",
    "compare": "workflows.compare",
    "describe": "workflows.describe",
    "fit": "workflows.fit",
    "score": "workflows.score",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kerasplaus' has no attribute {name!r}")
    return getattr(import_module(f"kerasplaus.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if "keras" in sys.modules:  # it costs nothing now, and lets `keras.saving.load_model` find our layers and losses
    import_module("kerasplaus.layers")
    import_module("kerasplaus.training.losses")
