"""Would a person agree with this attention map? Measure it, and train for it, in Keras.

The names in `__all__` are the whole public interface. Each is imported on first use, because TensorFlow takes
seconds to load and much of the package does not need it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "attention_3d_block": "layers.attention",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kerasplaus' has no attribute {name!r}")
    return getattr(import_module(f"kerasplaus.{_HOMES[name]}"), name)
