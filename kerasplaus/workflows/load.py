"""From the name of a model to the model."""

from pathlib import Path
from typing import TYPE_CHECKING

from kerasplaus.errors import KerasplausError
from kerasplaus.maps.classifier import Classifier
from kerasplaus.serving.folder import read_folder
from kerasplaus.serving.predictor import Predictor

if TYPE_CHECKING:
    from kerasplaus.serving.trained import TrainedModel


def load(model: str | Path = "plausible") -> "TrainedModel":
    """Load a model folder, or a shipped model by name: `paper` or `plausible`."""
    folder = read_folder(model)
    from kerasplaus.serving.trained import TrainedModel  # TensorFlow is slow to import

    return TrainedModel(folder)


def as_classifier(model: str | Path | Predictor | Classifier) -> Classifier:
    model = load(model) if isinstance(model, str | Path) else model
    if not isinstance(model, Predictor | Classifier):
        raise KerasplausError(
            f"A {type(model).__name__} is not a model of this package. Pass a name, a folder or what `load` returns, "
            "or pass your own model's weights as `maps`."
        )
    return model.classifier if isinstance(model, Predictor) else model
